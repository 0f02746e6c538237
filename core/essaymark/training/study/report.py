"""Writing a study out: one page, its tables as CSV and its figures as JSON."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict

from essaymark import reports
from essaymark.association import BIN_EDGES, HAT
from essaymark.knowledge import Knowledge
from essaymark.reports.templating import write_folder
from essaymark.scorer import Scorer
from essaymark.training.data import UnusedRow
from essaymark.training.study.fact_use import FactCorrelations
from essaymark.training.study.findings import Study
from essaymark.training.study.observations import MIN_PROMPT_ESSAYS, StudiedEssay
from essaymark.training.study.statistics import SIGNIFICANT_T
from essaymark.training.study.word_association import PromptCorrelations, Shape

FEATURE_NAMES = {
    "hat": "HAT",
    "mild": "Mildly associated pairs",
    "mean_pmi": "Mean PMI",
    "own_bands": "Bands chosen on the training prompt",
}

Record = dict[str, Any]

_CURVES = ("mean", "low", "high", "normal")


def write_study(
    folder: Path,
    study: Study,
    observations: list[StudiedEssay],
    left_out: list[UnusedRow],
    title: str,
    sources: Mapping[str, str],
) -> Path:
    """Returns the page's path. `sources` says what the figures rest on, such as versions."""
    page = reports.render(
        "study.html",
        study=study,
        title=title,
        sources=sources,
        left_out=len(left_out),
        edges=BIN_EDGES,
        hat=HAT,
        across_prompts=_across_prompts(study),
        feature_names=FEATURE_NAMES,
        min_essays=MIN_PROMPT_ESSAYS,
        significant_t=SIGNIFICANT_T,
    )
    return write_folder(folder, page, "study", study, tables(study, observations, left_out))


def describe_sources(knowledge: Knowledge, base: Scorer | None) -> dict[str, str]:
    pairs, extractions = knowledge.pairs, knowledge.extractions
    return {
        "Base score": "The file's own column"
        if base is None
        else f"Model {base.model.version}, less its word association term. "
        "It flatters the base if the model was trained on these essays.",
        "Pair counts": "None in this pack"
        if pairs is None
        else f"{pairs.version}: {pairs.summary.words:,} words, "
        f"from {pairs.summary.paragraphs:,} paragraphs",
        "Extractions": "None in this pack"
        if extractions is None
        else f"{extractions.version}: {len(extractions):,} triples",
    }


def _across_prompts(study: Study) -> dict[str, list[float]]:
    """Each bin's mean, lowest and highest correlation. A bin that never varies counts as 0."""
    if not study.correlations:
        return {}
    r = np.array([[value or 0 for value in prompt.bins] for prompt in study.correlations])
    return {"mean": r.mean(0).tolist(), "low": r.min(0).tolist(), "high": r.max(0).tolist()}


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
