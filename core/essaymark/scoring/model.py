"""A trained model: its scorers, and what they were trained with."""

import hashlib
from collections.abc import Mapping, Set
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from essaymark.errors import ModelError
from essaymark.essays import Essay
from essaymark.features.ngrams import BUCKETS, KINDS, Ngrams
from essaymark.prompts import Prompt, Scale
from essaymark.scoring import file
from essaymark.scoring.base import Basis, Given
from essaymark.scoring.groups import BASE_SCORE, FACTS, GROUPS, WORD_ASSOCIATION
from essaymark.scoring.measurement import Feature, Measurement
from essaymark.scoring.prompt_scorer import SCORE, Prediction, PromptScorer, stated_scale
from essaymark.scoring.regression import INTERCEPT
from essaymark.scoring.summary import Summary

STARTER_MODEL = Path(__file__).parent.parent / "starter" / "model.essaymark"
STARTER_NAME = "starter"

ANY_PROMPT = ""
"""The key of a scorer that is tied to no prompt ID."""
PROMPTS_LISTED = 8

Kind = Literal["default", "transparent", "base_score"]


class Model(Struct, frozen=True, eq=False, kw_only=True, dict=True):
    kind: Kind
    generic: bool
    """Made for prompts that it has not seen."""
    engine: str
    notes: tuple[str, ...]
    prompts: dict[str, Prompt]

    pairs: str | None
    extractions: str | None
    pack: str | None
    """Where that knowledge was at training, unless it was the starter's."""

    features: tuple[Feature, ...]
    bases: tuple[Basis, ...]
    scorers: dict[str, PromptScorer]

    @classmethod
    def read(cls, path: Path | str | None = None) -> "Model":
        """None is the starter, and so is the name `starter` where no file has it."""
        if path is None or (str(path) == STARTER_NAME and not Path(path).is_file()):
            path = STARTER_MODEL
        try:
            file.check_size(Path(path).stat().st_size)
            with Path(path).open("rb") as opened:
                return cls.from_bytes(opened.read(file.MAX_MODEL_BYTES + 1))
        except OSError as error:
            raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from error

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        model = file.unpack(data, cls)
        try:
            model._try_every_scorer()
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            raise ModelError("The model's parts do not fit together. Train it again.") from error
        vars(model)["_content"] = data  # So that the version is that of the file, for good.
        return model

    def to_bytes(self) -> bytes:
        return self._content

    @cached_property
    def _content(self) -> bytes:
        return file.pack(self)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self._content).hexdigest()[:16]

    @cached_property
    def traits(self) -> tuple[str, ...]:
        names = dict.fromkeys(name for scorer in self.scorers.values() for name in scorer.targets)
        return tuple(name for name in names if name != SCORE)

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """The contributions that a result may have, in order."""
        base = next(iter(self.scorers.values())).targets[SCORE].base
        own = (BASE_SCORE,) if isinstance(base, Given) else tuple(base.means)
        return (INTERCEPT, *own, *(group for group in GROUPS if group in self.knowledge_groups))

    @cached_property
    def knowledge_groups(self) -> frozenset[str]:
        """Which of `word_association` and `facts` count towards a score."""
        scorers = self.scorers.values()
        return frozenset().union(*(s.targets[SCORE].regressions[0].additions for s in scorers))

    def scorer(self, prompt_id: str | None) -> PromptScorer | None:
        if ANY_PROMPT in self.scorers or (not prompt_id and len(self.scorers) == 1):
            return next(iter(self.scorers.values()))
        return self.scorers.get(prompt_id or ANY_PROMPT)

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
        scorer, name = self.scorer(prompt_id), trait or SCORE
        if scorer is None or name not in scorer.targets:
            return None
        stated = self.prompt(prompt_id, prompts or {}) if self.generic else None
        return stated_scale(stated, name) or scorer.targets[name].scale

    def summary(self, prompt_id: str | None) -> Summary | None:
        scorer = self.scorer(prompt_id)
        return scorer.summary if scorer else None

    def refusal(self, essay: Essay) -> str | None:
        """Why this model cannot score the essay, whatever its text."""
        if self.scorer(essay.prompt_id) is None:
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

    def usable_knowledge(self, pairs: str | None, extractions: str | None) -> frozenset[str]:
        """The groups whose knowledge, at these versions, is what the model was trained with."""
        same = {WORD_ASSOCIATION: pairs == self.pairs, FACTS: extractions == self.extractions}
        return frozenset(group for group in self.knowledge_groups if same[group])

    def predict(
        self, essay: Measurement, scorer: PromptScorer, prompt: Prompt | None, knowledge: Set[str]
    ) -> Prediction:
        return scorer.predict(essay, self.bases, knowledge, prompt if self.generic else None)

    def describe(self) -> dict[str, Any]:
        scorers = [
            {
                "prompt_id": prompt_id or None,
                "scale": scorer.summary.scale,
                "traits": {name: t.scale for name, t in scorer.targets.items() if name != SCORE},
                "essays": scorer.summary.essays,
                "agreement": scorer.summary.agreement,
            }
            for prompt_id, scorer in self.scorers.items()
        ]
        names = ("version", "kind", "generic", "engine", "pairs", "extractions", "traits", "notes")
        description = {name: getattr(self, name) for name in names} | {"scorers": scorers}
        return dict(msgspec.json.decode(msgspec.json.encode(description)))

    def _try_every_scorer(self) -> None:
        """Arrays of the wrong shape should fail on reading, not in a worker."""
        ngrams = (Ngrams(np.array([BUCKETS - 1], np.uint16), np.ones(1, np.uint8)),) * len(KINDS)
        values, fact_counts = np.ones(len(self.features), np.float32), np.ones(1, np.float32)
        essay = Measurement(values, ngrams, None, fact_counts, None)
        if not self.scorers:
            raise ValueError("no scorers")
        for scorer in self.scorers.values():
            for knowledge in (frozenset(), self.knowledge_groups):
                self.predict(essay, scorer, None, knowledge)
