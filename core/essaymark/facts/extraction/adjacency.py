"""Relations between a name and its neighbours, read from word order alone.

The parser goes wrong most often around titles, which are full of verbs and prepositions.
"""

from collections.abc import Iterator

from essaymark.facts.extraction.phrases import Parts, Phrase
from essaymark.facts.extraction.reference import References
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.terms import country_named
from essaymark.facts.syntax.names import DATE, PLACES
from essaymark.facts.syntax.tree import Tree

MAX_DESCRIPTION_TOKENS = 4
WITHIN = "within"
"""For a place that is only implied: `Agra, India`; `go to India to see Agra`."""

_DESCRIBING_TAGS = frozenset({"JJ", "JJS", "NN", "HYPH", "CD", "VBN", "RBS"})


def adjacent_triples(references: References, node: int, sentence: range) -> Iterator[Parts]:
    """What the words just before this name or date say about it."""
    tree = references.tree
    itself, before = references.phrase(node), tree.tokens(node).start - 1
    while before > sentence.start and tree.lower[before] in ('"', "the"):
        before -= 1
    if itself is None or before <= sentence.start:
        return
    word = tree.lower[before]
    if word == "by" and tree.kind(node) == "PERSON" and tree.labels[before] != "agent":
        work = _phrase_ending(tree, before - 1, sentence, references)
        if work and tree.kind(work.head) not in ("PERSON", *PLACES):
            yield work, "by", itself
    elif word == "in" and tree.kind(node) in (DATE, *PLACES):
        thing = _phrase_ending(tree, before - 1, sentence, references)
        if thing and (tree.kind(node) == DATE) == _is_event(thing):
            yield thing, "in", itself
    elif word == "of" and tree.kind(node) == DATE:
        thing = _phrase_ending(tree, before - 1, sentence, references)
        if thing and _is_event(thing):
            yield thing, "in", itself
    elif word in ("see", "visit") and tree.lower[before - 1] == "to" and tree.is_name(node):
        place = _phrase_ending(tree, before - 2, sentence, references)
        if place and tree.kind(place.head) in PLACES and tree.kind(node) != "PERSON":
            yield itself, WITHIN, place
    elif word == "," and tree.kind(node) in PLACES:
        town = _phrase_ending(tree, before - 1, sentence, references)
        if town and _is_address(tree, town, itself):
            yield town, WITHIN, itself
    elif tree.is_name(node):
        yield from _described_name(tree, before - (word == ","), sentence, references, itself)


def _described_name(
    tree: Tree, noun: int, sentence: range, references: References, name: Phrase
) -> Iterator[Parts]:
    """`Miller's play The Crucible`, `her novel, Emma` and `the astronomer Edwin Hubble`."""
    start = noun + 1
    while start > max(sentence.start + 1, noun - MAX_DESCRIPTION_TOKENS):
        if tree.analysis.tags[start - 1] not in _DESCRIBING_TAGS and (
            start <= noun or tree.lower[noun] not in WORDS["works"]
        ):
            break
        start -= 1
    opener = start - 1
    is_work = tree.lower[noun] in WORDS["works"]
    if tree.lower[opener] in ("'s", "'") and (is_work or opener == noun == name.tokens.start - 1):
        owner = _phrase_ending(tree, opener - 1, sentence, references)
    elif tree.lower[opener] in ("his", "her") and is_work:
        owner = references.phrase(opener)
    else:
        is_role = tree.lower[opener] == "the" and start <= noun == name.tokens.start - 1
        if is_role and tree.kind(name.head) == "PERSON" and not is_work:
            role = range(start, noun + 1)
            yield name, "is", Phrase(tree.text(role), noun, role, None)
        return
    if owner and owner.is_name:
        yield owner, f"'s {tree.lower[noun]}" if is_work else "'s", name


def _phrase_ending(tree: Tree, last: int, sentence: range, references: References) -> Phrase | None:
    """The name, or the named event such as `Rwandan genocide`, that ends with this token."""
    last -= tree.lower[last] == '"'
    node = tree.heads[last] if last in tree.tokens(tree.heads[last]) else last
    if last not in sentence:
        return None
    if tree.is_name(node):
        start = tree.tokens(node).start
        phrase = references.phrase(node)
        if phrase and start - 2 in sentence and tree.lower[start - 1] == "of":
            # In `a film of Hamlet by Branagh`, the film is his and Hamlet is not.
            noun = start - 2
            if tree.lower[noun] in WORDS["events"]:
                tokens = range(noun, last + 1)
                return Phrase(tree.text(tokens), noun, tokens, node)
            return None if tree.is_noun(noun) else phrase
        return phrase
    phrase = references.phrase(node) if tree.lower[node] in WORDS["events"] else None
    return phrase if phrase and phrase.name is not None else None


def _is_address(tree: Tree, town: Phrase, region: Phrase) -> bool:
    """`Ulm, Germany`, and not two of the places in a list."""
    if country_named(town.text) or tree.kind(town.head) == "LOC":
        return False
    is_appositive = tree.labels[region.head] == "appos" and tree.kind(town.head) in PLACES
    return is_appositive or (town.is_name and country_named(region.text) is not None)


def _is_event(phrase: Phrase) -> bool:
    return not WORDS["events"].isdisjoint(phrase.text.lower().split())
