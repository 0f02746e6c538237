"""Running totals and agreement for a group of essays, which are added and taken away one by one."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field, structs

from essaymark.evaluation import statistics, trim
from essaymark.records.prompts import Scale
from essaymark.service.review.documents import RunningAgreement
from essaymark.service.review.standing import Outcome, Standing

# Sums that have been added to and taken from are not exactly zero when they should be.
NO_VARIANCE = 1e-9


class AgreementSums(Struct):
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
    prompt_id: str | None, scored: int, rated: AgreementSums, rated_sample: AgreementSums
) -> RunningAgreement:
    """Essays rated for being odd or uncertain would understate agreement, so they are left out."""
    source: Literal["all", "sample"] = "all" if rated.n == scored else "sample"
    sums = rated if source == "all" else rated_sample
    n = sums.n
    if n == 0:
        reason = f"no rated essay is in a random sample; {rated.n:,} of {scored:,} rated"
        return RunningAgreement(prompt_id, source, n, reason=reason)

    exact, adjacent = 100 * sums.exact / n, 100 * sums.adjacent / n
    totals = n, sums.human, sums.machine, sums.human_squares, sums.machine_squares, sums.products
    moments = statistics.Moments.from_sums(np.array(totals, float))
    if np.minimum(moments.first_variance, moments.second_variance) < NO_VARIANCE:
        reason = "the ratings or the machine's scores do not vary yet"
        return RunningAgreement(prompt_id, source, n, exact=exact, adjacent=adjacent, reason=reason)

    return RunningAgreement(
        prompt_id,
        source,
        n,
        qwk=float(statistics.quadratic_weighted_kappa(moments)),
        r=float(statistics.correlation(moments)),
        smd=float(statistics.standardised_mean_difference(moments)),
        exact=exact,
        adjacent=adjacent,
    )


class Tally(Struct):
    scored: int = 0
    advised: int = 0
    """Scored essays with an advisory."""
    within_share: int = 0
    scores: dict[str, int] = {}
    advisories: dict[str, int] = {}
    needs: dict[str, int] = {}
    bases: dict[str, int] = {}
    feature_counts: dict[str, int] = {}
    feature_sums: dict[str, float] = {}
    rated: AgreementSums = field(default_factory=AgreementSums)
    rated_sample: AgreementSums = field(default_factory=AgreementSums)

    def count_outcome(self, outcome: Outcome, features: Mapping[str, float], sign: int) -> None:
        """Add (`sign` 1) or take away (-1) what the machine found in an essay."""
        for code in outcome.advisories:
            _add(self.advisories, code, sign)
        if outcome.score is None:
            return
        self.scored += sign
        self.advised += sign * bool(outcome.advisories)
        _add(self.scores, f"{outcome.score:g}", sign)
        for name, value in features.items():
            _add(self.feature_counts, name, sign)
            _add(self.feature_sums, name, sign * value)

    def count_standing(self, outcome: Outcome, standing: Standing, scale: Scale, sign: int) -> None:
        """Add or take away what people have done with an essay, and have still to do."""
        _add(self.bases, standing.final_basis, sign)
        if standing.need is not None:
            _add(self.needs, standing.need, sign)
        self.within_share += sign * standing.within_share
        if standing.first_rating is None or outcome.raw_score is None:
            return
        unseen = outcome.out_of_fold_score
        machine = outcome.raw_score if unseen is None else unseen
        self.rated.count(standing.first_rating, machine, scale, sign)
        if standing.sampled:
            self.rated_sample.count(standing.first_rating, machine, scale, sign)


def combine(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        _absorb(total, tally)
    return total


def _absorb(total: Struct, part: Struct) -> None:
    for name, value in structs.asdict(part).items():
        if isinstance(value, Struct):
            _absorb(getattr(total, name), value)
        elif isinstance(value, dict):
            for key, amount in value.items():
                _add(getattr(total, name), key, amount)
        else:
            setattr(total, name, getattr(total, name) + value)


def _add(totals: dict[str, Any], key: str, amount: float) -> None:
    totals[key] = totals.get(key, 0) + amount
    if not totals[key]:
        del totals[key]
