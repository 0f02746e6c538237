"""Claims about a reading passage: each is a clause that is near one of its sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from essaymark.facts.extraction.clauses import Clause, is_asserted
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts.alignment import AMPLE, CHECKABLE, Alignment, Difference, Statement
from essaymark.facts.verdicts.passage import Passage, unit_terms
from essaymark.facts.verdicts.words import read_words
from essaymark.records.results import PASSAGE, Claim, Conflict, Evidence, Verdict

SURE = {"number": 1.3, "name": 2.15, "word": 2.75, "denial": 3.0, "loose denial": 4.9}
"""The likelihood at which the fast judge contradicts, by kind of difference."""

_RESERVING = WORDS["judgements"] | WORDS["supposing"]
_INTRODUCING = WORDS["opinions"] | WORDS["factives"] | WORDS["framing"] | {"be"}
_OPINING = frozenset({"think", "believe", "feel", "opinion", "agree", "disagree", "personally"})


@dataclass
class PassageClaim:
    compared: list[Alignment]
    """With the nearest sentences; the first is the evidence for any verdict."""
    verdict: Verdict = "unverified"
    conflict: Difference | None = None

    def reported(self) -> tuple[object, Claim] | None:
        """With what tells it from the same claim made again."""
        best, wrong, is_open = self.compared[0], self.conflict, self.verdict == "unverified"
        tree, clause, words, tokens, _, is_personal = best.statement
        if is_open and (best.shared < CHECKABLE or best.lacking() > 1 or is_personal):
            return None
        # `Americans that can vote` and `you ride a bicycle` only borrow the passage's words.
        if not wrong and best.shared < AMPLE and (is_personal or clause.kind == "relative"):
            return None
        # A subject that stands apart, as in `Luke fell and cracked his ribs`, is not in the span.
        subject = tree.base_phrase(clause.subject)
        first = clause.verb_group[0] if clause.kind == "coordinate" else subject.start
        first = min(first, tokens[len(subject)] if clause.kind == "coordinate" else words[0].token)
        start = min(tree.base_phrase(first).start, wrong.tokens.start if wrong else first)
        while start - 1 in tokens and tree.labels[start - 1] in ("det", "poss", "prep", "expl"):
            start -= 1
        start = min([start, *(token for token in tokens if token == words[0].denier)])
        stop = max(words[-1].phrase.stop, clause.verb + 1, wrong.tokens.stop if wrong else 0)
        said = tree.text(subject), tree.text(range(clause.verb_group[0], stop))
        evidence = () if is_open else (Evidence("", "", "", 1, PASSAGE, best.sentence.text),)
        conflict = wrong and Conflict(
            *tree.offsets(wrong.tokens), tree.text(wrong.tokens), wrong.stated
        )
        claim = Claim(*said, *tree.offsets(range(start, stop)), self.verdict, evidence, conflict)
        return (frozenset(word.term for word in words), conflict), claim


def passage_claims(
    tree: Tree, sentence: range, clauses: list[Clause], passage: Passage, masses: list[int] | None
) -> Iterator[PassageClaim]:
    """With the fast judge's verdicts. Given tokens' `masses`, only those that it may settle."""
    for statement in _statements(tree, sentence, clauses, passage, masses):
        compared = []
        for near in passage.near(statement.words):
            if not statement.reservations <= near.lemmas:
                continue
            compared.append(alignment := Alignment(statement, near, passage))
            if alignment.is_same_statement:
                yield PassageClaim([alignment], "supported")
                break
        else:
            if compared:
                yield _judged(compared)


def _judged(compared: list[Alignment]) -> PassageClaim:
    nearness = {each: _nearness(each) for each in compared}
    compared.sort(key=nearness.__getitem__, reverse=True)
    found = [
        PassageClaim([each], "contradicted", difference)
        for each in compared
        if nearness[each] >= nearness[compared[0]] - 1
        for difference in each.differences()
        if difference.likelihood >= SURE[difference.kind] and each.may_conflict
    ]
    return max(found, key=attrgetter("conflict.likelihood")) if found else PassageClaim(compared)


def _nearness(each: Alignment) -> float:
    """A word that is taken for granted counts, and so does another number of the same thing."""
    units = {*unit_terms(each.missing)}
    has_rival = bool(units) and not units.isdisjoint(unit_terms(each.spare))
    return each.shared + sum(word.weight for word in each.given) / 2 + has_rival


def _statements(
    tree: Tree, sentence: range, clauses: list[Clause], passage: Passage, masses: list[int] | None
) -> Iterator[Statement]:
    """Each asserted clause. One that is only reported stays part of the one above."""
    finite = [c for c in clauses if c.kind not in ("participial", "adverbial")]
    stated = {c.verb: c for c in finite if is_asserted(tree, c.verb, passage.speakers)}
    reported = [c.verb for c in finite if c.verb not in stated and tree.labels[c.verb] == "ccomp"]
    said = tree.lemmas[sentence.start : sentence.stop]
    for verb, clause in stated.items():
        is_whole = len(stated) == 1 and tree.heads[verb] == verb
        own = list(sentence) if is_whole else tree.subtree(verb, stated)
        is_apart = clause.kind in ("relative", "coordinate")
        tokens = [*tree.base_phrase(clause.subject), *own] if is_apart else own
        if masses and not passage.may_settle(map(masses.__getitem__, tokens), 0.5):
            continue
        reserved = _RESERVING.intersection(map(tree.lower.__getitem__, own))
        reserved |= WORDS["conditions"].intersection(said)
        if reported:
            reserved |= {tree.lemmas[tree.heads[inner]] for inner in reported if inner in tokens}
        if not passage.lemmas.keys() >= reserved:
            continue
        kept = read_words(tree, sentence, passage.read, sorted(set(tokens)))
        # `The author of the article explains` says nothing by itself.
        says = (word.token > verb or word.amount for word in kept)
        if len(kept) > 1 and (tree.lemmas[verb] not in _INTRODUCING or any(says)):
            is_personal = tree.lower[clause.subject] in ("i", "we", "you")
            is_personal = is_personal or not _OPINING.isdisjoint(said)
            yield Statement(tree, clause, kept, tokens, reserved, is_personal)
