"""Built-in texts whose scores show whether this engine measures as a model's engine did."""

import tomllib
from collections.abc import Sequence, Set
from importlib.resources import files

from essaymark import __version__
from essaymark.errors import ModelError
from essaymark.prompts import Prompt
from essaymark.scoring.base import Inputs
from essaymark.scoring.measurement import Feature, Measurement
from essaymark.scoring.model import Model
from essaymark.scoring.prompt_scorer import SCORE, Target

PROBE_TOLERANCE = 1e-3
"""In standard deviations of the ratings. The last-bit differences between CPUs are far smaller."""


def read_probes() -> list[tuple[str, Prompt | None]]:
    probes = tomllib.loads(files(__package__).joinpath("probes.toml").read_text("utf-8"))
    prompt = Prompt("probe", probes["question"], probes["passage"])
    with_prompt = [(text, prompt) for text in probes["with_prompt"]]
    return [*with_prompt, *((text, None) for text in probes["without_prompt"])]


def probe_scores(
    target: Target, choice: int, probes: Sequence[tuple[Inputs, Measurement]]
) -> tuple[float, ...]:
    return tuple(sum(target.contributions(*probe, choice).values()) for probe in probes)


def check_probes(
    model: Model, features: Sequence[Feature], probes: Sequence[Measurement], knowledge: Set[str]
) -> None:
    if model.features != features or not _scores_agree(model, probes, knowledge):
        raise ModelError(
            f"Model {model.version} was trained by an engine ({model.engine}) that measures essays "
            f"differently from this one ({__version__}), so its scores would be wrong. Retrain it "
            "with `essaymark train`, or install the engine that trained it."
        )


def _scores_agree(model: Model, probes: Sequence[Measurement], knowledge: Set[str]) -> bool:
    for scorer in model.scorers.values():
        target = scorer.targets[SCORE]
        choice = target.choice(knowledge)
        scores = probe_scores(target, choice, [(scorer.inputs(p, model.bases), p) for p in probes])
        stored = target.probe_scores[choice] if choice < len(target.probe_scores) else ()
        tolerance = PROBE_TOLERANCE * scorer.summary.rating_sd
        if len(stored) != len(scores) or not all(
            abs(then - now) <= tolerance for then, now in zip(stored, scores, strict=True)
        ):
            return False
    return True
