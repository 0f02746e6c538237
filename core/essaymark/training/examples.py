"""Rated essays, measured once and grouped by the scorer that will learn from them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.advisories import Signals
from essaymark.analysis import Analysis
from essaymark.essays import Essay
from essaymark.parallel import map_batches
from essaymark.progress import Progress, silent
from essaymark.prompts import Prompt, Scale
from essaymark.scoring.base import Numbers
from essaymark.scoring.measurement import Measurement
from essaymark.scoring.measurer import Findings, Measurer, with_analyses
from essaymark.scoring.model import ANY_PROMPT
from essaymark.scoring.prompt_scorer import stretch
from essaymark.training.ratings import LeftOut, RatedEssay
from essaymark.training.recipe import Recipe
from essaymark.training.scales import Scales

FOLDS = 10
MOST_PROMPT_FOLDS = 20
LARGE_SET = 5000
FOLDS_OF_A_LARGE_SET = 5

_Measured = tuple[Measurement, Signals] | str


class Example(NamedTuple):
    rated: RatedEssay
    measurement: Measurement
    signals: Signals


def measure_essays(
    essays: Sequence[RatedEssay],
    measurer: Measurer,
    prompt_of: Callable[[str | None], Prompt | None],
    jobs: int = 1,
    progress: Progress = silent,
) -> Iterator[Example | LeftOut]:
    def measure(essay: Essay, analysis: Analysis) -> _Measured:
        return _kept(measurer.measure(analysis, prompt_of(essay.prompt_id), essay.base_score))

    def measure_batch(batch: list[RatedEssay]) -> list[_Measured]:
        outcomes = with_analyses([rated.essay for rated in batch], measure)
        return [outcome or "measuring the essay met an internal error" for outcome in outcomes]

    _ = measurer.probes  # Loads the language model and word lists once, before the fork.
    for done, (rated, outcome) in enumerate(map_batches(measure_batch, essays, jobs), 1):
        progress("Analysing essays", done, len(essays))
        yield _example(rated, outcome)


def example_of(rated: RatedEssay, findings: Findings) -> Example | LeftOut:
    return _example(rated, _kept(findings))


def _kept(findings: Findings) -> _Measured:
    """The little that training needs, or why the essay cannot be used."""
    if findings.measurement and findings.screening.signals:
        return findings.measurement, findings.screening.signals
    return f"the essay is unscorable ({findings.screening.reason})"


def _example(rated: RatedEssay, measured: _Measured) -> Example | LeftOut:
    return LeftOut.of(rated, measured) if isinstance(measured, str) else Example(rated, *measured)


@dataclass(frozen=True)
class Lesson:
    """The examples of one scorer: a prompt's, or all of them in a generic model."""

    examples: list[Example]
    scales: Scales

    @cached_property
    def prompt_ids(self) -> list[str]:
        return [example.rated.essay.prompt_id or ANY_PROMPT for example in self.examples]

    @cached_property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(name for e in self.examples for name in e.rated.ratings))

    @cached_property
    def values(self) -> NDArray[np.float32]:
        return np.array([example.measurement.values for example in self.examples])

    @cached_property
    def folds(self) -> NDArray[np.intp]:
        """Whole prompts are held out where there are several; copies of a text always together."""
        if len(set(self.prompt_ids)) > 1:
            return _dealt(self.prompt_ids, MOST_PROMPT_FOLDS)
        texts = (" ".join(example.rated.essay.text.split()) for example in self.examples)
        digests = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
        return _dealt(digests, FOLDS if len(digests) < LARGE_SET else FOLDS_OF_A_LARGE_SET)

    def folds_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Numbered without gaps. Rows that all share a fold are dealt afresh."""
        folds = np.unique(self.folds[rows], return_inverse=True)[1]
        return folds if folds.any() else np.arange(len(rows)) % FOLDS

    def scale(self, target: str) -> Scale:
        """Where prompts differ in scale, that of the most essays."""
        scales = (self.scales.get((prompt_id, target)) for prompt_id in self.prompt_ids)
        return Counter(filter(None, scales)).most_common(1)[0][0]

    def ratings(self, target: str) -> Numbers:
        """On the lesson's scale, with NaN where an essay has none."""
        scale, ratings = self.scale(target), np.full(len(self.examples), np.nan)
        for row, (example, prompt_id) in enumerate(
            zip(self.examples, self.prompt_ids, strict=True)
        ):
            if target in example.rated.ratings:
                gain, shift = stretch(self.scales[prompt_id, target], scale)
                ratings[row] = example.rated.ratings[target] * gain + shift
        return ratings


def lessons_of(examples: Sequence[Example], scales: Scales, recipe: Recipe) -> dict[str, Lesson]:
    grouped = defaultdict(list)
    for example in examples:
        grouped[recipe.scorer_key(example.rated.essay.prompt_id)].append(example)
    return {key: Lesson(members, scales) for key, members in grouped.items()}


def _dealt(keys: Sequence[str], folds: int) -> NDArray[np.intp]:
    return np.unique(keys, return_inverse=True)[1] % folds
