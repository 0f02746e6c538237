"""Prompts and the scales that their essays are scored on."""

import math
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct

from essaymark.errors import InputError

MAX_SCALE_POINTS = 1001


class Scale(Struct, frozen=True, forbid_unknown_fields=True):
    min_score: float
    max_score: float
    step: float = 1

    def __post_init__(self) -> None:
        if not self.min_score < self.max_score or not self.step > 0:
            raise ValueError("a scale needs min_score below max_score and a step above 0")
        steps = (self.max_score - self.min_score) / self.step
        if not steps < MAX_SCALE_POINTS:
            raise ValueError(f"a scale may have at most {MAX_SCALE_POINTS:,} points")
        if not math.isclose(steps, round(steps), abs_tol=1e-6):
            raise ValueError(f"steps of {self.step:g} do not lead from min_score to max_score")

    def __str__(self) -> str:
        span = f"{self.min_score:g} to {self.max_score:g}"
        return span if self.step == 1 else f"{span} in steps of {self.step:g}"

    @property
    def points(self) -> tuple[float, ...]:
        steps = round((self.max_score - self.min_score) / self.step)
        return tuple(self._point(index) for index in range(steps + 1))

    def nearest(self, value: float) -> float:
        """The closest scale point; a value midway goes up."""
        within = min(max(value, self.min_score), self.max_score)
        return self._point(math.floor((within - self.min_score) / self.step + 0.5))

    def holds(self, value: float) -> bool:
        return math.isfinite(value) and math.isclose(self.nearest(value), value, abs_tol=1e-6)

    def _point(self, index: int) -> float:
        # Whole points are ints, so that JSON and CSV show 4 rather than 4.0.
        point = round(self.min_score + index * self.step, 9)
        return int(point) if point == int(point) else point


class Prompt(Struct, frozen=True, omit_defaults=True):
    prompt_id: str
    text: str | None = None
    source_text: str | None = None
    min_score: float | None = None
    max_score: float | None = None
    step: float = 1
    traits: dict[str, Scale] = {}

    def __post_init__(self) -> None:
        if (self.min_score is None) != (self.max_score is None):
            raise ValueError("give both min_score and max_score, or neither")
        _ = self.scale

    @property
    def scale(self) -> Scale | None:
        if self.min_score is None or self.max_score is None:
            return None
        return Scale(self.min_score, self.max_score, self.step)


def parse_prompts(document: str | bytes) -> dict[str, Prompt]:
    """Prompts by ID, from a JSON list."""
    try:
        entries = msgspec.json.decode(document, type=list[dict[str, object]])
        for entry in entries:
            if isinstance(entry.get("prompt_id"), int):
                entry["prompt_id"] = str(entry["prompt_id"])
        prompts = msgspec.convert(entries, list[Prompt], strict=False)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"The prompts are not a JSON list of prompts: {error}") from error
    for prompt_id, count in Counter(prompt.prompt_id for prompt in prompts).items():
        if count > 1:
            raise InputError(f"Prompt {prompt_id!r} is listed {count} times; keep one.")
    return {prompt.prompt_id: prompt for prompt in prompts}


def read_prompts(path: Path) -> dict[str, Prompt]:
    try:
        return parse_prompts(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
