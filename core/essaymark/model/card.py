"""What a model says of itself, without its weights: its scales, prompts and training totals.

The service keeps the card as JSON, so stored results stay readable whatever becomes of the file.
"""

import math
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from essaymark.records.essays import Essay
from essaymark.records.prompts import (
    MAX_SCALE_POINTS,
    PROMPTS_LISTED,
    Prompt,
    Scale,
    match_prompt,
    not_among,
    prompt_among,
)

FORMAT = 1
ANY_PROMPT = ""
"""The key of a scorer that is tied to no prompt ID."""
SCORE = "score"
"""The name of the overall score among a scorer's targets; the others are traits."""
MOST_OVERFITTED_BY_GENERIC = 5000
GUESSED_SCALE_MARGIN = 0.25
"""How far above a guessed scale, as a share of its range, the true one may well reach."""


class TrainingSummary(Struct, frozen=True, kw_only=True):
    """What a scorer remembers of its training essays: totals only."""

    essays: int
    scale: Scale
    rating_mean: float
    rating_sd: float
    single_rater_scale: bool
    """False where the second rater's scores showed that the trained score is a sum of ratings."""
    guessed_scales: tuple[str, ...] | None = None
    """The score and traits whose scale nobody stated. None where the model did not record it."""
    knows_training_essays: bool = False
    """Whether results say so where a score is flattered by the essay's part in training."""

    # Of the machine's out-of-fold scores, rounded.
    score_mean: float
    score_sd: float
    score_counts: dict[str, int]
    agreement: dict[str, float | None]

    features: dict[str, tuple[float, float]]
    """The mean and standard deviation of each named feature."""
    advisory_rate: float

    # Each bin's 15th, 50th and 85th percentile; empty for a model without pair counts.
    profile_low: tuple[float, ...] = ()
    profile_median: tuple[float, ...] = ()
    profile_high: tuple[float, ...] = ()


class ScorerCard(Struct, frozen=True):
    scale: Scale
    traits: dict[str, Scale]
    summary: TrainingSummary | None


