"""A different value for a relation that has only one: who made a thing, when, and where.

Students are rarely wrong, so every rule here would sooner miss an error than invent one.
"""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import OSA

from essaymark.facts.checking.dossier import Dossier, Entry, dossier_of, years_in
from essaymark.facts.checking.matching import resolve
from essaymark.facts.checking.statements import IS, OWNS, Argument, Statement
from essaymark.facts.extraction.adjacency import WITHIN
from essaymark.facts.genders import gender_of
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import DIRECT, RELATIONS, SETTING, Sense, read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import COUNTRIES, Terms, country_named, terms_of

AUTHORSHIP = ("write", "paint", "compose", "record", "direct")
"""What `Austen's Emma` and `Emma by Austen` may mean."""
MAX_RIVAL_AGENTS = 4
"""With more makers than this, the relation does not have one value after all."""
MAX_LINKS = 24

LOCATED = Sense("locate", False, SETTING)
BORN = Sense("born", False, SETTING)
FROM = Sense("origin", False, SETTING)

_OVERLAPS = [frozenset(group.split("/")) for group in WORDS["overlapping_countries"]]


def find_contradiction(statement: Statement, repositories: Sequence[Extractions]) -> list[Row]:
    """The rows that hold another value, in the first repository that has any."""
    for repository in repositories:
        judge = _Judge(repository, repositories)
        for rule in (judge.other_agent, judge.other_date, judge.other_place):
            if entries := rule(statement):
                return [entry.row for entry in entries]
    return []


def dates_within(statement: Statement, repositories: Sequence[Extractions]) -> Iterator[Row]:
    """Rows whose year lies in the statement's decade or century, and so support it."""
    senses = _single(statement, "date")
    if senses and (claimed := years_in(statement.value.text)) and len(claimed) > 1:
        for repository in repositories:
            for entry in _dossier(repository, statement.subject).saying(*senses):
                if (
                    (years := years_in(entry.other))
                    and years[0] in claimed
                    and years[-1] in claimed
                ):
                    yield entry.row


