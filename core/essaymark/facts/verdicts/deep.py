"""The deep judge: an entailment model reads each open claim beside its evidence.

The model calls much a contradiction that is only different. So a contradiction must point to the
words that conflict, and with the passage's words in their place the contradiction must go.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, permutations
from math import log
from typing import TYPE_CHECKING

from essaymark.facts.lists import WORDS, read_table
from essaymark.facts.repository.rows import TripleRow
from essaymark.facts.repository.terms import looks_like_name, terms_of
from essaymark.facts.syntax.tree import OWNERS
from essaymark.facts.verdicts.alignment import Alignment, Difference
from essaymark.facts.verdicts.doubts import Doubt, doubts_about
from essaymark.facts.verdicts.evidence import Fact, linking_sentences
from essaymark.facts.verdicts.knowledge import Judgement, possible_rivals
from essaymark.facts.verdicts.knowledge_claims import KnowledgeClaim
from essaymark.facts.verdicts.passage_claims import PassageClaim

if TYPE_CHECKING:
    from essaymark.analysis.pretrained.entailment import Inference

Infer = Callable[[str, str], "Inference"]
"""From a premise and a hypothesis."""

PIECES_PER_TOKEN, LEAST_PIECES = 0.8, 250
"""What the model may read for one essay, which takes about the encoder's time."""
ENTAILED, DOUBTED, REFUTED, MENDED = 0.95, 0.9, 0.95, 0.5
CLEAR = 3.0
"""In log odds: about 95%."""
MAX_SENTENCES, MAX_CHANGES = 2, 4
LONGEST_PREMISE_TOKENS = 70

WEIGHTS: dict[str, float] = read_table("deep_judge.toml")

_NO_CHANGE = Difference(0, "", range(0), "")

Judged = PassageClaim | KnowledgeClaim
Cues = dict[str, float]


class DeepJudge:
    def __init__(self, infer: Infer, tokens: int) -> None:
        self._model, self._pieces = infer, max(LEAST_PIECES, PIECES_PER_TOKEN * tokens)
        self._infer = cache(self._read)

    def reconsider(self, claims: Sequence[Judged]) -> None:
        """Likely misstatements go first, then the rest, while the essay's allowance lasts."""
        unverified = [claim for claim in claims if claim.verdict == "unverified"]
        of_passage = [c for c in claims if isinstance(c, PassageClaim) and not c.conflict]
        doubted = [(doubts, c) for c in of_passage if (doubts := doubts_about(c.compared))]
        doubted.sort(key=lambda pair: -pair[0][0][1].likelihood)
        for doubts, claim in doubted:
            if self._pieces > 0:
                self._contradict(claim, doubts)
        for each in unverified:
            if self._pieces > 0 and isinstance(each, KnowledgeClaim):
                each.judgement = self._by_knowledge(each)
        for claim in sorted(of_passage, key=lambda claim: claim.compared[0].lacking()):
            near = (each for each in claim.compared if self._pieces > 0 and each.may_follow)
            if claim.verdict == "unverified" and (
                evidence := next(filter(self._entails, near), None)
            ):
                claim.compared, claim.verdict = [evidence], "supported"

    def _read(self, premise: str, hypothesis: str) -> "Inference":
        inference = self._model(premise, hypothesis)
        self._pieces -= max(inference.pieces, 1)
        return inference

    def _compare(self, each: Alignment, change: Difference = _NO_CHANGE) -> "Inference":
        return self._infer(_premise(each), _written(each, change))

    def _entails(self, each: Alignment) -> bool:
        return self._compare(each).entailment >= ENTAILED

    def suspects(self, doubts: list[Doubt]) -> Iterator[tuple[Alignment, Difference, Cues]]:
        """Those that the model refutes, with the cues to whether the difference is the cause."""
        refuted = (d for d in doubts if self._compare(d[0]).contradiction >= DOUBTED)
        for each, change in islice(refuted, MAX_CHANGES):
            if (mended := self._compare(each, change)).contradiction >= MENDED:
                continue
            # The two versions of the claim must exclude each other, whichever is taken as true.
            versions = _written(each), _written(each, change)
            chances = {
                "written": self._compare(each).contradiction,
                "mended": mended.contradiction,
                "mended_follows": mended.entailment,
                "exclusive": min(
                    self._infer(*pair).contradiction for pair in permutations(versions)
                ),
            }
            cues = {name: log((p + 1e-4) / (1.0001 - p)) for name, p in chances.items()}
            is_verb = any(map(each.statement.tree.is_verb, change.tokens))
            yield each, change, cues | {"points": change.likelihood, "verb": is_verb, "bias": 1}

    def _contradict(self, claim: PassageClaim, doubts: list[Doubt]) -> None:
        for each, difference, cues in self.suspects(doubts):
            is_likely = sum(WEIGHTS[name] * cues[name] for name in cues) >= 0
            # Any two phrases differ, so the model must be sure that these do, and of the right one.
            is_clear = min(cues["mended_follows"], cues["exclusive"]) >= CLEAR
            is_likely = is_likely and (is_clear or difference.kind not in ("diff", "phrase"))
            if is_likely and not any(map(self._entails, claim.compared)):
                claim.compared, claim.verdict, claim.conflict = [each], "contradicted", difference
                # Few essays misstate, and those often do so again.
                self._pieces += 2 * LEAST_PIECES
                return

    def _by_knowledge(self, claim: KnowledgeClaim) -> Judgement:
        (subject, predicate, value), repository = claim.triple, claim.repository
        fact = Fact.of(subject.text, predicate, value.text)
        hypothesis, linking = _as_sentence(fact), dict(linking_sentences(repository, fact))
        for row in list(linking)[:MAX_SENTENCES]:
            if self._infer(_with_title(row), hypothesis).entailment >= ENTAILED:
                return Judgement("supported", [row.sentence_alone])
        # Any sentence that has both sides gives the writer the benefit of the doubt.
        rivals = () if claim.is_loose or linking else possible_rivals(fact, repository)
        others = ((side, e) for side, e in rivals if not {*terms_of(side)} <= {*terms_of(e.other)})
        for claimed, rival in islice(others, MAX_SENTENCES):
            row = repository.with_sentence(rival.row)
            if self._infer(_with_title(row), hypothesis).contradiction >= REFUTED:
                return Judgement("contradicted", [row], claimed, rival.other)
        return claim.judgement


