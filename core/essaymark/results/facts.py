"""An essay's checked facts, as reported."""

from typing import Literal

from msgspec import Struct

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
