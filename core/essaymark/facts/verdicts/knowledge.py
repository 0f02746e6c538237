"""The fast judge of a claim against a repository.

Students are rarely wrong, so it would sooner miss an error than invent one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import OSA

from essaymark.facts.counts.filters import negation_filter
from essaymark.facts.lists import WORDS, implied_by
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import (
    COUNTRIES,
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
    SETTING,
    Reading,
    Sense,
    has_one,
    read_predicate,
    stem,
    stems_implied_by,
)
from essaymark.facts.verdicts.dossiers import (
    MAX_LINKS,
    OTHERNESS,
    Entry,
    Fact,
    dossier,
    forms,
    links,
    sentences_about,
    stems_of,
    without_praise,
    years_in,
)
from essaymark.results.facts import Verdict

REACH = 10
"""In a sentence, a predicate stands within this many words before its value."""
MAX_RIVALS = 4
"""With more values than this, the relation does not have one after all."""

_AUTHORSHIP = {Sense(v, True, DIRECT) for v in ("write", "paint", "compose", "record", "direct")}
_CREDITS = {Sense(relation, True, DIRECT) for relation in ("own", "credit")}
_MADE, _CAPITAL = Sense("create", True, DIRECT), Sense("capital", True, DIRECT)
_RULES, _BORN = Sense("lead", False, DIRECT), Sense("born", False, SETTING)
_SETTINGS = {"in", "at", "on"}
_DOUBTS = frozenset(map(stem, WORDS["negations"] | WORDS["hedges"] | WORDS["privatives"]))


class Finding(NamedTuple):
    verdict: Verdict
    rows: list[Row]
    claimed: str = ""
    stated: str = ""
    """For a contradiction, the claim's subject or value, and the evidence's in its place."""


def judge(fact: Fact, repository: Extractions, is_loose: bool) -> Finding:
    reading, linking = read_predicate(fact.predicate), list(links(repository, fact))
    if matches := {entry.row for entry in linking if _says(entry, fact, reading)}:
        rows = sorted(matches, key=lambda row: (-row.times, not row.is_from_own_article, row))
        if negation_filter(rows):
            return Finding(
                "supported", [r for r in rows if not read_predicate(r.predicate).negated]
            )
        return Finding(
            "disputed", sorted(rows, key=lambda r: not read_predicate(r.predicate).negated)
        )
    if rows := _described(fact, reading.sole_senses, repository):
        return Finding("supported", rows)
    for thing, senses, claimed in () if is_loose else fact.sides(reading.sole_senses):
        if rivals := _rivals(thing, senses, claimed, repository):
            rows = list(dict.fromkeys(entry.row for entry in rivals))
            return Finding("contradicted", rows, claimed, rivals[0].other)
    # A sentence's words cannot tell `defeated` from `was defeated`, as its triple can.
    turned = {
        sense._replace(inverse=not sense.inverse) for entry in linking for sense in entry.senses
    }
    same = (
        _same_sentences(fact, reading, repository) if turned.isdisjoint(reading.sole_senses) else ()
    )
    rows = _credited(reading, linking) or list(same)
    return Finding("supported" if rows else "unverified", rows)


def _says(entry: Entry, fact: Fact, claim: Reading) -> bool:
    """Whether a row affirms or denies this very statement."""
    evidence, shows = read_predicate(entry.predicate), entry.shows
    is_other = OTHERNESS & {*words_of(entry.predicate)} - {*words_of(fact.predicate)}
    # Borders and capitals move.
    is_former = entry.predicate.startswith("was ") and fact.predicate.startswith("is ")
    is_former = is_former and LOCATED in shows and len(evidence.stems) < 2
    # `is not planet in` has lost the word that was denied, such as `largest`.
    is_cut = evidence.negated and len(evidence.stems) + (LOCATED in shows) > 1
    if evidence.hedged or is_other or is_cut or is_former:
        return False
    shows |= {s._replace(relation=f"~{term}") for s in shows for term in implied_by(s.relation[1:])}
    first, *rest = (not shows.isdisjoint(senses) for senses in claim.needs)
    # The object in `won Nobel Prize in` need only be there.
    objects = zip(rest, claim.stems[1:], strict=True)
    return first and all(is_met or word in evidence.stems for is_met, word in objects)


def _described(fact: Fact, senses: frozenset[Sense], repository: Extractions) -> list[Row]:
    """Support in other words: a `novelist` is a writer, and 1879 in the 19th century."""
    claimed, country = years_in(fact.value), FROM in senses and country_named(fact.value)
    if not (senses and (claimed or country or IS in senses)):
        return []
    entries = [entry for entry in dossier(repository, fact.subject) if entry.shows & senses]
    if claimed:
        dated = ((entry.row, years_in(entry.other)) for entry in entries)
        return [row for row, years in dated if years and {years[0], years[-1]} <= {*claimed}]
    if country:
        return [entry.row for entry in entries if country_named(entry.other) == country]
    # An `English poet` who is also a `novelist` is an English novelist, but `first` must be said.
    rows, wanted = [], {stem(term) for term in without_praise(fact.value)}
    unmet = set(wanted)
    for entry in (e for e in entries if IS in e.senses and not looks_like_name(e.other)):
        words = words_of(entry.other)
        said = {
            *map(stem, words),
            *(term for word in words[-1:] for term in implied_by(stem(word))),
        }
        is_met = wanted - COUNTRIES <= said or unmet <= COUNTRIES & said
        if is_met and unmet & said and {*OTHERNESS, "of", "s"}.isdisjoint(words):
            rows.append(entry.row)
            unmet -= said
    return [] if unmet else rows


def _credited(claim: Reading, linking: list[Entry]) -> list[Row]:
    """`Hawking's` book is one that he wrote, unless the repository says how else he made it."""
    shown = {sense for entry in linking for sense in entry.shows} - claim.shows
    is_made = claim.sole_senses and _MADE._replace(inverse=False) in claim.shows
    if not is_made or any(has_one("agent", s.relation) and not s.inverse for s in shown):
        return []
    credits = {sense._replace(inverse=False) for sense in _CREDITS}
    return [
        e.row for e in linking if e.shows & credits and not any(read_predicate(e.predicate)[-2:])
    ]


def _same_sentences(fact: Fact, claim: Reading, repository: Extractions) -> Iterator[Row]:
    """One of either side's own article that has the predicate's words, and then the other side."""
    link = fact.predicate.rpartition(" ")[2]
    joints = _SETTINGS if link in _SETTINGS else {link} & WORDS["prepositions"]
    said = [(fact.subject, joints, fact.value)] * (link != "'s")
    said += [(fact.value, {"by"}, fact.subject)] * (
        not joints and bool(claim.stems or link == "'s")
    )
    for thing, joints, other in said if IS not in claim.sole_senses else ():
        phrases = {
            tuple(map(stem, form)) for form in (*forms(repository, other), without_praise(other))
        }
        for row in sentences_about(repository, thing) if looks_like_name(thing) else ():
            stems = stems_of(row.sentence)
            starts = (
                n
                for p in phrases
                if p[0] in stems
                for n in range(len(stems))
                if stems[n : n + len(p)] == p
            )
            for before in (stems[max(start - REACH, 0) : start] for start in starts):
                joint = next((w for w in before[:-4:-1] if w in WORDS["prepositions"]), None)
                shown = {term for word in before for term in stems_implied_by(word)}
                is_plain = _DOUBTS.isdisjoint(before) and shown.issuperset(claim.stems)
                if is_plain and (joint in joints if joints else joint in (None, "of")):
                    yield Row("", "", "", 1, *row[4:])
                    return


def _rivals(
    thing: str, senses: frozenset[Sense], claimed: str, repository: Extractions
) -> list[Entry]:
    """Other values of the same kind, for a relation that has only one."""
    *modifiers, noun = without_praise(claimed)
    if IS in senses and (country := [*modifiers, noun][0]) in COUNTRIES:
        # An English teacher need not be English, nor American cheese American.
        is_national = noun not in WORDS["linguists"] and claimed.split()[-1][1:].islower()
        is_national = is_national and not (modifiers and looks_like_name(claimed))
        if is_national and kind_of(thing, repository) in ("person", "company"):
            senses, claimed = frozenset({FROM}), country.replace("_", " ").title()
    if not any(has_one("", sense.relation) or sense in _CREDITS for sense in senses):
        return []
    kind, own_kind = kind_of(claimed, repository), kind_of(thing, repository)
    single = _single(thing, own_kind, senses, kind)
    entries = dossier(repository, thing) if single else ()
    is_event = kind == "date" and own_kind == "event"
    rivals = [e for e in entries if (e.shows if _RULES in single else e.senses) & single]
    rivals = rivals or [e for e in entries if is_event and e.row.is_from_own_article]
    rivals = [entry for entry in rivals if kind_of(entry.other, repository, entry.row) == kind]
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
        readings = (read_predicate(row.predicate) for row in rows)
        is_linked = any(
            kind != "person" or len(r.stems) < 2 or r.shows & _CREDITS for r in readings
        )
        terms = (term for entry in rivals for term in terms_of(entry.other))
        if is_linked or any(OSA.distance(other[-1], term) <= len(term) // 4 for term in terms):
            return []
    return rivals


def _single(
    thing: str, own_kind: str | None, senses: frozenset[Sense], kind: str | None
) -> set[Sense]:
    """The senses in which the thing has only one value of this kind."""
    single = set()
    if kind == "date":
        single = {s for s in senses if has_one("date", s.relation) and s.link == SETTING}
        if own_kind == "event" and any(s.relation in ("locate", "occur") for s in senses):
            single = {LOCATED, *(Sense(v, False, SETTING) for v in ("occur", "begin", "end"))}
    elif (kind == "person" and own_kind not in ("town", "country")) or (
        kind == "town" and _CAPITAL in senses
    ):
        single = {s for s in senses if has_one("agent", s.relation) and s.inverse and not s.link}
        single |= (
            {*_AUTHORSHIP, _MADE}
            if senses & (_CREDITS | _AUTHORSHIP) and kind == "person"
            else set()
        )
    elif (
        kind == "country"
        and own_kind == "person"
        and any(has_one("realm", s.relation) and not s.link for s in senses)
    ):
        single = {_RULES}
    elif kind in ("town", "country") and not (
        LOCATED in senses and own_kind in ("person", "country")
    ):
        single = {s for s in senses if has_one("place", s.relation) and s.link == SETTING}
        single |= {FROM} if kind == "country" and single & {_BORN, LOCATED} else set()
    is_one = thing[0].isupper() or any(s.relation in ("invent", "discover") for s in single)
    return single if is_one else set()


def kind_of(text: str, repository: Extractions, row: Row | None = None) -> str | None:
    if years_in(text) or country_named(text):
        return "country" if country_named(text) else "date"
    if not WORDS["events"].isdisjoint(terms_of(text)) and not WORDS["works"] & {*terms_of(text)}:
        return "event"
    entries = dossier(repository, text) if looks_like_name(text) else ()
    relations = {sense.relation for entry in entries for sense in entry.senses}
    heads = definitions(text, repository)
    if "capital" in relations or heads & WORDS["towns"]:
        return "town"
    is_named = (
        " " in text
        and looks_like_name(text)
        and (gender_of(text) or (row and row.is_from_own_article))
    )
    is_person = relations & {"born", "die"} or is_named
    return "person" if is_person else "company" if heads & WORDS["companies"] else None


def definitions(name: str, repository: Extractions) -> set[str]:
    """The nouns that the repository defines it by: `city`, `company`."""
    entries = dossier(repository, name) if looks_like_name(name) else ()
    defining = (entry.other.partition(" of ")[0] for entry in entries if IS in entry.senses)
    return {term for phrase in defining for term in terms_of(phrase)[-1:]}


def _alike(claimed: str, repository: Extractions, today: bool) -> set[tuple[str, ...]]:
    """The ways in which the repository might speak of the claimed person or place."""
    if not (country := country_named(claimed)):
        return {form[-1:] for form in (terms_of(claimed), *forms(repository, claimed))}
    lines = WORDS["nested_countries"] | (frozenset() if today else WORDS["once_joined_countries"])
    groups = [group for line in lines if country in (group := line.split("/"))]
    return {(each,) for group in ([country], *groups) for each in group}
