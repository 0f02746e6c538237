"""From an administration's tallies to its status, in a time that ignores the number of essays."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from essaymark.model.card import ModelCard
from essaymark.prompts import Scale
from essaymark.review.agreement import running_agreement
from essaymark.review.documents import Overview, ReviewProgress
from essaymark.review.drift import distribution, drift
from essaymark.review.policy import Policy
from essaymark.review.queue import Section
from essaymark.review.tally import Tally, combine


def overview(
    policy: Policy,
    model: ModelCard,
    scale_of: Callable[[str | None], Scale],
    tallies: Mapping[str | None, Tally],
    sections: Sequence[Section],
    released_at: datetime | None,
) -> Overview:
    total = combine(tallies.values())
    queue = {section.reason: section.size for section in sections}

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
