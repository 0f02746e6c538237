"""An essay's triple, put in the form in which it is compared with a repository's."""

from typing import NamedTuple

from essaymark.facts.extraction.adjacency import WITHIN
from essaymark.facts.extraction.phrases import Phrase
from essaymark.facts.extraction.predicates import LOCATIVES
from essaymark.facts.extraction.triples import Triple
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import Reading, read_predicate
from essaymark.facts.repository.terms import (
    Terms,
    country_named,
    looks_like_name,
    terms_of,
    words_of,
)
from essaymark.facts.senses import IS, OWNS, SETTING, Sense, Single, has_one
from essaymark.facts.syntax.tree import Tree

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
    is_loose: bool = False
    """Its parts may only happen to stand together: it can be supported but not contradicted."""

    @property
    def reading(self) -> Reading:
        return read_predicate(self.predicate)

    def settings_with_one(self, what: Single) -> list[Sense]:
        """Its senses, such as `born in`, that have only one date or place."""
        senses = (sense for sense in self.reading.sole_senses if sense.link == SETTING)
        return [sense for sense in senses if has_one(what, sense.relation)]


def statement_of(tree: Tree, triple: Triple) -> Statement:
    subject, value = _argument(triple.subject), _argument(triple.value)
    predicate = triple.predicate
    reading = read_predicate(predicate)
    senses = reading.sole_senses
    if IS in senses and not subject.is_name and (value.is_name or _role(subject)):
        subject, value = value, subject
    role = _role(value) if IS in senses or OWNS in senses else None
    if role and (IS in senses or _is_a_making(role)):
        # `is` `the author of Emma` becomes `is author of` `Emma`; likewise `'s discovery of`.
        inner = value.text[len(role) + len(" of ") :].removeprefix("the ")
        role = " ".join(words_of(role))
        return Statement(subject, f"{predicate} {role} of", Argument(inner, looks_like_name(inner)))
    owner, _, office = value.text.partition("'s ")
    if IS in senses and office and looks_like_name(owner):
        return Statement(
            subject, f"{predicate} {' '.join(words_of(office))} of", Argument(owner, True)
        )
    part, _, place = value.text.partition(" of ")
    if place and not value.is_name and is_part_of_place(predicate, part):
        value = Argument(place, looks_like_name(place))
    if OWNS in senses and subject.country and value.is_name:
        return Statement(value, "in", subject)
    if reading.needs and reading.needs[0] & EXPRESSES:
        if tree.is_date(triple.value.head) and not WORDS["events"].isdisjoint(subject.terms):
            return Statement(subject, "in", value)
        # `In Emma, Austen shows ...` says only that Emma is hers.
        if value.is_name and not value.country:
            return Statement(subject, "'s work", value)
    return Statement(subject, predicate, value, _is_loose(tree, triple))


def is_part_of_place(predicate: str, noun: str) -> bool:
    """Whether `noun of` may be left out after this predicate: `lies off` `coast` of Peru."""
    is_setting = predicate.rpartition(" ")[2] in LOCATIVES
    return is_setting and noun.rpartition(" ")[2] in WORDS["parts"]


def _is_loose(tree: Tree, triple: Triple) -> bool:
    """`Crete, China` may be from a list; `read about the war in 2015` dates the reading."""
    after_name = triple.subject.tokens.stop
    if triple.subject.is_name and tree.tags[after_name : after_name + 1] == ["CD"]:
        # The name was cut short: `World War two`.
        return True
    if triple.predicate in ("in", "on") and tree.is_date(triple.value.head):
        noun = triple.subject.head
        verbs = (node for node in tree.ancestors(noun) if tree.is_verb(node))
        is_studied = any(tree.lemmas[verb] in WORDS["studying"] for verb in verbs)
        return is_studied or tree.labels[noun] == "dobj"
    is_listed = tree.labels[triple.value.head] in ("conj", "appos")
    return triple.predicate == WITHIN or (is_listed and triple.predicate.endswith("in"))


def _argument(phrase: Phrase) -> Argument:
    return Argument(phrase.text, phrase.is_name)


def _is_a_making(noun: str) -> bool:
    senses = read_predicate(f"'s {noun} of").sole_senses
    return any(has_one("agent", sense.relation) and not sense.inverse for sense in senses)


def _role(argument: Argument) -> str | None:
    """`author` of Emma, or `King` of Spain; not `Lord` of the Flies."""
    role, _, rest = argument.text.partition(" of ")
    if not rest or "'s" in role:
        return None
    is_office = any(sense.relation == "lead" for sense in read_predicate(f"is {role} of").shows)
    return role if is_office or not argument.is_name else None
