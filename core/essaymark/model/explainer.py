"""A score broken down into named measures, and the feedback that follows from it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from essaymark.measure.errors import CODES
from essaymark.measure.features import LENGTH, Measurement
from essaymark.measure.places import Places
from essaymark.model.attribution import Attribution
from essaymark.model.base import LearnedBase, Numbers
from essaymark.model.card import SCORE
from essaymark.model.groups import DIRECTED
from essaymark.model.model import Model
from essaymark.model.prompt_model import Prediction, PromptModel
from essaymark.records.results import (
    LEFT_OUT,
    OTHER,
    Comment,
    Feedback,
    LeftOut,
    Span,
    WritingError,
    glossary,
    marks_of,
)

DECIMALS = 3
MOST_COMMENTS = 3
MOST_ERROR_SPANS = 5
MEASURES_WITH_PLACES = 8
"""Finding and storing places has a cost, so only the measures that mattered most get them."""

# In standard deviations of a feature.
STEP = 0.5
GOOD_ENOUGH = 1.0
"""A step moves no feature past this, and is advised only for a measure that is a step below it."""
LEAST_POINTS = 0.005
"""In standard deviations of the ratings."""

# What else goes when every error of a kind is mended.
_MENDED_WITH = {"spelling": "misspelt_vocabulary"}
_MARKS = frozenset(map(marks_of, CODES.values()))
_ACCURACY = _MARKS | {"clear_roles"}


class Explained(NamedTuple):
    explanation: dict[str, dict[str, float]]
    places: dict[str, tuple[tuple[int, int], ...]]
    feedback: Feedback


class Explainer:
    """For one of a model's scorers."""

    def __init__(self, model: Model, knowledge: Set[str], scorer: PromptModel) -> None:
        self._target = target = scorer.targets[SCORE]
        self._measures = measures = glossary().measures
        known = {feature.name: column for column, feature in enumerate(model.features)}
        owners = {
            name: number
            for number, measure in enumerate(measures.values())
            for name in measure.features.split()
            if name in known
        }
        columns = [known[name] for name in owners]
        self._at = {name: index for index, name in enumerate(owners)}
        self._columns, self._owners = model.columns[columns], np.array(list(owners.values()), int)
        self._scaling = scorer.scaling.select(columns)
        self._directions = np.array([DIRECTED.get(name, 0) for name in owners])
        self._directions *= self._scaling.units > 0
        self._attribution = None
        if isinstance(target.base, LearnedBase):
            self._attribution = Attribution(model.bases, target.base.weights, columns)
        regression = target.regression(knowledge)
        self._gain = regression.slope * regression.gain
        self._least = LEAST_POINTS * scorer.summary.rating_sd

        def directed(keys: Iterable[str]) -> list[int]:
            names = (name for key in keys for name in measures[key].features.split())
            return [self._at[name] for name in names if name in owners and name in DIRECTED]

        steps = {key: directed([key, *m.brings]) for key, m in measures.items() if m.next_step}
        self._steps = {key: at for key, at in steps.items() if at}
        self._stepped = [index for at in self._steps.values() for index in at]
        self._amounts = directed(["length"])

    def explain(self, essay: Measurement, prediction: Prediction, places: Places) -> Explained:
        if self._attribution is None:
            return Explained({}, {}, Feedback((), _commonest_errors(places.errors)))
        values = essay.values[self._columns]
        deviations, directions = self._scaling.apply(values), self._directions * ~np.isnan(values)
        stretched, _ = self._target.scale.stretch(prediction.scale)
        gain, least = self._gain * stretched, self._least * stretched
        parts, terms = self._attribution.parts(deviations)
        points = self._by_measure(parts * gain)
        counted = self._by_measure(abs(directions))
        standing = {
            k: x / (counted[k] or 1) for k, x in self._by_measure(directions * deviations).items()
        }

        mendings = self._mendings(values, places)
        at = np.array([*self._stepped, *(i for each in mendings.values() for i in each)], int)
        new = self._changed(deviations, directions, at, mendings.values())
        sizes = [len(each) for each in (*self._steps.values(), *mendings.values())]
        firsts = np.array([0, *accumulate(sizes[:-1])])
        gains = self._attribution.gains(deviations, terms, firsts, at, new) * gain
        worth = {
            key: round(x, DECIMALS)
            for key, x in zip((*self._steps, *mendings), gains.tolist(), strict=True)
            if x >= least and standing.get(key, 0) < GOOD_ENOUGH - STEP
        }
        steps = self._next_steps(worth, places)
        earned = {key: x for key, x in points.items() if x >= least and standing[key] > 0}
        # The rules miss most errors, so no marks of one kind say little beside many of another.
        if min(standing[key] for key in _ACCURACY) < 0:
            earned = {key: x for key, x in earned.items() if key not in {*_MARKS, "word_pairs"}}
        return Explained(
            self._breakdown(points, prediction.contributions),
            self._places(points, least, places),
            Feedback(self._strengths(earned, steps, places), steps),
        )

    def _by_measure(self, amounts: np.ndarray) -> dict[str, float]:
        sums = np.bincount(self._owners, amounts, len(self._measures))
        return dict(zip(self._measures, sums.round(DECIMALS).tolist(), strict=True))

    def _breakdown(
        self, points: Mapping[str, float], contributions: Mapping[str, float]
    ) -> dict[str, dict[str, float]]:
        groups: dict[str, dict[str, float]] = {}
        for key, measure in self._measures.items():
            if measure.group in contributions:
                shown = groups.setdefault(measure.group, {})
                if points[key]:
                    shown[key] = points[key]
        for group, shown in groups.items():
            if rest := round(contributions[group] - sum(shown.values()), DECIMALS):
                shown[OTHER] = rest
        return groups

    def _mendings(self, values: np.ndarray, places: Places) -> dict[str, dict[int, float]]:
        """The features' values with one kind of error mended, or left-out text made good."""
        at, now = self._at, values.tolist()
        words, mendings = max(now[at[LENGTH]], 1), {}
        for code, errors in places.errors.items():
            group, rate = errors[0].group, 100 * len(errors) / words
            by_rule = now[at[f"{code}_errors"]] if code in CODES else 0
            less = {f"{group}_errors": by_rule, f"detected_{group}_errors": max(rate - by_rule, 0)}
            less |= dict.fromkeys((f"{code}_errors", _MENDED_WITH.get(code, "")), np.inf)
            mendings[code] = {at[n]: max(now[at[n]] - x, 0) for n, x in less.items() if n in at}
        if lost := sum(part.words for part in places.left_out):
            mendings[LEFT_OUT] = {index: now[index] * (1 + lost / words) for index in self._amounts}
        return mendings

    def _changed(
        self,
        deviations: Numbers,
        directions: np.ndarray,
        at: np.ndarray,
        mendings: Iterable[Mapping[int, float]],
    ) -> Numbers:
        better = deviations + directions * (GOOD_ENOUGH - directions * deviations).clip(0, STEP)
        stepped, mended = at[: len(self._stepped)], at[len(self._stepped) :]
        values = np.array([x for each in mendings for x in each.values()])
        return np.concatenate([better[stepped], self._scaling.select(mended).apply(values)])

    def _next_steps(self, worth: Mapping[str, float], places: Places) -> tuple[Comment, ...]:
        """The last place is kept for a kind of error, if one is worth mending and has no place."""

        def comments(keys: Iterable[str]) -> Iterator[Comment]:
            for key in keys:
                if measure := self._measures.get(key):
                    message, spans = measure.next_step, places.find(measure.weak)
                else:
                    parts = places.left_out if key == LEFT_OUT else places.errors[key]
                    message, spans = glossary().next_steps[key], _spans(parts)
                if spans:
                    yield Comment(key, message, worth[key], spans)

        ranked = sorted(worth, key=worth.__getitem__, reverse=True)
        steps = list(islice(comments(ranked), MOST_COMMENTS))
        if not any(step.code in places.errors for step in steps):
            for error in islice(comments(key for key in ranked if key in places.errors), 1):
                steps[MOST_COMMENTS - 1 :] = [error]
        return tuple(steps)

    def _strengths(
        self, earned: Mapping[str, float], steps: Sequence[Comment], places: Places
    ) -> tuple[Comment, ...]:
        advised = {
            marks_of(places.errors[step.code][0].group) if step.code in places.errors else step.code
            for step in steps
        }
        strengths: dict[tuple[Span, ...], Comment] = {}
        for key in sorted(earned.keys() - advised, key=lambda key: (-earned[key], key)):
            measure = self._measures[key]
            is_wanted = measure.strength and len(strengths) < MOST_COMMENTS
            if is_wanted and (spans := places.find(measure.strong)):
                strengths.setdefault(spans, Comment(key, measure.strength, earned[key], spans))
        return tuple(strengths.values())

    def _places(
        self, points: Mapping[str, float], least: float, places: Places
    ) -> dict[str, tuple[tuple[int, int], ...]]:
        kinds = {key: self._measures[key].places(x) for key, x in points.items() if abs(x) >= least}
        keys = sorted(filter(kinds.get, kinds.keys() - _MARKS), key=lambda k: (-abs(points[k]), k))
        return {
            key: tuple([(span.start, span.end) for span in spans])
            for key in keys[:MEASURES_WITH_PLACES]
            if (spans := places.find(kinds[key]))
        }


def _commonest_errors(errors: Mapping[str, Sequence[WritingError]]) -> tuple[Comment, ...]:
    codes = sorted(errors, key=lambda code: -len(errors[code]))[:MOST_COMMENTS]
    return tuple(Comment(c, glossary().next_steps[c], None, _spans(errors[c])) for c in codes)


def _spans(parts: Sequence[WritingError] | Sequence[LeftOut]) -> tuple[Span, ...]:
    return tuple([Span(part.start, part.end) for part in parts[:MOST_ERROR_SPANS]])
