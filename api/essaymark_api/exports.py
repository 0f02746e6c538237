"""A run's results as one download, in flat memory."""

import codecs
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Sequence
from functools import partial
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any, Literal
from urllib.parse import quote

from fastapi.responses import StreamingResponse
from msgspec.structs import replace
from sqlalchemy import Connection

from essaymark import files
from essaymark.files import writing
from essaymark.files.layout import Record
from essaymark_api.dependencies import Resources
from essaymark_store import results, runs
from essaymark_store.results import EVERY_ESSAY, ResultFilter, StoredResult
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run

Format = Literal["csv", "jsonl"]
ResultFormat = Literal["csv", "jsonl", "xlsx"]

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
PAGE_ROWS = 500
PAGE_ROWS_WITH_TEXT = 100
CHUNK_BYTES = 1 << 18


def export(
    service: Resources,
    run: Run,
    format: ResultFormat,
    scope: ResultFilter = EVERY_ESSAY,
    columns: Sequence[str] = (),
) -> StreamingResponse:
    """Blocks on the database: call it from a thread."""
    with service.engine.begin() as connection:
        layout, total = layout_of(connection, run), runs.total(connection, run)
    selection = files.Selection.of(columns, layout.choices, text=scope.text)
    pages = _pages(service, run, replace(scope, text=selection.text))
    if format == "jsonl" and not columns:
        return download((b"".join(map(_line, page)) for page in pages), run.administration, format)
    header, rows = selection.table(layout, (_record(entry) for page in pages for entry in page))
    if format == "csv":
        return download(files.csv_chunks(header, rows), run.administration, format)
    if format == "jsonl":
        lines = writing.json_rows(header, rows)
        chunks = iter(lambda: b"".join(islice(lines, PAGE_ROWS_WITH_TEXT)), b"")
        return download(chunks, run.administration, format)
    if total >= writing.EXCEL_ROWS and not (scope.status or scope.prompt_id):
        raise writing.too_long_for_a_sheet()
    spool = TemporaryFile()  # noqa: SIM115 (closed once it has been sent)
    writing.write_workbook(spool, header, rows, list(selection.columns.values()))
    return download(sent(spool), run.administration, format)


def layout_of(connection: Connection, run: Run) -> files.Layout:
    ledger, inputs = Ledger(connection, run), results.input_columns(connection, run)
    return files.Layout(ledger.model.traits, ledger.model.groups, inputs, ledger.has_levels)


def _pages(service: Resources, run: Run, scope: ResultFilter) -> Iterator[list[StoredResult]]:
    # A transaction a page: a slow reader then holds no connection, and does not stall vacuuming.
    limit = PAGE_ROWS_WITH_TEXT if scope.text else PAGE_ROWS
    place = None
    while True:
        with service.engine.begin() as connection:
            page, place = results.page(connection, run, limit, place, scope)
            if not place:
                # Raises if it has been deleted, so that a short download cannot pass for whole.
                runs.by_id(connection, run.id)
        yield page
        if not place:
            return


def _record(entry: StoredResult) -> Record:
    return entry.result, entry.columns, entry.text or ""


def _line(entry: StoredResult) -> bytes:
    document = with_text(entry)
    if entry.columns:
        document = results.extended(document, input=entry.columns)
    return document + b"\n"


def with_text(entry: StoredResult) -> bytes:
    """The result's JSON, with the essay's text if that was read."""
    if entry.text is None:
        return entry.document
    return results.extended(entry.document, text=entry.text)


def download(chunks: Iterator[bytes], stem: str, format: ResultFormat) -> StreamingResponse:
    headers = attachment(f"{stem}.{format}")
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])


def for_excel(response: StreamingResponse) -> StreamingResponse:
    """A CSV gains a byte order mark, without which Excel garbles its accents."""

    async def marked(chunks: AsyncIterable[Any]) -> AsyncIterator[bytes]:
        yield codecs.BOM_UTF8
        async for chunk in chunks:
            yield chunk

    if response.media_type == MEDIA_TYPES["csv"]:
        response.body_iterator = marked(response.body_iterator)
    return response


def sent(spool: IO[bytes]) -> Iterator[bytes]:
    with spool:
        spool.seek(0)
        yield from iter(partial(spool.read, CHUNK_BYTES), b"")


def attachment(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
