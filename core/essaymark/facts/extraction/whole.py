"""Extractions written out whole, in the text's own words, each with a confidence."""

import math
from collections.abc import Iterable, Iterator

from msgspec import Struct

from essaymark.analysis import Analysis
from essaymark.facts.extraction.clauses import Clause, antecedent, find_clauses
from essaymark.facts.extraction.stance import is_asserted, is_question
from essaymark.facts.lists import WORDS, read_table
from essaymark.facts.syntax.names import NUMERIC, PLACES
from essaymark.facts.syntax.tree import OBJECTS, PREPOSITIONS, SUBJECTS, Tree

WEIGHTS: dict[str, float] = read_table("confidence.toml")
MAX_CONJUNCTS = 8
LONG_ARGUMENT_WORDS = 20

_BREAKS = frozenset({",", ";", ":", "--", "—", "–", "("})
_EDGE_PUNCTUATION = _BREAKS | {".", "-", "!", "?", "..."}


class Extraction(Struct, frozen=True):
    sentence: str
    arg1: str
    predicate: str
    arg2: str
    confidence: float


class Candidate(Struct, frozen=True):
    arg1: str
    predicate: str
    arg2: str
    cues: list[str]
    """What the confidence is worked out from; each is a key of WEIGHTS."""


def extract(analysis: Analysis) -> Iterator[Extraction]:
    for found in candidates(analysis):
        weight = confidence(found.cues)
        yield Extraction(analysis.text, found.arg1, found.predicate, found.arg2, weight)


def confidence(cues: Iterable[str]) -> float:
    """A logistic model of the share of an extraction's words that a person would agree with."""
    return round(1 / (1 + math.exp(-sum(WEIGHTS.get(cue, 0.0) for cue in cues))), 3)


def candidates(analysis: Analysis) -> Iterator[Candidate]:
    tree = Tree(analysis)
    for sentence in tree.sentences:
        asks = is_question(tree, sentence)
        for clause in find_clauses(tree, sentence):
            if clause.verb_group:
                yield from _from_clause(tree, clause, asks)
            elif tree.is_noun(clause.subject):
                yield _without_verb(tree, clause)


