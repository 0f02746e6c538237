"""Reading ratings from a file with a row per rating or per essay."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from essaymark import files
from essaymark.errors import InputError
from essaymark.files.essay_file import ID_JOINER
from essaymark.files.table import column_label, name_key
from essaymark.records.prompts import MAX_LEVEL_CHARACTERS
from essaymark.service.protocol import RatingReceipt, RejectedRow
from essaymark.service.review.documents import NewRating
from essaymark.service.review.sheets import TRAIT_PREFIX
from essaymark.service.review.standing import UNSCORABLE, WELFARE

RATER_NAMES = ("rater", "rater_id", "rater_name", "marker", "reader", "scorer")
RATING_NAMES = ("rating", "human_score", "rater_score", "score")
RESULT_NAMES = ("raw_score", "final_score", "final_basis", "interval_low", "needs_review")
"""Any of these marks a file of results, in which `score`, `level` and traits are the machine's."""
LAST_COLUMNS = 8

_PERSON = "(?:rater|human|marker|reader|scorer|teacher)"
_MARK = "(?:score|rating|mark)"
_PLACE = r"(\d+|[a-c])"
_PERSONS_SCORE = re.compile(f"rating|{_PERSON}s?(?:{_MARK}|grade|level)s?")
_ANYONES_SCORE = re.compile("score|marks?")
_NUMBERED_RATER = re.compile(f"{_PERSON}(?:id|name)?{_PLACE}(?:id|name)?")
_NUMBERED_SCORE = re.compile(f"{_PERSON}?{_MARK}{_PLACE}|{_PERSON}{_PLACE}{_MARK}")
_MAY_BE_SCORE = re.compile(f"(?!{_PERSON}\\d+$).*(?:{_MARK}|grade|level|band|points).*")
_HOLDS_SCORES = re.compile(rf"{_PERSON}\d+")
# As our sheet words it. In another file a column of that name may hold anything.
_SCALE = re.compile(r"\S+ to \S+( in steps of \S+)?")
_UNREAD_NOTES = "Notes that were not stored; raise a concern for any that is about welfare"


class RatingReading(Struct, frozen=True):
    """How to read a file of ratings. A column that is not named is found by its usual names."""

    id: Annotated[tuple[str, ...], Meta(description="The ID column; several are joined.")] = ()
    rater: Annotated[str | None, Meta(description="The column of raters' names.")] = None
    rater_name: Annotated[str | None, Meta(description="The rater where a row names none.")] = None
    score: Annotated[tuple[str, ...], Meta(description="The scores' column, or each rater's.")] = ()
    trait: Annotated[tuple[str, ...], Meta(description="Each trait's column.")] = ()
    sheet: str | None = None
    encoding: str | None = None


class _Pair(Struct, frozen=True):
    """The columns of one rating in each row."""

    score: int | None
    rater: int | None = None


