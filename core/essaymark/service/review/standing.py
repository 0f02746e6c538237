"""Where one essay stands: its machine outcome, what people made of it, and what it still needs."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from essaymark.records.prompts import Level, Scale, level_name
from essaymark.records.results import Result
from essaymark.service.review.final_scores import Basis, Final, final_score
from essaymark.service.review.policy import Policy

WELFARE = "welfare"
UNSCORABLE = "unscorable"
"""What a rater gives in the place of a score."""

WITHHELD = Final(None, "withheld")

Need = Literal["welfare", "unscorable", "flagged", "discrepancy", "sample", "routine"]
"""`routine` essays are unrated, unflagged and unsampled. The least certain are drawn from them."""

Reason = Literal[
    "welfare", "unscorable", "flagged", "discrepancy", "uncertain", "sample", "first_rating"
]
"""Why an essay is in the review queue."""


class Outcome(Struct, frozen=True):
    """The part of a result that review goes by."""

    essay_id: str
    prompt_id: str | None
    status: str
    score: float | None
    raw_score: float | None
    uncertainty: float | None
    """The chance that a rater would give another level, or without levels another score."""
    words: int | None
    advisories: Sequence[str]
    flagged: bool
    out_of_fold_score: float | None = None
    """Only of an essay that the model was trained on."""

    @classmethod
    def of(cls, result: Result) -> "Outcome":
        of_level = result.level_uncertainty
        return cls(
            essay_id=result.essay_id,
            prompt_id=result.prompt_id,
            status=result.status,
            score=result.score,
            raw_score=result.raw_score,
            uncertainty=result.uncertainty if of_level is None else of_level,
            words=result.words,
            advisories=sorted({advisory.code for advisory in result.advisories}),
            flagged=result.needs_review or result.status != "scored",
            out_of_fold_score=result.out_of_fold_score,
        )


class Rating(Struct, frozen=True):
    score: float | None
    """None marks the essay unscorable."""
    reason: Reason | None = None
    """Why the queue held the essay when it asked for this rating, if it did."""
    level: str | None = None
    """The level that the rater named in the place of a score."""
    spare: bool = False
    """It came after others had settled the essay, and counts only if they cease to."""


class Judgements(Struct):
    """What people have made of an essay."""

    ratings: list[Rating] = []
    override: float | None = None
    concern: bool = False
    """Whether a concern about the writer's welfare is open."""
    released: bool = False
    locked: Final | None = None
    """What a release fixed, unless that was an override."""


class Standing(Struct, frozen=True):
    final_score: float | None
    final_basis: Basis
    level: str | None
    need: Need | None
    """Why it wants a rating, or under `unscorable` an admin's decision."""
    priority: float
    """The order among essays with the same need, lowest first."""
    sampled: bool
    first_rating: float | None
    within_share: bool
    """Whether its first rating was paid for from the review share."""

    @property
    def final(self) -> Final:
        return Final(self.final_score, self.final_basis)


def stand(
    policy: Policy, scale: Scale, levels: Sequence[Level], outcome: Outcome, judged: Judgements
) -> Standing:
    ratings = [rating for rating in judged.ratings if not rating.spare]
    final = _by_policy(policy, scale, levels, outcome, ratings, judged.override)
    for spare in (rating for rating in judged.ratings if rating.spare):
        if final.basis in ("awaiting_rater", "awaiting_second_rater") or not ratings:
            ratings.append(spare)
            final = _by_policy(policy, scale, levels, outcome, ratings, judged.override)

    called_for = ratings[0].reason if ratings else None
    draw = policy.draw(outcome.essay_id)
    # An essay that was picked for being uncertain is no random draw, whatever the seed says since.
    sampled = (
        outcome.score is not None and draw < policy.sampled_share and called_for != "uncertain"
    )

    need: Need | None
    priority = 0.0
    if judged.override is not None:
        need = None
    elif final.basis == "unscorable":
        need = None if judged.concern else "unscorable"
    elif ratings:
        need = "discrepancy" if final.basis == "awaiting_second_rater" else None
    elif outcome.flagged:
        need = "flagged"
    elif sampled:
        need, priority = "sample", draw
    else:
        need, priority = "routine", -(outcome.uncertainty or 0)
    if need and judged.concern:
        need, priority = "welfare", 0

    if judged.released and judged.override is None:
        final = judged.locked or (WITHHELD if final.score is None else final)
    scores = [rating.score for rating in judged.ratings if rating.score is not None]
    return Standing(
        final_score=final.score,
        final_basis=final.basis,
        level=level_name(levels, final.score),
        need=need,
        priority=priority,
        sampled=sampled,
        first_rating=scores[0] if scores else None,
        within_share=called_for in ("uncertain", "sample"),
    )


def _by_policy(
    policy: Policy,
    scale: Scale,
    levels: Sequence[Level],
    outcome: Outcome,
    ratings: Sequence[Rating],
    override: float | None,
) -> Final:
    scores = [rating.score for rating in ratings if rating.score is not None]
    if override is None and len(scores) < len(ratings):
        return Final(None, "unscorable")
    first = ratings[0] if ratings else Rating(None)
    # With no other role for raters, one who was called because the machine was in doubt decides.
    # One who rates the sample, or rates unasked, only checks the machine.
    handed_over = policy.kind == "machine" and first.reason in ("welfare", "flagged", "uncertain")
    machine = None if outcome.flagged or handed_over else outcome.score
    same_level = first.level is not None and first.level == level_name(levels, machine)
    return final_score(policy, scale, machine, scores, override, same_level=same_level)
