"""It was born, stands or comes from somewhere else.

Ulm does not contradict Germany, so a country is answered only with a country, and a town with a
town. Borders move, so any link to the claimed place is usually enough to keep silent.
"""

from essaymark.facts.checking.statements import Argument, Statement
from essaymark.facts.contradictions.dossier import Entry
from essaymark.facts.contradictions.inquiry import Inquiry, resembles
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.terms import COUNTRIES, country_named, terms_of
from essaymark.facts.senses import FROM, IS, LOCATED, SETTING, Sense

BORN = Sense("born", False, SETTING)


def other_place(statement: Statement, inquiry: Inquiry) -> list[Entry]:
    subject, _, place, _ = statement
    senses = statement.reading.sole_senses
    if not subject.is_name or subject.country:
        return []
    if IS in senses:
        return _other_nationality(subject, place, inquiry)
    placed = [*statement.settings_with_one("place"), *senses.intersection([FROM])]
    if not placed or not place.is_name:
        return []
    dossier = inquiry.dossier(subject)
    # `Bogota is in Columbia` is a slip of spelling rather than of geography.
    if not place.country and resembles(place.terms[-1], (e.other for e in dossier.entries)):
        return []
    if BORN in senses:
        return _other_birthplace(subject, place, inquiry)
    if LOCATED in senses and (dossier.is_person or dossier.is_one_of(WORDS["companies"])):
        return []
    if not place.country:
        is_unlinked = LOCATED in senses and not inquiry.links(inquiry.terms(subject), place.terms)
        return _other_towns(place, dossier.saying(*placed), inquiry) if is_unlinked else []
    if _is_tied(subject, _alike(place.country, today=LOCATED in senses), inquiry):
        return []
    rivals = [e for e in dossier.saying(*placed) if COUNTRIES.intersection(terms_of(e.other)[-1:])]
    return rivals or (_nationalities(subject, inquiry) if FROM in senses else [])


def _other_nationality(subject: Argument, description: Argument, inquiry: Inquiry) -> list[Entry]:
    country = description.terms[0]
    # An English teacher need not be English.
    if (
        country not in COUNTRIES
        or description.is_name
        or description.terms[-1] in WORDS["linguists"]
    ):
        return []
    dossier = inquiry.dossier(subject)
    if not (dossier.is_person or dossier.is_one_of(WORDS["companies"])):
        return []
    return [] if _is_tied(subject, _alike(country), inquiry) else _nationalities(subject, inquiry)


def _other_birthplace(person: Argument, place: Argument, inquiry: Inquiry) -> list[Entry]:
    places = [entry for entry in inquiry.dossier(person).saying(BORN) if entry.is_name]
    if not place.country:
        return _other_towns(place, places, inquiry)
    if _any_is_linked(place, places, inquiry):
        return []
    alike = _alike(place.country)
    if countries := {country_named(entry.other) for entry in places} - {None}:
        return places if countries.isdisjoint(alike) else []
    is_foreign = _nationalities(person, inquiry) and not _is_tied(person, alike, inquiry)
    return places if is_foreign else []


def _other_towns(claimed: Argument, places: list[Entry], inquiry: Inquiry) -> list[Entry]:
    if not places or not inquiry.is_town(claimed.text) or _any_is_linked(claimed, places, inquiry):
        return []
    return [entry for entry in places if entry.is_name and inquiry.is_town(entry.other)]


def _any_is_linked(claimed: Argument, places: list[Entry], inquiry: Inquiry) -> bool:
    """A suburb is linked to its city, and a town to the country that it is in today."""
    towns = (terms_of(entry.other) for entry in places if not country_named(entry.other))
    return any(
        not set(claimed.terms).isdisjoint(town) or inquiry.links(town, claimed.terms)
        for town in towns
    )


def _nationalities(name: Argument, inquiry: Inquiry) -> list[Entry]:
    descriptions = inquiry.dossier(name).saying(IS)
    return [entry for entry in descriptions if not COUNTRIES.isdisjoint(terms_of(entry.other))]


def _is_tied(name: Argument, countries: frozenset[str], inquiry: Inquiry) -> bool:
    return any(inquiry.links(inquiry.terms(name), (country,)) for country in countries)


def _alike(country: str, today: bool = False) -> frozenset[str]:
    """The country, and those that may be said for it."""
    lines = WORDS["nested_countries"] | (frozenset() if today else WORDS["once_joined_countries"])
    groups = (line.split("/") for line in lines)
    return frozenset({country}).union(*(group for group in groups if country in group))
