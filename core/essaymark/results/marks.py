"""What is marked in an essay. Offsets index the text as submitted, in code points."""

from msgspec import Struct

LEFT_OUT_REASONS = {
    "header": "A name, date, class or word count is not part of the essay.",
    "title": "A title is not part of the essay.",
    "references": "A list of references is not part of the essay.",
    "hidden": "The text is hidden, so a reader would not see it.",
    "wrapper": "The text was stored beside the essay, in the same JSON value.",
    "repeated": "This was said earlier in the essay, and counts only once.",
    "copied": "This is copied from the prompt or its passage, so it is not the writer's own.",
    "restated": "This says again, in other words, what was said earlier.",
    "circular": "These sentences go round in a circle, so they add nothing new.",
    "unrelated": "This part seems to be about something other than the rest of the essay.",
    "stray_facts": "These facts do not seem to be tied to the rest of the essay.",
    "formula": "These sentences could go in an essay on any subject.",
    "nonsense": "These sentences hold so many rare words that their meaning is lost.",
}


class Span(Struct, frozen=True):
    start: int
    end: int


class Advisory(Struct, frozen=True):
    code: str
    message: str
    spans: tuple[Span, ...] = ()


class LeftOut(Struct, frozen=True):
    """Text that did not count. `reason` is a key of `LEFT_OUT_REASONS`."""

    reason: str
    start: int
    end: int
    words: int


class WritingError(Struct, frozen=True):
    group: str
    code: str
    message: str
    start: int
    end: int