class ModelCard(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: str
    generic: bool
    deep: bool = False
    notes: tuple[str, ...]
    prompts: dict[str, Prompt]
    pairs: str | None
    extractions: str | None
    traits: tuple[str, ...]
    groups: tuple[str, ...]
    scorers: dict[str, ScorerCard]
    salvaged: bool = False
    """The file could not be read, so this was pieced together from the database."""

    @property
    def may_hide_training_essays(self) -> bool:
        """Whether its scores may be flattered by its training, with no sign of it in a result."""
        summaries = [scorer.summary for scorer in self.scorers.values() if scorer.summary]
        return any(
            not summary.knows_training_essays and overfits(summary.essays, self.generic)
            for summary in summaries
        )

    def prompt(self, prompt_id: str | None, given: Mapping[str, Prompt]) -> Prompt | None:
        """A scorer's own prompt is measured against the texts that it was trained with."""
        if not prompt_id and len(self.scorers) == 1:
            prompt_id = next(iter(self.scorers))
        kept, stated = self.prompts.get(prompt_id or ""), given.get(prompt_id or "")
        if self.generic or not (kept and stated):
            return stated or kept
        text, passage = kept.text or stated.text, kept.source_text or stated.source_text
        levels = stated.levels or kept.levels
        # A kept rubric may name levels that are no longer the prompt's.
        rubric = stated.rubric or (kept.rubric if levels == kept.levels else {})
        return msgspec.structs.replace(
            kept, text=text, source_text=passage, levels=levels, rubric=rubric
        )

    def overruled(self, given: Prompt) -> dict[str, str | Scale]:
        """The parts of a prompt that the model would pass over for its own."""
        key = given.prompt_id
        used, scale = self.prompt(key, {key: given}) or given, self.rating_scale(key, {key: given})
        parts: dict[str, tuple[str | Scale | None, object]] = {
            "text": (given.text, used.text),
            "passage": (given.source_text, used.source_text),
            "scale": (given.scale, scale or given.scale),
        }
        return {name: stated for name, (stated, own) in parts.items() if stated and stated != own}

    def check_levels(self, prompts: Mapping[str, Prompt]) -> None:
        for prompt_id, prompt in prompts.items():
            prompt.check_levels(self.rating_scale(prompt_id, prompts))

    def scale(
        self,
        prompt_id: str | None,
        prompts: Mapping[str, Prompt] | None = None,
        trait: str | None = None,
    ) -> Scale | None:
        """A generic model's scores are stretched onto any scale that the prompt states."""
        own = self._own_scale(prompt_id, trait)
        if own and self.generic:
            return stated_scale(self.prompt(prompt_id, prompts or {}), trait or SCORE) or own
        return own

    def rating_scale(
        self,
        prompt_id: str | None,
        prompts: Mapping[str, Prompt] | None = None,
        trait: str | None = None,
    ) -> Scale | None:
        """What a person may give. A scale that was guessed from some ratings does not bind others:
        it yields to one that the prompt states, and is otherwise widened."""
        if (scale := self.scale(prompt_id, prompts, trait)) is None:
            return None
        key = self.scorer_key(prompt_id)
        stated = stated_scale((prompts or {}).get(prompt_id or key or ""), trait or SCORE)
        if stated == scale or not self.scale_is_guessed(prompt_id, trait):
            return scale
        wide = _widened(scale)
        if stated and all(map(stated.holds, scale.points)) and stated.max_score <= wide.max_score:
            return stated
        return scale if self.generic and scale != self._own_scale(prompt_id, trait) else wide

    def scale_is_guessed(self, prompt_id: str | None, trait: str | None = None) -> bool:
        summary, scale = self.summary(prompt_id), self._own_scale(prompt_id, trait)
        if summary is None or scale is None:
            return False
        if summary.guessed_scales is None:  # Nobody states a scale that runs from 1.5.
            return bool(scale.min_score % 1 or scale.max_score % 1)
        return (trait or SCORE) in summary.guessed_scales

    def summary(self, prompt_id: str | None) -> TrainingSummary | None:
        scorer = self._scorer(prompt_id)
        return scorer.summary if scorer else None

    def placed(self, essay: Essay, given: Mapping[str, Prompt]) -> Essay:
        """The essay, with its prompt's ID spelt as the model or the `given` prompts spell it."""
        written = essay.prompt_id
        if self.generic:
            meant = prompt_among(written, given) or match_prompt(written, self.prompts)
        else:
            meant = match_prompt(written, self.scorers) or match_prompt(written, given)
        if meant in (None, written):
            return essay
        return msgspec.structs.replace(essay, prompt_id=meant)

    def unlisted_prompt(self, essay: Essay, given: Mapping[str, Prompt]) -> str | None:
        """Why a `placed` essay would be scored without its prompt, while others have theirs."""
        written = essay.prompt_id or ANY_PROMPT
        if not given or written in given or written in self.prompts:
            return None
        has_own_scorer = not self.generic and (not written or written in self.scorers)
        return None if has_own_scorer else not_among(written, given)

    def refusal(self, essay: Essay) -> str | None:
        """Why the model cannot score the essay, whatever its text."""
        if self._scorer(essay.prompt_id) is None:
            known = ", ".join(list(self.scorers)[:PROMPTS_LISTED])
            known += " and others" if len(self.scorers) > PROMPTS_LISTED else ""
            if not essay.prompt_id:
                return f"the essay has no prompt ID, and the model needs one of: {known}"
            return (
                f"the model does not know prompt {essay.prompt_id!r}, only {known}; "
                "train on this prompt, or use a --generic model"
            )
        if self.kind == "base_score" and essay.base_score is None:
            return "the essay has no base score, which this model needs (--base-score, base_score)"
        return None

    def scorer_key(self, prompt_id: str | None) -> str | None:
        if ANY_PROMPT in self.scorers or (not prompt_id and len(self.scorers) == 1):
            return next(iter(self.scorers))
        return prompt_id if prompt_id in self.scorers else None

    def _scorer(self, prompt_id: str | None) -> ScorerCard | None:
        key = self.scorer_key(prompt_id)
        return None if key is None else self.scorers[key]

    def _own_scale(self, prompt_id: str | None, trait: str | None) -> Scale | None:
        if (scorer := self._scorer(prompt_id)) is None:
            return None
        return scorer.traits.get(trait) if trait else scorer.scale


def overfits(essays: int, generic: bool) -> bool:
    """Whether a scorer scores its training essays noticeably better than others."""
    return not generic or essays <= MOST_OVERFITTED_BY_GENERIC


def stated_scale(prompt: Prompt | None, target: str) -> Scale | None:
    if prompt is None:
        return None
    return prompt.scale if target == SCORE else prompt.traits.get(target)


def _widened(scale: Scale) -> Scale:
    """Down to 0, and up by a margin."""
    low, high, step = scale.min_score, scale.max_score, scale.step
    margin = math.ceil(max(math.floor(GUESSED_SCALE_MARGIN * (high - low)), 1) / step - 1e-6)
    below = math.floor(low / step + 1e-6) if low >= 0 else margin
    if len(scale.points) + below + margin > MAX_SCALE_POINTS:
        return scale
    return Scale(round(low - below * step, 9), round(high + margin * step, 9), step)
