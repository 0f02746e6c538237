"""One prompt's scores as arrays on its scale."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from essaymark.errors import InputError
from essaymark.evaluation.records import Rated
from essaymark.evaluation.statistics import Numbers
from essaymark.records.prompts import MAX_SCALE_POINTS, Scale

TRIM_MARGIN = 0.4998
"""How far beyond the scale a score may lie, in steps: as far as still rounds to its end."""

USUAL_STEPS = (1, 0.5, 0.25, 0.2, 0.1)
SUM_OF_RATINGS_RATIO = 1.5

Indices = NDArray[np.intp]


class Scores(Struct, frozen=True):
    """Scores about their prompt's mean rating, ready to be summed."""

    ratings: Numbers
    machine: Numbers
    rounded: Numbers
    points: Indices
    """Three rows of positions on the scale: the first rater's, the second's and the machine's."""

    @classmethod
    def pooled(cls, parts: Sequence["Scores"]) -> "Scores":
        arrays = zip(*map(msgspec.structs.astuple, parts), strict=True)
        return cls(*(np.concatenate(each, axis=-1) for each in arrays))


class Sample(Struct, frozen=True):
    scale: Scale
    ratings: Numbers
    """A row for each rater, at least two, with NaN for no score. The first row is full."""
    machine: Numbers
    rounded: Numbers

    def __len__(self) -> int:
        return len(self.machine)

    @property
    def human(self) -> Numbers:
        return self.ratings[0]

    def select(self, essays: Indices) -> "Sample":
        return Sample(
            self.scale, self.ratings[:, essays], self.machine[essays], self.rounded[essays]
        )

    def scores(self, centre: float, unit: float = 1) -> Scores:
        on_scale = np.nan_to_num(np.stack([*self.ratings[:2], self.rounded]))
        return Scores(
            (self.ratings - centre) / unit,
            (self.machine - centre) / unit,
            (self.rounded - centre) / unit,
            point_indices(on_scale, self.scale),
        )

    def with_one_rater(self) -> "Sample":
        ratings = np.full_like(self.ratings, np.nan)
        ratings[0] = self.human
        return msgspec.structs.replace(self, ratings=ratings)

    def raters_differ_in_scale(self) -> bool:
        """Whether one column is a sum of ratings and the other a single rating."""
        pairs = self.ratings[:2, np.isfinite(self.ratings[1])]
        if pairs.shape[1] < 2:
            return False
        lower, higher = sorted(pairs.mean(axis=1))
        spread = math.sqrt(pairs.var(axis=1).mean())
        return bool(higher > SUM_OF_RATINGS_RATIO * lower and higher - lower > spread)


def sample_of(rows: Sequence[Rated], scale: Scale, raters: int) -> Sample:
    ratings = np.full((max(raters, 2), len(rows)), np.nan)
    ratings[0] = [row.human for row in rows]
    for rater, scores in enumerate(ratings[1:]):
        scores[:] = [row.others[rater] if rater < len(row.others) else None for row in rows]
    ratings[~within(ratings, scale)] = np.nan
    machine = np.array([row.machine for row in rows], float)
    reported = np.array([row.machine if row.score is None else row.score for row in rows], float)
    rounded = np.array(scale.points, float)[point_indices(reported, scale)]
    return Sample(scale, ratings, trim(machine, scale), rounded)


def trim(scores: Any, scale: Scale) -> Any:
    """A score, or an array of them, held to just under half a step beyond the scale."""
    margin = TRIM_MARGIN * scale.step
    return np.clip(scores, scale.min_score - margin, scale.max_score + margin)


def within(scores: Any, scale: Scale) -> Any:
    return (scores >= scale.min_score - 1e-9) & (scores <= scale.max_score + 1e-9)


def point_indices(scores: Numbers, scale: Scale) -> Indices:
    """Where `Scale.nearest` would put each score, counted from the scale's first point."""
    steps = (np.clip(scores, scale.min_score, scale.max_score) - scale.min_score) / scale.step
    return np.floor(steps + 0.5).astype(np.intp)


def step_of(scores: Numbers, origin: float = 0) -> float:
    """The coarsest usual step that all the scores lie on, or 1 if they lie on none."""
    steps = (np.unique(scores) - origin) / np.array(USUAL_STEPS)[:, None]
    fits = (np.abs(steps - np.round(steps)) < 1e-6).all(axis=1)
    return USUAL_STEPS[int(fits.argmax())]


def scale_spanning(rows: Sequence[Rated]) -> Scale:
    """For scores whose scale nobody stated: one that holds them all, so that none is trimmed."""
    step = step_of(np.array([row.human for row in rows], float))
    human = [score for row in rows for score in (row.human, *row.others) if score is not None]
    machine = [row.machine for row in rows]
    if max(map(abs, human + machine)) < 1e9:
        low = min(math.floor(min(human) / step + 1e-6), math.floor(min(machine) / step + 0.5))
        high = max(math.ceil(max(human) / step - 1e-6), math.floor(max(machine) / step + 0.5))
        if high - low < MAX_SCALE_POINTS:
            return Scale(round(low * step, 6), round(max(high, low + 1) * step, 6), step)
    raise InputError(
        f"The scores run from {min(human + machine):g} to {max(human + machine):g}, which is too "
        "wide for a scale. Check the columns, and state the scale with --min and --max."
    )
