"""A table's rows as essays: which column is which, and why a row cannot be used."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from essaymark.errors import InputError
from essaymark.essays import MAX_ID_CHARACTERS, Essay, rejection_reason
from essaymark.files.formats import read_table
from essaymark.files.numerals import parse_number
from essaymark.files.source import Source
from essaymark.files.table import Row, Table
from essaymark.results import Result

# In order of preference. Case, spaces and punctuation do not matter.
ID_NAMES = (
    *("essay_id", "essay_id_comp", "response_id", "submission_id", "text_id", "id"),
    *("student_id", "candidate_id"),
)
TEXT_NAMES = (
    *("text", "essay", "full_text", "essay_text", "response", "response_text"),
    *("student_response", "answer", "answer_text"),
)
PROMPT_NAMES = ("prompt_id", "essay_set", "prompt_name", "question_id", "item_id", "prompt")
SCORE_NAMES = (
    *("score", "domain1_score", "holistic_essay_score", "holistic_score", "human_score"),
    *("essay_score", "final_score", "overall_score", "overall"),
)
ID_JOINER = ":"
MAX_OTHER_CHARACTERS = 1_000_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Reading(Struct, frozen=True):
    """How to read an essay file. A column that is not named is found by its usual names."""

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
        self._source = source
        self._table = table
        self._prompt_id = reading.prompt_id
        self._text = _text_column(table, reading.text)
        self._ids = _id_columns(table, reading.id)
        if reading.prompt_id and reading.prompt:
            raise InputError("Give --prompt, a column, or --prompt-id, one prompt; not both.")
        self._prompt = None if reading.prompt_id else prompt_column(table, reading.prompt)
        self._base = (
            table.index(reading.base_score) if reading.base_score else table.find(["base_score"])
        )
        # The parts of a joined ID are kept, so that results can be matched on them.
        consumed = {self._text, self._prompt, *(self._ids if len(self._ids) == 1 else ())}
        self._others = [(name, i) for i, name in enumerate(table.columns) if i not in consumed]
        self.other_columns = tuple(name for name, _ in self._others)
        self.prompt_column = None if self._prompt is None else table.columns[self._prompt]

    def column(self, name: str) -> str:
        """The key in each row's `columns` of the column that the user calls `name`."""
        column = self._table.columns[self._table.index(name)]
        if column not in self.other_columns:
            raise InputError(f"Column {column!r} is already in use as the ID, text or prompt.")
        return column

    def score_column(self, name: str | None) -> str:
        name = name or next((usual for usual in SCORE_NAMES if self._table.matches(usual)), None)
        if name is None:
            raise InputError(
                f"{self._table.name} has no column of human scores that is called score. "
                f"Name it with --score. {self._table.listing()}"
            )
        return self.column(name)

    def __iter__(self) -> Iterator[EssayRow | Rejection]:
        return map(self._read, self._table.rows)

    def _read(self, row: Row) -> EssayRow | Rejection:
        cells = row.cells
        parts = [cells[index].strip() for index in self._ids]
        essay_id = ID_JOINER.join(parts) if any(parts) else f"{self._source.digest}-{row.number}"
        prompt_id = self._prompt_id if self._prompt is None else cells[self._prompt].strip()
        base_cell = "" if self._base is None else cells[self._base].strip()
        base_score = parse_number(base_cell) if base_cell else None
        essay = Essay(essay_id, cells[self._text], prompt_id or None, base_score)
        columns = {name: cells[index] for name, index in self._others}

        reason = row.problem
        if not reason and row.present is not None and self._text not in row.present:
            reason = f"the row has no text under {self._table.columns[self._text]!r}"
        if not reason and parts and not any(parts) and not essay.text.strip():
            reason = "the row has neither an ID nor a text"
        if not reason and base_cell and base_score is None:
            reason = f"the base score {base_cell[:20]!r} is not a number"
        read = EssayRow(row.number, essay, columns)
        return _rejection(read, reason) if reason else checked(read)


