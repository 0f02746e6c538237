"""The word association profile of a text (section 2)."""

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.association.bands import BANDS, HAT, histogram
from essaymark.association.counts import Associations, PairCounts
from essaymark.results import Profile, WordPair

CONTENT_TAGS = ("NN", "VB", "JJ", "RB")
"""How the tags of nouns, verbs, adjectives and adverbs begin (footnote 3)."""

MIN_PAIRS = 6
"""As many as the paper's smallest example has: "The dog barked and wagged its tail"."""

MAX_WORD_TYPES = 1500
"""Pairs grow with the square of the words, so a longer list is thinned evenly to this."""

EVIDENCE_PAIRS = 5


def content_word_types(analysis: Analysis) -> list[str]:
    """Each content word once, in order of first use, in lower case and not lemmatised."""
    lower, tags = analysis.lower, analysis.tags
    words = [lower[i] for i in analysis.word_indices if tags[i].startswith(CONTENT_TAGS)]
    return list(dict.fromkeys(words))


def profile(analysis: Analysis, counts: PairCounts) -> Profile | None:
    """The distribution of PMI over all pairs of the text's content word types.

    Pairs that the corpus never saw are left out. None if too few remain.
    """
    words = content_word_types(analysis)
    if len(words) > MAX_WORD_TYPES:
        words = [words[index * len(words) // MAX_WORD_TYPES] for index in range(MAX_WORD_TYPES)]
    found = counts.associations(words)
    pairs = len(found.pmi)
    if pairs < MIN_PAIRS:
        return None
    bins = histogram(found.pmi)
    return Profile(
        bins=tuple(bins.tolist()),
        hat=float(HAT.percentage(bins)),
        mean_pmi=float(found.pmi.mean()),
        pairs=pairs,
        coverage=pairs / (len(words) * (len(words) - 1) / 2),
        bands={band.name: float(band.percentage(bins)) for band in BANDS},
        tightest=_lowest(found, -found.pmi),
        loosest=_lowest(found, found.pmi),
    )


def _lowest(found: Associations, keys: NDArray[np.float64]) -> tuple[WordPair, ...]:
    shown = min(EVIDENCE_PAIRS, len(keys) // 2)
    candidates = np.flatnonzero(keys <= np.partition(keys, shown - 1)[shown - 1])
    chosen = candidates[np.argsort(keys[candidates], kind="stable")[:shown]]
    columns = (column[chosen].tolist() for column in (found.first, found.second, found.pmi))
    return tuple(
        WordPair(found.words[first], found.words[second], round(pmi, 3))
        for first, second, pmi in zip(*columns, strict=True)
    )
