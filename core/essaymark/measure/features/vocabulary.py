"""Lexical complexity and vocabulary: how advanced the essay's words are, and how varied."""

import math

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
    content = [word for word in wording.known if word not in STOP_WORDS]
    uses = np.array([wording.counts[word] for word in content])
    letters = np.array([len(word) for word in content])
    zipf = np.maximum([wording.known[word] for word in content], RAREST_ZIPF)
    kinds, total = max(len(content), 1), max(int(uses.sum()), 1)
    return {
        "word_length": sum(map(len, wording.words)) / wording.size,
        "content_word_length": float(letters.sum()) / kinds,
        "long_words": wording.rate(float(uses[letters >= LONG_WORD_LETTERS].sum())),
        "very_long_words": wording.rate(int((letters >= VERY_LONG_WORD_LETTERS).sum())),
        "word_frequency": float(zipf.sum()) / kinds,
        "running_word_frequency": float((zipf * uses).sum()) / total,
        "abstract_nouns": wording.rate(sum(word.endswith(ABSTRACT_ENDINGS) for word in content)),
        "content_word_share": total / wording.size,
    } | {
        f"{band}_word_share": int(((low <= zipf) & (zipf < high)).sum()) / kinds
        for band, (low, high) in ZIPF_BANDS.items()
    }


def vocabulary(wording: Wording) -> dict[str, float]:
    analysis, known = wording.analysis, wording.known
    by_class: dict[str, set[str]] = {"NN": set(), "VB": set(), "JJ": set(), "RB": set()}
    for word, tag in set(zip(analysis.lower, analysis.tags, strict=True)):
        if tag[:2] in by_class and word in known:
            by_class[tag[:2]].add(word)
    root = math.sqrt(wording.size)
    return {
        "distinct_words": len(known),
        "word_variety": len(known) / root,
        "local_variety": _local_variety(wording.words),
        "single_use_words": sum(wording.counts[word] == 1 for word in known) / root,
        "advanced_words": sum(zipf < ZIPF_BANDS["mid"][0] for zipf in known.values()),
        "distinct_long_words": sum(len(word) >= LONG_WORD_LETTERS for word in known),
        "function_word_range": len(known.keys() & STOP_WORDS),
        "noun_variety": len(by_class["NN"]) / root,
        "verb_variety": len(by_class["VB"]) / root,
        "adjective_variety": len(by_class["JJ"]) / root,
        "adverb_variety": len(by_class["RB"]) / root,
    }


def _local_variety(words: list[str]) -> float:
    """The share of words that are not among the words just before them."""
    last_seen: dict[str, int] = {}
    fresh = 0
    for position, word in enumerate(words):
        fresh += position - last_seen.get(word, -math.inf) > DIVERSITY_WINDOW
        last_seen[word] = position
    return fresh / max(len(words), 1)
