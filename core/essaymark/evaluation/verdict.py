"""The acceptance limits of Williamson, Xi & Breyer 2012, as RSMTool codes them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from essaymark.evaluation.records import (
    Agreement,
    Check,
    CheckOutcome,
    Evaluation,
    PromptAgreement,
    Subgroups,
)

# Fewer essays than this cannot show that a prompt meets the limits.
MIN_ESSAYS_TO_PASS = 30
# With fewer essays than this, a miss that chance could explain is inconclusive.
MIN_ESSAYS_TO_FAIL_NARROWLY = 100


class Limit(Struct, frozen=True):
    name: str
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.high is None:
            return f"at least {self.low:.2f}"
        return f"at most {self.high:.2f}" if self.low is None else f"within ±{self.high:.2f}"

    def reached_by(self, start: float, end: float) -> bool:
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        return end >= low - 1e-12 and start <= high + 1e-12


LIMITS = {
    "qwk": Limit("Quadratic weighted kappa", low=0.70),
    "qwk_rounded": Limit("Quadratic weighted kappa of the rounded score", low=0.70),
    "r": Limit("Correlation", low=0.70),
    "smd": Limit("Standardised mean difference", -0.15, 0.15),
    "drop_qwk": Limit("Drop from the raters' QWK", high=0.10),
    "drop_r": Limit("Drop from the raters' correlation", high=0.10),
    "dsm": Limit("Subgroup difference of standardised means", -0.10, 0.10),
}


_NEEDS = {
    "smd": "the mean score, which was fitted to these ratings",
    "drop_qwk": "the drop from rater agreement, which needs a second rater",
    "dsm": "fairness, which needs subgroups",
}


def checks(
    prompts: Sequence[PromptAgreement], columns: Sequence[Subgroups], mean_is_fitted: bool
) -> Iterator[Check]:
    """A limit that needs a second rater or a second writer is checked only where there is one."""
    for prompt in prompts:
        for statistic in ("qwk", "qwk_rounded", "r", "smd", "drop_qwk", "drop_r"):
            if statistic == "smd" and mean_is_fitted:
                continue  # It would pass by construction.
            if statistic.startswith("drop_") and getattr(prompt, statistic) is None:
                continue
            yield _check(statistic, prompt, prompt_id=prompt.prompt_id)
    for column in columns:
        for group in column.groups:
            if group.dsm is not None:
                yield _check("dsm", group, column=column.column, group=group.name)


def unchecked(results: Sequence[Check]) -> tuple[str, ...]:
    checked = {check.statistic for check in results}
    return tuple(what for statistic, what in _NEEDS.items() if statistic not in checked)


def with_traits(evaluation: Evaluation, traits: Mapping[str, Evaluation | None]) -> Evaluation:
    """The verdict on all that a model reports. None is a trait that could not be evaluated."""
    every = evaluation.checks + tuple(
        replace(check, trait=name)
        for name, trait in traits.items()
        if trait
        for check in trait.checks
    )
    missing = [name for name, trait in traits.items() if trait is None]
    more = [f"{', '.join(missing)}, which need trait ratings of new essays"] if missing else []
    return replace(
        evaluation, checks=every, verdict=overall(every), unchecked=(*evaluation.unchecked, *more)
    )


def overall(results: Sequence[Check]) -> CheckOutcome:
    outcomes = {check.outcome for check in results}
    if "fail" in outcomes:
        return "fail"
    return "inconclusive" if "inconclusive" in outcomes else "pass"


def _check(statistic: str, figures: Agreement, **subject: Any) -> Check:
    limit, value = LIMITS[statistic], getattr(figures, statistic)
    essays = figures.rater_n if statistic.startswith("drop_") else figures.n
    outcome: CheckOutcome = "inconclusive"
    reason = None
    if value is None:
        reason = figures.undefined[statistic]
    elif limit.reached_by(value, value):
        if statistic == "dsm" or essays >= MIN_ESSAYS_TO_PASS:
            outcome = "pass"
        else:
            reason = f"{essays} essays are too few to show it; {MIN_ESSAYS_TO_PASS} are needed"
    elif essays < MIN_ESSAYS_TO_FAIL_NARROWLY and limit.reached_by(
        *figures.intervals.get(statistic, (-math.inf, math.inf))
    ):
        reason = f"with {essays} essays the miss could be chance"
    else:
        outcome = "fail"
    return Check(
        statistic=statistic,
        outcome=outcome,
        value=value,
        low=limit.low,
        high=limit.high,
        reason=reason,
        **subject,
    )
