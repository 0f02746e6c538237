"""A stored triple, and how equal triples are added up."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

MAX_FIELD_CHARACTERS = 200
MAX_SENTENCE_CHARACTERS = 1000
MAX_ARGUMENT_WORDS = 8
"""Section 6.2 filters out a match on a longer argument, so our extractor stores none."""

ALIAS = "is also called"
"""The predicate that joins an article's title to another name for its subject."""

# With no tab, line break or backslash, a row is also a line of Postgres's COPY format.
_BLANKED = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")


class TripleRow(NamedTuple):
    subject: str
    predicate: str
    value: str
    times: int
    """How often it was extracted."""
    source: str
    """The title of one text that says it."""
    sentence: str = ""
    """Where that text says it. A lookup leaves it empty; see `Extractions.with_sentence`."""

    @classmethod
    def parse(cls, line: str) -> "TripleRow":
        subject, predicate, value, times, *origin = line.split("\t")
        return cls(subject, predicate, value, int(times), *origin)

    @property
    def line(self) -> str:
        return "\t".join((self.subject, self.predicate, self.value, str(self.times), self.source))

    @property
    def sentence_alone(self) -> "TripleRow":
        """As evidence, where the triple that led to the sentence may be about something else."""
        return TripleRow("", "", "", 1, *self[4:]) if self.sentence else self

    @property
    def is_from_own_article(self) -> bool:
        return self.source.partition(" (")[0].lower() == self.subject.lower()


def clean_row(
    subject: str, predicate: str, value: str, times: int, source: str, sentence: str = ""
) -> TripleRow | None:
    """None if a part of the triple is empty or too long."""
    subject, predicate, value, source, sentence = (
        " ".join(_BLANKED.sub(" ", field).split())
        for field in (subject, predicate, value, source, sentence)
    )
    if not all(0 < len(field) <= MAX_FIELD_CHARACTERS for field in (subject, predicate, value)):
        return None
    if len(sentence) > MAX_SENTENCE_CHARACTERS:
        sentence = sentence[: MAX_SENTENCE_CHARACTERS - 1] + "…"
    return TripleRow(subject, predicate, value, times, source[:MAX_FIELD_CHARACTERS], sentence)


def added_up(rows: Iterable[TripleRow]) -> Iterator[TripleRow]:
    """One row for each run of equal triples. The outcome does not depend on how rows were split."""
    for _, run in groupby(rows, key=lambda row: row[:3]):
        first, *rest = run
        if rest:
            best = min(first, *rest, key=_rank_as_source)
            first = best._replace(times=first.times + sum(row.times for row in rest))
        yield first


def _rank_as_source(row: TripleRow) -> tuple[object, ...]:
    return not row.is_from_own_article, not row.sentence, not row.source, *row[4:]
