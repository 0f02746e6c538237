"""An essay's word association profile, as reported."""

from msgspec import Struct


class WordPair(Struct, frozen=True):
    first: str
    second: str
    pmi: float


class Profile(Struct, frozen=True):
    bins: tuple[float, ...]
    hat: float
    mean_pmi: float
    pairs: int
    coverage: float
    bands: dict[str, float]
    tightest: tuple[WordPair, ...]
    loosest: tuple[WordPair, ...]
