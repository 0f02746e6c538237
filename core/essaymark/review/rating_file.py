"""Reading ratings from a file with a row per rating or per essay."""

import re
from collections.abc import Iterator

from msgspec import Struct

from essaymark import files
from essaymark.errors import InputError
from essaymark.files.essay_file import ID_JOINER
from essaymark.files.table import name_key
from essaymark.protocol import RejectedRow
from essaymark.review.documents import NewRating

RATER_NAMES = ("rater", "rater_id", "rater_name", "marker", "reader", "scorer")
# Not `final_score` and the like: in a file of results those are the machine's.
RATING_NAMES = ("rating", "human_score", "score")
_RATER_COLUMN = re.compile(r"(rater|human|marker|reader)\d+(score)?")


class RatingReading(Struct, frozen=True):
    """How to read a file of ratings. A column that is not named is found by its usual names."""

    id: tuple[str, ...] = ()
    rater: str | None = None
    rater_name: str | None = None
    """The rater of every row, for a file that has no such column."""
    score: tuple[str, ...] = ()
    """Where no rater is named, each of these columns is a rater."""
    trait: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None


def read_ratings(source: files.Source, reading: RatingReading) -> Iterator[NewRating | RejectedRow]:
    """At least one entry for every filled row."""
    named = [*reading.id, *reading.score, *reading.trait]
    wanted = [*named, *files.ID_NAMES, *RATER_NAMES, *RATING_NAMES]
    table = files.read_table(source, wanted, sheet=reading.sheet, encoding=reading.encoding)
    columns = _Columns(table, reading)
    for row in table.rows:
        essay_id = ID_JOINER.join(
            files.as_before_export(row.cells[index].strip()) for index in columns.ids
        )
        if row.problem:
            yield RejectedRow(row.number, row.problem, essay_id)
            continue
        entries = [
            entry for score in columns.scores if (entry := columns.read(row, essay_id, score))
        ]
        yield from entries or [RejectedRow(row.number, "the row has no score", essay_id)]


class _Columns:
    def __init__(self, table: files.Table, reading: RatingReading) -> None:
        if reading.rater and reading.rater_name:
            raise InputError("Give either the column of raters or one rater's name, not both.")
        self._names = table.columns
        self.ids = [table.index(name) for name in reading.id] or [_id_column(table)]
        self._rater_name = reading.rater_name
        self._rater = table.index(reading.rater) if reading.rater else table.find(RATER_NAMES)
        self._revision = table.find(["revision"])
        self._trait = table.find(["trait"])
        self._traits = {name: table.index(name) for name in reading.trait}
        self.scores: list[int | None] = [table.index(name) for name in reading.score]

        if self._rater is None and not self._rater_name:
            self.scores = self.scores or [*_rater_columns(table)]
        elif len(self.scores) > 1:
            raise InputError("Each row names one rater, so name one column of scores.")
        elif not self.scores:
            self.scores = [table.find(RATING_NAMES)]
            if self.scores == [None] and not self._traits:
                raise InputError(
                    f"{table.name} has no column of scores; name it. {table.listing()}"
                )
        if len(self.scores) > 1 and self._traits:
            raise InputError("Traits need a row for each rater, not a column for each.")

    def read(
        self, row: files.Row, essay_id: str, score: int | None
    ) -> NewRating | RejectedRow | None:
        """The rating whose overall score is in column `score`; None if its cells are empty."""
        numbers: dict[int | None, float] = {}
        for index in (score, *self._traits.values(), self._revision):
            if index is None or not (cell := row.cells[index].strip()):
                continue
            if (number := files.parse_number(cell)) is None:
                reason = f"{cell[:20]!r} in column {self._names[index]!r} is not a number"
                return RejectedRow(row.number, reason, essay_id)
            numbers[index] = number
        traits = {name: numbers[index] for name, index in self._traits.items() if index in numbers}
        if score not in numbers and not traits:
            return None
        overall = numbers.get(score)
        # Exports give each trait's score a row of its own.
        trait = "" if self._trait is None else row.cells[self._trait].strip()
        if trait and overall is not None:
            traits[trait], overall = overall, None
        revision = int(numbers[self._revision]) if self._revision in numbers else None
        rater = self._rater_of(row, score)
        return NewRating(essay_id, rater, overall, traits, revision, row.number)

    def _rater_of(self, row: files.Row, score: int | None) -> str:
        if self._rater is not None:
            return row.cells[self._rater].strip() or self._rater_name or ""
        return self._rater_name or ("" if score is None else self._names[score])


def _id_column(table: files.Table) -> int:
    if (index := table.find(files.ID_NAMES)) is None:
        raise InputError(f"{table.name} has no column of essay IDs; name it. {table.listing()}")
    return index


def _rater_columns(table: files.Table) -> list[int]:
    found = [i for i, name in enumerate(table.columns) if _RATER_COLUMN.fullmatch(name_key(name))]
    if not found:
        raise InputError(
            f"{table.name} does not say who rated each essay. Name the column of raters, one rater "
            f"for the whole file, or a column of scores for each rater. {table.listing()}"
        )
    return found
