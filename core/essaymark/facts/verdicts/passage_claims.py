"""Claims about a reading passage: each is a clause that is near one of its sentences."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from essaymark.facts.extraction.clauses import Clause
from essaymark.facts.extraction.stance import is_asserted
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts.comparison import Comparison, Statement
from essaymark.facts.verdicts.conflicts import Change, Clash, find_clashes, find_conflict
from essaymark.facts.verdicts.passage import Passage, unit_terms
from essaymark.facts.verdicts.words import read_words
from essaymark.results.facts import PASSAGE, Claim, Conflict, Evidence, Verdict

CHECKABLE = 3.5
"""An unverified clause is reported if it shares this weight with a sentence."""
UNIT_WEIGHT = 2.0

_RESERVING = WORDS["judgements"] | WORDS["supposing"]
_INTRODUCING = WORDS["opinions"] | WORDS["factives"] | WORDS["framing"] | {"be"}
_OPINING = frozenset({"think", "believe", "feel", "opinion", "agree", "disagree", "personally"})


@dataclass
class PassageClaim:
    compared: list[tuple[Comparison, list[Clash]]]
    """With the nearest sentences; the first is the evidence for any verdict."""
    verdict: Verdict = "unverified"
    conflict: Change | None = None

    @property
    def best(self) -> Comparison:
        return self.compared[0][0]

    def span(self) -> range:
        """From its first telling word to its last, without a subject that stands apart."""
        tree, clause, words, tokens, *_ = self.best.statement
        is_apart = clause.kind in ("relative", "coordinate")
        own = tokens[len(tree.base_phrase(clause.subject)) :] if is_apart else tokens
        telling = {*(word.token for word in words), clause.subject, *clause.verb_group}
        first, *_, last = 2 * [token for token in own if token in telling] or [clause.verb] * 2
        start = max(tree.base_phrase(first).start, own[0])
        while start - 1 in own and tree.labels[start - 1] in ("det", "poss", "prep", "expl"):
            start -= 1
        stop = max(last + 1, words[-1].stop, self.conflict.tokens.stop if self.conflict else 0)
        return range(min(start, self.conflict.tokens.start if self.conflict else start), stop)

    def reported(self) -> tuple[object, Claim] | None:
        """With what tells it from the same claim made again."""
        best, (tree, clause, words, _, _, is_personal) = self.best, self.best.statement
        is_open = self.verdict == "unverified"
        if is_open and (best.shared < CHECKABLE or best.lacking() > 1 or is_personal):
            return None
        span, wrong = self.span(), self.conflict
        entity = tree.text(tree.base_phrase(clause.subject))
        phrase = tree.text(range(min(clause.verb_group[0], span[-1]), span.stop))
        evidence = () if is_open else (Evidence("", "", "", 1, PASSAGE, best.sentence.text),)
        conflict = wrong and Conflict(*tree.offsets(wrong.tokens), tree.text(wrong[0]), wrong.text)
        claim = Claim(entity, phrase, *tree.offsets(span), self.verdict, evidence, conflict)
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
            comparison = Comparison(statement, near, passage)
            compared.append((comparison, clashes := list(find_clashes(comparison))))
            if not clashes and comparison.is_same_statement:
                yield PassageClaim(compared[-1:], "supported")
                break
        else:
            if compared:
                compared.sort(key=_nearness, reverse=True)
                conflict = find_conflict(*compared[0])
                yield PassageClaim(compared, "contradicted" if conflict else "unverified", conflict)


def _nearness(compared: tuple[Comparison, list[Clash]]) -> float:
    """A word that is taken for granted counts, and so does one with a rival."""
    comparison, clashes = compared
    return comparison.shared + sum(word.weight for word in comparison.given) / 2 + bool(clashes)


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
    words = read_words(tree, sentence, passage.read)
    said = set(tree.lemmas[sentence.start : sentence.stop])
    for verb, clause in stated.items():
        is_apart = clause.kind in ("relative", "coordinate")
        tokens = [*tree.base_phrase(clause.subject), *owned[verb]] if is_apart else owned[verb]
        kept = [word for word in words if word.token in tokens]
        # `The author of the article explains` says nothing by itself.
        if len(kept) > 1 and (kept[-1].token > verb or tree.lemmas[verb] not in _INTRODUCING):
            reserved = {tree.lower[token] for token in owned[verb]} & _RESERVING
            reported = (v for v in finite.keys() - stated.keys() if tree.labels[v] == "ccomp")
            reserved |= {tree.lemmas[heads[inner]] for inner in reported if inner in tokens}
            reserved |= said & WORDS["conditions"]
            is_personal = bool(said & _OPINING) or tree.lower[clause.subject] in ("i", "we", "you")
            yield Statement(tree, clause, kept, tokens, frozenset(reserved), is_personal)
