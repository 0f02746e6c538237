"""Claims about a reading passage: each is a clause that is near one of its sentences."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from essaymark.facts.extraction.clauses import Clause, is_asserted
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts.comparison import CHECKABLE, Comparison, Difference, Statement
from essaymark.facts.verdicts.passage import Passage, unit_terms
from essaymark.facts.verdicts.words import read_words
from essaymark.records.results import PASSAGE, Claim, Conflict, Evidence, Verdict

UNIT_WEIGHT = 2.0
SURE = {"number": 1.3, "name": 2.15, "word": 2.75, "denial": 3.0}
"""The likelihood at which the fast judge contradicts, by kind of difference."""

_RESERVING = WORDS["judgements"] | WORDS["supposing"]
_INTRODUCING = WORDS["opinions"] | WORDS["factives"] | WORDS["framing"] | {"be"}
_OPINING = frozenset({"think", "believe", "feel", "opinion", "agree", "disagree", "personally"})


@dataclass
class PassageClaim:
    compared: list[Comparison]
    """With the nearest sentences; the first is the evidence for any verdict."""
    verdict: Verdict = "unverified"
    conflict: Difference | None = None

    def reported(self) -> tuple[object, Claim] | None:
        """With what tells it from the same claim made again."""
        best, wrong, is_open = self.compared[0], self.conflict, self.verdict == "unverified"
        tree, clause, words, tokens, _, is_personal = best.statement
        if is_open and (best.shared < CHECKABLE or best.lacking() > 1 or is_personal):
            return None
        # A subject that stands apart, as in `Luke fell and cracked his ribs`, is not in the span.
        subject = tree.base_phrase(clause.subject)
        first = clause.verb_group[0] if clause.kind == "coordinate" else subject.start
        first = min(first, tokens[len(subject)] if clause.kind == "coordinate" else words[0].token)
        start = min(tree.base_phrase(first).start, wrong.tokens.start if wrong else first)
        while start - 1 in tokens and tree.labels[start - 1] in ("det", "poss", "prep", "expl"):
            start -= 1
        stop = max(words[-1].phrase.stop, clause.verb + 1, wrong.tokens.stop if wrong else 0)
        said = tree.text(subject), tree.text(range(clause.verb_group[0], stop))
        evidence = () if is_open else (Evidence("", "", "", 1, PASSAGE, best.sentence.text),)
        conflict = wrong and Conflict(
            *tree.offsets(wrong.tokens), tree.text(wrong.tokens), wrong.stated
        )
        claim = Claim(*said, *tree.offsets(range(start, stop)), self.verdict, evidence, conflict)
        return (frozenset(word.term for word in words), conflict), claim


def passage_claims(
    tree: Tree, sentence: range, clauses: list[Clause], passage: Passage
) -> Iterator[PassageClaim]:
    """With the fast judge's verdicts."""
    for statement in _statements(tree, sentence, clauses, passage):
        terms = [(word.term, word.weight) for word in statement.words]
        terms += [(unit, UNIT_WEIGHT) for unit in unit_terms(statement.words)]
        compared = []
        for near in (each for each in passage.near(terms) if statement.reservations <= each.lemmas):
            compared.append(comparison := Comparison(statement, near, passage))
            if comparison.is_same_statement:
                yield PassageClaim([comparison], "supported")
                break
        else:
            if compared:
                yield _judged(compared)


def _judged(compared: list[Comparison]) -> PassageClaim:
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


def _nearness(each: Comparison) -> float:
    """A word that is taken for granted counts, and so does another number of the same thing."""
    units = {*unit_terms(each.missing)}
    has_rival = bool(units) and not units.isdisjoint(unit_terms(each.spare))
    return each.shared + sum(word.weight for word in each.given) / 2 + has_rival


def _statements(
    tree: Tree, sentence: range, clauses: list[Clause], passage: Passage
) -> Iterator[Statement]:
    """Each asserted clause. One that is only reported stays part of the one above."""
    finite = {c.verb: c for c in clauses if c.kind not in ("participial", "adverbial")}
    stated = {v: c for v, c in finite.items() if is_asserted(tree, v, passage.speakers)}
    owned, heads = defaultdict(list), tree.heads
    for token in sentence:
        node = token
        while node not in stated and heads[node] != node:
            node = heads[node]
        owned[node].append(token)
    words = read_words(tree, sentence, passage.read) if stated else []
    said = set(tree.lemmas[sentence.start : sentence.stop])
    for verb, clause in stated.items():
        is_apart = clause.kind in ("relative", "coordinate")
        tokens = [*tree.base_phrase(clause.subject), *owned[verb]] if is_apart else owned[verb]
        own = set(tokens)
        kept = [word for word in words if word.token in own]
        # `The author of the article explains` says nothing by itself.
        says = any(word.token > verb or word.amount for word in kept)
        if len(kept) > 1 and (says or tree.lemmas[verb] not in _INTRODUCING):
            reserved = {tree.lower[token] for token in owned[verb]} & _RESERVING
            reported = (v for v in finite.keys() - stated.keys() if tree.labels[v] == "ccomp")
            reserved |= {tree.lemmas[heads[inner]] for inner in reported if inner in tokens}
            reserved |= said & WORDS["conditions"]
            is_personal = bool(said & _OPINING) or tree.lower[clause.subject] in ("i", "we", "you")
            yield Statement(tree, clause, kept, tokens, frozenset(reserved), is_personal)
