"""How a rater's score scatters around the machine's, and the interval that follows."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct

from essaymark.model.base import Numbers
from essaymark.records.prompts import Level, Scale, level_rank

COVERAGE = 0.9


class Scatter(Struct, frozen=True):
    """A logistic distribution. Positions run from -1 to 1 along the scale, whatever its points."""

    centre: tuple[float, float]
    log_width: tuple[float, float, float]
    """Both are polynomials in the machine's position, constant first."""

    def share_below(self, edge: Numbers, machine: Numbers | float) -> Numbers:
        centre = self.centre[0] + self.centre[1] * machine
        within = np.clip(machine, -1, 1)
        log_width = self.log_width[0] + within * (self.log_width[1] + within * self.log_width[2])
        return 0.5 + 0.5 * np.tanh((edge - centre) / (2 * np.exp(log_width)))

    def interval(self, raw_score: float, scale: Scale) -> tuple[tuple[float, float], float]:
        """The narrowest run of points around the score that holds a rater's with a chance of
        `COVERAGE`, and the chance that the rater gives any other score than the machine."""
        points, edges = _points_and_edges(scale)
        below = self.share_below(edges, position(raw_score, scale))
        score = points.index(scale.nearest(raw_score))
        starts = np.flatnonzero(below[: score + 1] + COVERAGE <= 1)
        stops = np.maximum(np.searchsorted(below, below[starts] + COVERAGE), score + 1)
        # Of equally narrow runs, the likeliest.
        best = np.argmin(stops - starts - (below[stops] - below[starts]))
        run = points[starts[best]], points[stops[best] - 1]
        return run, float(1 - (below[score + 1] - below[score]))

    def level_uncertainty(self, raw_score: float, scale: Scale, levels: Sequence[Level]) -> float:
        """The chance that a rater's score and the machine's lie on different sides of a cut."""
        points, edges = _points_and_edges(scale)
        firsts = [0, *(bisect_left(points, level.cut - 1e-9) for level in levels), len(points)]
        rank = level_rank(levels, scale.nearest(raw_score)) + 1
        low, high = self.share_below(edges[firsts[rank : rank + 2]], position(raw_score, scale))
        return float(1 - (high - low))


def position(score: Numbers | float, scale: Scale) -> Numbers | float:
    return 2 * (score - scale.min_score) / (scale.max_score - scale.min_score) - 1


def edges_of(scale: Scale) -> Numbers:
    """The positions between the scale's points. Its end points take in all beyond them."""
    return _points_and_edges(scale)[1]


@lru_cache(256)
def _points_and_edges(scale: Scale) -> tuple[tuple[float, ...], Numbers]:
    between = position(np.array(scale.points[1:]) - scale.step / 2, scale)
    return scale.points, np.r_[-np.inf, between, np.inf]
