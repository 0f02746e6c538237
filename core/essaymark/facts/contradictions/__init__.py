"""A different value for a relation that has only one: who made a thing, when, and where.

Students are rarely wrong, so every rule here would sooner miss an error than invent one.
"""

from collections.abc import Sequence

from essaymark.facts.checking.matching import resolve
from essaymark.facts.checking.statements import Statement
from essaymark.facts.contradictions.agents import other_agent
from essaymark.facts.contradictions.dates import other_date
from essaymark.facts.contradictions.inquiry import Inquiry
from essaymark.facts.contradictions.places import other_place
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row


def find_contradiction(statement: Statement, repositories: Sequence[Extractions]) -> list[Row]:
    """The rows that hold another value, in the first repository that has any."""
    for repository in () if statement.is_loose else repositories:
        inquiry = Inquiry(repository, repositories)
        for rule in (other_agent, other_date, other_place):
            if entries := rule(statement, inquiry):
                return [entry.row for entry in entries]
        # The Vauban of a reading passage is not the encyclopedia's.
        if repository is not repositories[-1] and resolve(repository, statement.subject.text):
            break
    return []
