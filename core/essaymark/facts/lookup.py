"""What a repository holds about an entity, as a person would ask for it."""

from essaymark.facts.checking.matching import forms_of
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import terms_of

MAX_ROWS_READ = 20_000


def look_up(repository: Extractions, entity: str, phrase: str | None = None) -> list[Row]:
    """The query <entity, ?, phrase>, unfiltered. The best attested rows come first."""
    forms = forms_of(repository, entity)
    rows: set[Row] = set()
    for form in forms:
        if phrase is None:
            rows.update(repository.about(form, MAX_ROWS_READ))
            rows.update(repository.about(form, MAX_ROWS_READ, in_value=True))
        else:
            rows.update(row for row, _ in repository.between(form, terms_of(phrase), MAX_ROWS_READ))

    def rank(row: Row) -> tuple[bool, bool, int, Row]:
        is_own = row.is_from_own_article and terms_of(row.subject)[-1:] == forms[0][-1:]
        return not is_own, terms_of(row.subject) not in forms, -row.times, row

    return sorted(rows, key=rank)
