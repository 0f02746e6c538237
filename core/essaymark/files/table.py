"""Rows of text under a header: what every format is read into."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct

from essaymark.errors import InputError, TooLargeError

HEAD_ROWS = 30
"""How many filled rows are searched for the header, and sampled below it."""

MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_NAME_CHARACTERS = 200
LISTED_COLUMNS = 30

_UNPRINTABLE = re.compile("[\x00-\x1f\ufeff\ud800-\udfff]+")


class Row(Struct, frozen=True, gc=False):
    number: int
    """As a spreadsheet would show it, counting the header and empty rows."""
    cells: list[str]
    present: Sequence[int] | None = None
    """The cells that the file gave, where it left some out."""
    problem: str | None = None


class Table:
    def __init__(self, name: str, header: Sequence[str], rows: Iterator[Row]) -> None:
        if len(header) > MAX_COLUMNS:
            raise TooLargeError(f"{name} has over {MAX_COLUMNS:,} columns.")
        self.name = name
        self._header = [tidy(cell) for cell in header]
        self.columns = _distinct(self._header)
        self.head = list(islice(rows, HEAD_ROWS))
        self.rows: Iterator[Row] = chain(self.head, rows)

    def matches(self, name: str) -> list[int]:
        """The columns that have this name: exactly, else but for case, spaces and punctuation."""
        exact = [index for index, column in enumerate(self._header) if column == name]
        key = name_key(name)
        return exact or [i for i, column in enumerate(self._header) if name_key(column) == key]

    def find(self, names: Iterable[str]) -> int | None:
        """The column that has the first of these names, if any does."""
        return next((self.index(name) for name in names if self.matches(name)), None)

    def index(self, name: str) -> int:
        match self.matches(name):
            case [index]:
                return index
            case []:
                raise InputError(f"{self.name} has no column {name!r}. {self.listing()}")
            case several:
                raise InputError(
                    f"{self.name} has {len(several)} columns called {name!r}; rename all but one."
                )

    def listing(self) -> str:
        # Cut short, since in a file with no header these are the first essay's words.
        names = [repr(c if len(c) <= 30 else f"{c[:20]}…") for c in self.columns[:LISTED_COLUMNS]]
        more = len(self.columns) - len(names)
        return f"Its columns are {', '.join(names)}{f' and {more} more' if more else ''}."


def name_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name[:MAX_NAME_CHARACTERS]).casefold() or name


def check_row_count(name: str, number: int) -> None:
    if number > MAX_ROWS:
        raise TooLargeError(f"{name} has over {MAX_ROWS:,} rows. Split it.")


def tidy(name: str) -> str:
    return _UNPRINTABLE.sub(" ", name[:MAX_NAME_CHARACTERS]).strip()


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
