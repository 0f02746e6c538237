"""The word association paper's analyses, in its order.

3, Figure 1          the shape of the profile       `describe_shape`
4.2, 4.4, Figure 2   the score against the profile  `score_against_profile`
4.5, Table 3         HAT added to a base score      `augment_base`
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct

from essaymark.association import BANDS, HAT, Band, choose_bands
from essaymark.association.bands import MILD, bin_correlations, significant_correlation
from essaymark.evaluation.statistics import Numbers, defined, pearson
from essaymark.records.results import Profile
from essaymark.training.study.observations import MIN_PROMPT_ESSAYS, StudiedEssay
from essaymark.training.study.statistics import (
    SIGNIFICANT_T,
    fit_normal,
    mcnemar_t,
    normal_histogram,
    partial_correlation,
    wilcoxon,
)

PERCENTILES = (15, 85)
"""The band between them holds the middle 70% of texts."""

MAX_PROMPTS = 40
"""Pairs grow with the square of the prompts, so only this many of the largest are used."""

OTHER_SCALE_RATIO = 2
"""Base scores whose SDs differ this much between prompts are taken to be on different scales."""


class Shape(Struct, frozen=True, kw_only=True):
    """A collection's profiles. Bins, coverage, HAT and bands are in percent."""

    name: str
    texts: int
    mean: list[float]
    low: list[float]
    high: list[float]
    normal: list[float]
    normal_mean: float
    normal_sd: float
    coverage: float
    mean_pmi: float
    hat: float
    bands: dict[str, float]


def describe_shape(name: str, profiles: Sequence[Profile]) -> Shape:
    bins = np.array([profile.bins for profile in profiles])
    mean = bins.mean(axis=0)
    low, high = np.percentile(100 * bins, PERCENTILES, axis=0).tolist()
    normal_mean, normal_sd = fit_normal(mean)
    return Shape(
        name=name,
        texts=len(profiles),
        mean=(100 * mean).tolist(),
        low=low,
        high=high,
        normal=(100 * normal_histogram(normal_mean, normal_sd)).tolist(),
        normal_mean=normal_mean,
        normal_sd=normal_sd,
        coverage=100 * float(np.mean([profile.coverage for profile in profiles])),
        mean_pmi=float(np.mean([profile.mean_pmi for profile in profiles])),
        hat=float(np.mean([profile.hat for profile in profiles])),
        bands={band.name: float(band.percentage(mean)) for band in BANDS},
    )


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


Columns = Callable[[PromptProfiles], list[Numbers]]


def _own_bands(train: PromptProfiles) -> Columns:
    bands = choose_bands(train.bins, train.scores)
    return lambda sample: [band.percentage(sample.bins) for band in bands]


FEATURES: dict[str, Callable[[PromptProfiles], Columns]] = {
    "hat": lambda train: lambda sample: [HAT.percentage(sample.bins)],
    # Section 4.4 tried these two, and found that they added nothing.
    "mild": lambda train: lambda sample: [MILD.percentage(sample.bins)],
    "mean_pmi": lambda train: lambda sample: [sample.mean_pmi],
    "own_bands": _own_bands,
}


class Trial(Struct, frozen=True):
    """A row of Table 3: correlations with the human score on the test prompt."""

    feature: str
    train: str
    test: str
    essays: int
    base: float
    augmented: float
    t: float | None


class TrialSummary(Struct, frozen=True, kw_only=True):
    """The caption of Table 3, for one feature."""

    feature: str
    trials: int
    base: float
    augmented: float
    improved: int
    significantly_improved: int
    w: float
    n: int
    p: float | None


class Augmentation(Struct, frozen=True):
    trials: list[Trial]
    outcomes: list[TrialSummary]
    notes: list[str]


def augment_base(prompts: Sequence[PromptProfiles]) -> Augmentation:
    """Regresses the human score on the base score and a feature in one prompt, and tests that on
    another. Every ordered pair of prompts is tried, as in the paper's footnote 11."""
    samples, notes = _comparable(prompts)
    trials = [
        trial
        for feature in FEATURES
        for train in samples
        for trial in _trials(feature, train, [test for test in samples if test is not train])
    ]
    if not trials:
        reason = (
            f"This needs two prompts of {MIN_PROMPT_ESSAYS} essays, or one of "
            f"{2 * MIN_PROMPT_ESSAYS}, whose human and base scores both vary."
        )
        return Augmentation([], [], [reason])
    by_feature = ([trial for trial in trials if trial.feature == name] for name in FEATURES)
    return Augmentation(trials, [_outcome(rows) for rows in by_feature if rows], notes)


def _comparable(prompts: Sequence[PromptProfiles]) -> tuple[list[PromptProfiles], list[str]]:
    samples = [sample for sample in map(PromptProfiles.with_base, prompts) if _is_usable(sample)]
    notes = []
    if len(samples) == 1:
        whole = samples[0]
        halves = (whole.select(f"{whole.name}, half {i + 1}", slice(i, None, 2)) for i in (0, 1))
        samples = list(filter(_is_usable, halves))
        notes.append("There is one prompt, so alternate essays stand for two.")
    if len(samples) > MAX_PROMPTS:
        samples = sorted(samples, key=lambda sample: -len(sample.scores))[:MAX_PROMPTS]
        notes.append(f"Only the {MAX_PROMPTS} largest prompts are used.")
    spreads = [float(sample.base.std()) for sample in samples]
    if spreads and max(spreads) > OTHER_SCALE_RATIO * min(spreads):
        samples = [replace(sample, base=sample.base / sample.base.std()) for sample in samples]
        notes.append("The base scores differ in scale, so each prompt's are divided by their SD.")
    return samples, notes


def _is_usable(sample: PromptProfiles) -> bool:
    enough = len(sample.scores) >= MIN_PROMPT_ESSAYS
    return enough and pearson(sample.scores, sample.base) is not None


def _trials(feature: str, train: PromptProfiles, tests: Sequence[PromptProfiles]) -> list[Trial]:
    columns = FEATURES[feature](train)

    def design(sample: PromptProfiles) -> Numbers:
        return np.column_stack([np.ones(len(sample.base)), sample.base, *columns(sample)])

    weights = np.linalg.lstsq(design(train), train.scores)[0]
    trials = []
    for test in tests:
        predicted = design(test) @ weights
        base, augmented = pearson(test.scores, test.base), pearson(test.scores, predicted)
        if base is not None and augmented is not None:
            t = mcnemar_t(test.scores, test.base, predicted)
            trials.append(Trial(feature, train.name, test.name, len(predicted), base, augmented, t))
    return trials


def _outcome(trials: Sequence[Trial]) -> TrialSummary:
    # Rounded, so that a feature with no weight counts as a tie rather than as a gain of 1e-16.
    gains = [round(trial.augmented - trial.base, 10) for trial in trials]
    return TrialSummary(
        feature=trials[0].feature,
        trials=len(trials),
        base=float(np.mean([trial.base for trial in trials])),
        augmented=float(np.mean([trial.augmented for trial in trials])),
        improved=sum(gain > 0 for gain in gains),
        significantly_improved=sum((trial.t or 0) > SIGNIFICANT_T for trial in trials),
        **wilcoxon(gains)._asdict(),
    )
