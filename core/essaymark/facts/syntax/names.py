"""Where names and dates begin and end.

The recogniser finds most people and places but few titles (the paper's Table 2), and cuts those
short. So a name is a run of capitalised words, and the recogniser mainly says what kind it is.
"""

import re
from collections.abc import Iterator
from itertools import compress, count
from operator import not_
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import STOP_WORDS, is_name, is_spelt_right
from essaymark.facts.lists import WORDS

DATE = "DATE"
UNRECOGNISED = "UNRECOGNISED"
PLACES = frozenset({"GPE", "LOC"})
NUMERIC = frozenset({DATE, "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"})
MAX_NAME_TOKENS = 10
MAX_SENTENCE_TOKENS = 250
"""A longer one is passed over: its parse means little, and walking it would be slow."""

YEAR = re.compile(r"(?:1\d|20)\d\d'?s?")
_LINKS, _MONTHS = WORDS["name_links"], WORDS["months"]
_UNMARKED = frozenset("I.,;:!?\"'()-")
_TITLE_LINKS = _LINKS | {"the", "a", "and", "in", "on", "to", "for", "with", "'s", "-", "an"}


class Name(NamedTuple):
    start: int
    stop: int
    kind: str
    """The recogniser's label, DATE, or UNRECOGNISED for capitals that it passed over."""


def is_ordinary(word: str) -> bool:
    """Whether this lower-case word is in the dictionary as something other than a name."""
    return is_spelt_right(word) and not is_name(word)


def find_names(analysis: Analysis) -> list[Name]:
    """Names and dates, in order. A mask such as `@PERSON1` is never part of one."""
    kinds = {
        token: entity.label
        for entity in analysis.entities
        if entity.label not in NUMERIC
        for token in range(entity.start, entity.stop)
    }
    return list(_Finder(analysis, kinds).names())


