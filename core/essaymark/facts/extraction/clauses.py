"""The extractor: each subject in a sentence, with its predicate and all that completes that.

whole.py writes these extractions out, triples.py cuts them short, and claims are made of them.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.names import DATE, PLACES
from essaymark.facts.syntax.tree import SUBJECTS, VERB_TAGS, Tree, among

Kind = Literal["main", "subordinate", "coordinate", "relative", "participial", "adverbial"]
Verbless = Literal["apposition", "possessive", "title", "setting"]

RELATIVE_PRONOUNS = frozenset({"who", "whom", "which", "that"})
LOCATIVES = frozenset({"in", "at", "on", "near", "during", "off", "from"})
ARTICLES = frozenset({"a", "an", "the", "this", "that", "these", "those", '"'})
_IN_GROUP = frozenset({"aux", "auxpass", "neg", "prt"})
_NOT_CLAUSES = frozenset({"aux", "auxpass", "amod", "xcomp", "prep", "compound"})
_COMPLEMENTS = frozenset(
    {"dobj", "attr", "acomp", "oprd", "dative", "prep", "agent", "xcomp", "ccomp", "npadvmod"}
    | {"advmod", "advcl"}
)
_PRESUPPOSING = frozenset({"by", "after", "for", "since"})
"""With one of these, `writing Emma` was done; with `without` or `of`, it may not have been."""
_UNREAL_AUXILIARIES = frozenset({"would", "'d", "might", "could"})
_MARKERS = WORDS["negations"] | WORDS["hedges"]


class Clause(NamedTuple):
    kind: Kind | Verbless
    subject: int
    verb: int
    """With no verb, what stands in its place: the noun that is owned, or a preposition."""
    verb_group: list[int]
    """The verb, with its auxiliaries, particles, and words of negation and modality."""
    complements: list[int]
    lacks_be: bool = False
    """True of a bare participle, such as `written` in `a play written in 1600`."""


def find_clauses(tree: Tree, sentence: range) -> list[Clause]:
    return [*verb_clauses(tree, sentence), *verbless_clauses(tree, sentence)]


def verb_clauses(tree: Tree, sentence: range) -> list[Clause]:
    clauses: dict[int, Clause] = {}
    for verb in among(tree.verbs, sentence):
        if tree.labels[verb] in _NOT_CLAUSES and tree.child(verb, *SUBJECTS) is None:
            continue
        if clause := _clause(tree, verb, clauses):
            clauses[verb] = clause
    return list(clauses.values())


def verbless_clauses(tree: Tree, sentence: range) -> Iterator[Clause]:
    """What appositions, possessives, titles and the prepositions after a name say."""
    for node in (node for node in sentence if tree.labels[node] in ("appos", "poss", "prep")):
        label, head = tree.labels[node], tree.heads[node]
        if label == "appos" and tree.is_noun(node) and tree.is_noun(head):
            if not any(map(tree.is_hyphen, range(node - 1, node + 2))):
                is_named = tree.is_name(node) and head not in tree.names
                subject, other = (node, head) if is_named else (head, node)
                yield Clause("apposition", subject, node, [], [other])
        elif label == "poss" and head not in tree.tokens(node):
            yield Clause("possessive", node, head, [], [head])
        elif label == "prep" and (noun := _noun_set_by(tree, node)) is not None:
            yield Clause("setting", noun, node, [], [node])
    for name in filter(tree.is_name, tree.names_in(sentence)):
        if role := title_before(tree, name):
            yield Clause("title", name, name, [], list(role))
        # The parser goes wrong around titles, which are full of verbs: `Poe's tale Hop Frog`.
        mark = tree.tokens(name).start - 1
        mark -= tree.lower[mark] in ('"', ",")
        mark -= tree.lower[mark] in WORDS["works"]
        if mark - 1 in sentence and tree.lower[mark] == "'s" and tree.child(name, "poss") is None:
            yield Clause("possessive", tree.node_of(mark - 1), name, [], [name])


def title_before(tree: Tree, name: int) -> range | None:
    """`famous astronomer` in `the famous astronomer Edwin Hubble`."""
    start, stop = tree.base_phrase(name).start, tree.tokens(name).start
    stop -= stop > start and tree.lower[stop - 1] == '"'
    while start < stop and tree.lower[start] in ARTICLES:
        start += 1
    is_role = start < stop and tree.tags[stop - 1] == "NN" and stop - 1 not in tree.names
    return range(start, stop) if is_role else None


def _noun_set_by(tree: Tree, link: int) -> int | None:
    """What a preposition places or credits. Straight after a name, the parser's choice is poor."""
    word, head, inner = tree.lower[link], tree.heads[link], tree.child(link, "pobj")
    if inner is None or (word not in LOCATIVES and word not in ("by", "of")):
        return None
    before, kind = tree.node_of(link - 1 - (tree.lower[link - 1] == '"')), tree.kind(inner)
    is_event = not WORDS["events"].isdisjoint(tree.lower[token] for token in tree.tokens(before))
    if is_event and kind == DATE:
        return before
    fits = kind == "PERSON" if word == "by" else word == "in" and kind in PLACES
    # In `a film of Hamlet by Branagh`, the film is his and Hamlet is not.
    start = max(tree.tokens(before).start, 2)
    is_owned = tree.lower[start - 1] == "of" and tree.is_noun(start - 2)
    if fits and tree.is_name(before) and not is_owned:
        return before
    return head if tree.is_noun(head) and word != "of" else None


def verb_parts(tree: Tree, verb: int) -> tuple[list[int], list[int]]:
    """Its verb group, and its complements."""
    group, complements = [verb], []
    for child in tree.children[verb]:
        label = tree.labels[child]
        if label in _IN_GROUP or (label == "advmod" and tree.lower[child] in _MARKERS):
            group.append(child)
        elif label in _COMPLEMENTS:
            complements.append(child)
    return sorted(group), complements


