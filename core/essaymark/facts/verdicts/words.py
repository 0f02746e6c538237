"""A sentence's content words, as a claim's are compared with those of its evidence."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

from essaymark.analysis.lexicon import STOP_WORDS, frequency
from essaymark.analysis.lexicon.stems import stem
from essaymark.facts.extraction.clauses import verb_parts
from essaymark.facts.lists import WORDS, read_table
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.names import YEAR
from essaymark.facts.syntax.tree import Tree

CONVERTED, APPROXIMATE, ROUGH = 1.03, 1.12, 4.0
"""How many times greater one amount may be than another, and still agree with it."""
COMMONEST, LIGHTEST, HEAVIEST = 6.6, 0.5, 2.5
"""A word weighs this Zipf frequency less its own, within these limits."""
REACH = 3
"""Content words this many tokens apart are still neighbours."""

_NUMBERS = read_table("numbers.toml")
_UNITS = {stem(u): (kind, n) for kind, us in _NUMBERS.pop("units").items() for u, n in us.items()}
_MEASURES = {kind for kind, _ in _UNITS.values()}
_IN_WORDS = {
    word: (float(n), kind) for kind, words in _NUMBERS.items() for word, n in words.items()
}
_FIGURE = re.compile(r"((?:\d{1,3}(?:,\d{3}){1,4}|\d{1,12})(?:\.\d{1,6})?)(st|nd|rd|th|'?s)?")
_DENIERS, _MONTHS = WORDS["deniers"], WORDS["months"] - {"may"}
_EMPTY = (
    (STOP_WORDS - WORDS["comparing"]) | _DENIERS | WORDS["titles"] | WORDS["framing"] | {*',."'}
)
_LESSER = {"fewer": "less", "fewest": "least"}
"""Their lemma, `few`, has no content."""
_SORTS = {"PERSON": "person", "GPE": "place", "LOC": "place", "DATE": "date", "NORP": "people"}
_FINITE = frozenset({"conj", "ccomp", "advcl", "relcl", "parataxis"})
_ROLES = {"nsubj": "subject", "nsubjpass": "object", "dobj": "object", "agent": "subject"}
_ROLES |= {"amod": "modifier", "compound": "modifier"}

Kind = Literal["word", "name", "number"]
Read = Callable[[str], tuple[str, float]]
"""Gives a lemma's term and weight."""


class Amount(NamedTuple):
    value: float
    units: frozenset[str]
    """What may be counted or measured: `date` for a year, `rank` for an ordinal."""
    slack: float = 1
    is_floor: bool = False
    """As `over ten` is, which agrees with up to twice that."""

    def agrees(self, other: "Amount") -> bool:
        low, high = (self, other) if self.value <= other.value else (other, self)
        if "date" in self.units | other.units:
            return high.value - low.value < max(self.slack, other.slack)
        is_above = low.is_floor and not (high.is_floor and high is self)
        return high.value <= low.value * max(self.slack, other.slack, 2 * is_above)

    def restates(self, stated: "Amount") -> bool:
        """What is counted may go by another name, but a unit of measure may not."""
        is_renamed = self.value == stated.value and self.units.isdisjoint(_MEASURES)
        return is_renamed or (self.agrees(stated) and bool(self.units & stated.units))

    def excludes(self, stated: "Amount") -> bool:
        """Of the same unit, and not a rounding of what was stated."""
        is_alike = self.units & stated.units or not (self.units or stated.units)
        is_rounded = abs(self.value - stated.value) < 1 and self.value.is_integer()
        is_rough = ROUGH in (self.slack, stated.slack)
        return bool(is_alike) and not (self.agrees(stated) or is_rounded or is_rough)


