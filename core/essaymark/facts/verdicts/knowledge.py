"""Judges a fact by a repository: finds its support, or else what stands in its place.

Jobs made both the iPhone and Toy Story, so a rival must be a thing of the same sort, in the same
relation. It is sure if the relation has only one value; otherwise the deep judge must decide.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import OSA

from essaymark.analysis.lexicon import frequency
from essaymark.analysis.lexicon.stems import stem
from essaymark.facts.counts.filters import negation_filter
from essaymark.facts.lists import WORDS, implied_by
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import ALIAS, TripleRow
from essaymark.facts.repository.terms import COUNTRIES, country_named, looks_like_name, terms_of
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.predicates import (
    FROM,
    IS,
    LOCATED,
    OWNS,
    PART,
    RELATIONS,
    Sense,
    Senses,
    has_one,
    is_hedged,
    is_negated,
    is_plain,
    read_predicate,
    turned,
)
from essaymark.facts.verdicts import evidence
from essaymark.facts.verdicts.evidence import (
    Entry,
    Fact,
    entries_of,
    without_praise,
    years_in,
)
from essaymark.records.results import Verdict

REACH = 10
"""In a sentence, a predicate stands within this many words before its value."""
MAX_RIVALS, MAX_MAKERS = 4, 2
"""With more values than this, the relation does not have one after all."""
EVERYDAY, RARE = 4.7, 3.7
"""On the Zipf scale. `discovered the truth` and `people live in China` are too empty to check."""

_DOUBTS = frozenset(map(stem, WORDS["negations"] | WORDS["hedges"] | WORDS["privatives"]))
_SINGLE = {name for name, entry in RELATIONS.items() if "single" in entry}
_NAMING = re.compile(r"[A-Z]\S*$| of |'s ")
_CREDITS = frozenset(Sense(relation, True, "") for relation in ("own", "credit"))
_WORKS = {
    Sense(relation, True, "") for relation in ("write", "paint", "compose", "record", "direct")
}
_MADE, _CAPITAL = Sense("create", True, ""), Sense("capital", True, "")
_RULES = Sense("lead", False, "")


class Judgement(NamedTuple):
    verdict: Verdict
    rows: list[TripleRow]
    claimed: str = ""
    stated: str = ""
    """For a contradiction, the claim's subject or value, and the evidence's in its place."""


def judge(fact: Fact, repository: Extractions, is_loose: bool) -> Judgement:
    reading, links = read_predicate(fact.predicate), list(evidence.links(repository, fact))
    if matches := {entry.row for entry in links if _says(entry, fact)}:
        rows = sorted(matches, key=lambda row: (-row.times, not row.is_from_own_article, row))
        denials = [row for row in rows if is_negated(row.predicate)]
        rest = [row for row in rows if row not in denials]
        if negation_filter(rows):
            return Judgement("supported", rest)
        return Judgement("disputed", denials + rest)
    senses = reading.senses if len(reading.stems) < 2 else frozenset()
    if rows := _described(fact, senses, repository):
        return Judgement("supported", rows)
    sides = (fact.value, turned(senses), fact.subject), (fact.subject, senses, fact.value)
    for thing, said, claimed in () if is_loose else sides:
        if rivals := _sure_rivals(thing, said, claimed, repository):
            rows = list(dict.fromkeys(entry.row for entry in rivals))
            return Judgement("contradicted", rows, claimed, rivals[0].other)
    # `Hawking's` book is one that he wrote, unless the repository says how else he made it.
    shown = {sense for entry in links for sense in turned(entry.shows)}
    if senses and _MADE in turned(reading.shows) and not shown & _WORKS:
        rows = [e.row for e in links if _CREDITS & turned(e.shows) and is_plain(e.predicate)]
    # A sentence's words cannot tell `defeated` from `was defeated`, as its triple can.
    opposite = {sense._replace(inverse=not sense.inverse) for sense in senses}
    if not rows and IS not in senses and all(opposite.isdisjoint(entry.senses) for entry in links):
        rows = list(_same_sentences(fact, repository))[:1]
    return Judgement("supported" if rows else "unverified", rows)


def _says(entry: Entry, fact: Fact) -> bool:
    """Whether a row affirms or denies this very statement."""
    claim, stated = read_predicate(fact.predicate), read_predicate(entry.predicate)
    shows = entry.shows
    is_other = evidence.OTHERNESS & {*entry.predicate.split()} - {*fact.predicate.split()}
    # Borders and capitals move.
    is_former = entry.row.predicate.startswith("was ") and fact.predicate.startswith("is ")
    # `is not planet in` has lost the word that was denied, such as `largest`.
    is_cut = is_negated(entry.predicate) and len(stated.stems) + (LOCATED in shows) > 1
    if is_hedged(entry.predicate) or is_other or is_cut or (is_former and LOCATED in shows):
        return False
    shows |= {s._replace(relation=f"~{term}") for s in shows for term in implied_by(s.relation[1:])}
    return bool(shows & claim.senses) and {*claim.stems[1:]} <= {*stated.stems}


def _described(fact: Fact, senses: Senses, repository: Extractions) -> list[TripleRow]:
    """Support in other words: a `novelist` is a writer, and 1879 in the 19th century."""
    years, country = years_in(fact.value), FROM in senses and country_named(fact.value)
    is_due = senses and (years or country or IS in senses)
    entries = (
        [e for e in entries_of(repository, fact.subject) if e.shows & senses] if is_due else []
    )
    if years:
        return [
            e.row
            for e in entries
            if (its := years_in(e.other)) and its[0] in years and its[-1] in years
        ]
    if country:
        return [entry.row for entry in entries if country_named(entry.other) == country]
    # An `English poet` who is also a `novelist` is an English novelist, but `first` must be said.
    rows, wanted = [], {*map(stem, without_praise(fact.value))}
    unmet = set(wanted)
    for entry in (e for e in entries if IS in e.senses and not _NAMING.search(e.other)):
        words = [*map(stem, terms_of(entry.other))]
        said = {*words, *implied_by("".join(words[-1:]))}
        is_met = wanted - COUNTRIES <= said or unmet <= COUNTRIES & said
        if is_met and unmet & said and _DOUBTS.isdisjoint(words):
            rows.append(entry.row)
            unmet -= said
    return [] if unmet else rows


def _same_sentences(fact: Fact, repository: Extractions) -> Iterator[TripleRow]:
    """Those of either side's own article with the predicate's words, and then the other side."""
    link, own = fact.predicate.rpartition(" ")[2], repository.resolve(fact.subject)
    joints = {"in", "at", "on"} if link in ("in", "at", "on") else {link} & WORDS["prepositions"]
    senses, _, stems = read_predicate(fact.predicate)
    for row, opening in evidence.linking_sentences(repository, fact):
        before, allowed = opening[-REACH:], (joints or {"", "of"}) if row.subject == own else {"by"}
        joint = next((word for word in before[:-5:-1] if word in WORDS["prepositions"]), "")
        said = (s.relation for word in before for s in read_predicate(word).shows)
        shown = {*said, *(f"~{term}" for word in before for term in (word, *implied_by(word)))}
        is_said = not stems or ({s.relation for s in senses} & shown and {*stems[1:]} <= {*before})
        is_placed = joint in allowed and (link != "'s" if row.subject == own else not joints)
        if is_said and is_placed and _DOUBTS.isdisjoint(before):
            yield row.sentence_alone


def _sure_rivals(thing: str, senses: Senses, claimed: str, repository: Extractions) -> list[Entry]:
    terms = without_praise(claimed)
    # An English teacher need not be English, nor American cheese American.
    is_national = terms[0] in COUNTRIES and not (terms[1:] and looks_like_name(claimed))
    is_national = is_national and IS in senses and terms[-1] not in WORDS["linguists"]
    if is_national and _sort(thing, repository) in ("person", "company"):
        senses, claimed = frozenset({FROM}), terms[0].replace("_", " ").title()
    if not any(sense.relation in _SINGLE for sense in senses) and not senses & _CREDITS:
        return []
    sort, own_sort = _sort(claimed, repository), _sort(thing, repository)
    single = _single(own_sort, senses, sort)
    is_one = thing[0].isupper() or any(s.relation in ("invent", "discover") for s in single)
    entries = entries_of(repository, thing) if single and is_one else ()
    is_event = sort == "date" and own_sort == "event"
    rivals = [e for e in entries if (e.shows if _RULES in single else e.senses) & single]
    rivals = rivals or [e for e in entries if is_event and e.row.is_from_own_article]
    rivals = [entry for entry in rivals if _sort(entry.other, repository, entry.row) == sort]
    # `King Hamlet's` says less about who wrote it than `wrote` does.
    rivals.sort(key=lambda entry: (entry.senses <= _CREDITS, -entry.row.times))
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
    linked = [thing] if sort == "person" or role else [thing, *places]
    forms = [(*role, *form) for each in linked for form in evidence.forms(repository, each)]
    named = {term for entry in rivals for term in terms_of(entry.other)}
    for other in _namesakes(claimed, repository, today=LOCATED in single):
        found = (repository.between(form, (other,), evidence.MAX_LINKS) for form in forms)
        # That a play `inspired writers from` Dickens on does not make it his.
        said = (read_predicate(row.predicate) for rows in found for row, _ in rows)
        is_linked = any(sort != "person" or len(r.stems) < 2 or r.shows & _CREDITS for r in said)
        if is_linked or any(OSA.distance(other, term) <= len(term) // 4 for term in named):
            return []
    return rivals


def _namesakes(claimed: str, repository: Extractions, today: bool) -> set[str]:
    """The words by which the repository might speak of the claimed person or place."""
    lines = WORDS["nested_countries"] | (frozenset() if today else WORDS["once_joined_countries"])
    groups = (group for line in lines if country_named(claimed) in (group := line.split("/")))
    forms = terms_of(claimed), *evidence.forms(repository, claimed)
    return {form[-1] for form in forms}.union(*groups)


def possible_rivals(fact: Fact, repository: Extractions) -> Iterator[tuple[str, Entry]]:
    """Each with the side of the claim whose place it takes."""
    (subject, _, value), (senses, shows, stems) = fact, read_predicate(fact.predicate)
    sort, its_sort, senses = _sort(subject, repository), _sort(value, repository), senses - {PART}
    # Many are a role model, or fought in a war; few made or led one thing.
    is_held = any(s.relation in _SINGLE or s.relation in ("create", "own") for s in shows)
    is_held = is_held and not (OWNS in senses and its_sort in ("town", "country"))
    is_rare = OWNS not in senses and min(map(frequency, value.split())) < RARE
    if is_held and (looks_like_name(value) or is_rare) and (" " in value or not gender_of(value)):
        entries = (e for e in entries_of(repository, value) if sort and e.shows & turned(senses))
        makers = {e.other: e for e in entries if _sort(e.other, repository, e.row) == sort}
        yield from ((subject, entry) for entry in makers.values() if len(makers) <= MAX_MAKERS)
    own = [entry for entry in entries_of(repository, subject) if entry.row.is_from_own_article]
    sentences = evidence.sentences_about(repository, subject)
    if IS in senses and sort == "person" and not looks_like_name(value):
        # An article opens with a nationality and a calling, which is what others are defined as.
        terms, said = without_praise(value), set[str]().union(*sentences.values())
        rows = repository.about(terms[-2:], evidence.MAX_OTHER_ROWS, in_value=True)
        is_calling = sum(r.is_from_own_article and r.predicate in ("is", "was") for r in rows) > 1
        if is_calling and any(frequency(t) < EVERYDAY and stem(t) not in said for t in terms):
            defining = [e for e in own if e.senses == {FROM} and " " in e.row.value]
            defining.sort(key=lambda e: not e.row.sentence.startswith(e.row.subject))
            yield from ((value, entry._replace(other=entry.row.value)) for entry in defining[:1])
        return
    # `The U.S. was in 1995` does not say what is being dated.
    for entry in sorted(
        own if stems or its_sort != "date" else (),
        key=lambda entry: (not entry.senses & senses, -entry.row.times),
    ):
        is_said = its_sort in ("country", "date") and {*stems} <= {*sentences.get(entry.row, ())}
        if (is_said or entry.shows & senses) and _is_same_sort(value, entry, repository):
            yield value, entry


def _is_same_sort(claimed: str, entry: Entry, repository: Extractions) -> bool:
    """Two countries, two prizes or two states; but not two people, nor two books."""
    if (sort := _sort(claimed, repository)) not in (None, "person"):
        return sort == _sort(entry.other, repository, entry.row)
    if entry.predicate == ALIAS or not (looks_like_name(claimed) and looks_like_name(entry.other)):
        return False
    mine, its = (evidence.definitions(repository, each) for each in (claimed, entry.other))
    shared = (mine & its) - WORDS["works"] or {*terms_of(claimed)} & {*terms_of(entry.other)}
    return bool(shared) and repository.count(terms_of(claimed)) > 0


def _single(own_sort: str | None, senses: Senses, sort: str | None) -> set[Sense]:
    """The senses in which a thing has only one value of this sort."""
    if sort == "date":
        if own_sort == "event" and any(s.relation in ("locate", "occur") for s in senses):
            return {LOCATED, *(Sense(v, False, "in") for v in ("occur", "begin", "end"))}
        return {s for s in senses if has_one("date", s) and s.link == "in"}
    if sort == "town" and _CAPITAL in senses:
        return {_CAPITAL}
    if sort == "person" and own_sort not in ("town", "country"):
        single = {s for s in senses if has_one("agent", s) and s.inverse and not s.link}
        return {*single, *_WORKS, _MADE} if senses & (_CREDITS | _WORKS) else single
    if (sort, own_sort) == ("country", "person") and _RULES in senses:
        return {_RULES}
    if sort not in ("town", "country") or (LOCATED in senses and own_sort in ("person", "country")):
        return set()
    single = {s for s in senses if has_one("place", s) and s.link == "in"}
    is_from = sort == "country" and any(s.relation in ("born", "locate") for s in single)
    return single | {FROM} if is_from else single


def _sort(text: str, repository: Extractions, row: TripleRow | None = None) -> str | None:
    if years_in(text) or country_named(text):
        return "country" if country_named(text) else "date"
    if not WORDS["events"].isdisjoint(terms_of(text)) and not WORDS["works"] & {*terms_of(text)}:
        return "event"
    if not looks_like_name(text):
        return None
    relations = {sense.relation for entry in entries_of(repository, text) for sense in entry.senses}
    heads = evidence.definitions(repository, text)
    if "capital" in relations or heads & WORDS["towns"]:
        return "town"
    is_named = " " in text and (gender_of(text) or (row and row.is_from_own_article))
    is_person = relations & {"born", "die"} or is_named
    return "person" if is_person else "company" if heads & WORDS["companies"] else None
