"""A verb with its subject, wherever the grammar has put that, and what completes it."""

from typing import Literal, NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.tree import SUBJECTS, Tree

Kind = Literal["main", "subordinate", "coordinate", "relative", "participial", "adverbial"]

RELATIVE_PRONOUNS = frozenset({"who", "whom", "which", "that"})
AUXILIARIES = ("aux", "auxpass", "neg")
_NOT_CLAUSES = frozenset({"aux", "auxpass", "amod", "xcomp", "pcomp", "prep", "compound"})
_COMPLEMENTS = frozenset(
    {"dobj", "attr", "acomp", "oprd", "dative", "prep", "agent", "xcomp", "ccomp", "npadvmod"}
    | {"advmod", "advcl"}
)
_MARKERS = WORDS["negations"] | WORDS["hedges"]


class Clause(NamedTuple):
    kind: Kind
    subject: int
    verb: int
    verb_group: list[int]
    """The verb, with its auxiliaries, particles, and words of negation and modality."""
    complements: list[int]
    lacks_be: bool
    """True of a bare participle, such as `written` in `a play written in 1600`."""


def find_clauses(tree: Tree, sentence: range) -> list[Clause]:
    tags, labels = tree.tags, tree.labels
    verbs = [token for token in sentence if tags[token][:2] == "VB"]
    clauses: dict[int, Clause] = {}
    for verb in verbs:
        if labels[verb] in _NOT_CLAUSES and tree.child(verb, *SUBJECTS) is None:
            continue
        if clause := _clause(tree, verb, clauses):
            clauses[verb] = clause
    return list(clauses.values())


def verb_group(tree: Tree, verb: int) -> list[int]:
    return sorted([verb, *(c for c in tree.children[verb] if _joins_verb(tree, c))])


def complements(tree: Tree, verb: int) -> list[int]:
    children = tree.children[verb]
    return [c for c in children if tree.labels[c] in _COMPLEMENTS and not _joins_verb(tree, c)]


def antecedent(tree: Tree, node: int, verb: int) -> int:
    """The noun that a relative pronoun stands for; any other node is itself."""
    verb = tree.first_conjunct(verb)
    is_relative = tree.lower[node] in RELATIVE_PRONOUNS and tree.labels[verb] == "relcl"
    return tree.heads[verb] if is_relative else node


def _joins_verb(tree: Tree, node: int) -> bool:
    label = tree.labels[node]
    return label in (*AUXILIARIES, "prt") or (label == "advmod" and tree.lower[node] in _MARKERS)


def _clause(tree: Tree, verb: int, earlier: dict[int, Clause]) -> Clause | None:
    label, head = tree.labels[verb], tree.heads[verb]
    group, rest = verb_group(tree, verb), complements(tree, verb)
    has_auxiliary = tree.child(verb, "aux", "auxpass") is not None
    bare = tree.tags[verb] in ("VBN", "VBG") and not has_auxiliary

    if (subject := tree.child(verb, *SUBJECTS)) is not None:
        kind: Kind = "main" if head == verb or label == "conj" else "subordinate"
        noun = antecedent(tree, subject, verb)
        return Clause("relative" if label == "relcl" else kind, noun, verb, group, rest, False)
    if tree.lower[verb - 2 : verb] == ("co", "-") and (first := earlier.get(verb - 2)):
        # The parser makes a verb of each part of `co-founded`.
        return first._replace(verb=verb, verb_group=[verb], complements=rest)
    if label == "conj" and (first := earlier.get(head)):
        # The tagger often takes `praised` in `was read and praised by all` for a past tense.
        looks_alike = tree.tags[head] == "VBN" and tree.child(verb, "agent") is not None
        shares = not has_auxiliary and (tree.tags[verb] == tree.tags[head] or looks_alike)
        if shares and tree.child(verb, "dobj") is not None:
            shares = tree.child(head, "auxpass") is None and not first.lacks_be
        if shares:
            group = [t for t in first.verb_group if tree.labels[t] in AUXILIARIES] + group
        return Clause("coordinate", first.subject, verb, group, rest, shares and first.lacks_be)
    if label in ("acl", "relcl") and tree.tags[verb] != "VB":
        lacks_be = not has_auxiliary and tree.child(verb, "dobj") is None
        return Clause("participial", head, verb, group, rest, bare or lacks_be)
    if label == "advcl" and bare and (subject := _subject_above(tree, verb)) is not None:
        return Clause("adverbial", subject, verb, group, rest, True)
    if label == "advcl" and tree.lemmas[head] in ("work", "go") and tree.lower[verb - 1] == "to":
        # `worked together to discover` tells an outcome, where `travelled to see` tells an aim.
        first = earlier.get(head) if tree.child(head, "prep", "neg", "aux") is None else None
        return first and Clause("adverbial", first.subject, verb, group, rest, False)
    if tree.child(verb, "expl") is not None and (subject := tree.child(verb, "attr")) is not None:
        return Clause("main", subject, verb, group, [c for c in rest if c != subject], False)
    return None


def _subject_above(tree: Tree, node: int) -> int | None:
    for verb in tree.ancestors(node):
        if (subject := tree.child(verb, *SUBJECTS)) is not None:
            return antecedent(tree, subject, verb)
    return None
