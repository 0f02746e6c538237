"""An essay's text cut into paragraphs and runs, with a numbered note for everything marked."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from textwrap import shorten

from msgspec import Struct

from essaymark.analysis.characters import MappedText
from essaymark.analysis.layout import LINE, runs_on
from essaymark.analysis.reading import Visible, read_markup
from essaymark.records.results import Advisory, Claim, LeftOut, Result, WritingError

Subject = WritingError | Advisory | Claim | LeftOut

LONGEST_EXCERPT = 150
CONTEXT_CHARACTERS = 35

_LONE_RETURN = re.compile(r"\r(?!\r?\n)")


class Note(Struct, frozen=True):
    number: int
    kind: str
    """`error`, `advisory`, `left-out`, or a claim's verdict."""
    subject: Subject
    unseen: str = ""
    """The marked text, if the markup hid it."""


class MarkedRun(Struct, frozen=True):
    """Text that lies under the same marks throughout, and the notes whose marks end with it."""

    text: str
    kinds: tuple[str, ...]
    notes: tuple[Note, ...]


class Paragraph(Struct, frozen=True):
    runs: list[MarkedRun]

    @property
    def notes(self) -> list[Note]:
        return [note for run in self.runs for note in run.notes]


class Excerpt(Struct, frozen=True):
    before: str
    text: str
    after: str
    paragraph: int
    """The number of its anchor, from 1. A title and each line of a header have one too."""


class Excerpts:
    """Spans of an essay to be read apart from it: a short one in context, a long one cut short."""

    def __init__(self, shown: MappedText, paragraphs: Sequence[Paragraph]) -> None:
        self._shown = shown
        sizes = (sum(len(run.text) for run in paragraph.runs) for paragraph in paragraphs)
        self._starts = list(accumulate(sizes, initial=0))

    def __call__(self, start: int, end: int) -> Excerpt:
        text, (start, end) = self._shown.text, self._shown.place_of(start, end)
        number = min(bisect_right(self._starts, start), len(self._starts) - 1)
        if end - start > CONTEXT_CHARACTERS:
            return Excerpt(
                "", shorten(text[start:end], LONGEST_EXCERPT, placeholder=" …"), "", number
            )
        first, last = self._starts[number - 1], self._starts[number]
        before, after = text[first:start], text[end:last].rstrip()
        if len(before) > CONTEXT_CHARACTERS:
            before = "… " + before[-CONTEXT_CHARACTERS:].partition(" ")[2]
        if len(after) > CONTEXT_CHARACTERS:
            after = after[:CONTEXT_CHARACTERS].rpartition(" ")[0] + " …"
        return Excerpt(before, text[start:end], after, number)


class _Mark(Struct, frozen=True):
    start: int
    end: int
    kind: str
    subject: Subject


def marked_paragraphs(visible: Visible, result: Result) -> list[Paragraph]:
    """Marks may overlap and cross paragraphs. The runs, joined, give the text without markup."""
    shown, hidden, _ = visible
    text = shown.text
    unseen = {(part.start, part.end): part.text for part in hidden}
    changes: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
    ending: defaultdict[int, list[Note]] = defaultdict(list)
    marks = sorted(_marks(result), key=lambda mark: (mark.end, -mark.start))
    for number, mark in enumerate(marks, 1):
        start, end = shown.place_of(mark.start, mark.end)
        if (mark.start, mark.end) in unseen:
            # Its note goes with the words before it, rather than open the next paragraph.
            start = end = len(text[:end].rstrip())
        changes[start].append((mark.kind, 1))
        changes[end].append((mark.kind, -1))
        ending[max(end, 1)].append(
            Note(number, mark.kind, mark.subject, unseen.get((mark.start, mark.end), ""))
        )

    lines = list(LINE.finditer(_LONE_RETURN.sub("\n", text)))
    pairs = zip(lines[1:], runs_on(lines), strict=True)
    starts = {0, *(line.start() for line, is_wrapped in pairs if not is_wrapped)}
    paragraphs: list[Paragraph] = []
    active: Counter[str] = Counter()
    for start, end in pairwise(sorted({*starts, *changes, *ending, len(text)})):
        if start in starts:
            paragraphs.append(Paragraph([]))
        for kind, change in changes.get(start, ()):
            active[kind] += change
        kinds = tuple(sorted(kind for kind, depth in active.items() if depth > 0))
        paragraphs[-1].runs.append(MarkedRun(text[start:end], kinds, tuple(ending.get(end, ()))))
    return paragraphs


def as_scored(submitted: str, result: Result) -> Visible:
    """Release 0.1.0 scored the markup too. Where a result shows that, so does its page."""
    visible = read_markup(submitted)
    _, starts, ends = visible.text
    marks_markup = not all(_holds(starts, e.start) and _holds(ends, e.end) for e in result.errors)
    counts_hidden = result.status == "scored" and visible.hidden and not result.left_out
    return Visible(MappedText.of(submitted)) if marks_markup or counts_hidden else visible


def _holds(ascending: Sequence[int], value: int) -> bool:
    place = bisect_left(ascending, value)
    return place < len(ascending) and ascending[place] == value


def _marks(result: Result) -> Iterator[_Mark]:
    for part in result.left_out:
        yield _Mark(part.start, part.end, "left-out", part)
    for error in result.errors:
        yield _Mark(error.start, error.end, "error", error)
    for advisory in result.advisories:
        for span in advisory.spans:
            yield _Mark(span.start, span.end, "advisory", advisory)
    # An unverified claim has no evidence to show, and marking it would suggest a fault.
    for claim in result.facts.claims if result.facts else ():
        if claim.verdict != "unverified":
            yield _Mark(claim.start, claim.end, claim.verdict, claim)
