"""What goes into an evaluation and what comes out. An undefined figure is None, with a reason."""

from typing import Literal

from msgspec import Struct

from essaymark.records.prompts import Scale

CheckOutcome = Literal["pass", "fail", "inconclusive"]
Interval = tuple[float, float]


class Rated(Struct, frozen=True, gc=False):
    """One essay that has both a machine score and a human one."""

    prompt_id: str | None
    machine: float
    human: float
    others: tuple[float | None, ...] = ()
    """The second rater's score, and any further raters'."""
    groups: dict[str, str] = {}
    score: float | None = None
    """The score that was reported, where it is not simply the point nearest to `machine`."""


class Weights(Struct, frozen=True):
    """What a trained scorer's scores rest on. Shares are of the scores' variance, from 0 to 1."""

    prompt_id: str | None
    groups: dict[str, float]
    length_share: float | None
    features: dict[str, float] = {}
    wrong_way: dict[str, float] = {}
    """Features whose improvement lowers the score: points for a standard deviation, worst first."""


class Spread(Struct, frozen=True):
    mean: float
    sd: float | None
    min: float
    max: float


class Agreement(Struct, frozen=True, kw_only=True):
    """Machine against first rater, then second rater against first (`rater_`).

    Figures use the trimmed continuous score, except `exact`, `adjacent`, `kappa` and those that
    end in `_rounded`. Agreement is in percent. A `drop_` is positive when raters agree better.
    """

    n: int
    qwk: float | None
    r: float | None
    smd: float | None
    exact: float | None
    adjacent: float | None
    kappa: float | None
    prmse: float | None
    r2: float | None
    rmse: float | None

    qwk_rounded: float | None
    r_rounded: float | None
    smd_rounded: float | None
    prmse_rounded: float | None
    r2_rounded: float | None
    rmse_rounded: float | None

    rater_n: int
    rater_qwk: float | None
    rater_r: float | None
    rater_smd: float | None
    rater_exact: float | None
    rater_adjacent: float | None
    rater_kappa: float | None

    drop_qwk: float | None
    drop_r: float | None
    drop_exact: float | None
    drop_adjacent: float | None
    drop_kappa: float | None

    error_variance: float | None
    true_variance: float | None
    true_mse: float | None

    spreads: dict[str, Spread]
    """Of `human`, `machine`, `rounded`, `first_rater` and `second_rater`; only on one scale."""
    intervals: dict[str, Interval]
    """95% intervals, by the figure's name."""
    undefined: dict[str, str]
    """Why a figure is None, by its name."""


class LevelAgreement(Struct, frozen=True):
    """Where the machine's rounded score places essays, against where the first rater's does."""

    names: tuple[str, ...]
    confusion: list[list[int]]
    """Essays by the rater's level (rows) and the machine's (columns)."""
    exact: float
    """In percent."""
    qwk: float | None
    too_high: int
    too_low: int
    rater_exact: float | None
    """How often the second rater gives the first one's level, in percent."""


class PromptAgreement(Agreement, frozen=True, kw_only=True):
    prompt_id: str | None
    scale: Scale
    scale_stated: bool
    trimmed: int
    confusion: list[list[int]]
    """Essays by human score (rows) and rounded machine score (columns), over the whole scale."""
    levels: LevelAgreement | None = None

    @property
    def human_counts(self) -> list[int]:
        return [sum(row) for row in self.confusion]

    @property
    def machine_counts(self) -> list[int]:
        return [sum(column) for column in zip(*self.confusion, strict=True)]


class Group(Agreement, frozen=True, kw_only=True):
    name: str
    dsm: float | None
    """The difference of standardised means, machine less human."""
    dsm_rounded: float | None
    rater_dsm: float | None


class Estimate(Struct, frozen=True):
    group: str
    estimate: float
    low: float
    high: float
    p: float


class Regression(Struct, frozen=True):
    name: str
    r2: float | None
    """The adjusted R² that knowing the group adds."""
    p: float | None
    base_group: str | None = None
    estimates: tuple[Estimate, ...] = ()
    reason: str | None = None


class Subgroups(Struct, frozen=True):
    column: str
    groups: tuple[Group, ...]
    unstated: int
    """Essays with nothing in this column. They count overall, and in no group."""
    regressions: tuple[Regression, ...]


class Check(Struct, frozen=True, kw_only=True):
    statistic: str
    outcome: CheckOutcome
    value: float | None
    low: float | None
    high: float | None
    prompt_id: str | None = None
    column: str | None = None
    group: str | None = None
    reason: str | None = None
    trait: str | None = None


class TraitOverlap(Struct, frozen=True):
    """The mean correlation between two traits' scores. At 1, the traits all say the same."""

    machine: float
    raters: float


class Evaluation(Agreement, frozen=True, kw_only=True):
    """With several prompts, the inherited figures are plain means of the prompts' figures."""

    verdict: CheckOutcome
    checks: tuple[Check, ...]
    rows: int
    left_out: dict[str, int]
    """Rows that were not used, by reason. With `n` they sum to `rows`."""
    notes: tuple[str, ...]
    prompts: tuple[PromptAgreement, ...]
    subgroups: tuple[Subgroups, ...]
    unchecked: tuple[str, ...] = ()
    """What the verdict does not cover, and why."""
    trait_overlap: TraitOverlap | None = None


class EvaluationReport(Struct, frozen=True):
    """All that a report shows. The service stores it, so it holds no essay's ID or text."""

    evaluation: Evaluation
    """Its verdict covers the traits too."""
    traits: dict[str, Evaluation] = {}
    weights: list[Weights] = []
    notes: list[str] = []
    """From training: how the essays were held out, then the cautions."""
    fast: dict[str, Evaluation] = {}
    """Beside a deep model, a fast one's agreement on the `score` and each trait."""
    format: int = 1

    @property
    def cautions(self) -> list[str]:
        return self.notes[1:]
