"""What training is given: the user's recipe, the rated essays and their scales."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from essaymark.errors import InputError, ModelError
from essaymark.evaluation.sample import step_of
from essaymark.files import EssayFile, EssayRow, Rejection, parse_number, reject_reused_ids
from essaymark.measure.features import Measurement
from essaymark.measure.signals import Signals
from essaymark.model import Model
from essaymark.model.base import Numbers
from essaymark.model.card import ANY_PROMPT, SCORE, stated_scale
from essaymark.model.groups import BASE_SCORE, FACTS, GROUPS, WORD_ASSOCIATION
from essaymark.model.model import Kind
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt, Scale, not_among, prompt_among, usual_spellings
from essaymark.training.folds import Folds, Rows, assign_folds

OPTIONAL_GROUPS = tuple(group for group in GROUPS if group != BASE_SCORE)

FEWEST_ESSAYS = 30
FEWEST_TO_CALIBRATE = 20
STRAY_GAP = 3
"""A rating this many times the others' range away from them is a code, such as 99 for missing."""
LEAST_SHARE_OF_A_SCALE = 0.45
"""A prompt whose ratings span less of the pooled range is probably on a scale of its own."""

Scales = dict[tuple[str, str], Scale]
"""By prompt ID, then `score` or a trait's name."""


class Recipe(Struct, frozen=True, kw_only=True):
    kind: Kind = "default"
    generic: bool = False
    """One scorer for every prompt, seen or not, in place of one for each."""
    deep: bool = False
    without: frozenset[str] = frozenset()
    prompts: dict[str, Prompt] = {}
    keep_prompts: bool = True
    scale: Scale | None = None
    """For prompts that state none. Failing this, a scale is taken from the ratings."""
    notes: tuple[str, ...] = ()
    pack: str | None = None
    calibrate: Model | None = None
    """A generic model to move onto the ratings' scale, in place of learning a new one."""

    def __post_init__(self) -> None:
        if unknown := self.without - set(OPTIONAL_GROUPS):
            raise InputError(f"No group is called {min(unknown)!r}: {', '.join(OPTIONAL_GROUPS)}.")
        if not self.keep_prompts and not self.generic:
            raise InputError("Only a --generic model can do without the prompts it was trained on.")
        if self.calibrate and not self.calibrate.generic:
            raise InputError("Only a model that was trained with --generic can be calibrated.")
        if self.calibrate and (self.kind == "transparent" or self.without):
            raise InputError("Calibration keeps a model's weights, so it cannot change its groups.")
        if self.deep and self.calibrate and not self.calibrate.deep:
            raise InputError(
                "Calibration cannot make a fast model deep. Calibrate a deep one, such as "
                "starter-learners, or train with --deep alone."
            )
        if self.deep and self.kind != "default":
            raise InputError(
                "The encoder has no part in a transparent or base-score model; leave out --deep."
            )

    @property
    def is_monotone(self) -> bool:
        """Free curves fit one prompt best, but bend the wrong way for writers unlike its own."""
        return self.generic or self.kind == "transparent"

    @property
    def knowledge_groups(self) -> list[str]:
        return [group for group in (WORD_ASSOCIATION, FACTS) if group not in self.without]

    @property
    def fewest_essays(self) -> int:
        return FEWEST_TO_CALIBRATE if self.calibrate else FEWEST_ESSAYS

    @property
    def starter(self) -> str:
        """The one to calibrate where essays are too few."""
        return "starter-learners" if self.deep else "starter"

    def can_score(self, trait: str) -> bool:
        return not self.calibrate or trait in self.calibrate.card.traits

    def scorer_key(self, prompt_id: str | None) -> str:
        return ANY_PROMPT if self.generic else prompt_id or ANY_PROMPT

    def stated_scale(self, prompt_id: str, target: str) -> Scale | None:
        stated = stated_scale(self.prompts.get(prompt_id), target)
        return stated or (self.scale if target == SCORE else None)


