"""What a model remembers of its training essays: totals only."""

from msgspec import Struct

from essaymark.prompts import Scale


class Summary(Struct, frozen=True, kw_only=True):
    essays: int
    scale: Scale
    rating_mean: float
    rating_sd: float
    single_rater_scale: bool
    """False where the second rater's scores showed that the trained score is a sum of ratings."""

    # Of the machine's out-of-fold scores, rounded.
    score_mean: float
    score_sd: float
    score_counts: dict[str, int]
    agreement: dict[str, float | None]

    features: dict[str, tuple[float, float]]
    """The mean and standard deviation of each named feature."""
    advisory_rate: float

    # Each bin's 15th, 50th and 85th percentile; empty for a model without pair counts.
    profile_low: tuple[float, ...] = ()
    profile_median: tuple[float, ...] = ()
    profile_high: tuple[float, ...] = ()
