"""Rivals: what a repository has in the place of a claim's subject or value.

Jobs made both the iPhone and Toy Story, so a rival must be a thing of the same sort, in the same
relation. It is sure if the relation has only one value; otherwise the deep judge must decide.
"""

import re
from collections.abc import Iterator

from rapidfuzz.distance import OSA

from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import ALIAS, Row
from essaymark.facts.repository.terms import COUNTRIES, country_named, looks_like_name, terms_of
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.predicates import (
    DIRECT,
    FROM,
    IS,
    LOCATED,
    OWNS,
    PART,
    SETTING,
    Sense,
    has_one,
    read_predicate,
)
from essaymark.facts.verdicts.dossiers import (
    MAX_LINKS,
    MAX_OTHER_ROWS,
    Entry,
    Fact,
    dossier,
    forms,
    sentences_about,
    stems_of,
    without_praise,
    years_in,
)
from essaymark.lexicon import frequency

MAX_RIVALS, MAX_MAKERS = 4, 2
"""With more values than this, the relation does not have one after all."""
EVERYDAY, RARE = 4.7, 3.7
"""On the Zipf scale. `discovered the truth` and `people live in China` are too empty to check."""
CALLING = 2
"""A calling is what at least this many articles say that their subject is."""

CREDITS = frozenset(Sense(relation, True, DIRECT) for relation in ("own", "credit"))
MADE, _CAPITAL = Sense("create", True, DIRECT), Sense("capital", True, DIRECT)
_AUTHORSHIP = {Sense(v, True, DIRECT) for v in ("write", "paint", "compose", "record", "direct")}
_RULES, _BORN = Sense("lead", False, DIRECT), Sense("born", False, SETTING)

Senses = frozenset[Sense]


