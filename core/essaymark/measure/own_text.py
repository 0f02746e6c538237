"""The part of an essay that is the writer's own, said for the first time, and not padding."""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate, chain, groupby, pairwise, starmap
from math import inf
from operator import attrgetter, itemgetter
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon.lists import read_lines
from essaymark.measure.matching import (
    FEWEST_JUDGED_WORDS,
    Likeness,
    TrigramIndex,
    taken_sentences,
    words_of,
)
from essaymark.measure.material import Material
from essaymark.measure.padding import find_padding
from essaymark.measure.padding.blocks import Blocks, blocks_of
from essaymark.records.results import Claim, LeftOut, Span

# Parallel sentences ("The first reason is...") are alike too, so a looser match must be longer.
REPEATED = Likeness(alone=0.86, in_stretch=0.7, stretch_words=25)
PASTED_PROMPT = Likeness(alone=0.95, in_stretch=0.8, stretch_words=35)
# Raters reward close paraphrase of a passage, so it must be word for word, or one long run.
PASTED_PASSAGE = Likeness(alone=0.98, in_stretch=0.97, stretch_words=25)
REWORDED_PASSAGE = Likeness(alone=inf, in_stretch=0.75, stretch_words=100, unbroken=True)

LONGEST_QUOTATION_WORDS = 80
QUOTED_WORDS_PER_OWN_WORD = 1.5
ATTRIBUTION_REACH_TOKENS = 12
LONGEST_PROMPT_TOKENS = 160
LONGEST_MISSTATEMENT_TOKENS = 60
"""A longer sentence is a run-on, which says much besides."""

_TASK_WORDING = re.compile("|".join(read_lines(__package__, "task_wording.txt")))
_ATTRIBUTION = re.compile(
    r'"|\b(?:according|article|author|excerpt|paragraph|passage|quote|says|source|state[sd]|text)\b'
)

Repeats = tuple[dict[str, set[int]], int]
"""The numbers of repeated and of copied sentences, and how many trigrams recur in the others."""


class Signal(NamedTuple):
    value: float
    """The higher, the odder."""
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class OwnText:
    analysis: Analysis
    """Short quotations from the passage stay in."""
    left_out: tuple[LeftOut, ...]
    repeated_trigrams: int
    """Among the sentences that are neither repeated nor copied."""
    blocks: Blocks | None
    """Of `analysis`, unless that is empty."""
    suspects: dict[str, Signal]
    """For each kind of padding, its evidence, and what was taken out or came nearest to that."""

    def words_left_out(self, reason: str) -> list[int]:
        """Stretch by stretch."""
        return [part.words for part in self.left_out if part.reason == reason]

    def spans(self, reason: str) -> tuple[Span, ...]:
        return tuple(Span(part.start, part.end) for part in self.left_out if part.reason == reason)


def own_texts(analyses: Sequence[Analysis], materials: Sequence[Material]) -> list[OwnText]:
    """Each step runs over the whole batch, which keeps its tables in the processor's cache."""
    repeats = list(map(_repeats_and_copies, analyses, materials))
    kept = [
        sorted(set(range(len(analysis.sentences))).difference(*taken.values()))
        for analysis, (taken, _) in zip(analyses, repeats, strict=True)
    ]
    blocks = blocks_of(list(map(Analysis.keep_sentences, analyses, kept)), materials)
    return list(map(_without_padding, analyses, repeats, kept, blocks))


def _without_padding(
    analysis: Analysis, repeats: Repeats, kept: Sequence[int], blocks: Blocks | None
) -> OwnText:
    (taken, repeated_trigrams), suspects = repeats, {}
    if blocks:
        blocks, found = find_padding(blocks)
        for reason, suspect in found.items():
            numbers = {kept[number] for number in suspect.sentences}
            spans = (span_of(analysis, *_tokens(analysis, each)) for each in _stretches(numbers))
            suspects[reason] = Signal(float(suspect.evidence), tuple(spans))
            if suspect.is_taken_out:
                taken[reason] = numbers
    rest = blocks.analysis if blocks else analysis.keep_sentences(())
    return OwnText(rest, _left_out(analysis, taken), repeated_trigrams, blocks, suspects)


