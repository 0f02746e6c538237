"""The part of a model that scores one prompt, or any prompt in a generic model."""

import math
from collections.abc import Sequence, Set

from msgspec import Struct

from essaymark.advisories import Norms
from essaymark.errors import ModelError
from essaymark.prompts import Prompt, Scale
from essaymark.scoring.base import Basis, Given, Inputs, Learned, NgramScaling, Scaling
from essaymark.scoring.intervals import Scatter
from essaymark.scoring.measurement import Measurement
from essaymark.scoring.regression import INTERCEPT, Regression
from essaymark.scoring.summary import Summary

SCORE = "score"
"""The name of the overall score among the targets; the others are traits."""
DECIMALS = 6


class Target(Struct, frozen=True, eq=False):
    scale: Scale
    base: Learned | Given
    regressions: tuple[Regression, ...]
    """One for each set of knowledge that may be at hand, the fullest first."""
    probe_scores: tuple[tuple[float, ...], ...] = ()
    """For each regression, its raw scores for the probe texts when it was trained."""

    def choice(self, knowledge: Set[str]) -> int:
        """The fullest regression that needs no more than these groups of knowledge."""
        fits = (regression.additions.keys() <= knowledge for regression in self.regressions)
        return list(fits).index(True)

    def contributions(self, inputs: Inputs, essay: Measurement, choice: int) -> dict[str, float]:
        return self.regressions[choice].contributions(self.base.terms(inputs), essay)


class Prediction(Struct, frozen=True):
    score: float
    raw_score: float
    interval: tuple[float, float]
    uncertainty: float
    scale: Scale
    traits: dict[str, float]
    contributions: dict[str, float]


class PromptScorer(Struct, frozen=True, eq=False):
    scaling: Scaling
    ngram_scalings: tuple[NgramScaling, ...]
    targets: dict[str, Target]
    scatter: Scatter
    norms: Norms
    summary: Summary

    def inputs(self, essay: Measurement, bases: Sequence[Basis]) -> Inputs:
        return Inputs.of(essay, self.scaling, bases, self.ngram_scalings)

    def predict(
        self, essay: Measurement, bases: Sequence[Basis], knowledge: Set[str], stated: Prompt | None
    ) -> Prediction:
        """Scores are stretched onto any scales that `stated` gives."""
        inputs = self.inputs(essay, bases)
        scales, parts = {}, {}
        for name, target in self.targets.items():
            scales[name] = stated_scale(stated, name) or target.scale
            found = target.contributions(inputs, essay, target.choice(knowledge))
            parts[name] = _stretched(found, target.scale, scales[name])
        contributions, scale = parts.pop(SCORE), scales[SCORE]
        raw_score = round(sum(contributions.values()), DECIMALS)
        if not math.isfinite(raw_score):
            raise ModelError("The model's weights give no finite score. Train it again.")
        interval, uncertainty = self.scatter.interval(raw_score, scale)
        traits = {name: scales[name].nearest(sum(parts[name].values())) for name in parts}
        score, uncertainty = scale.nearest(raw_score), round(uncertainty, DECIMALS)
        return Prediction(score, raw_score, interval, uncertainty, scale, traits, contributions)


def stated_scale(prompt: Prompt | None, target: str) -> Scale | None:
    if prompt is None:
        return None
    return prompt.scale if target == SCORE else prompt.traits.get(target)


def stretch(source: Scale, destination: Scale) -> tuple[float, float]:
    """The gain and shift that take one scale's ends to the other's."""
    gain = (destination.max_score - destination.min_score) / (source.max_score - source.min_score)
    return gain, destination.min_score - gain * source.min_score


def _stretched(parts: dict[str, float], source: Scale, destination: Scale) -> dict[str, float]:
    gain, shift = stretch(source, destination)
    # Adding 0.0 turns -0.0 into 0.0, which JSON stores would do anyway.
    return {
        name: round(part * gain + (shift if name == INTERCEPT else 0), DECIMALS) + 0.0
        for name, part in parts.items()
    }