class _Finder:
    def __init__(self, analysis: Analysis, kinds: dict[int, str]) -> None:
        self.words, self.lower, self.tags = analysis.words, analysis.lower, analysis.tags
        self.masks, self.kinds, self.sentences = analysis.masks, kinds, analysis.sentences
        self.sentence = range(0)

    def names(self) -> Iterator[Name]:
        # Most tokens are in lower case, and most of the rest are `I` or only open a sentence.
        openers = {s.start for s in self.sentences if self.lower[s.start] in STOP_WORDS}
        not_lower = compress(count(), map(not_, map(str.islower, self.words)))
        marked = {token for token in not_lower if self.words[token] not in _UNMARKED}
        stop, sentences = 0, iter(self.sentences)
        for start in sorted(marked.union(self.kinds) - openers):
            while start >= self.sentence.stop:
                self.sentence = next(sentences)
            if start < stop or len(self.sentence) > MAX_SENTENCE_TOKENS:
                continue
            if (end := self._date_end(start)) > start:
                yield Name(start, stop := end, DATE)
            elif self._opens_name(start):
                stop = self._quoted_title_end(start) or self._name_end(start)
                if kind := self._kind(start, stop):
                    yield Name(start, stop, kind)

    def _word(self, token: int) -> str:
        return self.lower[token] if token in self.sentence else ""

    def _is_capitalised(self, token: int) -> bool:
        if token not in self.sentence or token in self.masks:
            return False
        return self.words[token][0].isupper() or (token in self.kinds and self.tags[token] == "NNP")

    def _date_end(self, start: int) -> int:
        word, first = self._word, self.lower[start]
        if first not in _MONTHS and not first[0].isdigit():
            return start
        month = start + (len(word(start)) <= 2 and word(start).isdigit())
        if word(month) in _MONTHS and self.tags[month] == "NNP":
            stop = month + 1 + (word(month + 1)[:1].isdigit() and len(word(month + 1)) != 4)
            year = stop + (word(stop) == ",")
            stop = year + 1 if YEAR.fullmatch(word(year)) else stop
            if stop == start + 1 and self._is_capitalised(stop) and word(stop) != "i":
                return start
            return stop + (word(stop) in WORDS["eras"])
        if word(start).isdigit() and word(start + 1) in WORDS["eras"]:
            return start + 2
        counts = start + 1 in self.sentence and self.tags[start + 1] == "NNS"
        return start + bool(YEAR.fullmatch(first) and (not counts or word(start - 1) == "in"))

    def _opens_name(self, token: int) -> bool:
        word = self.lower[token]
        if not self._is_capitalised(token) or word == "i":
            return False
        if token > self.sentence.start and self.lower[token - 1] not in ('"', ":"):
            return True
        # The first word has its capital in any case.
        if word in STOP_WORDS:
            return self._word(token - 1) == '"' and self._is_capitalised(token + 1)
        opens_title = self._is_capitalised(token + 1) and is_ordinary(self.lower[token + 1])
        if self.tags[token] == "JJ":
            return token in self.kinds or (opens_title and word not in WORDS["praise"] - {"great"})
        return token in self.kinds or self.tags[token].startswith("NNP") or is_name(word)

    def _quoted_title_end(self, start: int) -> int:
        if self._word(start - 1) != '"':
            return 0
        for token in range(start + 1, min(start + MAX_NAME_TOKENS + 1, self.sentence.stop)):
            word = self.lower[token]
            if word == '"' or (word in ",." and self._word(token + 1) == '"'):
                return token if self._is_capitalised(token - 1) else 0
            if word not in _TITLE_LINKS and not self._is_capitalised(token):
                break
        return 0

    def _name_end(self, start: int) -> int:
        stop = start + 1
        while step := self._continuation(start, stop):
            stop += step
        return stop

    def _continuation(self, start: int, token: int) -> int:
        """How many more tokens, from this one, belong to the name."""
        word, previous, following = self._word(token), self.lower[token - 1], self._word(token + 1)
        if self._is_capitalised(token):
            is_pronoun = word == "i" and previous != "war" and token not in self.kinds
            return int(not is_pronoun and self._date_end(token) <= token + 1)
        if word.isdigit():
            counts = token + 1 in self.sentence and self.tags[token + 1] == "NNS"
            return int(len(word) < 4 and not counts and following not in _MONTHS)
        if word in ("in", "for") and previous in WORDS["prizes"] and following.isalpha():
            return 2 * (following not in STOP_WORDS and following not in _MONTHS)
        after = token + 1 + (following in ("the", "a") and word != "-")
        if not self._is_capitalised(after) or self.lower[after] in _MONTHS:
            return 0
        inside_entity = token in self.kinds and self.kinds[token] not in PLACES
        if word == "and":
            joins = inside_entity or (is_ordinary(previous) and is_ordinary(following))
            joins = joins or self._is_one_title(start, after + 1)
            joins = joins and after == token + 1 and token - start <= 2
        elif word in ("to", "in", "on", "for", "with"):
            joins = inside_entity and self.kinds[token] in ("WORK_OF_ART", "LAW", "ORG")
            joins = joins or (is_ordinary(previous) and self.words[start] in ("The", "A"))
            joins = joins and self.kinds.get(after) not in PLACES
        elif word in ("the", "a"):
            # `Alexander the Great`, but not `In Germany the Nazis` or `On Monday a Turkish boy`.
            is_setting = self.kinds.get(token - 1) in PLACES or previous in WORDS["weekdays"]
            joins = after == token + 1 and not is_setting and is_ordinary(following)
        else:
            joins = word in _LINKS or word in ("-", "–")
        return after + 1 - token if joins and self.lower[after] != "i" else 0

    def _is_one_title(self, start: int, stop: int) -> bool:
        """As in `Romeo and Juliet is` or `Shakespeare's Romeo and Juliet`."""
        verb = stop + 2 if self._word(stop) == "," and self._word(stop + 1) == "which" else stop
        is_singular = verb in self.sentence and (
            self.tags[verb] == "VBZ" or self.lower[verb] == "was"
        )
        follows_clause = start > self.sentence.start and verb == stop
        return (is_singular and not follows_clause) or self._word(start - 1) == "'s"

    def _kind(self, start: int, stop: int) -> str | None:
        if stop - start > MAX_NAME_TOKENS or all(w in STOP_WORDS for w in self.lower[start:stop]):
            return "GPE" if self.words[start:stop] == ("US",) else None
        if self.masks and (start - 1 in self.masks or stop in self.masks):
            return None
        labels = [self.kinds[token] for token in range(start, stop) if token in self.kinds]
        if not labels or (labels[-1] in PLACES and start not in self.kinds):
            return UNRECOGNISED
        return labels[-1]
