"""The deep judge: an entailment model reads each open claim beside its evidence.

The model calls much a contradiction that is only different. So a contradiction must point to the
words that conflict, and with the passage's words in their place the claim must follow.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise, product
from typing import TYPE_CHECKING

from rapidfuzz.distance import OSA

from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import ALIAS, Row
from essaymark.facts.repository.terms import country_named, looks_like_name, terms_of
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.predicates import IS, OWNS, PART, has_one, read_predicate, stem
from essaymark.facts.verdicts import Judged
from essaymark.facts.verdicts.comparison import OWNERS, Comparison, Difference
from essaymark.facts.verdicts.dossiers import (
    MAX_OTHER_ROWS,
    Entry,
    Fact,
    dossier,
    forms,
    sentences_about,
    stems_of,
    without_praise,
)
from essaymark.facts.verdicts.knowledge import Finding, definitions, kind_of
from essaymark.facts.verdicts.knowledge_claims import EVERYDAY, KnowledgeClaim
from essaymark.facts.verdicts.passage_claims import PassageClaim
from essaymark.facts.verdicts.words import Word
from essaymark.lexicon import frequency

if TYPE_CHECKING:
    from essaymark.pretrained.entailment import Inference

Infer = Callable[[str, str], "Inference"]
"""From a premise and a hypothesis."""

PIECES_PER_TOKEN, LEAST_PIECES = 1.0, 400
"""What the model may read for one essay, which takes less than the encoder's time."""
ENTAILED, REFUTED = 0.9, 0.95
UNLIKELY, PLAIN, LIKELY = -0.5, 1.0, 2.0
"""Likelihoods of a difference."""
MAX_LACKING = 3.0
MAX_SENTENCES, MAX_CHANGES, MAX_MAKERS = 2, 4, 2
LONGEST_PREMISE_TOKENS = 70
KNOWLEDGE_PROMISE = 2.5
CALLING = 2
HALVED, RARE = 3.0, 3.7
"""On the Zipf scale."""

_NO_CHANGE = Difference(0, "", range(0), "")


class DeepJudge:
    def __init__(self, infer: Infer, tokens: int) -> None:
        self._model, self._pieces = infer, max(LEAST_PIECES, PIECES_PER_TOKEN * tokens)

    def reconsider(self, claims: Sequence[Judged]) -> None:
        """The likeliest to be settled go first, for as long as the essay's allowance lasts."""
        for claim in sorted(filter(_promise, claims), key=_promise, reverse=True):
            if self._pieces > 0 and isinstance(claim, PassageClaim):
                self._by_passage(claim)
            elif self._pieces > 0 and isinstance(claim, KnowledgeClaim):
                claim.finding = self._by_knowledge(claim)

    def _infer(self, premise: str, hypothesis: str) -> "Inference":
        inference = self._model(premise, hypothesis)
        self._pieces -= max(inference.pieces, 1)
        return inference

    def _by_passage(self, claim: PassageClaim) -> None:
        """A sentence is read only if the model's answer could give a verdict."""
        read = cache(
            lambda each, change=_NO_CHANGE: self._infer(_premise(each), _written(each, change))
        )
        for each in claim.compared:
            if each.may_follow and read(each).entailment >= ENTAILED:
                claim.compared, claim.verdict = [each], "supported"
                return
        doubts = (d for d in _doubts(claim.compared) if read(d[0]).contradiction >= _bar(d[1]))
        for each, difference in islice(doubts, MAX_CHANGES):
            mended = read(
                each, _toggled(each, difference) if difference.kind == "denial" else difference
            )
            # A number or an opposite is plainly the cause if the contradiction goes with it.
            is_plain = difference.kind in ("number", "word") and difference.likelihood >= PLAIN
            if mended.entailment >= _bar(difference) or (
                is_plain and mended.contradiction < 1 - ENTAILED
            ):
                if all(read(other).entailment < ENTAILED for other in claim.compared):
                    claim.compared, claim.verdict, claim.conflict = (
                        [each],
                        "contradicted",
                        difference,
                    )
                    self._pieces += (
                        LEAST_PIECES  # Few essays misstate, and those often do so again.
                    )
                return

    def _by_knowledge(self, claim: KnowledgeClaim) -> Finding:
        (subject, predicate, value), repository = claim.triple, claim.repository
        fact = Fact.of(subject.text, predicate, value.text)
        hypothesis, linking = _as_sentence(fact), _linking(fact, repository)
        for row in linking[:2]:
            if self._infer(_with_title(row), hypothesis).entailment >= ENTAILED:
                # The triple that led to the sentence may be about something else.
                return Finding("supported", [Row("", "", "", 1, *row[4:]) if row.sentence else row])
        # Any sentence that has both sides gives the writer the benefit of the doubt.
        sides = [{without_praise(each), *forms(repository, each)} for each in fact[::2]]
        said = (set(terms_of(_with_title(row))) for row in linking)
        if claim.is_loose or any(
            all(any({*form} <= terms for form in side) for side in sides) for terms in said
        ):
            return claim.finding
        for claimed, rival in islice(_rivals(fact, repository), MAX_SENTENCES):
            row = repository.with_sentence(rival.row)
            if self._infer(_with_title(row), hypothesis).contradiction >= REFUTED:
                return Finding("contradicted", [row], claimed, rival.other)
        return claim.finding


