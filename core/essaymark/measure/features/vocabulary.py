"""Lexical complexity and vocabulary: how advanced the essay's words are, and how varied."""

import math
from itertools import filterfalse

import numpy as np

from essaymark.analysis.lexicon import STOP_WORDS
from essaymark.measure.features.wording import Wording

LONG_WORD_LETTERS = 7
VERY_LONG_WORD_LETTERS = 10
ZIPF_BANDS = {"rare": (0, 3.5), "uncommon": (3.5, 4.25), "mid": (4.25, 5), "common": (5, 5.75)}
RAREST_ZIPF = 2.5
"""Rarer words earn no more than this, so that obscurity does not pay."""
DIVERSITY_WINDOW = 50
ABSTRACT_ENDINGS = ("tion", "sion", "ment", "ness", "ity", "ance", "ence", "tions", "ities")


def lexical_complexity(wording: Wording) -> dict[str, float]:
    content = list(filterfalse(STOP_WORDS.__contains__, wording.known))
    uses = np.fromiter(map(wording.counts.__getitem__, content), np.intp)
    letters = np.fromiter(map(len, content), np.intp)
    zipf = np.maximum(np.fromiter(map(wording.known.__getitem__, content), float), RAREST_ZIPF)
    kinds, total = max(len(content), 1), max(int(uses.sum()), 1)
    return {
        "word_length": sum(map(len, wording.words)) / wording.size,
        "content_word_length": float(letters.sum()) / kinds,
        "long_words": wording.rate(float(uses[letters >= LONG_WORD_LETTERS].sum())),
        "very_long_words": wording.rate(int(np.count_nonzero(letters >= VERY_LONG_WORD_LETTERS))),
        "word_frequency": float(zipf.sum()) / kinds,
        "running_word_frequency": float((zipf * uses).sum()) / total,
        "abstract_nouns": wording.rate(sum(word.endswith(ABSTRACT_ENDINGS) for word in content)),
        "content_word_share": total / wording.size,
    } | {
        f"{band}_word_share": int(np.count_nonzero((low <= zipf) & (zipf < high))) / kinds
        for band, (low, high) in ZIPF_BANDS.items()
    }


def vocabulary(wording: Wording) -> dict[str, float]:
    analysis, known = wording.analysis, wording.known
    by_class: dict[str, set[str]] = {"NN": set(), "VB": set(), "JJ": set(), "RB": set()}
    by_tag = {tag: by_class.get(tag[:2], set()) for tag in wording.tags}
    for word, tag in zip(analysis.lower, analysis.tags, strict=True):
        by_tag[tag].add(word)
    nouns, verbs, adjectives, adverbs = (len(known.keys() & each) for each in by_class.values())
    root, commonest_advanced = math.sqrt(wording.size), ZIPF_BANDS["mid"][0]
    return {
        "distinct_words": len(known),
        "word_variety": len(known) / root,
        "local_variety": _local_variety(wording.words),
        "single_use_words": sum(wording.counts[word] == 1 for word in known) / root,
        "advanced_words": sum(zipf < commonest_advanced for zipf in known.values()),
        "distinct_long_words": sum(len(word) >= LONG_WORD_LETTERS for word in known),
        "function_word_range": len(known.keys() & STOP_WORDS),
        "noun_variety": nouns / root,
        "verb_variety": verbs / root,
        "adjective_variety": adjectives / root,
        "adverb_variety": adverbs / root,
    }


def _local_variety(words: list[str]) -> float:
    """The share of words that are not among the words just before them."""
    near_until: dict[str, int] = {}
    fresh = 0
    for position, word in enumerate(words):
        if position > near_until.get(word, -1):
            fresh += 1
        near_until[word] = position + DIVERSITY_WINDOW
    return fresh / max(len(words), 1)
