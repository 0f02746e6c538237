"""A result as one flat row, and files of results."""

import csv
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from essaymark.errors import InputError
from essaymark.files.writing import Cell, check_output, json_line, open_output, write_table
from essaymark.records.results import Feedback, Result

Record = tuple[Result, Mapping[str, str]] | tuple[Result, Mapping[str, str], str]
"""A result, the other columns of its row in the input, and perhaps the essay's text."""
FlatTable = tuple[Sequence[str], Iterator[list[Cell]]]

TEXT = "text"
INPUT_PREFIX = "input_"
DECIMALS = 6

_LEADING = (
    *("essay_id", "prompt_id", "status", "reason", "score", "raw_score"),
    *("interval_low", "interval_high", "needs_review", "advisories", "final_score", "final_basis"),
)
_TRAILING = (
    *("words", "errors", "hat", "mean_pmi", "facts_supported", "facts_contradicted"),
    *("administration", "revision", "model", "scale_min", "scale_max", "scale_step"),
    *("words_left_out", "strengths", "next_steps"),
)


class Layout:
    """The columns of a flat file, which are fixed before its first row."""

    def __init__(
        self,
        traits: Sequence[str] = (),
        contributions: Sequence[str] = (),
        inputs: Sequence[str] = (),
        levels: bool = False,
    ) -> None:
        # Only where a prompt has levels, so that an input's own `level` otherwise keeps its name.
        self._levels = levels
        self._traits, self._contributions, self._inputs = traits, contributions, inputs
        ours = [
            *_LEADING,
            *(["level"] if levels else []),
            *(f"trait_{trait}" for trait in traits),
            *(f"contribution_{group}" for group in contributions),
            *_TRAILING,
        ]
        self.header = (*ours, *_without_clashes(inputs, ours))

    @property
    def choices(self) -> list[str]:
        """The columns that a `Selection` can name."""
        return [*_without_clashes(self.header, [TEXT]), TEXT]

    def row(self, result: Result, columns: Mapping[str, str]) -> list[Cell]:
        low, high = result.interval or (None, None)
        profile, feedback = result.profile, result.feedback or Feedback()
        verdicts = [claim.verdict for claim in result.facts.claims] if result.facts else None
        return [
            *(result.essay_id, result.prompt_id, result.status, result.reason),
            *(result.score, result.raw_score, low, high, result.needs_review),
            " ".join(advisory.code for advisory in result.advisories),
            *(result.final_score, result.final_basis),
            *([result.level] if self._levels else []),
            *(result.traits.get(trait) for trait in self._traits),
            *(_rounded(result.contributions.get(group)) for group in self._contributions),
            result.words,
            len(result.errors) if result.status == "scored" else None,
            _rounded(profile.hat if profile else None),
            _rounded(profile.mean_pmi if profile else None),
            None if verdicts is None else verdicts.count("supported"),
            None if verdicts is None else verdicts.count("contradicted"),
            *(result.administration, result.revision),
            result.versions.model if result.versions else None,
            *(map(_whole, astuple(result.scale)) if result.scale else [None] * 3),
            None if result.words is None else sum(part.words for part in result.left_out),
            *(" ".join(each.message for each in part) or None for part in astuple(feedback)),
            *(columns.get(name) for name in self._inputs),
        ]


class Selection(Struct, frozen=True):
    """The columns that a user wants in the place of a layout's own, and whether with the text."""

    columns: dict[str, str] = {}
    """From each heading to the name of its column. Empty for them all."""
    text: bool = False

    @classmethod
    def of(cls, wanted: Sequence[str], available: Sequence[str], *, text: bool) -> "Selection":
        """Each of `wanted` lists `NAME` or `NAME=HEADING`, with commas between, quoted as CSV."""
        columns: dict[str, str] = {}
        taken = set()
        for name, heading in (pair for listed in wanted for pair in _choices(listed, available)):
            if heading.casefold() in taken:
                raise InputError(f"Two columns would be headed {heading!r}; use NAME=HEADING.")
            taken.add(heading.casefold())
            columns[heading] = name
        if text and columns and TEXT not in columns.values():
            return cls.of([*wanted, TEXT], available, text=text)
        return cls(columns, text or TEXT in columns.values())

    def table(self, layout: Layout, records: Iterable[Record]) -> FlatTable:
        if not (self.columns or self.text):
            return layout.header, (layout.row(*record[:2]) for record in records)
        names = layout.choices
        rows = ([*layout.row(result, cells), "".join(text)] for result, cells, *text in records)
        if not self.columns:
            return names, rows
        # A layout made from some of the results may lack a trait or a column that others have.
        places = [names.index(name) if name in names else None for name in self.columns.values()]
        return list(self.columns), ([None if p is None else row[p] for p in places] for row in rows)


EVERY_COLUMN = Selection()


def write_results(
    path: Path, records: Iterable[Record], selection: Selection = EVERY_COLUMN, *, bom: bool = False
) -> None:
    """Write results, each with its input's other columns, in the format that `path` names."""
    check_output(path)
    if path.suffix.lower() == ".jsonl" and not selection.columns:
        with open_output(path) as file:
            file.writelines(json_line(whole_result(record)) for record in records)
        return
    with flat_table(records, selection) as (header, rows):
        write_table(path, header, rows, sources=list(selection.columns.values()), bom=bom)


def whole_result(record: Record) -> object:
    """As it is written in JSON."""
    result, _, *text = record
    return {**msgspec.structs.asdict(result), TEXT: text[0]} if text else result


@contextmanager
def flat_table(records: Iterable[Record], selection: Selection) -> Iterator[FlatTable]:
    # Any row may bring a new trait or column, so rows wait on disk until the header is known.
    traits: dict[str, object] = {}
    groups: dict[str, object] = {}
    inputs: dict[str, object] = {}
    levels = False
    with tempfile.TemporaryFile() as spool:
        for result, columns, *text in records:
            traits.update(result.traits)
            groups.update(result.contributions)
            inputs.update(columns)
            levels = levels or result.level is not None or result.level_uncertainty is not None
            spool.write(json_line((result, dict(columns), "".join(text))))
        spool.seek(0)
        layout = Layout(list(traits), list(groups), list(inputs), levels)
        decoder = msgspec.json.Decoder(tuple[Result, dict[str, str], str])
        yield selection.table(layout, map(decoder.decode, spool))


def _choices(listed: str, available: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each column's name and heading. A name may itself hold a comma or an equals sign."""
    try:
        items = next(csv.reader([listed], skipinitialspace=True))
    except csv.Error as error:
        raise InputError("A list of columns must be one line, such as essay_id,score.") from error
    for item in [listed] if listed in available or not items else items:
        cuts = [len(item), *(place for place, sign in enumerate(item) if sign == "=")]
        cut = next((cut for cut in cuts if item[:cut].strip() in available), None)
        if cut is None:
            raise InputError(
                f"There is no column {item.partition('=')[0][:200]!r}. "
                f"The columns are {', '.join(available)}."
            )
        name = item[:cut].strip()
        yield name, item[cut + 1 :].strip() or name


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)


def _whole(value: float) -> float:
    return int(value) if value % 1 == 0 else value


def _without_clashes(inputs: Sequence[str], ours: Sequence[str]) -> Iterator[str]:
    # Case is ignored, as spreadsheets and databases ignore it.
    reserved = {name.casefold() for name in ours}
    taken = reserved | {name.casefold() for name in inputs}
    for name in inputs:
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name = INPUT_PREFIX + name
            taken.add(name.casefold())
        yield name
