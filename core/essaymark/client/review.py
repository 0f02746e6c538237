"""The client's methods for ratings, policies and the review queue."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from essaymark.client.transport import Transport, administration_path, essay_path, segment
from essaymark.errors import InputError
from essaymark.progress import Progress, silent
from essaymark.protocol import Affected, Receipt, RejectedRow
from essaymark.results import Result
from essaymark.review.documents import NewRating, QueueEntry, StoredRating
from essaymark.review.policy import Policy

if TYPE_CHECKING:
    from essaymark.evaluation import Evaluation

RATINGS_PER_REQUEST = 5000


class Reviewing(Transport):
    def add_ratings(
        self,
        administration: str,
        ratings: Iterable[NewRating | RejectedRow],
        progress: Progress = silent,
    ) -> Receipt:
        """Send any number of ratings, a batch at a time. Sending them again does no harm."""
        path = f"{administration_path(administration)}/ratings"
        accepted = duplicate = 0
        rejected: list[RejectedRow] = []
        numbered = enumerate(ratings, 1)
        while batch := list(islice(numbered, RATINGS_PER_REQUEST)):
            rejected += (entry for _, entry in batch if isinstance(entry, RejectedRow))
            sent = [
                replace(entry, row=entry.row or place)
                for place, entry in batch
                if isinstance(entry, NewRating)
            ]
            receipt = self.call(Receipt, "POST", path, json={"ratings": sent}, repeatable=True)
            accepted += receipt.accepted
            duplicate += receipt.duplicate
            rejected += receipt.rejected
            progress("Sending ratings", batch[-1][0], None)
        rejected.sort(key=lambda rejection: rejection.row)
        return Receipt(administration, accepted, duplicate, tuple(rejected))

    def ratings(self, administration: str) -> Iterator[StoredRating]:
        lines = self.lines(f"{administration_path(administration)}/ratings", {"format": "jsonl"})
        return map(msgspec.json.Decoder(StoredRating).decode, lines)

    def policy(self, administration: str) -> Policy:
        return self.call(Policy, "GET", f"{administration_path(administration)}/policy")

    def set_policy(self, administration: str, policy: Policy) -> Policy:
        path = f"{administration_path(administration)}/policy"
        return self.call(Policy, "PUT", path, json=policy, repeatable=True)

    def review_queue(self, administration: str, *, text: bool = False) -> Iterator[QueueEntry]:
        path = f"{administration_path(administration)}/review-queue"
        lines = self.lines(path, {"format": "jsonl", "text": text})
        return map(msgspec.json.Decoder(QueueEntry).decode, lines)

    def give(self, administration: str, rater: str, essays: Sequence[str] | int) -> Affected:
        """Give a rater these essays, or this many from the head of the queue."""
        which = {"count": essays} if isinstance(essays, int) else {"essay_ids": essays}
        path = f"{administration_path(administration)}/assignments"
        return self.call(Affected, "POST", path, json={"rater": rater, **which})

    def take_back(self, administration: str, rater: str) -> Affected:
        """Return a rater's unrated essays to the queue."""
        path = f"{administration_path(administration)}/assignments/{segment(rater)}"
        return self.call(Affected, "DELETE", path)

    def override(
        self, essay_id: str, score: float | None, reason: str, administration: str | None = None
    ) -> Result:
        """Set an essay's final score; a score of None withdraws the override."""
        if score is not None and not math.isfinite(score):
            raise InputError(f"The score {score} is not a number.")
        return self.call(
            Result,
            "POST",
            f"{essay_path(essay_id)}/override",
            params={"administration": administration},
            json={"score": score, "reason": reason},
        )

    def evaluation(
        self,
        administration: str,
        *,
        by: Sequence[str] = (),
        trait: str | None = None,
        sample: bool = False,
    ) -> "Evaluation":
        from essaymark.evaluation import Evaluation

        path = f"{administration_path(administration)}/evaluation"
        params = {"by": list(by), "trait": trait, "sample": sample}
        return self.call(Evaluation, "GET", path, params=params)
