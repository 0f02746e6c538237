"""An essay's checked facts, as reported."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["supported", "disputed", "contradicted", "unverified"]


class Evidence(Struct, frozen=True):
    subject: str
    predicate: str
    value: str
    count: int
    source: str


class Claim(Struct, frozen=True):
    entity: str
    phrase: str
    start: int
    end: int
    verdict: Verdict
    evidence: tuple[Evidence, ...] = ()


class Facts(Struct, frozen=True):
    entities: int
    queries: int
    matched: int
    filtered: int
    claims: tuple[Claim, ...]
