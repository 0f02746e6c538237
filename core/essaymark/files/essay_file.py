"""A table's rows as essays, and why a row cannot be used."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from essaymark.errors import InputError
from essaymark.files import columns
from essaymark.files.columns import BROKEN_CELLS, ID_NAMES, PROMPT_NAMES, SCORE_NAMES, TEXT_NAMES
from essaymark.files.formats import read_table
from essaymark.files.source import DIGEST_CHARACTERS, Source
from essaymark.files.table import NO_VALUE, Row, Table, has_words, name_key, parse_number
from essaymark.records.essays import MAX_ID_CHARACTERS, Essay, rejection_reason
from essaymark.records.results import Result
from essaymark.service.protocol import MADE_IDS_NOTE, FileReport

ID_JOINER = ":"
MAX_OTHER_CHARACTERS = 1_000_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Reading(Struct, frozen=True):
    """How to read an essay file. A column that is not named is found by its name and cells.

    `id` and `prompt` may be `columns.NO_COLUMN`.
    """

    id: tuple[str, ...] = ()
    text: str | None = None
    prompt: str | None = None
    prompt_id: str | None = None
    """The prompt of every essay, for a file that has no such column."""
    base_score: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class EssayRow(Struct, frozen=True, gc=False):
    row: int
    essay: Essay
    columns: dict[str, str]
    unnamed: bool = False
    """The sender chose no ID for it, so another file may have brought it under another."""


class Rejection(Struct, frozen=True):
    row: int
    reason: str
    essay_id: str
    prompt_id: str | None
    columns: dict[str, str]

    def result(self) -> Result:
        return Result(
            essay_id=self.essay_id,
            prompt_id=self.prompt_id,
            status="rejected",
            reason=f"row {self.row}: {self.reason}",
        )


class EssayFile:
    """Yields, once, an `EssayRow` or a `Rejection` for every filled row under the header."""

    def __init__(self, source: Source, table: Table, reading: Reading) -> None:
        if reading.prompt_id and reading.prompt:
            raise InputError("Give --prompt, a column, or --prompt-id, one prompt; not both.")
        self._source = source
        self._reading = reading
        self.table = table
        self._text = columns.text_column(table, reading.text)
        self._ids = columns.id_columns(table, reading.id)
        self._prompt = None if reading.prompt_id else columns.prompt_column(table, reading.prompt)
        self._base = (
            table.index(reading.base_score) if reading.base_score else table.find(["base_score"])
        )
        # The parts of a joined ID are kept, so that results can be matched on them.
        consumed = {self._text, self._prompt, *(self._ids if len(self._ids) == 1 else ())}
        self._others = [(name, i) for i, name in enumerate(table.columns) if i not in consumed]
        self.other_columns = tuple(name for name, _ in self._others)
        self.prompt_column = self._name(self._prompt)

        self._unnamed = not self._ids
        self._writers: set[str] = set()
        if (
            self._unnamed
            and not reading.id
            and (writer := columns.writer_column(table)) is not None
        ):
            self._ids = [writer]
        self._used = [i for i in (self._text, *self._ids, self._prompt) if i is not None]
        self._nameless = [i for _, i in self._others if not table.header[i]]
        self._text_name = table.header[self._text] if table.header_row else None
        self._note_choices()

    def report(self) -> FileReport:
        """The sheet and columns in use. Its notes are whole once the last row has been read."""
        table = self.table
        return FileReport(
            name=_storable(table.name, MAX_ID_CHARACTERS),
            sheet=table.sheet,
            sheets=table.sheets,
            header_row=table.header_row,
            columns=table.columns,
            text=table.columns[self._text] if table.has_columns else None,
            id=tuple(table.columns[index] for index in self._ids),
            prompt=self.prompt_column,
            base_score=self._name(self._base),
            notes=tuple(table.notes),
        )

    def column(self, name: str) -> str:
        """The key in each row's `columns` of the column that the user calls `name`."""
        column = self.table.columns[self.table.index(name)]
        if column not in self.other_columns:
            raise InputError(f"Column {column!r} is already in use as the ID, text or prompt.")
        return column

    def score_column(self, name: str | None) -> str:
        name = name or next((usual for usual in SCORE_NAMES if self.table.matches(usual)), None)
        if name is None:
            raise InputError(
                f"{self.table.name} has no column of human scores that is called score. "
                f"Name it with --score. {self.table.listing()}"
            )
        return self.column(name)

    def __iter__(self) -> Iterator[EssayRow | Rejection]:
        return map(self._read, self.table.rows)

    def _name(self, index: int | None) -> str | None:
        return None if index is None else self.table.columns[index]

    def _note_choices(self) -> None:
        table = self.table
        others = [i for i in columns.prose_columns(table) if i != self._text and table.header[i]]
        if others:
            listed = ", ".join(map(table.label, others[:10]))
            table.notes.add(f"Other columns of prose, passed through and not scored: {listed}.")
        if self._reading.sheet and table.sheet is None:
            table.notes.add("The file is not a workbook, so the name of a sheet was not used.")

    def _read(self, row: Row) -> EssayRow | Rejection:
        cells = row.cells
        parts = [cells[index].strip() for index in self._ids]
        essay_id = ID_JOINER.join(parts) if any(parts) else ""
        if self._unnamed and essay_id:
            essay_id = "" if essay_id in self._writers else essay_id
            self._writers.add(essay_id)
        prompt_id = self._reading.prompt_id if self._prompt is None else cells[self._prompt].strip()
        base_cell = "" if self._base is None else cells[self._base].strip()
        base_score = parse_number(base_cell) if base_cell else None
        text = cells[self._text]
        essay = Essay(essay_id or self._made_id(row), text, prompt_id or None, base_score)
        others = {name: cells[index] for name, index in self._others}

        reason = row.problem or self._problem(row)
        if not reason and not (essay_id or self._unnamed or text.strip()):
            reason = "the row has neither an ID nor a text"
        if not reason and base_cell and base_score is None:
            reason = f"the base score {base_cell[:20]!r} is not a number"
        read = EssayRow(row.number, essay, others, self._unnamed or not essay_id)
        return _rejection(read, reason) if reason else checked(read)

    def _made_id(self, row: Row) -> str:
        if self._ids:
            self.table.notes.count(MADE_IDS_NOTE, row.number)
        return f"{self._digest}-{row.number}"

    @cached_property
    def _digest(self) -> str:
        """Each sheet, and each column of essays, may be sent in its turn with IDs of its own."""
        table, digest = self.table, self._source.digest
        later_sheet = self._reading.sheet and table.sheet in table.sheets[1:]
        if later_sheet or (self._reading.text and self._text in columns.prose_columns(table)[1:]):
            place = f"{digest} {table.sheet!a} {self._text}"
            return hashlib.sha256(place.encode()).hexdigest()[:DIGEST_CHARACTERS]
        return digest

    def _problem(self, row: Row) -> str | None:
        cells, label = row.cells, self.table.label
        if row.present is not None and self._text not in row.present:
            return f"the row has no text under {label(self._text)}"
        for index in self._used:
            if len(cell := cells[index]) <= len(NO_VALUE) and cell in BROKEN_CELLS:
                if cell == NO_VALUE:
                    return (
                        f"the cell under {label(index)} is a formula with no saved value; "
                        "open the workbook and save it again"
                    )
                return f"the cell under {label(index)} holds the spreadsheet error {cell}"
        for index in self._nameless:
            if has_words(cells[index]) or (index == self._text + 1 and has_words(cells[index], 3)):
                return (
                    f"column {index + 1} has no header, and its cell may be part of the essay; "
                    "move it into the essay's cell, or give the column a name"
                )
        if self._text_name and cells[self._text] == self._text_name:
            return "the row is another header"
        return None


