"""Misspellings: unknown words that look or sound like a known one.

An unknown word with no such neighbour is more often a technical term or a name, and is not marked.
"""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq

from essaymark.analysis.lexicon import (
    STOP_WORDS,
    adjacency,
    frequencies,
    frequency,
    is_attested,
    is_name,
)
from essaymark.measure.errors.confusions import BITS_PER_ZIPF
from essaymark.measure.errors.tokens import MASK_TAG, Tokens
from essaymark.records.results import WritingError

SHORTEST_WORD, LONGEST_WORD = 3, 24
# Zipf frequencies.
RAREST_SUGGESTION, FAMILIAR, COMMON = 2.8, 3.9, 4.5
# A name rarer than this, in lower case, is likelier to be a slip for an ordinary word.
RAREST_FAMILIAR_NAME = 3.7
SHORTEST_BY_EDITS = {1: 3, 2: 5, 3: 9}
"""How long a word must be to pass for a slip that is so many edits from a familiar word."""
SHORTEST_SOUND_ALIKE = 4
SHORT, LONG = 5, 9
LONGEST_ACRONYM, MOST_TELLING_LETTERS = 5, 10

# Log odds, fitted to tell capitalised slips from the names in edited prose, then rounded.
CAPITALISED_SLIP = {
    "likelihood": 1.4,
    "letters": 1.0,
    "fit": 1.8,
    "used_elsewhere": 2.0,
    "beside_capital": -1.7,
    "proper_noun": -2.1,
    "base": -9.5,
}

# What each difference from the written word takes from a guess's Zipf frequency.
EDIT_COST, DOUBLING_COST, SOUND_COST, STRAY_LETTER_COST = 1.1, 0.8, 0.4, 0.85
INITIAL_COST, ENDING_COST, NAME_COST = 0.9, 0.25, 1.0
USED_ELSEWHERE_GAIN = 0.6
TAG_WEIGHT = 0.5
NEAREST_WORDS = 5
OUT_OF_REACH = 1.6
"""No context brings back a guess that is this far behind the best."""
TOO_CLOSE_TO_CALL = 0.2

