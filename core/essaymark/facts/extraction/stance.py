"""Whether the writer asserts a clause, or only asks, supposes or reports it."""

from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.tree import SUBJECTS, Tree

_DENIALS = frozenset({"no", "not", "n't", "neither", "never"})
_UNREAL_AUXILIARIES = frozenset({"would", "'d", "might", "could"})


def is_question(tree: Tree, sentence: range) -> bool:
    """By its mark, or by an opening such as `Did Orwell` where the mark was forgotten."""
    if "?" in tree.lower[sentence.start : sentence.stop][-3:]:
        return True
    first = sentence.start
    return tree.lower[first] in ("did", "does", "is", "was", "were", "has", "had")


def is_asserted(tree: Tree, node: int, speakers: frozenset[str] = WORDS["speakers"]) -> bool:
    """Negation and modality of the clause's own verb are not weighed: its predicate keeps them.

    What one of the `speakers` is said to say is asserted.
    """
    # What a noun phrase takes for granted stays so, whoever is said to believe the rest.
    is_presupposed = not tree.is_verb(node)
    for inner in (node, *tree.ancestors(node)):
        label, outer = tree.labels[inner], tree.heads[inner]
        if not tree.is_verb(inner):
            continue
        if tree.lower[inner] in WORDS["conditions"] or _is_condition(tree, inner):
            return False
        is_complement = label == "ccomp" or (label in ("acl", "relcl") and _is_whole(tree, inner))
        if is_complement and not is_presupposed and not _vouches(tree, outer, inner, speakers):
            return False
        if label == "relcl" and not is_complement:
            break
    return not _is_attributed(tree, node, speakers)


def is_denied(tree: Tree, noun: int) -> bool:
    """As in `no novel`, `neither Keats` and `Orwell, not Huxley`."""
    for member in {noun, tree.first_conjunct(noun)}:
        for child in tree.children[member]:
            if child < member and tree.lower[child] in _DENIALS:
                return True
    return tree.lower[max(tree.base_phrase(noun).start - 1, 0)] in ("nor", "neither")


def reservation(tree: Tree, noun: int) -> str:
    """The word that a predicate needs to be true of this noun: `possibly` in `Keats or Shelley`."""
    if is_denied(tree, noun):
        return "not "
    if noun not in tree.names or (tree.labels[noun] != "conj" and not tree.children[noun]):
        return ""
    members = tree.conjuncts(tree.first_conjunct(noun))
    is_choice = any(tree.lower[child] == "or" for each in members for child in tree.children[each])
    return "possibly " * is_choice


def _is_whole(tree: Tree, verb: int) -> bool:
    """`the myth that Bacon wrote it` lacks nothing, unlike `the play that Bacon wrote`."""
    if tree.child(verb, "mark") is not None:
        return True
    opens_with_that = any(tree.lower[child] == "that" for child in tree.children[verb][:1])
    return opens_with_that and len(tree.all_children(verb, "dobj", *SUBJECTS)) > 2


def _is_condition(tree: Tree, verb: int) -> bool:
    children = tree.children[verb]
    if any(tree.lower[child] in WORDS["conditions"] for child in children):
        return True
    # `Had Orwell written ...`
    return bool(children) and tree.lower[children[0]] == "had" and tree.labels[verb] == "advcl"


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
