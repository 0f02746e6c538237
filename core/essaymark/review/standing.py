"""Where one essay stands: its machine outcome, what people made of it, and what it still needs."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from essaymark.prompts import Scale
from essaymark.results import Result
from essaymark.review.final_scores import Basis, final_score
from essaymark.review.policy import Policy

WELFARE = "welfare"

Need = Literal["welfare", "flagged", "discrepancy", "sample", "routine"]
"""`routine` essays are unrated, unflagged and unsampled. The least certain are drawn from them."""

Reason = Literal["welfare", "flagged", "discrepancy", "uncertain", "sample", "first_rating"]
"""Why an essay is in the review queue."""


class Outcome(Struct, frozen=True):
    """The part of a result that review goes by."""

    essay_id: str
    prompt_id: str | None
    status: str
    score: float | None
    raw_score: float | None
    uncertainty: float | None
    words: int | None
    advisories: Sequence[str]
    flagged: bool

    @classmethod
    def of(cls, result: Result) -> "Outcome":
        return cls(
            essay_id=result.essay_id,
            prompt_id=result.prompt_id,
            status=result.status,
            score=result.score,
            raw_score=result.raw_score,
            uncertainty=result.uncertainty,
            words=result.words,
            advisories=sorted({advisory.code for advisory in result.advisories}),
            flagged=result.needs_review or result.status != "scored",
        )


class Rating(Struct, frozen=True):
    score: float
    reason: Reason | None = None
    """Why the queue held the essay when it was rated, if it did."""


class Standing(Struct, frozen=True):
    final_score: float | None
    final_basis: Basis
    need: Need | None
    priority: float
    """The order among essays with the same need, lowest first."""
    sampled: bool
    first_rating: float | None
    within_share: bool
    """Whether its first rating was paid for from the review share."""


def stand(
    policy: Policy,
    scale: Scale,
    outcome: Outcome,
    ratings: Sequence[Rating] = (),
    override: float | None = None,
) -> Standing:
    called_for = ratings[0].reason if ratings else None
    # With no other role for raters, one who was called because the machine was in doubt decides.
    # One who rates the sample, or rates unasked, only checks the machine.
    handed_over = policy.kind == "machine" and called_for in ("welfare", "flagged", "uncertain")
    machine = None if outcome.flagged or handed_over else outcome.score
    final = final_score(policy, scale, machine, [rating.score for rating in ratings], override)
    draw = policy.draw(outcome.essay_id)
    sampled = outcome.score is not None and draw < policy.sampled_share

    need: Need | None
    priority = 0.0
    if override is not None:
        need = None
    # A rating that came before the advisory does not show that anyone has heeded it.
    elif WELFARE in outcome.advisories and all(rating.reason != WELFARE for rating in ratings):
        need = "welfare"
    elif ratings:
        need = "discrepancy" if final.basis == "awaiting_second_rater" else None
    elif outcome.flagged:
        need = "flagged"
    elif sampled:
        need, priority = "sample", draw
    else:
        need, priority = "routine", -(outcome.uncertainty or 0)

    return Standing(
        final_score=final.score,
        final_basis=final.basis,
        need=need,
        priority=priority,
        sampled=sampled,
        first_rating=ratings[0].score if ratings else None,
        within_share=called_for in ("uncertain", "sample"),
    )