def _premise(alignment: Alignment) -> str:
    """With the sentence before, or the subject's name, where the claim needs that."""
    sentence, passage = alignment.sentence, alignment.passage
    before = passage.sentences[max(sentence.number - 1, 0)]
    lacked = {word.term for word in (*alignment.missing, *alignment.given)} - passage.topic
    fits = len(before.tokens) + len(sentence.tokens) < LONGEST_PREMISE_TOKENS
    is_needed = fits and any(word.term in lacked for word in before.words)
    text = f"{before.text} {sentence.text}" if is_needed else sentence.text
    for word in (word for word in alignment.given if word.label in OWNERS):
        name = word.tree.text(word.phrase)
        if sentence.is_first_person and not (is_needed and word.term in sentence.before):
            return name.join(re.split(r"\b(?:I|me)\b", re.sub(r"\b[Mm]y\b", "I's", text)))
        if word.kind == "name":
            return _with_name(text, name)
    return text


def _written(alignment: Alignment, change: Difference = _NO_CHANGE) -> str:
    """The clause as a sentence, respelt, and with some of its tokens changed."""
    (tree, clause, _, tokens, *_), passage, text = alignment.statement, alignment.passage, ""
    for token in tokens:
        word, label = tree.analysis.words[token], tree.labels[token]
        is_joint = label in ("punct", "cc") or tree.tags[token] in ("WDT", "WP")
        if token in change.tokens:
            word = f" {change.stated}" * (token == change.tokens.start)
        elif label == "mark" or word == '"' or (is_joint and tree.heads[token] == clause.verb):
            word = ""
        elif tree.lemmas[token] not in passage.lemmas:
            meant = passage.respelt(word.lower())
            word = word if meant == word.lower() else meant
        text += " " * (not tree.analysis.touches[token]) + word
    text = " ".join(text.split()).strip(".,;: ")
    return f"{text[:1].upper()}{text[1:]}."


def _with_title(row: TripleRow) -> str:
    text, title = row.sentence or _as_sentence(Fact(*row[:3])), row.source.partition(" (")[0]
    return _with_name(text, title) if row.is_from_own_article else text


def _with_name(text: str, name: str) -> str:
    """A text says `he` or `it` for its subject."""
    first, _, rest = text.partition(" ")
    if name in text:
        return text
    if first in ("His", "Her", "Its"):
        return f"{name}'s {rest}"
    return f"{name} {rest}" if first in ("He", "She", "It") else f"{name}: {text}"


def _as_sentence(fact: Fact) -> str:
    subject, predicate, value = fact
    if not predicate.startswith("'s"):
        return f"{subject} {'is ' * (predicate in WORDS['prepositions'])}{predicate} {value}."
    if looks_like_name(value) and not predicate.endswith(" of"):
        return f"{value} is a {predicate[3:] or 'work'} by {subject}."
    return f"{subject} had{predicate[2:]} {value}."
