"""Finds the header among a spreadsheet's rows, and fits the rows under it to its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from essaymark.errors import InputError, TooLargeError
from essaymark.files.table import (
    HEAD_ROWS,
    MAX_COLUMNS,
    Certainty,
    Notes,
    Row,
    Table,
    check_row_count,
    has_words,
    name_key,
    parse_number,
    tidy,
)

# A whole worksheet's worth, which Excel does sometimes export.
MAX_EMPTY_ROWS = 1_048_576
MAX_UNNAMED_COLUMNS = 20
LONGEST_QUESTION = 1_000

# The evidence that a row is the header, in points. A cell with a common word earns one.
WANTED_NAME = 2
SPANS_THE_TABLE = 3
LIKE_AN_ESSAY_ROW = -2
LIKE_ITS_NEIGHBOUR = -2
LIKE_A_TITLE = -3
NARROWER = -1

_COMMON_WORD = re.compile(
    r"(?i)(?<![a-z])(?:id|no|number|ref|name|surname|student|pupil|candidate|learner|author|user"
    r"|username|email|class|group|teacher|school|date|time|timestamp|type|task|topic|title"
    r"|question|prompt|essay|text|writing|submission|response|answer|composition|content|body"
    r"|score|grade|mark)s?(?![a-z])"
)
_WRITER_LABEL = re.compile(
    r"(?i)(?:(?:your|student|pupil|candidate|learner|full|first|last)(?:'s)?[ _]?)?(?:sur)?name"
    r"|student|pupil|candidate|learner|e-?mail(?: address)?"
)
_ASKS = re.compile(r"(?i)\?|\b(?:write|explain|discuss|describe|argue|compare|analy[sz]e)\b")
_DIGITS = re.compile(r"\d+|\S+@\S+")
_SUMMARY_LABEL = re.compile(
    r"(?i)(?:(?:grand|overall|group|class) )?(?:totals?|sum|average|mean|median|sd|count):? ?"
)
_QUALTRICS_MARK = re.compile(r"""\{["']ImportId["']""")
_SURVEYMONKEY_MARK = "Open-Ended Response"

NumberedRow = tuple[int, list[str]]


class Candidate(Struct, frozen=True):
    """The row that is most like a header."""

    position: int
    points: int
    names: int
    """The points that come from its cells' wording."""
    certainty: Certainty


class _HeaderSigns(Struct, frozen=True):
    names: int
    spans: bool
    """It has a cell over the longest column, and over most others."""
    narrower: bool
    over_codes: bool
    prose: bool
    like_neighbour: bool
    labelled: bool
    """It starts like "Class: | 9B"."""
    names_writers: bool
    """It has a cell such as "Name", and nothing longer than a question."""
    has_wanted_name: bool


def is_filled(cells: Sequence[str]) -> bool:
    return any(cell and not cell.isspace() for cell in cells)


def find_header(head: Sequence[NumberedRow], wanted: Iterable[str]) -> Candidate:
    """The likeliest of a file's first filled rows; on a tie, the earliest."""
    rows = list(_signs([cells[:MAX_COLUMNS] for _, cells in head], wanted))
    candidates, essays_above = [], 0
    over_writers = next((n for n, row in enumerate(rows) if row.names_writers and row.spans), 0)
    for position, row in enumerate(rows):
        title = row.labelled or (position < over_writers and not row.has_wanted_name)
        if position + 1 < len(rows) and head[position + 1][0] > head[position][0] + 1:
            after = rows[position + 1]
            title |= not after.like_neighbour and bool(after.names or not after.prose)
        points = (
            row.names
            + SPANS_THE_TABLE * row.spans
            + LIKE_AN_ESSAY_ROW * (row.prose + essays_above)
            + LIKE_ITS_NEIGHBOUR * row.like_neighbour
            + LIKE_A_TITLE * title
            + NARROWER * row.narrower
        )
        candidates.append(Candidate(position, points, row.names, _certainty(row)))
        if row.prose and row.spans and not row.labelled:
            essays_above += 1
            # A header further down, however good, is that of another table.
            if any(each.points >= SPANS_THE_TABLE + WANTED_NAME for each in candidates):
                break
    return max(candidates, key=lambda candidate: candidate.points)


def _certainty(row: _HeaderSigns) -> Certainty:
    if row.like_neighbour and row.names <= WANTED_NAME:
        return "data"
    named = row.names + LIKE_AN_ESSAY_ROW * row.prose > 0
    return "header" if named or row.over_codes else "unsure"


def _signs(cells: list[list[str]], wanted: Iterable[str]) -> Iterator[_HeaderSigns]:
    rows = [[cell.strip() for cell in row] for row in cells]
    # A cell's shape has 0 for each number and address, so that S1 is like S27.
    shapes = [{i: _DIGITS.sub("0", c[:50]) for i, c in enumerate(row) if c} for row in rows]
    # What a column holds again and again is a value, even if it is the word "Essay".
    distinct = {tuple(row): shape for row, shape in zip(rows, shapes, strict=True)}
    uses = Counter(item for shape in distinct.values() for item in shape.items())
    keys = {name_key(name) for name in wanted}
    for position, (row, shape) in enumerate(zip(rows, shapes, strict=True)):
        below = shapes[position + 1 :]
        width = median(map(len, below or [shape]))
        neighbour = below[0] if below else shapes[position - 1] if position else {}
        over_codes = _stands_over_codes(shape, below)
        colons = [row[index].endswith(":") for index in shape]
        prose = [cell for cell in row if has_words(cell)]
        names_writers = any(
            uses[i, c] == 1 and _WRITER_LABEL.fullmatch(c) for i, c in shape.items()
        ) and all(len(cell) <= LONGEST_QUESTION and _ASKS.search(cell) for cell in prose)
        points = [_name_points(row[i], keys) for i, c in shape.items() if uses[i, c] < 3]
        yield _HeaderSigns(
            names=sum(points),
            spans=_longest_column(rows[position + 1 :]) in shape and 2 * len(shape) > width,
            narrower=len(shape) < width,
            over_codes=over_codes,
            # A form's header holds whole questions.
            prose=bool(prose) and not (over_codes or names_writers),
            like_neighbour=any("0" in c and neighbour.get(i) == c for i, c in shape.items()),
            labelled=colons[:2] == [True, False] and not over_codes,
            names_writers=names_writers,
            has_wanted_name=WANTED_NAME in points,
        )


def _name_points(cell: str, wanted: set[str]) -> int:
    if name_key(cell) in wanted:
        return WANTED_NAME
    sentence = has_words(cell, 5) or cell.endswith((".", ":")) or cell[:3].lower() == "no "
    return not sentence and bool(_COMMON_WORD.search(cell[:50]))


def _longest_column(rows: Iterable[list[str]]) -> int | None:
    lengths: Counter[int] = Counter()
    for row in rows:
        lengths.update({index: min(len(cell), 300) for index, cell in enumerate(row) if cell})
    return lengths.most_common(1)[0][0] if lengths else None


def _stands_over_codes(shape: dict[int, str], below: Sequence[dict[int, str]]) -> bool:
    """Whether the row has a plain word above a column of numbers, dates or addresses."""
    return bool(below) and any(
        "0" not in cell and all("0" in row.get(index, "") and len(row[index]) < 30 for row in below)
        for index, cell in shape.items()
    )


def _header_rows(head: Sequence[NumberedRow], position: int, wanted: Sequence[str]) -> range:
    """Survey tools add rows of questions and codes; merged cells may join two rows too."""
    for index, (_, cells) in enumerate(head[: position + 3]):
        if index and _QUALTRICS_MARK.match(cells[0]):
            return range(max(index - 2, 0), index + 1)
        if index and _SURVEYMONKEY_MARK in cells:
            return range(index - 1, index + 1)
    keys = {name_key(name) for name in wanted}
    for first in (position - 1, position):
        if first < 0 or first + 1 >= len(head):
            continue
        upper, lower = head[first][1], head[first + 1][1]
        pairs = zip(map(name_key, upper), map(name_key, lower), strict=False)
        same = [a for a, b in pairs if a == b and a[:1].isalpha() and not a[-1].isdigit()]
        names = sum(_name_points(cell, keys) for cell in lower if name_key(cell) in same)
        if names and len(same) + (names >= WANTED_NAME) >= 2 and not any(map(has_words, upper)):
            return range(first, first + 2)
    return range(position, position + 1)


def table_under_header(
    name: str, records: Iterator[NumberedRow], wanted: Sequence[str], notes: Notes, *, grid: bool
) -> Table:
    """Find the header among numbered rows. In a `grid` no cell can slip into another column."""
    filled = _filled(name, records)
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise InputError(f"{name} is empty.")
    best = find_header(head, wanted)
    span = _header_rows(head, best.position, wanted)
    for number, _ in head[: span.start]:
        notes.count("Rows above the header, not read", number)
    for number, _ in head[span.start + 1 : span.stop]:
        notes.count("Further rows of the header", number)

    headers = [cells for _, cells in head[span.start : span.stop]]
    width = max(_filled_span(cells).stop for cells in headers)
    margin = 0
    if grid:
        spans = [_filled_span(cells) for _, cells in head[span.start :]]
        margin = min(each.start for each in spans)
        width = max(each.stop for each in spans if each.stop <= width + MAX_UNNAMED_COLUMNS)
    first, *others = [(cells + [""] * width)[margin:width] for cells in headers]
    second = others[0] if others else [""] * len(first)
    header = [upper if upper.strip() else lower for upper, lower in zip(first, second, strict=True)]

    body = chain(head[span.stop :], filled)
    rows = _in_grid(body, margin, width) if grid else _marking_broken(_fitted(body, width))
    rows = _marking_totals(_without_repeats(rows, [first, *others], notes))
    table = Table(name, header, rows, notes, second)
    table.has_columns, table.header_row = True, head[span.start][0]
    table.certainty = best.certainty if len(span) == 1 else "header"
    return table


def _filled(name: str, records: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    last_filled = 0
    for number, cells in records:
        if cells and is_filled(cells):
            check_row_count(name, last_filled := number)
            yield number, cells
        elif number - last_filled > MAX_EMPTY_ROWS:
            raise TooLargeError(f"{name} has over {MAX_EMPTY_ROWS:,} empty rows on end.")


def _filled_span(cells: Sequence[str]) -> range:
    filled = [index for index, cell in enumerate(cells) if cell.strip()]
    return range(filled[0], filled[-1] + 1)


def _in_grid(records: Iterable[NumberedRow], margin: int, width: int) -> Iterator[Row]:
    for number, cells in records:
        problem = None
        if is_filled(cells[:margin]) or is_filled(cells[width:]):
            problem = "the row has a cell outside the header's columns; give that column a name"
        yield Row(number, (cells + [""] * (width - len(cells)))[margin:width], problem=problem)


def _fitted(records: Iterable[NumberedRow], width: int) -> Iterator[Row]:
    for number, cells in records:
        if len(cells) == width:
            yield Row(number, cells)
        elif len(cells) < width:
            yield Row(number, cells + [""] * (width - len(cells)), range(len(cells)))
        elif not is_filled(cells[width:]):
            yield Row(number, cells[:width])
        else:
            problem = (
                f"the row has {len(cells):,} cells but the header has {width}; "
                "put double quotes around any cell that holds the separator"
            )
            yield Row(number, cells[:width], problem=problem)


def _without_repeats(rows: Iterable[Row], headers: list[list[str]], notes: Notes) -> Iterator[Row]:
    """Files that were joined end to end repeat their header, perhaps in another order."""
    last = _filled_span(headers[0]).stop - 1
    endings = {header[last] for header in headers}.union(filter(None, headers[0]))
    tidied = [[tidy(cell) for cell in header] for header in headers]
    order: list[int] = []
    for row in rows:
        if row.cells[last] in endings:
            cells = [tidy(cell) for cell in row.cells]
            is_reordered = cells not in tidied and sorted(cells) == sorted(set(tidied[0]))
            if is_reordered or cells in tidied:
                notes.count("Repeats of the header, not read", row.number)
                order = [cells.index(name) for name in tidied[0]] if is_reordered else []
                continue
        yield replace(row, cells=[row.cells[i] for i in order], present=None) if order else row


def _marking_broken(rows: Iterable[Row]) -> Iterator[Row]:
    """Marks short rows that add up to one whole row, as an unquoted line break leaves them."""
    pieces: list[Row] = []
    cells = 1
    for row in rows:
        if row.present is not None:
            pieces.append(row)
            cells += len(row.present) - 1
            if cells < len(row.cells) and len(pieces) < HEAD_ROWS:
                continue
        if pieces:
            # The last piece starts with prose, where a row that is merely short has an ID.
            whole = cells == len(row.cells) and " " in pieces[-1].cells[0].strip()
            problem = "a line break seems to have split the row; put double quotes around the cell"
            yield from (replace(piece, problem=problem) if whole else piece for piece in pieces)
            pieces, cells = [], 1
        if row.present is None:
            yield row
    yield from pieces


def _marking_totals(rows: Iterable[Row]) -> Iterator[Row]:
    """Marks the sums and means that a spreadsheet may have under its last row."""
    held: list[Row] = []
    rows = iter(rows)
    for row in rows:
        if _SUMMARY_LABEL.fullmatch(row.cells[0]) and _only_numbers(row.cells[1:]):
            if all(row.cells[0] != earlier.cells[0] for earlier in held):
                held.append(row)
                continue
        elif not held:
            yield row
            continue
        # Repeated, or above ordinary rows, the label is a value: a group called "average", say.
        yield from chain(held, [row], rows)
        return
    yield from (replace(row, problem="the row sums up the table") for row in held)


def _only_numbers(cells: Sequence[str]) -> bool:
    values = [cell.strip("- %") for cell in cells]
    return is_filled(cells) and all(parse_number(value) is not None for value in values if value)
