"""An essay's word association profile, as reported."""

from msgspec import Struct


class WordPair(Struct, frozen=True):
    first: str
    second: str
    pmi: float


class Profile(Struct, frozen=True):
    bins: tuple[float, ...]
    """The share of the pairs in each of 60 ranges of PMI, from the lowest up."""
    hat: float
    """High associative tightness: the percentage of pairs with 2.33 < PMI <= 3.67."""
    mean_pmi: float
    pairs: int
    """Pairs of content words that the corpus has seen together."""
    coverage: float
    """Those pairs as a share of all the essay's pairs."""
    bands: dict[str, float]
    """Percentages of the pairs in other ranges of PMI."""
    tightest: tuple[WordPair, ...]
    loosest: tuple[WordPair, ...]
