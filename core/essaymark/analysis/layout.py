"""Which line breaks end a paragraph, and which only wrap a line or break a word."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_high

from essaymark.analysis.characters import Edit, MappedText
from essaymark.analysis.lexicon import frequency

SHORTEST_WRAPPED_LINE = 15
LONGEST_WRAPPED_LINE = 200
WRAPPED_SHARE = 0.4
"""Text is hard-wrapped when this share of its line breaks fall in mid-sentence, at the margin."""
FEWEST_TELLING_LINES = 3
RAGGED_MARGIN = 0.8
"""In a proportional font, a full line holds at least this share of the longest one's letters."""
WIDEST_MARGIN = 1.35
"""As a multiple of the median line. A longer line is one that could not be wrapped."""
SHORTEST_RUNNING_LINE = 25
"""A shorter line with no stop may be a greeting or an item of a list."""
LEAST_INDENT = 2
RAREST_SURE_WORD = 3.5
RAREST_LONG_HALF = 2.5

LINE = re.compile(r"\S(?:[^\n]*\S)?")
_SENTENCE_END = re.compile(r"""[.!?:]["')\]]{0,2}$""")
_DANGLING = re.compile(
    r"(?:[a-z]-|\b(?:an?|the|of|and|or|but|because|with|from|than|my|your|our|their|its))$"
)
# Each opens a paragraph more often than not.
_PARAGRAPH_OPENER = re.compile(
    r"""(?x) (?: First(?:ly)? | Second(?:ly)? | Third(?:ly)? | Fourth | Lastly | Finally
    | Sincerely | In\ (?:conclusion|summary) | All\ in\ all | As\ you\ can\ see
    | On\ the\ (?:one|other)\ hand | To\ (?:begin|start|conclude|sum\ up)
    | (?:One|Another|(?:The|My)\ (?:first|second|third|last|final))
        \ (?:reason|point|advantage|benefit) ) \b | (?:Last|Next|Overall),"""
)
_BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]{1,40})-$")
_LETTERS = re.compile(r"[^\W\d_]{1,40}")
_JOINING_MARK = re.compile(r"\S(?:-|[–—])$")
_ENDINGS = frozenset({"ing", "ed", "er", "ers", "es", "ly", "al", "ent", "ive", "est", "ty"})
_SUSPENDED = re.compile(r"(?:and|or|to) \w+-\w")


def unwrapped(source: MappedText) -> MappedText:
    """The text with each paragraph on one line, and its broken words whole."""
    lines = list(LINE.finditer(source.text))
    joins = [pair for pair, joined in zip(pairwise(lines), runs_on(lines), strict=True) if joined]
    return source.edited(_joined(joins)) if joins else source


def runs_on(lines: Sequence[re.Match[str]]) -> list[bool]:
    """For each line but the last, whether its paragraph goes on.

    A gap is judged against the text's other gaps, so double spacing changes nothing.
    """
    if len(lines) < 2:
        return []
    texts = [line[0] for line in lines]
    gaps = [line.string[line.end() : following.start()] for line, following in pairwise(lines)]
    heights = [gap.count("\n") for gap in gaps]
    unfinished = [not _SENTENCE_END.search(text[-3:]) for text in texts[:-1]]
    if not any(unfinished):
        return unfinished
    width, spacing = _wrapping(texts, heights, unfinished)
    gaps_divide = max(heights) > spacing
    indents = [len(gap.rpartition("\n")[2].expandtabs()) for gap in gaps]
    margin = min(indents)
    indented = [indent >= margin + LEAST_INDENT for indent in indents]
    ends_are_marked = gaps_divide or any(indented)

    def goes_on(number: int) -> bool:
        line, following = texts[number : number + 2]
        if following[0].islower() and _DANGLING.search(line[-9:]):
            return True
        if heights[number] > spacing:
            return False
        room_needed = len(line) + 1 + len(following.split(maxsplit=1)[0])
        if not unfinished[number]:
            if not width or indented[number]:
                return False
            if ends_are_marked:
                return room_needed > RAGGED_MARGIN * width
            # Only its length can tell that a paragraph ended with this line.
            return room_needed > width and not _PARAGRAPH_OPENER.match(following)
        if width and room_needed > RAGGED_MARGIN * width:
            return True
        return gaps_divide and following[0].islower() and len(line) >= SHORTEST_RUNNING_LINE

    return list(map(goes_on, range(len(gaps))))


