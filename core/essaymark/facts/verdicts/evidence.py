"""The evidence that a repository has about one thing: its triples, and their sentences."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from essaymark.analysis.lexicon.stems import stem
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import TripleRow
from essaymark.facts.repository.terms import (
    Terms,
    country_named,
    looks_like_name,
    normalise,
    terms_of,
)
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.predicates import (
    FROM,
    IS,
    LOCATED,
    OWNS,
    Senses,
    is_plain,
    read_predicate,
    turned,
)

MAX_OWN_ROWS, MAX_OTHER_ROWS, MAX_LINKS = 400, 100, 64
OTHERNESS = WORDS["privatives"] | WORDS["place_prefixes"]

_DATING = WORDS["months"] | WORDS["eras"]
_YEAR = re.compile(r"\D*(?:\d\d?\D+)?(\d{3,4}|\d\d?(?= bc))(s| bc| ad)?|\D*(\d\d?)\D* century")


class Fact(NamedTuple):
    """A triple, with a role moved into its predicate: `is` `author of Emma` is `is author of`."""

    subject: str
    predicate: str
    value: str

    @classmethod
    def of(cls, subject: str, predicate: str, value: str) -> "Fact":
        senses = read_predicate(predicate).senses
        if IS in senses and looks_like_name(value) and subject[0].islower():
            subject, value = value, subject
        whole = re.sub("(.+)'s (.+)", r"\2 of \1", value) if IS in senses else value
        role, _, inner = whole.partition(" of ")
        shown = {sense.relation for sense in read_predicate(f"is {role} of").shows} if inner else ()
        is_role = predicate.endswith(" as") or (OWNS in senses and "credit" in shown)
        if inner and (IS in senses or is_role) and (role.islower() or "lead" in shown):
            verb = predicate if IS in senses else "was"
            return cls(subject, f"{verb} {role.lower()} of", inner.removeprefix("the "))
        if inner and role.lower() in WORDS["parts"] and predicate.endswith((" in", " at", " off")):
            value = inner
        if OWNS in senses and country_named(subject) and looks_like_name(value):
            return cls(value, "in", subject)
        # `In Emma, Austen shows ...` says only that Emma is hers.
        if any(sense.relation == "express" and sense.link == "in" for sense in senses):
            return cls(subject, "in" if years_in(value) else "'s work", value)
        return cls(subject, predicate, value)


class Entry(NamedTuple):
    """What a row says of one thing."""

    senses: Senses
    shows: Senses
    other: str
    predicate: str
    row: TripleRow


def _entries(rows: Iterable[TripleRow]) -> Iterator[tuple[str, Entry]]:
    """Each row as it is said of its subject, and of its value."""
    for row in rows:
        for subject, predicate, value in dict.fromkeys((Fact(*row[:3]), Fact.of(*row[:3]))):
            senses, shows, stems = read_predicate(predicate)
            # `wrote preface to` is not `wrote`.
            senses = senses if len(stems) < 2 or predicate != row.predicate else frozenset()
            # In a thing's own article, `is palace in` says where it is, whatever the noun.
            is_placed = row.is_from_own_article and predicate.startswith("is ")
            own = senses | (shows & {LOCATED}) if is_placed else senses
            yield subject, Entry(own, shows, value, predicate, row)
            yield value, Entry(turned(senses), turned(shows), subject, predicate, row)
            if IS in senses and country_named(nation := re.split("[ -]", value)[0]):
                yield subject, Entry(frozenset({FROM}), frozenset({FROM}), nation, predicate, row)


def links(repository: Extractions, fact: Fact) -> Iterator[Entry]:
    """What the rows that join the fact's two sides say of its subject."""
    for first, second in product(forms(repository, fact.subject), forms(repository, fact.value)):
        rows = (row for row, _ in repository.between(first, second, MAX_LINKS))
        yield from (e for thing, e in _entries(rows) if _is(thing, first) and _is(e.other, second))


