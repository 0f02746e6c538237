"""Reads the output of other extractors. A format is told by its number of columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from essaymark.errors import InputError
from essaymark.facts.repository.rows import MAX_FIELD_CHARACTERS, Row, clean_row

MAX_TIMES = 2**31

_ARGUMENT = re.compile(r"(?:^|; )\w+\((.*?),List\((?:[\[{]\d+(?:, \d+)?[)}](?:, )?)*\)\)")


class Line(NamedTuple):
    subject: str
    predicate: str
    values: list[str]
    confidence: float
    times: int = 1
    source: str = ""
    is_asserted: bool = True


def _reverb_clueweb(columns: list[str]) -> Line:
    _, subject, predicate, value, _, _, _, times, confidence, sources = columns
    return Line(subject, predicate, [value], float(confidence), int(times), sources.split("|")[0])


def _reverb_command_line(columns: list[str]) -> Line:
    return Line(columns[2], columns[3], [columns[4]], float(columns[11]))


def _open_ie_5(columns: list[str]) -> Line:
    confidence, context, subject, predicate, values, _ = columns
    (subject,), (predicate,) = _ARGUMENT.findall(subject), _ARGUMENT.findall(predicate)
    # Words that the extractor supplied stand in brackets: `[is] president [of]`.
    predicate = predicate.replace("[", "").replace("]", "")
    found = _ARGUMENT.findall(values)
    return Line(subject, predicate, found, float(confidence), is_asserted=not context)


FORMATS: dict[int, Callable[[list[str]], Line]] = {
    10: _reverb_clueweb,
    18: _reverb_command_line,
    6: _open_ie_5,
}


class Importer:
    """Turns lines into rows, and accounts for each line that gives none."""

    def __init__(self, min_confidence: float = 0) -> None:
        self.min_confidence = min_confidence
        self.imported = 0
        self.skipped: Counter[str] = Counter()

    def rows(self, lines: Iterable[tuple[int, str]], name: str) -> Iterator[Row]:
        """`name` is the file's: the source of any triple that has none of its own."""
        is_first = True
        for number, text in lines:
            if (line := _parse(text)) is None and is_first:
                raise InputError(
                    f"Line {number:,} of {name} is not an extraction. `import` reads ReVerb's "
                    "ClueWeb tuples (10 tab-separated columns), ReVerb's own output (18) and the "
                    "column format of Open IE 5 (6), with no header."
                )
            is_first = False
            if line is None:
                self.skipped["in no known format"] += 1
            else:
                yield from self._rows_of(line, name)

    def _rows_of(self, line: Line, name: str) -> Iterator[Row]:
        subject, predicate, values, confidence, times, source, is_asserted = line
        cleaned = (clean_row(subject, predicate, value, times, source or name) for value in values)
        if confidence < self.min_confidence:
            self.skipped["below the confidence asked for"] += 1
        elif not is_asserted:
            self.skipped["only reported or supposed"] += 1
        elif not values:
            self.skipped["without a second argument"] += 1
        elif rows := [row for row in cleaned if row]:
            self.imported += 1
            yield from rows
        else:
            self.skipped[f"with a part empty or over {MAX_FIELD_CHARACTERS} characters"] += 1


def _parse(text: str) -> Line | None:
    columns = text.split("\t")
    try:
        line = FORMATS[len(columns)](columns)
    except (KeyError, ValueError):
        return None
    return line if 0 < line.times < MAX_TIMES else None
