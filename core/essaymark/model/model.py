"""A trained model: its scorers, and what they were trained with."""

import hashlib
from collections.abc import Set
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from essaymark.association import BIN_EDGES
from essaymark.errors import ModelError
from essaymark.measure.features import Feature, Measurement, feature_columns
from essaymark.measure.frozen import BUCKETS, KINDS, Ngrams, current_extractions
from essaymark.model import file
from essaymark.model.base import Basis, GivenBase, Inputs
from essaymark.model.card import SCORE, ModelCard, ScorerCard
from essaymark.model.groups import BASE_SCORE, FACTS, GROUPS, WORD_ASSOCIATION
from essaymark.model.prompt_model import Prediction, PromptModel
from essaymark.model.regression import INTERCEPT
from essaymark.records.prompts import Prompt

STARTER_MODEL = Path(__file__).parent.parent / "starter" / "model.essaymark"
STARTERS = {
    "starter": STARTER_MODEL,
    "starter-deep": STARTER_MODEL.with_stem("deep"),
    "starter-learners": STARTER_MODEL.with_stem("learners"),
}
FACT_COUNTS = 4

Kind = Literal["default", "transparent", "base_score"]


class Model(Struct, frozen=True, eq=False, kw_only=True, dict=True):
    kind: Kind
    generic: bool
    """Made for prompts that it has not seen."""
    deep: bool = False
    """Runs the pretrained transformers too."""
    engine: str
    notes: tuple[str, ...]
    prompts: dict[str, Prompt]

    pairs: str | None
    extractions: str | None
    pack: str | None
    """Where that knowledge was at training, unless it was the starter's."""

    features: tuple[Feature, ...]
    """As they were at training. Each is found by name among those that the engine measures."""
    bases: tuple[Basis, ...]
    scorers: dict[str, PromptModel]

    @classmethod
    def read(cls, path: Path | str | None = None) -> "Model":
        """None is the starter, and a starter's name stands for it where no file has that name."""
        if path is None or (str(path) in STARTERS and not Path(path).is_file()):
            path = STARTERS[str(path or "starter")]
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
        model = msgspec.structs.replace(model, extractions=current_extractions(model.extractions))
        try:
            model._try_every_scorer()
        except file.MALFORMED as error:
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
    def card(self) -> ModelCard:
        scorers = {
            key: ScorerCard(
                scorer.targets[SCORE].scale,
                {name: target.scale for name, target in scorer.targets.items() if name != SCORE},
                scorer.summary,
            )
            for key, scorer in self.scorers.items()
        }
        is_given = isinstance(next(iter(self.scorers.values())).targets[SCORE].base, GivenBase)
        own = [BASE_SCORE] if is_given else dict.fromkeys(basis.group for basis in self.bases)
        return ModelCard(
            kind=self.kind,
            generic=self.generic,
            deep=self.deep,
            notes=self.notes,
            prompts=self.prompts,
            pairs=self.pairs,
            extractions=self.extractions,
            traits=tuple(dict.fromkeys(name for each in scorers.values() for name in each.traits)),
            groups=(INTERCEPT, *own, *(each for each in GROUPS if each in self.knowledge_groups)),
            scorers=scorers,
        )

    @cached_property
    def knowledge_groups(self) -> frozenset[str]:
        """Which of `word_association` and `facts` count towards a score."""
        scorers = self.scorers.values()
        return frozenset().union(*(s.targets[SCORE].regressions[0].additions for s in scorers))

    def scorer(self, prompt_id: str | None) -> PromptModel | None:
        key = self.card.scorer_key(prompt_id)
        return None if key is None else self.scorers[key]

    def usable_knowledge(self, pairs: str | None, extractions: str | None) -> frozenset[str]:
        """The groups whose knowledge, at these versions, is what the model was trained with."""
        same = {
            WORD_ASSOCIATION: pairs == self.pairs,
            FACTS: current_extractions(extractions) == current_extractions(self.extractions),
        }
        return frozenset(group for group in self.knowledge_groups if same[group])

    def inputs(
        self, essay: Measurement, scorer: PromptModel, base_score: float | None = None
    ) -> Inputs:
        values = essay.values[self.columns]
        deviations, telling = scorer.scaling.apply(values), scorer.scaling.telling(values)
        expansions = [
            (b.group, b.expand(deviations) if b.applies(telling) else None) for b in self.bases
        ]
        kinds = zip(essay.ngrams, scorer.ngram_scalings, strict=False)
        return Inputs(
            expansions, [(own.buckets, kind.apply(own)) for own, kind in kinds], base_score
        )

    def predict(
        self,
        essay: Measurement,
        scorer: PromptModel,
        prompt: Prompt | None,
        knowledge: Set[str],
        base_score: float | None = None,
    ) -> Prediction:
        inputs = self.inputs(essay, scorer, base_score)
        return scorer.predict(inputs, essay, knowledge, prompt if self.generic else None)

    def describe(self) -> dict[str, Any]:
        scorers = [
            {
                "prompt_id": key or None,
                "scale": scorer.summary.scale,
                "traits": self.card.scorers[key].traits,
                "essays": scorer.summary.essays,
                "agreement": scorer.summary.agreement,
            }
            for key, scorer in self.scorers.items()
        ]
        names = ("version", "kind", "generic", "deep", "engine", "pairs", "extractions")
        description = {name: getattr(self, name) for name in names}
        description |= {"traits": self.card.traits, "notes": self.notes, "scorers": scorers}
        return dict(msgspec.json.decode(msgspec.json.encode(description)))

    @cached_property
    def columns(self) -> np.ndarray:
        """Where each of the model's features is among the engine's."""
        measured = feature_columns(self.deep)
        used = {self.features[column].name for basis in self.bases for column in basis.columns}
        if missing := sorted(used - measured.keys()):
            raise ModelError(
                f"The model, trained by essaymark {self.engine}, uses features that this release "
                f"does not measure, such as {missing[0]!r}. Upgrade essaymark."
            )
        return np.array([measured.get(name, 0) for _, name in self.features], np.intp)

    def _try_every_scorer(self) -> None:
        """Arrays of the wrong shape should fail on reading, not in a worker."""
        if not self.scorers:
            raise ValueError("no scorers")
        essay = Measurement(
            values=np.ones(len(feature_columns(self.deep)), np.float32),
            ngrams=(Ngrams(np.array([BUCKETS - 1], np.uint16), np.ones(1, np.uint8)),) * len(KINDS),
            bins=np.ones(len(BIN_EDGES), np.float32),
            fact_counts=np.ones(FACT_COUNTS, np.float32),
            fingerprint=b"",
        )
        for scorer in self.scorers.values():
            for knowledge in (frozenset(), self.knowledge_groups):
                self.predict(essay, scorer, None, knowledge)
            if scorer.taught_by.keys() - scorer.targets.keys():
                raise ValueError("training essays of no target")
