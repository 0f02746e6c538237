"""What sending the least certain essays to a person buys over a random choice, on ASAP.

Each prompt is an administration, and each essay is scored by a model that has not seen it.

`placements` cuts each prompt at its median resolved score, and counts the essays that the machine
puts on the wrong side. `scores` trains on the first rater, who stands for the person whom the queue
calls. The second, whom neither has seen, is the judge.
"""

from collections.abc import Iterator, Sequence
from statistics import median_high

import click
import numpy as np
from msgspec.structs import replace

from benchmarks import held_out
from benchmarks.held_out import Measured
from essaymark.evaluation import qwk
from essaymark.records.prompts import Level, Prompt
from essaymark.records.results import Result
from essaymark.service.review.standing import Outcome
from essaymark.training.data import Recipe
from essaymark_cli.console import print_table

PLACEMENT_SHARE = 0.2
SHARES = (0.1, 0.25)
RANDOM_DRAWS = 200

Scored = list[tuple[dict[str, str], Result]]


def held_out_results(essays: Sequence[Measured], prompt: Prompt, column: str) -> Scored:
    """The rows and results of the prompt's essays that the machine scores."""
    own = [each for each in essays if each.essay.prompt_id == prompt.prompt_id]
    scored = []
    for training, test in held_out.fold_splits("asap", own):
        model = held_out.train(training, Recipe(prompts={prompt.prompt_id: prompt}), column)
        scored += zip((each.row for each in test), held_out.score(test, model), strict=True)
    return [(row, result) for row, result in scored if result.status == "scored"]


def least_certain_first(doubts: Sequence[float | None]) -> np.ndarray:
    return np.argsort(-np.array(doubts, float), kind="stable")


def placements(essays: Sequence[Measured]) -> None:
    rows, totals = [], np.zeros(4)
    for prompt_id, prompt in held_out.prompts_of("asap").items():
        cut = median_high(float(e.row["score"]) for e in essays if e.essay.prompt_id == prompt_id)
        scored = held_out_results(essays, replace(prompt, levels=(Level("upper", cut),)), "score")
        wrong = np.array([(float(row["score"]) >= cut) != bool(r.level) for row, r in scored])
        sent = int(PLACEMENT_SHARE * len(scored))
        by_queue = least_certain_first([Outcome.of(result).uncertainty for _, result in scored])
        without_levels = least_certain_first([result.uncertainty for _, result in scored])
        # A random choice catches, on average, the share of wrong placements that it sends.
        counts = np.array(
            [
                *(wrong.sum(), wrong.sum() * sent / len(scored)),
                *(wrong[order[:sent]].sum() for order in (without_levels, by_queue)),
            ]
        )
        totals += counts
        rows.append([prompt_id, cut, *_placement_cells(counts)])
    headings = ("prompt", "cut", "wrong", "at random", "by score", "by level", "times random")
    print_table(headings, [*rows, ["all", None, *_placement_cells(totals)]])


def _placement_cells(counts: np.ndarray) -> list[float]:
    return [*map(round, counts.tolist()), round(float(counts[3] / counts[1]), 2)]


def scores(essays: Sequence[Measured]) -> None:
    # Without the stated scale, which on three prompts is that of a sum of ratings.
    prompts = [
        held_out_results(essays, Prompt(prompt_id, stated.text, stated.source_text), "rater1")
        for prompt_id, stated in held_out.prompts_of("asap").items()
    ]
    generator = np.random.default_rng(0)

    def row(share: float, choice: str) -> list[object]:
        figures = [
            each for scored in prompts for each in _figures(scored, share, choice, generator)
        ]
        agreement, exact, caught = np.mean(figures, axis=0)
        return [f"{share:.0%}", choice, round(agreement, 3), round(exact, 1), round(caught, 1)]

    chosen = [(share, choice) for share in SHARES for choice in ("at random", "least certain")]
    headings = ("sent", "chosen", "QWK", "exact %", "clear errors caught %")
    print_table(headings, [row(*each) for each in [(0, ""), *chosen, (1, "")]])


def _figures(
    scored: Scored, share: float, choice: str, generator: np.random.Generator
) -> Iterator[list[float]]:
    machine = np.array([result.score for _, result in scored], float)
    person, judge = (
        np.array([float(row[name]) for row, _ in scored]) for name in ("rater1", "rater2")
    )
    disputed = (person == judge) & (machine != person)
    orders = (
        [generator.permutation(len(scored)) for _ in range(RANDOM_DRAWS)]
        if choice == "at random"
        else [least_certain_first([result.uncertainty for _, result in scored])]
    )
    for order in orders:
        sent, final = order[: int(share * len(scored))], machine.copy()
        final[sent] = person[sent]
        exact, caught = np.mean(final == judge), disputed[sent].sum() / disputed.sum()
        yield [qwk(judge, final) or 0, 100 * float(exact), 100 * caught]


@click.command(help=__doc__)
@click.argument("part", required=False, type=click.Choice(["placements", "scores"]))
def main(part: str | None) -> None:
    essays = held_out.measure_set("asap")
    for report in (placements, scores):
        if part in (None, report.__name__):
            report(essays)


if __name__ == "__main__":
    main()
