"""The review queue and the ratings as downloads."""

from collections.abc import Callable, Iterable
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from essaymark.files import csv_chunks
from essaymark.files.writing import json_line
from essaymark.review.sheets import Sheet, blind_sheet, queue_sheet, ratings_sheet
from essaymark_api.exports import Format, download, sent
from essaymark_store.review import history, queue
from essaymark_store.runs import Run


def export_queue(
    connection: Connection, run: Run, format: Format, *, text: bool = False, blind: bool = False
) -> StreamingResponse:
    entries = queue.whole(connection, run, text=text or blind)
    if blind:
        return _export(entries, blind_sheet, f"{run.administration}-to-rate", "csv")
    return _export(entries, partial(queue_sheet, text=text), f"{run.administration}-queue", format)


def export_ratings(connection: Connection, run: Run, format: Format) -> StreamingResponse:
    ratings = history.all_ratings(connection, run.administration_id)
    return _export(ratings, ratings_sheet, f"{run.administration}-ratings", format)


def _export(
    records: Iterable[Any], layout: Callable[[Any], Sheet], stem: str, format: Format
) -> StreamingResponse:
    # The queue moves as raters work, so it is read at one go. It waits on disk, where a slow
    # reader holds no connection to the database.
    spool = TemporaryFile()  # noqa: SIM115 (closed once it has been sent)
    spool.writelines(csv_chunks(*layout(records)) if format == "csv" else map(json_line, records))
    return download(sent(spool), stem, format)
