"""The review queue, the ratings and a comparison's essays as downloads."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from essaymark.files import csv_chunks
from essaymark.files.writing import json_line, write_workbook
from essaymark.service.review.sheets import (
    Sheet,
    moved_sheet,
    queue_sheet,
    ratings_sheet,
    without_machine_scores,
)
from essaymark_api.exports import Format, ResultFormat, download, sent
from essaymark_store import trainings
from essaymark_store.review import comparison, history, queue
from essaymark_store.runs import Run


def export_queue(
    connection: Connection, run: Run, format: Format, *, text: bool = False
) -> StreamingResponse:
    entries = queue.whole(connection, run, text=text)
    return _export(entries, partial(queue_sheet, text=text), f"{run.administration}-queue", format)


def export_blind_queue(connection: Connection, run: Run) -> StreamingResponse:
    sheet = without_machine_scores(queue_sheet(queue.whole(connection, run, text=False)))
    return _spooled(csv_chunks(*sheet), f"{run.administration}-queue", "csv")


def export_sheet(
    connection: Connection, run: Run, format: Format, rater: str | None
) -> StreamingResponse:
    header, rows = queue.sheet(connection, run, rater)
    records = (dict(zip(header, row, strict=True)) for row in rows)
    return _export(records, lambda _: (header, rows), f"{run.administration}-to-rate", format)


def export_ratings(
    connection: Connection, run: Run, format: Format, *, former: bool = False
) -> StreamingResponse:
    ratings = history.all_ratings(connection, run, former=former)
    layout = partial(ratings_sheet, former=former)
    return _export(ratings, layout, f"{run.administration}-ratings", format)


def export_rated_essays(connection: Connection, run: Run) -> StreamingResponse:
    lines = map(json_line, trainings.rated_essays(connection, run))
    return _spooled(lines, f"{run.administration}-rated", "jsonl")


def export_moved(
    connection: Connection, run: Run, format: ResultFormat, numbers: Sequence[int]
) -> StreamingResponse:
    moved = comparison.moved_essays(connection, run, numbers)
    return _export(moved, moved_sheet, f"{run.administration}-moved", format)


def _export(
    records: Iterable[Any], layout: Callable[[Any], Sheet], stem: str, format: ResultFormat
) -> StreamingResponse:
    if format == "xlsx":
        spool = TemporaryFile()  # noqa: SIM115 (closed once it has been sent)
        write_workbook(spool, *layout(records))
        return download(sent(spool), stem, format)
    chunks = csv_chunks(*layout(records)) if format == "csv" else map(json_line, records)
    return _spooled(chunks, stem, format)


def _spooled(chunks: Iterable[bytes], stem: str, format: Format) -> StreamingResponse:
    # The queue moves as raters work, so it is read at one go. It waits on disk, where a slow
    # reader holds no connection to the database.
    spool = TemporaryFile()  # noqa: SIM115 (closed once it has been sent)
    spool.writelines(chunks)
    return download(sent(spool), stem, format)
