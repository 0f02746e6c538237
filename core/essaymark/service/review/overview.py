"""From an administration's tallies to its status: the queue, drift from training, and agreement."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from essaymark.model import TrainingSummary
from essaymark.model.card import ModelCard
from essaymark.records.prompts import Scale
from essaymark.service.review.documents import Distribution, Drift, Overview, ReviewProgress, Shift
from essaymark.service.review.policy import Policy
from essaymark.service.review.queue import Section
from essaymark.service.review.tally import Tally, combine, running_agreement

# A shift draws a warning when it passes its limit by two standard errors. The first two limits
# are in training SDs. The one for features is wider, since some of so many will always move.
SCORE_SHIFT_LIMIT = 0.25
FEATURE_SHIFT_LIMIT = 0.5
ADVISORY_RISE_LIMIT = 0.03
STANDARD_ERRORS = 2
MIN_ESSAYS = 30
FEATURES_NAMED = 3


def distribution(
    prompt_id: str | None, scale: Scale, tally: Tally, training: TrainingSummary
) -> Distribution:
    scores = {f"{point:g}": tally.scores.get(f"{point:g}", 0) for point in scale.points}
    training_scores = training.score_counts if scale == training.scale else {}
    return Distribution(prompt_id, scale, tally.scored, scores, training_scores)


def drift(prompt_id: str | None, scale: Scale, tally: Tally, training: TrainingSummary) -> Drift:
    essays = tally.scored
    mean = sum(float(point) * count for point, count in tally.scores.items()) / essays
    # A generic model is stretched onto the scale that a prompt states; so is its training summary.
    stretch = _span(scale) / _span(training.scale)
    training_mean = scale.min_score + (training.score_mean - training.scale.min_score) * stretch
    score = _shift(mean, training_mean, training.score_sd * stretch, essays, SCORE_SHIFT_LIMIT)
    advisory_rate = _rise(tally.advised / essays, training.advisory_rate, essays)
    features = {
        name: _shift(tally.feature_sums.get(name, 0) / n, centre, spread, n, FEATURE_SHIFT_LIMIT)
        for name, (centre, spread) in training.features.items()
        if (n := tally.feature_counts.get(name))
    }
    warnings = _warnings(score, advisory_rate, features)
    return Drift(prompt_id, essays, score, advisory_rate, features, warnings)


def by_shift(features: dict[str, Shift]) -> list[tuple[str, Shift]]:
    """The largest first, in either direction."""
    return sorted(features.items(), key=lambda feature: -abs(feature[1].smd or 0))


def _span(scale: Scale) -> float:
    return scale.max_score - scale.min_score


def _shift(mean: float, centre: float, spread: float, essays: int, limit: float) -> Shift:
    if not spread:
        return Shift(mean, centre, None, drifted=False)
    smd = (mean - centre) / spread
    drifted = essays >= MIN_ESSAYS and abs(smd) > limit + STANDARD_ERRORS / math.sqrt(essays)
    return Shift(mean, centre, smd, drifted)


def _rise(rate: float, training_rate: float, essays: int) -> Shift:
    limit = training_rate + ADVISORY_RISE_LIMIT
    noise = STANDARD_ERRORS * math.sqrt(max(limit * (1 - limit), 0) / essays)
    spread = math.sqrt(training_rate * (1 - training_rate))
    smd = (rate - training_rate) / spread if spread else None
    return Shift(rate, training_rate, smd, essays >= MIN_ESSAYS and rate > limit + noise)


def _warnings(score: Shift, advisory_rate: Shift, features: dict[str, Shift]) -> tuple[str, ...]:
    warnings = []
    if score.drifted:
        warnings.append(
            f"The mean score is {score.mean:.2f}, against {score.training_mean:.2f} in training."
        )
    if advisory_rate.drifted:
        warnings.append(
            f"{advisory_rate.mean:.1%} of scored essays have an advisory, "
            f"against {advisory_rate.training_mean:.1%} in training."
        )
    if moved := [name for name, shift in by_shift(features) if shift.drifted]:
        named, more = ", ".join(moved[:FEATURES_NAMED]), len(moved) - FEATURES_NAMED
        named += f" and {more} more" if more > 0 else ""
        warnings.append(f"These features are far from their training means: {named}.")
    return tuple(warnings)


def overview(
    policy: Policy,
    model: ModelCard,
    scale_of: Callable[[str | None], Scale],
    tallies: Mapping[str | None, Tally],
    sections: Sequence[Section],
    released_at: datetime | None,
) -> Overview:
    total = combine(tallies.values())
    # Release 0.1.0's client refuses a whole status if it has a reason that is new to it.
    listed = (section for section in sections if section.size or section.reason != "unscorable")
    queue = {section.reason: section.size for section in listed}

    # A generic model has one set of training essays, so single prompts would differ by chance.
    groups: dict[tuple[str | None, Scale], list[Tally]] = defaultdict(list)
    for prompt_id, tally in tallies.items():
        if tally.scored:
            groups[None if model.generic else prompt_id, scale_of(prompt_id)].append(tally)
    compared = [
        (prompt_id, scale, combine(members), training)
        for (prompt_id, scale), members in groups.items()
        if (training := model.summary(prompt_id))
    ]

    return Overview(
        policy=policy,
        review=ReviewProgress(
            sum(queue.values()), queue, total.bases, total.advisories, released_at
        ),
        distribution=tuple(distribution(*group) for group in compared),
        drift=tuple(drift(*group) for group in compared),
        agreement=tuple(
            running_agreement(prompt_id, tally.scored, tally.rated, tally.rated_sample)
            for prompt_id, tally in tallies.items()
            if tally.rated.n
        ),
    )
