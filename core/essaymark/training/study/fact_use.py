"""Tables 3 and 5 of the factual information paper (Beigman Klebanov & Higgins 2012)."""

import numpy as np
from msgspec import Struct

from essaymark.association.bands import significant_correlation
from essaymark.evaluation.statistics import pearson
from essaymark.facts.counts.queries import PATHS
from essaymark.training.study.observations import StudiedEssay, by_prompt
from essaymark.training.study.statistics import partial_correlation

CHARACTERISTICS = ("entities", "queries", "matched", "filtered")


class PathCount(Struct, frozen=True):
    """A row of Table 3."""

    path: str
    queries: int
    percent: float | None


class FactCorrelations(Struct, frozen=True):
    """A row of Table 5: the score against the logarithm of each characteristic."""

    prompt_id: str
    essays: int
    names: float
    significant_from: float | None
    pearson: dict[str, float | None]
    partial: dict[str, float | None]
    """With the logarithm of the number of words removed."""


class FactUse(Struct, frozen=True):
    paths: list[PathCount]
    totals: dict[str, int]
    prompts: list[FactCorrelations]
    average: FactCorrelations | None


def describe_fact_use(observations: list[StudiedEssay]) -> FactUse:
    rows = [_correlations(*group) for group in by_prompt(observations).items()]
    rows.sort(key=lambda row: row.names)
    totals = {
        name: sum(each.facts.characteristics[name] for each in observations)
        for name in observations[0].facts.characteristics
    }
    return FactUse(queries_by_path(observations), totals, rows, _average(rows) if rows else None)


def queries_by_path(observations: list[StudiedEssay]) -> list[PathCount]:
    counts = {path: sum(each.facts.paths.get(path, 0) for each in observations) for path in PATHS}
    total = sum(counts.values())
    return [PathCount(path, n, 100 * n / total if total else None) for path, n in counts.items()]


def _correlations(prompt_id: str, essays: list[StudiedEssay]) -> FactCorrelations:
    scores, length = [each.score for each in essays], np.log1p([each.words for each in essays])
    logs = {
        name: np.log1p([each.facts.characteristics.get(name, 0) for each in essays])
        for name in CHARACTERISTICS
    }
    return FactCorrelations(
        prompt_id,
        len(essays),
        sum(each.facts.names for each in essays),
        significant_correlation(len(essays)),
        {name: pearson(scores, values) for name, values in logs.items()},
        {name: partial_correlation(scores, values, length) for name, values in logs.items()},
    )


def _average(rows: list[FactCorrelations]) -> FactCorrelations:
    def means(tables: list[dict[str, float | None]]) -> dict[str, float | None]:
        known = {
            name: [r for t in tables if (r := t[name]) is not None] for name in CHARACTERISTICS
        }
        return {name: float(np.mean(values)) if values else None for name, values in known.items()}

    return FactCorrelations(
        "average",
        round(float(np.mean([row.essays for row in rows]))),
        float(np.mean([row.names for row in rows])),
        None,
        means([row.pearson for row in rows]),
        means([row.partial for row in rows]),
    )
