"""The fast judge of a claim against a repository's triples.

Students are rarely wrong, so it would sooner miss an error than invent one.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from rapidfuzz.distance import OSA

from essaymark.facts.counts.filters import Match, negation_filter
from essaymark.facts.lists import WORDS, implied_by
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.lookup import resolve
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import (
    COUNTRIES,
    Terms,
    country_named,
    looks_like_name,
    terms_of,
    words_of,
)
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.predicates import (
    DIRECT,
    FROM,
    IS,
    LOCATED,
    OWNS,
    RELATIONS,
    SETTING,
    Sense,
    has_one,
    read_predicate,
    stem,
)
from essaymark.results.facts import Verdict

MAX_OWN_ROWS, MAX_OTHER_ROWS, MAX_LINKS = 400, 100, 64
REACH = 8
"""In a sentence, a predicate stands within this many words before its value."""
MAX_RIVALS = 4
"""With more values than this, the relation does not have one after all."""

_AUTHORSHIP = {
    Sense(verb, True, DIRECT) for verb in ("write", "paint", "compose", "record", "direct")
}
_EVENT = {LOCATED, *(Sense(verb, False, SETTING) for verb in ("occur", "begin", "end"))}
_CREDITS = {Sense(relation, True, DIRECT) for relation in ("own", "credit")}
_CAPITAL = Sense("capital", True, DIRECT)
_SETTINGS = {"in", "at", "on"}
_DOUBTS = frozenset(map(stem, WORDS["negations"] | WORDS["hedges"] | WORDS["privatives"]))
_BORN = Sense("born", False, SETTING)
_OTHERNESS = WORDS["privatives"] | WORDS["place_prefixes"]
_YEAR = re.compile(r"(?:\D*(?:\d\d?\D+)?(\d{4})(s?)|(\d{3})|\D*(?:\d\d?\D+)?(\d{1,4}) (bc|ad|ce))")
_CENTURY = re.compile(r"\D*(\d\d?)(?:st|nd|rd|th)? century")


class Fact(NamedTuple):
    """A triple, with a role moved into its predicate: `is` `author of Emma` is `is author of`."""

    subject: str
    predicate: str
    value: str

    @classmethod
    def of(cls, subject: str, predicate: str, value: str) -> "Fact":
        senses = read_predicate(predicate).sole_senses
        if (IS in senses and not looks_like_name(subject) and looks_like_name(value)) or (
            IS in senses and " of " in subject and subject[0].islower()
        ):
            subject, value = value, subject
        role, joint, inner = value.partition(" of ")
        owner, mark, office = value.partition("'s ")
        if IS in senses and mark and looks_like_name(owner):
            return cls(subject, f"{predicate} {office.lower()} of", owner)
        shown = {sense.relation for sense in read_predicate(f"is {role} of").shows} if joint else ()
        if joint and predicate.endswith(" as") and IS not in senses and role.islower():
            return cls(subject, f"was {role} of", inner)
        is_role = IS in senses or (OWNS in senses and any(has_one("agent", each) for each in shown))
        if joint and is_role and (role.islower() or "lead" in shown):
            return cls(subject, f"{predicate} {role.lower()} of", inner.removeprefix("the "))
        if joint and role.rpartition(" ")[2].lower() in WORDS["parts"] and LOCATED not in senses:
            value = inner if any(sense.link == SETTING for sense in senses) else value
        if OWNS in senses and country_named(subject) and looks_like_name(value):
            return cls(value, "in", subject)
        # `In Emma, Austen shows ...` says only that Emma is hers.
        first = next(iter(read_predicate(predicate).needs), ())
        if any(sense.relation == "express" and sense.link == SETTING for sense in first):
            return cls(subject, "in" if years_in(value) else "'s work", value)
        return cls(subject, predicate, value)


class Entry(NamedTuple):
    """What a row says of one thing."""

    senses: frozenset[Sense]
    shows: frozenset[Sense]
    other: str
    row: Row


class Finding(NamedTuple):
    verdict: Verdict
    rows: list[Row]
    claimed: str = ""
    stated: str = ""
    """For a contradiction, the claim's subject or value, and the evidence's in its place."""


def judge(fact: Fact, repository: Extractions, is_loose: bool) -> Finding:
    if matches := list(_matches(fact, repository)):
        rows = sorted(
            {m.row for m in matches}, key=lambda r: (-r.times, not r.is_from_own_article, r)
        )
        denials = [row for row in rows if read_predicate(row.predicate).negated]
        agreeing = [row for row in rows if row not in denials]
        if negation_filter(matches):
            return Finding("supported", agreeing)
        return Finding("disputed", denials + agreeing)
    if rows := _described(fact, repository):
        return Finding("supported", rows)
    senses = read_predicate(fact.predicate).sole_senses
    for thing, said, claimed in () if is_loose else sides(fact, senses):
        if rivals := _rivals(thing, said, claimed, repository):
            rows = list(dict.fromkeys(entry.row for entry in rivals))
            return Finding("contradicted", rows, claimed, rivals[0].other)
    rows = _credited(fact, repository) or list(_same_sentences(fact, repository))
    return Finding("supported" if rows else "unverified", rows)


def sides(fact: Fact, senses: frozenset[Sense]) -> Iterator[tuple[str, frozenset[Sense], str]]:
    """The fact as it is said of its value, and of its subject."""
    yield fact.value, reversed_senses(senses), fact.subject
    yield fact.subject, senses, fact.value


def _matches(fact: Fact, repository: Extractions) -> Iterator[Match]:
    """The rows that affirm or deny this very statement."""
    for first, second in product(forms(repository, fact.subject), forms(repository, fact.value)):
        for row, _ in repository.between(first, second, MAX_LINKS):
            if any(_says(stated, fact, first, second) for stated in _readings(row)):
                yield Match(row, False, first, second)


def _credited(fact: Fact, repository: Extractions) -> list[Row]:
    """`Hawking's` book is one that he wrote, unless the repository says how else he made it."""
    reading = read_predicate(fact.predicate)
    if not reading.sole_senses or Sense("create", False, DIRECT) not in reading.shows:
        return []
    rows = [match.row for match in _matches(fact._replace(predicate="'s"), repository)]
    shown = {s for row in rows for s in read_predicate(row.predicate).shows} - reading.shows
    is_otherwise = any(has_one("agent", sense.relation) and not sense.inverse for sense in shown)
    return [] if is_otherwise else [row for row in rows if row.predicate.startswith("'s")]


def _same_sentences(fact: Fact, repository: Extractions) -> Iterator[Row]:
    """Those of one side's own article that have the predicate's words, and then the other side."""
    reading, link = read_predicate(fact.predicate), fact.predicate.rpartition(" ")[2]
    links = _SETTINGS if link in _SETTINGS else {link} & WORDS["prepositions"]
    said = [(fact.subject, links, fact.value)] * (IS not in reading.sole_senses and link != "'s")
    if not links and (reading.stems or link == "'s") and IS not in reading.sole_senses:
        said.append((fact.value, {"by"}, fact.subject))
    for thing, joints, other in said:
        phrases = [tuple(map(stem, form)) for form in (*forms(repository, other), _plain(other))]
        for row in sentences_about(repository, thing):
            stems = stems_of(row.sentence)
            starts = (n for n in range(len(stems)) for p in phrases if stems[n : n + len(p)] == p)
            for before in (stems[max(start - REACH, 0) : start] for start in starts):
                joint = next(
                    (word for word in before[::-1][:3] if word in WORDS["prepositions"]), None
                )
                shown = {*before, *(term for word in before for term in implied_by(word))}
                is_plain = _DOUBTS.isdisjoint(before) and shown.issuperset(reading.stems)
                if is_plain and (joint in joints if joints else joint is None):
                    yield Row("", "", "", 1, *row[4:])
                    return


@lru_cache(maxsize=256)
def sentences_about(repository: Extractions, name: str) -> list[Row]:
    """A row for each sentence that says something of a name in its own article."""
    known = resolve(repository, name) if looks_like_name(name) else None
    rows = repository.with_subject(known, MAX_OWN_ROWS, sentences=True) if known else ()
    return list({row.sentence or row: row for row in rows if row.is_from_own_article}.values())


@lru_cache(maxsize=2**12)
def stems_of(text: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in words_of(text) if word not in ("the", "a", "an"))


def _readings(row: Row) -> Iterable[Fact]:
    return dict.fromkeys((Fact(*row[:3]), Fact.of(*row[:3])))


def _says(stated: Fact, claimed: Fact, subject: Terms, value: Terms) -> bool:
    evidence, claim = read_predicate(stated.predicate), read_predicate(claimed.predicate)
    if _is(stated.subject, subject) and _is(stated.value, value):
        shows = evidence.shows
    elif _is(stated.subject, value) and _is(stated.value, subject):
        shows = reversed_senses(evidence.shows)
    else:
        return False
    is_other = _OTHERNESS & {*words_of(stated.predicate)} - {*words_of(claimed.predicate)}
    # Borders and capitals move.
    is_former = stated.predicate.startswith("was ") and claimed.predicate.startswith("is ")
    # `is not planet in` has lost the word that was denied, such as `largest`.
    is_cut = evidence.negated and (len(evidence.stems) > 1 or (LOCATED in shows and evidence.stems))
    if (
        evidence.hedged
        or is_other
        or is_cut
        or (is_former and LOCATED in shows and len(evidence.stems) < 2)
    ):
        return False
    shows |= {s._replace(relation=f"~{term}") for s in shows for term in implied_by(s.relation[1:])}
    first, *rest = (not shows.isdisjoint(senses) for senses in claim.needs)
    # The object in `won Nobel Prize in` need only be there.
    objects = zip(rest, claim.stems[1:], strict=True)
    return first and all(is_met or word in evidence.stems for is_met, word in objects)


def _is(argument: str, terms: Terms) -> bool:
    """Whether an argument is this thing, as `vice president` and `Air France` are not."""
    words = terms_of(argument)
    if words == terms or not set(terms) <= set(words):
        return words == terms
    head = terms_of(re.split(r" (?:of|in|for|and|from|to) ", argument)[0])
    if "s" in words_of(argument) or not _OTHERNESS.isdisjoint(set(words) - set(terms)):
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


def _described(fact: Fact, repository: Extractions) -> list[Row]:
    """Support in other words: a `novelist` is a writer, and 1879 in the 19th century."""
    senses = read_predicate(fact.predicate).sole_senses
    if (claimed := years_in(fact.value)) and senses:
        entries = (e for e in dossier(repository, fact.subject) if e.shows & senses)
        dated = ((entry.row, years_in(entry.other)) for entry in entries)
        return [row for row, years in dated if years and {years[0], years[-1]} <= {*claimed}]
    if FROM in senses and (country := country_named(fact.value)):
        entries = (e for e in dossier(repository, fact.subject) if FROM in e.shows)
        return [entry.row for entry in entries if country_named(entry.other) == country]
    if IS not in senses or not (wanted := {stem(term) for term in _plain(fact.value)}):
        return []
    # An `English poet` who is also a `novelist` is an English novelist, but `first` must be said.
    rows, unmet = [], set(wanted)
    for entry in (entry for entry in dossier(repository, fact.subject) if IS in entry.senses):
        words = words_of(entry.other)
        if (
            words
            and not looks_like_name(entry.other)
            and {*_OTHERNESS, "of", "s"}.isdisjoint(words)
        ):
            said = {*map(stem, words), *implied_by(stem(words[-1]))}
            if (wanted - COUNTRIES <= said or unmet <= COUNTRIES & said) and unmet & said:
                rows.append(entry.row)
                unmet -= said
    return [] if unmet else rows


def _rivals(
    thing: str, senses: frozenset[Sense], claimed: str, repository: Extractions
) -> list[Entry]:
    """Other values of the same kind, for a relation that has only one."""
    *modifiers, noun = _plain(claimed)
    if IS in senses and (country := [*modifiers, noun][0]) in COUNTRIES:
        # An English teacher need not be English, nor American cheese American.
        is_national = noun not in WORDS["linguists"] and claimed.split()[-1][1:].islower()
        if (
            is_national
            and not (modifiers and looks_like_name(claimed))
            and _has_nation(repository, thing)
        ):
            senses, claimed = frozenset({FROM}), country.replace("_", " ").title()
    if not any(RELATIONS.get(s.relation, {}).get("single") or s in _CREDITS for s in senses):
        return []
    single = _single(thing, senses, kind := _kind(claimed, repository))
    is_place = kind == "agent" and single and _kind(thing, repository) in ("town", "country")
    entries = dossier(repository, thing) if single and not is_place else ()
    if LOCATED in single and kind != "date" and (_is_person(entries) or country_named(thing)):
        return []
    rivals = [e for e in entries if e.senses & single and _kind(e.other, repository, e.row) == kind]
    if not rivals or len({terms_of(entry.other)[-1] for entry in rivals}) > MAX_RIVALS:
        return []
    if years := years_in(claimed):
        # A war may be dated by any of its years, so the claim must miss them all.
        dated = (years_in(e.other) for e in (entries if single == _EVENT else rivals))
        known = [year for each in dated if each for year in (each[0], each[-1])]
        return [] if years[0] <= max(known) and min(known) <= years[-1] else rivals
    # Much is made by several people, and borders move: any link gives the benefit of the doubt.
    places = [e.other for e in entries if e.senses & single and not country_named(e.other)]
    role = ("capital",) * (_CAPITAL in single)
    linked = (thing,) if kind == "agent" or role else (thing, *places)
    for other in _alike(claimed, repository, today=LOCATED in single):
        terms = (term for entry in rivals for term in terms_of(entry.other))
        pairs = (((*role, *form), other) for each in linked for form in forms(repository, each))
        links = (row for pair in pairs for row, _ in repository.between(*pair, MAX_LINKS))
        if kind == "agent":
            # That a play `inspired writers from` Dickens on does not make it his.
            links = (row for row in links if _may_credit(row))
        if any(OSA.distance(other[-1], term) <= len(term) // 4 for term in terms) or any(links):
            return []
    return rivals


def _may_credit(row: Row) -> bool:
    reading = read_predicate(row.predicate)
    return len(reading.stems) < 2 or any(sense.relation == "own" for sense in reading.shows)


def _single(thing: str, senses: frozenset[Sense], kind: str | None) -> set[Sense]:
    """The senses in which the thing has only one value of this kind."""
    if kind == "date" and not WORDS["events"].isdisjoint(terms_of(thing)):
        is_occurrence = any(sense.relation in ("locate", "occur") for sense in senses)
        return _EVENT if is_occurrence else {s for s in senses if has_one("date", s.relation)}
    if kind == "agent" or (kind == "town" and _CAPITAL in senses):
        senses = frozenset(_AUTHORSHIP) if senses & _CREDITS and kind == "agent" else senses
        single = {s for s in senses if has_one("agent", s.relation) and s.inverse and not s.link}
    else:
        what = "date" if kind == "date" else "place"
        single = {s for s in senses if kind and has_one(what, s.relation) and s.link == SETTING}
    if kind == "country" and single & {_BORN, LOCATED}:
        single.add(FROM)
    is_one = thing[0].isupper() or any(s.relation in ("invent", "discover") for s in single)
    return single if is_one else set()


def _has_nation(repository: Extractions, thing: str) -> bool:
    entries = dossier(repository, thing)
    return _is_person(entries) or _is_one_of(entries, WORDS["companies"])


def _is_one_of(entries: tuple[Entry, ...], kinds: frozenset[str]) -> bool:
    heads = (terms_of(e.other.partition(" of ")[0])[-1:] for e in entries if IS in e.senses)
    return not all(map(kinds.isdisjoint, heads))


def _kind(text: str, repository: Extractions, row: Row | None = None) -> str | None:
    if years_in(text) or country_named(text):
        return "country" if country_named(text) else "date"
    if not looks_like_name(text):
        return None
    entries = dossier(repository, text)
    is_capital = any(sense.relation == "capital" for entry in entries for sense in entry.senses)
    if is_capital or _is_one_of(entries, WORDS["towns"]):
        return "town"
    is_named = " " in text and (gender_of(text) or (row and row.is_from_own_article))
    return "agent" if _is_person(entries) or is_named else None


def _is_person(entries: tuple[Entry, ...]) -> bool:
    return any(sense.relation in ("born", "die") for entry in entries for sense in entry.senses)


def _alike(claimed: str, repository: Extractions, today: bool) -> set[Terms]:
    """The ways in which the repository might speak of the claimed person or place."""
    if not (country := country_named(claimed)):
        return {form[-1:] for form in (terms_of(claimed), *forms(repository, claimed))}
    lines = WORDS["nested_countries"] | (frozenset() if today else WORDS["once_joined_countries"])
    groups = [group for line in lines if country in (group := line.split("/"))]
    return {(each,) for group in ([country], *groups) for each in group}


@lru_cache(maxsize=256)
def dossier(repository: Extractions, name: str) -> tuple[Entry, ...]:
    """All that the repository states about one thing."""
    name = (looks_like_name(name) and resolve(repository, name)) or name
    terms = terms_of(name)
    rows = repository.with_subject(name, MAX_OWN_ROWS) or repository.about(terms, MAX_OTHER_ROWS)
    # Elsewhere the same name may be somebody else's.
    rows = [row for row in rows if row.is_from_own_article and row.subject == name] or rows
    # A country is the value of too many rows for its capital to be sure of a place among them.
    wanted = (*terms, "capital") if country_named(name) else terms
    entries = []
    for row in (*rows, *repository.about(wanted, MAX_OTHER_ROWS, in_value=True)):
        for subject, predicate, value in _readings(row):
            reading = read_predicate(predicate)
            if reading.negated or reading.hedged:
                continue
            senses = reading.needs[-1] if predicate != row.predicate else reading.sole_senses
            if terms_of(subject) == terms:
                # In a thing's own article, `is palace in` says where it is, whatever the noun.
                is_placed = row.is_from_own_article and predicate.startswith("is ")
                senses |= reading.shows & {LOCATED} if is_placed else frozenset()
                entries.append(Entry(senses, reading.shows, value, row))
                if IS in senses and country_named(nation := re.split("[ -]", value)[0]):
                    entries.append(Entry(frozenset({FROM}), frozenset({FROM}), nation, row))
            elif terms_of(value) == terms:
                entries.append(
                    Entry(reversed_senses(senses), reversed_senses(reading.shows), subject, row)
                )
    return tuple(entries)


@lru_cache(maxsize=2**13)
def forms(repository: Extractions, text: str) -> tuple[Terms, ...]:
    """The ways in which the repository may have written an argument."""
    found = [terms_of(text)]
    if not looks_like_name(text):
        found = [_plain(text)]
    elif known := resolve(repository, text):
        surname = terms_of(known)[-1:]
        found += [terms_of(known), *[surname] * (repository.known_as(surname) == known)]
    return tuple(form for form in dict.fromkeys(found) if form and repository.count(form))


def _plain(text: str) -> Terms:
    """Praise is the writer's own, and the only thing that a match may leave out."""
    *modifiers, head = terms_of(text) or ("",)
    kept = tuple(term for term in modifiers if term not in WORDS["praise"])
    return kept if kept and head in WORDS["vague_heads"] else (*kept, head)


def reversed_senses(senses: frozenset[Sense]) -> frozenset[Sense]:
    """What a triple says when it is read from its value to its subject."""
    return frozenset(
        Sense.of(name, not inverse, link) for name, inverse, link in senses if not link
    )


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
