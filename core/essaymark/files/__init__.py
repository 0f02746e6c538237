"""The one reader of users' files, and the writers of results."""

from essaymark.files.columns import ID_NAMES, prompt_column
from essaymark.files.essay_file import (
    EssayFile,
    EssayRow,
    Reading,
    Rejection,
    checked,
    essay_table,
    read_essays,
    reject_reused_ids,
)
from essaymark.files.formats import read_table
from essaymark.files.layout import Layout, Selection, write_results
from essaymark.files.source import MAX_FILE_BYTES, Source, open_source
from essaymark.files.table import Row, Table, parse_number
from essaymark.files.writing import (
    Cell,
    as_before_export,
    check_output,
    check_writable,
    csv_chunks,
    is_stdout,
    open_output,
    write_records,
    write_table,
)

__all__ = [
    "ID_NAMES",
    "MAX_FILE_BYTES",
    "Cell",
    "EssayFile",
    "EssayRow",
    "Layout",
    "Reading",
    "Rejection",
    "Row",
    "Selection",
    "Source",
    "Table",
    "as_before_export",
    "check_output",
    "check_writable",
    "checked",
    "csv_chunks",
    "essay_table",
    "is_stdout",
    "open_output",
    "open_source",
    "parse_number",
    "prompt_column",
    "read_essays",
    "read_table",
    "reject_reused_ids",
    "write_records",
    "write_results",
    "write_table",
]
