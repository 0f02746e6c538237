"""It was born, founded, published or ended in another year."""

import re
from collections.abc import Iterator, Sequence

from essaymark.facts.checking.statements import Statement
from essaymark.facts.contradictions.dossier import Entry
from essaymark.facts.contradictions.inquiry import Inquiry
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.senses import LOCATED, SETTING, Sense, has_one

OCCURRED = Sense("occur", False, SETTING)
_EVENT_SENSES = (LOCATED, OCCURRED, Sense("begin", False, SETTING), Sense("end", False, SETTING))
_YEAR = re.compile(r"(?:\D*(?:\d\d?\D+)?(\d{4})(s?)|(\d{3})|\D*(?:\d\d?\D+)?(\d{1,4}) (bc|ad|ce))")
_CENTURY = re.compile(r"\D*(\d\d?)(?:st|nd|rd|th)? century")


def years_in(text: str) -> range | None:
    """The years that `4 July 1776`, `the 1980s` or `the nineteenth century` stands for."""
    normalised = " ".join(terms_of(text))
    if century := _CENTURY.fullmatch(normalised):
        return range(100 * int(century[1]) - 100, 100 * int(century[1]) + 1)
    if not (found := _YEAR.fullmatch(normalised)):
        return None
    year = int(found[1] or found[3] or found[4]) * (-1 if found[5] == "bc" else 1)
    length = (100 if year % 100 == 0 else 10) if found[2] else 1
    return range(year, year + length)


def other_date(statement: Statement, inquiry: Inquiry) -> list[Entry]:
    senses = statement.settings_with_one("date")
    is_event_date = OCCURRED in senses or LOCATED in statement.reading.sole_senses
    if not (senses or is_event_date) or statement.subject.text.islower():
        return []
    if not (claimed := years_in(statement.value.text)):
        return []
    if is_event_date:
        return _outside_event(statement, claimed, inquiry)
    dated = _dated(inquiry.dossier(statement.subject).saying(*senses))
    if any(_overlap(claimed, years) for _, years in dated):
        return []
    # A row that gives this year for a reason that we cannot read might bear the writer out.
    for row in inquiry.links(inquiry.terms(statement.subject), statement.value.terms[-1:]):
        if not any(has_one("date", sense[0]) for sense in read_predicate(row.predicate).shows):
            return []
    return [entry for entry, _ in dated]


def dates_within(statement: Statement, repositories: Sequence[Extractions]) -> Iterator[Row]:
    """Rows whose year lies in the statement's decade or century, and so support it."""
    senses = statement.settings_with_one("date")
    if Sense("live", False, SETTING) in statement.reading.sole_senses:
        senses = [Sense(relation, False, SETTING) for relation in ("born", "die")]
    if senses and (claimed := years_in(statement.value.text)) and len(claimed) > 1:
        for repository in repositories:
            dossier = Inquiry(repository, repositories).dossier(statement.subject)
            for entry, years in _dated(dossier.saying(*senses)):
                if years[0] in claimed and years[-1] in claimed:
                    yield entry.row


def _outside_event(statement: Statement, claimed: range, inquiry: Inquiry) -> list[Entry]:
    """A war may be dated by any of its years, so the claim must miss them all."""
    if WORDS["events"].isdisjoint(statement.subject.terms):
        return []
    dossier = inquiry.dossier(statement.subject)
    if not (stated := _dated(dossier.saying(*_EVENT_SENSES))):
        return []
    known = [year for _, years in _dated(dossier.entries) for year in (years[0], years[-1])]
    return [] if _overlap(claimed, range(min(known), max(known) + 1)) else [e for e, _ in stated]


def _dated(entries: Sequence[Entry]) -> list[tuple[Entry, range]]:
    return [(entry, years) for entry in entries if (years := years_in(entry.other))]


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop
