"""Which column is the essay, its ID and its prompt: by name and by what the cells hold."""

import re
from collections.abc import Sequence
from enum import IntEnum

from essaymark.errors import ChoiceError, InputError
from essaymark.files.table import NO_VALUE, Table, has_words, name_key
from essaymark.records.essays import MAX_ID_CHARACTERS

# In order of preference. Case, spaces and punctuation do not matter.
ID_NAMES = (
    *("essay_id", "essay_id_comp", "response_id", "submission_id", "text_id", "id"),
    *("student_id", "candidate_id"),
)
WRITER_NAMES = (
    *("student_number", "student_no", "candidate_number", "candidate_no", "id_number"),
    *("pupil_id", "pupil_number", "learner_id", "user_id", "username"),
)
"""These identify an essay only while each writer has one."""
TEXT_NAMES = (
    *("text", "essay", "full_text", "essay_text", "response", "response_text"),
    *("student_response", "answer", "answer_text"),
)
PROMPT_NAMES = ("prompt_id", "essay_set", "prompt_name", "question_id", "item_id", "prompt")
SCORE_NAMES = (
    *("score", "domain1_score", "holistic_essay_score", "holistic_score", "human_score"),
    *("essay_score", "final_score", "overall_score", "overall"),
)
BROKEN_CELLS = frozenset(
    {NO_VALUE, "#NAME?", "#REF!", "#VALUE!", "#N/A", "#DIV/0!", "#NUM!", "#ERROR!"}
)
ESSAY_WORDS = 50
NO_COLUMN = "(none)"
"""Given for the ID or the prompt, it keeps a column from being found by its name."""

_TEXT_KEYS = frozenset(map(name_key, TEXT_NAMES))
_NUMBERED_TEXT = re.compile(r"(?:essay|response|answer)\d+")
_NOT_THE_WRITERS = re.compile(
    r"(?:prompt|question|assignment|task)(?:text|wording|\d+)?$|.*(?:passage|source|stimulus"
    r"|instruction|rubric|comment|feedback|remark|notes?$|rightanswer|modelanswer|assessment)"
)


class Content(IntEnum):
    """What a column's first cells hold."""

    NOTHING = 0
    CODES = 1
    """Numbers and single words."""
    REPEATED = 2
    """The same few long texts, as a question or a passage is."""
    PHRASES = 3
    PROSE = 4


def content(table: Table, index: int) -> Content:
    cells = [cell for row in table.head if (cell := row.cells[index].strip())]
    long = [cell for cell in cells if has_words(cell)]
    if len(long) > 1 and 2 * len(set(long)) <= len(long):
        return Content.REPEATED
    if long and 4 * len(long) >= len(cells):
        return Content.PROSE
    if any(has_words(cell, 3) or cell in BROKEN_CELLS for cell in cells):
        return Content.PHRASES
    return Content.CODES if cells else Content.NOTHING


def prose_columns(table: Table) -> list[int]:
    """The columns that may hold essays. One with no name beside another holds its overflow."""
    prose = [i for i in range(len(table.columns)) if content(table, i) is Content.PROSE]
    return [
        index
        for index in prose
        if (table.header[index] or index - 1 not in prose)
        and (
            has_words(table.header[index], 5)
            or not _NOT_THE_WRITERS.match(name_key(table.header[index]))
        )
    ]


def holds_essays(table: Table, name: str | None) -> bool:
    """Whether a workbook's sheet is one of essays, rather than of notes or names."""
    if not table.head:
        return False
    if table.matches(name) if name else _usually_named(table):
        return True
    return len(table.columns) > 1 and any(
        has_words(row.cells[index], ESSAY_WORDS)
        for index in prose_columns(table)
        for row in table.head
    )


