"""Organization and development: how the essay is laid out, and how much it says."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np

from essaymark.analysis.lexicon.lists import read_lines
from essaymark.measure.features.wording import Wording, mean

PARAGRAPH_WORDS = 20
"""A shorter line is a title, a greeting or a signature."""
SOLID_PARAGRAPH_WORDS = 50
FULL_PARAGRAPH_WORDS = 70
MAIN_PARAGRAPHS = 5
CLOSING_SHARE = 0.25
CLAUSE_LABELS = ("ROOT", "advcl", "ccomp", "relcl", "acl")


def organization(wording: Wording) -> dict[str, float]:
    sizes = _paragraph_sizes(wording)
    full = sum(size >= FULL_PARAGRAPH_WORDS for size in sizes)
    is_divided, unevenness = len(sizes) > 1, float(np.std(sizes)) / mean(sizes)
    solid = sum(size for size in sizes if size >= SOLID_PARAGRAPH_WORDS)
    main = [*sorted(sizes, reverse=True), *[0] * MAIN_PARAGRAPHS][:MAIN_PARAGRAPHS]
    found = connectives(wording.analysis.lower, range(len(wording.analysis)))
    kinds = Counter(kind for _, _, kind in found)
    openings = {sentence.start for sentence in wording.analysis.sentences}
    paragraph_starts = {paragraph.start for paragraph in wording.analysis.paragraphs}
    closing = len(wording.analysis) * (1 - CLOSING_SHARE)
    all_kinds = sorted({kind for phrases in _phrases().values() for _, kind in phrases})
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
    } | {f"{kind}_transitions": wording.rate(kinds[kind]) for kind in all_kinds}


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
        "developed_ideas": sum(count > 1 for count in wording.topics.values()),
        "body_paragraph_length": mean(sizes[1:-1] or sizes),
        "quotations": wording.tags["``"],
        "numbers": wording.tags["CD"],
        "names": wording.tag_rate("NNP", "NNPS"),
        "masked_names": len({analysis.words[index] for index in analysis.masks}),
    }


def _paragraph_sizes(wording: Wording) -> list[int]:
    analysis = wording.analysis
    bounds = [paragraph.start for paragraph in analysis.paragraphs] + [len(analysis)]
    sizes = np.diff(np.searchsorted(analysis.word_indices, bounds))
    return sizes[sizes >= PARAGRAPH_WORDS].tolist() or [wording.size]


def connectives(
    lower: tuple[str, ...], places: Iterable[int]
) -> list[tuple[int, tuple[str, ...], str]]:
    """The first token, words and kind of each transition that begins at one of the places."""
    phrases = _phrases()
    return [
        (index, phrase, kind)
        for index in places
        if (word := lower[index]) in phrases
        for phrase, kind in phrases[word]
        if lower[index : index + len(phrase)] == phrase
    ]


@cache
def _phrases() -> dict[str, list[tuple[tuple[str, ...], str]]]:
    by_first_word: dict[str, list[tuple[tuple[str, ...], str]]] = {}
    for line in read_lines(__package__, "transitions.txt"):
        kind, _, listed = line.partition(":")
        for phrase in listed.split(";"):
            words = tuple(phrase.split())
            by_first_word.setdefault(words[0], []).append((words, kind))
    return by_first_word
