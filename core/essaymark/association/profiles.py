"""The word association profile of a text (section 2)."""

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.association.bands import BANDS, HAT, histogram
from essaymark.association.counts import Associations, PairCounts
from essaymark.association.triangle import Integers
from essaymark.records.results import Profile, WordPair

CONTENT_TAGS = ("NN", "VB", "JJ", "RB")
"""How the tags of nouns, verbs, adjectives and adverbs begin (footnote 3)."""

MIN_PAIRS = 6
"""As many as the paper's smallest example has: "The dog barked and wagged its tail"."""

MAX_WORD_TYPES = 1500
"""Pairs grow with the square of the words, so a longer list is thinned evenly to this."""

EVIDENCE_PAIRS = 5
_SAMPLED_PAIRS = 500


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
    loosest, tightest = _extremes(found.pmi)
    return Profile(
        bins=tuple(bins.tolist()),
        hat=float(HAT.percentage(bins)),
        mean_pmi=float(found.pmi.mean()),
        pairs=pairs,
        coverage=pairs / (len(words) * (len(words) - 1) / 2),
        bands={band.name: float(band.percentage(bins)) for band in BANDS},
        tightest=_word_pairs(found, tightest),
        loosest=_word_pairs(found, loosest),
    )


def _extremes(pmi: NDArray[np.float64]) -> tuple[Integers, Integers]:
    """Where the lowest and the highest values are, each from the most extreme inwards."""
    shown = min(EVIDENCE_PAIRS, len(pmi) // 2)
    # The nth lowest of any sample bounds the nth lowest of all, and spares a sort of the rest.
    sample = np.sort(pmi[:: max(1, len(pmi) // _SAMPLED_PAIRS)])
    outer = np.flatnonzero((pmi <= sample[shown - 1]) | (pmi >= sample[-shown]))
    order = outer[np.argsort(pmi[outer], kind="stable")]
    return order[:shown], order[::-1][:shown]


def _word_pairs(found: Associations, chosen: Integers) -> tuple[WordPair, ...]:
    columns = (column.tolist() for column in (*found.members(chosen), found.pmi[chosen]))
    return tuple(
        WordPair(found.words[first], found.words[second], round(pmi, 3))
        for first, second, pmi in zip(*columns, strict=True)
    )
