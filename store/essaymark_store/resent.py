"""Knowing an essay when a file brings it again, though it has no ID of its own or was deleted.

A made ID comes from its first file's hash, so once that file has grown or been mended only the text
can tell. Writers may share a text, so each stored essay stands for one row at most.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row, select, text
from sqlalchemy.dialects.postgresql import insert

from essaymark.files import EssayRow
from essaymark_store.database import among, encoded
from essaymark_store.runs import Run
from essaymark_store.tables import MADE_ID, TEXT_HASH, essays, tombstones

DISTINCTIVE_CHARACTERS = 100
"""Many writers leave a shorter text alike: none, or "I don't know"."""

_MADE_ID = re.compile(MADE_ID)
# A submission outgrows the planner's statistics. "+ 0" and "OFFSET 0" leave it only the plan that
# looks each text, and then each ID, up in its own index. Where thousands share a text, one with
# each row's prompt and cells comes first, since the file may have been sorted anew.
_CANDIDATES = text(f"""
SELECT wanted.hash, found.essay_id, found.prompt_id, found.columns
FROM unnest(CAST(:hashes AS text[]), CAST(:limits AS int[])) AS wanted (hash, most), LATERAL (
    SELECT essay_id, prompt_id, columns FROM essays
    WHERE administration_id = :administration AND {TEXT_HASH} = wanted.hash
        AND essay_id ~ '{MADE_ID}' AND NOT superseded AND NOT starts_with(essay_id, :own_file)
        AND NOT EXISTS (
            SELECT FROM receipt_rows AS taken
            WHERE taken.essay_id = essays.essay_id AND taken.administration_id + 0 = :administration
                AND taken.receipt + 0 = :receipt AND taken.row + 0 < :first_row
            OFFSET 0
        )
    ORDER BY row_number() OVER (PARTITION BY concat(prompt_id, columns) ORDER BY id)
        <= CAST(CAST(:counts AS jsonb) -> concat(wanted.hash, prompt_id, columns) AS int)
        IS NOT TRUE, id
    LIMIT wanted.most
) AS found
""")
SPARE_CANDIDATES = 1000


def is_made(essay_id: str) -> bool:
    return bool(_MADE_ID.match(essay_id))


def text_hash(essay_text: str) -> str:
    """As `TEXT_HASH`. Saving a file again may change its line endings, and trim its cells."""
    trimmed = essay_text.replace("\r", "").strip(" \t\n")
    return hashlib.md5(trimmed.encode(), usedforsecurity=False).hexdigest()


def leave_tombstones(connection: Connection, run: Run, essay_id: str) -> None:
    """So that sending its file again does not bring the essay back. Call it before the deletion."""
    marks = [essay_id]
    if is_made(essay_id):
        # Once its file has grown, the essay would come back under another ID.
        texts = select(essays.c.text).where(run.owns(essays), essays.c.essay_id == essay_id)
        marks += filter(None, map(_text_mark, connection.scalars(texts)))
    rows = [{"tenant_id": run.tenant_id, "digest": _digest(run, mark)} for mark in marks]
    connection.execute(insert(tombstones).on_conflict_do_nothing(), rows)


def deleted_ids(connection: Connection, run: Run, rows: Sequence[EssayRow]) -> set[str]:
    left = select(tombstones.c.digest).where(tombstones.c.tenant_id == run.tenant_id)
    if not (found := set(connection.scalars(left.limit(len(rows) + 1)))):
        return set()
    digests = [
        (_digest(run, mark), row.essay.essay_id)
        for row in rows
        for mark in (row.essay.essay_id, row.unnamed and _text_mark(row.essay.text))
        if mark
    ]
    if len(found) > len(rows):  # Otherwise those are all the tenant's.
        found = set(connection.scalars(left.where(among(tombstones.c.digest, dict(digests)))))
    return {essay_id for digest, essay_id in digests if digest in found}


def _text_mark(essay_text: str) -> str | None:
    """No ID can hold the control character."""
    return f"\x01{text_hash(essay_text)}" if len(essay_text) >= DISTINCTIVE_CHARACTERS else None


def _digest(run: Run, mark: str) -> bytes:
    return hashlib.sha256(f"{run.administration}\0{mark}".encode()).digest()


def changed_columns(stored: Mapping[str, str] | None, sent: Mapping[str, str]) -> list[str]:
    """A column that a row leaves out is not changed."""
    stored = stored or {}
    return [name for name, cell in sent.items() if stored.get(name, "") != cell]


def stored_ids(
    connection: Connection, run: Run, receipt: int, rows: Sequence[EssayRow]
) -> dict[str, str]:
    """For each of these rows that is already stored, its ID there by its ID here."""
    by_hash = defaultdict(list)
    for row in rows:
        by_hash[text_hash(row.essay.text)].append(row)
    made = next((row.essay.essay_id for row in rows if is_made(row.essay.essay_id)), "none-")
    counts = Counter(
        digest + (row.essay.prompt_id or "") + (encoded(row.columns) if row.columns else "")
        for digest, alike in by_hash.items()
        for row in alike
    )
    arguments = {
        "hashes": list(by_hash),
        "limits": [len(alike) + SPARE_CANDIDATES for alike in by_hash.values()],
        "counts": encoded(dict(counts)),
        "administration": run.administration_id,
        "own_file": made.partition("-")[0],
        "receipt": receipt,
        "first_row": rows[0].row,
    }
    candidates: dict[str, dict[str, Row[Any]]] = defaultdict(dict)
    for candidate in connection.execute(_CANDIDATES, arguments):
        candidates[candidate.hash][candidate.essay_id] = candidate

    found: dict[str, str] = {}
    for digest, stored in candidates.items():
        found.update(_take_same(stored, by_hash[digest]))
    # One known text among new ones is a copy by another writer; several are the file, mended.
    distinctive = sum(_is_distinctive(by_hash[digest][0]) for digest in candidates)
    if not (found or distinctive > 1 or distinctive == len(rows)):
        return found
    for digest, stored in candidates.items():
        at_row = {essay_id.rpartition("-")[2]: essay_id for essay_id in reversed(stored)}
        for row in by_hash[digest]:
            if row.essay.essay_id in found or not is_made(row.essay.essay_id):
                continue
            mended = at_row.get(str(row.row))
            if mended not in stored and _is_distinctive(row):
                mended = next(iter(stored), None)
            if mended and stored.pop(mended, None):
                found[row.essay.essay_id] = mended
    return found


def _take_same(stored: dict[str, Row[Any]], rows: list[EssayRow]) -> Iterator[tuple[str, str]]:
    """Pair each row with the first essay that has its prompt and cells, and take that one out."""
    for names, alike in groupby(rows, lambda row: list(row.columns)):
        by_cells = defaultdict(list)
        for essay_id, each in reversed(stored.items()):
            cells = ((each.columns or {}).get(name, "") for name in names)
            by_cells[each.prompt_id, *cells].append(essay_id)
        for row in alike:
            if same := by_cells[row.essay.prompt_id, *row.columns.values()]:
                yield row.essay.essay_id, stored.pop(same.pop()).essay_id


def _is_distinctive(row: EssayRow) -> bool:
    return len(row.essay.text) >= DISTINCTIVE_CHARACTERS