def sure_rivals(thing: str, senses: Senses, claimed: str, repository: Extractions) -> list[Entry]:
    *modifiers, noun = without_praise(claimed)
    if IS in senses and (country := [*modifiers, noun][0]) in COUNTRIES:
        # An English teacher need not be English, nor American cheese American.
        is_national = noun not in WORDS["linguists"] and claimed.split()[-1][1:].islower()
        is_national = is_national and not (modifiers and looks_like_name(claimed))
        if is_national and _kind(thing, repository) in ("person", "company"):
            senses, claimed = frozenset({FROM}), country.replace("_", " ").title()
    if not any(has_one("", sense.relation) or sense in CREDITS for sense in senses):
        return []
    kind, own_kind = _kind(claimed, repository), _kind(thing, repository)
    single = _single(own_kind, senses, kind)
    is_one = thing[0].isupper() or any(s.relation in ("invent", "discover") for s in single)
    entries = dossier(repository, thing) if single and is_one else ()
    is_event = kind == "date" and own_kind == "event"
    rivals = [e for e in entries if (e.shows if _RULES in single else e.senses) & single]
    rivals = rivals or [e for e in entries if is_event and e.row.is_from_own_article]
    rivals = [entry for entry in rivals if _kind(entry.other, repository, entry.row) == kind]
    # `King Hamlet's` says less about who wrote it than `wrote` does.
    rivals.sort(key=lambda entry: (entry.senses <= CREDITS, -entry.row.times))
    if not rivals or (len({terms_of(e.other)[-1] for e in rivals}) > MAX_RIVALS and not is_event):
        return []
    if years := years_in(claimed):
        # A war may be dated by any of its years, so the claim must miss them all.
        dated = (years_in(e.other) for e in (entries if is_event and LOCATED in single else rivals))
        known = [year for each in dated if each for year in (each[0], each[-1])]
        return [] if years[0] <= max(known) and min(known) <= years[-1] else rivals
    # Much is made by several people, and borders move: any link gives the benefit of the doubt.
    places = [e.other for e in entries if e.senses & single and not country_named(e.other)]
    role = ("capital",) * (_CAPITAL in single)
    linked = (thing,) if kind == "person" or role else (thing, *places)
    for other in _alike(claimed, repository, today=LOCATED in single):
        pairs = (((*role, *form), other) for each in linked for form in forms(repository, each))
        rows = (row for pair in pairs for row, _ in repository.between(*pair, MAX_LINKS))
        # That a play `inspired writers from` Dickens on does not make it his.
        said = (read_predicate(row.predicate) for row in rows)
        is_linked = any(kind != "person" or len(r.stems) < 2 or r.shows & CREDITS for r in said)
        terms = (term for entry in rivals for term in terms_of(entry.other))
        if is_linked or any(OSA.distance(other[-1], term) <= len(term) // 4 for term in terms):
            return []
    return rivals


def possible_rivals(fact: Fact, repository: Extractions) -> Iterator[tuple[str, Entry]]:
    """Each with the side of the claim whose place it takes."""
    (subject, predicate, value), reading = fact, read_predicate(fact.predicate)
    if len(reading.needs) > 3:
        return
    (_, of_value, _), (_, senses, _) = fact.sides(reading.needs[-predicate.endswith(" of")])
    # Many are a role model, or fought in a war; few made or led one thing.
    is_held = any(has_one("", s.relation) or s.relation in ("create", "own") for s in reading.shows)
    is_held = is_held and not (OWNS in senses and _kind(value, repository) in ("town", "country"))
    is_rare = OWNS not in senses and min(map(frequency, value.split())) < RARE
    if is_held and (looks_like_name(value) or is_rare) and (" " in value or not gender_of(value)):
        entries = (e for e in dossier(repository, value) if e.shows & of_value - {PART})
        kind = _kind(subject, repository)
        makers = {e.other: e for e in entries if kind and _kind(e.other, repository, e.row) == kind}
        if len(makers) <= MAX_MAKERS:
            yield from _likest_first(subject, list(makers.values()), of_value)
    own = [entry for entry in dossier(repository, subject) if entry.row.is_from_own_article]
    if IS in senses and _kind(subject, repository) == "person" and not looks_like_name(value):
        # An article opens with a nationality and a calling.
        defining = (e for e in own if IS in e.senses and not looks_like_name(e.other))
        own = [e for e in defining if country_named(re.split("[ -]", e.other)[0])][:1]
        yield from ((value, entry) for entry in own if _is_calling(value, subject, repository))
        return

    def is_same_relation(entry: Entry) -> bool:
        if entry.shows & senses - {PART} or not (country_named(value) or years_in(value)):
            return bool(entry.shows & senses - {PART})
        return {*reading.stems} <= {*stems_of(repository.with_sentence(entry.row).sentence)}

    alike = (e for e in own if is_same_relation(e) and _is_same_sort(value, e, repository))
    yield from _likest_first(value, list(alike), senses)


def _likest_first(claimed: str, entries: list[Entry], senses: Senses) -> list[tuple[str, Entry]]:
    entries.sort(key=lambda entry: (not entry.senses & senses, -entry.row.times))
    others = (e for e in entries if not {*terms_of(claimed)} <= {*terms_of(e.other)})
    return [(claimed, entry) for entry in others if entry.predicate != ALIAS]


def _is_same_sort(claimed: str, entry: Entry, repository: Extractions) -> bool:
    """Two countries, two prizes or two states; but not two people, nor two books."""
    if (kind := _kind(claimed, repository)) not in (None, "person"):
        return kind == _kind(entry.other, repository, entry.row)
    if not (looks_like_name(claimed) and looks_like_name(entry.other)):
        return False
    sorts = _definitions(claimed, repository) & _definitions(entry.other, repository)
    shared = (sorts - WORDS["works"]) | ({*terms_of(claimed)} & {*terms_of(entry.other)})
    return bool(shared) and repository.count(terms_of(claimed)) > 0


def _is_calling(claimed: str, person: str, repository: Extractions) -> bool:
    """Whether others are defined as this, and the person's own article never speaks of it."""
    terms = without_praise(claimed)
    said = {term for row in sentences_about(repository, person) for term in terms_of(row.sentence)}
    rows = repository.about(terms[-2:], MAX_OTHER_ROWS, in_value=True)
    defined = sum(row.is_from_own_article and row.predicate in ("is", "was") for row in rows)
    is_new = any(term not in said and frequency(term) < EVERYDAY for term in terms)
    return defined >= CALLING and is_new and " of " not in claimed


def _single(own_kind: str | None, senses: Senses, kind: str | None) -> set[Sense]:
    """The senses in which a thing has only one value of this kind."""
    if kind == "date":
        if own_kind == "event" and any(s.relation in ("locate", "occur") for s in senses):
            return {LOCATED, *(Sense(v, False, SETTING) for v in ("occur", "begin", "end"))}
        return {s for s in senses if has_one("date", s.relation) and s.link == SETTING}
    if kind == "town" and _CAPITAL in senses:
        return {_CAPITAL}
    if kind == "person" and own_kind not in ("town", "country"):
        single = {s for s in senses if has_one("agent", s.relation) and s.inverse and not s.link}
        return {*single, *_AUTHORSHIP, MADE} if senses & (CREDITS | _AUTHORSHIP) else single
    is_ruler = any(has_one("realm", s.relation) and not s.link for s in senses)
    if (kind, own_kind) == ("country", "person") and is_ruler:
        return {_RULES}
    is_passing = LOCATED in senses and own_kind in ("person", "country")
    if kind not in ("town", "country") or is_passing:
        return set()
    single = {s for s in senses if has_one("place", s.relation) and s.link == SETTING}
    return single | {FROM} if kind == "country" and single & {_BORN, LOCATED} else single


def _kind(text: str, repository: Extractions, row: Row | None = None) -> str | None:
    if years_in(text) or country_named(text):
        return "country" if country_named(text) else "date"
    if not WORDS["events"].isdisjoint(terms_of(text)) and not WORDS["works"] & {*terms_of(text)}:
        return "event"
    if not looks_like_name(text):
        return None
    relations = {sense.relation for entry in dossier(repository, text) for sense in entry.senses}
    heads = _definitions(text, repository)
    if "capital" in relations or heads & WORDS["towns"]:
        return "town"
    is_named = " " in text and (gender_of(text) or (row and row.is_from_own_article))
    is_person = relations & {"born", "die"} or is_named
    return "person" if is_person else "company" if heads & WORDS["companies"] else None


def _definitions(name: str, repository: Extractions) -> set[str]:
    """The nouns that the repository defines it by: `city`, `company`."""
    phrases = (e.other.partition(" of ")[0] for e in dossier(repository, name) if IS in e.senses)
    return {term for phrase in phrases for term in terms_of(phrase)[-1:]}


def _alike(claimed: str, repository: Extractions, today: bool) -> set[tuple[str, ...]]:
    """The ways in which the repository might speak of the claimed person or place."""
    if not (country := country_named(claimed)):
        return {form[-1:] for form in (terms_of(claimed), *forms(repository, claimed))}
    lines = WORDS["nested_countries"] | (frozenset() if today else WORDS["once_joined_countries"])
    groups = [group for line in lines if country in (group := line.split("/"))]
    return {(each,) for group in ([country], *groups) for each in group}
