"""Whether errors cost and mending them pays: `python -m benchmarks.feedback SET [MODEL]`.

The top-ranked kind of error is mended by rule, as its notes say. An essay whose marks no rule here
can mend counts as one whose score did not rise.
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import islice
from operator import itemgetter
from statistics import correlation, fmean
from typing import NamedTuple

from benchmarks.errors import PLANTED, swap
from benchmarks.held_out import prompts_of
from essaymark import Essay, Scorer
from essaymark.records.results import Result
from tests.model.mending import mended, top_error
from tests.public_data import sample_rows

ESSAYS = 100
ESSAYS_PER_KIND, DEEP_ESSAYS_PER_KIND, ERRORS_PER_ESSAY = 50, 5, 3
SPOILERS = PLANTED | {
    "apostrophe": (r"(?<=[a-z]n)'(?=t\b)|(?<=hat)'(?=s\b)", ""),
    "compound": (r"\b(with|through|some|every|any|them|your)(out|thing|selves|self)\b", r"\1 \2"),
    "doubled_word": (r"\b(the|to|and|of)\b", r"\1 \1"),
    "pronoun": swap("themselves>theirselves himself>hisself ourselves>ourselfs"),
    "comparison": (r"(?<!more )\b(better|easier|harder|faster|safer|worse)\b", r"more \1"),
    "double_negative": (r"((?:n't|never) [a-z]+) any(thing|body|where|)\b", r"\1 no\2"),
    "word_form": swap("advice>advices information>informations children>childrens"),
}


class Change(NamedTuple):
    points: float
    planted: int
    marks: int
    """How many more there are than before."""


def spoilt(text: str, kind: str) -> tuple[str, int]:
    """The text, and how many errors were planted in it."""
    pattern, spoil = SPOILERS[kind]
    matches = list(re.finditer(pattern, text))
    chosen = random.Random(text).sample(matches, min(ERRORS_PER_ESSAY, len(matches)))
    for match in sorted(chosen, key=re.Match.start, reverse=True):
        wrong = spoil(match) if callable(spoil) else match.expand(spoil)
        text = text[: match.start()] + wrong + text[match.end() :]
    return text, len(chosen)


class Trial:
    """Essays as they were written, each scored once, to set changed versions against."""

    def __init__(self, scorer: Scorer, essays: Sequence[Essay]) -> None:
        self.scorer, self.essays = scorer, essays
        self.before = cache(lambda essay: scorer.score([essay])[0])

    def after(self, essay: Essay, text: str) -> tuple[Result, float]:
        [result] = self.scorer.score([Essay(essay.essay_id, text, essay.prompt_id)])
        return result, (result.raw_score or 0) - (self.before(essay).raw_score or 0)


def report_mending(trial: Trial) -> None:
    kinds: Counter[str] = Counter()
    gains, expected = [], []
    steps = ((essay, step) for essay in trial.essays if (step := top_error(trial.before(essay))))
    for essay, step in islice(steps, ESSAYS):
        errors = [error for error in trial.before(essay).errors if error.code == step.code]
        text = mended(essay.text, errors, trial.scorer)
        gains.append(trial.after(essay, text)[1])
        expected.append(step.points or 0)
        outcome = "not mended" if text == essay.text else "rose" if gains[-1] > 0 else "did not"
        kinds[f"{step.code} {outcome}"] += 1
    print(f"Mended, the score rose in {sum(gain > 0 for gain in gains)} of {len(gains)} essays.")
    print(f"Mean gain {fmean(gains):.3f}, expected {fmean(expected):.3f}", end=", ")
    print(f"correlation {correlation(gains, expected):.2f}\n{dict(kinds.most_common())}")


def report_spoiling(trial: Trial) -> None:
    print("\n| Planted | Mean change | Rose | With a new mark | With a mark for each |")
    everything = []
    per_kind = DEEP_ESSAYS_PER_KIND if trial.scorer.model.deep else ESSAYS_PER_KIND
    for kind in SPOILERS:
        versions = ((essay, *spoilt(essay.text, kind)) for essay in trial.essays)
        changes = []
        for essay, text, planted in islice(filter(itemgetter(2), versions), per_kind):
            result, points = trial.after(essay, text)
            marks = len(result.errors) - len(trial.before(essay).errors)
            changes.append(Change(points, planted, marks))
        everything += changes
        _print_changes(kind, changes)
    _print_changes("all", everything)


def _print_changes(kind: str, changes: Sequence[Change]) -> None:
    marked = [each for each in changes if each.marks > 0]
    groups = changes, marked, [each for each in marked if each.marks >= each.planted]
    rose = (f"{sum(each.points > 0 for each in group)} of {len(group)}" for group in groups)
    print("", kind, f"{fmean([each.points for each in changes] or [0]):+.3f}", *rose, "", sep=" | ")


def main(name: str, model: str | None = None) -> None:
    prompts = prompts_of(name)
    rows = sample_rows(name, 7 * ESSAYS, seed=1)
    essays = [Essay(r["essay_id"], r["text"], r["prompt_id"] if prompts else None) for r in rows]
    trial = Trial(Scorer(model, prompts=prompts or None), essays)
    report_mending(trial)
    report_spoiling(trial)


if __name__ == "__main__":
    main(*sys.argv[1:])
