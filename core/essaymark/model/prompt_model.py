"""The part of a model that scores one prompt, or any prompt in a generic model."""

import math
from collections.abc import Sequence, Set

import numpy as np
from msgspec import Struct

from essaymark.errors import ModelError
from essaymark.measure.duplicates import FEWEST_WORDS
from essaymark.measure.features import Measurement
from essaymark.model.base import GivenBase, Inputs, LearnedBase, NgramScaling, Scaling
from essaymark.model.card import SCORE, TrainingSummary, stated_scale
from essaymark.model.intervals import Scatter
from essaymark.model.norms import Norms
from essaymark.model.regression import INTERCEPT, FinalRegression
from essaymark.records.prompts import Prompt, Scale

DECIMALS = 6

KEPT_HASHES = 16
FEWEST_SHARED_HASHES = 11
"""An essay with about one word in twenty changed is still the training essay."""


class Target(Struct, frozen=True, eq=False):
    scale: Scale
    base: LearnedBase | GivenBase
    regressions: tuple[FinalRegression, ...]
    """One for each set of knowledge that may be at hand, the fullest first."""

    def contributions(
        self, inputs: Inputs, essay: Measurement, knowledge: Set[str]
    ) -> dict[str, float]:
        return self.regression(knowledge).contributions(self.base.terms(inputs), essay)

    def regression(self, knowledge: Set[str]) -> FinalRegression:
        """The fullest that needs no more than these groups of knowledge."""
        fits = [regression.additions.keys() <= knowledge for regression in self.regressions]
        return self.regressions[fits.index(True)]


class TrainingEssays(Struct, frozen=True, eq=False):
    """Enough to know a training essay again, and too little to read any of it."""

    hashes: np.ndarray
    """A column for each essay: one byte of each of its fingerprint's first hashes."""
    raw_scores: np.ndarray
    """Out of fold."""

    def __post_init__(self) -> None:
        if self.hashes.shape != (KEPT_HASHES, *self.raw_scores.shape):
            raise ValueError("the training essays' hashes and scores do not match")

    @classmethod
    def of(
        cls, fingerprints: Sequence[bytes], raw_scores: np.ndarray, more: "TrainingEssays | None"
    ) -> "TrainingEssays":
        hashes = np.column_stack([_kept_hashes(each) for each in fingerprints])
        if more:
            hashes, raw_scores = np.c_[hashes, more.hashes], np.r_[raw_scores, more.raw_scores]
        order = np.lexsort(hashes)  # The file's own order might say who wrote which.
        return cls(np.ascontiguousarray(hashes[:, order]), raw_scores[order].astype(np.float32))

    def moved(self, gain: float, shift: float) -> "TrainingEssays":
        return TrainingEssays(self.hashes, self.raw_scores * gain + shift)

    def out_of_fold(self, fingerprint: bytes, words: int) -> float | None:
        shared = (self.hashes == _kept_hashes(fingerprint)[:, None]).sum(axis=0, dtype=np.uint8)
        needed = FEWEST_SHARED_HASHES if words >= FEWEST_WORDS else KEPT_HASHES
        return float(self.raw_scores[shared.argmax()]) if shared.max() >= needed else None


class Prediction(Struct, frozen=True):
    score: float
    raw_score: float
    interval: tuple[float, float]
    uncertainty: float
    scale: Scale
    traits: dict[str, float]
    contributions: dict[str, float]
    trait_contributions: dict[str, dict[str, float]]


class PromptModel(Struct, frozen=True, eq=False):
    scaling: Scaling
    ngram_scalings: tuple[NgramScaling, ...]
    targets: dict[str, Target]
    scatter: Scatter
    norms: Norms
    summary: TrainingSummary
    training_essays: TrainingEssays | None
    trait_essays: dict[str, TrainingEssays] = {}
    """The same for each trait, which fewer essays may have taught."""

    @property
    def taught_by(self) -> dict[str, TrainingEssays]:
        """The score's training essays, then each trait's."""
        return {SCORE: self.training_essays, **self.trait_essays} if self.training_essays else {}

    def out_of_fold(
        self, essay: Measurement, words: int, stated: Prompt | None = None
    ) -> dict[str, float]:
        """For a training essay, the raw score and traits that it got from fits without it."""
        found = {}
        for name, essays in self.taught_by.items():
            if (raw_score := essays.out_of_fold(essay.fingerprint, words)) is not None:
                own = self.targets[name].scale
                converted = own.convert(raw_score, stated_scale(stated, name) or own)
                found[name] = round(converted, DECIMALS)
            elif name == SCORE:
                break
        return found

    def predict(
        self, inputs: Inputs, essay: Measurement, knowledge: Set[str], stated: Prompt | None
    ) -> Prediction:
        """Scores are stretched onto any scales that `stated` gives."""
        scales, parts = {}, {}
        for name, target in self.targets.items():
            scales[name] = stated_scale(stated, name) or target.scale
            found = target.contributions(inputs, essay, knowledge)
            parts[name] = _stretched(found, target.scale, scales[name])
        contributions, scale = parts.pop(SCORE), scales[SCORE]
        raw_score = round(sum(contributions.values()), DECIMALS)
        if not math.isfinite(raw_score):
            raise ModelError("The model's weights give no finite score. Train it again.")
        interval, uncertainty = self.scatter.interval(raw_score, scale)
        traits = {name: scales[name].nearest(sum(parts[name].values())) for name in parts}
        score, uncertainty = scale.nearest(raw_score), round(uncertainty, DECIMALS)
        return Prediction(
            score, raw_score, interval, uncertainty, scale, traits, contributions, parts
        )


def _stretched(parts: dict[str, float], source: Scale, destination: Scale) -> dict[str, float]:
    gain, shift = source.stretch(destination)
    # Adding 0.0 turns -0.0 into 0.0, which JSON stores would do anyway.
    return {
        name: round(part * gain + (shift if name == INTERCEPT else 0), DECIMALS) + 0.0
        for name, part in parts.items()
    }


def _kept_hashes(fingerprint: bytes) -> np.ndarray:
    return np.frombuffer(fingerprint, np.uint8)[1 : 2 * KEPT_HASHES : 2]