class Columns(Struct, frozen=True):
    """Which of a file's columns hold what. `score` is found by its usual names if not given."""

    score: str | None = None
    traits: tuple[str, ...] = ()
    human2: str | None = None
    by: tuple[str, ...] = ()


class RatedEssay(Struct, frozen=True):
    essay: Essay
    ratings: dict[str, float]
    """The overall `score`, and each trait that was rated."""
    row: int = 0
    """0 if it came from no file."""
    second_rating: float | None = None
    subgroups: dict[str, str] = {}
    """For the report alone: never an input to a score."""


class UnusedRow(Struct, frozen=True):
    row: int
    essay_id: str
    prompt_id: str | None
    reason: str
    rated: RatedEssay | None = None
    """Where the ratings are sound, and only the text is at fault."""

    @classmethod
    def of(cls, row: RatedEssay | EssayRow, reason: str) -> "UnusedRow":
        rated = row if isinstance(row, RatedEssay) else None
        return cls(row.row, row.essay.essay_id, row.essay.prompt_id, reason, rated)


class RatedFile(Struct, frozen=True):
    """Every row is either used or left out with its reason."""

    essays: list[RatedEssay]
    left_out: list[UnusedRow]


class Example(NamedTuple):
    rated: RatedEssay
    measurement: Measurement
    signals: Signals

    @property
    def prompt_id(self) -> str:
        return self.rated.essay.prompt_id or ANY_PROMPT

    def narrowed(self, features: int) -> "Example":
        """A deep measurement begins with the fast one."""
        values = self.measurement.values[:features]
        return self._replace(measurement=self.measurement._replace(values=values))


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The examples of one scorer: a prompt's, or all of them in a generic model."""

    examples: list[Example]
    scales: Scales
    folds: Folds

    @cached_property
    def prompt_ids(self) -> list[str]:
        return list(dict.fromkeys(example.prompt_id for example in self.examples))

    @cached_property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(name for e in self.examples for name in e.rated.ratings))

    @cached_property
    def values(self) -> NDArray[np.float32]:
        return np.array([example.measurement.values for example in self.examples])

    def scale(self, target: str) -> Scale:
        """Where prompts differ in scale, that of the most essays."""
        scales = (self.scales.get((example.prompt_id, target)) for example in self.examples)
        return Counter(filter(None, scales)).most_common(1)[0][0]

    def ratings(self, target: str) -> Numbers:
        """On the set's scale, with NaN where an essay has none."""
        scale, ratings = self.scale(target), np.full(len(self.examples), np.nan)
        for row, example in enumerate(self.examples):
            if target in example.rated.ratings:
                own = self.scales[example.prompt_id, target]
                ratings[row] = own.convert(example.rated.ratings[target], scale)
        return ratings

    def rated_rows(self, target: str) -> Rows:
        return np.flatnonzero([target in example.rated.ratings for example in self.examples])


def read_rated(file: EssayFile, columns: Columns) -> RatedFile:
    score = file.score_column(columns.score)
    traits = [file.column(name) for name in columns.traits]
    second = file.column(columns.human2) if columns.human2 else None
    by = [file.column(name) for name in columns.by]
    if {score, SCORE} & set(traits) or score == second:
        raise InputError(
            f"Column {score!r} is the overall score; it cannot also be something else."
        )

    essays, left_out, seen = [], [], set()
    for row in reject_reused_ids(file):
        if isinstance(row, Rejection):
            left_out.append(UnusedRow(row.row, row.essay_id, row.prompt_id, row.reason))
        elif (rating := parse_number(row.columns[score])) is None:
            problem = "not a number" if row.columns[score].strip() else "empty"
            left_out.append(UnusedRow.of(row, f"the score is {problem}"))
        elif row.essay.essay_id in seen:
            left_out.append(UnusedRow.of(row, "an earlier row has the same ID and text"))
        else:
            seen.add(row.essay.essay_id)
            rated = {name: parse_number(row.columns[name]) for name in traits}
            ratings = {SCORE: rating} | {k: v for k, v in rated.items() if v is not None}
            second_rating = parse_number(row.columns[second]) if second else None
            subgroups = {name: row.columns[name] for name in by}
            essays.append(RatedEssay(row.essay, ratings, row.row, second_rating, subgroups))

    for trait in traits:
        if essays and not any(trait in rated.ratings for rated in essays):
            raise InputError(f"Column {trait!r} holds no numbers, so it cannot be a trait.")
    return RatedFile(essays, left_out)


