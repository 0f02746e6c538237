"""The relations of relations.toml, and the senses in which a word may state one."""

from functools import lru_cache
from typing import Literal, NamedTuple

import Stemmer

from essaymark.facts.lists import read_table
from essaymark.lexicon.lists import read_lines

RELATIONS = read_table("relations.toml")
IDENTITY = "be"
DIRECT = ""
SETTING = "in"

_FORMS = [line.split() for line in read_lines("essaymark.facts.lists", "irregular_verbs.txt")]
_BASE = {form.rstrip("*"): forms[0] for forms in _FORMS for form in forms[1:]}
_PARTICIPLES = frozenset(forms[-1] for forms in _FORMS)

Single = Literal["agent", "date", "place"]


class Sense(NamedTuple):
    relation: str
    """A name from relations.toml, or else a word's stem."""
    inverse: bool
    """Whether the subject undergoes it."""
    link: str
    """DIRECT if the value is the other party; otherwise the preposition that brings it in."""


IS = Sense(IDENTITY, False, DIRECT)
OWNS = Sense("own", False, DIRECT)
PART = Sense("part", False, DIRECT)
LOCATED = Sense("locate", False, SETTING)
FROM = Sense("origin", False, SETTING)


@lru_cache(maxsize=2**14)
def stem(word: str) -> str:
    # A stemmer may not be shared between threads.
    return Stemmer.Stemmer("english").stemWord(_BASE.get(word, word))


def word_key(idiom: str) -> str:
    first, _, rest = idiom.partition("_")
    return f"{stem(first)}_{rest}" if rest else stem(first)


def _lexicon(field: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for relation, entry in RELATIONS.items():
        for word in entry.get(field, "").split():
            table.setdefault(word_key(word) if field != "products" else word, []).append(relation)
    return table


SAYS, INVERSES, PRODUCTS = _lexicon("words"), _lexicon("inverse"), _lexicon("products")
"""For each word, the relations that list it."""


def is_participle(unit: str) -> bool:
    word = unit.partition("_")[0]
    return word.endswith("ed") or word in _PARTICIPLES


def with_implications(senses: set[Sense]) -> frozenset[Sense]:
    implied = {
        sense_of(relation, sense.inverse, sense.link)
        for sense in senses
        for relation in RELATIONS.get(sense.relation, {}).get("implies", ())
    }
    if LOCATED in senses or PART in senses | implied:
        implied |= {LOCATED, PART}
    return frozenset(senses | implied)


def has_one(what: Single, relation: str) -> bool:
    return what in RELATIONS.get(relation, {}).get("single", ())


def reversed_senses(senses: frozenset[Sense]) -> frozenset[Sense]:
    """What a triple says when it is read from its value to its subject."""
    return frozenset(
        sense_of(relation, not inverse, link)
        for relation, inverse, link in senses
        if link == DIRECT
    )


def sense_of(relation: str, inverse: bool, link: str) -> Sense:
    """The sense, without its voice where the relation has none."""
    entry = RELATIONS.get(relation, {})
    is_two_way = relation == IDENTITY or "symmetric" in entry
    return Sense(relation, inverse and not is_two_way and not _is_voiceless(entry, link), link)


def _is_voiceless(entry: dict[str, object], link: str) -> bool:
    return "voiceless" in entry and link != DIRECT
