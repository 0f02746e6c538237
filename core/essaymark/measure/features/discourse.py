"""Organization and development: how the essay is laid out, and how much it says."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import compress, count
from operator import countOf

from essaymark.analysis.lexicon.lists import read_lines
from essaymark.measure.features.wording import Wording, deviation, mean

PARAGRAPH_WORDS = 20
"""A shorter line is a title, a greeting or a signature."""
SOLID_PARAGRAPH_WORDS = 50
FULL_PARAGRAPH_WORDS = 70
MAIN_PARAGRAPHS = 5
CLOSING_SHARE = 0.25
CLAUSE_LABELS = ("ROOT", "advcl", "ccomp", "relcl", "acl")
TRANSITIONS = {
    kind: [tuple(phrase.split()) for phrase in listed.split(";")]
    for kind, listed in (line.split(":") for line in read_lines(__package__, "transitions.txt"))
}
_OPENERS = frozenset(words[0] for phrases in TRANSITIONS.values() for words in phrases)


def organization(wording: Wording) -> dict[str, float]:
    sizes = _paragraph_sizes(wording)
    full = sum(size >= FULL_PARAGRAPH_WORDS for size in sizes)
    is_divided, unevenness = len(sizes) > 1, deviation(sizes) / mean(sizes)
    solid = sum(size for size in sizes if size >= SOLID_PARAGRAPH_WORDS)
    main = [*sorted(sizes, reverse=True), *[0] * MAIN_PARAGRAPHS][:MAIN_PARAGRAPHS]
    lower = wording.analysis.lower
    found = connectives(lower, compress(count(), map(_OPENERS.__contains__, lower)))
    kinds = Counter(kind for _, _, kind in found)
    openings = {sentence.start for sentence in wording.analysis.sentences}
    paragraph_starts = {paragraph.start for paragraph in wording.analysis.paragraphs}
    closing = len(wording.analysis) * (1 - CLOSING_SHARE)
    return {
        "paragraphs": len(sizes),
        "full_paragraphs": full,
        "paragraph_unevenness": unevenness,
        "paragraph_transitions": sum(start in paragraph_starts for start, _, _ in found),
        "largest_paragraph": max(sizes) / wording.size,
        "introduction_share": sizes[0] / wording.size,
        "conclusion_share": sizes[-1] / wording.size,
        # These are 0 where there are no breaks, so that deleting the breaks cannot raise them.
        "introduction_words": sizes[0] * is_divided,
        "conclusion_words": sizes[-1] * is_divided,
        "body_paragraph_words": mean(sizes[1:-1]),
        "words_beyond_largest": sum(sizes) - max(sizes),
        "paragraph_evenness": is_divided / (1 + unevenness),
        "further_full_paragraphs": max(full - 1, 0),
        "fourth_paragraph_words": main[3],
        "fifth_paragraph_words": main[4],
        "body_share": sum(sizes[1:-1]) / wording.size,
        "solid_paragraph_share": is_divided * solid / wording.size,
        "main_paragraph_share": is_divided * sum(main) / wording.size,
        "transitions": len({phrase for _, phrase, _ in found}),
        "transition_kinds": len(kinds),
        "transition_openings": sum(start in openings for start, _, _ in found) / wording.sentences,
        "concludes": any(kind == "conclusion" and start >= closing for start, _, kind in found),
    } | {f"{kind}_transitions": wording.rate(kinds[kind]) for kind in sorted(TRANSITIONS)}


def development(wording: Wording) -> dict[str, float]:
    analysis = wording.analysis
    sizes = _paragraph_sizes(wording)
    return {
        "words": wording.size,
        "letters": sum(map(len, wording.words)),
        "sentences": wording.sentences,
        "clauses": sum(wording.labels[label] for label in CLAUSE_LABELS),
        "modifiers": wording.labels["amod"] + wording.labels["prep"],
        "ideas": len(wording.topics),
        "developed_ideas": len(wording.topics) - countOf(wording.topics.values(), 1),
        "body_paragraph_length": mean(sizes[1:-1] or sizes),
        "quotations": wording.tags["``"],
        "numbers": wording.tags["CD"],
        "names": wording.tag_rate("NNP", "NNPS"),
        "masked_names": len({analysis.words[index] for index in analysis.masks}),
    }


def _paragraph_sizes(wording: Wording) -> list[int]:
    return [size for size in wording.paragraph_lengths if size >= PARAGRAPH_WORDS] or [wording.size]


def connectives(
    lower: tuple[str, ...], places: Iterable[int]
) -> list[tuple[int, tuple[str, ...], str]]:
    """The first token, words and kind of each transition that begins at one of the places."""
    found, beginnings = [], _beginnings()
    for start in places:
        stop = start + 1
        while (kinds := beginnings.get(lower[start:stop])) is not None and stop <= len(lower):
            found += [(start, lower[start:stop], kind) for kind in kinds]
            stop += 1
    return found


@cache
def _beginnings() -> dict[tuple[str, ...], list[str]]:
    """The first words of each transition, however many, with the kinds of those that are whole."""
    kinds: dict[tuple[str, ...], list[str]] = {}
    for kind, phrases in TRANSITIONS.items():
        for words in phrases:
            for size in range(1, len(words) + 1):
                kinds.setdefault(words[:size], [])
            kinds[words].append(kind)
    return kinds