def with_prompts(essays: Sequence[RatedEssay], recipe: Recipe) -> Iterator[RatedEssay | UnusedRow]:
    """Each prompt's ID spelt one way: as the recipe's prompts have it, or as most essays do."""
    usual = usual_spellings(rated.essay.prompt_id or "" for rated in essays)
    sizes = Counter(usual[rated.essay.prompt_id or ""] for rated in essays)
    for rated in essays:
        written = rated.essay.prompt_id
        meant = prompt_among(written, recipe.prompts)
        # A scorer of its own guesses its own scale, and so puts no essay on another prompt's.
        stands_alone = not recipe.generic and sizes[usual[written or ""]] >= recipe.fewest_essays
        has_a_scale = recipe.scale or (stands_alone if written else ANY_PROMPT in recipe.prompts)
        if not meant and recipe.prompts and not has_a_scale:
            yield UnusedRow(
                rated.row, rated.essay.essay_id, written, not_among(written, recipe.prompts)
            )
        else:
            meant = meant or usual[written or ""] or None
            yield replace(rated, essay=replace(rated.essay, prompt_id=meant))


def training_sets(
    examples: Sequence[Example], scales: Scales, recipe: Recipe
) -> dict[str, TrainingSet]:
    prompt_ids = [example.prompt_id for example in examples]
    keys = list(map(recipe.scorer_key, prompt_ids))
    folds = assign_folds([e.measurement.fingerprint for e in examples], prompt_ids, keys)
    members = defaultdict(list)
    for row, key in enumerate(keys):
        members[key].append(row)
    return {
        key: TrainingSet([examples[row] for row in rows], scales, folds.select(np.array(rows)))
        for key, rows in members.items()
    }


def settle_scales(essays: Sequence[RatedEssay], recipe: Recipe) -> Scales:
    """Raises for ratings that no model can be fitted to, before any essay is analysed."""
    check_counts(essays, recipe)
    stated: Scales = {}
    unstated = defaultdict(list)
    for rated in essays:
        prompt_id = rated.essay.prompt_id or ANY_PROMPT
        for target in rated.ratings:
            if scale := stated.get((prompt_id, target)) or recipe.stated_scale(prompt_id, target):
                _check_on_scale(rated, target, scale)
                stated[prompt_id, target] = scale
            else:
                unstated[recipe.scorer_key(prompt_id), target].append(rated)
    inferred: Scales = {}
    for (_, target), members in unstated.items():
        scale = _inferred(members, target)
        _check_one_scale(members, target, scale)
        inferred |= {(rated.essay.prompt_id or ANY_PROMPT, target): scale for rated in members}
    return stated | inferred