@dataclass(eq=False, slots=True)
class Word:
    tree: Tree
    token: int
    phrase: range
    """The whole name or number that it is part of."""
    term: str
    weight: float
    kind: Kind
    denier: int | None
    """The token that denies it, such as `not`."""
    is_denied: bool
    amount: Amount | None
    _role: tuple[str, str] | None = None

    @property
    def lower(self) -> str:
        return self.tree.lower[self.token]

    @property
    def sort(self) -> str | None:
        if len(self.phrase) > 1 and gender_of(self.tree.text(self.phrase)):
            return "person"
        return _SORTS.get(self.tree.kind(self.tree.node_of(self.token)) or "")

    @property
    def label(self) -> str:
        return self.tree.labels[self.tree.node_of(self.token)]

    @property
    def verb(self) -> int:
        """That of its clause, or else the root."""
        tree, above = self.tree, (self.token, *self.tree.ancestors(self.token))
        return next((n for n in above if tree.is_verb(n) and tree.labels[n] in _FINITE), above[-1])

    def role(self) -> tuple[str, str]:
        """What it is to which word, whatever the voice. `is` joins its two sides directly."""
        if self._role:
            return self._role
        tree = self.tree
        node = tree.first_conjunct(tree.node_of(self.phrase[-1]))
        role, head = _ROLES.get(tree.labels[node], tree.labels[node]), tree.heads[node]
        if role == "pobj":
            role, head = _ROLES.get(tree.labels[head], tree.lower[head]), tree.heads[head]
        if tree.lemmas[head] == "be" and role != "ROOT":
            parties = tree.all_children(head, "nsubj", "attr", "acomp")
            role, head = "modifier", next((party for party in parties if party != node), head)
        self._role = role, stem(tree.lemmas[head])
        return self._role

    def wording(self, with_verb: bool = False) -> range:
        """With its unit of measure; or from the start of its verb, with whatever denies it."""
        if not (with_verb or self.amount):
            return self.phrase
        tree, start, stop = self.tree, self.phrase.start, self.phrase.stop
        if with_verb:
            starts = (start, verb_parts(tree, self.verb)[0][0], self.denier or start)
            return range(min(each for each in starts if start - each <= 2 * REACH), stop)
        return range(start, stop + (tree.heads[stop - 1] == stop and tree.is_noun(stop)))


@lru_cache(maxsize=2**15)
def term_of(lemma: str) -> tuple[str, float]:
    """A word's stem, which is empty if it has no content, and its weight."""
    if lemma in _EMPTY or not (terms := terms_of(lemma)):
        return ("percent", 1.0) if lemma == "%" else ("", 0)
    return stem(terms[0]), min(HEAVIEST, max(LIGHTEST, COMMONEST - frequency(lemma)))


def is_numeral(word: str) -> bool:
    return word in _IN_WORDS or word[:1].isdigit()


def read_words(
    tree: Tree, sentence: range, read: Read = term_of, tokens: Sequence[int] = ()
) -> list[Word]:
    """Those of the sentence, or of these of its tokens."""
    lower, lemmas, masks = tree.lower, tree.lemmas, tree.analysis.masks
    named, words, stop = tree.named, list[Word](), 0
    denied = (
        {}
        if _DENIERS.isdisjoint(lower[sentence.start : sentence.stop])
        else _deniers(tree, sentence)
    )
    for token in tokens or sentence:
        if (
            ((word := lower[token]) in _EMPTY and token not in named)
            or token < stop
            or token in masks
        ):
            continue
        amount, stop, name = None, token + 1, named.get(token)
        kind: Kind = "name" if name or word in _MONTHS else "word"
        term, weight = read(word if kind == "name" else _LESSER.get(word) or lemmas[token])
        if word in _IN_WORDS or word[0].isdigit():
            in_name = kind == "name" and token - 1 in named
            stop, amount = _amount(tree, token, sentence.stop, in_name, read)
            # `paragraph 3`, `(Duffer, 14)`
            is_cited = lemmas[token - 1] in WORDS["citing"] or lower[stop : stop + 1] == (")",)
            term, kind = f"{amount.value:g}" if amount and not is_cited else "", "number"
            weight = LIGHTEST if amount and amount.slack == ROUGH else HEAVIEST
        elif name and word.rstrip(".") in ("i", "ii", "iii"):
            # `World War I.` may have run into the next sentence.
            term, weight, name = str(word.count("i")), 1.0, range(name.start, stop)
        if term:
            phrase, denier = name or range(token, stop), denied.get(token)
            words.append(
                Word(tree, token, phrase, term, weight, kind, denier, token in denied, amount)
            )
    return words


