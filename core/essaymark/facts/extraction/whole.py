"""Extractions written out whole, in the text's own words, each with a confidence."""

import math
from collections.abc import Iterable, Iterator

from msgspec import Struct

from essaymark.analysis import Analysis
from essaymark.facts.extraction.clauses import Clause, antecedent, find_clauses, is_asserted
from essaymark.facts.lists import WORDS, read_table
from essaymark.facts.syntax.names import PLACES
from essaymark.facts.syntax.tree import PREPOSITIONS, Tree

WEIGHTS: dict[str, float] = read_table("confidence.toml")
MAX_CONJUNCTS, LONG_ARGUMENT_WORDS = 8, 20

_BREAKS = frozenset({",", ";", ":", "--", "—", "–", "("})
_OUTSIDE = ("relcl", "acl", "appos", "conj", "cc", "advcl", "case")

Candidate = tuple[tuple[str, str, str], list[str]]
"""A triple, and the cues from which a logistic model works out its confidence."""


class Extraction(Struct, frozen=True):
    sentence: str
    arg1: str
    predicate: str
    arg2: str
    confidence: float


def extract(analysis: Analysis) -> Iterator[Extraction]:
    for triple, cues in candidates(analysis):
        odds = math.exp(sum(WEIGHTS.get(cue, 0.0) for cue in cues))
        yield Extraction(analysis.text, *triple, round(odds / (1 + odds), 3))


def candidates(analysis: Analysis) -> Iterator[Candidate]:
    tree = Tree(analysis)
    for sentence in tree.sentences:
        for clause in find_clauses(tree, sentence):
            if clause.verb_group:
                is_stated = is_asserted(tree, clause.verb) and not tree.is_question(sentence)
                yield from _with_verb(tree, clause, is_stated)
            elif tree.is_noun(clause.subject):
                yield _without_verb(tree, clause)


def _with_verb(tree: Tree, clause: Clause, is_stated: bool) -> Iterator[Candidate]:
    subject, verb = clause.subject, clause.verb
    # Adjuncts that stood before the verb read best at the end.
    kept = sorted((c for c in clause.complements if _belongs(tree, c)), key=lambda c: c < verb)
    predicate = clause.verb_group + [c for c in kept if subject < c < verb and not tree.children[c]]
    first = next((c for c in kept if c > verb and tree.labels[c] != "advmod"), verb)
    if tree.labels[first] in PREPOSITIONS and tree.children[first]:
        predicate += [c for c in kept if verb < c <= first]
    relation = "is " * clause.lacks_be + _written(tree, predicate)
    # A noun that the clause itself modifies ends where the clause begins.
    arg1 = _written(tree, _span(tree, subject, *_OUTSIDE * (subject in tree.ancestors(verb))))
    nouns = [antecedent(tree, complement, verb) for complement in kept]
    spans = [_span(tree, n, *_OUTSIDE * (n not in kept)) for n in sorted(nouns, key=kept.count)]
    for left_out in _readings(tree, first):
        parts = (_written(tree, set(span) - left_out - set(predicate)) for span in spans)
        arg2 = " ".join(filter(None, parts))
        cues = {
            "unasserted": not is_stated,
            "copula": tree.lemmas[verb] == "be",
            "reported": tree.labels[verb] == "ccomp",
            "conjunct": left_out,
            "long_arg1": len(arg1.split()) > LONG_ARGUMENT_WORDS // 2,
            "long_arg2": len(arg2.split()) > LONG_ARGUMENT_WORDS,
            "no_arg2": not arg2,
            f"then_{tree.labels[first]}": first != verb,
        }
        yield (arg1, relation, arg2), [clause.kind, *filter(cues.get, cues)]


def _without_verb(tree: Tree, clause: Clause) -> Candidate:
    subject, other, kind = clause.subject, clause.complements[0], clause.kind
    first, relation = _span(tree, subject, *_OUTSIDE, *["prep"] * (kind == "setting")), "is"
    second = _span(tree, other, *["poss", *_OUTSIDE] * (kind == "possessive"))
    if kind == "title":
        first, second = list(tree.tokens(subject)), clause.complements
    elif kind == "setting":
        relation, second = f"is {tree.lower[other]}", second[1:]
    elif kind == "possessive" or {tree.kind(subject), tree.kind(other)} <= PLACES:
        relation = "has" if kind == "possessive" else "is in"
    return (_written(tree, first), relation, _written(tree, second)), [kind]


def _belongs(tree: Tree, node: int) -> bool:
    """Connectives and clauses set off by a comma are no part of what the verb says."""
    label, verb, span = tree.labels[node], tree.heads[node], _span(tree, node)
    is_set_off = tree.lower[span[0] - 1 if node > verb else span[-1] + 1] in _BREAKS
    if label in ("advcl", "ccomp") and (node < verb or is_set_off):
        return label == "ccomp" and tree.lemmas[verb] in WORDS["opinions"]
    return label != "advmod" or not (is_set_off or tree.tags[node] == "WRB")


def _readings(tree: Tree, node: int) -> list[set[int]]:
    """`A, B and C` has three readings, each given as the tokens that it leaves out."""
    noun = tree.child(node, "pobj") or node
    members = tree.conjuncts(noun)
    if tree.is_verb(noun) or tree.lower[node] == "between" or not 1 < len(members) <= MAX_CONJUNCTS:
        return [set()]
    return [{*_span(tree, noun)} - {*_span(tree, member, "conj", "cc")} for member in members]


def _span(tree: Tree, node: int, *without: str) -> list[int]:
    """The node's tokens and its dependents', but for asides and the node's own `without` links."""
    tokens = list(tree.tokens(node))
    for child in (c for c in tree.children[node] if tree.labels[c] not in without):
        below = _span(tree, child)
        is_aside = tree.labels[child] in _OUTSIDE[:3] and tree.lower[below[0] - 1] in _BREAKS
        if not is_aside or tree.kind(child) in PLACES or tree.is_date(child):
            tokens += below
    return sorted(tokens)


def _written(tree: Tree, tokens: Iterable[int]) -> str:
    """The tokens as they stand in the text, with no punctuation left dangling at either end."""
    words, touches, kept = tree.analysis.words, tree.analysis.touches, sorted(tokens)
    text = "".join(" " * (not touches[t] or t - 1 not in kept) + words[t] for t in kept)
    return text.strip(" ,;:—–-!?").removesuffix(" .").rstrip(" (")
