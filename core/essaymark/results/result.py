"""One essay's outcome, with all that is needed to explain it later."""

from typing import Literal

from msgspec import Struct

from essaymark.prompts import Scale
from essaymark.results.facts import Facts
from essaymark.results.feedback import Feedback
from essaymark.results.marks import Advisory, LeftOut, WritingError
from essaymark.results.profile import Profile

Status = Literal["queued", "scoring", "scored", "unscorable", "failed", "cancelled", "rejected"]
"""`rejected` appears only in output files: the service stores no such row."""

FINAL_STATUSES = frozenset({"scored", "unscorable", "failed", "cancelled", "rejected"})


class Versions(Struct, frozen=True):
    model: str
    pairs: str | None
    extractions: str | None
    engine: str


class Result(Struct, frozen=True, kw_only=True):
    essay_id: str
    administration: str | None = None
    prompt_id: str | None = None
    status: Status
    reason: str | None = None

    score: int | float | None = None
    raw_score: float | None = None
    interval: tuple[int | float, int | float] | None = None
    scale: Scale | None = None
    traits: dict[str, int | float] = {}
    uncertainty: float | None = None
    """The chance that a rater would give another score."""
    out_of_fold_score: float | None = None
    """Only if the model was trained on this essay: its raw score from a fit without it."""
    out_of_fold_traits: dict[str, float] = {}
    """The same for each trait that the essay taught."""
    level: str | None = None
    """Where the prompt has levels: that of `score`, but in the service that of `final_score`."""
    level_uncertainty: float | None = None
    """The chance that a rater would put the essay in another level than `score` does."""

    needs_review: bool = False
    advisories: tuple[Advisory, ...] = ()
    notes: tuple[str, ...] = ()
    """Caveats about the model rather than the essay, such as an uncalibrated scale."""

    contributions: dict[str, float] = {}
    explanation: dict[str, dict[str, float]] = {}
    """A contribution's points by measure, for each group that can be broken down."""
    places: dict[str, tuple[tuple[int, int], ...]] = {}
    """Starts and ends of the text that shows the measures that mattered most."""
    feedback: Feedback | None = None
    words: int | None = None
    left_out: tuple[LeftOut, ...] = ()
    features: dict[str, float] = {}
    errors: tuple[WritingError, ...] = ()
    profile: Profile | None = None
    facts: Facts | None = None
    versions: Versions | None = None

    # Known to the service alone.
    revision: int | None = None
    final_score: int | float | None = None
    final_basis: str | None = None
