"""What sending the least certain essays to a person buys over a random choice, on ASAP.

Each prompt is an administration. A model is trained on the first rater's scores, and predicts each
essay out of fold. The first rater stands for the person whom the queue calls. The second, whom
neither has seen, is the judge.
"""

from collections.abc import Iterator
from typing import NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

from benchmarks.data import essay_rows, shared_data
from essaymark.cores import available_cores
from essaymark.essays import Essay
from essaymark.evaluation import qwk
from essaymark.model.card import SCORE
from essaymark.prompts import Prompt, read_prompts
from essaymark.training.data import RatedEssay, RatedFile, Recipe
from essaymark.training.trainer import Trainer
from essaymark_cli.console import print_table

SHARES = (0.1, 0.25)
RANDOM_DRAWS = 200

Numbers = NDArray[np.float64]


class Administration(NamedTuple):
    machine: Numbers
    uncertainty: Numbers
    person: Numbers
    judge: Numbers

    def figures(self, sent: NDArray[np.intp]) -> list[float]:
        final = self.machine.copy()
        final[sent] = self.person[sent]
        disputed = (self.person == self.judge) & (self.machine != self.person)
        return [
            qwk(self.judge, final) or 0,
            100 * float(np.mean(final == self.judge)),
            100 * disputed[sent].sum() / disputed.sum(),
        ]


def administrations() -> Iterator[Administration]:
    rows = essay_rows("asap")
    for prompt_id, stated in read_prompts(shared_data() / "essays" / "asap_prompts.json").items():
        # Without the stated scale, which on three prompts is that of a sum of ratings.
        prompt = Prompt(prompt_id, stated.text, stated.source_text)
        rated = [
            RatedEssay(
                Essay(row["essay_id"], row["text"], prompt_id),
                {SCORE: float(row["rater1"])},
                second_rating=float(row["rater2"]),
            )
            for row in rows
            if row["prompt_id"] == prompt_id
        ]
        trainer = Trainer(Recipe(prompts={prompt_id: prompt}))
        (taught,) = trainer.train(RatedFile(rated, []), available_cores()).taught
        scale, raw_scores = taught.lesson.scale(SCORE), taught.raw_scores[SCORE]
        yield Administration(
            np.array([scale.nearest(raw) for raw in raw_scores], float),
            np.array([taught.scorer.scatter.interval(raw, scale)[1] for raw in raw_scores]),
            taught.lesson.ratings(SCORE),
            np.array([example.rated.second_rating for example in taught.lesson.examples]),
        )


def compare(prompts: list[Administration]) -> Iterator[list[object]]:
    generator = np.random.default_rng(0)

    def row(share: float, choice: str) -> list[object]:
        figures = []
        for each in prompts:
            essays = len(each.machine)
            orders = (
                [generator.permutation(essays) for _ in range(RANDOM_DRAWS)]
                if choice == "at random"
                else [np.argsort(-each.uncertainty, kind="stable")]
            )
            figures += [each.figures(order[: int(share * essays)]) for order in orders]
        agreement, exact, caught = np.mean(figures, axis=0)
        return [f"{share:.0%}", choice, round(agreement, 3), round(exact, 1), round(caught, 1)]

    yield row(0, "")
    for share in SHARES:
        yield row(share, "at random")
        yield row(share, "least certain")
    yield row(1, "")


@click.command(help=__doc__)
def main() -> None:
    headings = ("sent", "chosen", "QWK", "exact %", "clear errors caught %")
    print_table(headings, compare(list(administrations())))


if __name__ == "__main__":
    main()