def _promise(claim: Judged) -> float:
    if claim.verdict != "unverified" or isinstance(claim, KnowledgeClaim):
        return KNOWLEDGE_PROMISE * (claim.verdict == "unverified")
    lacking = (best := claim.compared[0]).lacking()
    return best.shared / (1 + lacking) * (1 + any(best.differences())) * (lacking <= MAX_LACKING)


def _premise(comparison: Comparison) -> str:
    """With the sentence before, or the subject's name, where the claim needs that."""
    sentence, passage = comparison.sentence, comparison.passage
    before = passage.sentences[max(sentence.number - 1, 0)]
    lacked = {word.term for word in (*comparison.missing, *comparison.given)} - passage.topic
    fits = len(before.tokens) + len(sentence.tokens) < LONGEST_PREMISE_TOKENS
    is_needed = fits and any(word.term in lacked for word in before.words)
    text = f"{before.text} {sentence.text}" if is_needed else sentence.text
    for word in (word for word in comparison.given if word.label in OWNERS):
        name = word.tree.text(word.phrase)
        if sentence.is_first_person and not (is_needed and word.term in sentence.before):
            return name.join(re.split(r"\b(?:I|me)\b", re.sub(r"\b[Mm]y\b", "I's", text)))
        if word.kind == "name":
            return _with_name(text, name)
    return text


def _written(comparison: Comparison, change: Difference = _NO_CHANGE) -> str:
    """The clause as a sentence, respelt, and with some of its tokens changed."""
    (tree, clause, _, tokens, *_), passage, text = comparison.statement, comparison.passage, ""
    for token in tokens:
        word, label = tree.analysis.words[token], tree.labels[token]
        is_joint = label in ("punct", "cc") or tree.tags[token] in ("WDT", "WP")
        meant = (
            word.lower() if tree.lemmas[token] in passage.lemmas else passage.respelt(word.lower())
        )
        if token in change.tokens:
            word = f" {change.stated}" * (token == change.tokens.start)
        elif label == "mark" or word == '"' or (is_joint and tree.heads[token] == clause.verb):
            word = ""
        elif meant != word.lower():
            word = meant
        text += " " * (not tree.analysis.touches[token]) + word
    text = " ".join(text.split()).strip(".,;: ")
    return f"{text[:1].upper()}{text[1:]}."


def _toggled(comparison: Comparison, denial: Difference) -> Difference:
    """The claim with its `not` taken out, or with one put in."""
    tree, clause, words, *_ = comparison.statement
    first = clause.verb_group[0]
    if (denier := next((w.denier for w in words if w.denier is not None), None)) is not None:
        start = denier - (tree.lower[denier - 1] in ("ca", "wo", "can"))
        return denial._replace(tokens=range(start, denier + 1), stated="can" * (start < denier))
    has_auxiliary = first != clause.verb or tree.lemmas[first] == "be"
    stated = f"{tree.lower[first]} not" if has_auxiliary else f"did not {tree.lemmas[first]}"
    return denial._replace(tokens=range(first, first + 1), stated=stated)


def _bar(difference: Difference) -> float:
    """The less the words point to a misstatement, the surer the model must be."""
    if difference.kind == "number":
        return ENTAILED if difference.likelihood >= PLAIN else 0.985
    return 0.97 if difference.likelihood >= LIKELY else 0.985


def _doubts(compared: list[Comparison]) -> list[tuple[Comparison, Difference]]:
    """The likeliest first."""
    found = {
        (difference.tokens, difference.stated): (each, difference)
        for each in reversed(compared)
        if each.may_conflict
        for difference in (*_swaps(each, compared), *each.differences())
        if difference.likelihood >= UNLIKELY
    }
    return sorted(
        found.values(), key=lambda doubt: -doubt[1].likelihood - 2 * (doubt[1].kind != "phrase")
    )


def _swaps(comparison: Comparison, compared: list[Comparison]) -> Iterator[Difference]:
    """Each phrase that the evidence lacks, with each of its own of the same part of speech."""
    spare = comparison.spare

    def is_slip(word: Word) -> bool:
        """Or half of a word, as in `live stock`."""
        own, beside = word.lower, word.tree.lower[word.token - 1 : word.token + 2]
        is_close = any(OSA.distance(own, w.lower) <= 1 + (w.lower[:2] == own[:2]) for w in spare)
        is_half = any(
            frequency(a + b) > HALVED for a, b in pairwise(beside) if min(len(a), len(b)) > 2
        )
        is_namesake = word.kind == "name" and comparison.passage.has_name_like(own)
        return is_close or is_half or is_namesake or not frequency(own)

    lacked = [word for word in comparison.missing if not word.amount and not is_slip(word)]
    lacked = [word for word in lacked if not any(word in each.pairs for each in compared)]
    # A long run may end in a verb that was taken for a noun: `carbon dioxide blankets`.
    others = [part for run in _runs(spare) for part in (run, run[:-1])[: 1 + (len(run) > 2)]]
    for run, other in product(_runs(lacked), others):
        part, its_part = (each[-1].tree.tags[each[-1].token][0] for each in (run, other))
        if part == its_part or {part, its_part} != {"N", "V"}:
            yield comparison.difference("phrase", run, other)


