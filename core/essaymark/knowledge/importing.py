"""Adds the output of other extractors to a pack. A format is told by its number of columns."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from essaymark.errors import InputError
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.merging import merge
from essaymark.facts.repository.rows import MAX_FIELD_CHARACTERS, TripleRow, clean_row
from essaymark.knowledge.corpus import numbered_lines
from essaymark.system.processes import Progress, silent

MAX_TIMES = 2**31
LINES_PER_REPORT = 10_000
ALREADY_THERE = "imported before"


_ARGUMENT = re.compile(r"(?:^|; )\w+\((.*?),List\((?:[\[{]\d+(?:, \d+)?[)}](?:, )?)*\)\)")


class Line(NamedTuple):
    subject: str
    predicate: str
    values: list[str]
    confidence: float
    times: int = 1
    source: str = ""
    sentence: str = ""
    is_asserted: bool = True


def _reverb_clueweb(columns: list[str]) -> Line:
    _, subject, predicate, value, _, _, _, times, confidence, sources = columns
    return Line(subject, predicate, [value], float(confidence), int(times), sources.split("|")[0])


def _reverb_command_line(columns: list[str]) -> Line:
    return Line(columns[2], columns[3], [columns[4]], float(columns[11]), sentence=columns[12])


def _open_ie_5(columns: list[str]) -> Line:
    confidence, context, subject, predicate, values, sentence = columns
    (subject,), (predicate,) = _ARGUMENT.findall(subject), _ARGUMENT.findall(predicate)
    # Words that the extractor supplied stand in brackets: `[is] president [of]`.
    predicate = predicate.replace("[", "").replace("]", "")
    found = _ARGUMENT.findall(values)
    return Line(
        subject, predicate, found, float(confidence), sentence=sentence, is_asserted=not context
    )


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

    def add(self, files: Iterable[Path], base: Path, out: Path, progress: Progress = silent) -> str:
        """Writes `base`, if it exists, with the files' triples; returns the version.

        A file is known by its lines, so another name or compression does not make it new.
        """
        imports = dict(Extractions.open(base).imports) if base.exists() else {}

        def rows() -> Iterator[TripleRow]:
            for file in files:
                digest = hashlib.sha256()
                for _, line in _lines(file, f"Checking {file.name}", progress):
                    digest.update(f"{line}\n".encode())
                taken = imports.get(key := digest.hexdigest()[:32], math.inf)
                imports[key] = min(taken, self.min_confidence)
                yield from self.rows(
                    _lines(file, f"Reading {file.name}", progress), file.name, taken
                )

        return merge([base] if base.exists() else [], out, rows(), imports)

    def rows(
        self, lines: Iterable[tuple[int, str]], name: str, taken: float = math.inf
    ) -> Iterator[TripleRow]:
        """`name` is the source of any triple that has none; `taken`, an earlier import's limit."""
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
            elif line.confidence >= taken:
                self.skipped[ALREADY_THERE] += 1
            else:
                yield from self._rows_of(line, name)

    def _rows_of(self, line: Line, name: str) -> Iterator[TripleRow]:
        subject, predicate, values, confidence, times, source, sentence, is_asserted = line
        cleaned = (
            clean_row(subject, predicate, value, times, source or name, sentence)
            for value in values
        )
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


def _lines(file: Path, stage: str, progress: Progress) -> Iterator[tuple[int, str]]:
    for number, line in numbered_lines(file):
        if number % LINES_PER_REPORT == 0:
            progress(stage, number, None)
        yield number, line


def _parse(text: str) -> Line | None:
    columns = text.split("\t")
    try:
        line = FORMATS[len(columns)](columns)
    except (KeyError, ValueError):
        return None
    return line if 0 < line.times < MAX_TIMES and math.isfinite(line.confidence) else None
