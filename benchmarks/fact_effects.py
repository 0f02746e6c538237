"""What verdicts do to scores: `python -m benchmarks.fact_effects [SET:PROMPT]...`.

First, whether a misstatement outscores the true statement in a real essay. Then, for each prompt
such as `asap:6`, five-fold agreement with and without the feature `faithful_use`.
"""

import sys

import numpy as np

from benchmarks import held_out
from benchmarks.claims import SET_ASIDE, statements
from essaymark.measure.features import feature_columns
from essaymark.records.essays import Essay
from essaymark.scorer import Scorer
from essaymark.training.data import Recipe
from tests.public_data import essay_rows


def misstatements() -> None:
    scorer = Scorer(prompts=held_out.prompts_of("persuade") | held_out.prompts_of("asap"))
    rows = [row for name in ("persuade", "asap") for row in essay_rows(name)]
    hosts = {key: iter([r["text"] for r in rows if r["prompt_id"] == key]) for key in SET_ASIDE}
    gains: dict[bool, list[float]] = {True: [], False: []}
    for prompt, pair in statements(held_out=True):
        if len(pair) == 2:
            first, _, rest = next(hosts[prompt]).partition(". ")
            essays = [Essay("1", f"{first}. {each} {rest}", prompt) for each in pair]
            true, false = scorer.score(essays)
            if true.raw_score and false.raw_score:
                # The host essay may have a conflict of its own.
                found = [sum(bool(c.conflict) for c in r.facts.claims) for r in (true, false)]
                gains[found[1] > found[0]].append(false.raw_score - true.raw_score)
    for is_found, each in gains.items():
        print(
            f"{len(each)} misstatements {'found' if is_found else 'missed'}: mean gain "
            f"{np.mean(each):+.3f}, largest {max(each):+.3f}, {sum(g > 0 for g in each)} gained"
        )


def feature(name: str, prompt: str) -> None:
    prompts, column = held_out.prompts_of(name), feature_columns()["faithful_use"]
    rows = [row for row in essay_rows(name) if row["prompt_id"] == prompt]
    scorer = Scorer(prompts=prompts)
    analyses = scorer.analyse([row["text"] for row in rows])
    found = scorer.measurer.measure(analyses, [prompts[prompt]] * len(rows))
    essays = [
        held_out.Measured(row, Essay(row["essay_id"], row["text"], prompt), findings)
        for row, findings in zip(rows, found, strict=True)
        if findings.measurement
    ]
    values = [essay.findings.measurement.values for essay in essays]
    ratings = [float(essay.row["score"]) for essay in essays]
    print(f"{name} {prompt}: r {np.corrcoef([v[column] for v in values], ratings)[0, 1]:.2f}")
    for label in ("with", "without"):
        kappas = []
        for training, test in held_out.fold_splits(name, essays):
            results = held_out.score(test, held_out.train(training, Recipe(prompts=prompts)))
            pairs = [(float(e.row["score"]), r.score) for e, r in zip(test, results, strict=True)]
            human, machine = np.array([pair for pair in pairs if pair[1] is not None]).T
            spread = human.var() + machine.var() + (human.mean() - machine.mean()) ** 2
            kappas.append(2 * np.cov(human, machine, bias=True)[0, 1] / spread)
        print(f"  QWK {label} it: {np.mean(kappas):.4f}", flush=True)
        for each in values:
            each[column] = np.nan


if __name__ == "__main__":
    misstatements()
    for argument in sys.argv[1:]:
        feature(*argument.split(":"))
