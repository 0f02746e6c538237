"""Machine and human scores from a table, with every row used or counted as left out."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from essaymark import files
from essaymark.errors import InputError
from essaymark.evaluation.evaluate import evaluate
from essaymark.evaluation.records import Evaluation, Rated
from essaymark.evaluation.sample import step_of
from essaymark.evaluation.wording import level_note
from essaymark.records.prompts import Level, Prompt, Scale, label_key, level_called, match_prompt

MAX_NAMED_CODES = 20
MAX_CODE_CHARACTERS = 12


class ScoreColumns(Struct, frozen=True):
    machine: str
    human: str
    others: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    prompt: str | None = None
    pooled: bool = False
    """Whether to ignore the prompt column."""

    @property
    def names(self) -> list[str]:
        return [self.machine, self.human, *self.others, *self.by, *filter(None, [self.prompt])]


class Bounds(Struct, frozen=True):
    """A scale for every prompt. Without a step, the human scores show it."""

    min_score: float
    max_score: float
    step: float | None = None


def evaluate_table(
    table: files.Table,
    columns: ScoreColumns,
    prompts: Mapping[str, Prompt],
    bounds: Bounds | None = None,
) -> Evaluation:
    left_out: Counter[str] = Counter()
    levels = _Levels(prompts)
    rows = list(_rated(table, columns, prompts, levels, left_out))
    scales = _scales(rows, prompts, bounds)
    cuts = {prompt_id: levels.of(prompt_id) for prompt_id in {row.prompt_id for row in rows}}
    evaluation = evaluate(rows, scales, left_out, cuts)
    notes = [level_note(levels.read)] if levels.read else []
    if any(prompt.levels for prompt in prompts.values()) and not any(cuts.values()):
        notes.append("The levels were not used: the rows do not say which prompt's are meant.")
    return replace(evaluation, notes=(*evaluation.notes, *notes))


class _Levels:
    """Reads a level's name as its lowest score."""

    def __init__(self, prompts: Mapping[str, Prompt]) -> None:
        self._prompts: dict[str | None, Prompt] = dict(prompts.items())
        if len({(prompt.levels, prompt.scale) for prompt in prompts.values()}) == 1:
            self._prompts[None] = next(iter(prompts.values()))
        self.read = 0

    def of(self, prompt_id: str | None) -> tuple[Level, ...]:
        return self._prompts[prompt_id].levels if prompt_id in self._prompts else ()

    def score(self, cell: str, prompt_id: str | None) -> float | None:
        if (number := files.parse_number(cell)) is not None or not self.of(prompt_id):
            return number
        if (level := level_called(self.of(prompt_id), cell)) is None:
            return None
        self.read += 1
        scale = self._prompts[prompt_id].scale
        return scale.first_from(level.cut) if scale else level.cut


def _rated(
    table: files.Table,
    columns: ScoreColumns,
    prompts: Mapping[str, Prompt],
    levels: _Levels,
    left_out: Counter[str],
) -> Iterator[Rated]:
    scores = [table.index(name) for name in (columns.machine, columns.human, *columns.others)]
    if len(set(scores)) < len(scores):
        raise InputError("--machine, --human and --human2 must name different columns.")
    groups = {table.columns[index]: index for index in map(table.index, columns.by)}
    prompt = None if columns.pooled else files.prompt_column(table, columns.prompt)
    # Rows of one group share a string, which counts at a million rows.
    shared: dict[str, str] = {}
    first_spellings: dict[str, str] = {}

    @cache
    def spelt(cell: str) -> str | None:
        written = cell.strip()
        first = first_spellings.setdefault(label_key(written), written)
        return match_prompt(written, prompts) or first or None

    for row in table.rows:
        cells = row.cells
        prompt_id = None if prompt is None else spelt(cells[prompt])
        machine, human, *others = [levels.score(cells[index], prompt_id) for index in scores]
        if row.problem:
            left_out[
                row.problem if len(left_out) <= MAX_NAMED_CODES else "the row is malformed"
            ] += 1
        elif human is None:
            left_out[_not_a_score("human", cells[scores[1]], len(left_out))] += 1
        elif machine is None:
            left_out[_not_a_score("machine", cells[scores[0]], len(left_out))] += 1
        else:
            labels = {name: shared.setdefault(cells[i], cells[i]) for name, i in groups.items()}
            yield Rated(prompt_id, machine, human, tuple(others), labels)


def _not_a_score(who: str, cell: str, reasons_so_far: int) -> str:
    code = cell.strip()
    if not code:
        return f"the {who} score is empty"
    if len(code) > MAX_CODE_CHARACTERS or reasons_so_far > MAX_NAMED_CODES:
        return f"the {who} score is not a number"
    return f"the {who} score is {code!r}, not a number"


def _scales(
    rows: Sequence[Rated], prompts: Mapping[str, Prompt], bounds: Bounds | None
) -> dict[str | None, Scale]:
    prompt_ids = dict.fromkeys(row.prompt_id for row in rows)
    stated: dict[str | None, Scale] = {key: p.scale for key, p in prompts.items() if p.scale}
    if list(prompt_ids) == [None] and stated:
        if len(set(stated.values())) > 1:
            raise InputError(
                "The prompts have different scales, so they cannot be pooled. "
                "Name the column of prompt IDs with --prompt."
            )
        return {None: next(iter(stated.values()))}
    if bounds:
        return dict.fromkeys(prompt_ids, _bounded_scale(rows, bounds)) | stated
    if prompts and (unknown := [key for key in prompt_ids if key and key not in prompts]):
        raise InputError(
            f"Prompt {unknown[0]!r} is not in the prompts file. Add it, or give --min and --max."
        )
    return stated


def _bounded_scale(rows: Sequence[Rated], bounds: Bounds) -> Scale:
    low, high = bounds.min_score, bounds.max_score
    if not math.isfinite(high - low):
        raise InputError(f"--min {low:g} and --max {high:g} will not do: give finite numbers.")
    scores = np.array([high, *(row.human for row in rows if low <= row.human <= high)])
    try:
        return Scale(low, high, bounds.step or step_of(scores, origin=low))
    except ValueError as error:
        raise InputError(f"--min {low:g} and --max {high:g} will not do: {error}.") from error
