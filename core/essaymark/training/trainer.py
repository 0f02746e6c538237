"""From rated essays to a model: what `essaymark train` does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from essaymark import __version__
from essaymark.analysis import Analysis
from essaymark.errors import InputError, ModelError
from essaymark.evaluation import statistics, trim
from essaymark.evaluation.sample import Sample
from essaymark.knowledge import Knowledge, open_pack
from essaymark.measure.features import feature_columns, measured_features
from essaymark.measure.measurer import Findings, Measurer, with_analyses
from essaymark.model import Model, TrainingSummary
from essaymark.model.base import NgramScaling, Numbers, Scaling
from essaymark.model.card import ANY_PROMPT, SCORE, overfits
from essaymark.model.groups import NAMED, WORD_ASSOCIATION
from essaymark.model.norms import fit_norms
from essaymark.model.prompt_model import PromptModel, Target, TrainingEssays
from essaymark.model.regression import INTERCEPT
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt
from essaymark.scorer import Scorer
from essaymark.system.processes import Progress, map_batches, silent
from essaymark.training import data, regression
from essaymark.training.base import BaseFitter
from essaymark.training.data import Example, RatedEssay, RatedFile, Recipe, TrainingSet, UnusedRow

REASONS_SHOWN = 3
PROFILE_PERCENTILES = (15, 50, 85)
UNCALIBRATED_NOTE = "This generic model is not calibrated to your prompts or rubric."


class FittedTarget(NamedTuple):
    target: Target
    raw_scores: Numbers
    """Out of fold, on the training set's scale, for each essay that has a rating."""
    terms: dict[str, Numbers]
    """Those scores' parts, by group."""


class FittedScorer(NamedTuple):
    training_set: TrainingSet
    scorer: PromptModel
    targets: dict[str, FittedTarget]


class Training(NamedTuple):
    model: Model
    recipe: Recipe
    fitted: dict[str, FittedScorer]
    left_out: list[UnusedRow]
    fast: "Training | None" = None
    """Beside a deep model, the fast one that the same essays and folds give."""


class Trainer:
    """Deep training keeps its encodings in the folder `encodings`, if given, and reuses them.

    `knowledge` takes the place of the recipe's pack.
    """

    def __init__(
        self, recipe: Recipe, encodings: Path | None = None, knowledge: Knowledge | None = None
    ) -> None:
        self._recipe, self._generic = recipe, None
        if recipe.calibrate:
            self._generic = Scorer(recipe.calibrate, knowledge or recipe.pack, encodings=encodings)
            self._measurer = self._generic.measurer
        else:
            knowledge = knowledge or open_pack(recipe.pack)
            pairs = None if WORD_ASSOCIATION in recipe.without else knowledge.pairs
            self._measurer = Measurer(
                Knowledge(pairs, knowledge.extractions), recipe.deep, encodings
            )

    def train(self, file: RatedFile, jobs: int = 1, progress: Progress = silent) -> Training:
        essays, left_out = [], list(file.left_out)
        needs_base = (self._recipe.calibrate or self._recipe).kind == "base_score"
        for rated in data.with_prompts(file.essays, self._recipe):
            if isinstance(rated, UnusedRow):
                left_out.append(rated)
            elif needs_base and rated.essay.base_score is None:
                left_out.append(UnusedRow.of(rated, "the base score is empty"))
            else:
                essays.append(rated)
        with _explained_by(left_out):
            data.settle_scales(essays, self._recipe)  # Bad ratings should fail before long work.
        measured = [*left_out, *self.measure(essays, jobs, progress)]
        training = self.fit(measured, progress)
        if not self._recipe.deep or self._generic:
            return training
        fast = Trainer(replace(self._recipe, deep=False), knowledge=self._measurer.knowledge)
        return training._replace(fast=fast.fit(measured, progress))

    def measure(
        self, essays: Sequence[RatedEssay], jobs: int = 1, progress: Progress = silent
    ) -> Iterator[Example | UnusedRow]:
        def measure(essays: Sequence[Essay], analyses: Sequence[Analysis]) -> list[Findings]:
            prompts = [self._recipe.prompts.get(essay.prompt_id or "") for essay in essays]
            return self._measurer.measure(analyses, prompts)

        def measure_batch(batch: list[RatedEssay]) -> list[Example | UnusedRow]:
            found = with_analyses([rated.essay for rated in batch], measure)
            return list(map(example_of, batch, found))

        self._measurer.warm_up()
        measured = map_batches(measure_batch, essays, jobs, self._measurer.deep)
        for done, (_, example) in enumerate(measured, 1):
            progress("Analysing essays", done, len(essays))
            yield example

    def fit(self, measured: Sequence[Example | UnusedRow], progress: Progress = silent) -> Training:
        recipe = self._recipe
        width = len(measured_features(self._measurer.deep))
        examples = [each.narrowed(width) for each in measured if isinstance(each, Example)]
        left_out = [each for each in measured if isinstance(each, UnusedRow)]
        with _explained_by(left_out):
            data.check_counts([example.rated for example in examples], recipe)
        # An unscorable essay's rating still shows how far the scale reaches.
        scales = data.settle_scales([each.rated for each in measured if each.rated], recipe)
        sets = data.training_sets(examples, scales, recipe)
        if self._generic:
            model, fitted = _calibrate(sets, self._generic, recipe)
        else:
            model, fitted = _fit(sets, self._measurer, recipe, progress)
        return Training(model, recipe, fitted, left_out)


