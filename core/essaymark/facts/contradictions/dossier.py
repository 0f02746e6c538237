"""All that one repository states about one thing, read once and kept."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import country_named, looks_like_name, terms_of, words_of
from essaymark.facts.senses import IS, LOCATED, Sense, reversed_senses

MAX_OWN_ROWS = 400
MAX_OTHER_ROWS = 100


class Entry(NamedTuple):
    senses: frozenset[Sense]
    """Read with the dossier's thing as the subject."""
    other: str
    row: Row

    @property
    def is_name(self) -> bool:
        return looks_like_name(self.other)

    @property
    def is_defining(self) -> bool:
        """Whether it is from the article on the dossier's thing."""
        return self.row.is_from_own_article and self.other != self.row.subject


class Dossier(NamedTuple):
    entries: tuple[Entry, ...]
    is_person: bool

    def saying(self, *senses: Sense) -> list[Entry]:
        return [entry for entry in self.entries if not entry.senses.isdisjoint(senses)]

    def is_one_of(self, kinds: frozenset[str]) -> bool:
        descriptions = (e.other for e in self.saying(IS) if e.other != e.row.subject)
        heads = (terms_of(text.partition(" of ")[0])[-1:] for text in descriptions)
        return not all(map(kinds.isdisjoint, heads))


@lru_cache(maxsize=256)
def dossier_of(repository: Extractions, name: str) -> Dossier:
    terms = terms_of(name)
    rows = repository.with_subject(name, MAX_OWN_ROWS) or [
        row for row in repository.about(terms, MAX_OTHER_ROWS) if terms_of(row.subject) == terms
    ]
    # Elsewhere the same name may be somebody else's.
    rows = [row for row in rows if row.is_from_own_article] or rows
    entries = [entry for row in rows for entry in _entries(row)]
    # A country is the value of too many rows for its capital to be sure of a place among them.
    wanted = (*terms, "capital") if country_named(name) else terms
    for row in repository.about(wanted, MAX_OTHER_ROWS, in_value=True):
        for entry in _entries(row):
            if terms_of(entry.other) == terms and (senses := reversed_senses(entry.senses)):
                entries.append(Entry(senses, row.subject, row))
    is_person = any(sense.relation in ("born", "die") for e in entries for sense in e.senses)
    return Dossier(tuple(entries), is_person)


def _entries(row: Row) -> Iterator[Entry]:
    reading = read_predicate(row.predicate)
    if reading.negated or reading.hedged:
        return
    senses = reading.sole_senses
    # In a thing's own article, `is palace in` says where it is, whatever the noun.
    if row.is_from_own_article and reading.is_simple and reading.is_copular:
        senses |= reading.shows & {LOCATED}
    yield Entry(senses, row.value, row)
    role, _, inner = row.value.partition(" of ")
    if inner and IS in senses and WORDS["privatives"].isdisjoint(words_of(role)):
        yield Entry(read_predicate(f"is {role} of").needs[-1], inner, row)