_PREFIXED = re.compile(
    "(?:anti|bio|co|counter|de|eco|geo|hyper|inter|macro|mega|micro|mid|mini|multi|nano|neo|neuro"
    "|non|out|over|post|pre|pro|pseudo|re|semi|sub|super|ultra|un|under)(.{5,})"
)
_SUFFIXED = re.compile("(.{4,}?)(?:like|ness|less|wise|ish|isms?|ists?|ships?|mates?)")
_DOUBLED = re.compile(r"(.)(?=\1)")
_VOWELS = re.compile("[aeiouy]+")
_CONSONANT_SOUNDS = (
    (re.compile("ph|(?<=ou)gh$", re.MULTILINE), "f"),
    (re.compile("[tsc]i(?=[aou])|c(?=[eiy])|z|sh"), "s"),
    (re.compile("ch(?=[or])|[cq]"), "k"),
    (re.compile("d?g(?=[eiy])"), "j"),
    (re.compile("^(?:k(?=n)|w(?=r)|p(?=s))|gh", re.MULTILINE), ""),
)
_SOUNDS = (
    *_CONSONANT_SOUNDS,
    (re.compile("^[aeiou]", re.MULTILINE), "A"),
    (re.compile(r"(?<=.)[aeiouyhw]|(.)(?=\1)"), ""),
)
_CONTRACTIONS = {
    f"{verb}nt": f"{verb}n't"
    for verb in ("are", "could", "did", "do", "does", "have", "is", "should", "was", "would")
}
# Far commoner in essays than in the corpus, which is mostly encyclopaedia.
_EVERYDAY = dict.fromkeys(
    (
        *_CONTRACTIONS,
        *(f"{day}day" for day in ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")),
        *("awesome", "basically", "definitely", "excited", "homework", "hopefully", "tomorrow"),
    ),
    5.0,
)
# The lexicon knows no parts of speech, but it knows which words follow these.
_USUALLY_AFTER = {"VB": "can", "VBP": "they", "VBZ": "it", "VBD": "he", "VBN": "been"}
_USUALLY_AFTER |= {"NN": "the", "NNS": "many", "JJ": "very"}
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr", "sir", "aunt", "uncle", "called", "named"})


class _Guess(NamedTuple):
    likelihood: float
    """On the Zipf scale, before the words on either side are looked at."""
    word: str


def misspellings(tokens: Tokens) -> Iterator[WritingError]:
    known = frequencies()
    slips = {
        index: guesses
        for word, places in tokens.places.items()
        if word not in known or (known[word] < RAREST_FAMILIAR_NAME and is_name(word))
        if SHORTEST_WORD <= len(word) <= LONGEST_WORD and word.isascii() and word.isalpha()
        for index in places
        if _is_checked(tokens, index) and (guesses := _guesses(word))
        if tokens.words[index] == word or _slip_despite_capital(tokens, index, guesses[0])
    }
    contested = _in_context(tokens, slips)
    for index, guesses in slips.items():
        is_capital = tokens.words[index][0].isupper()
        meant = contested.get(index) or [guesses[0].word]
        shown = (f'"{w.capitalize() if is_capital or is_name(w) else w}"' for w in meant)
        yield tokens.error("spelling", f"Misspelt: perhaps {' or '.join(shown)}.", index)


def likeliest(word: str) -> str:
    """What a misspelt word stands for, whatever its context; failing a guess, the word itself."""
    guesses = _guesses(word) if SHORTEST_WORD <= len(word) <= LONGEST_WORD else ()
    return guesses[0].word if guesses else word


def _in_context(tokens: Tokens, slips: dict[int, tuple[_Guess, ...]]) -> dict[int, list[str]]:
    """Of several guesses, the one that best fits its place, or two if nothing tells them apart."""

    def beside(index: int) -> str:
        return slips[index][0].word if index in slips else tokens.lower[index] or "."

    choices = [(i, guess) for i, guesses in slips.items() if len(guesses) > 1 for guess in guesses]
    if not choices:
        return {}
    trials: list[str] = []
    for index, guess in choices:
        parts = guess.word.replace("n't", " n't").split()
        trials += beside(index - 1), parts[0], parts[-1], beside(index + 1)
        trials += _USUALLY_AFTER.get(tokens.tags[index], ""), parts[0]
    bits = adjacency(trials)
    fits = (bits[0::6] + bits[2::6] + TAG_WEIGHT * bits[4::6]) / BITS_PER_ZIPF
    ranked: dict[int, list[tuple[float, str]]] = defaultdict(list)
    for (index, (likelihood, word)), fit in zip(choices, fits.tolist(), strict=True):
        is_topic = word in tokens.places and word not in STOP_WORDS
        insort(ranked[index], (-likelihood - fit - USED_ELSEWHERE_GAIN * is_topic, word))
    return {
        index: [word for cost, word in found[:2] if cost < found[0][0] + TOO_CLOSE_TO_CALL]
        for index, found in ranked.items()
    }


def _is_checked(tokens: Tokens, index: int) -> bool:
    """Not an acronym, a term in quotation marks, dialect, or part of a foreign phrase."""
    before, word, after = (tokens.words[i] for i in (index - 1, index, index + 1))
    if tokens.tags[index] == MASK_TAG or before in ("@", "/", "#") or "-" in (before, after):
        return False
    if after.isalpha() and tokens.touches_previous(index + 1):  # "gon" of "gonna"
        return False
    if after == "'" or (after in ('"', ")") and {'"', "("} & {before, tokens.words[index - 2]}):
        return False
    if word.islower():
        if is_name(word) and (is_name(before.lower()) or is_name(after.lower())):  # "mona lisa"
            return False
        return not (_is_foreign(before.lower()) or _is_foreign(after.lower()))
    return not frequency(word.lower()) and (word.istitle() or word.isupper())


def _is_foreign(word: str) -> bool:
    return (
        frequency(word) == 0
        and SHORTEST_WORD < len(word) <= LONGEST_WORD
        and word.isalpha()
        and not (word.isascii() and _guesses(word))
    )


def _slip_despite_capital(tokens: Tokens, index: int, guess: _Guess) -> bool:
    """A name from anywhere may look like an English word, but that word seldom suits its place."""
    word, words, lower = tokens.lower[index], tokens.words, tokens.lower
    if any(words[place] == word for place in tokens.places[word]):
        return True
    is_acronym = words[index].isupper() and len(word) <= LONGEST_ACRONYM
    if is_acronym or lower[index - 1].rstrip(".") in _TITLES:
        return False
    before, after = lower[index - 1] or ".", lower[index + 1]
    bits = adjacency([before, guess.word, after, before, word, after])
    beside = (i for i in (index - 1, index + 1) if words[i] != "I" and not tokens.follows_stop(i))
    measures = {
        "base": 1,
        "likelihood": guess.likelihood + NAME_COST * is_name(guess.word),
        "letters": min(len(word), MOST_TELLING_LETTERS),
        "fit": (bits[:2].sum() - bits[3:].sum()) / BITS_PER_ZIPF,
        "used_elsewhere": guess.word in tokens.places,
        "beside_capital": any(words[i].istitle() for i in beside),
        "proper_noun": tokens.tags[index].startswith("NNP"),
    }
    return sum(weight * measures[name] for name, weight in CAPITALISED_SLIP.items()) > 0


@lru_cache(maxsize=20_000)
def _guesses(word: str) -> tuple[_Guess, ...]:
    """What an unknown word may be a slip for, likeliest first. Nothing if it may well be a word."""
    sound, single = _sound(word), _DOUBLED.sub("", word)
    may_be_a_word = is_attested(word) or _is_derived(word)
    guesses, is_slip = [], False
    for other in _neighbours(word, sound):
        zipf = _commonness(other)
        other_sound, other_single = _sound_and_single(other)
        all_edits, strays = OSA.distance(word, other), _stray_letters(word, other)
        edits = min(all_edits, OSA.distance(single, other_single))
        cost = (
            EDIT_COST * edits
            + DOUBLING_COST * (all_edits - edits)
            + SOUND_COST * OSA.distance(sound, other_sound)
            + STRAY_LETTER_COST * strays
            + INITIAL_COST * (word[0] != other[0])
            + ENDING_COST * ((word[-1] != other[-1]) + (word[-2:] != other[-2:])) * all_edits
            + NAME_COST * is_name(other)
        )
        guesses.append(_Guess(zipf - cost, _CONTRACTIONS.get(other, other)))
        is_slip |= zipf >= COMMON and sound == other_sound and _is_spelt_by_ear(word, other)
        if may_be_a_word:
            is_slip |= all_edits == 1 and zipf >= FAMILIAR
        elif zipf < FAMILIAR:
            is_slip |= all_edits == 1 or (all_edits == 2 and not strays and len(word) >= LONG)
        else:
            is_slip |= len(word) >= SHORTEST_BY_EDITS.get(max(edits, 1), LONGEST_WORD + 1)
            is_slip |= sound == other_sound and len(word) >= max(SHORTEST_SOUND_ALIKE, 2 * edits)
    if (joined := _as_two_words(word)) and (not may_be_a_word or joined.likelihood > FAMILIAR / 2):
        guesses.append(joined)
    elif not is_slip:
        return () if may_be_a_word or len(word) < LONG else _rare_word(word)
    guesses.sort(reverse=True)
    return tuple(each for each in guesses if each[0] > guesses[0].likelihood - OUT_OF_REACH)


def _is_spelt_by_ear(word: str, meant: str) -> bool:
    """As "skool" and "enuff" are: other consonants for the same sounds, in the same syllables."""
    pair = f"{word}\n{meant}"
    if len(word) < SHORT or len(set(_DOUBLED.sub("", _VOWELS.sub("", pair)).split())) == 1:
        return False
    for pattern, sound in _CONSONANT_SOUNDS:
        pair = pattern.sub(sound, pair)
    said = _VOWELS.sub("a", _DOUBLED.sub("", pair).replace("e\n", "\n").removesuffix("e"))
    return len(set(said.split())) == 1


def _rare_word(word: str) -> tuple[_Guess, ...]:
    """A long slip can stand for a word too rare to be among the candidates."""
    cuts = [(word[:n], word[n:]) for n in range(1, len(word) - 2)]
    swapped = (start + rest[1] + rest[0] + rest[2:] for start, rest in cuts)
    doubled = (start + start[-1] + rest for start, rest in cuts)
    undoubled = (start + rest[1:] for start, rest in cuts if start[-1] == rest[0])
    known = frequencies().keys() & {*swapped, *doubled, *undoubled}
    guesses = (_Guess(frequency(each) - EDIT_COST, each) for each in known if not is_name(each))
    return tuple(sorted(guesses, reverse=True))


def _stray_letters(word: str, meant: str) -> int:
    return len(word) - LCSseq.similarity(sorted(word), sorted(meant))


def _neighbours(word: str, sound: str) -> set[str]:
    """Writers seldom get the first letter wrong, so only one edit is tried there."""
    reach = 2 if len(word) < LONG else 4
    words, letters = _candidates(word[0], len(word))
    # An edit brings in one letter at most, and takes out one, which rules out most words cheaply.
    own = np.uint32(_letters(word))
    strays = np.maximum(np.bitwise_count(letters & ~own), np.bitwise_count(~letters & own))
    near = words[strays <= reach].tolist()
    matches = process.extract(
        word, near, scorer=OSA.distance, score_cutoff=reach, limit=NEAREST_WORDS
    )
    found = {match[0] for match in matches} | set(_by_sound().get(sound, ())[:NEAREST_WORDS])
    by_tail, swapped = _by_tail(), word[1] + word[0] + word[2:]
    found.update(w for w in (swapped, word[1:]) if w in by_tail.get(w[1:], ()))
    if len(word) > SHORT:
        found.update(by_tail.get(word, ()), by_tail.get(word[1:], ()))
    return found


def _letters(word: str) -> int:
    """A bit for each letter that it has."""
    return sum({1 << (ord(letter) % 32) for letter in word})


@lru_cache(maxsize=2048)
def _candidates(initial: str, length: int) -> tuple[NDArray[np.object_], NDArray[np.uint32]]:
    """Words and their `_letters`. The commonest come first, which settles ties."""
    words, letters, lengths = _by_initial(initial)
    is_near = abs(lengths - length) <= 2
    return words[is_near], letters[is_near]


@lru_cache(maxsize=64)
def _by_initial(initial: str) -> tuple[NDArray[np.object_], NDArray[np.uint32], NDArray[np.intp]]:
    words = [word for word in _words_above(RAREST_SUGGESTION) if word[0] == initial]
    letters = np.fromiter(map(_letters, words), np.uint32)
    return np.array(words, object), letters, np.fromiter(map(len, words), np.intp)


@cache
def _by_tail() -> dict[str, list[str]]:
    """Familiar words, by all but their first letter."""
    by_tail = defaultdict(list)
    for word in _words_above(FAMILIAR):
        if frequency(word) >= FAMILIAR and not is_name(word):
            by_tail[word[1:]].append(word)
    return by_tail


@cache
def _by_sound() -> dict[str, list[str]]:
    words, by_sound = _words_above(FAMILIAR), defaultdict(list)
    for word, sound in zip(words, _sound("\n".join(words)).split("\n"), strict=True):
        by_sound[sound].append(word)
    return by_sound


@cache
def _words_above(rarest: float) -> list[str]:
    words = takewhile(lambda item: item[1] >= rarest, frequencies().items())
    plain = (w for w, zipf in words if w.isalpha() and (zipf >= COMMON or not is_name(w)))
    return list(dict.fromkeys([*_EVERYDAY, *plain]))


def _commonness(word: str) -> float:
    return _EVERYDAY.get(word) or frequency(word)


def _sound(word: str) -> str:
    """Its consonants, roughly as they are said. Each line is taken as a word."""
    for pattern, sound in _SOUNDS:
        word = pattern.sub(sound, word)
    return word


@cache
def _sound_and_single(known_word: str) -> tuple[str, str]:
    return _sound(known_word), _DOUBLED.sub("", known_word)


def _is_derived(word: str) -> bool:
    matches = (pattern.fullmatch(word) for pattern in (_PREFIXED, _SUFFIXED))
    return any(match and frequency(match[1]) > 0 and not is_name(match[1]) for match in matches)


def _as_two_words(word: str) -> _Guess | None:
    for cut in range(2, len(word) - 1):
        halves = word[:cut], word[cut:]
        if not STOP_WORDS.isdisjoint(halves) and min(map(frequency, halves)) >= COMMON:
            together = sum(map(frequency, halves)) - 9 + adjacency(halves)[0] / BITS_PER_ZIPF
            return _Guess(together - EDIT_COST, " ".join(halves))
    return None
