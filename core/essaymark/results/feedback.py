"""What the writer is told, and the fixed wording of measures, which results name by key."""

from functools import cache
from importlib.resources import files

import msgspec
from msgspec import Struct

from essaymark.results.marks import Span

OTHER = "other"
"""The part of a group's contribution that belongs to none of its measures."""
LEFT_OUT = "left_out"


class Comment(Struct, frozen=True):
    code: str
    """A measure, a kind of error, or `left_out`."""
    message: str
    points: float | None
    """What a strength earned, or a step should. None where another engine gave the base score."""
    spans: tuple[Span, ...]


class Feedback(Struct, frozen=True):
    """Each from the most points to the fewest."""

    strengths: tuple[Comment, ...] = ()
    next_steps: tuple[Comment, ...] = ()


class Measure(Struct, frozen=True, forbid_unknown_fields=True):
    group: str
    name: str
    meaning: str
    features: str
    weak: str = ""
    strong: str = ""
    strength: str = ""
    next_step: str = ""
    brings: tuple[str, ...] = ()

    def places(self, points: float) -> str:
        """The kind of place that goes with a loss or a gain."""
        return (self.strong or self.weak) if points > 0 else (self.weak or self.strong)


class Glossary(Struct, frozen=True):
    measures: dict[str, Measure]
    unbroken: dict[str, str]
    places: dict[str, str]
    next_steps: dict[str, str]
    figures: dict[str, str]


@cache
def glossary() -> Glossary:
    content = files(__package__).joinpath("glossary.toml").read_bytes()
    return msgspec.toml.decode(content, type=Glossary)


def marks_of(group: str) -> str:
    """The measure whose places are the group's errors."""
    return f"{group}_marks"
