"""How a machine score, ratings and an override become the score that is reported."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import Literal

from msgspec import Struct

from essaymark.records.prompts import Scale
from essaymark.service.review.policy import Policy

Basis = Literal[
    "machine",
    "rater",
    "raters",
    "confirmed",
    "combined",
    "adjudicated",
    "override",
    "awaiting_rater",
    "awaiting_second_rater",
    "unscorable",
    "withheld",
]
WITHOUT_A_SCORE = ("awaiting_rater", "awaiting_second_rater", "unscorable", "withheld")


class Final(Struct, frozen=True):
    score: int | float | None
    basis: Basis


def final_score(
    policy: Policy,
    scale: Scale,
    machine: float | None,
    ratings: Sequence[float],
    override: float | None = None,
    *,
    same_level: bool = False,
) -> Final:
    """`machine` is None where people alone decide; `ratings` are in the order of their arrival.

    `same_level` says that the first rater named a level, and the machine's score is within it.
    """
    if override is not None:
        return Final(plain(override), "override")
    if machine is not None and policy.kind == "machine":
        return Final(plain(machine), "machine")
    if not ratings:
        return Final(None, "awaiting_rater")
    if machine is None:
        return _by_people(ratings)

    first = ratings[0]
    if same_level or not policy.is_discrepant(first, machine, scale):
        if policy.kind == "confirmatory":
            return Final(plain(first), "confirmed")
        return Final(plain(fmean((first, machine))), "combined")
    if len(ratings) == 1:
        return Final(None, "awaiting_second_rater")
    if policy.kind == "confirmatory":
        return _by_people(ratings)
    return Final(plain(_adjudicate(ratings[1], first, machine)), "adjudicated")


def is_possible(score: float, scale: Scale) -> bool:
    """Whether a final score may be this: a point, midway between two as a mean can be, or 0."""
    lower = scale.nearest(score - scale.step / 2)
    midway = lower < scale.max_score and math.isclose(score, lower + scale.step / 2, abs_tol=1e-6)
    return score == 0 or scale.holds(score) or midway


def plain(score: float | None) -> int | float | None:
    """Whole scores as ints, so that JSON and CSV show 4 rather than 4.0."""
    if score is None:
        return None
    rounded = round(score, 9)
    return int(rounded) if rounded == int(rounded) else rounded


def _by_people(ratings: Sequence[float]) -> Final:
    return Final(plain(median(ratings)), "rater" if len(ratings) == 1 else "raters")


def _adjudicate(adjudicator: float, first: float, machine: float) -> float:
    """The mean of the closest pair. An adjudicator midway between the two stands alone."""
    lean = round(abs(adjudicator - first) - abs(adjudicator - machine), 9)
    if lean == 0:
        return adjudicator
    return fmean((adjudicator, first if lean < 0 else machine))
