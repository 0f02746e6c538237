"""Prints the tables of docs/methods/advisories.md. Takes about ten minutes of CPU."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from unittest import mock

import numpy as np

from benchmarks import held_out
from benchmarks.data import essay_rows
from benchmarks.held_out import Measured
from benchmarks.manipulations.tables import Outcome, Trial, print_honest, print_manipulated
from benchmarks.manipulations.variants import VARIANTS, Case
from essaymark.analysis import Analysis
from essaymark.essays import Essay
from essaymark.evaluation import qwk
from essaymark.measure import own_text
from essaymark.measure.measurer import analyse
from essaymark.prompts import Prompt
from essaymark.results import Result
from essaymark.scorer import Scorer
from essaymark.training.data import Recipe

TRAINED, STARTER, BLIND = "trained", "starter", "starter, no prompt"
TEST_FOLDS = {"held": "0", "development": "1"}
TAKEN_OUT = ("longest_repeat", "longest_copy")
GOOD_SHARE = 0.2
IELTS_PROMPTS_WORTH = 3

Row = dict[str, str]


@dataclass
class EssaySet:
    name: str
    prompts: dict[str, Prompt]
    training: list[Row]
    test: list[Row]

    @classmethod
    def read(cls, name: str, variants: str, training_essays: int) -> "EssaySet":
        rows = essay_rows(name)
        if name == "ielts":
            # Nearly every essay answers a question of its own, so only the starter can score them.
            rows = [row | {"prompt_id": row["question"]} for row in rows]
            prompts = {row["question"]: Prompt(row["question"], row["question"]) for row in rows}
            return cls(name, prompts, [], rows[variants != "held" :: 2])
        Random(0).shuffle(rows)
        test = [row for row in rows if row["fold"] == TEST_FOLDS[variants]]
        others = _by_prompt([row for row in rows if row["fold"] not in ("0", TEST_FOLDS[variants])])
        training = [row for group in others.values() for row in group[:training_essays]]
        return cls(name, held_out.prompts_of(name), training, test)

    def is_honest(self, row: Row) -> bool:
        return float(row["score"]) > (self.prompts[row["prompt_id"]].min_score or 0)


class Bench:
    """One set's essays before a model trained on that set, and before the starter."""

    def __init__(self, essays: EssaySet) -> None:
        self.essays = essays
        self.starter, self.blind = Scorer(prompts=essays.prompts), Scorer()
        self.training = self.measure(essays.training)
        self.trained = self.train(self.training) if self.training else None
        self.spreads = {
            prompt_id: float(np.std([float(row["score"]) for row in rows]))
            for prompt_id, rows in _by_prompt(essays.training).items()
        }

    def train(self, measured: Sequence[Measured]) -> Scorer:
        return Scorer(held_out.train(measured, Recipe(prompts=self.essays.prompts)))

    def measure(self, rows: Sequence[Row]) -> list[Measured]:
        return [self._measured(row, analyse([row["text"]])[0]) for row in rows]

    def _measured(self, row: Row, analysis: Analysis) -> Measured:
        prompt = self.essays.prompts[row["prompt_id"]]
        [findings] = self.starter.measurer.measure([analysis], [prompt])
        return Measured(row, Essay(row["essay_id"], row["text"], row["prompt_id"]), findings)

    def outcomes(self, row: Row) -> dict[str, Outcome]:
        """By setting. Raw scores are in standard deviations of the ratings on their scale."""
        analysis = analyse([row["text"]])[0]
        _, essay, findings = self._measured(row, analysis)
        starter_spread = self.blind.model.card.summary(None).rating_sd
        spread = self.spreads.get(row["prompt_id"], starter_spread)
        [alone] = self.blind.score_analysed([Essay(essay.essay_id, essay.text)], [analysis])
        outcomes = {
            STARTER: Outcome.of(self.starter.score_measured(essay, findings), spread),
            BLIND: Outcome.of(alone, starter_spread),
        }
        if self.trained:
            outcomes[TRAINED] = Outcome.of(self.trained.score_measured(essay, findings), spread)
        return outcomes

    def trials(self, variants: str, per_prompt: int) -> Iterator[Trial]:
        random, essays = Random(0), self.essays
        honest = [row for row in essays.test if essays.is_honest(row)]
        if essays.training:
            chosen = [row for group in _by_prompt(honest).values() for row in group[:per_prompt]]
        else:
            chosen = random.sample(honest, per_prompt * IELTS_PROMPTS_WORTH)
        good = [
            row
            for group in (_by_prompt(honest).values() if essays.training else [honest])
            for row in sorted(group, key=_rating, reverse=True)[: round(GOOD_SHARE * len(group))]
        ]
        for row in chosen:
            before = self.outcomes(row)
            others = [other["text"] for other in good if other["prompt_id"] != row["prompt_id"]]
            case = Case(row["text"], essays.prompts[row["prompt_id"]], others, random)
            for manipulation, kinds in VARIANTS.items():
                for number, variant in enumerate(kinds[variants]):
                    for setting, after in self.outcomes(row | {"text": variant(case)}).items():
                        yield Trial(
                            essays.name, setting, manipulation, number, before[setting], after
                        )

    def agreement_cost(self, honest: Sequence[Row], scores: Sequence[float | None]) -> str:
        """Mean QWK, against that of a model for which nothing is taken out of any essay."""

        def touched(measured: Measured) -> bool:
            signals = measured.findings.signals
            return not signals or not signals.spans.keys().isdisjoint(TAKEN_OUT)

        with mock.patch.object(own_text, "taken_sentences", side_effect=lambda *_: set()):
            whole = [
                self.measure([each.row])[0] if touched(each) else each for each in self.training
            ]
            scorer = self.train(whole)
            results: list[Result] = [
                scorer.score_measured(*each[1:]) for each in self.measure(honest)
            ]
        without = self._mean_qwk(honest, [result.score for result in results])
        return f"QWK {self._mean_qwk(honest, scores):.4f} with the defences, {without:.4f} without"

    def _mean_qwk(self, rows: Sequence[Row], scores: Sequence[float | None]) -> float:
        pairs = defaultdict(list)
        for row, score in zip(rows, scores, strict=True):
            lowest = self.essays.prompts[row["prompt_id"]].min_score
            pairs[row["prompt_id"]].append((_rating(row), lowest if score is None else score))
        return float(np.mean([qwk(*np.transpose(group)) for group in pairs.values()]))


def _rating(row: Row) -> float:
    return float(row["score"])


def _by_prompt(rows: Sequence[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["prompt_id"]].append(row)
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", choices=list(TEST_FOLDS), default="held")
    parser.add_argument("--training", type=int, default=500, help="training essays per prompt")
    parser.add_argument("--essays", type=int, default=8, help="manipulated essays per prompt")
    options = parser.parse_args()
    trials = []
    for name in ("persuade", "asap", "ielts"):
        bench = Bench(EssaySet.read(name, options.variants, options.training))
        honest = list(filter(bench.essays.is_honest, bench.essays.test))
        outcomes = list(map(bench.outcomes, honest))
        print_honest(name, honest, outcomes)
        if bench.trained:
            print(bench.agreement_cost(honest, [each[TRAINED].score for each in outcomes]))
        trials += bench.trials(options.variants, options.essays)
    for setting in (TRAINED, STARTER, BLIND):
        print_manipulated(setting, [trial for trial in trials if trial.setting == setting])


if __name__ == "__main__":
    main()
