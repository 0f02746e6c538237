"""Looks a name up, allowing for aliases and misspellings."""

from functools import lru_cache

from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import Terms, terms_of
from essaymark.lexicon import is_spelt_right

MAX_ROWS_READ = 20_000


@lru_cache(maxsize=2**13)
def resolve(repository: Extractions, name: str) -> str | None:
    """The repository's own name for `Orwell`, `Jane Austin` or `President Lincoln`."""
    terms = terms_of(name)
    while terms:
        if known := repository.known_as(terms):
            return known
        if repository.count(terms):
            return None
        is_word = len(terms) == 1 and is_spelt_right(name.lower())
        if not is_word and (respelt := repository.respelt(terms)):
            return repository.known_as(respelt)
        terms = terms[1:] if terms[0] in WORDS["honorifics"] - WORDS["courtesies"] else ()
    return None


@lru_cache(maxsize=2**13)
def forms_of(repository: Extractions, name: str) -> tuple[Terms, ...]:
    """The ways in which the repository may have written this name; none if it never has."""
    forms = [terms_of(name)]
    if known := resolve(repository, name):
        full = terms_of(known)
        # A surname alone finds the full name too, so it comes first.
        forms.insert(forms[0] == full[-len(forms[0]) :], full)
    return tuple(form for form in dict.fromkeys(forms) if repository.count(form))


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
