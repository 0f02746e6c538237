"""What the service takes and reports about review. Light, so that a client can import it."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from essaymark.records.prompts import Prompt, Scale
from essaymark.service.review.final_scores import Basis
from essaymark.service.review.policy import Policy
from essaymark.service.review.standing import UNSCORABLE, Reason

RowNumber = Annotated[int, Meta(ge=0, lt=2**31)]


class ReviewProgress(Struct, frozen=True):
    waiting: int
    queue: dict[Reason, int]
    """How many of the waiting essays are there for each reason, in the queue's order.

    `unscorable` is listed only if there is such an essay.
    """
    final_bases: dict[str, int]
    advisories: dict[str, int]
    released_at: datetime | None = None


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
    score: float | str | None = None
    """A point of the scale, a level's name, or `unscorable`."""
    traits: dict[str, float] = {}
    revision: int | None = None
    """The revision that the rater read, if known; a rating of an older one is refused."""
    row: RowNumber = 0
    """What a rejection calls it; by default its place among the ratings sent, from 1."""
    note: str | None = None
    scale: str | None = None
    """The scale that the rater was shown, such as `1 to 6`; if it has changed, this is refused."""


class StoredRating(Struct, frozen=True):
    essay_id: str
    revision: int
    rater: str
    trait: str | None
    score: int | float | None
    """Null where the rater marked the essay unscorable."""
    reason: Reason | None
    rated_at: datetime
    level: str | None = None
    note: str | None = None
    key: str | None = None
    """The name of the key that sent it."""
    upload: int | None = None
    spare: bool = False
    """It came after others had settled the essay, and counts only if they cease to."""
    ended: Literal["corrected", "void"] | None = None
    ended_at: datetime | None = None
    ended_by: str | None = None
    ended_reason: str | None = None

    @property
    def given(self) -> int | float | str:
        """What the rater wrote."""
        return self.level or (UNSCORABLE if self.score is None else self.score)


class RatedText(Struct, frozen=True, kw_only=True):
    """An essay with what people made of it, to train a model on."""

    essay_id: str
    prompt_id: str | None
    text: str
    base_score: float | None
    input: dict[str, str]
    scores: tuple[float | None, ...]
    """Its ratings in the order of arrival. Null marks it unscorable."""
    reason: Reason | None
    """Why the queue held it when it was first rated."""
    override: float | None
    traits: dict[str, float]
    """Each trait's first rating."""
    flagged: bool = False
    """The machine left it to a person."""


class OwnRating(Struct, frozen=True):
    """A rating as its rater may see it."""

    administration: str
    essay_id: str
    revision: int
    score: int | float | str | None
    traits: dict[str, int | float]
    note: str | None
    rated_at: datetime


class Saved(Struct, frozen=True):
    """What became of one rating or correction."""

    outcome: Literal["added", "corrected", "unchanged"]
    late: bool = False
    """The rater's hold had run out or been freed."""
    spare: bool = False
    """Others had settled the essay, so it moved no final score."""
    released: bool = False
    """The final scores are locked, so it moved none."""


class RatingUpload(Struct, frozen=True):
    number: int
    at: datetime
    by: str
    source: str | None
    ratings: int
    """How many were accepted."""
    void: bool


class Concern(Struct, frozen=True):
    """A worry about a writer's welfare. It is open until an admin closes it."""

    essay_id: str
    revision: int
    number: int
    """Counted from 1 for each essay."""
    raised_at: datetime
    raised_by: str | None
    """Null for the machine's welfare advisory."""
    note: str | None
    closed_at: datetime | None
    closed_by: str | None
    closing_note: str | None


ChangeKind = Literal[
    "result",
    "rating",
    "correction",
    "void",
    "skip",
    "override",
    "policy",
    "revision",
    "rescore",
    "cancel",
    "release",
]


class Change(Struct, frozen=True):
    """Something done to an essay, with its final score before and after.

    A basis is null where the essay had no result.
    """

    revision: int
    at: datetime
    cause: ChangeKind
    by: str
    """The rater for a rating, and otherwise the key."""
    reason: str | None
    previous_score: int | float | None
    previous_basis: Basis | None
    final_score: int | float | None
    final_basis: Basis | None
    key: str | None = None
    run: int | None = None


ActionKind = Literal["policy", "void", "rescore", "cancel", "retry", "release"]


class Action(Struct, frozen=True):
    """Something done to a whole administration."""

    at: datetime
    action: ActionKind
    by: str
    run: int
    summary: str
    reason: str | None


class Moves(Struct):
    """`moved` also counts a value that was gained, lost, or put on another scale."""

    moved: int = 0
    up: int = 0
    down: int = 0


class Movement(Struct):
    """How the essays of one group differ between two runs."""

    name: str | None
    essays: int = 0
    scores: Moves = field(default_factory=Moves)
    final_scores: Moves = field(default_factory=Moves)
    levels: Moves = field(default_factory=Moves)


class MovedEssay(Struct, frozen=True):
    essay_id: str
    prompt_id: str | None
    score_before: int | float | None
    score_after: int | float | None
    final_score_before: int | float | None
    final_score_after: int | float | None
    level_before: str | None
    level_after: str | None


class Comparison(Struct, frozen=True):
    administration: str
    runs: tuple[int, int]
    total: Movement
    prompts: tuple[Movement, ...]
    subgroups: dict[str, tuple[Movement, ...]]
    notes: tuple[str, ...]
    moved: int
    """How many essays differ in score, final score or level."""
    essays: tuple[MovedEssay, ...]
    """The first of them."""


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
    expires_at: datetime | None
    """Null if the rater does not hold it now."""
    text: str
    unscreened: bool = False
    """The machine has yet to read it, so `welfare` may still become true."""
    scale_guessed: bool = False
    """Nobody stated the scale, so this one is wider than the scores that the model has seen."""


class Holder(Struct, frozen=True):
    rater: str
    essays: int
    expires_at: datetime
    """When the last of their holds runs out."""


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
