"""All that one repository states about one thing, read once and kept."""

import re
from functools import lru_cache
from typing import NamedTuple

from essaymark.facts.checking.statements import IS
from essaymark.facts.relations import Sense, read_predicate, reversed_senses
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import terms_of

MAX_SUBJECT_ROWS = 400
MAX_VALUE_ROWS = 100

_YEAR = re.compile(r"\b(\d{3,4})(s?)\b")
_CENTURY = re.compile(r"\b(\d\d?)(?:st|nd|rd|th) century$")


class Entry(NamedTuple):
    senses: frozenset[Sense]
    """Read with the dossier's thing as the subject."""
    other: str
    row: Row


class Dossier(NamedTuple):
    entries: tuple[Entry, ...]

    def saying(self, *senses: Sense) -> list[Entry]:
        return [entry for entry in self.entries if not entry.senses.isdisjoint(senses)]

    @property
    def is_person(self) -> bool:
        return any(sense.relation in ("born", "die") for e in self.entries for sense in e.senses)

    def is_one_of(self, kinds: frozenset[str]) -> bool:
        nouns = (entry.other.lower().partition(" of ")[0].split() for entry in self.saying(IS))
        return any(words[-1] in kinds for words in nouns if words)


@lru_cache(maxsize=256)
def dossier_of(repository: Extractions, name: str) -> Dossier:
    terms = terms_of(name)
    rows = [r for r in repository.about(terms, MAX_SUBJECT_ROWS) if terms_of(r.subject) == terms]
    # Elsewhere the same name may be somebody else's.
    rows = [row for row in rows if row.is_from_own_article] or rows
    entries = [entry for row in rows for entry in _entries(row)]
    for row in repository.about(terms, MAX_VALUE_ROWS, in_value=True):
        for entry in _entries(row):
            if terms_of(entry.other) == terms and (senses := reversed_senses(entry.senses)):
                entries.append(Entry(senses, row.subject, row))
    return Dossier(tuple(entries))


def years_in(text: str) -> range | None:
    """The years that `4 July 1776`, `the 1980s` or `the nineteenth century` stands for."""
    normalised = " ".join(terms_of(text))
    if century := _CENTURY.search(normalised):
        return range(100 * int(century[1]) - 100, 100 * int(century[1]) + 1)
    if len(found := _YEAR.findall(normalised)) != 1 or len(normalised.split()) > 4:
        return None
    if not re.search(r"\b\d{4}s?$|\d (?:bc|ad|ce)$|^\d{3}$", normalised):
        return None
    digits, plural = found[0]
    year = -int(digits) if normalised.endswith("bc") else int(digits)
    return range(year, year + ((100 if year % 100 == 0 else 10) if plural else 1))


def _entries(row: Row) -> list[Entry]:
    reading = read_predicate(row.predicate)
    if reading.negated or reading.hedged:
        return []
    # `is novel by` says who wrote it, and `is palace in` where it is, whatever the noun.
    bare = {sense for sense in reading.shows if sense.relation == "locate"}
    is_copular = (
        row.predicate.startswith(("is ", "was ", "are ", "were ")) and len(reading.stems) < 2
    )
    senses = reading.sole_senses
    if is_copular and row.is_from_own_article and not any(sense.inverse for sense in senses):
        senses |= bare
    entries = [Entry(senses, row.value, row)]
    role, _, inner = row.value.partition(" of ")
    if inner and IS in senses:
        noun = role.split()[-1]
        entries.append(Entry(read_predicate(f"is {noun} of").sole_senses, inner, row))
    return entries
