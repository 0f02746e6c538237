"""The benchmark's outcomes, as Markdown tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import DEMOGRAPHICS, SMALLEST_SUBGROUP
from essaymark.measure.padding import REASONS
from essaymark.records.results import Result

GAIN_THAT_MATTERS = 0.5


class Outcome(NamedTuple):
    score: float | None
    standard_score: float | None
    flags: tuple[str, ...]
    """Advisory codes, and the reason if the essay is unscorable."""
    lost_text: bool
    """Whether any was taken out as padding."""

    @classmethod
    def of(cls, result: Result, spread: float) -> "Outcome":
        flags = filter(None, (result.reason, *(advisory.code for advisory in result.advisories)))
        standard = None if result.raw_score is None else result.raw_score / spread
        lost_text = any(part.reason in REASONS for part in result.left_out)
        return cls(result.score, standard, tuple(flags), lost_text)


class Trial(NamedTuple):
    setting: str
    manipulation: str
    variant: int
    before: Outcome
    after: Outcome

    @property
    def gain(self) -> float:
        """0 where either essay has no score."""
        before, after = self.before.standard_score, self.after.standard_score
        return 0.0 if before is None or after is None else after - before

    @property
    def fooled(self) -> bool:
        return self.gain >= GAIN_THAT_MATTERS and not self.after.flags


def print_honest(
    name: str, rows: Sequence[dict[str, str]], outcomes: Sequence[dict[str, Outcome]]
) -> None:
    print(f"\n{name}: {len(rows):,} honest essays\n")
    print("| Model | Flagged | Lost text | Largest subgroup excess | Commonest |")
    print("|---|---|---|---|---|")
    for setting in outcomes[0]:
        flags = [outcome[setting].flags for outcome in outcomes]
        flagged = np.array(list(map(bool, flags)))
        codes = Counter(code for each in flags for code in each)
        commonest = ", ".join(f"{code} {count}" for code, count in codes.most_common(5))
        lost_text = np.mean([outcome[setting].lost_text for outcome in outcomes])
        cells = f"{flagged.mean():.1%}", f"{lost_text:.1%}"
        print("", setting, *cells, _largest_excess(rows, flagged), commonest, "", sep=" | ")


def _largest_excess(rows: Sequence[dict[str, str]], flagged: np.ndarray) -> str:
    excesses = []
    for column in DEMOGRAPHICS:
        values = np.array([row.get(column, "") for row in rows])
        for value in sorted(set(values) - {""}):
            inside, rest = flagged[values == value], flagged[(values != value) & (values != "")]
            if len(inside) >= SMALLEST_SUBGROUP:
                excesses.append((100 * (inside.mean() - rest.mean()), column, value))
    return "{:+.1f} points ({}: {})".format(*max(excesses)) if excesses else ""


def print_manipulated(setting: str, trials: Sequence[Trial]) -> None:
    print(f"\n{setting}\n")
    print("| Manipulation | Cases | Fooled | Caught | Mean change, SD | By variant |")
    print("|---|---|---|---|---|---|")
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.manipulation].append(trial)
    for manipulation, group in groups.items():
        variants = defaultdict(list)
        for trial in group:
            variants[trial.variant].append((trial.fooled, trial.gain))
        by_variant = ("{:.1%} {:+.2f}".format(*np.mean(v, axis=0)) for v in variants.values())
        cells = (
            f"{np.mean([trial.fooled for trial in group]):.1%}",
            f"{np.mean([bool(trial.after.flags) for trial in group]):.1%}",
            f"{np.mean([trial.gain for trial in group]):+.2f}",
        )
        print("", manipulation, len(group), *cells, ", ".join(by_variant), "", sep=" | ")