def _wrapping(texts: list[str], heights: list[int], unfinished: list[bool]) -> tuple[int, int]:
    """The width that the text was wrapped at, or 0, and the line breaks between its lines."""
    cut = [
        number
        for number, text in enumerate(texts[:-1])
        if unfinished[number] and SHORTEST_WRAPPED_LINE <= len(text) <= LONGEST_WRAPPED_LINE
    ]
    # Titles, greetings and lists are unfinished too, but a capital follows them.
    sure = [n for n in cut if texts[n + 1][0].islower() or (texts[n].isupper() and len(cut) > 2)]
    if not sure:
        return 0, min(heights)
    spacing = Counter(heights[number] for number in sure).most_common(1)[0][0]
    widest = WIDEST_MARGIN * median_high(len(texts[number]) for number in sure)
    lengths = [len(texts[n]) for n in cut if heights[n] <= spacing and len(texts[n]) <= widest]
    width = max(lengths, default=0)
    full = sum(length >= width / WIDEST_MARGIN for length in lengths)
    sizes = list(map(len, texts))
    too_wide = sum(size for size in sizes if size > widest)
    is_common = full >= WRAPPED_SHARE * sum(height <= spacing for height in heights)
    # Where paragraphs are short, few lines are full, but none passes the margin.
    is_plain = not too_wide and min(full, len(sure)) >= FEWEST_TELLING_LINES
    if not (is_common or is_plain) or too_wide > WRAPPED_SHARE * sum(sizes):
        return 0, min(heights)
    return max(size for size in sizes if size <= min(widest, width / RAGGED_MARGIN)), spacing


def _joined(joins: list[tuple[re.Match[str], re.Match[str]]]) -> Iterator[Edit]:
    halves = [_halves(line[0], following[0]) for line, following in joins]
    # Where some words are surely broken, `any-` and `one` are likelier to be so too.
    is_hyphenated = any(frequency(a + b) and not frequency(a) * frequency(b) for a, b in halves)
    for (line, following), (first, second) in zip(joins, halves, strict=True):
        if first and _is_one_word(first, second, is_hyphenated):
            yield line.end() - 1, following.start(), ""
        elif _JOINING_MARK.search(line[0][-2:]) and not _SUSPENDED.match(following[0]):
            yield line.end(), following.start(), ""
        else:
            yield line.end(), following.start(), " "


def _halves(line: str, following: str) -> tuple[str, str]:
    first = _BROKEN_WORD.search(line[-42:]) if line.endswith("-") else None
    second = _LETTERS.match(following)
    if not first or not second or (second[0][0].isupper() and not first[1].isupper()):
        return "", ""
    return first[1].lower(), second[0].lower()


def _is_one_word(first: str, second: str, is_hyphenated: bool) -> bool:
    """`conce-ntrate` is, and so is the misspelt `conse-ntrate`; `well-known` is not."""
    if whole := frequency(first + second):
        return is_hyphenated or whole > RAREST_SURE_WORD or not _are_words(first, second)
    has_long_word = any(len(half) > 3 and _are_words(half) for half in (first, second))
    return not _are_words(first, second) and (is_hyphenated or not has_long_word)


def _are_words(*halves: str) -> bool:
    """Many short syllables are in the lexicon, as rare words and abbreviations."""
    return _ENDINGS.isdisjoint(halves) and all(
        frequency(half) >= (RAREST_LONG_HALF if len(half) > 4 else RAREST_SURE_WORD)
        for half in halves
    )
