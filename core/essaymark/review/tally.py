"""Running totals for a group of essays. Essays are added and taken away, never recounted."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct, field, structs

from essaymark.prompts import Scale
from essaymark.review.agreement import PairSums
from essaymark.review.standing import Outcome, Standing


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
    rated: PairSums = field(default_factory=PairSums)
    rated_sample: PairSums = field(default_factory=PairSums)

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
