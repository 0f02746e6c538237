"""What a predicate says, so that `wrote`, `is author of` and `was written by` can be compared."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.senses import (
    DIRECT,
    FROM,
    IDENTITY,
    INVERSES,
    LOCATED,
    OWNS,
    PRODUCTS,
    RELATIONS,
    SAYS,
    SETTING,
    Sense,
    is_participle,
    sense_of,
    stem,
    with_implications,
    word_key,
)

LONGEST_IDIOM = 3

_PREPOSITIONS = WORDS["prepositions"]
_LINKS = dict.fromkeys(("in", "at", "on", "during", "within", "inside", "off"), SETTING)
_LIMITS = {"from": "begin", "to": "end", "until": "end"}
_OWN_WORD = "~"
"""Keeps the sense of the word `record` apart from the relation of that name."""
_DEED_ENDINGS = ("ion", "ment", "y", "ing", "quest")
_WORD = re.compile(r"'s\b|n't\b|[^\W_]+")
_EMPTY = WORDS["light"] | WORDS["copulas"] | WORDS["praise"] | WORDS["negations"]


class Reading(NamedTuple):
    needs: tuple[frozenset[Sense], ...]
    """As a claim: for each of its words, the senses of which the evidence must show one."""
    stems: tuple[str, ...]
    shows: frozenset[Sense]
    """As evidence: all that it supports."""
    negated: bool
    hedged: bool
    is_copular: bool
    """Whether it has no verb but `be`."""

    @property
    def is_simple(self) -> bool:
        return len(self.stems) <= 1

    @property
    def sole_senses(self) -> frozenset[Sense]:
        """Its senses if it says just one thing: `wrote` does, and `wrote preface to` does not."""
        return self.needs[0] if len(self.needs) == 1 else frozenset()


_LEAD_INS = frozenset(map(stem, WORDS["lead_ins"]))
_LASTING = frozenset(map(word_key, WORDS["lasting"]))


@lru_cache(maxsize=2**14)
def read_predicate(predicate: str) -> Reading:
    words = _WORD.findall(predicate.lower().replace("n't", " n't"))
    units = list(_units(words))
    last = units[-1] if units else ""
    preposition = last if last in _PREPOSITIONS else ""
    content = [i for i, unit in enumerate(units) if unit not in _EMPTY and _is_content(unit)]
    content = _without_lead_in(units, content)
    needs: list[frozenset[Sense]] = []
    shows: set[Sense] = set()
    for place in content:
        senses = set(_senses(units, place, preposition, is_last=place == content[-1]))
        if _is_of_the_subject(units, content, place):
            shows |= senses
        needs.append(frozenset(s for s in senses if "only_implies" not in RELATIONS.get(s[0], ())))
    if is_copular := not any(_is_verb(units, place) for place in content):
        bare = _bare_sense(units, preposition, bool(content))
        # `is republic with capital in` does not say where the republic is.
        if len(content) < 2 or _PREPOSITIONS.isdisjoint(units[content[0] : content[-1]]):
            shows.add(bare)
        needs = needs or [frozenset({bare})]
    return Reading(
        tuple(needs),
        tuple(word_key(units[place]) for place in content),
        with_implications(shows),
        negated=not WORDS["negations"].isdisjoint(words),
        hedged=not WORDS["hedges"].isdisjoint(words),
        is_copular=is_copular,
    )


def _units(words: list[str]) -> Iterator[str]:
    """Words, with idioms such as `come_up_with` joined."""
    start = 0
    while start < len(words):
        for stop in range(min(start + LONGEST_IDIOM, len(words)), start, -1):
            unit = "_".join(words[start:stop])
            is_idiom = unit in _EMPTY or word_key(unit) in SAYS or word_key(unit) in INVERSES
            if is_idiom or stop == start + 1:
                yield unit
                start = stop
                break


def _is_content(unit: str) -> bool:
    return unit not in _PREPOSITIONS and unit not in WORDS["hedges"]


def _without_lead_in(units: list[str], content: list[int]) -> list[int]:
    """`began painting` and `spent years painting` are both painting."""
    lead_in = len(list(takewhile(lambda place: stem(units[place]) in _LEAD_INS, content)))
    if 0 < lead_in < len(content):
        verb = content[lead_in]
        if units[verb].endswith("ing") or units[verb - 1] in ("to", "helped"):
            return content[lead_in:]
    return content


def _is_verb(units: list[str], place: int) -> bool:
    """After `is` or `'s` a word is a noun, unless it is a participle."""
    is_copular = any(unit in WORDS["copulas"] or unit.endswith("_as") for unit in units[:place])
    is_copular = is_copular or "as" in units[:place]
    return not is_copular or is_participle(units[place]) or "to" in units[:place]


def _is_of_the_subject(units: list[str], content: list[int], place: int) -> bool:
    """The subject of `was first to reach` did reach; that of `met author of` is no author."""
    if place == content[0]:
        return True
    between = units[content[0] + 1 : place]
    if "for" in between or "credit" in SAYS.get(word_key(units[content[0]]), ()):
        return True
    if units[place].endswith("ing"):
        return units[place - 1] in ("by", "in", "with") or place == content[1]
    if units[place - 1] == "to":
        return place == content[1] or not _is_verb(units, content[0])
    is_same_phrase = _PREPOSITIONS.isdisjoint(between)
    return is_same_phrase and (not _is_verb(units, content[0]) or is_participle(units[place]))


def _senses(units: list[str], place: int, preposition: str, is_last: bool) -> Iterator[Sense]:
    unit = units[place]
    after_be = any(word in WORDS["copulas"] for word in units[max(0, place - 3) : place])
    passive = is_participle(unit) and (after_be or preposition == "by") and "_" not in unit
    is_direct = preposition in ("", "by" if passive else "as")
    is_role = is_last and preposition == "of" and not _is_verb(units, place)
    link = DIRECT if is_direct or is_role else _LINKS.get(preposition, preposition)
    if preposition == "from" and "origin" in SAYS.get(word_key(unit), ()):
        link = SETTING
    # `Plato's student` is the other way round from `student of Plato`; `Bell's invention` is not.
    if units[0] == "'s" and not preposition and not unit.endswith(_DEED_ENDINGS):
        passive = True
    yield Sense(_OWN_WORD + word_key(unit), passive, link)
    if preposition in _LIMITS and word_key(unit) in _LASTING:
        yield Sense(_LIMITS[preposition], False, SETTING)
    yield from (sense_of(relation, passive, link) for relation in SAYS.get(word_key(unit), ()))
    yield from (
        sense_of(relation, not passive, link) for relation in INVERSES.get(word_key(unit), ())
    )
    is_credited = preposition in ("by", "of") or (not preposition and place > 0)
    if is_last and is_credited:
        for relation in PRODUCTS.get(unit, PRODUCTS.get(unit.removesuffix("s"), ())):
            yield Sense(relation, bool(preposition), DIRECT)


def _bare_sense(units: list[str], preposition: str, has_noun: bool) -> Sense:
    """What a possessive, a copula or a preposition says with no verb's help."""
    if preposition in _LINKS and units[0] != "'s":
        return LOCATED
    if preposition == "from":
        return FROM
    if preposition in ("by", "of"):
        return Sense("credit" if preposition == "by" else "own", True, DIRECT)
    if preposition in ("", "as") and units[:1] and _is_possessive(units):
        return OWNS
    is_identity = preposition in ("", "as") and not has_noun
    return Sense(IDENTITY, False, DIRECT if is_identity else preposition or "noun")


def _is_possessive(units: list[str]) -> bool:
    has_copula = not WORDS["copulas"].isdisjoint(units[1:])
    return units[0] in ("'s", "has", "had", "have") and not has_copula
