"""The deep judge: an entailment model reads each open claim beside its evidence.

The model calls much a contradiction that is only different. So a contradiction must point to the
words that conflict, and with the passage's words in their place the claim must follow.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from rapidfuzz.distance import OSA

from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import country_named, looks_like_name, terms_of
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.predicates import PART, read_predicate, stem
from essaymark.facts.verdicts import Judged
from essaymark.facts.verdicts.comparison import OWNERS, Comparison
from essaymark.facts.verdicts.conflicts import Change, Clash, denial, is_sure, may_conflict
from essaymark.facts.verdicts.knowledge import (
    Entry,
    Fact,
    Finding,
    dossier,
    forms,
    sentences_about,
    sides,
    stems_of,
    years_in,
)
from essaymark.facts.verdicts.knowledge_claims import KnowledgeClaim
from essaymark.facts.verdicts.passage_claims import PassageClaim
from essaymark.facts.verdicts.words import Word
from essaymark.lexicon import frequency

if TYPE_CHECKING:
    from essaymark.pretrained.entailment import Inference

Infer = Callable[[str, str], "Inference"]
"""From a premise and a hypothesis."""

PIECES_PER_TOKEN, LEAST_PIECES = 1.0, 400
"""What the model may read for one essay, which takes less than the encoder's time."""
ENTAILED, CONTRADICTED, REFUTED, DOUBTED = 0.9, 0.97, 0.95, 0.5
MENDED, SURELY_MENDED = 0.75, 0.95
SHARED, MAX_LACKING = 3.0, 3.0
MAX_SENTENCES, MAX_CHANGES, MAX_MAKERS = 3, 3, 2
LONGEST_PREMISE_TOKENS = 70
NEARBY = 4
"""A word that the passage has within this many sentences was probably taken from there."""
KNOWLEDGE_PROMISE = 2.5

_NO_CHANGE = Change(range(0), "")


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
        doubts = []
        for each, clashes in claim.compared[:MAX_SENTENCES]:
            inference = self._infer(_premise(each), _written(each))
            if inference.entailment >= ENTAILED and not clashes:
                is_alike = len(each.pairs) > 1 and each.shared >= SHARED and each.lacking() <= 1
                if is_alike and each.is_consistent:
                    claim.compared, claim.verdict = [(each, clashes)], "supported"
                return
            if inference.contradiction > DOUBTED and may_conflict(each):
                doubts.append((each, clashes, inference.contradiction >= CONTRADICTED))
        for each, clashes, is_denied in doubts:
            for change, conflict in list(_changes(each, clashes, is_denied))[:MAX_CHANGES]:
                # A new subject, or a `not`, makes another statement too easily.
                is_plain = change == conflict and each.statement.clause.subject not in change.tokens
                least = MENDED if is_plain and each.shared >= SHARED else SURELY_MENDED
                if self._infer(_premise(each), _written(each, change)).entailment >= least:
                    claim.compared, claim.conflict = [(each, clashes)], conflict
                    claim.verdict = "contradicted"
                    return

    def _by_knowledge(self, claim: KnowledgeClaim) -> Finding:
        (subject, predicate, value), repository = claim.triple, claim.repository
        fact = Fact.of(subject.text, predicate, value.text)
        hypothesis, linking = _as_sentence(fact), _linking(fact, repository)
        for row in linking[:2]:
            if self._infer(_with_title(row), hypothesis).entailment >= ENTAILED:
                # The triple that led to the sentence may be about something else.
                return Finding("supported", [Row("", "", "", 1, *row[4:]) if row.sentence else row])
        # Any sentence that has both gives the writer the benefit of the doubt.
        needed = set(terms_of(fact.value * (not looks_like_name(fact.value)))) - WORDS["praise"]
        if not (claim.is_loose or any(needed <= set(terms_of(_with_title(r))) for r in linking)):
            for claimed, rival in _rivals(fact, repository):
                row = repository.with_sentence(rival.row)
                if self._infer(_with_title(row), hypothesis).contradiction >= REFUTED:
                    return Finding("contradicted", [row], claimed, rival.other)
        return claim.finding


def _promise(claim: Judged) -> float:
    if claim.verdict != "unverified" or isinstance(claim, KnowledgeClaim):
        return KNOWLEDGE_PROMISE * (claim.verdict == "unverified")
    (best, clashes), lacking = claim.compared[0], claim.best.lacking()
    return best.shared / (1 + lacking) * (1 + bool(clashes)) * (lacking <= MAX_LACKING)


def _premise(comparison: Comparison) -> str:
    """With the sentence before, or the subject's name, where the claim needs that."""
    sentence, passage = comparison.sentence, comparison.passage
    before = passage.sentences[max(sentence.number - 1, 0)]
    lacked = {word.term for word in (*comparison.missing, *comparison.given)} - passage.topic
    fits = len(before.tokens) + len(sentence.tokens) < LONGEST_PREMISE_TOKENS
    is_needed = fits and any(word.term in lacked for word in before.words)
    text = f"{before.text} {sentence.text}" if is_needed else sentence.text
    for word in (word for word in comparison.given if word.label in OWNERS):
        name = word.tree.text(word.name)
        if sentence.is_first_person and not (is_needed and word.term in sentence.before):
            return name.join(re.split(r"\b(?:I|me)\b", re.sub(r"\b[Mm]y\b", "I's", text)))
        if word.kind == "name":
            return _with_name(text, name)
    return text


