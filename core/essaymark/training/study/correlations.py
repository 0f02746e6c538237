"""Score against profile: sections 4.2 and 4.4, and Figure 2, of the word association paper."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from essaymark.association import BANDS, HAT, Band, choose_bands
from essaymark.association.bands import bin_correlations, significant_correlation
from essaymark.evaluation.statistics import Numbers, defined, pearson
from essaymark.training.study.observations import StudiedEssay
from essaymark.training.study.statistics import partial_correlation


@dataclass(frozen=True)
class PromptProfiles:
    """One prompt's essays that have a profile, as columns."""

    name: str
    scores: Numbers
    base: Numbers
    """NaN for an essay without a base score."""
    words: Numbers
    bins: Numbers
    mean_pmi: Numbers

    @classmethod
    def of(cls, name: str, observations: list[StudiedEssay]) -> "PromptProfiles":
        rows = [
            (each.score, each.base_score, each.words, each.profile.bins, each.profile.mean_pmi)
            for each in observations
            if each.profile
        ]
        return cls(name, *(np.array(column, float) for column in zip(*rows, strict=True)))

    def select(self, name: str, rows: np.ndarray | slice) -> "PromptProfiles":
        columns = (self.scores, self.base, self.words, self.bins, self.mean_pmi)
        return PromptProfiles(name, *(column[rows] for column in columns))

    def with_base(self) -> "PromptProfiles":
        return self.select(self.name, np.isfinite(self.base))


class PromptCorrelations(Struct, frozen=True, kw_only=True):
    """Pearson's r with the human score, unless the name says otherwise."""

    prompt_id: str
    essays: int
    significant_from: float
    hat: float | None
    hat_without_length: float | None
    hat_with_length: float | None
    hat_with_base: float | None
    mean_pmi: float | None
    bands: dict[str, float | None]
    bins: list[float | None]
    chosen: tuple[Band, ...]
    """What the rule that gave HAT would pick on this prompt."""


def score_against_profile(sample: PromptProfiles) -> PromptCorrelations:
    hat, based = HAT.percentage(sample.bins), sample.with_base()
    return PromptCorrelations(
        prompt_id=sample.name,
        essays=len(hat),
        significant_from=significant_correlation(len(hat)),
        hat=pearson(sample.scores, hat),
        hat_without_length=partial_correlation(sample.scores, hat, np.log1p(sample.words)),
        hat_with_length=pearson(sample.words, hat),
        hat_with_base=pearson(based.base, HAT.percentage(based.bins)),
        mean_pmi=pearson(sample.scores, sample.mean_pmi),
        bands={band.name: pearson(sample.scores, band.percentage(sample.bins)) for band in BANDS},
        bins=[defined(r) for r in bin_correlations(sample.bins, sample.scores)],
        chosen=choose_bands(sample.bins, sample.scores),
    )
