"""What the service takes and reports about review. Light, so that a client can import it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from essaymark.prompts import Prompt, Scale
from essaymark.review.final_scores import Basis
from essaymark.review.policy import Policy
from essaymark.review.standing import Reason


class ReviewProgress(Struct, frozen=True):
    waiting: int
    queue: dict[Reason, int]
    """How many of the waiting essays are there for each reason, in the queue's order."""
    final_bases: dict[str, int]
    advisories: dict[str, int]


class Distribution(Struct, frozen=True):
    prompt_id: str | None
    """Null under a generic model, whose prompts are taken together if they share a scale."""
    scale: Scale
    essays: int
    scores: dict[str, int]
    training_scores: dict[str, int]
    """Empty where the model was trained on another scale."""


class Shift(Struct, frozen=True):
    mean: float
    training_mean: float
    smd: float | None
    """The difference in training SDs; null where the training essays did not vary."""
    drifted: bool


class Drift(Struct, frozen=True):
    prompt_id: str | None
    essays: int
    score: Shift
    advisory_rate: Shift
    features: dict[str, Shift]
    warnings: tuple[str, ...]


class RunningAgreement(Struct, frozen=True):
    """Defined as in an evaluation: `qwk` on the trimmed continuous score, agreement in percent."""

    prompt_id: str | None
    source: Literal["all", "sample"]
    n: int
    qwk: float | None = None
    r: float | None = None
    smd: float | None = None
    exact: float | None = None
    adjacent: float | None = None
    reason: str | None = None
    """Why some figures are missing."""


class Overview(Struct, frozen=True):
    """Review's part of an administration's status. `drift` and `distribution` run in step."""

    policy: Policy
    review: ReviewProgress
    distribution: tuple[Distribution, ...]
    drift: tuple[Drift, ...]
    agreement: tuple[RunningAgreement, ...]


class NewRating(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    essay_id: str
    rater: str
    score: float | None = None
    traits: dict[str, float] = {}
    revision: int | None = None
    """The revision that the rater read, if known; a rating of an older one is refused."""
    row: int = 0
    """What a rejection calls it; by default its place among the ratings sent, from 1."""


class StoredRating(Struct, frozen=True):
    essay_id: str
    revision: int
    rater: str
    trait: str | None
    score: int | float
    reason: Reason | None
    rated_at: datetime


class Change(Struct, frozen=True):
    """One change to an essay's final score."""

    revision: int
    at: datetime
    cause: Literal["rating", "override", "policy"]
    by: str
    reason: str | None
    previous_score: int | float | None
    previous_basis: Basis
    final_score: int | float | None
    final_basis: Basis


class QueueEntry(Struct, frozen=True, omit_defaults=True):
    essay_id: str
    revision: int
    prompt_id: str | None
    reason: Reason
    status: str
    score: int | float | None
    uncertainty: float | None
    advisories: list[str]
    rated_by: list[str]
    given_to: list[str]
    text: str | None = None


class QueuePage(Struct, frozen=True):
    total: int
    essays: tuple[QueueEntry, ...]
    next_offset: int | None


class Assignment(Struct, frozen=True):
    """An essay as its rater sees it: nothing from the machine, but for a concern about welfare."""

    administration: str
    essay_id: str
    revision: int
    prompt: Prompt | None
    scale: Scale
    traits: dict[str, Scale]
    welfare: bool
    expires_at: datetime
    text: str


class Workload(Struct, frozen=True):
    """What one administration holds for one rater."""

    administration: str
    held: int
    waiting: int
    """Essays in its queue; 0 if the rater may not take from it."""
    welfare: bool


class Assignments(Struct, frozen=True):
    administrations: tuple[Workload, ...]
    essays: tuple[Assignment, ...]
