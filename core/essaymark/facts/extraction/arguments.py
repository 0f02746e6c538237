"""A noun as an argument: with its owner before it and its `of` phrase after."""

from essaymark.facts.extraction.phrases import Phrase, alternatives, described
from essaymark.facts.extraction.reference import References

MAX_OF_PHRASES = 2


def arguments_at(references: References, node: int) -> list[Phrase]:
    """None where it is no noun or an unknown pronoun; several where it is `of` several things."""
    tree = references.tree
    if node not in tree.names:
        is_part_of_word = tree.is_hyphen(node) or tree.is_hyphen(node + 1)
        if is_part_of_word or not (tree.is_noun(node) or tree.tags[node] in ("PRP", "JJ")):
            return []
    phrase = references.phrase(node)
    if phrase is None or phrase.head != node or node in tree.names:
        return [phrase] if phrase else []
    if owner := owner_of(references, node):
        possessor = tree.tokens(tree.all_children(node, "poss")[0])
        tokens = range(min(possessor.start, phrase.tokens.start), phrase.tokens.stop)
        phrase = Phrase(f"{owner.text}'s {phrase.text}", node, tokens, owner.name)
    return with_of_phrases(references, phrase)


def with_of_phrases(references: References, phrase: Phrase, depth: int = 1) -> list[Phrase]:
    tree, whole = references.tree, []
    for inner in of_objects(references, phrase.head):
        if part := references.phrase(inner):
            goes_on = depth < MAX_OF_PHRASES and part.head == inner and inner not in tree.names
            for end in with_of_phrases(references, part, depth + 1) if goes_on else [part]:
                stop = max(end.tokens.stop, inner + 1, phrase.tokens.stop)
                name = end.name if phrase.name is None else phrase.name
                text = f"{phrase.text} of {end.text}"
                whole.append(Phrase(text, phrase.head, range(phrase.tokens.start, stop), name))
    return whole or [phrase]


def of_objects(references: References, node: int) -> list[int]:
    tree = references.tree
    for child in tree.children[node]:
        if child > node and tree.lower[child] == "of":
            inner = tree.child(child, "pobj")
            return [] if inner is None else alternatives(tree, inner)
    return []


def owner_of(references: References, node: int) -> Phrase | None:
    """The noun's possessor, if that is or holds a name."""
    tree = references.tree
    if (owner := tree.child(node, "poss")) is None:
        return None
    if tree.lower[owner] == "whose" and tree.labels[tree.heads[node]] == "relcl":
        owner = described(tree, tree.heads[tree.heads[node]])
    phrase = references.phrase(owner)
    return phrase if phrase and phrase.name is not None else None
