"""What is marked in an essay. Offsets index the text as submitted, in code points."""

from msgspec import Struct


class Span(Struct, frozen=True):
    start: int
    end: int


class Advisory(Struct, frozen=True):
    code: str
    message: str
    spans: tuple[Span, ...] = ()


class WritingError(Struct, frozen=True):
    group: str
    code: str
    message: str
    start: int
    end: int
