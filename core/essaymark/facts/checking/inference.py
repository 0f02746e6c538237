"""Statements that no one row makes, but that follow from two rows, or from a more exact one."""

from collections.abc import Iterator, Sequence

from essaymark.facts.checking.statements import Argument, Statement
from essaymark.facts.contradictions.inquiry import Inquiry
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import COUNTRIES, Terms, terms_of, words_of
from essaymark.facts.senses import IS, LOCATED
from essaymark.lexicon.lists import read_lines

MAX_PLACES = 3

_QUALIFIERS = WORDS["privatives"] | WORDS["prepositions"] | {"s"}
_TRADES = {
    general: particular
    for general, *particular in map(str.split, read_lines("essaymark.facts.checking", "trades.txt"))
}


def infer(statement: Statement, repositories: Sequence[Extractions]) -> list[Row]:
    for repository in repositories if statement.subject.is_name else ():
        inquiry = Inquiry(repository, repositories)
        for rule in (_trade_and_country, _nationality, _place_within):
            if rows := list(dict.fromkeys(rule(statement, inquiry))):
                return rows
    return []


def _trade_and_country(statement: Statement, inquiry: Inquiry) -> Iterator[Row]:
    """An `English poet` who is also a `novelist` is an English novelist, and an English writer."""
    *modifiers, trade = statement.value.terms
    if IS not in statement.reading.sole_senses or statement.value.is_name:
        return
    # A Russian who is a president need not be the Russian president.
    is_office = any(s.relation == "lead" for s in read_predicate(f"is {trade} of").shows)
    nationality = COUNTRIES.intersection(modifiers)
    if is_office or not (nationality or trade in _TRADES):
        return
    described = _descriptions(statement.subject, inquiry)
    heads, rest = (trade, *_TRADES.get(trade, ())), set(modifiers) - nationality
    trades = [row for terms, row in described if terms[-1] in heads and rest.issubset(terms)]
    countries = [row for terms, row in described if nationality and nationality.issubset(terms)]
    if trades and (countries or not nationality):
        yield from (trades[0], *countries[:1])


def _nationality(statement: Statement, inquiry: Inquiry) -> Iterator[Row]:
    """A `Spanish painter` is Spanish."""
    if IS in statement.reading.sole_senses and (country := statement.value.country):
        described = _descriptions(statement.subject, inquiry)
        yield from (row for terms, row in described if terms[0] == country and len(terms) > 1)


def _descriptions(name: Argument, inquiry: Inquiry) -> list[tuple[Terms, Row]]:
    """`English poet` says what somebody is; `son of English poet` and `failed poet` do not."""
    entries = (e for e in inquiry.dossier(name).saying(IS) if e.is_defining and not e.is_name)
    plain = (entry for entry in entries if _QUALIFIERS.isdisjoint(words_of(entry.other)))
    return [(terms, entry.row) for entry in plain if (terms := terms_of(entry.other))]


def _place_within(statement: Statement, inquiry: Inquiry) -> Iterator[Row]:
    """One born in Ulm, which is in Germany, was born in Germany."""
    senses = statement.settings_with_one("place")
    if not senses or not statement.value.is_name:
        return
    places = [e for e in inquiry.dossier(statement.subject).saying(*senses) if e.is_name]
    for place in [e for e in places if e.is_defining][:MAX_PLACES]:
        town = inquiry.dossier(Argument(place.other, is_name=True))
        # A river or a range may lie in several countries, and only part of it in this one.
        for entry in town.saying(LOCATED) if town.is_one_of(WORDS["towns"]) else ():
            if entry.is_defining and terms_of(entry.other) == statement.value.terms:
                yield from (place.row, entry.row)
