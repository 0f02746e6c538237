"""Totals that describe a lesson's essays, and what a scorer's scores rest on."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from essaymark.advisories import Norms
from essaymark.evaluation import qwk, trim
from essaymark.evaluation.sample import Sample
from essaymark.scoring import Summary
from essaymark.scoring.base import Numbers
from essaymark.scoring.groups import NAMED
from essaymark.scoring.measurement import LENGTH, Feature
from essaymark.scoring.prompt_scorer import SCORE
from essaymark.training.examples import Lesson

PROFILE_PERCENTILES = (15, 50, 85)


def summarise(
    lesson: Lesson, raw_scores: Numbers, features: Sequence[Feature], norms: Norms
) -> Summary:
    scale, ratings = lesson.scale(SCORE), lesson.ratings(SCORE)
    scores = [scale.nearest(raw) for raw in raw_scores.tolist()]
    values = np.ma.masked_invalid(lesson.values.astype(float))
    bins = [e.measurement.bins for e in lesson.examples if e.measurement.bins is not None]
    profiles = np.percentile(bins, PROFILE_PERCENTILES, axis=0).tolist() if bins else [[]] * 3
    return Summary(
        essays=len(ratings),
        scale=scale,
        rating_mean=float(ratings.mean()),
        rating_sd=float(ratings.std()),
        single_rater_scale=not _is_sum_of_ratings(lesson),
        score_mean=float(np.mean(scores)),
        score_sd=float(np.std(scores)),
        score_counts={str(point): count for point, count in sorted(Counter(scores).items())},
        agreement=_agreement(ratings, trim(raw_scores, scale), np.array(scores), scale.step),
        features={
            name: (float(values[:, column].mean()), float(values[:, column].std()))
            for column, (_, name) in enumerate(features)
            if name in NAMED and values[:, column].count()
        },
        advisory_rate=norms.advisory_rate,
        profile_low=tuple(profiles[0]),
        profile_median=tuple(profiles[1]),
        profile_high=tuple(profiles[2]),
    )


def variance_shares(terms: Mapping[str, Numbers]) -> dict[str, float]:
    """Each term's covariance with their sum, over that sum's variance. The shares add up to 1."""
    total = np.sum(list(terms.values()), axis=0)
    total -= total.mean()
    return {group: float(term @ total / (total @ total or 1)) for group, term in terms.items()}


def length_share(lesson: Lesson, raw_scores: Numbers, features: Sequence[Feature]) -> float | None:
    """How much of the scores' variance a smooth curve in the number of words accounts for."""
    words = np.log(lesson.values[:, features.index(LENGTH)], dtype=float)
    curve = np.vander(words - words.mean(), 4)
    residuals = raw_scores - curve @ np.linalg.lstsq(curve, raw_scores)[0]
    return float(1 - residuals.var() / raw_scores.var()) if raw_scores.var() > 1e-12 else None


def _agreement(
    ratings: Numbers, machine: Numbers, scores: Numbers, step: float
) -> dict[str, float | None]:
    gaps, varies = np.abs(scores - ratings) / step, machine.std() > 1e-9
    return {
        "qwk": qwk(ratings, machine),
        "r": float(np.corrcoef(ratings, machine)[0, 1]) if varies else None,
        "smd": float((machine.mean() - ratings.mean()) / ratings.std(ddof=1)),
        "exact": 100 * float(np.mean(gaps < 0.5)),
        "adjacent": 100 * float(np.mean(gaps < 1.5)),
    }


def _is_sum_of_ratings(lesson: Lesson) -> bool:
    rated = [example.rated for example in lesson.examples]
    ratings = np.array([(essay.ratings[SCORE], essay.second_rating) for essay in rated], float).T
    return Sample(lesson.scale(SCORE), ratings, ratings[0], ratings[0]).raters_differ_in_scale()
