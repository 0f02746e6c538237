"""The part of an essay that is the writer's own, and said for the first time."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import LCSseq

from essaymark.advisories.material import Indexed, Material, trigrams
from essaymark.analysis import Analysis
from essaymark.results import Span

# Shares of a sentence's words that are found, in the same order, in one earlier place.
SAME_SENTENCE = 0.86
# Parallel sentences ("The first reason is...") are alike too, so a looser match must be longer.
SIMILAR_SENTENCE = 0.5
SAME_STRETCH = 0.7
FEWEST_STRETCH_WORDS = 20
SLACK_WORDS = 3
FEWEST_JUDGED_WORDS = 4

LONGEST_QUOTATION_WORDS = 70
QUOTED_WORDS_PER_OWN_WORD = 0.6
ATTRIBUTION_REACH_TOKENS = 12

_ATTRIBUTION = re.compile(
    r'"|\b(?:according|article|author|excerpt|paragraph|passage|quote|says|source|state[sd]|text)\b'
)


@dataclass(frozen=True)
class OwnText:
    analysis: Analysis
    """Quotations that the writer marks as such stay in."""
    repeated: tuple[Span, ...]
    copied: tuple[Span, ...]
    repeated_words: int
    copied_words: int
    longest_repeat: int
    longest_copy: int


def own_text(analysis: Analysis, material: Material) -> OwnText:
    indices, lower = analysis.word_indices, analysis.lower
    essay = Indexed.of([lower[index] for index in indices])
    runs = trigrams(essay.words)
    sentences = [
        range(bisect_left(indices, sentence.start), bisect_left(indices, sentence.stop))
        for sentence in analysis.sentences
    ]

    def taken_from(source: Indexed) -> set[int]:
        if not source.places:
            return set()
        places = list(map(source.places.get, runs))
        shares = [_matched_share(essay, sentence, source, places) for sentence in sentences]
        return set(_taken(sentences, shares))

    def word_count(numbers: Iterable[int]) -> int:
        return sum(len(sentences[number]) for number in numbers)

    repeated = taken_from(essay) | set(_short_repeats(analysis, sentences))
    from_passage = taken_from(material.passage) - repeated
    copied = from_passage | (taken_from(material.prompt) - repeated)
    allowance = QUOTED_WORDS_PER_OWN_WORD * (len(indices) - word_count(repeated | copied))
    for stretch in _stretches(copied):
        length = word_count(stretch)
        fits = length <= min(allowance, LONGEST_QUOTATION_WORDS)
        if fits and from_passage.issuperset(stretch) and _is_quotation(analysis, stretch):
            copied.difference_update(stretch)
            allowance -= length
    return OwnText(
        analysis=analysis.keep_sentences(set(range(len(sentences))) - repeated - copied),
        repeated=_spans(analysis, repeated),
        copied=_spans(analysis, copied),
        repeated_words=word_count(repeated),
        copied_words=word_count(copied),
        longest_repeat=max(map(word_count, _stretches(repeated)), default=0),
        longest_copy=max(map(word_count, _stretches(copied)), default=0),
    )


def _matched_share(
    essay: Indexed, sentence: range, source: Indexed, places: Sequence[int | None]
) -> float:
    """Shared trigrams vote for where the sentence came from, and it is compared with that place."""
    limit = sentence.start if source is essay else len(source.words)
    shifts = [
        place - position
        for position, place in enumerate(places[sentence.start : sentence.stop], sentence.start)
        if place is not None and place < limit
    ]
    if not shifts or len(sentence) < FEWEST_JUDGED_WORDS:
        return 0.0
    shift = max(Counter(shifts).items(), key=lambda vote: vote[1])[0]
    start = max(sentence.start + shift - SLACK_WORDS, 0)
    there = source.words[start : min(sentence.stop + shift + SLACK_WORDS, limit)]
    in_order = LCSseq.similarity(essay.words[sentence.start : sentence.stop], there)
    # A sentence pieced together from several places has nearly all its trigrams in the source.
    return max(in_order, len(shifts)) / len(sentence)


def _taken(sentences: Sequence[range], shares: Sequence[float]) -> Iterator[int]:
    """Sentences too short to judge go with the stretch that surrounds them."""
    judged = [n for n, sentence in enumerate(sentences) if len(sentence) >= FEWEST_JUDGED_WORDS]
    for similar, group in groupby(judged, key=lambda number: shares[number] >= SIMILAR_SENTENCE):
        if not similar:
            continue
        numbers = list(group)
        length = sum(len(sentences[number]) for number in numbers)
        matched = sum(shares[number] * len(sentences[number]) for number in numbers)
        if length >= FEWEST_STRETCH_WORDS and matched >= SAME_STRETCH * length:
            first = 0 if numbers[0] == judged[0] else numbers[0]
            last = len(sentences) - 1 if numbers[-1] == judged[-1] else numbers[-1]
            yield from range(first, last + 1)
        else:
            yield from (number for number in numbers if shares[number] >= SAME_SENTENCE)


def _short_repeats(analysis: Analysis, sentences: Sequence[range]) -> Iterator[int]:
    seen = set()
    for number, tokens in enumerate(analysis.sentences):
        if len(sentences[number]) < FEWEST_JUDGED_WORDS:
            wording = analysis.lower[tokens.start : tokens.stop]
            if wording in seen:
                yield number
            seen.add(wording)


def _is_quotation(analysis: Analysis, stretch: Sequence[int]) -> bool:
    start = max(analysis.sentences[stretch[0]].start - ATTRIBUTION_REACH_TOKENS, 0)
    stop = analysis.sentences[stretch[-1]].stop + 1
    return _ATTRIBUTION.search(" ".join(analysis.lower[start:stop])) is not None


def _stretches(numbers: Iterable[int]) -> list[list[int]]:
    groups = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def _spans(analysis: Analysis, numbers: Iterable[int]) -> tuple[Span, ...]:
    sentences = analysis.sentences
    return tuple(
        Span(analysis.starts[sentences[stretch[0]][0]], analysis.ends[sentences[stretch[-1]][-1]])
        for stretch in _stretches(numbers)
    )
