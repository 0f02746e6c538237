"""A file on its way through the service: sent in batches, and collected in its own order.

Only a batch is ever in memory. What the output needs of each row waits in a temporary file.
"""

import math
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace as changed

from essaymark.errors import NotFoundError
from essaymark.files import EssayFile, EssayRow, Rejection
from essaymark.files.layout import Record
from essaymark.records.prompts import Prompt
from essaymark.records.results import FINAL_STATUSES, Result
from essaymark.service.client import Client
from essaymark.service.protocol import Receipt, StoredRow
from essaymark.system.processes import Progress
from essaymark_cli.console import warn

ROWS_COLLECTED_TOGETHER = 200
WAIT_SECONDS = 2
"""How long the progress bar may stand still."""
STALLED_SECONDS = 60


class SentRow(Struct, frozen=True, array_like=True):
    row: int
    essay_id: str
    prompt_id: str | None
    columns: dict[str, str]
    rejected_for: str | None
    duplicate: bool

    def rejection(self, reason: str) -> Rejection:
        return Rejection(self.row, reason, self.essay_id, self.prompt_id, self.columns)


class Submission:
    def __init__(self, client: Client, administration: str, rows: int, progress: Progress) -> None:
        self._client = client
        self._administration = administration
        self._rows = rows
        self._progress = progress
        self.accepted = self.duplicate = self.updated = self.rejected = 0
        self.notes: dict[str, None] = {}
        self.kept = False
        """Whether the administration exists: rejected rows alone make none."""
        self._finished, self._warn_at = -1, math.inf

    def __enter__(self) -> Self:
        self._sent = tempfile.TemporaryFile()
        return self

    def __exit__(self, *exception: object) -> None:
        self._sent.close()

    def send(
        self,
        file: EssayFile,
        model: str | None,
        prompts: Mapping[str, Prompt] | None,
        replace: bool,
    ) -> None:
        """Workers start on the first batch while the others are still being sent."""
        for rows, receipt in self._client.submit_batches(
            self._administration, file, model=model, prompts=prompts, replace=replace
        ):
            self.accepted += receipt.accepted
            self.duplicate += receipt.duplicate
            self.updated += len(receipt.updated)
            self.rejected += len(receipt.rejected)
            self.notes.update(dict.fromkeys(receipt.notes))
            self.kept = receipt.number is not None
            self._sent.write(msgspec.json.Encoder().encode_lines(_sent(rows, receipt)))
            self._progress("Sending", self.accepted + self.duplicate + self.rejected, self._rows)

    def duplicates(self) -> Iterator[StoredRow]:
        return (StoredRow(row.row, row.essay_id) for row in self._sent_rows() if row.duplicate)

    def rejections(self) -> Iterator[Rejection]:
        return (row.rejection(row.rejected_for) for row in self._sent_rows() if row.rejected_for)

    def collect(self, *, wait: bool) -> Iterator[Record]:
        """A record for every row, each as soon as it is final, or as it stands without `wait`."""
        rows, collected = self._sent_rows(), 0
        while batch := list(islice(rows, ROWS_COLLECTED_TOGETHER)):
            wanted = list({row.essay_id: None for row in batch if not row.rejected_for})
            results: dict[str, Result | None] = {}
            while wanted:
                results.update(zip(wanted, self._lookup(wanted, wait), strict=True))
                wanted = [essay_id for essay_id in wanted if wait and _is_open(results[essay_id])]
                self._note_progress(collected + len(batch) - len(wanted))
            collected += len(batch)
            for row in batch:
                result = None if row.rejected_for else results[row.essay_id]
                yield result or self._rejected(row), row.columns

    def _note_progress(self, finished: int) -> None:
        self._progress("Scoring", finished, self._rows)
        now = time.monotonic()
        if finished != self._finished:
            self._finished, self._warn_at = finished, now + STALLED_SECONDS
        elif now > self._warn_at:
            self._warn_at = math.inf
            warn("Nothing has been scored for a minute. `essaymark doctor` checks the workers.")

    def _lookup(self, essay_ids: list[str], wait: bool) -> tuple[Result | None, ...]:
        try:
            return self._client.lookup(self._administration, essay_ids, wait=wait * WAIT_SECONDS)
        except NotFoundError as error:
            raise NotFoundError(
                f"{self._administration} was deleted while it was scored."
            ) from error

    def _rejected(self, row: SentRow) -> Result:
        result = row.rejection(row.rejected_for or "the essay has been deleted").result()
        return changed(result, administration=self._administration)

    def _sent_rows(self) -> Iterator[SentRow]:
        self._sent.seek(0)
        return map(msgspec.json.Decoder(SentRow).decode, self._sent)


def _sent(rows: Iterable[EssayRow | Rejection], receipt: Receipt) -> Iterator[SentRow]:
    reasons = {refused.row: refused.reason for refused in receipt.rejected}
    # A row with no ID may be stored under the one that an earlier file gave it.
    stored = {each.row: each.essay_id for each in (*receipt.duplicates, *receipt.replaced)}
    stored |= {each.row: each.essay_id for each in receipt.rejected if each.essay_id}
    duplicates = {each.row for each in receipt.duplicates}
    for row in rows:
        own = row if isinstance(row, Rejection) else row.essay
        essay_id, reason = stored.get(row.row, own.essay_id), reasons.get(row.row)
        yield SentRow(row.row, essay_id, own.prompt_id, row.columns, reason, row.row in duplicates)


def _is_open(result: Result | None) -> bool:
    return result is not None and result.status not in FINAL_STATUSES
