"""Responses that can be given no score, whatever the model."""

import re
from collections import Counter

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import STOP_WORDS, frequency, is_name
from essaymark.analysis.lexicon.lists import read_lines, read_words
from essaymark.measure.own_text import OwnText

REASONS = {
    "blank": "There is no text.",
    "too_short": "There is too little text to judge.",
    "not_english": "The text is not in English.",
    "gibberish": "The text is not made of words and sentences.",
    "refusal": "The writer declines to answer.",
    "copied_prompt": "The text is nothing but the prompt or its passage.",
}

# The weakest real spellers stay well above this.
LEAST_ENGLISH_SHARE = 0.45
RAREST_TELLING_NAME = 3.7
RAREST_TWO_LETTER_WORD = 4.7
SURELY_ENGLISH_FUNCTION_SHARE = 0.35
LEAST_FOREIGN_FUNCTION_SHARE = 0.2
LEAST_PRONOUNCEABLE_SHARE = 0.85
LEAST_WORD_SHARE_OF_TOKENS = 0.2
# "test test test", or one short phrase over and over.
FEWEST_DISTINCT_WORDS = 4
LEAST_USES_OF_EACH = 3

LONGEST_REFUSAL_WORDS = 60
MOST_OTHER_WORDS_IN_REFUSAL = 1
FEWEST_OWN_WORDS_BESIDE_COPY = 6
LEAST_OWN_SHARE_BESIDE_COPY = 0.04

_FUNCTION_WORDS = frozenset(word for word in STOP_WORDS if len(word) > 1)
_FOREIGN_FUNCTION_WORDS = read_words(__package__, "foreign_words.txt")
_REFUSAL = re.compile(
    "|".join(rf"\b(?:{cue})\b" for cue in read_lines(__package__, "refusals.txt"))
)
_REFUSAL_WORDS = read_words(__package__, "refusal_words.txt") | STOP_WORDS
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{4}|(.)\1\1|^[^aeiouy]+$|.{20}")


def unscorable_reason(analysis: Analysis, own: OwnText) -> str | None:
    """A key of `REASONS`. Whether a short answer is too short is for the model's norms to say."""
    words = [analysis.lower[index] for index in analysis.word_indices]
    if not any(character.isalnum() for token in analysis.words for character in token):
        return "blank"
    if _is_refusal(own.analysis):
        return "refusal"
    if len(words) < LEAST_WORD_SHARE_OF_TOKENS * len(analysis):
        return "gibberish" if len(analysis) >= FEWEST_DISTINCT_WORDS else "too_short"
    uses = Counter(words)
    if reason := _language_reason(uses):
        return reason
    if len(uses) < FEWEST_DISTINCT_WORDS and len(words) >= LEAST_USES_OF_EACH * len(uses):
        return "gibberish"
    own_words, copied = len(own.analysis.word_indices), sum(own.words_left_out("copied"))
    needed = max(FEWEST_OWN_WORDS_BESIDE_COPY, LEAST_OWN_SHARE_BESIDE_COPY * copied)
    if copied and own_words < needed:
        return "copied_prompt"
    return None if own_words else "too_short"


def _is_refusal(analysis: Analysis) -> bool:
    if len(analysis.word_indices) > LONGEST_REFUSAL_WORDS:
        return False
    others = {analysis.lower[index] for index in analysis.word_indices} - _REFUSAL_WORDS
    text = re.sub(r" (n'?t|'\w+)\b", r"\1", " ".join(analysis.lower)).replace("'", "")
    return len(others) <= MOST_OTHER_WORDS_IN_REFUSAL and _REFUSAL.search(text) is not None


def _language_reason(uses: Counter[str]) -> str | None:
    total = uses.total()
    native = sum(uses[word] for word in uses.keys() & _FUNCTION_WORDS)
    if native >= SURELY_ENGLISH_FUNCTION_SHARE * total:
        return None
    foreign = sum(uses[word] for word in uses.keys() & _FOREIGN_FUNCTION_WORDS)
    if foreign > max(native, 1) and foreign >= LEAST_FOREIGN_FUNCTION_SHARE * total:
        return "not_english"
    unknown = [word for word in uses.keys() - _FUNCTION_WORDS - {"a", "i"} if not _is_english(word)]
    if total - sum(uses[word] for word in unknown) >= LEAST_ENGLISH_SHARE * total:
        return None
    sayable = sum(not word.isascii() or not _UNPRONOUNCEABLE.search(word) for word in unknown)
    return "not_english" if sayable >= LEAST_PRONOUNCEABLE_SHARE * len(unknown) else "gibberish"


def _is_english(word: str) -> bool:
    """Stray letters and obscure names are in the lexicon too, but say nothing of the language."""
    zipf = frequency(word)
    if len(word) <= 2:
        return len(word) == 2 and zipf >= RAREST_TWO_LETTER_WORD
    return zipf >= RAREST_TELLING_NAME or (zipf > 0 and not is_name(word))
