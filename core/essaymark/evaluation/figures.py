"""Every figure of a sample, each with its bootstrap replicates."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from essaymark.evaluation import statistics
from essaymark.evaluation.records import Spread
from essaymark.evaluation.sample import Indices, Sample, Scores
from essaymark.evaluation.statistics import Moments, Numbers, TrueScore, defined, ratio

REPLICATES = 1000
# A larger sample is dealt at random into this many lots, which are resampled whole. The lots are
# independent and alike, so the interval is as valid, and its cost stops growing with the essays.
MAX_LOTS = 500
MIN_ESSAYS_FOR_INTERVALS = 10
SEED = 0

WITH_INTERVALS = (
    *("qwk", "r", "smd", "exact", "adjacent", "kappa", "prmse", "r2", "rmse", "qwk_rounded"),
    *("rater_qwk", "rater_r", "rater_smd", "rater_exact", "rater_adjacent", "rater_kappa"),
    *("drop_qwk", "drop_r", "drop_exact", "drop_adjacent", "drop_kappa"),
)
IN_SCALE_POINTS = ("rmse", "rmse_rounded", "error_variance", "true_variance", "true_mse")
NEED_SECOND_RATER = ("rater_", "drop_", "prmse", "error_variance", "true_")

Figures = dict[str, Numbers]
"""By name: the sample's own figure, followed by that of each bootstrap replicate."""


class _Bootstrap:
    def __init__(self, scores: Scores, generator: np.random.Generator) -> None:
        # Dealt in order of score, so that the order of the file's rows makes no difference.
        order = np.lexsort([*scores.ratings, scores.machine])
        self._lots = min(len(order), MAX_LOTS)
        self._lot = np.empty(len(order), np.intp)
        self._lot[order] = generator.permutation(len(order)) % self._lots
        self._weights = _draws(self._lots) if self._lots < MAX_LOTS else _most_draws()

    def sums(self, terms: Numbers, essays: Any = slice(None)) -> Numbers:
        lot = self._lot[essays]
        return np.stack([np.bincount(lot, term, self._lots) for term in terms]) @ self._weights

    def counts(self, points: Indices, size: int, essays: Any) -> Numbers:
        cells = np.bincount(points * self._lots + self._lot[essays], minlength=size * self._lots)
        return cells.reshape(size, self._lots).astype(float) @ self._weights


def _draws(lots: int) -> Numbers:
    """How often each lot is drawn: once each in the first column, then at random."""
    drawn = np.random.default_rng([SEED, lots]).integers(lots, size=(lots, REPLICATES))
    cells = (drawn * REPLICATES + np.arange(REPLICATES)).ravel()
    times = np.bincount(cells, minlength=lots * REPLICATES).reshape(lots, REPLICATES)
    return np.column_stack([np.ones(lots), times])


_most_draws = cache(partial(_draws, MAX_LOTS))


def measure(scores: Scores, generator: np.random.Generator) -> Figures:
    bootstrap = _Bootstrap(scores, generator)
    ratings = scores.ratings
    human_points, second_points, machine_points = scores.points
    figures = _categorical(bootstrap, human_points, machine_points, slice(None))
    for suffix, machine in (("_rounded", scores.rounded), ("", scores.machine)):
        moments = Moments.from_sums(bootstrap.sums(Moments.terms(ratings[0], machine)))
        true = TrueScore.from_sums(bootstrap.sums(TrueScore.terms(ratings, machine)))
        figures |= {
            f"qwk{suffix}": statistics.quadratic_weighted_kappa(moments),
            f"r{suffix}": statistics.correlation(moments),
            f"smd{suffix}": statistics.standardised_mean_difference(moments),
            f"r2{suffix}": statistics.r_squared(moments),
            f"rmse{suffix}": np.sqrt(moments.mse),
            f"prmse{suffix}": true.prmse,
        }
    figures |= {
        "error_variance": true.error_variance,
        "true_variance": true.variance,
        "true_mse": true.mse,
    }

    twice = np.isfinite(ratings[1])
    moments = Moments.from_sums(bootstrap.sums(Moments.terms(*ratings[:2, twice]), twice))
    raters = _categorical(bootstrap, human_points[twice], second_points[twice], twice) | {
        "qwk": statistics.quadratic_weighted_kappa(moments),
        "r": statistics.correlation(moments),
    }
    if twice.sum() < 2:
        raters = {name: np.full_like(values, np.nan) for name, values in raters.items()}
    figures["rater_smd"] = statistics.standardised_mean_difference(moments, pooled=True)
    for name, values in raters.items():
        figures |= {f"rater_{name}": values, f"drop_{name}": values - figures[name]}
    return figures


