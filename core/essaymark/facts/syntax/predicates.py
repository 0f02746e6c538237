"""What a predicate says, so that `wrote`, `is author of` and `was written by` can be compared."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from essaymark.facts.lists import WORDS, implied_by, read_table
from essaymark.lexicon.lists import read_lines

RELATIONS = read_table("relations.toml")
DIRECT, SETTING = "", "in"
LONGEST_IDIOM = 3

_FORMS = [line.split() for line in read_lines("essaymark.facts.lists", "irregular_verbs.txt")]
_BASE = {form.rstrip("*"): forms[0] for forms in _FORMS for form in forms[1:]}
_PARTICIPLES = frozenset(forms[-1] for forms in _FORMS)
_LINKS = dict.fromkeys(("in", "at", "on", "during", "within", "inside", "off"), SETTING)
_WORD = re.compile(r"'s\b|n't\b|[^\W_]+")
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


IS = Sense("be", False, DIRECT)
OWNS = Sense("own", False, DIRECT)
LOCATED = Sense("locate", False, SETTING)
PART = Sense("part", False, DIRECT)
FROM = Sense("origin", False, SETTING)


class Reading(NamedTuple):
    needs: tuple[frozenset[Sense], ...]
    """As a claim: for each of its words, the senses of which the evidence must show one."""
    stems: tuple[str, ...]
    shows: frozenset[Sense]
    """As evidence: all that it supports."""
    negated: bool
    hedged: bool

    @property
    def sole_senses(self) -> frozenset[Sense]:
        """Its senses if it says just one thing: `wrote` does, and `wrote preface to` does not."""
        return self.needs[0] if len(self.needs) == 1 else frozenset()


@lru_cache(maxsize=2**15)
def stem(word: str) -> str:
    """Of an idiom such as `came_up_with`, only the first word changes."""
    first, joint, rest = word.partition("_")
    # A stemmer may not be shared between threads.
    return Stemmer.Stemmer("english").stemWord(_BASE.get(first, first)) + joint + rest


def _lexicon(field: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for relation, entry in RELATIONS.items():
        for word in entry.get(field, "").split():
            table.setdefault(stem(word), []).append(relation)
    return table


_SAYS, _INVERSES, _PRODUCTS = _lexicon("words"), _lexicon("inverse"), _lexicon("products")


def has_one(what: str, relation: str) -> bool:
    """Whether the relation has only one agent, date, place or realm; or of anything, if empty."""
    single = RELATIONS.get(relation, {}).get("single", ())
    return what in single if what else bool(single)


@lru_cache(maxsize=2**13)
def stems_implied_by(key: str) -> frozenset[str]:
    """A stem, those of its synonyms, and those of the relations that it states."""
    stated = [*_SAYS.get(key, ()), *_PRODUCTS.get(key, ())]
    stated += [each for name in stated for each in RELATIONS[name].get("implies", ())]
    entries = (RELATIONS[name] for name in stated if "only_implies" not in RELATIONS[name])
    mates = (stem(word) for entry in entries for word in entry["words"].split())
    return frozenset((key, *implied_by(key), *mates))


@lru_cache(maxsize=2**14)
def read_predicate(predicate: str) -> Reading:
    words = _WORD.findall(predicate.lower().replace("n't", " n't"))
    units = list(_units(words))
    link = units[-1] if units and units[-1] in WORDS["prepositions"] else ""
    content = [place for place, unit in enumerate(units) if unit not in _NOT_CONTENT]
    # `began painting` and `spent years painting` are both painting.
    while len(content) > 1 and stem(units[content[0]]) in map(stem, WORDS["lead_ins"]):
        if not any(unit.endswith("ing") or unit == "to" for unit in units[content[0] + 1 :]):
            break
        del content[0]
    senses = [frozenset(_senses(units, place, link, place == content[-1])) for place in content]
    # The subject of `was first to reach` did reach; that of `met author of` is no author.
    is_own = [
        place == content[0] or _is_noun(units, content[0]) or units[place - 1] in ("to", "for")
        for place in content
    ]
    shows = {sense for each, own in zip(senses, is_own, strict=True) if own for sense in each}
    needs = [
        frozenset(s for s in each if "only_implies" not in RELATIONS.get(s.relation, ()))
        for each in senses
    ]
    if all(_is_noun(units, place) for place in content) and len(content) < 3:
        shows.add(bare := _bare_sense(units, link, bool(content)))
        needs = needs or [frozenset({bare})]
    for relation, inverse, joint in list(shows):
        implied = RELATIONS.get(relation, {}).get("implies", ())
        shows.update(Sense.of(other, inverse, joint) for other in implied)
    if not shows.isdisjoint(same := (LOCATED, PART)):
        shows.update(same)
    negated, hedged = (not WORDS[kind].isdisjoint(words) for kind in ("negations", "hedges"))
    stems = tuple(stem(units[place]) for place in content)
    return Reading(tuple(needs), stems, frozenset(shows), negated, hedged)


def _units(words: list[str]) -> Iterator[str]:
    """Words, with idioms such as `come_up_with` joined."""
    start = 0
    while start < len(words):
        for stop in range(min(start + LONGEST_IDIOM, len(words)), start, -1):
            unit = "_".join(words[start:stop])
            if (
                stop == start + 1
                or unit in _EMPTY
                or stem(unit) in _SAYS
                or stem(unit) in _INVERSES
            ):
                yield unit
                start = stop
                break


def _is_participle(unit: str) -> bool:
    word = unit.partition("_")[0]
    return word.endswith("ed") or word in _PARTICIPLES


def _is_noun(units: list[str], place: int) -> bool:
    """After `is`, `as` or `'s` a word is a noun, unless it is a participle."""
    before = units[:place]
    is_copular = any(u in WORDS["copulas"] or u == "as" or u.endswith("_as") for u in before)
    return is_copular and not _is_participle(units[place]) and "to" not in before


def _senses(units: list[str], place: int, preposition: str, is_last: bool) -> Iterator[Sense]:
    unit, key = units[place], stem(units[place])
    after_be = not WORDS["copulas"].isdisjoint(units[max(0, place - 3) : place])
    passive = _is_participle(unit) and (after_be or preposition == "by") and "_" not in unit
    is_role = is_last and preposition == "of" and _is_noun(units, place)
    is_direct = is_role or preposition in ("", "by" if passive else "as")
    link = DIRECT if is_direct else _LINKS.get(preposition, preposition)
    if preposition == "from" and "origin" in _SAYS.get(key, ()):
        link = SETTING
    # `Plato's student` is the other way round from `student of Plato`.
    passive = passive or (units[0] == "'s" and not preposition)
    yield Sense(f"~{key}", passive, link)
    yield from (Sense.of(relation, passive, link) for relation in _SAYS.get(key, ()))
    yield from (Sense.of(relation, not passive, link) for relation in _INVERSES.get(key, ()))
    if is_last and not _is_participle(unit) and preposition in ("by", "of", "")[: 2 + (place > 0)]:
        yield from (Sense(made, bool(preposition), DIRECT) for made in _PRODUCTS.get(key, ()))


def _bare_sense(units: list[str], preposition: str, has_noun: bool) -> Sense:
    """What a possessive, a copula or a preposition says with no verb's help."""
    if preposition in _LINKS and units[0] != "'s":
        return LOCATED
    if preposition in ("by", "of"):
        return Sense("credit" if preposition == "by" else "own", True, DIRECT)
    if preposition not in ("", "as"):
        return FROM if preposition == "from" else Sense("be", False, preposition)
    if units[:1] in (["'s"], ["has"], ["had"], ["have"]) and WORDS["copulas"].isdisjoint(units[1:]):
        return OWNS
    return Sense("be", False, "noun") if has_noun else IS
