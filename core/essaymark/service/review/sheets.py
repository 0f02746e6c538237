"""Review's records as flat tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from essaymark.files import Cell
from essaymark.records.prompts import Scale
from essaymark.service.review.documents import MovedEssay, QueueEntry, StoredRating
from essaymark.service.review.standing import WELFARE

Sheet = tuple[Sequence[str], Iterator[Sequence[Cell]]]

TRAIT_PREFIX = "trait_"
BLIND_HEADER = ("essay_id", "revision", "prompt_id", "note", "text", "scale", "rater", "score")


def ratings_sheet(ratings: Iterable[StoredRating], *, former: bool = False) -> Sheet:
    """`score` holds what the rater wrote, so that the sheet can be sent as ratings again."""
    header = (
        *("essay_id", "revision", "rater", "trait", "score", "reason", "rated_at"),
        *("note", "key", "upload", "spare"),
        *(("ended", "ended_at", "ended_by", "ended_reason") if former else ()),
    )
    fields = ["given" if name == "score" else name for name in header]
    return header, (_cells(rating, fields) for rating in ratings)


def moved_sheet(essays: Iterable[MovedEssay]) -> Sheet:
    header = MovedEssay.__struct_fields__
    return header, (_cells(essay, header) for essay in essays)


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


def without_machine_scores(sheet: Sheet) -> Sheet:
    header, rows = sheet
    kept = [i for i, name in enumerate(header) if name not in ("machine_score", "uncertainty")]
    return [header[i] for i in kept], ([row[i] for i in kept] for row in rows)


def blind_sheet(
    entries: Iterable[QueueEntry],
    scale_of: Callable[[str | None], Scale],
    traits: Sequence[str],
    rater: str | None,
) -> Sheet:
    """For raters to fill in and send back as ratings. The entries must carry their texts."""
    header = (*BLIND_HEADER, *(TRAIT_PREFIX + trait for trait in traits))
    return header, (
        [
            *(entry.essay_id, entry.revision, entry.prompt_id),
            *(WELFARE if entry.reason == WELFARE else None, entry.text),
            *(str(scale_of(entry.prompt_id)), rater, None),
            *(None for _ in traits),
        ]
        for entry in entries
    )


def _cells(record: Struct, fields: Sequence[str]) -> list[Cell]:
    values = (getattr(record, name) for name in fields)
    return [value.isoformat() if isinstance(value, datetime) else value for value in values]
