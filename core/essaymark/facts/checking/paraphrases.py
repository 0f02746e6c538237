"""Plainer statements that say all that is checkable in a vaguely worded one.

These can be supported, but never contradicted.
"""

import re
from collections.abc import Iterator, Sequence

from essaymark.facts.checking.statements import Argument, Statement
from essaymark.facts.contradictions.inquiry import Inquiry
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.terms import looks_like_name, terms_of
from essaymark.facts.senses import DIRECT, IS, RELATIONS, SETTING, stem
from essaymark.lexicon.lists import read_lines

ARTS = ("paint", "compose", "direct")
FIELD_PREDICATES = ("is known for", "is player of", "studied", "is figure in", "'s work on")
COMPOUNDING = ("of", "in", "from", "for")

_PASSIVE = re.compile(r"(?:is|are|was|were) (\w+(?:ed|en)) by")
_ADVANCING = frozenset(map(stem, WORDS["advancing"]))
_FIELD_NOUNS = frozenset(map(stem, WORDS["field_nouns"]))
_WORKS = frozenset(map(stem, WORDS["works"]))
_PRACTITIONERS = {pair.partition("/")[0]: pair.partition("/")[2] for pair in WORDS["fields"]}
_EMBLEMS = frozenset(map(stem, WORDS["emblems"]))
_PERFORMING = frozenset(map(stem, WORDS["performing"]))


def _synonyms() -> dict[object, list[str]]:
    """By what a predicate needs, which is the same in any tense."""
    table: dict[object, list[str]] = {}
    for line in read_lines("essaymark.facts.checking", "synonyms.txt"):
        claimed, shown = (half.split(", ") for half in line.split(": "))
        for predicate in claimed:
            table.setdefault(read_predicate(predicate).needs, []).extend(shown)
    return table


_SYNONYMS = _synonyms()


def paraphrases(statement: Statement, repositories: Sequence[Extractions]) -> Iterator[Statement]:
    subject, predicate, value, _ = statement
    if passive := _PASSIVE.fullmatch(predicate):
        yield from paraphrases(Statement(value, passive[1], subject), repositories)
    reading, last_word = statement.reading, predicate.rpartition(" ")[2]
    if not subject.is_name:
        return
    yield from (Statement(subject, other, value) for other in _SYNONYMS.get(reading.needs, ()))
    if IS in reading.sole_senses and value.terms[-1] in WORDS["vague_heads"]:
        yield from _in_field(subject, value.text.rpartition(" ")[0])
    if not reading.stems:
        return
    # `Munch's painting The Scream`, `Antigone, the tragedy by Sophocles`: it is theirs.
    is_work = reading.is_copular and reading.stems[-1] in _WORKS and value.is_name
    if is_work and (predicate.startswith("'s") or last_word == "by"):
        yield Statement(subject, "by" if last_word == "by" else "'s", value)
    if predicate.startswith("'s"):
        return
    yield from _as_compound(statement)
    verb, senses = reading.stems[0], reading.needs[0]

    # `Steinbeck makes this point in The Grapes of Wrath`: the book is his.
    is_plain_verb = not reading.is_copular and verb not in _PERFORMING
    is_setting = any(s.link == SETTING and "voiceless" in RELATIONS.get(s[0], ()) for s in senses)
    if (
        value.is_name
        and last_word in ("in", "with", "through")
        and is_plain_verb
        and not is_setting
    ):
        yield Statement(subject, "created", value)

    # `Tchaikovsky composed Swan Lake`: it is his, and he is a composer.
    made = {s.relation for s in reading.sole_senses if s.link == DIRECT and not s.inverse}
    if value.is_name and ("write" in made or _has_trade(statement, made, repositories)):
        yield Statement(subject, "'s", value)

    # `Darwin proposed the theory of evolution`: it is his theory.
    if "create" in made and not value.is_name and " of " in value.text:
        yield Statement(subject, "'s", value)

    # `Serena Williams dominated tennis`, `Morse gave us the telegraph`: it is what they did.
    if verb in _ADVANCING and _FIELD_NOUNS.issuperset(reading.stems[1:]):
        noun, _, field = value.text.partition(" of ")
        yield from _in_field(subject, field if field and stem(noun) in _FIELD_NOUNS else value.text)
    elif verb in _ADVANCING and last_word == "with":
        yield Statement(subject, "created", value)

    # `Fuji is the symbol of Japan`, `Egypt is proud of the Sphinx`: that is where it is.
    if reading.is_copular and predicate.endswith(" home to"):
        yield Statement(value, "in", subject)
    if reading.is_copular and last_word == "of" and reading.stems[-1] in _EMBLEMS:
        yield (
            Statement(value, "in", subject) if subject.country else Statement(subject, "in", value)
        )


def _as_compound(statement: Statement) -> Iterator[Statement]:
    """A `vaccine for polio` is a `polio vaccine`, and a `painter from Mexico` a Mexican painter."""
    *words, link = statement.predicate.split()
    words = [word for word in words if word not in WORDS["praise"]]
    if len(words) == 2 and link in COMPOUNDING and words[1] not in WORDS["parts"]:
        verb, noun = words
        compound = Argument(f"{statement.value.text} {noun}", is_name=False)
        yield Statement(statement.subject, verb, compound)


def _in_field(person: Argument, field: str) -> Iterator[Statement]:
    if terms_of(field):
        activity = Argument(field, looks_like_name(field))
        yield from (Statement(person, predicate, activity) for predicate in FIELD_PREDICATES)
    if practitioner := _PRACTITIONERS.get(field.lower()):
        yield Statement(person, "is", Argument(practitioner, is_name=False))


def _has_trade(statement: Statement, made: set[str], repositories: Sequence[Extractions]) -> bool:
    if made.isdisjoint(ARTS):
        return False
    dossiers = (Inquiry(each, repositories).dossier(statement.subject) for each in repositories)
    trades = (entry.other.split()[-1] for dossier in dossiers for entry in dossier.saying(IS))
    senses = (sense for trade in trades for sense in read_predicate(f"is {trade} of").sole_senses)
    return any(sense.relation in made.intersection(ARTS) for sense in senses)