def _written(comparison: Comparison, change: Change = _NO_CHANGE) -> str:
    """The clause as a sentence, respelt, and with some of its tokens changed."""
    (tree, clause, _, tokens, *_), passage, text = comparison.statement, comparison.passage, ""
    for token in tokens:
        word, label = tree.analysis.words[token], tree.labels[token]
        is_joint = label in ("punct", "cc") or tree.tags[token] in ("WDT", "WP")
        meant = (
            word.lower() if tree.lemmas[token] in passage.lemmas else passage.respelt(word.lower())
        )
        if token in change.tokens:
            word = f" {change.text}" * (token == change.tokens.start)
        elif label == "mark" or word == '"' or (is_joint and tree.heads[token] == clause.verb):
            word = ""
        elif meant != word.lower():
            word = meant
        text += " " * (not tree.analysis.touches[token]) + word
    text = " ".join(text.split()).strip(".,;: ")
    return f"{text[:1].upper()}{text[1:]}."


def _changes(
    comparison: Comparison, clashes: list[Clash], is_denied: bool
) -> Iterator[tuple[Change, Change]]:
    """Ways to mend the claim, likeliest first, each with the conflict that it would show.

    Unless the model is sure that the claim `is_denied`, only a number may be mended.
    """
    tree, clause, *_, is_personal = comparison.statement
    if is_denied and comparison.differs_in_denial and (clash := denial(comparison, is_read=True)):
        first, denier = clause.verb_group[0], clash.claimed.denier
        if denier is not None:
            start = denier - (tree.lower[denier - 1] in ("ca", "wo", "can"))
            change = Change(range(start, denier + 1), "can" * (start < denier))
        elif first != clause.verb or tree.lemmas[first] == "be":
            change = Change(range(first, first + 1), f"{tree.lower[first]} not")
        else:
            change = Change(range(first, first + 1), f"did not {tree.lemmas[first]}")
        yield change, clash.worded(is_denial=True)
    for clash in clashes:
        if (is_denied or clash.claimed.amount) and is_sure(comparison, clash, is_read=True):
            yield clash.worded(), clash.worded()
    if is_denied and not is_personal:
        swaps = sorted(_swaps(comparison), key=lambda swap: -swap[0])
        yield from ((change, change) for _, change in swaps)


def _swaps(comparison: Comparison) -> Iterator[tuple[int, Change]]:
    """Each phrase that the evidence lacks, with one of its own, and how well that fits there."""
    spare, subject = comparison.spare, comparison.statement.clause.subject

    def is_slip(word: Word) -> bool:
        is_close = len(word.term) > 4 and any(OSA.distance(word.term, o.term) == 1 for o in spare)
        return is_close or not frequency(word.lower)

    lacked = [word for word in comparison.missing if not word.amount and not is_slip(word)]
    # A long run may end in a verb that was taken for a noun: `carbon dioxide blankets`.
    others = [part for run in _runs(spare) for part in (run, run[:-1])[: 1 + (len(run) > 2)]]
    for run in _runs(lacked):
        if any(comparison.is_attested(word) or comparison.is_beside(word, NEARBY) for word in run):
            continue
        own = range(run[0].token, run[-1].stop)
        for other in others:
            part, its_part = (each[-1].tree.tags[each[-1].token][0] for each in (run, other))
            fit = max(word.fit(rival) for word in run for rival in other)
            fit = fit * (fit > 1) if subject in own else fit + (part == its_part)
            if fit and (part == "V") == (its_part == "V"):
                yield fit, Change(own, other[0].tree.text(range(other[0].token, other[-1].stop)))


def _runs(words: list[Word]) -> list[list[Word]]:
    """Neighbouring words that form one phrase or one list."""
    runs = [words[:1]] if words else []
    for word in words[1:]:
        tree, last = word.tree, runs[-1][-1]
        is_joined = {",", "and", "or", "-", "a", "the"} >= {*tree.lower[last.stop : word.token]}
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
    """For each side, the nearest thing that the other side's article has in its place."""

    def shape(text: str) -> tuple[bool, ...]:
        return looks_like_name(text), bool(years_in(text)), bool(country_named(text))

    reading = read_predicate(fact.predicate)
    senses = reading.needs[-fact.predicate.endswith(" of")]
    for thing, said, claimed in sides(fact, senses) if len(reading.needs) < 4 else ():
        is_first_name = " " not in thing and thing == fact.value and gender_of(thing)
        entries = dossier(repository, thing) if looks_like_name(thing) and not is_first_name else ()
        alike = [entry for entry in entries if shape(entry.other) == shape(claimed)]
        rivals = [entry for entry in alike if entry.shows & said - {PART}]
        if thing == fact.subject:
            # Failing a triple with the same predicate, its sentence may have the same words.
            alike = [
                entry for entry in alike if entry.row.is_from_own_article and any(shape(claimed))
            ]
            words = ((e, stems_of(repository.with_sentence(e.row).sentence)) for e in alike)
            rivals = [entry for entry in rivals if entry.row.is_from_own_article]
            rivals = rivals or [e for e, stems in words if {*reading.stems} <= {*stems}]
        # Many have won a prize.
        if rivals and (thing == fact.subject or len({e.other for e in rivals}) <= MAX_MAKERS):
            terms = set(terms_of(claimed))
            ranks = [
                (len(terms & {*terms_of(e.other)}), bool(e.senses & said), e.row.times)
                for e in rivals
            ]
            yield claimed, rivals[ranks.index(max(ranks))]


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