def check_counts(essays: Sequence[RatedEssay], recipe: Recipe) -> None:
    fewest = recipe.fewest_essays
    if len(essays) < fewest:
        calibration = f" With {FEWEST_TO_CALIBRATE}, try --calibrate {recipe.starter}."
        remedy = "" if recipe.calibrate else calibration
        raise ModelError(
            f"Too few essays: {len(essays)} have a usable text and score, and at least {fewest} "
            f"are needed. Add rated essays.{remedy}"
        )
    levels: dict[tuple[str, str], Counter[float]] = defaultdict(Counter)
    for rated in essays:
        for target, rating in rated.ratings.items():
            levels[recipe.scorer_key(rated.essay.prompt_id), target][rating] += 1
    keys = {key for key, _ in levels}
    if ANY_PROMPT in keys and len(keys) > 1:
        stray = _named(next(rated for rated in essays if not rated.essay.prompt_id))
        raise InputError(f"{stray} has no prompt ID, but others do. Fill it in, or use --generic.")
    for (key, target), counts in levels.items():
        where = f" on prompt {key!r}" if key else ""
        if target != SCORE and not recipe.can_score(target):
            raise InputError(
                f"The generic model has no trait {target!r} to calibrate. Leave it out, or train "
                "without --calibrate."
            )
        if counts.total() < fewest:
            remedy = "leave out the prompt" if target == SCORE else "leave out the trait"
            remedy += ", or pool the prompts with --generic" if len(keys) > 1 else ""
            raise ModelError(
                f"Too few essays{where}: {counts.total()} have a usable text and a rating for "
                f"{target}, and at least {fewest} are needed. Add ratings, or {remedy}."
            )
        if len(counts) == 1:
            raise ModelError(
                f"Every essay{where} has the same {target}, {next(iter(counts)):g}, so there is "
                "nothing to learn. Add essays from other score levels, and check the column."
            )


def _check_on_scale(rated: RatedEssay, target: str, scale: Scale) -> None:
    if not scale.holds(rated.ratings[target]):
        raise InputError(
            f"{_described(rated, target)}, which is off the scale of {scale}. Correct it, empty "
            "the cell to leave it out, or change the scale (--prompts, or --min, --max and --step)."
        )


def _inferred(essays: Sequence[RatedEssay], target: str) -> Scale:
    levels = np.unique([rated.ratings[target] for rated in essays])
    remedy = "State the scale with --prompts, or --min, --max and --step"
    for end, others in ((levels[-1], levels[:-1]), (levels[0], levels[1:])):
        if len(others) > 2 and np.abs(others - end).min() > STRAY_GAP * np.ptp(others):
            stray = next(rated for rated in essays if rated.ratings[target] == end)
            raise InputError(
                f"{_described(stray, target)}, far from all others ({others[0]:g} to "
                f"{others[-1]:g}). If it is a code, empty the cell. {remedy} if it is meant."
            )
    # No rubric runs from 1.5: its ends are whole numbers, which the sample may have missed.
    lowest, highest = math.floor(levels[0] + 1e-6), math.ceil(levels[-1] - 1e-6)
    try:
        scale = Scale(lowest, highest, step_of(levels, lowest))
    except ValueError:
        scale = None
    if scale is None or not all(map(scale.holds, levels.tolist())):
        raise InputError(
            f"The ratings for {target} run from {levels[0]:g} to {levels[-1]:g} in no usual steps. "
            f"{remedy}, and round the ratings to it."
        )
    return scale


def _check_one_scale(essays: Sequence[RatedEssay], target: str, scale: Scale) -> None:
    by_prompt = defaultdict(list)
    for rated in essays:
        by_prompt[rated.essay.prompt_id].append(rated.ratings[target])
    for prompt_id, ratings in by_prompt.items():
        share = np.ptp(ratings) / (scale.max_score - scale.min_score)
        if len(ratings) >= FEWEST_ESSAYS and share < LEAST_SHARE_OF_A_SCALE:
            raise InputError(
                f"On prompt {prompt_id!r} {target} runs from {min(ratings):g} to {max(ratings):g}, "
                f"but over all prompts from {scale}. Give each prompt's scale with --prompts, or "
                "one for all with --min and --max."
            )


def _described(rated: RatedEssay, target: str) -> str:
    return f"{_named(rated)} has {target} {rated.ratings[target]:g}"


def _named(rated: RatedEssay) -> str:
    return f"Essay {rated.essay.essay_id!r}" + (f" (row {rated.row})" if rated.row else "")
