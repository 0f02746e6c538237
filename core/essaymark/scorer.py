"""Text in, results out. The service's workers and `essaymark score` both call this."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import msgspec

from essaymark import __version__
from essaymark.analysis import Analysis
from essaymark.errors import KnowledgeError, ModelError
from essaymark.knowledge import Knowledge, open_pack
from essaymark.measure.features import feature_columns
from essaymark.measure.measurer import Findings, Measurer, analyse, with_analyses
from essaymark.measure.places import Places
from essaymark.model import Model
from essaymark.model.card import SCORE
from essaymark.model.explainer import Explainer
from essaymark.model.groups import FACTS, NAMED, WORD_ASSOCIATION
from essaymark.model.norms import judge
from essaymark.model.prompt_model import DECIMALS
from essaymark.records.essays import Essay, rejection_reason
from essaymark.records.prompts import Prompt, level_name, read_prompts
from essaymark.records.results import Result, Status, Versions

ESSAYS_ANALYSED_TOGETHER = 64
FEATURE_DECIMALS = 3

_OTHER_KNOWLEDGE_NOTES = {
    WORD_ASSOCIATION: "Scored without word association: these are not the model's pair counts.",
    FACTS: "Scored without the fact counts: these are not the model's extractions.",
}


class Scorer:
    """Scores essays in this process. Not to be shared between threads.

    `model` is a model, its file or a starter's name; by default, the starter. `knowledge` is a
    pack; by default, the one that the model was trained with. `prompts` adds to the prompts that
    the model keeps, and an essay whose prompt is in neither is rejected, unless the service has
    `accepted` it already. A deep model keeps its `encodings` in that folder, and reuses them.
    """

    def __init__(
        self,
        model: Model | Path | str | None = None,
        knowledge: Knowledge | Path | str | None = None,
        prompts: Mapping[str, Prompt] | Path | str | None = None,
        *,
        accepted: bool = False,
        encodings: Path | None = None,
    ) -> None:
        self._accepted = accepted
        self.model = model if isinstance(model, Model) else Model.read(model)
        self.prompts = read_prompts(Path(prompts)) if isinstance(prompts, Path | str) else prompts
        self.model.card.check_levels(self.prompts or {})
        knowledge = _knowledge_for(self.model, knowledge)
        self.measurer = measurer = Measurer(knowledge, self.model.deep, encodings)
        self.versions = Versions(
            self.model.version, measurer.pairs, measurer.extractions, __version__
        )
        self.usable_knowledge = self.model.usable_knowledge(measurer.pairs, measurer.extractions)
        unused = sorted(self.model.knowledge_groups - self.usable_knowledge)
        self._notes = (*self.model.notes, *(_OTHER_KNOWLEDGE_NOTES[group] for group in unused))
        self._explainer = cache(partial(Explainer, self.model, self.usable_knowledge))
        measurer.warm_up()
        self._named = {name: column for name, column in feature_columns().items() if name in NAMED}

    def score(self, essays: Sequence[Essay | str]) -> list[Result]:
        """A result for each essay, in order. A plain text gets its position, from 1, as its ID."""
        if isinstance(essays, str):
            raise TypeError("score takes a list of essays; put a single one in a list")
        numbered = [Essay(str(n), e) if isinstance(e, str) else e for n, e in enumerate(essays, 1)]
        return [
            result
            for start in range(0, len(numbered), ESSAYS_ANALYSED_TOGETHER)
            for result in self._score_batch(numbered[start : start + ESSAYS_ANALYSED_TOGETHER])
        ]

    @staticmethod
    def analyse(texts: Sequence[str]) -> list[Analysis]:
        return analyse(texts)

    def prompt(self, prompt_id: str | None) -> Prompt | None:
        """The prompt that an essay with this ID is measured against."""
        return self.model.card.prompt(prompt_id, self.prompts or {})

    def score_analysed(self, essays: Sequence[Essay], analyses: Sequence[Analysis]) -> list[Result]:
        prompts = [self.prompt(essay.prompt_id) for essay in essays]
        findings = self.measurer.measure(analyses, prompts)
        return list(map(self.score_measured, essays, findings, analyses))

    def score_measured(
        self, essay: Essay, findings: Findings, analysis: Analysis | None = None
    ) -> Result:
        """Without the analysis, the result has no explanation and no feedback."""
        model, prompt = self.model, self.prompt(essay.prompt_id)
        scorer = model.scorer(essay.prompt_id)
        if (refusal := model.card.refusal(essay)) or scorer is None:
            return self._unscored(essay, "rejected", refusal)
        measurement, signals = findings.measurement, findings.signals
        result = msgspec.structs.replace(
            self._unscored(essay, "unscorable", findings.reason or "too_short"),
            needs_review=True,
            advisories=(findings.welfare,) if findings.welfare else (),
            notes=self._notes,
            words=findings.words,
            left_out=findings.left_out,
            profile=findings.profile,
            facts=findings.facts,
        )
        if measurement is None or signals is None or signals.words < scorer.norms.fewest_words:
            return result

        advisories = (*result.advisories, *judge(signals, scorer.norms))
        knowledge = self.usable_knowledge
        prediction = model.predict(measurement, scorer, prompt, knowledge, essay.base_score)
        notes, scored = self._notes, measurement
        for note, version in findings.ceilings:
            ceiling = model.predict(version, scorer, prompt, knowledge, essay.base_score)
            if ceiling.raw_score < prediction.raw_score:
                prediction, notes, scored = ceiling, (*self._notes, note), version
        if analysis is not None:
            places = Places(analysis, findings, prompt)
            explained = self._explainer(scorer).explain(scored, prediction, places)
            result = msgspec.structs.replace(result, **explained._asdict())
        values, own_scale = measurement.values.tolist(), scorer.targets[SCORE].scale
        stretched = f"The model's scale of {own_scale} was stretched onto the prompt's."
        out_of_fold = scorer.out_of_fold(
            measurement, findings.words, prompt if model.generic else None
        )
        result = msgspec.structs.replace(
            result,
            status="scored",
            reason=None,
            needs_review=bool(advisories),
            advisories=advisories,
            **msgspec.structs.asdict(prediction),
            out_of_fold_score=out_of_fold.pop(SCORE, None),
            out_of_fold_traits=out_of_fold,
            notes=notes if prediction.scale == own_scale else (*notes, stretched),
            features={
                name: round(values[column], FEATURE_DECIMALS)
                for name, column in self._named.items()
                if not math.isnan(values[column])
            },
            errors=findings.errors,
        )
        return self.with_level(result)

    def with_level(self, result: Result) -> Result:
        """The result, placed among the levels that its prompt has here."""
        prompt, scorer = self.prompt(result.prompt_id), self.model.scorer(result.prompt_id)
        levels, chance = prompt.levels if prompt else (), None
        if levels and scorer and result.scale and result.raw_score is not None:
            chance = scorer.scatter.level_uncertainty(result.raw_score, result.scale, levels)
            chance = round(chance, DECIMALS)
        level = level_name(levels, result.score)
        return msgspec.structs.replace(result, level=level, level_uncertainty=chance)

    def _score_batch(self, essays: list[Essay]) -> list[Result]:
        if not self._accepted:
            essays = [self.model.card.placed(essay, self.prompts or {}) for essay in essays]
        refusals = list(map(self._refusal, essays))
        accepted = [essay for essay, refusal in zip(essays, refusals, strict=True) if not refusal]
        results = iter(with_analyses(accepted, self.score_analysed))
        return [
            self._unscored(essay, "rejected", refusal)
            if refusal
            else next(results) or self._unscored(essay, "failed", "internal_error")
            for essay, refusal in zip(essays, refusals, strict=True)
        ]

    def _refusal(self, essay: Essay) -> str | None:
        card = self.model.card
        if self._accepted:
            return card.refusal(essay)
        unlisted = card.unlisted_prompt(essay, self.prompts or {})
        return rejection_reason(essay) or card.refusal(essay) or unlisted

    def _unscored(self, essay: Essay, status: Status, reason: str | None) -> Result:
        return Result(
            essay_id=essay.essay_id,
            prompt_id=essay.prompt_id,
            status=status,
            reason=reason,
            needs_review=status == "failed",
            versions=self.versions,
        )


def _knowledge_for(model: Model, given: Knowledge | Path | str | None) -> Knowledge:
    if isinstance(given, Knowledge):
        knowledge = given
    elif given is None and model.pack:
        knowledge = _recorded_pack(model)
    else:
        knowledge = open_pack(given)
    # A model that was trained without the profile must not compute one either.
    uses_profile = WORD_ASSOCIATION in model.knowledge_groups
    return knowledge if uses_profile else Knowledge(None, knowledge.extractions)


def _recorded_pack(model: Model) -> Knowledge:
    remedy = "Name a pack with --knowledge; with any other, the model scores without that input."
    try:
        found = Measurer(open_pack(model.pack))
    except KnowledgeError as error:
        raise ModelError(
            f"The model was trained with the pack {model.pack}, which is not there. {remedy}"
        ) from error
    if model.usable_knowledge(found.pairs, found.extractions) != model.knowledge_groups:
        raise ModelError(f"The pack {model.pack} has changed since the model was trained. {remedy}")
    return found.knowledge
