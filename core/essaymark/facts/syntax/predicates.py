"""What a predicate says, so that `wrote`, `is author of` and `was written by` can be compared."""

import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from essaymark.analysis.lexicon.stems import IRREGULAR_VERBS, stem
from essaymark.facts.lists import WORDS, read_table

RELATIONS = read_table("relations.toml")
DIRECT, SETTING = "", "in"

_PARTICIPLES = frozenset(participle for _, _, participle in IRREGULAR_VERBS)
_WORD = re.compile(r"'s\b|n't\b|[^\W_]+")
_LINKS = dict.fromkeys(("in", "at", "on", "during", "within", "inside", "off"), SETTING)
_EMPTY = WORDS["light"] | WORDS["copulas"] | WORDS["praise"] | WORDS["negations"]
_NOT_CONTENT = _EMPTY | WORDS["prepositions"] | WORDS["hedges"]


class Sense(NamedTuple):
    relation: str
    """A name from relations.toml, or else `~` and a word's stem."""
    inverse: bool
    """Whether the subject undergoes it."""
    link: str
    """DIRECT if the value is the other party; otherwise the preposition that brings it in."""

    @classmethod
    def of(cls, relation: str, inverse: bool, link: str) -> "Sense":
        """Without its voice where that makes no difference: `sank in`, `was sunk in`."""
        entry = RELATIONS.get(relation, {})
        has_voice = "symmetric" not in entry and ("voiceless" not in entry or link == DIRECT)
        return cls(relation, inverse and has_voice, link)


Senses = frozenset[Sense]
IS, OWNS, PART = (Sense(relation, False, DIRECT) for relation in ("be", "own", "part"))
LOCATED, FROM = Sense("locate", False, SETTING), Sense("origin", False, SETTING)


class Predicate(NamedTuple):
    senses: Senses
    """Those of its chief word: the verb, or the noun in `is last leader of`."""
    shows: Senses
    """All that it supports, as evidence."""
    stems: tuple[str, ...]
    """Of its content words, the chief one first."""


def _lexicon(field: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for relation, entry in RELATIONS.items():
        for word in entry.get(field, "").split():
            table.setdefault(stem(word), []).append(relation)
    return table


_SAYS, _INVERSES, _PRODUCTS = _lexicon("words"), _lexicon("inverse"), _lexicon("products")
_IDIOM_ENDS = {idiom.partition("_")[2] for idiom in (*_EMPTY, *_SAYS, *_INVERSES)}


def has_one(what: str, sense: Sense) -> bool:
    """Whether the relation has only one agent, date, place or realm."""
    return what in RELATIONS.get(sense.relation, {}).get("single", ())


def turned(senses: Senses) -> Senses:
    """As they are said of the other party."""
    return frozenset(Sense.of(name, not way, link) for name, way, link in senses if not link)


def _words(predicate: str) -> list[str]:
    return _WORD.findall(predicate.lower().replace("n't", " n't"))


@lru_cache(maxsize=2**14)
def is_negated(predicate: str) -> bool:
    return not WORDS["negations"].isdisjoint(_words(predicate))


@lru_cache(maxsize=2**14)
def is_hedged(predicate: str) -> bool:
    return not WORDS["hedges"].isdisjoint(_words(predicate))


def is_plain(predicate: str) -> bool:
    return not (is_negated(predicate) or is_hedged(predicate))


@lru_cache(maxsize=2**14)
def read_predicate(predicate: str) -> Predicate:
    words = _words(predicate)
    for length, start in product((3, 2), range(len(words) - 1)):
        idiom = "_".join(words[start : start + length])
        is_known = idiom.partition("_")[2] in _IDIOM_ENDS
        if is_known and (idiom in _EMPTY or stem(idiom) in _SAYS or stem(idiom) in _INVERSES):
            words[start : start + length] = [idiom]
    link = words[-1] if words and words[-1] in WORDS["prepositions"] else ""
    content = [word for word in words if word not in _NOT_CONTENT]
    # `began painting` and `spent years painting` are both painting.
    while len(content) > 1 and stem(content[0]) in WORDS["lead_ins"] and "ing " in f"{predicate} ":
        del content[0]
    before = words[: words.index(content[0])] if content else words
    is_copular = any(word in WORDS["copulas"] or word.split("_")[-1] == "as" for word in before)
    is_noun = is_copular and not any(map(_is_participle, content)) and "to" not in words[:-1]
    content = content[::-1] if is_noun else content
    bare = _bare_sense(words, link, bool(content))
    senses = _senses(content[0], before, link, is_noun) if content else {bare}
    shows = senses | {bare} if is_noun else {*senses}
    for relation, inverse, joint in list(shows):
        implied = RELATIONS.get(relation, {}).get("implies", ())
        shows.update(Sense.of(other, inverse, joint) for other in implied)
    shows |= {LOCATED, PART} if shows & {LOCATED, PART} else set()
    needs = frozenset(s for s in senses if "only_implies" not in RELATIONS.get(s.relation, ()))
    return Predicate(needs, frozenset(shows), tuple(map(stem, content)))


def _is_participle(word: str) -> bool:
    return word.endswith("ed") or word in _PARTICIPLES


def _senses(word: str, before: list[str], preposition: str, is_noun: bool) -> set[Sense]:
    key, after_be = stem(word), not WORDS["copulas"].isdisjoint(before)
    passive = _is_participle(word) and (after_be or preposition == "by") and "_" not in word
    is_direct = preposition in ("", "by" if passive else "of" if is_noun else "as")
    is_origin = preposition == "from" and "origin" in _SAYS.get(key, ())
    link = DIRECT if is_direct else SETTING if is_origin else _LINKS.get(preposition, preposition)
    # `Plato's student` is the other way round from `student of Plato`.
    passive = passive or (before[:1] == ["'s"] and not preposition)
    senses = {Sense.of(relation, passive, link) for relation in (f"~{key}", *_SAYS.get(key, ()))}
    senses |= {Sense.of(relation, not passive, link) for relation in _INVERSES.get(key, ())}
    made = _PRODUCTS.get(key, ()) if is_noun and preposition in ("by", "of", "") else ()
    return senses | {Sense(relation, bool(preposition), DIRECT) for relation in made}


def _bare_sense(words: list[str], preposition: str, has_noun: bool) -> Sense:
    """What a possessive, a copula or a preposition says with no verb's help."""
    if preposition in _LINKS and words[0] != "'s":
        return LOCATED
    if preposition in ("by", "of"):
        return Sense("credit" if preposition == "by" else "own", True, DIRECT)
    if preposition not in ("", "as"):
        return FROM if preposition == "from" else Sense("be", False, preposition)
    if words[:1] in (["'s"], ["has"], ["had"], ["have"]) and WORDS["copulas"].isdisjoint(words[1:]):
        return OWNS
    return Sense("be", False, "noun") if has_noun else IS