def _from_clause(tree: Tree, clause: Clause, asks: bool) -> Iterator[Candidate]:
    verb = clause.verb
    kept = [c for c in clause.complements if _belongs(tree, c, verb)]
    after = [c for c in kept if c > verb]
    inner = range(clause.subject if clause.subject < verb else verb, verb)
    predicate = clause.verb_group + [c for c in kept if tree.labels[c] == "advmod" and c in inner]
    first = next((c for c in after if tree.labels[c] != "advmod"), None)
    if first is not None and tree.labels[first] in PREPOSITIONS and tree.children[first]:
        predicate += [*(c for c in after if c < first), first]
        predicate += [c for c in tree.all_children(first, "prep") if c == first + 1]
    relation = ("is " if clause.lacks_be else "") + _written(tree, predicate)

    cues = [clause.kind, *_cues(tree, clause, after)]
    if asks or not is_asserted(tree, verb):
        cues.append("unasserted")
    arg1 = _argument(tree, clause.subject, verb)
    cues += ["long_arg1"] * (len(arg1.split()) > LONG_ARGUMENT_WORDS // 2)
    # Adjuncts that stood before the verb read best at the end.
    order = after + [c for c in kept if c < verb]
    readings = _readings(tree, first)
    for left_out in readings:
        parts: list[str] = []
        for complement in order:
            if (noun := antecedent(tree, complement, verb)) != complement:
                parts.insert(0, _argument(tree, noun, verb))
            else:
                tokens = _span(tree, complement)
                parts.append(
                    _written(tree, (t for t in tokens if t not in {*predicate, *left_out}))
                )
        arg2 = " ".join(filter(None, parts))
        extra = ["conjunct"] * (len(readings) > 1) + ["no_arg2"] * (not arg2)
        extra += ["long_arg2"] * (len(arg2.split()) > LONG_ARGUMENT_WORDS)
        extra += ["short_arg2"] * (len(arg2.split()) == 1)
        yield Candidate(arg1, relation, arg2, cues + extra)


def _belongs(tree: Tree, complement: int, verb: int) -> bool:
    """Connectives and clauses set off by a comma are no part of what the verb says."""
    label = tree.labels[complement]
    if label == "advmod":
        return tree.tags[complement] != "WRB" and not _is_set_off(tree, complement)
    if label == "advcl":
        return complement > verb and not _is_set_off(tree, complement)
    if label == "ccomp" and (complement < verb or _is_set_off(tree, complement)):
        return tree.lemmas[verb] in WORDS["opinions"]
    return True


def _is_set_off(tree: Tree, node: int) -> bool:
    span = _span(tree, node)
    edge = span[0] - 1 if node > tree.heads[node] else span[-1] + 1
    return 0 <= edge < len(tree.lower) and tree.lower[edge] in _BREAKS


def _readings(tree: Tree, complement: int | None) -> list[set[int]]:
    """`A, B and C` has three readings, each given as the tokens that it leaves out."""
    noun = complement
    if complement is not None and tree.labels[complement] in PREPOSITIONS:
        noun = None if tree.lower[complement] == "between" else tree.child(complement, "pobj")
    if noun is None or tree.is_verb(noun) or not 1 < len(tree.conjuncts(noun)) <= MAX_CONJUNCTS:
        return [set()]
    whole = set(_span(tree, noun))
    return [whole - set(_span(tree, member, "conj", "cc")) for member in tree.conjuncts(noun)]


def _span(tree: Tree, node: int, *without: str) -> list[int]:
    """The node's tokens and its dependents', but for asides and the node's own `without` links."""
    pending = [c for c in tree.children[node] if tree.labels[c] not in without]
    tokens = list(tree.tokens(node))
    for child in pending:
        if not _is_aside(tree, child):
            tokens += tree.tokens(child)
            pending += tree.children[child]
    return sorted(tokens)


def _is_aside(tree: Tree, node: int) -> bool:
    if tree.labels[node] not in ("relcl", "acl", "appos") or tree.kind(node) in NUMERIC:
        return False
    first = node
    while tree.children[first] and tree.children[first][0] < first:
        first = tree.children[first][0]
    is_place = tree.labels[node] == "appos" and tree.kind(node) in PLACES
    return tree.lower[tree.tokens(first).start - 1] in _BREAKS and not is_place


def _argument(tree: Tree, noun: int, verb: int) -> str:
    """A noun phrase; one that the clause itself modifies ends where the clause begins."""
    if noun in tree.ancestors(verb):
        return _written(tree, _span(tree, noun, "relcl", "acl", "appos", "conj", "cc", "advcl"))
    return _written(tree, _span(tree, noun))


def _without_verb(tree: Tree, clause: Clause) -> Candidate:
    subject, other = clause.subject, clause.complements[0]
    outside = ("appos", "relcl", "conj", "cc")
    first = _span(tree, subject, *(("case",) if subject == clause.verb else ("case", *outside)))
    relation, cue = "is", str(clause.kind)
    second = _span(tree, other, *(() if other == clause.verb else outside))
    if clause.kind == "possessive":
        relation, second = "has", _span(tree, other, "poss", *outside)
    elif clause.kind == "title":
        first, second = list(tree.tokens(subject)), clause.complements
        cue = "title" if tree.kind(subject) == "PERSON" else "setting"
    elif clause.kind == "setting":
        first, second = list(tree.base_phrase(subject)), [t for t in second if t != other]
        relation = f"is {tree.lower[other]}"
    elif subject in tree.names and other in tree.names:
        both_places = tree.kind(subject) in PLACES and tree.kind(other) in PLACES
        relation, cue = ("is in", "place") if both_places else ("is", "two_names")
    return Candidate(_written(tree, first), relation, _written(tree, second), [cue])


def _cues(tree: Tree, clause: Clause, after: list[int]) -> Iterator[str]:
    verb, subject = clause.verb, clause.subject
    yield "clause"
    yield "subject_" + ("pronoun" if tree.tags[subject] == "PRP" else "noun")
    if not tree.is_noun(subject) and tree.tags[subject] != "PRP":
        yield "odd_subject"
    if subject > verb:
        yield "inverted"
    if tree.labels[verb] in ("ccomp", "advcl"):
        yield tree.labels[verb]
    if tree.lemmas[verb] == "be":
        yield "copula"
    if tree.child(verb, "auxpass") is not None:
        yield "passive"
    if tree.tags[verb] == "VBG":
        yield "gerund"
    if after:
        label = tree.labels[after[0]]
        yield "then_object" if label in OBJECTS else "then_" + label
    if len(tree.all_children(verb, *SUBJECTS)) > 1 or tree.child(verb, "dep") is not None:
        yield "odd_parse"


def _written(tree: Tree, tokens: Iterable[int]) -> str:
    """The tokens as they stand in the text, with no punctuation left dangling at either end."""
    analysis, ordered = tree.analysis, sorted(tokens)
    while ordered and analysis.words[ordered[-1]] in _EDGE_PUNCTUATION:
        ordered.pop()
    while ordered and analysis.words[ordered[0]] in _EDGE_PUNCTUATION:
        ordered.pop(0)
    spaces = (not analysis.touches[token] or token - 1 not in ordered for token in ordered)
    return "".join(
        " " * s + analysis.words[t] for s, t in zip(spaces, ordered, strict=True)
    ).strip()