class _Judge:
    def __init__(self, repository: Extractions, repositories: Sequence[Extractions]) -> None:
        self.repository, self.repositories = repository, repositories

    def other_agent(self, statement: Statement) -> list[Entry]:
        senses = statement.reading.sole_senses
        direct = [sense for sense in senses if sense.link == DIRECT]
        relations = [s.relation for s in direct if _has_one("agent", s.relation)]
        if not relations and (OWNS in senses or any(s.relation == "credit" for s in direct)):
            relations = list(AUTHORSHIP)
        if not relations:
            return []
        agent, thing = statement.subject, statement.value
        if any(sense.inverse for sense in direct if sense.relation[0] != "~"):
            agent, thing = thing, agent
        may_be_common = not {"invent", "discover"}.isdisjoint(relations)
        if not agent.is_name or not (thing.is_name or may_be_common):
            return []
        if "capital" not in relations and (thing.country or not self._is_person(agent)):
            return []
        wanted = [Sense(relation, True, DIRECT) for relation in relations]
        rivals = [e for e in _dossier(self.repository, thing).saying(*wanted) if _is_name(e.other)]
        surnames = {terms_of(entry.other)[-1] for entry in rivals}
        if not 0 < len(surnames) <= MAX_RIVAL_AGENTS:
            return []
        own = self._terms(agent)
        if any(
            _are_alike(a, b)
            for a in (own[-1], agent.terms[-1])
            for e in rivals
            for b in terms_of(e.other)
        ):
            return []
        if "capital" in relations:
            return rivals if _dossier(self.repository, agent).is_one_of(WORDS["towns"]) else []
        return [] if self._links(own[-1:], self._terms(thing)) else rivals

    def other_date(self, statement: Statement) -> list[Entry]:
        senses = _single(statement, "date")
        is_bare = LOCATED in statement.reading.sole_senses
        if not (senses or is_bare) or not (claimed := years_in(statement.value.text)):
            return []
        if statement.subject.text.islower():
            return []
        dossier = _dossier(self.repository, statement.subject)
        if is_bare or any(sense.relation == "occur" for sense in senses):
            return self._outside_event(statement.subject, dossier, claimed)
        dated = [(e, years) for e in dossier.saying(*senses) if (years := years_in(e.other))]
        if any(_overlap(claimed, years) for _, years in dated):
            return []
        # A row that gives this year for some other reason might be the writer's.
        for row in self._links(self._terms(statement.subject), statement.value.terms[-1:]):
            if not any(_has_one("date", s.relation) for s in read_predicate(row.predicate).shows):
                return []
        return [entry for entry, _ in dated]

    def other_place(self, statement: Statement) -> list[Entry]:
        senses, value = statement.reading.sole_senses, statement.value
        placed = [*_single(statement, "place"), *senses.intersection([FROM])]
        nationality = value.terms[0] if IS in senses and value.terms[0] in COUNTRIES else None
        if not (nationality or (placed and value.is_name)) or statement.subject.country:
            return []
        if statement.predicate == WITHIN or not statement.subject.is_name:
            return []
        dossier = _dossier(self.repository, statement.subject)
        if BORN in senses:
            return self._other_birthplace(statement, dossier)
        country = nationality or value.country
        is_company = dossier.is_one_of(frozenset({"company", "corporation", "brand", "chain"}))
        if LOCATED in senses and (dossier.is_person or is_company):
            return []
        if nationality and (value.is_name or not (dossier.is_person or is_company)):
            return []
        if country is None:
            return self._other_town(statement, dossier.saying(*placed)) if LOCATED in senses else []
        wanted = [IS] if nationality else [*placed, IS] if FROM in senses else placed
        rivals = [e for e in dossier.saying(*wanted) if _countries(e.other)]
        rivals = [e for e in rivals if IS in e.senses or terms_of(e.other)[-1] in COUNTRIES]
        return [] if self._is_tied(self._terms(statement.subject), country) else rivals

    def _outside_event(self, event: Argument, dossier: Dossier, claimed: range) -> list[Entry]:
        if WORDS["events"].isdisjoint(event.terms):
            return []
        ends = [Sense(relation, False, SETTING) for relation in ("begin", "end", "occur", "locate")]
        stated = [entry for entry in dossier.saying(*ends) if years_in(entry.other)]
        known = [years for entry in dossier.entries if (years := years_in(entry.other))]
        if not stated:
            return []
        span = range(min(years[0] for years in known), max(years[-1] for years in known) + 1)
        return [] if _overlap(claimed, span) else stated

    def _other_birthplace(self, statement: Statement, dossier: Dossier) -> list[Entry]:
        places = [entry for entry in dossier.saying(BORN) if _is_name(entry.other)]
        claimed, country = statement.value.terms, statement.value.country
        for entry in places:
            terms = terms_of(entry.other)
            if not set(claimed).isdisjoint(terms):
                return []
            if terms[-1] not in COUNTRIES and self._links(terms, claimed):
                return []
        countries = {country_named(entry.other) for entry in places} - {None}
        if country is None:
            towns = [e for e in places if self._is_town(Argument(e.other, True))]
            return towns if self._is_town(statement.value) else []
        if countries:
            return [] if not countries.isdisjoint(_neighbours(country)) else places
        has_nationality = any(_countries(entry.other) for entry in dossier.saying(IS))
        is_tied = self._is_tied(self._terms(statement.subject), country)
        return places if has_nationality and not is_tied else []

    def _other_town(self, statement: Statement, places: list[Entry]) -> list[Entry]:
        towns = [entry for entry in places if self._is_town(Argument(entry.other, True))]
        if not towns or not self._is_town(statement.value):
            return []
        claimed = statement.value.terms
        near = [self._terms(statement.subject), *(terms_of(entry.other) for entry in towns)]
        return (
            [] if any(claimed == terms or self._links(terms, claimed) for terms in near) else towns
        )

    def _is_town(self, place: Argument) -> bool:
        return _dossier(self.repository, place).is_one_of(WORDS["towns"])

    def _is_person(self, name: Argument) -> bool:
        has_full_name = len(name.terms) > 1 and gender_of(name.text) is not None
        is_polite = name.terms[0] in WORDS["courtesies"]
        return (has_full_name and not is_polite) or _dossier(self.repository, name).is_person

    def _terms(self, argument: Argument) -> Terms:
        known = resolve(self.repository, argument.text) if argument.is_name else None
        return terms_of(known) if known else argument.terms

    def _is_tied(self, terms: Terms, country: str) -> bool:
        return any(self._links(terms, (other,)) for other in _neighbours(country))

    def _links(self, first: Terms, second: Terms) -> list[Row]:
        found = (each.between(first, second, MAX_LINKS) for each in self.repositories)
        return [row for rows in found for row, _ in rows]


def _dossier(repository: Extractions, argument: Argument) -> Dossier:
    known = resolve(repository, argument.text) if argument.is_name else None
    # A first name alone is a classmate's, whoever is most famous for it.
    is_first_name = " " not in argument.text and gender_of(argument.text) is not None
    if known and is_first_name and terms_of(known)[-1:] != argument.terms:
        known = None
    return dossier_of(repository, known or argument.text)


def _has_one(what: str, relation: str) -> bool:
    return what in RELATIONS.get(relation, {}).get("single", ())


def _single(statement: Statement, what: str) -> list[Sense]:
    """The statement's senses that have one date or one place, in either voice."""
    senses = [s for s in statement.reading.sole_senses if s.link == SETTING]
    return sorted(sense for sense in senses if _has_one(what, sense.relation))


def _is_name(text: str) -> bool:
    return text[0].isupper() and text.split()[-1][0].isupper() and bool(terms_of(text))


def _are_alike(one: str, other: str) -> bool:
    return OSA.distance(one, other) <= min(2, len(one) // 3)


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _countries(text: str) -> frozenset[str]:
    return COUNTRIES.intersection(terms_of(text))


def _neighbours(country: str) -> frozenset[str]:
    return frozenset({country}).union(*(group for group in _OVERLAPS if country in group))
