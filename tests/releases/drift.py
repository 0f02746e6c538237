"""How far a released model's scores have moved, and how far they may."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

MAX_MEAN_CHANGE = 0.05
"""In standard deviations of the ratings."""
MIN_SHARE_SAME = 0.93

Scores = Mapping[str, tuple[float | None, float | None]]
"""Each essay's rounded and raw score, both None if it has none."""


@dataclass(frozen=True)
class Drift:
    mean_change: float
    """The mean of the absolute changes in raw score, in standard deviations of the ratings."""
    shift: float
    """The same with their signs."""
    share_same: float
    """Of rounded scores. Gaining or losing a score counts as a change."""

    @classmethod
    def between(cls, released: Scores, now: Scores, rating_sd: float) -> "Drift":
        pairs = [(released[essay_id], now[essay_id]) for essay_id in released]
        changes = [(b[1] - a[1]) / rating_sd for a, b in pairs if None not in (a[1], b[1])]
        return cls(
            statistics.fmean(map(abs, changes)) if changes else float("inf"),
            statistics.fmean(changes) if changes else float("inf"),
            statistics.fmean(a[0] == b[0] for a, b in pairs),
        )

    @property
    def is_tolerated(self) -> bool:
        return self.mean_change <= MAX_MEAN_CHANGE and self.share_same >= MIN_SHARE_SAME
