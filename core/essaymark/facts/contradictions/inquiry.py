"""The questions that the rules put to the repositories."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import OSA

from essaymark.facts.checking.matching import resolve
from essaymark.facts.checking.statements import Argument
from essaymark.facts.contradictions.dossier import Dossier, dossier_of
from essaymark.facts.genders import gender_of
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import Terms, terms_of
from essaymark.facts.syntax.names import is_ordinary

MAX_LINKS = 24


class Inquiry(NamedTuple):
    repository: Extractions
    """Where a rival value is looked for."""
    repositories: Sequence[Extractions]
    """A link in any of these gives the writer the benefit of the doubt."""

    def dossier(self, argument: Argument) -> Dossier:
        return dossier_of(self.repository, self._known_name(argument))

    def terms(self, argument: Argument) -> Terms:
        return terms_of(self._known_name(argument))

    def links(self, first: Terms, second: Terms) -> list[Row]:
        found = (each.between(first, second, MAX_LINKS) for each in self.repositories)
        return [row for rows in found for row, _ in rows]

    def is_person(self, name: str) -> bool:
        terms = terms_of(name)
        if len(terms) > 1 and terms[0] not in WORDS["courtesies"] and gender_of(name):
            return True
        return self.dossier(Argument(name, is_name=True)).is_person

    def is_town(self, name: str) -> bool:
        return self.dossier(Argument(name, is_name=True)).is_one_of(WORDS["towns"])

    def _known_name(self, argument: Argument) -> str:
        known = resolve(self.repository, argument.text) if argument.is_name else None
        if known is None or terms_of(known)[-len(argument.terms) :] == argument.terms:
            return known or argument.text
        # `Albert` is a classmate and `World War` is any of several, whoever has them as aliases.
        words = argument.text.lower().split()
        if len(words) == 1 and self.repository.known_as(argument.terms) is None:
            # One misspelt word is too little to say who is meant, and that the writer is wrong.
            return argument.text
        is_vague = gender_of(words[0]) if len(words) == 1 else all(map(is_ordinary, words))
        return argument.text if is_vague else known


def resembles(term: str, texts: Iterable[str]) -> bool:
    """Whether the term is a word of one of the texts, or a misspelling of one."""
    allowed = min(2, len(term) // 3)
    return any(OSA.distance(term, word) <= allowed for text in texts for word in terms_of(text))
