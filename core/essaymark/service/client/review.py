"""The client's methods for ratings, policies, the review queue and release."""

import math
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from essaymark.errors import InputError
from essaymark.records.prompts import Prompt
from essaymark.records.results import Result
from essaymark.service.client.transport import Transport, administration_path, essay_path, segment
from essaymark.service.protocol import Affected, RatingReceipt, ReceiptPage, RejectedRow
from essaymark.service.review.documents import (
    Action,
    Comparison,
    Concern,
    Holder,
    MovedEssay,
    NewRating,
    QueueEntry,
    RatedText,
    RatingUpload,
    Saved,
    StoredRating,
)
from essaymark.service.review.policy import Policy
from essaymark.system.processes import Progress, silent

if TYPE_CHECKING:
    from essaymark.evaluation import Evaluation

RATINGS_PER_REQUEST = 5000


class Reviewing(Transport):
    def add_ratings(
        self,
        administration: str,
        ratings: Iterable[NewRating | RejectedRow],
        progress: Progress = silent,
        *,
        source: str | None = None,
    ) -> RatingReceipt:
        """Send any number of ratings as one upload. Sending them again does no harm."""
        path = f"{administration_path(administration)}/ratings"
        upload = {"source": source, "token": secrets.token_hex()}
        total = RatingReceipt(administration, 0, 0, ())
        rejected: list[RejectedRow] = []
        numbered = enumerate(ratings, 1)
        while (batch := list(islice(numbered, RATINGS_PER_REQUEST))) or not total.rows:
            rejected += (entry for _, entry in batch if isinstance(entry, RejectedRow))
            sent = [
                replace(entry, row=entry.row or place)
                for place, entry in batch
                if isinstance(entry, NewRating)
            ]
            body = {"ratings": sent, **upload}
            receipt = self.call(RatingReceipt, "POST", path, json=body, repeatable=True)
            if not batch:
                return receipt
            rejected += receipt.rejected
            total = replace(
                receipt,
                accepted=total.accepted + receipt.accepted,
                duplicate=total.duplicate + receipt.duplicate,
                spare=total.spare + receipt.spare,
                beyond=total.beyond + receipt.beyond,
                rows=batch[-1][0],
            )
            progress("Sending ratings", total.rows, None)
        return replace(total, rejected=tuple(sorted(rejected, key=lambda rejection: rejection.row)))

    def add_ratings_file(
        self, administration: str, path: Path | str, progress: Progress = silent, **columns: Any
    ) -> RatingReceipt:
        """`columns` are the fields of a `RatingReading`, for those that have unusual names."""
        from essaymark import files
        from essaymark.service.review.rating_file import RatingFile, RatingReading

        receipts = self.call(ReceiptPage, "GET", f"{administration_path(administration)}/receipts")
        # Read to the end first, so that a file which breaks halfway stores nothing.
        with files.open_source(Path(path)) as source:
            file = RatingFile(source, RatingReading(**columns), receipts.id_columns())
            entries = list(file)
        name = Path(source.name).name.encode(errors="replace").decode()
        return file.account(self.add_ratings(administration, entries, progress, source=name))

    def ratings(self, administration: str, *, former: bool = False) -> Iterator[StoredRating]:
        """With `former`, also what has since been corrected or voided."""
        params = {"format": "jsonl", "former": former}
        lines = self.lines(f"{administration_path(administration)}/ratings", params)
        return map(msgspec.json.Decoder(StoredRating).decode, lines)

    def rated_essays(self, administration: str) -> Iterator[RatedText]:
        lines = self.lines(f"{administration_path(administration)}/rated-essays", {})
        return map(msgspec.json.Decoder(RatedText).decode, lines)

    def prompts(self, administration: str) -> dict[str, Prompt]:
        """Those that its essays answer, with the scales that raters are held to."""
        listed = self.call(list[Prompt], "GET", f"{administration_path(administration)}/prompts")
        return {prompt.prompt_id: prompt for prompt in listed}

    def rating_uploads(self, administration: str) -> list[RatingUpload]:
        path = f"{administration_path(administration)}/ratings/uploads"
        return self.call(list[RatingUpload], "GET", path)

    def correct_rating(
        self,
        administration: str,
        essay_id: str,
        score: float | str | None = None,
        *,
        rater: str | None = None,
        traits: Mapping[str, float] | None = None,
        reason: str | None = None,
        revision: int | None = None,
    ) -> Saved:
        """By default the key's own rating. Another rater's takes an admin, and a reason."""
        _check_finite(score, *(traits or {}).values())
        body = {"essay_id": essay_id, "score": score, "rater": rater, "traits": traits or {}}
        body |= {"reason": reason, "revision": revision}
        path = f"{administration_path(administration)}/ratings/correct"
        return self.call(Saved, "POST", path, json=body)

    def void_rating(self, administration: str, essay_id: str, rater: str, reason: str) -> Result:
        path = f"{administration_path(administration)}/ratings/void"
        body = {"essay_id": essay_id, "rater": rater, "reason": reason}
        return self.call(Result, "POST", path, json=body)

    def void_upload(self, administration: str, upload: int, reason: str) -> Action:
        path = f"{administration_path(administration)}/ratings/uploads/{upload}/void"
        return self.call(Action, "POST", path, json={"reason": reason})

    def policy(self, administration: str) -> Policy:
        return self.call(Policy, "GET", f"{administration_path(administration)}/policy")

    def set_policy(self, administration: str, policy: Policy) -> Policy:
        path = f"{administration_path(administration)}/policy"
        return self.call(Policy, "PUT", path, json=policy, repeatable=True)

    def review_queue(self, administration: str, *, text: bool = False) -> Iterator[QueueEntry]:
        path = f"{administration_path(administration)}/review-queue"
        lines = self.lines(path, {"format": "jsonl", "text": text})
        return map(msgspec.json.Decoder(QueueEntry).decode, lines)

    def rating_sheet(
        self, administration: str, rater: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """The rows of the sheet for raters, or for this one rater."""
        path = f"{administration_path(administration)}/review-queue"
        lines = self.lines(path, {"format": "jsonl", "blind": True, "rater": rater})
        return map(msgspec.json.decode, lines)

    def holders(self, administration: str) -> list[Holder]:
        return self.call(list[Holder], "GET", f"{administration_path(administration)}/assignments")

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
        self,
        essay_id: str,
        score: float | None,
        reason: str,
        administration: str | None = None,
        *,
        revision: int | None = None,
    ) -> Result:
        """Set an essay's final score; a score of None withdraws the override."""
        _check_finite(score)
        return self.call(
            Result,
            "POST",
            f"{essay_path(essay_id)}/override",
            params={"administration": administration},
            json={"score": score, "reason": reason, "revision": revision},
        )

    def concerns(self, administration: str) -> list[Concern]:
        """The open ones first."""
        return self.call(list[Concern], "GET", f"{administration_path(administration)}/concerns")

    def raise_concern(self, administration: str, essay_id: str, note: str | None = None) -> Concern:
        path, body = f"{administration_path(administration)}/concerns", {"essay_id": essay_id}
        return self.call(Concern, "POST", path, json={**body, "note": note}, repeatable=True)

    def close_concerns(self, administration: str, essay_id: str, note: str) -> list[Concern]:
        """Returns the essay's concerns."""
        path = f"{administration_path(administration)}/concerns/close"
        return self.call(list[Concern], "POST", path, json={"essay_id": essay_id, "note": note})

    def actions(self, administration: str) -> list[Action]:
        """What has been done to the administration as a whole, and by which key."""
        return self.call(list[Action], "GET", f"{administration_path(administration)}/history")

    def compare(
        self, administration: str, runs: Sequence[int] = (), *, by: Sequence[str] = ()
    ) -> Comparison:
        """What differs between two runs; by default, what the latest rescore changed."""
        path = f"{administration_path(administration)}/comparison"
        return self.call(Comparison, "GET", path, params={"runs": list(runs), "by": list(by)})

    def moved_essays(self, administration: str, runs: Sequence[int] = ()) -> Iterator[MovedEssay]:
        path = f"{administration_path(administration)}/comparison"
        lines = self.lines(path, {"format": "jsonl", "runs": list(runs)})
        return map(msgspec.json.Decoder(MovedEssay).decode, lines)

    def release(
        self, administration: str, *, force: bool = False, note: str | None = None
    ) -> Action:
        """Lock the final scores. With `force`, even if some are missing or a concern is open."""
        path = f"{administration_path(administration)}/release"
        return self.call(Action, "POST", path, json={"force": force, "note": note})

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


def _check_finite(*scores: float | str | None) -> None:
    """JSON would turn these into null, which means something else."""
    for score in scores:
        if isinstance(score, float) and not math.isfinite(score):
            raise InputError(f"The score {score} is not a number.")
