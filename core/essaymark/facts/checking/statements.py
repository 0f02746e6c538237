"""An essay's triple, put in the form in which it is compared with a repository's."""

from typing import NamedTuple

from essaymark.facts.extraction.phrases import Phrase
from essaymark.facts.extraction.triples import Triple
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import (
    DIRECT,
    IDENTITY,
    SETTING,
    Reading,
    Sense,
    read_predicate,
)
from essaymark.facts.repository.terms import Terms, country_named, terms_of
from essaymark.facts.syntax.tree import Tree

IS = Sense(IDENTITY, False, DIRECT)
OWNS = Sense("own", False, DIRECT)
EXPRESSES = frozenset(
    Sense("express", inverse, link) for inverse in (False, True) for link in (SETTING, "through")
)


class Argument(NamedTuple):
    text: str
    is_name: bool

    @property
    def terms(self) -> Terms:
        """Praise is the writer's own, and the only thing that a match may leave out."""
        terms = terms_of(self.text)
        if self.is_name or len(terms) < 2:
            return terms
        return tuple(term for term in terms[:-1] if term not in WORDS["praise"]) + terms[-1:]

    @property
    def country(self) -> str | None:
        return country_named(self.text)


class Statement(NamedTuple):
    subject: Argument
    predicate: str
    value: Argument

    @property
    def reading(self) -> Reading:
        return read_predicate(self.predicate)


def statement_of(tree: Tree, triple: Triple) -> Statement:
    subject, value = _argument(tree, triple.subject), _argument(tree, triple.value)
    predicate = triple.predicate
    reading = read_predicate(predicate)
    senses = reading.sole_senses
    if IS in senses and not subject.is_name and (value.is_name or _role(subject)):
        subject, value = value, subject
    if IS in senses and (role := _role(value)):
        # `is` `the author of Emma` becomes `is author of` `Emma`.
        inner = value.text[len(role) + len(" of ") :].removeprefix("the ")
        return Statement(subject, f"{predicate} {role} of", Argument(inner, _is_titled(inner)))
    if OWNS in senses and subject.country and value.is_name:
        return Statement(value, "in", subject)
    if (
        not reading.negated
        and not reading.hedged
        and reading.needs
        and reading.needs[0] & EXPRESSES
    ):
        if tree.is_date(triple.value.head) and not WORDS["events"].isdisjoint(subject.terms):
            return Statement(subject, "in", value)
        # `In Emma, Austen shows ...` says only that Emma is hers.
        if value.is_name and not value.country:
            return Statement(subject, "'s work", value)
    return Statement(subject, predicate, value)


def _argument(tree: Tree, phrase: Phrase) -> Argument:
    return Argument(phrase.text, phrase.name == phrase.head)


def _role(argument: Argument) -> str | None:
    """`author` in `author of Emma`, or `King` in `King of Spain`; not `Lord` in `Lord of the Flies`."""
    role, _, rest = argument.text.partition(" of ")
    if not rest or "'s" in role:
        return None
    is_office = any(sense.relation == "lead" for sense in read_predicate(f"is {role} of").shows)
    return role if is_office or not argument.is_name else None


def _is_titled(text: str) -> bool:
    return text[:1].isupper() and not text.split()[-1].islower()
