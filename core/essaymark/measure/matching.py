"""Which of an essay's sentences come from another text, or from earlier in the essay itself."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, count, groupby, pairwise, repeat
from operator import ne
from statistics import mode
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

SOMEWHAT_ALIKE = 0.5
MOST_WORDS_PER_SHARED_TRIGRAM = 7
SLACK_WORDS = 3
MOST_SKIPPED_WORDS = 12
FEWEST_JUDGED_WORDS = 4

_WORD = re.compile(r"[^\W\d_]+")
_CLITIC = re.compile(r"n't\b|'(?:s|re|ve|ll|d|m)\b")

Trigram = tuple[str, str, str]


class Likeness(NamedTuple):
    """What share of a sentence's words must be found, in order, in one other place."""

    alone: float
    in_stretch: float
    """Consecutive sentences that are each somewhat alike are judged together, by their mean."""
    stretch_words: int
    unbroken: bool = False
    """Whether such a stretch must run on in the source as it does in the essay."""


class Overlap(NamedTuple):
    share: float
    shift: int
    """From the sentence's place in the essay to its place in the source, in words."""


NO_OVERLAP = Overlap(0.0, 0)


@dataclass(frozen=True)
class TrigramIndex:
    """Lower-case words, their runs of three, and the first place of each run."""

    words: list[str]
    trigrams: list[Trigram]
    places: dict[Trigram, int]

    @classmethod
    def of(cls, words: list[str]) -> "TrigramIndex":
        runs = list(zip(words, words[1:], words[2:], strict=False))
        places = dict(zip(reversed(runs), range(len(runs) - 1, -1, -1), strict=True))
        return cls(words, runs, places)


def words_of(text: str) -> list[str]:
    """The same words from lower-case text as from its tokens joined by spaces."""
    return _WORD.findall(_CLITIC.sub("", text.replace("cannot", "can not")))


def taken_sentences(
    essay: TrigramIndex, sentences: Sequence[range], source: TrigramIndex, *likenesses: Likeness
) -> set[int]:
    """The numbers of the sentences, which are runs of the essay's words, that meet any likeness."""
    if not source.places:
        return set()
    places = list(map(source.places.get, essay.trigrams))
    # Most sentences share too few trigrams to be worth comparing, and this count shows it at once.
    is_shared = map(ne, places, count() if source is essay else repeat(None))
    shared = list(accumulate(chain(is_shared, (0, 0)), initial=0))
    judged = [n for n, sentence in enumerate(sentences) if len(sentence) >= FEWEST_JUDGED_WORDS]
    found = {
        number: _match(essay, sentence, source, places)
        for number in judged
        if _is_enough(
            shared[(sentence := sentences[number]).stop] - shared[sentence.start], sentence
        )
    }
    if all(match.share < SOMEWHAT_ALIKE for match in found.values()):
        return set()
    matches = dict.fromkeys(judged, NO_OVERLAP) | found
    taken = {number for likeness in likenesses for number in _alike(sentences, matches, likeness)}
    if taken:
        taken.update(list(_short_neighbours(essay, sentences, source, taken)))
    return taken


def _match(
    essay: TrigramIndex, sentence: range, source: TrigramIndex, places: Sequence[int | None]
) -> Overlap:
    """Shared trigrams vote for where the sentence came from, and it is compared with that place."""
    limit = sentence.start if source is essay else len(source.words)
    shifts = [
        place - position
        for position, place in enumerate(places[sentence.start : sentence.stop], sentence.start)
        if place is not None and place < limit
    ]
    if not _is_enough(len(shifts), sentence):
        return NO_OVERLAP
    shift = mode(shifts)
    start = max(sentence.start + shift - SLACK_WORDS, 0)
    there = source.words[start : max(min(sentence.stop + shift + SLACK_WORDS, limit), 0)]
    in_order = LCSseq.similarity(essay.words[sentence.start : sentence.stop], there)
    # A sentence pieced together from several places has nearly all its trigrams in the source.
    return Overlap(max(in_order, len(shifts)) / len(sentence), shift)


def _is_enough(shared_trigrams: int, sentence: range) -> bool:
    return shared_trigrams * MOST_WORDS_PER_SHARED_TRIGRAM >= len(sentence)


def _alike(
    sentences: Sequence[range], matches: dict[int, Overlap], likeness: Likeness
) -> Iterator[int]:
    stretches: list[list[int]] = []
    for before, number in pairwise([-1, *matches]):
        if matches[number].share < SOMEWHAT_ALIKE:
            continue
        follows = bool(stretches) and stretches[-1][-1] == before
        if follows and likeness.unbroken:
            follows = abs(matches[number].shift - matches[before].shift) <= MOST_SKIPPED_WORDS
        if follows:
            stretches[-1].append(number)
        else:
            stretches.append([number])
    for stretch in stretches:
        length = sum(len(sentences[number]) for number in stretch)
        matched = sum(matches[number].share * len(sentences[number]) for number in stretch)
        whole = length >= likeness.stretch_words and matched >= likeness.in_stretch * length
        yield from (n for n in stretch if whole or matches[n].share >= likeness.alone)


def _short_neighbours(
    essay: TrigramIndex, sentences: Sequence[range], source: TrigramIndex, taken: set[int]
) -> Iterator[int]:
    """Sentences too short to judge, such as headings, go with the taken text around them."""
    last = len(sentences) - 1
    vocabulary = set() if source is essay else set(source.words)
    for short, group in groupby(range(last + 1), lambda n: len(sentences[n]) < FEWEST_JUDGED_WORDS):
        numbers = list(group)
        before, after = numbers[0] - 1 in taken, numbers[-1] + 1 in taken
        if short and (before or after):
            enclosed = before and (after or numbers[-1] == last)
            for number in numbers:
                words = essay.words[sentences[number].start : sentences[number].stop]
                if enclosed or vocabulary.issuperset(words):
                    yield number
