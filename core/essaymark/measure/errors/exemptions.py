"""Words that follow no rule of the writer's own prose, so that no mark may rest on them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from operator import itemgetter

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import frequency
from essaymark.analysis.lexicon.lists import read_words
from essaymark.records.results import WritingError

LONGEST_QUOTATION_TOKENS = 70
MOST_QUOTED_SHARE = 0.3
"""Of a long essay, so that quotation marks cannot hide its errors."""
MOST_SLIPS_SHARE = 0.2
ATTRIBUTION_REACH = 8
FOREIGN_REACH = 3
FEWEST_FOREIGN_WORDS = 2
LONGEST_CLOSING_TOKENS = 16

_WRITING = frozenset(
    {"write", "read", "spell", "text", "post", "diary", "letter", "poem", "sign", "line", "sing"}
)
_ATTRIBUTION = (
    _WRITING
    | {"accord", "call", "describe", "motto", "phrase", "proverb", "put", "quote", "saying", "word"}
    | read_words(__package__, "reporting_verbs.txt")
) - {"see", "seem", "think", "know", "find", "feel", "turn", "appear", "mean"}
_OPERATOR = re.compile(r"[=+*^<>×÷≤≥≠−_\\{}]")
_NAMES_A_SYMBOL = frozenset(
    {"number", "term", "variable", "index", "letter", "value", "integer", "point", "side", "row"}
    | {"column", "vector", "constant", "unit", "let", "counter", "item"}
)
_SAID_OF_A_SYMBOL = frozenset(
    {"is", "equals", "equal", "denotes", "denote", "represents", "represent", "stands", "ranges"}
)
_CLOSING = re.compile(
    r"(?:(?:and|also|once again|again) (?:, )?)?(?:(?:looking forward|hoping|awaiting|thanking"
    r"|wishing|sending|(?:eagerly )?waiting (?:eagerly )?(?:for your|to hear))\b"
    r"|(?:(?:with|all|the|my|our|very|best|kind|warm|warmest|many|much|lots|of|a|big|happy|good)"
    r" )*(?:regards|wishes|thanks|love|best|luck|gratitude|respect|hugs|greetings|birthday)\b"
    r"|yours\b|sincerely\b)"
)


def unexempt(analysis: Analysis, errors: Sequence[WritingError]) -> list[WritingError]:
    """Without the marks on citations, quotations, symbols, foreign phrases and letter closings."""
    starts, ends, kept = analysis.starts, analysis.ends, {}
    for error in errors:
        first, last = bisect_right(starts, error.start) - 1, bisect_left(ends, error.end)
        if analysis.citations.isdisjoint((first, last)) and not _is_exempt(analysis, error, first):
            kept[error] = first, last
    for quotation in _quotations(analysis) if kept else ():
        inside = [
            e for e, (first, last) in kept.items() if first in quotation and last in quotation
        ]
        if inside and _is_verbatim(analysis, quotation, inside):
            kept = {error: place for error, place in kept.items() if error not in inside}
    return list(kept)


def _is_exempt(analysis: Analysis, error: WritingError, index: int) -> bool:
    lower = analysis.lower
    if error.code in ("fragment", "run_on"):
        sentence = analysis.sentences[
            bisect_right(analysis.sentences, index, key=itemgetter(0)) - 1
        ]
        opening = " ".join(lower[sentence.start : sentence.stop][:LONGEST_CLOSING_TOKENS])
        return len(sentence) <= LONGEST_CLOSING_TOKENS and _CLOSING.match(opening) is not None
    if "sic" in lower[index + 2 : index + 4] or _is_symbol(analysis, index):
        return True
    if error.code == "agreement":
        return index > 0 and _is_symbol(analysis, index - 1)
    nearby = lower[max(index - FOREIGN_REACH, 0) : index + FOREIGN_REACH + 1]
    return len(_foreign_words().intersection(nearby)) >= FEWEST_FOREIGN_WORDS


def _is_symbol(analysis: Analysis, index: int) -> bool:
    """A variable, or a part of a formula or of a program."""
    before, word, after = ("", *analysis.words[max(index - 1, 0) : index + 2], "")[index > 0 :][:3]
    if _OPERATOR.search(before[-1:] + word + after[:1]):
        return True
    if len(word) > 1 or not word.isalpha():
        return after == "(" and analysis.touches[index + 1] and len(word) <= 4
    if word.lower() not in ("a", "i"):
        return word.islower() and word not in ("u", "r")
    tag = analysis.tags[index + 1] if after else "."
    is_word = tag.startswith(("NN", "CD") if word == "a" else ("VBP", "VBD", "MD", "RB"))
    naming = before.lower() in _NAMES_A_SYMBOL or (word == "i" and before in ("each", "of"))
    return word.islower() and (
        (after in _SAID_OF_A_SYMBOL and (word, after) != ("a", "equal"))
        or (naming and not is_word and (tag != "VB" or before.lower() == "let"))
    )


def _quotations(analysis: Analysis) -> Iterator[range]:
    """What lies between quotation marks, if someone is said to have said it."""
    words, touches, lemmas = analysis.words, analysis.touches, analysis.lemmas
    room = max(MOST_QUOTED_SHARE * len(words), LONGEST_QUOTATION_TOKENS)
    opened: dict[str, int] = {}
    for index in [i for i, word in enumerate(words) if word in ('"', "'")]:
        mark, follows = words[index], touches[index] and words[index - 1] not in ("(", ":")
        if not follows and index + 1 < len(words) and touches[index + 1]:
            opened[mark] = index
        elif (start := opened.pop(mark, None)) is not None:
            around = {
                *lemmas[max(start - ATTRIBUTION_REACH, 0) : start],
                *lemmas[index : index + 5],
            }
            is_attributed = not _ATTRIBUTION.isdisjoint(around) or "sic" in words[start:index]
            is_attributed |= index + 1 in analysis.citations or words[start - 1] == ":"
            if is_attributed and index - start <= min(room, LONGEST_QUOTATION_TOKENS):
                room -= index - start
                yield range(start + 1, index)


def _is_verbatim(analysis: Analysis, quotation: range, errors: Sequence[WritingError]) -> bool:
    """Speech is spelt by the essay's writer, unless it is in dialect. Writing is not."""
    words = analysis.lower[quotation.start : quotation.stop]
    before = analysis.lemmas[max(quotation.start - ATTRIBUTION_REACH, 0) : quotation.start]
    unknown = sum(word.isalpha() and not frequency(word) for word in words)
    return (
        not {"sic", "thou", "thee", "thy", "hath", "doth", "tis", "ai"}.isdisjoint(words)
        or not _WRITING.isdisjoint(before)
        or unknown > max(MOST_SLIPS_SHARE * len(words), 1)
        or any(error.group != "mechanics" and error.code != "confused_word" for error in errors)
    )


@cache
def _foreign_words() -> frozenset[str]:
    return read_words("essaymark.measure.signals", "foreign_words.txt")
