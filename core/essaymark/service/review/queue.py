"""The order of the review queue, and how much of each need it holds."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from essaymark.service.review.policy import Policy
from essaymark.service.review.standing import Need, Reason
from essaymark.service.review.tally import Tally


class Section(Struct, frozen=True):
    """A stretch of the essays with one need, taken in the order of their priority."""

    reason: Reason
    need: Need
    size: int
    start: int = 0


def sections(policy: Policy, tally: Tally) -> list[Section]:
    """What awaits a person, from first to last.

    The least certain essays are not marked as such. They are whichever routine essays the share
    still has room for, so later waves of essays compete with earlier ones.
    """
    waiting = tally.needs
    budget = math.floor(round(policy.review_share * tally.scored, 6))
    room = max(budget - tally.within_share, 0)
    everyone = policy.kind != "machine"
    # The sample has first call on the share, even if the least certain have already spent it.
    sample = waiting.get("sample", 0)
    if not everyone:
        sample = min(sample, max(budget - tally.rated_sample.n, 0))
    routine = waiting.get("routine", 0)
    uncertain = min(routine, max(room - sample, 0))
    return [
        Section("welfare", "welfare", waiting.get("welfare", 0)),
        Section("unscorable", "unscorable", waiting.get("unscorable", 0)),
        Section("flagged", "flagged", waiting.get("flagged", 0)),
        Section("discrepancy", "discrepancy", waiting.get("discrepancy", 0)),
        Section("uncertain", "routine", uncertain),
        Section("sample", "sample", sample),
        Section("first_rating", "routine", routine - uncertain if everyone else 0, uncertain),
    ]


def window(queue: Sequence[Section], offset: int, limit: int) -> Iterator[Section]:
    """The parts of the sections that hold `limit` essays from `offset` on."""
    for section in queue:
        skipped = min(offset, section.size)
        size = min(section.size - skipped, limit)
        if size:
            yield Section(section.reason, section.need, size, section.start + skipped)
        offset -= skipped
        limit -= size
