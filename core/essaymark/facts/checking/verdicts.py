"""The verdict on something that an essay asserts."""

from collections.abc import Iterable, Sequence

from essaymark.facts.checking.filters import Context, negation_filter
from essaymark.facts.checking.inference import infer
from essaymark.facts.checking.paraphrases import paraphrases
from essaymark.facts.checking.statements import Statement
from essaymark.facts.checking.support import matches_of, speaks_to
from essaymark.facts.contradictions import find_contradiction
from essaymark.facts.contradictions.dates import dates_within
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.results.facts import Verdict


def judge(
    statement: Statement, repositories: Sequence[Extractions], context: Context
) -> tuple[Verdict, list[Row]]:
    """The verdict, and the rows that it rests on, best first."""
    matches = matches_of(statement, repositories, context)
    if relevant := [match for match in matches if speaks_to(match, statement, context)]:
        rows = _best(match.row for match in relevant)
        denials = [row for row in rows if read_predicate(row.predicate).negated]
        agreeing = [row for row in rows if row not in denials]
        if negation_filter(relevant):
            return "supported", agreeing
        return "disputed", denials + agreeing
    if rows := _best(dates_within(statement, repositories)):
        return "supported", rows
    if rows := _best(find_contradiction(statement, repositories)):
        return "contradicted", rows
    for plainer in paraphrases(statement, repositories):
        matches = matches_of(plainer, repositories, context)
        relevant = [match for match in matches if speaks_to(match, plainer, context)]
        if relevant and negation_filter(relevant):
            return "supported", _best(match.row for match in relevant)
    rows = infer(statement, repositories)
    return "supported" if rows else "unverified", rows


def _best(rows: Iterable[Row]) -> list[Row]:
    return sorted(set(rows), key=lambda row: (-row.times, not row.is_from_own_article, row))
