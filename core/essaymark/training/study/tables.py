"""A study's figures and tables as rows, for CSV."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from essaymark.association import BIN_EDGES
from essaymark.training.data import UnusedRow
from essaymark.training.study.correlations import PromptCorrelations
from essaymark.training.study.fact_use import FactCorrelations
from essaymark.training.study.findings import Study
from essaymark.training.study.observations import StudiedEssay
from essaymark.training.study.shape import Shape

Record = dict[str, Any]

_CURVES = ("mean", "low", "high", "normal")


def tables(
    study: Study, observations: list[StudiedEssay], left_out: list[UnusedRow]
) -> dict[str, list[Record]]:
    shapes = [study.shape, *study.collections] if study.shape else study.collections
    fact_rows = [*study.facts.prompts, *filter(None, [study.facts.average])]
    return {
        "figure1_profiles": [row for shape in shapes for row in _curves(shape)],
        "figure1_collections": [_without(asdict(shape), *_CURVES) for shape in shapes],
        "figure2_correlations": [row for each in study.correlations for row in _bins(each)],
        "hat_correlations": [_prompt(each) for each in study.correlations],
        "table3_trials": [asdict(trial) for trial in study.augmentation.trials],
        "table3_tests": [asdict(outcome) for outcome in study.augmentation.outcomes],
        "facts_table3_paths": [asdict(count) for count in study.facts.paths],
        "facts_table5_correlations": [_facts(row) for row in fact_rows],
        "essay_measures": [_essay(each) for each in observations],
        "left_out": [
            {"row": row.row, "essay_id": row.essay_id, "reason": row.reason} for row in left_out
        ],
    }


def _without(record: Record, *names: str) -> Record:
    """Less these fields, and with its bands as columns."""
    kept = {name: value for name, value in record.items() if name not in (*names, "bands")}
    return kept | record["bands"]


def _curves(shape: Shape) -> Iterator[Record]:
    for index, edge in enumerate(BIN_EDGES):
        yield {
            "collection": shape.name,
            "pmi": round(edge, 3),
            "mean": shape.mean[index],
            "percentile_15": shape.low[index],
            "percentile_85": shape.high[index],
            "normal": shape.normal[index],
        }


def _bins(prompt: PromptCorrelations) -> Iterator[Record]:
    for edge, r in zip(BIN_EDGES, prompt.bins, strict=True):
        yield {
            "prompt_id": prompt.prompt_id,
            "pmi": round(edge, 3),
            "r": r,
            "significant": r is not None and abs(r) >= prompt.significant_from,
        }


def _prompt(prompt: PromptCorrelations) -> Record:
    record = _without(asdict(prompt), "bins", "chosen")
    for band in prompt.chosen:
        record[f"{band.name}_first_bin"] = round(BIN_EDGES[band.first], 3)
        record[f"{band.name}_last_bin"] = round(BIN_EDGES[band.last], 3)
    return record


def _facts(row: FactCorrelations) -> Record:
    return {
        "prompt_id": row.prompt_id,
        "essays": row.essays,
        "named_entities": row.names,
        **{f"r_{name}": r for name, r in row.pearson.items()},
        **{f"partial_{name}": r for name, r in row.partial.items()},
    }


def _essay(essay: StudiedEssay) -> Record:
    record = asdict(essay)
    del record["profile"], record["facts"]
    if essay.profile:
        record |= _without(asdict(essay.profile), "bins", "tightest", "loosest")
    return record | essay.facts.characteristics