def _runs(words: list[Word]) -> list[list[Word]]:
    """Neighbouring words that form one phrase or one list."""
    runs = [words[:1]] if words else []
    for word in words[1:]:
        tree, last = word.tree, runs[-1][-1]
        is_joined = {",", "and", "or", "-", "a", "the"} >= {
            *tree.lower[last.phrase.stop : word.token]
        }
        if is_joined and tree.is_verb(word.token) == tree.is_verb(last.token):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _linking(fact: Fact, repository: Extractions) -> list[Row]:
    """The sentences about either side that speak of the other, likest first."""
    wanted, found = set(stems_of(" ".join(fact))), []
    for thing, other in (fact[::2], fact[::-2]):
        heads = {stem(form[-1]) for form in (*forms(repository, other), terms_of(other)) if form}
        for row in sentences_about(repository, thing):
            if heads & (stems := set(stems_of(_with_title(row)))):
                found.append((-len(wanted & stems), len(row.sentence), row))
    return [row for *_, row in sorted(found)]


def _rivals(fact: Fact, repository: Extractions) -> Iterator[tuple[str, Entry]]:
    """For each side, what the other side's article has in its place, likest first.

    The model takes any two different values for a contradiction, though Jobs made both the iPhone
    and Toy Story. So a rival must be a thing of the same sort, in the same relation.
    """
    reading = read_predicate(fact.predicate)
    senses = reading.needs[-fact.predicate.endswith(" of")]
    for thing, said, claimed in fact.sides(senses) if len(reading.needs) < 4 else ():
        is_subject, terms, own_kind = (
            thing == fact.subject,
            {*terms_of(claimed)},
            kind_of(thing, repository),
        )
        if is_subject and IS in said and own_kind == "person" and not looks_like_name(claimed):
            yield from ((claimed, entry) for entry in _other_callings(claimed, thing, repository))
            continue
        # Many are a role model, or fought in a war; few made or led one thing.
        is_held = any(
            has_one("", s.relation) or s.relation in ("create", "own") for s in reading.shows
        )
        is_one = looks_like_name(thing) or (
            OWNS not in senses and min(map(frequency, thing.split())) < RARE
        )
        if not is_subject and not (is_held and is_one and (" " in thing or not gender_of(thing))):
            continue
        kind, sorts, found = kind_of(claimed, repository), definitions(claimed, repository), {}
        for entry in dossier(repository, thing):
            row, others = entry.row, {*terms_of(entry.other)}
            if (
                row.predicate == ALIAS
                or terms <= others
                or (is_subject and not row.is_from_own_article)
            ):
                continue
            is_same = bool(entry.shows & said - {PART})
            if is_subject and not is_same and kind in ("country", "date"):
                is_same = {*reading.stems} <= {*stems_of(repository.with_sentence(row).sentence)}
            if is_same and kind and (kind != "person" or not is_subject):
                is_same = kind == kind_of(entry.other, repository, row)
            elif is_same:
                # Two prizes, or two states.
                is_same = is_subject and looks_like_name(claimed) and looks_like_name(entry.other)
                is_same = is_same and bool(
                    terms & others
                    or (sorts - WORDS["works"]) & definitions(entry.other, repository)
                )
                is_same = is_same and repository.count(terms_of(claimed)) > 0
            if is_same:
                found[entry.other] = entry
        # Many have won a prize.
        best = sorted(found.values(), key=lambda entry: (not entry.senses & said, -entry.row.times))
        yield from ((claimed, entry) for entry in best if is_subject or len(best) <= MAX_MAKERS)


def _other_callings(claimed: str, person: str, repository: Extractions) -> list[Entry]:
    """What a person is defined as, if others are defined as what is claimed and this one never."""
    terms = without_praise(claimed)
    said = {term for row in sentences_about(repository, person) for term in terms_of(row.sentence)}
    rows = repository.about(terms[-2:], MAX_OTHER_ROWS, in_value=True)
    defined = sum(row.is_from_own_article and row.predicate in ("is", "was") for row in rows)
    if (
        defined < CALLING
        or " of " in claimed
        or all(t in said or frequency(t) >= EVERYDAY for t in terms)
    ):
        return []
    entries = (
        e for e in dossier(repository, person) if IS in e.senses and e.row.is_from_own_article
    )
    # An article opens with a nationality and a calling.
    return [
        e
        for e in entries
        if country_named(re.split("[ -]", e.other)[0]) and not looks_like_name(e.other)
    ][:1]


def _with_title(row: Row) -> str:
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