def _repeats_and_copies(analysis: Analysis, material: Material) -> Repeats:
    wordings = [" ".join(analysis.lower[part.start : part.stop]) for part in analysis.sentences]
    words = list(map(words_of, wordings))
    essay = TrigramIndex.of(list(chain.from_iterable(words)))
    sentences = list(starmap(range, pairwise(accumulate(map(len, words), initial=0))))

    def word_count(numbers: Iterable[int]) -> int:
        return sum(len(sentences[number]) for number in numbers)

    repeated = taken_sentences(essay, sentences, essay, REPEATED)
    repeated.update(n for n in _exact_repeats(wordings) if len(words[n]) < FEWEST_JUDGED_WORDS)
    from_passage = taken_sentences(
        essay, sentences, material.passage, PASTED_PASSAGE, REWORDED_PASSAGE
    )
    from_prompt = taken_sentences(essay, sentences, material.prompt, PASTED_PROMPT)
    if not material.prompt.words:
        from_prompt.update(_task_wording(analysis, wordings))
    copied = (from_passage | from_prompt) - repeated
    allowance = QUOTED_WORDS_PER_OWN_WORD * (len(essay.words) - word_count(repeated | copied))
    breaks = {paragraph.start for paragraph in analysis.paragraphs}
    for stretch in _stretches(copied):
        length = word_count(stretch)
        fits = length <= min(allowance, LONGEST_QUOTATION_WORDS)
        if fits and from_passage.issuperset(stretch) and _is_quotation(analysis, stretch, breaks):
            copied.difference_update(stretch)
            allowance -= length
    kept = sorted(set(range(len(sentences))) - repeated - copied)
    if len(kept) < len(sentences):
        essay = TrigramIndex.of([word for number in kept for word in words[number]])
    return {"repeated": repeated, "copied": copied}, len(essay.trigrams) - len(essay.places)


def mended_text(text: str, wrong: Sequence[Claim]) -> str:
    """With the evidence's words in the place of the contradicted ones."""
    conflicts, done = filter(None, (claim.conflict for claim in wrong)), len(text)
    for conflict in sorted(conflicts, key=lambda conflict: -conflict.start):
        if conflict.end <= done:
            text = text[: conflict.start] + conflict.stated + text[conflict.end :]
            done = conflict.start
    return text


def without_misstatements(analysis: Analysis, wrong: Sequence[Claim]) -> Analysis:
    """At least half of the essay always stays."""
    starts = [analysis.starts[sentence.start] for sentence in analysis.sentences]
    kept, room = set(range(len(starts))), len(analysis) // 2
    for number in sorted({bisect(starts, claim.start) - 1 for claim in wrong}):
        if (size := len(analysis.sentences[number])) <= min(room, LONGEST_MISSTATEMENT_TOKENS):
            kept.remove(number)
            room -= size
    return analysis.keep_sentences(kept)


def _exact_repeats(wordings: Sequence[str]) -> Iterator[int]:
    firsts: dict[str, int] = {}
    return (n for n, wording in enumerate(wordings) if firsts.setdefault(wording, n) != n)


def _task_wording(analysis: Analysis, wordings: Sequence[str]) -> Iterator[int]:
    """An unknown prompt still shows in its instructions, and in a short paragraph that they end."""
    instructions = [n for n, wording in enumerate(wordings) if _TASK_WORDING.match(wording)]
    starts = {paragraph.stop: paragraph.start for paragraph in analysis.paragraphs}
    for number in instructions:
        sentence = analysis.sentences[number]
        start = starts.get(sentence.stop, sentence.start)
        if sentence.stop - start > min(LONGEST_PROMPT_TOKENS, len(analysis) - 1):
            start = sentence.start
        yield from range(bisect_left(analysis.sentences, start, key=itemgetter(0)), number + 1)


def _is_quotation(analysis: Analysis, stretch: Sequence[int], breaks: Set[int]) -> bool:
    """Whether the writer works it into a paragraph of their own, or attributes it."""
    start, stop = _tokens(analysis, stretch)
    if start > 0 and stop < len(analysis) and not {start, stop} <= breaks:
        return True
    reach = 0 if start in breaks else ATTRIBUTION_REACH_TOKENS
    opening = analysis.lower[max(start - reach, 0) : start + 1]
    return _ATTRIBUTION.search(" ".join(opening)) is not None


def span_of(analysis: Analysis, start: int, stop: int) -> Span:
    return Span(analysis.starts[start], analysis.ends[stop - 1])


def _tokens(analysis: Analysis, stretch: Sequence[int]) -> tuple[int, int]:
    return analysis.sentences[stretch[0]].start, analysis.sentences[stretch[-1]].stop


def _stretches(numbers: Iterable[int]) -> list[list[int]]:
    groups = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def _left_out(analysis: Analysis, taken: Mapping[str, Iterable[int]]) -> tuple[LeftOut, ...]:
    """From the numbers of the sentences that were taken out for each reason."""
    parts, words = [], analysis.word_indices
    for reason, numbers in taken.items():
        for stretch in _stretches(numbers):
            start, stop = _tokens(analysis, stretch)
            count = bisect_left(words, stop) - bisect_left(words, start)
            parts.append(LeftOut(reason, analysis.starts[start], analysis.ends[stop - 1], count))
    return tuple(sorted(parts, key=attrgetter("start")))