@lru_cache(maxsize=256)
def entries_of(repository: Extractions, name: str) -> tuple[Entry, ...]:
    """All that the repository plainly states about one thing."""
    name = (looks_like_name(name) and repository.resolve(name)) or name
    terms = terms_of(name)
    rows = repository.with_subject(name, MAX_OWN_ROWS) or repository.about(terms, MAX_OTHER_ROWS)
    # Elsewhere the same name may be somebody else's.
    rows = [row for row in rows if row.is_from_own_article and row.subject == name] or rows
    # A country is the value of too many rows for its capital to be sure of a place among them.
    wanted = (*terms, "capital") if country_named(name) else terms
    rows += repository.about(wanted, MAX_OTHER_ROWS, in_value=True)
    plain = (row for row in rows if is_plain(row.predicate))
    return tuple(entry for thing, entry in _entries(plain) if terms_of(thing) == terms)


def definitions(repository: Extractions, name: str) -> set[str]:
    """The nouns that the repository defines it by: `city`, `company`."""
    phrases = (e.other.partition(" of ")[0] for e in entries_of(repository, name) if IS in e.senses)
    return {term for phrase in phrases for term in terms_of(phrase)[-1:]}


@lru_cache(maxsize=256)
def sentences_about(repository: Extractions, name: str) -> dict[TripleRow, Terms]:
    """A row for each sentence of the article on a name, with the sentence's stems."""
    rows = repository.with_subject(repository.resolve(name) or name, MAX_OWN_ROWS)
    own = {row.sentence or row.line: row for row in rows if row.is_from_own_article}
    return {row: tuple(map(stem, normalise(sentence))) for sentence, row in own.items()}


def linking_sentences(repository: Extractions, fact: Fact) -> list[tuple[TripleRow, Terms]]:
    """Each side's sentences that speak of the other, likest first, with the stems up to there."""
    found, wanted = [], {*map(stem, terms_of(" ".join(fact)))}
    for thing, other in (fact[::2], fact[::-2]):
        written = without_praise(other), *forms(repository, other)
        wordings = [tuple(map(stem, form)) for form in written]
        for (row, stems), form in product(sentences_about(repository, thing).items(), wordings):
            if form[-1] in stems and {*form} <= {*stems}:
                found.append((-len(wanted & {*stems}), row, stems[: stems.index(form[0])]))
    return [each[1:] for each in sorted(found)]


def forms(repository: Extractions, text: str) -> tuple[Terms, ...]:
    """The ways in which the repository may have written an argument: a name's, and its surname."""
    if not looks_like_name(text):
        return (without_praise(text),)
    surname = terms_of(known := repository.resolve(text) or "")[-1:]
    is_own = surname and repository.resolve(surname[0]) == known
    return tuple(dict.fromkeys((*repository.forms_of(text), *([surname] if is_own else []))))


def without_praise(text: str) -> Terms:
    """Praise is the writer's own, and the only thing that a match may leave out."""
    *modifiers, head = terms_of(text) or ("",)
    kept = tuple(term for term in modifiers if term not in WORDS["praise"])
    return kept if kept and head in WORDS["vague_heads"] else (*kept, head)


def years_in(text: str) -> range | None:
    """The years that `4 July 1776`, `the 1980s` or `the nineteenth century` stands for."""
    if not (found := _YEAR.fullmatch(" ".join(terms := terms_of(text)))):
        return None
    if found[1] and text[0].isupper() and int(found[1]) < 1000 and terms[0] not in _DATING:
        return None  # `Fahrenheit 451`
    if found[3]:
        return range(100 * int(found[3]) - 100, 100 * int(found[3]) + 1)
    year = int(found[1]) * (-1 if found[2] == " bc" else 1)
    return range(year, year + ((100 if year % 100 == 0 else 10) if found[2] == "s" else 1))


def _is(argument: str, terms: Terms) -> bool:
    """Whether an argument is this thing, as `vice president` and `Air France` are not."""
    words = terms_of(argument)
    head = terms_of(re.split(r" (?:of|in|for|and|from|to) ", argument)[0])
    if not {*terms} < {*words} or "'s " in argument or OTHERNESS & {*words} - {*terms}:
        return words == terms
    if not looks_like_name(argument) or terms[-1] in WORDS["prizes"]:
        return terms[-1] in head[-1:]
    is_prefixed = gender_of(argument) or argument[:2].isupper() or words[0] in WORDS["honorifics"]
    return words[-1] == terms[-1] and bool(is_prefixed)