def example_of(rated: RatedEssay, findings: Findings | None) -> Example | UnusedRow:
    """The little that training needs of an essay, or why it cannot be used."""
    if findings is None:
        return UnusedRow.of(rated, "measuring the essay met an internal error")
    if findings.measurement is None or findings.signals is None:
        return UnusedRow.of(rated, f"the essay is unscorable ({findings.reason})")
    return Example(rated, findings.measurement, findings.signals)


def _fit(
    sets: Mapping[str, TrainingSet], measurer: Measurer, recipe: Recipe, progress: Progress
) -> tuple[Model, dict[str, FittedScorer]]:
    scales = {each.scales[p, SCORE] for each in sets.values() for p in each.prompt_ids}
    if recipe.kind == "base_score" and recipe.generic and len(scales) > 1:
        raise InputError("Base scores on different scales cannot be pooled; leave out --generic.")
    groups = [g for g in recipe.knowledge_groups if g != WORD_ASSOCIATION or measurer.pairs]
    bases, transparent, fitted = BaseFitter(sets, recipe), recipe.kind == "transparent", {}
    for done, (key, own) in enumerate(sets.items()):
        progress("Fitting scorers", done, len(sets))
        ngram_scalings, fitted_bases = bases.fit(key)
        targets = {}
        for name, (base, base_scores, terms) in fitted_bases.items():
            rows = own.rated_rows(name)
            essays = [own.examples[row].measurement for row in rows]
            table = regression.Predictors.of(own.ratings(name)[rows], base_scores, essays)
            regressions = regression.fit_regressions(table, groups, transparent)
            scores, added = regression.cross_fit(table, own.folds.among(rows), groups, transparent)
            size = regressions[0].gain * regressions[0].slope
            terms = {group: size * term for group, term in terms.items()} | added
            targets[name] = FittedTarget(Target(own.scale(name), base, regressions), scores, terms)
        fitted[key] = _scorer(own, bases.scalings[key], ngram_scalings, targets, recipe, {})
    progress("Fitting scorers", len(sets), len(sets))
    model = Model(
        kind=recipe.kind,
        generic=recipe.generic,
        deep=recipe.deep,
        engine=__version__,
        notes=(UNCALIBRATED_NOTE, *recipe.notes) if recipe.generic else recipe.notes,
        prompts=_kept_prompts(sets, recipe),
        pairs=measurer.pairs if WORD_ASSOCIATION in groups else None,
        extractions=measurer.extractions,
        pack=recipe.pack,
        features=measured_features(recipe.deep),
        bases=tuple(block.basis for block in bases.blocks),
        scorers={key: each.scorer for key, each in fitted.items()},
    )
    return model, fitted


def _calibrate(
    sets: Mapping[str, TrainingSet], generic: Scorer, recipe: Recipe
) -> tuple[Model, dict[str, FittedScorer]]:
    """Only the mean and the spread change: essays keep their order."""
    fitted = {key: _calibrate_scorer(own, generic, recipe) for key, own in sets.items()}
    essays = sum(len(own.examples) for own in sets.values())
    note = f"A generic model ({generic.model.version}), calibrated on {essays:,} rated essays."
    inherited = [each for each in generic.model.notes if each != UNCALIBRATED_NOTE]
    model = replace(
        generic.model,
        generic=recipe.generic,
        engine=__version__,
        notes=(note, *inherited, *recipe.notes),
        prompts=_kept_prompts(sets, recipe),
        pack=recipe.pack or generic.model.pack,
        scorers={key: each.scorer for key, each in fitted.items()},
    )
    return model, fitted


def _calibrate_scorer(own: TrainingSet, generic: Scorer, recipe: Recipe) -> FittedScorer:
    model, original = generic.model, generic.model.scorers[ANY_PROMPT]
    # What these essays never had, such as a passage, would shift the calibrated scores later.
    was_measured = ~np.isnan(own.values[:, model.columns]).all(axis=0)
    scaling = replace(original.scaling, units=original.scaling.units * was_measured)
    original = replace(original, scaling=scaling)
    inputs = [model.inputs(e.measurement, original, e.rated.essay.base_score) for e in own.examples]
    # The generic model may have been trained on some of these essays.
    seen = [original.out_of_fold(e.measurement, e.signals.words) for e in own.examples]
    targets, inherited = {}, {}
    for name in own.targets:
        target, rows = original.targets[name], own.rated_rows(name)
        parts = [
            target.contributions(inputs[r], own.examples[r].measurement, generic.usable_knowledge)
            for r in rows
        ]
        totals = zip(rows, (sum(part.values()) for part in parts), strict=True)
        scores = np.array([seen[row].get(name, total) for row, total in totals])
        ratings = own.ratings(name)[rows]
        gain, shift = regression.matching(scores, ratings)
        if name in original.taught_by:
            inherited[name] = original.taught_by[name].moved(gain, shift)
        regressions = tuple(each.moved(gain, shift) for each in target.regressions)
        targets[name] = FittedTarget(
            Target(own.scale(name), target.base, regressions),
            regression.cross_match(scores, ratings, own.folds.among(rows)),
            {
                group: gain * np.array([part.get(group, 0) for part in parts])
                for group in model.card.groups
                if group != INTERCEPT
            },
        )
    return _scorer(own, scaling, original.ngram_scalings, targets, recipe, inherited)


