"""Prompts with their scales, levels, traits and rubrics, as `prompt_fields.html` asks for them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec.structs import asdict

from essaymark.files import parse_number
from essaymark.records.prompts import MAX_SCALE_POINTS, Level, Prompt, Scale, label_key
from essaymark_api.parameters import FieldError


def key_of(prompt: Prompt | None) -> str:
    """Not its place, which may have changed by the time that a refused form is shown again."""
    if prompt is None:
        return "prompt.new"
    return f"prompt.{hashlib.sha256(ascii(prompt.prompt_id).encode()).hexdigest()[:10]}"


class _Fields:
    """The filled fields whose names start with `key`."""

    def __init__(self, key: str, values: Mapping[str, str]) -> None:
        self.key, self.values = key, values

    def parts(self, kind: str) -> Iterator["_Fields"]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for name, value in self.values.items():
            first, place, rest = (*name.split(".", 2), "", "")[:3]
            if first == kind and place and value.strip():
                found[f"{self.key}{kind}.{place}."][rest] = value
        return (_Fields(*each) for each in found.items())

    def fault(self, name: str, fault: str) -> FieldError:
        return FieldError(self.key + name, fault)

    def text(self, name: str) -> str:
        if name not in self.values:
            raise self.fault(name, "needs a value")
        return self.values[name].strip()

    def number(self, name: str) -> float:
        if (number := parse_number(self.text(name))) is None:
            raise self.fault(name, "must be a number")
        return float(number)

    def scale(self) -> Scale:
        low, high = self.number("min"), self.number("max")
        step = self.number("step") if "step" in self.values else 1
        if high <= low:
            raise self.fault("max", f"must be above the lowest score, {low:g}")
        try:
            return Scale(low, high, step)
        except ValueError:
            fault = f"must lead from {low:g} to {high:g} in at most {MAX_SCALE_POINTS - 1:,} steps"
            raise self.fault("step", fault) from None


def read(form: Mapping[str, str]) -> dict[str, Prompt]:
    """Every prompt that the form listed, though it be left bare, and any that was added."""
    prompts: dict[str, Prompt] = {}
    for fields in _Fields("", form).parts("prompt"):
        if "listed" in fields.values:
            prompt_id = fields.values.get("id", "")
        elif label_key(prompt_id := fields.text("id")) in map(label_key, prompts):
            raise fields.fault("id", "is that of a prompt above: edit that one")
        prompts[prompt_id] = _prompt(prompt_id, fields)
    return prompts


def _prompt(prompt_id: str, fields: _Fields) -> Prompt:
    scale = fields.scale() if fields.values.keys() & {"min", "max", "step"} else None
    traits: dict[str, Scale] = {}
    for row in fields.parts("trait"):
        if label_key(row.text("name")) in map(label_key, traits):
            raise row.fault("name", "is that of another trait")
        traits[row.text("name")] = row.scale()
    prompt = Prompt(
        prompt_id,
        text=fields.values.get("text"),
        source_text=fields.values.get("passage"),
        traits=traits,
        **(asdict(scale) if scale else {}),
    )
    # A row at a time, so that a fault is shown at the row that brings it.
    for row in fields.parts("level"):
        with _blaming(row, "name"):
            level = Level(row.text("name"), row.number("from"))
            prompt = _checked(prompt, levels=(*prompt.levels, level))
    for row in fields.parts("descriptor"):
        if row.text("score") in prompt.rubric:
            raise row.fault("score", "is described twice")
        with _blaming(row, "score"):
            rubric = prompt.rubric | {row.text("score"): row.text("text")}
            prompt = _checked(prompt, rubric=rubric)
    return prompt


def _checked(prompt: Prompt, **changes: Any) -> Prompt:
    return Prompt(**asdict(prompt) | changes)


@contextmanager
def _blaming(row: _Fields, name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise row.fault(name, f"cannot be used: {error}") from None
