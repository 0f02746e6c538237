"""Tables out: CSV, Excel and JSON lines in which no cell can become a formula."""

import codecs
import csv
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from essaymark.errors import InputError, TooLargeError
from essaymark.files.table import parse_number
from essaymark.system.atomic import replacing

Cell = str | int | float | bool | None

OUTPUT_SUFFIXES = (".csv", ".xlsx", ".jsonl")
CHUNK_CHARACTERS = 1 << 16
EXCEL_ROWS = 1_048_576
EXCEL_DIGITS = 15
EXCEL_CHARACTERS = 32_767
CUT_NOTICE = "… [cut to fit an Excel cell; .csv and .jsonl keep it whole]"

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])id$)|[a-z]I[Dd]$")


def check_output(path: Path) -> None:
    """Refuse now what would fail only after the work is done."""
    if is_stdout(path):
        return
    if path.suffix.lower() not in OUTPUT_SUFFIXES:
        raise InputError(f"Cannot tell how to write {path}. End its name in .csv, .xlsx or .jsonl.")
    check_writable(path)


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file.")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {path}: {nearest} is not a folder that you may write in.")


def is_stdout(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout")


@contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    if is_stdout(path):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    *,
    sources: Sequence[str] = (),
    bom: bool = False,
) -> None:
    """Write in the format that the extension names; `-` is CSV on standard output."""
    check_output(path)
    with open_output(path) as file:
        match path.suffix.lower():
            case ".xlsx":
                write_workbook(file, header, rows, sources)
            case ".jsonl":
                file.writelines(json_rows(header, rows))
            case _:
                file.write(codecs.BOM_UTF8 if bom else b"")
                file.writelines(csv_chunks(header, rows))


def write_records(path: Path, records: Sequence[Mapping[str, Cell]]) -> None:
    """A table with a column for every key. With no records, an earlier run's file is removed."""
    if not records:
        path.unlink(missing_ok=True)
        return
    header = list(dict.fromkeys(name for record in records for name in record))
    write_table(path, header, ([record.get(name) for name in header] for record in records))


def json_line(document: object) -> bytes:
    return msgspec.json.encode(document) + b"\n"


def json_rows(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    return (json_line(dict(zip(header, row, strict=True))) for row in rows)


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_csv_cell, header))
    for row in rows:
        writer.writerow(map(_csv_cell, row))
        if buffer.tell() > CHUNK_CHARACTERS:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, str) and _FORMULA.match(cell) and parse_number(cell) is None:
        return f"'{cell}"
    return cell


def as_before_export(cell: str) -> str:
    """A cell of one of our CSV files, less the apostrophe that kept it from being a formula."""
    return cell[1:] if _csv_cell(cell[1:]) == cell else cell


def write_workbook(
    file: IO[bytes],
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    sources: Sequence[str] = (),
) -> None:
    """`sources` are the columns' names before any renaming, which tell the IDs among them."""
    import xlsxwriter

    identifiers = [bool(_IDENTIFIER.search(name)) for name in sources or header]
    with (
        tempfile.TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(
            file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        ) as book,
    ):
        sheet = book.add_worksheet("results")
        sheet.freeze_panes(1, 1)
        bold = book.add_format({"bold": True})
        for column, name in enumerate(header):
            sheet.set_column(column, column, min(max(len(name) + 4, 12), 40))
            _write_text(sheet, 0, column, name, bold)
        number = 0
        for number, row in enumerate(rows, 1):
            if number == EXCEL_ROWS:
                raise too_long_for_a_sheet()
            for column, cell in enumerate(row):
                if cell is None or cell == "":
                    continue
                if isinstance(cell, bool):
                    sheet.write_boolean(number, column, cell)
                elif isinstance(cell, str) and (identifiers[column] or not _survives(cell)):
                    _write_text(sheet, number, column, _fitted(cell))
                else:
                    sheet.write_number(number, column, float(cell))
        sheet.autofilter(0, 0, number, len(header) - 1)


def too_long_for_a_sheet() -> TooLargeError:
    return TooLargeError(f"A worksheet holds {EXCEL_ROWS:,} rows; write .csv instead.")


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> None:
    # XlsxWriter takes such a string for its own markup, and would write it unescaped.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _survives(cell: str) -> bool:
    """Whether the text is a number that Excel would keep: not 007, 1.10 or a 16-digit code."""
    number = _PLAIN_NUMBER.fullmatch(cell)
    return number is not None and len(cell) <= (2 * EXCEL_DIGITS if number[1] else EXCEL_DIGITS)


def _fitted(cell: str) -> str:
    if len(cell) <= EXCEL_CHARACTERS:
        return cell
    return cell[: EXCEL_CHARACTERS - len(CUT_NOTICE)] + CUT_NOTICE
