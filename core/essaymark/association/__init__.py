"""Word association profiles (Beigman Klebanov & Flor 2013), by section of the paper.

2    the co-occurrence model    `counting`, stored by `pair_file`, read through `counts`
2    PMI                        `counts.pointwise_mutual_information`
2    the profile                `profiles.profile`
4.2  score against each bin     `bands.bin_correlations`
4.4  HAT, and how it was found  `bands.HAT`, `bands.choose_bands`

Its figures and its evaluation (3, 4.2 and 4.5) are in `essaymark.training.study`.
"""

from essaymark.association.bands import BANDS, BIN_EDGES, HAT, Band, choose_bands
from essaymark.association.counts import PairCounts
from essaymark.association.pair_file import PAIRS_FILE, PairSummary, read_summary
from essaymark.association.profiles import profile

__all__ = [
    "BANDS",
    "BIN_EDGES",
    "HAT",
    "PAIRS_FILE",
    "Band",
    "PairCounts",
    "PairSummary",
    "choose_bands",
    "profile",
    "read_summary",
]