def _categorical(bootstrap: _Bootstrap, human: Indices, other: Indices, essays: Any) -> Figures:
    gap = np.abs(human - other)
    n, exact, adjacent = bootstrap.sums(np.stack([gap >= 0, gap == 0, gap <= 1]), essays)
    size = max(human.max(initial=0), other.max(initial=0)) + 1
    counts = [bootstrap.counts(points, size, essays) for points in (human, other)]
    return {
        "exact": ratio(100 * exact, n),
        "adjacent": ratio(100 * adjacent, n),
        "kappa": statistics.kappa(exact, *counts),
    }


def average(prompts: Sequence[Figures]) -> Figures:
    """Each figure's mean over the prompts for which it is defined."""
    means = {}
    for name in prompts[0]:
        values = np.stack([figures[name] for figures in prompts])
        counted = np.isfinite(values) & np.isfinite(values[:, :1])
        means[name] = ratio(np.where(counted, values, 0).sum(axis=0), counted.sum(axis=0))
    return means


def agreement_fields(
    figures: Figures, samples: Sequence[Sample], withheld: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The fields of an `Agreement` for figures that were measured on these samples."""
    n = sum(map(len, samples))
    rater_n = sum(int(np.isfinite(sample.ratings[1]).sum()) for sample in samples)
    values = {name: defined(figure[0]) if n > 1 else None for name, figure in figures.items()}
    withheld = dict(withheld or {})
    if len(samples) > 1:
        withheld |= dict.fromkeys(IN_SCALE_POINTS, "it is in points of one prompt's scale")
    values |= dict.fromkeys(withheld)
    intervals = {}
    for name in WITH_INTERVALS:
        replicates = figures[name][1:][np.isfinite(figures[name][1:])]
        essays = rater_n if name.startswith(("rater_", "drop_")) else n
        if values[name] is not None and essays >= MIN_ESSAYS_FOR_INTERVALS and len(replicates):
            replicates.sort()
            tail = len(replicates) // 40
            intervals[name] = (float(replicates[tail]), float(replicates[-1 - tail]))
    undefined = {
        name: withheld.get(name) or _reason(name, values, n, rater_n)
        for name, value in values.items()
        if value is None
    }
    spreads = _spreads(samples[0]) if len(samples) == 1 else {}
    extras = {"spreads": spreads, "intervals": intervals, "undefined": undefined}
    return {"n": n, "rater_n": rater_n, **values, **extras}


def _reason(name: str, values: Mapping[str, Any], n: int, rater_n: int) -> str:
    if n == 1:
        return "there is only one essay"
    if name.startswith(NEED_SECOND_RATER) and rater_n < 2:
        return f"{'only one' if rater_n else 'no'} essay has a usable second rating"
    if name.startswith("prmse"):
        return "the raters agree no more than by chance, so true scores have no variance"
    if name in ("r", "r_rounded", "drop_r") and values["r2"] is not None:
        return "the machine or the second rater gave every essay of a prompt the same score"
    return "a rater gave every essay of a prompt the same score"


def _spreads(sample: Sample) -> dict[str, Spread]:
    first, second = sample.ratings[:2, np.isfinite(sample.ratings[1])]
    scores = {"human": sample.human, "machine": sample.machine, "rounded": sample.rounded}
    return {
        name: Spread(
            float(values.mean()),
            float(values.std(ddof=1)) if len(values) > 1 else None,
            float(values.min()),
            float(values.max()),
        )
        for name, values in (scores | {"first_rater": first, "second_rater": second}).items()
        if len(values)
    }
