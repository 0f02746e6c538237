"""Does the profile improve a base score? Section 4.5 and Table 3 of the word association paper.

A regression of the human score on the base score and a feature is fitted to one prompt, and
tested on another. Every ordered pair of prompts is tried, as in the paper's footnote 11.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from essaymark.association import HAT, choose_bands
from essaymark.association.bands import MILD
from essaymark.evaluation.statistics import Numbers, pearson
from essaymark.training.study.correlations import PromptProfiles
from essaymark.training.study.observations import MIN_PROMPT_ESSAYS
from essaymark.training.study.statistics import SIGNIFICANT_T, mcnemar_t, wilcoxon

MAX_PROMPTS = 40
"""Pairs grow with the square of the prompts, so only this many of the largest are used."""

OTHER_SCALE_RATIO = 2
"""Base scores whose SDs differ this much between prompts are taken to be on different scales."""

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
