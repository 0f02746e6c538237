"""A PDF's text layer, with its lines put back into paragraphs."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, pairwise
from math import hypot
from statistics import median

import pypdfium2
import pypdfium2.raw as pdfium

from essaymark.errors import InputError, TooLargeError
from essaymark.files.word_processors import SMALLEST_LEGIBLE_POINTS, TextRun

MAX_PAGES = 200
MAX_CHARACTERS = 400_000
SCANNED_SHARE = 0.6
"""A page with so much under pictures, and next to no text, is a scan."""
MOST_CHARACTERS_ON_SCAN = 80
MARGIN_POINTS = 100
"""Page headers and numbers lie so near the edge. LibreOffice sets them inside a margin of 72."""
SMALLER_TYPE = 0.95
WIDER_GAP = 1.15
"""A gap so many times the usual one between lines ends a paragraph."""
SHORTEST_RUNNING_LINE = 25
MOST_LINES_SIDE_BY_SIDE = 3
LEAST_WHITE = 250

Box = tuple[float, float, float, float]

_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page |p\. ?)?\d+(?: ?(?:of|/) ?\d+)?\W*")
_SENTENCE_END = re.compile(r"""[.!?:]["'”’)\]]*$""")
_LINE_END_HYPHENS = "\x02\ufffe"


@dataclass
class _PrintedLine:
    page: int
    runs: list[TextRun]
    left: float
    right: float
    baseline: float
    size: float
    first_word: float = 0
    """Its width."""
    in_margin: bool = False
    raised: list[int] = field(default_factory=list)
    """Which runs are digits in superscript."""

    @cached_property
    def text(self) -> str:
        return "".join(run.text for run in self.runs).strip()


def read_pdf(content: bytes) -> list[TextRun]:
    try:
        with pypdfium2.PdfDocument(content) as document:
            if len(document) > MAX_PAGES:
                raise TooLargeError(f"has over {MAX_PAGES} pages, which is too many for one essay")
            pages = (list(_lines(document, number)) for number in range(len(document)))
            lines = [line for page in pages for line in _in_reading_order(page)]
    except pypdfium2.PdfiumError as error:
        raise ValueError from error
    if not lines:
        raise InputError("has no text layer. Run text recognition (OCR) on it, or type it")
    lines = _without_page_headers(lines) or lines
    size = median(line.size for line in lines)
    by_page = (list(page) for _, page in groupby(lines, lambda line: line.page))
    body = [line for page in by_page for line in _without_footnotes(page, size)]
    return [*_paragraphs(body), TextRun("", has_note=len(body) < len(lines))]


def _lines(document: pypdfium2.PdfDocument, number: int) -> Iterator[_PrintedLine]:
    page = document[number]
    text = page.get_textpage()
    count = text.count_chars()
    if count > MAX_CHARACTERS:
        raise TooLargeError(
            f"has over {MAX_CHARACTERS:,} characters, which is too many for one essay"
        )
    left, bottom, right, top = page.get_bbox()
    pictures, fills = _backdrops(page)
    covered = sum((box[2] - box[0]) * (box[3] - box[1]) for box in pictures)
    area = (right - left) * (top - bottom)
    if count <= MOST_CHARACTERS_ON_SCAN and covered > SCANNED_SHARE * area:
        raise InputError(
            f"is scanned: page {number + 1} has no text layer. "
            "Run text recognition (OCR) on it, or type it"
        )

    line: _PrintedLine | None = None
    space = may_break = False
    for character, box, y, size, has_no_ink in _characters(text):
        if character.isspace():
            space, may_break = True, may_break or character in "\r\n"
            continue
        x = (box[0] + box[1]) / 2
        if line and may_break and abs(y - line.baseline) > 0.6 * max(size, line.size):
            yield line
            line = None
        if line is None:
            in_margin = min(y - bottom, top - y) < MARGIN_POINTS
            line = _PrintedLine(number, [], *box, y, size, in_margin=in_margin)
        elif space:
            line.first_word = line.first_word or line.right - line.left
            line.runs.append(line.runs[-1]._replace(text=" "))
        # Recognised text is invisible too, but lies on its picture.
        is_faint = size < SMALLEST_LEGIBLE_POINTS or (
            has_no_ink and not any(_holds(each, x, y) for each in pictures + fills)
        )
        space, may_break = False, character in _LINE_END_HYPHENS
        if character.isdigit() and y - line.baseline > size / 4 and size < line.size:
            line.raised.append(len(line.runs))
        is_off_page = not _holds((left, bottom, right, top), x, y)
        line.runs.append(TextRun("-" if may_break else character, faint=is_faint or is_off_page))
        line.right = max(line.right, box[1])
    if line:
        yield line


def _characters(
    text: pypdfium2.PdfTextPage,
) -> Iterator[tuple[str, tuple[float, float], float, float, bool]]:
    """Each with its left and right, its baseline, its size, and whether it leaves no ink.

    A character's box would not give the baseline: in some fonts it follows the letter's shape.
    """
    raw, box, matrix = text.raw, pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    last, size, has_no_ink = None, 0.0, False
    for index in range(text.count_chars()):
        character = chr(pdfium.FPDFText_GetUnicode(raw, index) or 0xFFFD)
        if not character.isspace():
            drawn = pdfium.FPDFText_GetTextObject(raw, index)
            if (address := bytes(drawn)) != last:  # What is drawn at once has one size and colour.
                pdfium.FPDFText_GetMatrix(raw, index, matrix)
                size = abs(pdfium.FPDFText_GetFontSize(raw, index)) * hypot(matrix.c, matrix.d)
                last, has_no_ink = address, _has_no_ink(drawn)
            pdfium.FPDFText_GetLooseCharBox(raw, index, box)
            pdfium.FPDFText_GetCharOrigin(raw, index, x, y)
        yield character, (box.left, box.right), y.value, size, has_no_ink


