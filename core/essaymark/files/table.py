"""Rows of text under a header: what every format is read into."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Literal

from msgspec import Struct

from essaymark.errors import InputError, TooLargeError

HEAD_ROWS = 30
"""How many filled rows are searched for the header, and sampled below it."""

MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_NAME_CHARACTERS = 200
LISTED_COLUMNS = 30
LISTED_CHARACTERS = 30
LISTED_ROWS = 5
PROSE_WORDS = 20

NO_VALUE = "#UNCALCULATED!"
"""Stands for a formula whose value was never saved, as #REF! stands for a broken one."""

_UNPRINTABLE = re.compile("[\x00-\x1f\ufeff\ud800-\udfff]+")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")

Certainty = Literal["header", "unsure", "data"]
"""What the row that was taken for the header looks like."""


class Row(Struct, frozen=True, gc=False):
    number: int
    """As a spreadsheet would show it, counting the header and empty rows."""
    cells: list[str]
    present: Sequence[int] | None = None
    """The cells that the file gave, where it left some out."""
    problem: str | None = None


class Notes:
    """What a reader left out or guessed. They are whole once the last row has been read."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._rows: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, sentence: str) -> None:
        self._counts[sentence] = 0

    def count(self, what: str, row: int) -> None:
        self._counts[what] += 1
        if len(rows := self._rows[what]) <= LISTED_ROWS and row not in rows:
            rows.append(row)

    def __iter__(self) -> Iterator[str]:
        for what, count in self._counts.items():
            if not count:
                yield what
                continue
            rows = self._rows[what]
            listed = ", ".join(map(str, rows[:LISTED_ROWS])) + ", …" * (len(rows) > LISTED_ROWS)
            yield f"{what}: {count:,} (row{'s' * (len(rows) > 1)} {listed})."


class Table:
    def __init__(
        self,
        name: str,
        header: Sequence[str],
        rows: Iterator[Row],
        notes: Notes | None = None,
        second_names: Sequence[str] = (),
    ) -> None:
        if len(header) > MAX_COLUMNS:
            raise TooLargeError(f"{name} has over {MAX_COLUMNS:,} columns.")
        self.name = name
        self.header = [tidy(cell) for cell in header]
        """As written: a name may be empty, or stand twice."""
        self.columns = _distinct(self.header)
        self._second_names = [name_key(tidy(cell)) for cell in second_names[: len(header)]]
        self.notes = notes or Notes()
        self.has_columns = False
        """False where each row is a document."""
        self.header_row: int | None = None
        self.certainty: Certainty = "header"
        self.sheet: str | None = None
        self.sheets: tuple[str, ...] = ()
        self.head = list(islice(rows, HEAD_ROWS))
        self.rows: Iterator[Row] = chain(self.head, rows)

    def matches(self, name: str) -> list[int]:
        """The columns that have this name: exactly, else but for case, spaces and punctuation."""
        exact = [index for index, column in enumerate(self.header) if column == name]
        key = name_key(name)
        return exact or [i for i, column in enumerate(self.header) if name_key(column) == key]

    def find(self, names: Iterable[str]) -> int | None:
        """The column that has the first of these names, if any does."""
        return next((self.index(name) for name in names if self.matches(name)), None)

    def meant_by(self, name: str) -> list[int]:
        """The columns that a user may mean: by name, by number, or by the start of a long name."""
        key = name_key(name)
        own = [(index, name_key(column)) for index, column in enumerate(self.columns)]
        keys = [*own, *((i, second) for i, second in enumerate(self._second_names) if second)]
        found = (
            self.matches(name)
            or [i for i, each in keys if key in (each, str(i + 1))]
            or [i for i, each in keys if key and each.startswith(key) and self._is_long(i, each)]
        )
        return sorted(set(found))

    def _is_long(self, index: int, key: str) -> bool:
        return max(len(self.columns[index]), len(key)) > LISTED_CHARACTERS

    def starting_with(self, name: str) -> list[int]:
        key = name_key(name)
        return [i for i, column in enumerate(self.columns) if name_key(column).startswith(key)]

    def index(self, name: str) -> int:
        match self.meant_by(name):
            case [index]:
                return index
            case []:
                raise InputError(f"{self.name} has no column {name!r}. {self.listing()}")
            case several:
                numbers = " or ".join(str(index + 1) for index in several[:LISTED_COLUMNS])
                raise InputError(
                    f"{self.name} has {len(several)} columns called {name!r}. "
                    f"Rename all but one, or give the column's number: {numbers}."
                )

    def label(self, index: int) -> str:
        return column_label(self.columns[index])

    def listing(self) -> str:
        names = [column_label(column) for column in self.columns[:LISTED_COLUMNS]]
        more = len(self.columns) - len(names)
        return (
            f"Its columns are {', '.join(names)}{f' and {more} more' if more else ''}. "
            "A column's number, from 1, or the start of a long name will do."
        )


def column_label(name: str) -> str:
    # Cut short, since in a file with no header these are the first essay's words.
    return repr(name if len(name) <= LISTED_CHARACTERS else f"{name[:20]}…")


def name_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name[:MAX_NAME_CHARACTERS]).casefold() or name


def check_row_count(name: str, number: int) -> None:
    if number > MAX_ROWS:
        raise TooLargeError(f"{name} has over {MAX_ROWS:,} rows. Split it.")


def tidy(name: str) -> str:
    return _UNPRINTABLE.sub(" ", name[:MAX_NAME_CHARACTERS]).strip()


def has_words(cell: str, least: int = PROSE_WORDS) -> bool:
    return len(cell.split(maxsplit=least - 1)) >= least


def parse_number(cell: str) -> float | None:
    """The cell's value, or None. A comma is a decimal comma: scores have no thousands."""
    plain = cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(plain):
        return None
    value = float(plain)
    return value if math.isfinite(value) else None


def _distinct(header: Sequence[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = cell or f"column_{position}"
        while seen[name]:
            seen[name] += 1
            name = f"{name}_{seen[name]}"
        seen[name] = 1
        names.append(name)
    return tuple(names)
