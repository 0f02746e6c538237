"""Training and scoring on the public essay sets, with each essay measured only once.

The steps are those of `essaymark train` and `essaymark score`, called from after the measuring.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from essaymark.knowledge import Knowledge, open_pack
from essaymark.measure.measurer import Findings, Measurer, analyse
from essaymark.model import Model
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt, read_prompts
from essaymark.records.results import Result
from essaymark.scorer import Scorer
from essaymark.system.processes import available_cores, map_batches
from essaymark.training.data import RatedEssay, Recipe
from essaymark.training.trainer import Trainer, example_of
from tests.public_data import essay_rows, shared_data

FOLDS = 5


class Measured(NamedTuple):
    row: dict[str, str]
    essay: Essay
    findings: Findings


Split = tuple[list[Measured], list[Measured]]


def prompts_of(name: str) -> dict[str, Prompt]:
    path = shared_data() / "essays" / f"{name}_prompts.json"
    return read_prompts(path) if path.exists() else {}


def measure_set(
    name: str,
    with_prompts: bool = True,
    deep: bool = False,
    encodings: Path | None = None,
    rows: Sequence[dict[str, str]] = (),
) -> list[Measured]:
    """All of the set, unless some of its `rows` are given."""
    measurer = Measurer(open_pack(), deep, encodings)
    prompts = prompts_of(name) if with_prompts else {}

    def measure(rows: list[dict[str, str]]) -> list[Findings]:
        analyses = analyse([row["text"] for row in rows])
        return measurer.measure(analyses, [prompts.get(row.get("prompt_id")) for row in rows])

    return [
        Measured(row, Essay(row["essay_id"], row["text"], row.get("prompt_id")), findings)
        for row, findings in map_batches(measure, rows or essay_rows(name), available_cores())
    ]


def fold_splits(name: str, essays: Sequence[Measured]) -> Iterator[Split]:
    """ASAP also sets aside a development fold, as Taghipour and Ng (2016) did."""
    for fold in range(FOLDS):
        unseen = {fold, (fold - 1) % FOLDS} if name == "asap" else {fold}
        yield (
            [each for each in essays if int(each.row["fold"]) not in unseen],
            [each for each in essays if int(each.row["fold"]) == fold],
        )


def prompt_splits(essays: Sequence[Measured]) -> Iterator[Split]:
    for prompt_id in sorted({each.row["prompt_id"] for each in essays}):
        yield (
            [each for each in essays if each.row["prompt_id"] != prompt_id],
            [each for each in essays if each.row["prompt_id"] == prompt_id],
        )


def train(
    essays: Sequence[Measured], recipe: Recipe, score: str = "score", traits: Sequence[str] = ()
) -> Model:
    examples = []
    for row, essay, findings in essays:
        ratings = {"score": float(row[score])} | {t: float(row[t]) for t in traits if row[t]}
        examples.append(example_of(RatedEssay(essay, ratings), findings))
    return Model.from_bytes(Trainer(recipe).fit(examples).model.to_bytes())


def score(
    essays: Sequence[Measured], model: Model, knowledge: Knowledge | None = None
) -> list[Result]:
    """Profiles and claims are dropped from the results, to save memory."""
    scorer = Scorer(model, knowledge)
    results = (scorer.score_measured(essay, findings) for _, essay, findings in essays)
    return [msgspec.structs.replace(result, profile=None, facts=None) for result in results]
