"""Writing a study out: one page, its tables as CSV and its figures as JSON."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from essaymark import reports
from essaymark.association import BIN_EDGES, HAT
from essaymark.knowledge import Knowledge
from essaymark.reports.templating import write_folder
from essaymark.scorer import Scorer
from essaymark.training.data import UnusedRow
from essaymark.training.study.findings import Study
from essaymark.training.study.observations import MIN_PROMPT_ESSAYS, StudiedEssay
from essaymark.training.study.statistics import SIGNIFICANT_T
from essaymark.training.study.tables import tables

FEATURE_NAMES = {
    "hat": "HAT",
    "mild": "Mildly associated pairs",
    "mean_pmi": "Mean PMI",
    "own_bands": "Bands chosen on the training prompt",
}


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
