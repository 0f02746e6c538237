"""The evidence that a repository has about one thing: its triples, and their sentences."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.lookup import resolve
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import (
    Terms,
    country_named,
    looks_like_name,
    terms_of,
    words_of,
)
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.predicates import (
    FROM,
    IS,
    LOCATED,
    OWNS,
    SETTING,
    Sense,
    has_one,
    read_predicate,
    stem,
)

MAX_OWN_ROWS, MAX_OTHER_ROWS, MAX_LINKS, MAX_NAMESAKES = 400, 100, 64, 3
OTHERNESS = WORDS["privatives"] | WORDS["place_prefixes"]

_YEAR = re.compile(r"(?:\D*(?:\d\d?\D+)?(\d{4})(s?)|(\d{3})|\D*(?:\d\d?\D+)?(\d{1,4}) (bc|ad|ce))")
_CENTURY = re.compile(r"\D*(\d\d?)(?:st|nd|rd|th)? century")


class Fact(NamedTuple):
    """A triple, with a role moved into its predicate: `is` `author of Emma` is `is author of`."""

    subject: str
    predicate: str
    value: str

    @classmethod
    def of(cls, subject: str, predicate: str, value: str) -> "Fact":
        reading = read_predicate(predicate)
        senses = reading.sole_senses
        senses = reading.sole_senses
        is_inverted = looks_like_name(value) and not looks_like_name(subject)
        if IS in senses and (is_inverted or (" of " in subject and subject[0].islower())):
            subject, value = value, subject
        role, joint, inner = value.partition(" of ")
        owner, mark, office = value.partition("'s ")
        if IS in senses and mark and looks_like_name(owner):
            return cls(subject, f"{predicate} {office.lower()} of", owner)
        shown = {sense.relation for sense in read_predicate(f"is {role} of").shows} if joint else ()
        if joint and (role.islower() or "lead" in shown):
            if IS in senses or (OWNS in senses and any(has_one("agent", each) for each in shown)):
                return cls(subject, f"{predicate} {role.lower()} of", inner.removeprefix("the "))
            if predicate.endswith(" as"):
                return cls(subject, f"was {role.lower()} of", inner.removeprefix("the "))
        if joint and role.rpartition(" ")[2].lower() in WORDS["parts"]:
            value = inner if any(sense.link == SETTING for sense in senses) else value
        if OWNS in senses and country_named(subject) and looks_like_name(value):
            return cls(value, "in", subject)
        # `In Emma, Austen shows ...` says only that Emma is hers.
        first = reading.needs[0] if reading.needs else ()
        if any(sense.relation == "express" and sense.link == SETTING for sense in first):
            return cls(subject, "in" if years_in(value) else "'s work", value)
        return cls(subject, predicate, value)

    def sides(self, senses: frozenset[Sense]) -> Iterator[tuple[str, frozenset[Sense], str]]:
        """As it is said of its value, and of its subject."""
        yield self.value, turned(senses), self.subject
        yield self.subject, senses, self.value


class Entry(NamedTuple):
    """What a row says of one thing."""

    senses: frozenset[Sense]
    shows: frozenset[Sense]
    other: str
    predicate: str
    row: Row


def _entries(rows: Iterable[Row]) -> Iterator[tuple[str, Entry]]:
    """Each row as it is said of its subject, and of its value."""
    for row in rows:
        for subject, predicate, value in dict.fromkeys((Fact(*row[:3]), Fact.of(*row[:3]))):
            reading = read_predicate(predicate)
            senses = reading.needs[-1] if predicate != row.predicate else reading.sole_senses
            # In a thing's own article, `is palace in` says where it is, whatever the noun.
            is_placed = row.is_from_own_article and predicate.startswith("is ")
            own = senses | (reading.shows & {LOCATED}) if is_placed else senses
            yield subject, Entry(own, reading.shows, value, predicate, row)
            yield value, Entry(turned(senses), turned(reading.shows), subject, predicate, row)
            if IS in senses and country_named(nation := re.split("[ -]", value)[0]):
                yield subject, Entry(frozenset({FROM}), frozenset({FROM}), nation, predicate, row)


def links(repository: Extractions, fact: Fact) -> Iterator[Entry]:
    """What the rows that join the fact's two sides say of its subject."""
    for first, second in product(forms(repository, fact.subject), forms(repository, fact.value)):
        rows = (row for row, _ in repository.between(first, second, MAX_LINKS))
        yield from (e for thing, e in _entries(rows) if _is(thing, first) and _is(e.other, second))