def _in_reading_order(page: list[_PrintedLine]) -> list[_PrintedLine]:
    """A text box is drawn last, wherever it stands. Columns are drawn as they are read."""
    downwards = sorted(page, key=lambda line: -line.baseline)
    beside = sum(
        (a.right < b.left or b.right < a.left) and a.baseline - b.baseline < a.size
        for a, b in pairwise(downwards)
    )
    return page if beside > MOST_LINES_SIDE_BY_SIDE else downwards


def _backdrops(page: pypdfium2.PdfPage) -> tuple[list[Box], list[Box]]:
    """Where the page's pictures are, and its shapes that are filled with a colour."""
    pictures, fills = [], []
    mode, stroke = ctypes.c_int(), ctypes.c_int()
    for each in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_PATH]):
        if each.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            pictures.append(each.get_bounds())
        elif pdfium.FPDFPath_GetDrawMode(each, mode, stroke) and mode.value and not _is_white(each):
            fills.append(each.get_bounds())
    return pictures, fills


def _has_no_ink(drawn: object) -> bool:
    mode = pdfium.FPDFTextObj_GetTextRenderMode(drawn)
    return mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE or (
        mode == pdfium.FPDF_TEXTRENDERMODE_FILL and _is_white(drawn)
    )


def _is_white(drawn: object) -> bool:
    *colours, alpha = channels = [ctypes.c_uint() for _ in range(4)]
    return bool(pdfium.FPDFPageObj_GetFillColor(drawn, *channels)) and (
        not alpha.value or all(colour.value >= LEAST_WHITE for colour in colours)
    )


def _holds(box: Box, x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def _without_page_headers(lines: list[_PrintedLine]) -> list[_PrintedLine]:
    """Lines in the top or bottom margin that number the page, or recur in the same place."""

    def pattern(line: _PrintedLine) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.baseline)

    uses = Counter(pattern(line) for line in lines if line.in_margin)

    def is_header(line: _PrintedLine) -> bool:
        with_name = rf"[\w' -]{{1,30}} {line.page + 1}"
        numbers_page = _PAGE_NUMBER.fullmatch(line.text) or re.fullmatch(with_name, line.text)
        return line.in_margin and bool(numbers_page or uses[pattern(line)] > 1)

    return [line for line in lines if not is_header(line)]


def _without_footnotes(page: list[_PrintedLine], size: float) -> list[_PrintedLine]:
    """They end the page, in smaller type, and open with a number that is raised in the text."""
    marks = {line.runs[index].text for line in page for index in line.raised}
    last = max((n for n, line in enumerate(page) if line.size > SMALLER_TYPE * size), default=None)
    if last is None or last + 1 == len(page) or page[last + 1].text[0] not in marks:
        return page
    return list(map(_without_marks, page[: last + 1]))


def _without_marks(line: _PrintedLine) -> _PrintedLine:
    raised = set(line.raised)
    return replace(line, runs=[run for index, run in enumerate(line.runs) if index not in raised])


def _paragraphs(lines: list[_PrintedLine]) -> Iterator[TextRun]:
    inked = [line for line in lines if not (line.runs[0].faint or line.runs[-1].faint)] or lines
    left, right = min(line.left for line in inked), max(line.right for line in inked)
    pairs = list(pairwise(lines))

    def had_room(line: _PrintedLine, following: _PrintedLine, is_finished: bool) -> bool:
        word = following.first_word or following.right - following.left
        # A space may be one that does not break, so a line with no stop must have more to spare.
        return line.right + word + (0.5 if is_finished else 5) * line.size < right

    def gap(line: _PrintedLine, following: _PrintedLine) -> float:
        return line.baseline - following.baseline if line.page == following.page else 0

    wrapping = [gap(*pair) for pair in pairs if pair[1].text[0].islower() and gap(*pair) > 0]
    usual_gap = median(wrapping) if wrapping else float("inf")

    def ends_paragraph(line: _PrintedLine, following: _PrintedLine, opens: bool) -> bool:
        if gap(line, following) > WIDER_GAP * usual_gap:
            return True
        is_finished = _SENTENCE_END.search(line.text[-4:]) is not None
        if (
            not is_finished
            and following.text[0].islower()
            and len(line.text) > SHORTEST_RUNNING_LINE
        ):
            return False
        # Every line of a block quotation is indented, but only one of a paragraph.
        margin = left if opens and is_finished else line.left
        hangs = opens and not is_finished
        is_indented = following.left > margin + line.size / 2 and not hangs
        is_title = line.left > left + 5 * line.size or (
            abs(line.size - following.size) > line.size / 6 and not is_finished
        )
        return had_room(line, following, is_finished) or is_indented or is_title

    opens = True
    for line, following in pairs:
        yield from line.runs
        if opens := ends_paragraph(line, following, opens):
            yield TextRun("\n\n")
        elif re.search(r"\w-$", line.text[-2:]) and following.text[0].isalpha():
            # Only a dictionary can tell a broken word from a compound, and the analysis has one.
            yield TextRun("\n" if following.text[0].islower() else "")
        elif not re.search(r"\S[-–—/]$", line.text[-2:]):
            yield TextRun(" ")
    yield from lines[-1].runs