class RatingFile:
    """Iterate over it once, then let it `account` for the rows and columns that gave no rating.

    It may have its IDs in `essays_ids`, the columns that held them in the file of essays.
    """

    def __init__(
        self, source: files.Source, reading: RatingReading, essays_ids: Sequence[str] = ()
    ) -> None:
        if reading.rater and reading.rater_name:
            raise InputError("Give either the column of raters or one rater's name, not both.")
        named = [*(reading.id or essays_ids), *reading.score, *reading.trait]
        wanted = [*named, *files.ID_NAMES, *RATER_NAMES, *RATING_NAMES]
        table = files.read_table(source, wanted, sheet=reading.sheet, encoding=reading.encoding)
        self._table, self._rater_name = table, reading.rater_name
        self._holds_results = table.find(RESULT_NAMES) is not None
        self._ids = [table.index(name) for name in reading.id] or self._id_columns(essays_ids)
        self._revision, self._trait = table.find(["revision"]), table.find(["trait"])
        self._ended, self._note = table.find(["ended"]), table.find(["note"])
        self._scale = table.find(["scale"])
        self._traits = self._trait_columns(reading.trait)
        self._pairs = self._score_columns(reading)
        if len(self._pairs) > 1 and self._traits:
            raise InputError("Traits need a row for each rater, not a column for each.")
        self._rows = self._unfilled = 0
        self._has_scales = False

    def __iter__(self) -> Iterator[NewRating | RejectedRow]:
        for row in self._table.rows:
            self._rows += 1
            cells = [files.as_before_export(row.cells[index].strip()) for index in self._ids]
            essay_id = ID_JOINER.join(cells)
            if not row.problem and _cell(row, self._note) not in ("", WELFARE):
                self._table.notes.count(_UNREAD_NOTES, row.number)
            if row.problem:
                yield RejectedRow(row.number, row.problem, essay_id)
            elif _cell(row, self._ended) in ("corrected", "void"):
                yield RejectedRow(row.number, "the rating has been corrected or voided", essay_id)
            else:
                entries = [self._read(row, essay_id, pair) for pair in self._pairs]
                self._unfilled += not any(entries)
                yield from filter(None, entries)

    def account(self, receipt: RatingReceipt) -> RatingReceipt:
        scores = [*(pair.score for pair in self._pairs), *self._traits.values()]
        raters = (pair.rater for pair in self._pairs)
        used = {*self._ids, *scores, *raters, self._revision, self._trait, self._ended}
        used.add(self._scale if self._has_scales else None)
        names = self._table.columns
        return replace(
            receipt,
            rows=self._rows,
            unfilled=self._unfilled,
            score_columns=tuple(names[index] for index in scores if index is not None),
            notes=tuple(self._table.notes),
            unused_columns=tuple(name for index, name in enumerate(names) if index not in used),
        )

    def _id_columns(self, of_essays: Sequence[str]) -> list[int]:
        table = self._table
        # Our own sheets have `essay_id`, whatever the essays' file called it.
        if of_essays and all(map(table.matches, of_essays)) and not table.matches("essay_id"):
            names = " and ".join(map(column_label, of_essays))
            table.notes.add(f"Essay IDs were read from {names}, as in the file of essays.")
            return list(map(table.index, of_essays))
        if (index := table.find(files.ID_NAMES)) is None:
            raise self._question("has no column of essay IDs; name it.")
        return [index]

    def _trait_columns(self, named: Iterable[str]) -> dict[str, int]:
        table = self._table
        if found := {name: table.index(name) for name in named}:
            return {
                (table.columns[index] if name.isdecimal() else name).removeprefix(
                    TRAIT_PREFIX
                ): index
                for name, index in found.items()
            }
        return {
            name.removeprefix(TRAIT_PREFIX): index
            for index, name in enumerate(self._table.columns)
            if name.startswith(TRAIT_PREFIX) and not self._holds_results
        }

    def _score_columns(self, reading: RatingReading) -> list[_Pair]:
        table = self._table
        rater = table.index(reading.rater) if reading.rater else table.find(RATER_NAMES)
        scores = [table.index(name) for name in reading.score]
        if rater is None and not self._rater_name:
            return self._column_for_each_rater(scores)
        if len(scores) > 1:
            raise InputError("Each row names one rater, so name one column of scores.")
        return [_Pair(scores[0] if scores else self._one_score_column(), rater)]

    def _one_score_column(self) -> int | None:
        found = list(self._named_like(_PERSONS_SCORE))
        if not found:
            found = self._anyones_scores()
            machine = self._holds_results and self._table.matches("score")
            if machine and not found and not self._traits:
                raise self._question(
                    "is a file of results, so its column 'score' is the machine's. "
                    "Name the column that holds the rater's scores."
                )
        if len(found) > 1:
            raise self._question(f"may have its scores in {self._either(found)}; name one.")
        if not found and not self._holds_results:
            found = self._table.matches("level")[:1]
        if not found and not self._traits:
            raise self._question("has no column of scores; name it.")
        return found[0] if found else None

    def _anyones_scores(self) -> list[int]:
        machine = self._table.matches("score") if self._holds_results else []
        return [index for index in self._named_like(_ANYONES_SCORE) if index not in machine]

    def _column_for_each_rater(self, named: list[int]) -> list[_Pair]:
        """`Rater 1` holds a score, unless there is a `Score 1`: then it says whose that is."""
        raters, scores = self._named_like(_NUMBERED_RATER), self._named_like(_NUMBERED_SCORE)
        rater_at = {place: index for index, place in raters.items()}
        found = list(self._named_like(_HOLDS_SCORES))
        beside = [index for index in self._named_like(_MAY_BE_SCORE) if index - 1 in found]
        if not named and len(beside) == len(found) > 1 and not scores.keys() >= set(beside):
            either = self._either(sorted([*found, *beside]))
            raise self._question(f"may have its scores in {either}; name them.")
        if named or scores:
            if not named and len(set(scores.values())) < len(scores):
                raise self._question(f"may have its scores in {self._either(scores)}; name them.")
            return [_Pair(index, rater_at.get(scores.get(index))) for index in named or scores]
        plain = [*self._named_like(_PERSONS_SCORE), *self._anyones_scores()]
        if len(found) == 1 and plain:
            raise self._question(
                f"may have its scores in {self._either([*found, *plain])}. "
                "Name the column of scores, and that of raters if it has one."
            )
        if not found:
            raise self._question(
                "does not say who rated each essay. Name the column of raters, one rater for the "
                "whole file, or a column of scores for each rater."
            )
        return [_Pair(index) for index in found]

    def _named_like(self, pattern: re.Pattern[str]) -> dict[int, str | None]:
        """The columns, each with the number or letter in its name."""
        matches = (pattern.fullmatch(name_key(name)) for name in self._table.columns)
        return {
            index: next(filter(None, match.groups()), None)
            for index, match in enumerate(matches)
            if match and index not in self._traits.values()
        }

    def _either(self, columns: Iterable[int]) -> str:
        return " or ".join(repr(self._table.columns[index]) for index in columns)

    def _question(self, doubt: str) -> InputError:
        table = self._table
        # What a person has added to a file of results comes after its many columns.
        last = ", ".join(map(table.label, range(len(table.columns))[-LAST_COLUMNS:]))
        listing = f"Its last columns are {last}." if self._holds_results else table.listing()
        return InputError(f"{table.name} {doubt} {listing}")

    def _read(self, row: files.Row, essay_id: str, pair: _Pair) -> NewRating | RejectedRow | None:
        """None if the rating's cells are empty."""
        cell, trait = _cell(row, pair.score), _cell(row, self._trait)
        traits = {name: index for name, index in self._traits.items() if _cell(row, index)}
        if not cell and not traits:
            return None
        if trait and cell and pair.score is not None:
            # Exports give each trait's score a row of its own.
            traits[trait], cell = pair.score, ""
        numbers: dict[int | None, float] = {}
        for index in (*traits.values(), self._revision):
            if (number := files.parse_number(_cell(row, index))) is not None:
                numbers[index] = number
            elif index is not None and _cell(row, index):
                return self._not_a_number(row, index, essay_id)
        score: float | str | None = files.parse_number(cell)
        if score is None and cell and pair.score is not None:
            # Only the service knows the levels' names, but a long cell is none of them.
            if len(cell) > max(MAX_LEVEL_CHARACTERS, len(UNSCORABLE)):
                return self._not_a_number(row, pair.score, essay_id)
            score = files.as_before_export(cell)
        revision = int(numbers[self._revision]) if self._revision in numbers else None
        given = {name: numbers[index] for name, index in traits.items()}
        rater, shown = self._rater_of(row, pair), files.as_before_export(_cell(row, self._scale))
        scale = shown if _SCALE.fullmatch(shown) else None
        self._has_scales |= scale is not None
        return NewRating(essay_id, rater, score, given, revision, row.number, scale=scale)

    def _not_a_number(self, row: files.Row, index: int, essay_id: str) -> RejectedRow:
        where = f"{_cell(row, index)[:20]!r} in column {self._table.columns[index]!r}"
        return RejectedRow(row.number, f"{where} is not a number", essay_id)

    def _rater_of(self, row: files.Row, pair: _Pair) -> str:
        if pair.rater is not None:
            return files.as_before_export(_cell(row, pair.rater)) or self._rater_name or ""
        return self._rater_name or ("" if pair.score is None else self._table.columns[pair.score])


def _cell(row: files.Row, index: int | None) -> str:
    return "" if index is None else row.cells[index].strip()