def _scorer(
    own: TrainingSet,
    scaling: Scaling,
    ngram_scalings: tuple[NgramScaling, ...],
    targets: dict[str, FittedTarget],
    recipe: Recipe,
    inherited: Mapping[str, TrainingEssays],
) -> FittedScorer:
    raw_scores = targets[SCORE].raw_scores
    norms = fit_norms([example.signals for example in own.examples], recipe.generic)
    remembered = {}
    if overfits(len(own.examples), recipe.generic):
        for name, each in targets.items():
            hashes = [own.examples[row].measurement.fingerprint for row in own.rated_rows(name)]
            remembered[name] = TrainingEssays.of(hashes, each.raw_scores, inherited.get(name))
    scorer = PromptModel(
        scaling=scaling,
        ngram_scalings=ngram_scalings,
        targets={name: each.target for name, each in targets.items()},
        scatter=regression.fit_scatter(raw_scores, own.ratings(SCORE), own.scale(SCORE)),
        norms=norms,
        summary=_summary(own, raw_scores, norms.advisory_rate, recipe),
        training_essays=remembered.pop(SCORE, None),
        trait_essays=remembered,
    )
    return FittedScorer(own, scorer, targets)


def _summary(
    own: TrainingSet, raw: Numbers, advisory_rate: float, recipe: Recipe
) -> TrainingSummary:
    scale, ratings = own.scale(SCORE), own.ratings(SCORE)
    scores = [scale.nearest(each) for each in raw.tolist()]
    gaps = np.abs(scores - ratings) / scale.step
    moments = statistics.Moments.of(ratings, trim(raw, scale))
    values = np.ma.masked_invalid(own.values.astype(float))
    bins = [e.measurement.bins for e in own.examples if e.measurement.bins is not None]
    profiles = np.percentile(bins, PROFILE_PERCENTILES, axis=0).tolist() if bins else [[]] * 3
    both = np.array([(e.rated.ratings[SCORE], e.rated.second_rating) for e in own.examples], float)
    return TrainingSummary(
        essays=len(ratings),
        scale=scale,
        rating_mean=float(ratings.mean()),
        rating_sd=float(ratings.std()),
        single_rater_scale=not Sample(scale, both.T, ratings, ratings).raters_differ_in_scale(),
        guessed_scales=tuple(
            name
            for name in own.targets
            if not any(recipe.stated_scale(each, name) for each in own.prompt_ids)
        ),
        knows_training_essays=not (
            recipe.calibrate and recipe.calibrate.card.may_hide_training_essays
        ),
        score_mean=float(np.mean(scores)),
        score_sd=float(np.std(scores)),
        score_counts={str(point): count for point, count in sorted(Counter(scores).items())},
        agreement={
            "qwk": statistics.defined(statistics.quadratic_weighted_kappa(moments)),
            "r": statistics.defined(statistics.correlation(moments)),
            "smd": statistics.defined(statistics.standardised_mean_difference(moments)),
            "exact": 100 * float(np.mean(gaps < 0.5)),
            "adjacent": 100 * float(np.mean(gaps < 1.5)),
        },
        features={
            name: (float(values[:, column].mean()), float(values[:, column].std()))
            for name, column in feature_columns().items()
            if name in NAMED and values[:, column].count()
        },
        advisory_rate=advisory_rate,
        profile_low=tuple(profiles[0]),
        profile_median=tuple(profiles[1]),
        profile_high=tuple(profiles[2]),
    )


def _kept_prompts(sets: Mapping[str, TrainingSet], recipe: Recipe) -> dict[str, Prompt]:
    used = {prompt_id for own in sets.values() for prompt_id in own.prompt_ids}
    return {key: p for key, p in recipe.prompts.items() if key in used and recipe.keep_prompts}


@contextmanager
def _explained_by(left_out: Iterable[UnusedRow]) -> Iterator[None]:
    """Adds to a complaint about too few essays why the others could not be used."""
    try:
        yield
    except ModelError as error:
        reasons = Counter(each.reason for each in left_out).most_common(REASONS_SHOWN)
        details = "".join(f" Left out because {reason}: {count:,}." for reason, count in reasons)
        raise ModelError(f"{error}{details}") from error