def _deniers(tree: Tree, sentence: range) -> dict[int, int]:
    """For each token that is denied, the token that denies it."""
    denied = {}
    for denier in [token for token in sentence if tree.lower[token] in _DENIERS]:
        # A denial inside a lesser clause ends with that, and `without` ends with its phrase.
        lesser = (
            verb for verb in tree.ancestors(denier) if tree.labels[verb] in ("relcl", "advcl")
        )
        clause = denier if tree.lower[denier] == "without" else next(lesser, None)
        for token in range(denier + 1, sentence.stop) if _denies(tree, denier) else ():
            is_below = clause in (None, token) or clause in tree.ancestors(token)
            if not is_below or _ends_denial(tree, token):
                break
            denied[token] = denier
    return denied


def _denies(tree: Tree, token: int) -> bool:
    """Not so `not only`, `a few` and `a no parking zone`."""
    word, after = tree.lower[token], "".join(tree.lower[token + 1 : token + 2])
    if word in ("few", "no") and tree.lower[token - 1] in ("a", "the", "next", "first", "last"):
        return False
    return after == "than" if word == "rather" else after not in ("only", "matter", "doubt")


def _ends_denial(tree: Tree, token: int) -> bool:
    word, head = tree.lower[token], tree.heads[token]
    if word == "and" and tree.tags[token + 1 : token + 2] == ["CD"]:
        return True
    if word == "and" or tree.labels[token] in ("nsubj", "nsubjpass", "mark"):
        # `no spacecraft survived` denies its verb.
        is_bare = tree.base_phrase(token).start == token
        return tree.is_verb(head) and is_bare and tree.lower[token - 1] not in WORDS["deniers"]
    return word in WORDS["breaks"] or (word == "," and tree.child(head, "conj", "amod") is None)


def _amount(
    tree: Tree, start: int, end: int, in_name: bool, read: Read
) -> tuple[int, Amount | None]:
    """Where the number that starts here stops, and its value and unit."""
    lower, stop, figure = tree.lower, start + 1, _FIGURE.fullmatch(tree.lower[start])
    value, kind = _IN_WORDS.get(lower[start], (0.0, ""))
    if figure:
        value = float(figure[1].replace(",", ""))
        kind = "ordinals" if figure[2] in ("st", "nd", "rd", "th") else "cardinals"
    elif (value == 1 or kind == "ordinals") and tree.labels[start] not in ("nummod", "amod"):
        kind = ""
    if not kind:
        return stop, None
    while stop < end:
        joint = lower[stop] == "-" or (lower[stop] == "and" and lower[stop - 1] == "hundred")
        if not (more := _IN_WORDS.get(lower[min(stop + joint, end - 1)])):
            break
        if more[1] != "multiples" and (figure or value % (10 if more[0] < 10 else 100)):
            break
        value = min(value * more[0] if more[1] == "multiples" else value + more[0], 1e18)
        stop += 1 + joint
    before = lower[start - 1 - (lower[start - 1] == "$")] if start else ""
    if in_name:
        return stop, Amount(value, frozenset({read(before)[0]}))
    if figure and YEAR.fullmatch(lower[start]) and (figure[2] or tree.tags[stop:][:1] != ["NNS"]):
        half = 0 if not figure[2] else 50 if value % 100 == 0 else 5
        return stop, Amount(value + half, frozenset({"date"}), half + 0.5)
    if value <= 31 and (month := WORDS["months"].intersection((before, *lower[stop : stop + 2]))):
        return stop, Amount(value, frozenset({f"day of {min(month)[:3]}"}))

    def goes_on(token: int) -> bool:
        return tree.tags[token][0] in "NJHC" or lower[token] in ("%", "so")

    nouns = takewhile(goes_on, range(stop, min(stop + REACH + 1, end)))
    units = [read(tree.lemmas[t])[0] for t in nouns if tree.tags[t][0] == "N" or lower[t] == "%"]
    if kind == "ordinals":
        return stop, Amount(value, frozenset(f"rank {unit}" for unit in units))
    measure, size = _UNITS.get("$" if lower[start - 1] == "$" else "".join(units[:1]), (None, 1))
    is_loose = before in WORDS["approximate"] or lower[stop : stop + 1] == ("or",)
    slack = ROUGH if kind == "rough" else APPROXIMATE if is_loose else CONVERTED if size != 1 else 1
    is_floor = before in ("over", "least") or lower[start - 2 : start] == ("more", "than")
    return stop, Amount(value * size, frozenset([measure] if measure else units), slack, is_floor)
