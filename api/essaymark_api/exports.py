"""Downloads, in flat memory: results, the review queue, ratings and the essays that moved."""

import codecs
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence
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
from essaymark.service.review import sheets
from essaymark_api.resources import Resources
from essaymark_store import results, runs, trainings
from essaymark_store.results import EVERY_ESSAY, ResultFilter, StoredResult
from essaymark_store.review import comparison, history, queue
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


def export_results(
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
        return _download((b"".join(map(_line, page)) for page in pages), run.administration, format)
    header, rows = selection.table(layout, (_record(entry) for page in pages for entry in page))
    if format == "csv":
        return _download(files.csv_chunks(header, rows), run.administration, format)
    if format == "jsonl":
        lines = writing.json_rows(header, rows)
        chunks = iter(lambda: b"".join(islice(lines, PAGE_ROWS_WITH_TEXT)), b"")
        return _download(chunks, run.administration, format)
    if total >= writing.EXCEL_ROWS and not (scope.status or scope.prompt_id):
        raise writing.too_long_for_a_sheet()
    names = list(selection.columns.values())
    return _download(
        _spooled(writing.write_workbook, header, rows, names), run.administration, format
    )


def export_queue(connection: Connection, run: Run, format: Format, text: bool) -> StreamingResponse:
    entries = queue.whole(connection, run, text=text)
    return _export(entries, sheets.queue_sheet(entries, text=text), run, "queue", format)


def export_blind_queue(connection: Connection, run: Run) -> StreamingResponse:
    sheet = sheets.queue_sheet(queue.whole(connection, run, text=False))
    return _export((), sheets.without_machine_scores(sheet), run, "queue", "csv")


def export_sheet(
    connection: Connection, run: Run, format: Format, rater: str | None
) -> StreamingResponse:
    header, rows = queue.sheet(connection, run, rater)
    records = (dict(zip(header, row, strict=True)) for row in rows)
    return _export(records, (header, rows), run, "to-rate", format)


def export_ratings(
    connection: Connection, run: Run, format: Format, former: bool = False
) -> StreamingResponse:
    ratings = history.all_ratings(connection, run, former=former)
    return _export(ratings, sheets.ratings_sheet(ratings, former=former), run, "ratings", format)


def export_rated_essays(connection: Connection, run: Run) -> StreamingResponse:
    lines = map(writing.json_line, trainings.rated_essays(connection, run))
    return _download(_spooled(_write, lines), f"{run.administration}-rated", "jsonl")


def export_moved(
    connection: Connection, run: Run, format: ResultFormat, numbers: Sequence[int]
) -> StreamingResponse:
    moved = comparison.moved_essays(connection, run, numbers)
    return _export(moved, sheets.moved_sheet(moved), run, "moved", format)


def _export(
    records: Iterable[object], sheet: sheets.Sheet, run: Run, what: str, format: ResultFormat
) -> StreamingResponse:
    """The records as JSON lines, or else their sheet. Either is read whole, since raters go on."""
    if format == "xlsx":
        chunks = _spooled(writing.write_workbook, *sheet)
    else:
        lines = files.csv_chunks(*sheet) if format == "csv" else map(writing.json_line, records)
        chunks = _spooled(_write, lines)
    return _download(chunks, f"{run.administration}-{what}", format)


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


def _download(chunks: Iterator[bytes], stem: str, format: ResultFormat) -> StreamingResponse:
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


def _spooled(write: Callable[..., object], *content: object) -> Iterator[bytes]:
    """Written at one go, it waits on disk, where a slow reader holds no database connection."""
    spool = TemporaryFile()  # noqa: SIM115 (closed once it has been sent)
    write(spool, *content)
    return _sent(spool)


def _write(spool: IO[bytes], chunks: Iterable[bytes]) -> None:
    spool.writelines(chunks)


def _sent(spool: IO[bytes]) -> Iterator[bytes]:
    with spool:
        spool.seek(0)
        yield from iter(partial(spool.read, CHUNK_BYTES), b"")


def attachment(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