def read_essays(source: Source, reading: Reading | None = None) -> EssayFile:
    """Find the columns now; read the rows as they are asked for."""
    reading = reading or Reading()
    named = [*reading.id, reading.text, reading.prompt, reading.base_score]
    wanted = [*filter(None, named), *ID_NAMES, *TEXT_NAMES, *PROMPT_NAMES, *SCORE_NAMES]
    return EssayFile(source, read_table(source, wanted, reading.sheet, reading.encoding), reading)


def checked(row: EssayRow) -> EssayRow | Rejection:
    """The row itself, unless its essay or other columns could not be stored."""
    reason = rejection_reason(row.essay) or _unstorable(row.columns)
    return _rejection(row, reason) if reason else row


def reject_reused_ids(rows: Iterable[EssayRow | Rejection]) -> Iterator[EssayRow | Rejection]:
    """The service's rule for IDs, for commands that have no database. An exact repeat passes."""
    first_uses: dict[str, tuple[int, int]] = {}
    for row in rows:
        if isinstance(row, EssayRow):
            content = hash((row.essay.text, row.essay.prompt_id))
            first_row, first = first_uses.setdefault(row.essay.essay_id, (row.row, content))
            if first != content:
                row = _rejection(
                    row,
                    f"row {first_row} has the same ID with another text or prompt; if writers "
                    "answer several prompts, give --id twice, for the writer and the prompt",
                )
        yield row


def prompt_column(table: Table, name: str | None) -> int | None:
    if name:
        return table.index(name)
    index = table.find(PROMPT_NAMES)
    # A column called "prompt" often holds the whole question rather than a name for it.
    if index is not None and index in table.matches("prompt"):
        cells = [row.cells[index].strip() for row in table.head]
        if any(len(cell) > MAX_ID_CHARACTERS or "\n" in cell for cell in cells):
            return None
    return index


def _text_column(table: Table, name: str | None) -> int:
    found = [name] if name else [usual for usual in TEXT_NAMES if table.matches(usual)]
    if not found:
        raise InputError(
            f"{table.name} has no column called text or essay. Name the column that holds the "
            f"essays with --text. {table.listing()}"
        )
    if len(found) > 1 and found[0] != TEXT_NAMES[0]:
        raise InputError(
            f"The essays in {table.name} could be under {' or '.join(map(repr, found))}. "
            "Choose one with --text."
        )
    return table.index(found[0])


def _id_columns(table: Table, names: tuple[str, ...]) -> list[int]:
    if not names:
        return [] if (index := table.find(ID_NAMES)) is None else [index]
    return [
        table.index(part.strip())
        for name in names
        for part in ([name] if table.matches(name) else name.split(","))
    ]


def _unstorable(columns: dict[str, str]) -> str | None:
    joined = "".join([*columns, *columns.values()])
    if len(joined) > MAX_OTHER_CHARACTERS:
        return f"the row's other cells have over {MAX_OTHER_CHARACTERS:,} characters"
    if "\0" in joined or (not joined.isascii() and _UNSTORABLE.search(joined)):
        name = next(name for name, cell in columns.items() if _UNSTORABLE.search(name + cell))
        return f"column {name[:50]!r} holds a NUL or half of a surrogate pair"
    return None


def _rejection(row: EssayRow, reason: str) -> Rejection:
    def shown(cell: str, limit: int) -> str:
        return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", cell[:limit])

    return Rejection(
        row.row,
        reason,
        shown(row.essay.essay_id, MAX_ID_CHARACTERS),
        row.essay.prompt_id and shown(row.essay.prompt_id, MAX_ID_CHARACTERS),
        {
            shown(name, MAX_OTHER_CHARACTERS): shown(cell, MAX_OTHER_CHARACTERS)
            for name, cell in row.columns.items()
        },
    )