def read_essays(source: Source, reading: Reading | None = None) -> EssayFile:
    """Find the columns now; read the rows as they are asked for."""
    asked = reading or Reading()
    return EssayFile(source, essay_table(source, asked), asked)


def essay_table(source: Source, asked: Reading) -> Table:
    named = [*asked.id, asked.text, asked.prompt, asked.base_score]
    wanted = [name for name in named if name and not name_key(name).isdigit()]
    wanted += [*ID_NAMES, *TEXT_NAMES, *PROMPT_NAMES, *SCORE_NAMES]
    return read_table(
        source,
        wanted,
        asked.sheet,
        asked.encoding,
        lambda sheet: columns.holds_essays(sheet, asked.text),
    )


def checked(row: EssayRow) -> EssayRow | Rejection:
    """The row itself, unless its essay or other columns could not be stored."""
    reason = rejection_reason(row.essay) or _unstorable(row.columns)
    return _rejection(row, reason) if reason else row


def reject_reused_ids(rows: Iterable[EssayRow | Rejection]) -> Iterator[EssayRow | Rejection]:
    """Rejects a row that has an earlier row's ID, unless it repeats that row exactly."""
    first_uses: dict[str, tuple[int, int, int]] = {}
    for row in rows:
        if isinstance(row, EssayRow):
            filled = frozenset(item for item in row.columns.items() if item[1])
            use = row.row, hash(row.essay), hash(filled)
            first = first_uses.setdefault(row.essay.essay_id, use)
            if first[1] != use[1]:
                row = _rejection(
                    row,
                    f"row {first[0]} has the same ID with another text, prompt or base score; if "
                    "writers answer several prompts, join the writer's and the prompt's columns "
                    "into the ID (--id, twice)",
                )
            elif first[2] != use[2]:
                row = _rejection(
                    row,
                    f"row {first[0]} has the same ID and text but other cells; if this is "
                    "another writer's essay, give it an ID of its own",
                )
        yield row


def _unstorable(cells: dict[str, str]) -> str | None:
    joined = "".join([*cells, *cells.values()])
    if len(joined) > MAX_OTHER_CHARACTERS:
        return f"the row's other cells have over {MAX_OTHER_CHARACTERS:,} characters"
    if "\0" in joined or (not joined.isascii() and _UNSTORABLE.search(joined)):
        name = next(name for name, cell in cells.items() if _UNSTORABLE.search(name + cell))
        return f"column {name[:50]!r} holds a NUL or half of a surrogate pair"
    return None


def _storable(cell: str, limit: int) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", cell[:limit])


def _rejection(row: EssayRow, reason: str) -> Rejection:
    return Rejection(
        row.row,
        reason,
        _storable(row.essay.essay_id, MAX_ID_CHARACTERS),
        row.essay.prompt_id and _storable(row.essay.prompt_id, MAX_ID_CHARACTERS),
        {
            _storable(name, MAX_OTHER_CHARACTERS): _storable(cell, MAX_OTHER_CHARACTERS)
            for name, cell in row.columns.items()
        },
    )