def antecedent(tree: Tree, node: int, verb: int) -> int:
    """The noun that a relative pronoun stands for; any other node is itself."""
    verb = tree.first_conjunct(verb)
    is_relative = tree.lower[node] in RELATIVE_PRONOUNS and tree.labels[verb] == "relcl"
    return tree.heads[verb] if is_relative else node


def _clause(tree: Tree, verb: int, earlier: dict[int, Clause]) -> Clause | None:
    label, head = tree.labels[verb], tree.heads[verb]
    group, rest = verb_parts(tree, verb)
    if (subject := tree.child(verb, *SUBJECTS)) is not None:
        kind: Kind = "main" if head == verb or label == "conj" else "subordinate"
        noun = antecedent(tree, subject, verb)
        return Clause("relative" if label == "relcl" else kind, noun, verb, group, rest)
    has_auxiliary = tree.child(verb, "aux", "auxpass") is not None
    bare = tree.tags[verb] in ("VBN", "VBG") and not has_auxiliary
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
            group = [t for t in first.verb_group if tree.labels[t] in _IN_GROUP - {"prt"}] + group
        return Clause("coordinate", first.subject, verb, group, rest, shares and first.lacks_be)
    if label in ("acl", "relcl") and tree.tags[verb] != "VB":
        lacks_be = not has_auxiliary and tree.child(verb, "dobj") is None
        return Clause("participial", head, verb, group, rest, bare or lacks_be)
    if label == "advcl" and bare and (subject := _subject_above(tree, verb)) is not None:
        return Clause("adverbial", subject, verb, group, rest, True)
    if label == "pcomp":
        # In `thanked her for writing`, the object is who writes.
        outer = earlier.get(tree.heads[head])
        is_own = tree.lower[head] != "for" or tree.child(tree.heads[head], "dobj") is None
        if outer and is_own and tree.lower[head] in _PRESUPPOSING and len(outer.verb_group) == 1:
            return Clause("adverbial", outer.subject, verb, group, rest)
        return None
    if tree.child(verb, "expl") is not None and (subject := tree.child(verb, "attr")) is not None:
        return Clause("main", subject, verb, group, [c for c in rest if c != subject])
    return None


def _subject_above(tree: Tree, node: int) -> int | None:
    for verb in tree.ancestors(node):
        if (subject := tree.child(verb, *SUBJECTS)) is not None:
            return antecedent(tree, subject, verb)
    return None


def is_asserted(tree: Tree, node: int, speakers: frozenset[str] = WORDS["speakers"]) -> bool:
    """Negation and modality of the clause's own verb are not weighed: its predicate keeps them.

    What one of the `speakers` is said to say is asserted.
    """
    # What a noun phrase takes for granted stays so, whoever is said to believe the rest.
    is_presupposed = not tree.is_verb(node)
    for inner in (node, *tree.ancestors(node)):
        if tree.tags[inner] not in VERB_TAGS:
            continue
        label, outer = tree.labels[inner], tree.heads[inner]
        words = [*map(tree.lower.__getitem__, (*tree.children[inner], inner))]
        is_inverted = label == "advcl" and words[0] == "had" and len(words) > 1  # `Had Orwell ...`
        if is_inverted or not WORDS["conditions"].isdisjoint(words):
            return False
        is_complement = label == "ccomp" or (label in ("acl", "relcl") and _is_whole(tree, inner))
        if is_complement and not is_presupposed and not _vouches(tree, outer, inner, speakers):
            return False
        if label == "relcl" and not is_complement:
            break
    return not _is_attributed(tree, node, speakers)


def _is_whole(tree: Tree, verb: int) -> bool:
    """`the myth that Bacon wrote it` lacks nothing, unlike `the play that Bacon wrote`."""
    if tree.child(verb, "mark") is not None:
        return True
    opens_with_that = any(tree.lower[child] == "that" for child in tree.children[verb][:1])
    return opens_with_that and len(tree.all_children(verb, "dobj", *SUBJECTS)) > 2


def _vouches(tree: Tree, governor: int, clause: int, speakers: frozenset[str]) -> bool:
    if any(tree.lower[child] in ("why", "when") for child in tree.children[clause][:1]):
        return True
    word = tree.lemmas[governor]
    if word == "be" and (quality := tree.child(governor, "acomp", "attr")) is not None:
        word = tree.lemmas[quality]
    lower = [tree.lower[child] for child in tree.children[governor]]
    if not WORDS["negations"].isdisjoint(lower) and word not in ("know", "forget", "realize"):
        return False
    if word in WORDS["factives"]:
        return _UNREAL_AUXILIARIES.isdisjoint(lower)
    if word in WORDS["opinions"]:
        speaker = tree.child(governor, *SUBJECTS)
        is_past_view = word in ("think", "believe") and tree.tags[governor] not in ("VBP", "VBZ")
        if speaker is None or is_past_view or tree.labels[speaker] == "nsubjpass":
            return False
        return tree.lower[speaker] in speakers
    # The parser hangs the first of two run-on sentences under the second.
    return clause < governor and tree.child(clause, "mark") is None and word not in WORDS["hedges"]


def _is_attributed(tree: Tree, verb: int, speakers: frozenset[str]) -> bool:
    """As in `According to conspiracy theorists, ...`."""
    for according in tree.children[verb]:
        if tree.lower[according] == "according":
            to = tree.child(according, "prep")
            source = None if to is None else tree.child(to, "pobj")
            return source is not None and tree.lower[source] not in speakers
    return False
