"""The shape of the distribution: section 3 and Figure 1 of the word association paper."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from essaymark.association import BANDS
from essaymark.records.results import Profile
from essaymark.training.study.statistics import fit_normal, normal_histogram

PERCENTILES = (15, 85)
"""The band between them holds the middle 70% of texts."""


class Shape(Struct, frozen=True, kw_only=True):
    """A collection's profiles. Bins, coverage, HAT and bands are in percent."""

    name: str
    texts: int
    mean: list[float]
    low: list[float]
    high: list[float]
    normal: list[float]
    normal_mean: float
    normal_sd: float
    coverage: float
    mean_pmi: float
    hat: float
    bands: dict[str, float]


def describe_shape(name: str, profiles: Sequence[Profile]) -> Shape:
    bins = np.array([profile.bins for profile in profiles])
    mean = bins.mean(axis=0)
    low, high = np.percentile(100 * bins, PERCENTILES, axis=0).tolist()
    normal_mean, normal_sd = fit_normal(mean)
    return Shape(
        name=name,
        texts=len(profiles),
        mean=(100 * mean).tolist(),
        low=low,
        high=high,
        normal=(100 * normal_histogram(normal_mean, normal_sd)).tolist(),
        normal_mean=normal_mean,
        normal_sd=normal_sd,
        coverage=100 * float(np.mean([profile.coverage for profile in profiles])),
        mean_pmi=float(np.mean([profile.mean_pmi for profile in profiles])),
        hat=float(np.mean([profile.hat for profile in profiles])),
        bands={band.name: float(band.percentage(mean)) for band in BANDS},
    )
