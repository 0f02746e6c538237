"""The fast judge of a claim against a repository.

Students are rarely wrong, so it would sooner miss an error than invent one.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from essaymark.facts.counts.filters import negation_filter
from essaymark.facts.lists import WORDS, implied_by
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import (
    COUNTRIES,
    Terms,
    country_named,
    looks_like_name,
    words_of,
)
from essaymark.facts.syntax.predicates import (
    FROM,
    IS,
    LOCATED,
    Reading,
    Sense,
    has_one,
    read_predicate,
    stem,
    stems_implied_by,
)
from essaymark.facts.verdicts.dossiers import (
    OTHERNESS,
    Entry,
    Fact,
    dossier,
    links,
    sentences_about,
    stems_of,
    turned,
    without_praise,
    wordings,
    years_in,
)
from essaymark.facts.verdicts.rivals import CREDITS, MADE, sure_rivals
from essaymark.results.facts import Verdict

REACH = 10
"""In a sentence, a predicate stands within this many words before its value."""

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
        denials = [row for row in rows if read_predicate(row.predicate).negated]
        rest = [row for row in rows if row not in denials]
        if negation_filter(rows):
            return Finding("supported", rest)
        return Finding("disputed", denials + rest)
    if rows := _described(fact, reading.sole_senses, repository):
        return Finding("supported", rows)
    for thing, senses, claimed in () if is_loose else fact.sides(reading.sole_senses):
        if rivals := sure_rivals(thing, senses, claimed, repository):
            rows = list(dict.fromkeys(entry.row for entry in rivals))
            return Finding("contradicted", rows, claimed, rivals[0].other)
    rows = _credited(reading, linking)
    # A sentence's words cannot tell `defeated` from `was defeated`, as its triple can.
    opposite = {sense._replace(inverse=not sense.inverse) for sense in reading.sole_senses}
    if not rows and all(opposite.isdisjoint(entry.senses) for entry in linking):
        rows = list(islice(_same_sentences(fact, reading, repository), 1))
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
    is_made = claim.sole_senses and claim.shows & turned(frozenset({MADE}))
    if not is_made or any(has_one("agent", s.relation) and not s.inverse for s in shown):
        return []
    plain = (entry for entry in linking if not any(read_predicate(entry.predicate)[-2:]))
    return [entry.row for entry in plain if entry.shows & turned(CREDITS)]


def _same_sentences(fact: Fact, claim: Reading, repository: Extractions) -> Iterator[Row]:
    """Those of either side's own article with the predicate's words, and then the other side."""
    link = fact.predicate.rpartition(" ")[2]
    joints = _SETTINGS if link in _SETTINGS else {link} & WORDS["prepositions"]
    said = [(fact.subject, joints or {"", "of"}, fact.value)] * (link != "'s")
    if not joints and (claim.stems or link == "'s"):
        said.append((fact.value, {"by"}, fact.subject))
    for thing, allowed, other in said if IS not in claim.sole_senses else ():
        phrases = [tuple(map(stem, form)) for form in wordings(repository, other)]
        for row in sentences_about(repository, thing) if looks_like_name(thing) else ():
            for before in _words_before(stems_of(row.sentence), phrases):
                joint = next((word for word in before[:-4:-1] if word in WORDS["prepositions"]), "")
                shown = {term for word in before for term in stems_implied_by(word)}
                if joint in allowed and _DOUBTS.isdisjoint(before) and shown >= {*claim.stems}:
                    yield row.sentence_alone


def _words_before(stems: Terms, phrases: list[Terms]) -> Iterator[Terms]:
    for phrase in (phrase for phrase in phrases if phrase[0] in stems):
        starts = (n for n in range(len(stems)) if stems[n : n + len(phrase)] == phrase)
        yield from (stems[max(start - REACH, 0) : start] for start in starts)
