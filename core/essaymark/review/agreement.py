"""Running agreement between the machine and first raters, from sums kept as ratings arrive."""

import math
from typing import Literal

from msgspec import Struct

from essaymark.evaluation import trim
from essaymark.prompts import Scale
from essaymark.review.documents import RunningAgreement

# Sums that have been added to and taken from are not exactly zero when they should be.
NO_VARIANCE = 1e-9


class PairSums(Struct):
    n: int = 0
    exact: int = 0
    adjacent: int = 0
    human: float = 0
    machine: float = 0
    human_squares: float = 0
    machine_squares: float = 0
    products: float = 0

    def count(self, rating: float, raw_score: float, scale: Scale, sign: int) -> None:
        machine = float(trim(raw_score, scale))
        steps_apart = round(abs(scale.nearest(raw_score) - rating) / scale.step)
        self.n += sign
        self.exact += sign * (steps_apart == 0)
        self.adjacent += sign * (steps_apart <= 1)
        self.human += sign * rating
        self.machine += sign * machine
        self.human_squares += sign * rating * rating
        self.machine_squares += sign * machine * machine
        self.products += sign * rating * machine


def running_agreement(
    prompt_id: str | None, scored: int, rated: PairSums, rated_sample: PairSums
) -> RunningAgreement:
    """Essays rated for being odd or uncertain would understate agreement, so they are left out."""
    source: Literal["all", "sample"] = "all" if rated.n == scored else "sample"
    sums = rated if source == "all" else rated_sample
    n = sums.n
    if n == 0:
        reason = f"no rated essay is in a random sample; {rated.n:,} of {scored:,} rated"
        return RunningAgreement(prompt_id, source, n, reason=reason)

    exact, adjacent = 100 * sums.exact / n, 100 * sums.adjacent / n
    human_mean, machine_mean = sums.human / n, sums.machine / n
    human_variance = sums.human_squares / n - human_mean**2
    machine_variance = sums.machine_squares / n - machine_mean**2
    if min(human_variance, machine_variance) < NO_VARIANCE:
        reason = "the ratings or the machine's scores do not vary yet"
        return RunningAgreement(prompt_id, source, n, exact=exact, adjacent=adjacent, reason=reason)

    covariance = sums.products / n - human_mean * machine_mean
    difference = machine_mean - human_mean
    return RunningAgreement(
        prompt_id,
        source,
        n,
        qwk=2 * covariance / (human_variance + machine_variance + difference**2),
        r=covariance / math.sqrt(human_variance * machine_variance),
        smd=difference / math.sqrt(human_variance * n / (n - 1)),
        exact=exact,
        adjacent=adjacent,
    )