def text_column(table: Table, name: str | None) -> int:
    """The named column, or the one that both its name and its cells point to. Otherwise it asks."""
    if table.certainty == "data" and not (name and table.matches(name)):
        raise InputError(
            f"{table.name} seems to have no header: row {table.header_row} is like the rows under "
            "it. Add a first row that names the columns, such as essay_id and text."
        )
    if name:
        return _named_text_column(table, name)
    if table.certainty == "unsure":
        raise _question(
            table,
            f"Row {table.header_row} of {table.name} may not be a header. If it is, name the "
            f"column of essays with --text; if not, add a header. {table.listing()}",
        )
    usual, prose = _usually_named(table), prose_columns(table)
    if both := [index for index in usual if index in prose]:
        choices = _preferred(table, both)
    elif prose:
        # Under "Essay #" stand numbers; but under "Essay", short answers may be the essays.
        choices = [i for i in usual if content(table, i) is not Content.CODES] + prose
        if len(_preferred(table, choices)) == 1 and _is_broken(table, choices[0]):
            choices = choices[:1]
    else:
        numbered = [i for i, n in enumerate(table.header) if _NUMBERED_TEXT.fullmatch(name_key(n))]
        fullest = [i for i in usual if content(table, i) > Content.CODES]
        choices = _preferred(table, fullest or usual or numbered) or _only_copies(table)
    if len(choices) == 1:
        return choices[0]
    if not choices:
        raise _question(
            table,
            f"{table.name} has no column of essays that is called text or holds prose. Name it "
            f"with --text. {table.listing()}",
        )
    listed = " or ".join(f"{table.label(i)} (column {i + 1})" for i in sorted(choices)[:10])
    raise _question(
        table,
        f"The essays in {table.name} could be under {listed}. Choose one with --text, by its "
        "number or the start of its name.",
        sorted(choices),
    )


def _named_text_column(table: Table, name: str) -> int:
    meant = table.meant_by(name)
    # Not for other columns, nor over codes: "essay" would find "essay_id".
    found = meant or [i for i in table.starting_with(name) if content(table, i) > Content.CODES]
    if len(found) > 1 and len(prose := [i for i in found if i in prose_columns(table)]) == 1:
        return prose[0]
    return found[0] if len(found) == 1 else table.index(name)


def _usually_named(table: Table) -> list[int]:
    return [index for index, name in enumerate(table.header) if name_key(name) in _TEXT_KEYS]


def _preferred(table: Table, choices: list[int]) -> list[int]:
    return [i for i in choices if name_key(table.header[i]) == TEXT_NAMES[0]] or choices


def _is_broken(table: Table, index: int) -> bool:
    return any(row.cells[index] in BROKEN_CELLS for row in table.head)


def _only_copies(table: Table) -> list[int]:
    """One essay on every row, as in a trial file, is still a column of essays."""
    return [
        index
        for index, name in enumerate(table.header)
        if content(table, index) is Content.REPEATED and not _NOT_THE_WRITERS.match(name_key(name))
    ]


def _question(table: Table, message: str, choices: Sequence[int] = ()) -> ChoiceError:
    return ChoiceError(message, "text", [table.columns[i] for i in choices] or table.columns)


def id_columns(table: Table, names: Sequence[str]) -> list[int]:
    if NO_COLUMN in names:
        return []
    if not names:
        return [] if (index := table.find(ID_NAMES)) is None else [index]
    return [
        table.index(part.strip())
        for name in names
        for part in ([name] if table.matches(name) else name.split(","))
    ]


def writer_column(table: Table) -> int | None:
    found = (index for name in WRITER_NAMES for index in table.matches(name))
    return next((index for index in found if content(table, index) is Content.CODES), None)


def prompt_column(table: Table, name: str | None) -> int | None:
    if name:
        return None if name == NO_COLUMN else table.index(name)
    # In Open edX's exports, "Item ID" is another number for every learner.
    is_open_edx = table.matches("anonymized_student_id") and table.matches("submission_id")
    unmeant = {"item_id": "problem_name"} if is_open_edx else {}
    index = table.find(unmeant.get(each, each) for each in PROMPT_NAMES)
    # A column called "prompt" often holds the whole question rather than a name for it.
    if index is not None and index in table.matches("prompt"):
        cells = [row.cells[index].strip() for row in table.head]
        if any(len(cell) > MAX_ID_CHARACTERS or "\n" in cell for cell in cells):
            return None
    return index
