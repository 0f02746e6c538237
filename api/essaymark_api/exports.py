"""A run's results as one download, in flat memory."""

from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from essaymark import files
from essaymark_api.dependencies import Resources
from essaymark_store import documents, models, results, runs
from essaymark_store.results import Entry
from essaymark_store.runs import Run

Format = Literal["csv", "jsonl"]

MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}
PAGE_ROWS = 500


def export(
    service: Resources, run: Run, format: Format, status: str | None = None
) -> StreamingResponse:
    """Blocks on the database: call it from a thread."""
    pages = _pages(service, run, status)
    if format == "jsonl":
        chunks = (b"".join(map(_line, page)) for page in pages)
        return download(chunks, run.administration, format)
    with service.engine.begin() as connection:
        model = models.card(connection, run.pins.model)
        layout = files.Layout(model.traits, model.groups, results.input_columns(connection, run))
    rows = (layout.row(entry.result, entry.columns) for page in pages for entry in page)
    return download(files.csv_chunks(layout.header, rows), run.administration, format)


def _pages(service: Resources, run: Run, status: str | None) -> Iterator[list[Entry]]:
    # A transaction a page: a slow reader then holds no connection, and does not stall vacuuming.
    after = 0
    while True:
        with service.engine.begin() as connection:
            page = results.page(connection, run, after=after, limit=PAGE_ROWS, status=status)
            if not page:
                # Raises if it has been deleted, so that a short download cannot pass for whole.
                runs.by_id(connection, run.id)
                return
        yield page
        after = page[-1].key


def _line(entry: Entry) -> bytes:
    if entry.columns:
        return documents.extended(entry.document, input=entry.columns) + b"\n"
    return entry.document + b"\n"


def download(chunks: Iterator[bytes], stem: str, format: Format) -> StreamingResponse:
    headers = attachment(f"{stem}.{format}")
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])


def attachment(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
