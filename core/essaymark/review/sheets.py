"""Ratings and the review queue as flat tables."""

from collections.abc import Iterable, Iterator, Sequence

from essaymark.files import Cell
from essaymark.review.documents import QueueEntry, StoredRating
from essaymark.review.standing import WELFARE

Sheet = tuple[Sequence[str], Iterator[Sequence[Cell]]]


def ratings_sheet(ratings: Iterable[StoredRating]) -> Sheet:
    header = ("essay_id", "revision", "rater", "trait", "score", "reason", "rated_at")
    return header, (
        [*(getattr(rating, name) for name in header[:-1]), rating.rated_at.isoformat()]
        for rating in ratings
    )


def queue_sheet(entries: Iterable[QueueEntry], *, text: bool = False) -> Sheet:
    # Not `score`, which would be taken for a rating if the file came back with raters' names in it.
    header = (
        *("essay_id", "revision", "prompt_id", "reason", "status", "machine_score"),
        *("uncertainty", "advisories", "rated_by", "given_to"),
        *(["text"] if text else []),
    )
    return header, (
        [
            *(entry.essay_id, entry.revision, entry.prompt_id, entry.reason, entry.status),
            *(entry.score, entry.uncertainty, " ".join(entry.advisories)),
            *("; ".join(entry.rated_by), "; ".join(entry.given_to)),
            *([entry.text] if text else []),
        ]
        for entry in entries
    )


def blind_sheet(entries: Iterable[QueueEntry]) -> Sheet:
    """For raters to fill in and send back as ratings. The entries must carry their texts."""
    header = ("essay_id", "revision", "prompt_id", "note", "text", "rater", "score")
    return header, (
        [
            *(entry.essay_id, entry.revision, entry.prompt_id),
            *(WELFARE if entry.reason == WELFARE else None, entry.text, None, None),
        ]
        for entry in entries
    )