@lru_cache(maxsize=256)
def dossier(repository: Extractions, name: str) -> tuple[Entry, ...]:
    """All that the repository plainly states about one thing."""
    name = (looks_like_name(name) and resolve(repository, name)) or name
    terms = terms_of(name)
    rows = repository.with_subject(name, MAX_OWN_ROWS) or repository.about(terms, MAX_OTHER_ROWS)
    # Elsewhere the same name may be somebody else's.
    rows = [row for row in rows if row.is_from_own_article and row.subject == name] or rows
    # A country is the value of too many rows for its capital to be sure of a place among them.
    wanted = (*terms, "capital") if country_named(name) else terms
    rows += repository.about(wanted, MAX_OTHER_ROWS, in_value=True)
    plain = (row for row in rows if not any(read_predicate(row.predicate)[-2:]))
    return tuple(entry for thing, entry in _entries(plain) if terms_of(thing) == terms)


@lru_cache(maxsize=256)
def sentences_about(repository: Extractions, name: str) -> list[Row]:
    """A row for each sentence of the article on a name, and of those on its namesakes."""
    names = (resolve(repository, name) or name, *repository.bearers(terms_of(name))[:MAX_NAMESAKES])
    found = (repository.with_subject(n, MAX_OWN_ROWS, sentences=True) for n in dict.fromkeys(names))
    own = (row for rows in found for row in rows if row.is_from_own_article)
    return list({row.sentence or row: row for row in own}.values())


def linking_sentences(repository: Extractions, fact: Fact) -> list[Row]:
    """The sentences about either side that speak of the other, likest first."""
    wanted, found = set(stems_of(" ".join(fact))), []
    for thing, other in (fact[::2], fact[::-2]):
        heads = {stem(form[-1]) for form in wordings(repository, other)}
        for row in sentences_about(repository, thing):
            stems = {*stems_of(row.sentence or row.value), *stems_of(row.subject)}
            if heads & stems:
                found.append((-len(wanted & stems), len(row.sentence), row))
    return [row for *_, row in sorted(found)]


def wordings(repository: Extractions, text: str) -> set[Terms]:
    """The ways in which a sentence may have written an argument."""
    return {without_praise(text), *forms(repository, text)}


@lru_cache(maxsize=2**13)
def forms(repository: Extractions, text: str) -> tuple[Terms, ...]:
    """The ways in which the repository may have written an argument."""
    found = [terms_of(text) if looks_like_name(text) else without_praise(text)]
    if looks_like_name(text) and (known := resolve(repository, text)):
        surname = terms_of(known)[-1:]
        found += [terms_of(known), *[surname] * (repository.known_as(surname) == known)]
    return tuple(form for form in dict.fromkeys(found) if form and repository.count(form))


def without_praise(text: str) -> Terms:
    """Praise is the writer's own, and the only thing that a match may leave out."""
    *modifiers, head = terms_of(text) or ("",)
    kept = tuple(term for term in modifiers if term not in WORDS["praise"])
    return kept if kept and head in WORDS["vague_heads"] else (*kept, head)


@lru_cache(maxsize=2**12)
def stems_of(text: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in words_of(text) if word not in ("the", "a", "an"))


@lru_cache(maxsize=2**12)
def years_in(text: str) -> range | None:
    """The years that `4 July 1776`, `the 1980s` or `the nineteenth century` stands for."""
    normalised = " ".join(terms_of(text))
    if century := _CENTURY.fullmatch(normalised):
        return range(100 * int(century[1]) - 100, 100 * int(century[1]) + 1)
    if not (found := _YEAR.fullmatch(normalised)):
        return None
    year = int(found[1] or found[3] or found[4]) * (-1 if found[5] == "bc" else 1)
    return range(year, year + ((100 if year % 100 == 0 else 10) if found[2] else 1))


def _is(argument: str, terms: Terms) -> bool:
    """Whether an argument is this thing, as `vice president` and `Air France` are not."""
    words = terms_of(argument)
    if words == terms or not set(terms) <= set(words):
        return words == terms
    head = terms_of(re.split(r" (?:of|in|for|and|from|to) ", argument)[0])
    if "s" in words_of(argument) or not OTHERNESS.isdisjoint(set(words) - set(terms)):
        return False
    if words[-1] in WORDS["name_suffixes"]:
        words = words[:-1]
    if not looks_like_name(argument):
        return terms[-1] in (head[-1:] + words[-1:] * (terms[0] == words[0]))
    if any(term.rpartition("_")[2] in WORDS["prizes"] for term in terms):
        return terms in (head, words[: len(terms)])
    opening = argument.split()[0]
    is_prefixed = gender_of(argument) or opening.isupper() or words[0] in WORDS["honorifics"]
    return words == terms or (words[-1] == terms[-1] and bool(is_prefixed))


def turned(senses: frozenset[Sense]) -> frozenset[Sense]:
    return frozenset(Sense.of(name, not way, link) for name, way, link in senses if not link)
