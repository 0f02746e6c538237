"""The result document. Plain records, so that clients and the API can read it without numpy.

Offsets index the text as submitted, in code points.
"""

from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

from essaymark.records.prompts import Scale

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
    "scrambled": "The words of these sentences are not in an order that makes sense.",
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


class WordPair(Struct, frozen=True):
    first: str
    second: str
    pmi: float


class Profile(Struct, frozen=True):
    bins: tuple[float, ...]
    """The share of the pairs in each of 60 ranges of PMI, from the lowest up."""
    hat: float
    """High associative tightness: the percentage of pairs with 2.33 < PMI <= 3.67."""
    mean_pmi: float
    pairs: int
    """Pairs of content words that the corpus has seen together."""
    coverage: float
    """Those pairs as a share of all the essay's pairs."""
    bands: dict[str, float]
    """Percentages of the pairs in other ranges of PMI."""
    tightest: tuple[WordPair, ...]
    loosest: tuple[WordPair, ...]


Verdict = Literal["supported", "disputed", "contradicted", "unverified"]
PASSAGE = "reading passage"


class Evidence(Struct, frozen=True):
    """A sentence and its source, beside any triple: a reading passage's has none."""

    subject: str
    predicate: str
    value: str
    count: int
    source: str
    sentence: str = ""
    """Empty where the knowledge has only the triple."""


class Conflict(Struct, frozen=True):
    """The essay's words that the evidence contradicts, and the evidence's words in their place."""

    start: int
    end: int
    claimed: str
    stated: str


class Claim(Struct, frozen=True):
    entity: str
    """What it is about. For a pronoun, this is the name, which may lie before the span."""
    phrase: str
    """What it says of that."""
    start: int
    end: int
    verdict: Verdict
    evidence: tuple[Evidence, ...] = ()
    conflict: Conflict | None = None


class Facts(Struct, frozen=True):
    entities: int
    queries: int
    matched: int
    filtered: int
    claims: tuple[Claim, ...]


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


Status = Literal["queued", "scoring", "scored", "unscorable", "failed", "cancelled", "rejected"]
"""`rejected` appears only in output files: the service stores no such row."""

FINAL_STATUSES = frozenset({"scored", "unscorable", "failed", "cancelled", "rejected"})


class Versions(Struct, frozen=True):
    model: str
    pairs: str | None
    extractions: str | None
    engine: str


class Result(Struct, frozen=True, kw_only=True):
    essay_id: str
    administration: str | None = None
    prompt_id: str | None = None
    status: Status
    reason: str | None = None

    score: int | float | None = None
    raw_score: float | None = None
    interval: tuple[int | float, int | float] | None = None
    scale: Scale | None = None
    traits: dict[str, int | float] = {}
    uncertainty: float | None = None
    """The chance that a rater would give another score."""
    out_of_fold_score: float | None = None
    """Only if the model was trained on this essay: its raw score from a fit without it."""
    out_of_fold_traits: dict[str, float] = {}
    """The same for each trait that the essay taught."""
    level: str | None = None
    """Where the prompt has levels: that of `score`, but in the service that of `final_score`."""
    level_uncertainty: float | None = None
    """The chance that a rater would put the essay in another level than `score` does."""

    needs_review: bool = False
    advisories: tuple[Advisory, ...] = ()
    notes: tuple[str, ...] = ()
    """Caveats about the model rather than the essay, such as an uncalibrated scale."""

    contributions: dict[str, float] = {}
    trait_contributions: dict[str, dict[str, float]] = {}
    """The same for each trait. They add up to it before rounding."""
    explanation: dict[str, dict[str, float]] = {}
    """A contribution's points by measure, for each group that can be broken down."""
    places: dict[str, tuple[tuple[int, int], ...]] = {}
    """Starts and ends of the text that shows the measures that mattered most."""
    feedback: Feedback | None = None
    words: int | None = None
    left_out: tuple[LeftOut, ...] = ()
    features: dict[str, float] = {}
    errors: tuple[WritingError, ...] = ()
    profile: Profile | None = None
    facts: Facts | None = None
    versions: Versions | None = None

    # Known to the service alone.
    revision: int | None = None
    final_score: int | float | None = None
    final_basis: str | None = None
