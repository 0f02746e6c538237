"""What a model says of itself, without its weights: its scales, prompts and training totals.

The service keeps the card as JSON, so stored results stay readable whatever becomes of the file.
"""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from essaymark.essays import Essay
from essaymark.prompts import Prompt, Scale
from essaymark.scoring import Model, Summary

FORMAT = 1
ANY_PROMPT = ""
PROMPTS_LISTED = 8


class ScorerCard(Struct, frozen=True):
    scale: Scale
    traits: dict[str, Scale]
    summary: Summary | None


class ModelCard(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: str
    generic: bool
    notes: tuple[str, ...]
    prompts: dict[str, Prompt]
    pairs: str | None
    extractions: str | None
    traits: tuple[str, ...]
    groups: tuple[str, ...]
    scorers: dict[str, ScorerCard]
    salvaged: bool = False
    """The file could not be read, so this was pieced together from the database."""

    @classmethod
    def of(cls, model: Model) -> "ModelCard":
        described = model.describe()
        scorers = {
            each["prompt_id"] or ANY_PROMPT: ScorerCard(
                msgspec.convert(each["scale"], Scale),
                msgspec.convert(each["traits"], dict[str, Scale]),
                model.summary(each["prompt_id"]),
            )
            for each in described["scorers"]
        }
        return cls(
            **{name: described[name] for name in ("kind", "generic", "pairs", "extractions")},
            notes=model.notes,
            prompts=model.prompts,
            traits=model.traits,
            groups=model.groups,
            scorers=scorers,
        )

    def prompt(self, prompt_id: str | None, given: Mapping[str, Prompt]) -> Prompt | None:
        """A scorer's own prompt is measured against the texts that it was trained with."""
        if not prompt_id and len(self.scorers) == 1:
            prompt_id = next(iter(self.scorers))
        kept, stated = self.prompts.get(prompt_id or ""), given.get(prompt_id or "")
        if self.generic or not (kept and stated):
            return stated or kept
        text, passage = kept.text or stated.text, kept.source_text or stated.source_text
        return msgspec.structs.replace(kept, text=text, source_text=passage)

    def scale(
        self,
        prompt_id: str | None,
        prompts: Mapping[str, Prompt] | None = None,
        trait: str | None = None,
    ) -> Scale | None:
        """A generic model's scores are stretched onto any scale that the prompt states."""
        if (scorer := self._scorer(prompt_id)) is None:
            return None
        own = scorer.traits.get(trait) if trait else scorer.scale
        if own and self.generic and (stated := self.prompt(prompt_id, prompts or {})):
            return (stated.traits.get(trait) if trait else stated.scale) or own
        return own

    def summary(self, prompt_id: str | None) -> Summary | None:
        scorer = self._scorer(prompt_id)
        return scorer.summary if scorer else None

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

    def _scorer(self, prompt_id: str | None) -> ScorerCard | None:
        if ANY_PROMPT in self.scorers or (not prompt_id and len(self.scorers) == 1):
            return next(iter(self.scorers.values()))
        return self.scorers.get(prompt_id or ANY_PROMPT)
