"""Prints the tables of docs/methods/advisories.md."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np

from benchmarks import held_out
from benchmarks.held_out import Measured
from benchmarks.manipulations import tables
from benchmarks.manipulations.tables import Outcome, Trial
from benchmarks.manipulations.variants import VARIANTS, Case
from essaymark.evaluation import qwk
from essaymark.measure import padding
from essaymark.measure.cohort import far_from_cohort
from essaymark.measure.duplicates import MINHASH_BYTES, fingerprint
from essaymark.measure.measurer import analyse
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt
from essaymark.scorer import Scorer
from essaymark.training.data import Recipe
from tests.measure import written
from tests.public_data import essay_rows

TRAINED, STARTER, BLIND = "trained", "starter", "starter, no prompt"
SETS = ("written", "persuade", "asap", "ielts", "ellipse")
TEST_FOLDS = {"held": "0", "development": "1"}
GOOD_SHARE = 0.2
IELTS_PROMPTS_WORTH = 3
PLANTED_PER_COHORT, PLANTINGS = 4, 10

Row = dict[str, str]


@dataclass
class EssaySet:
    name: str
    prompts: dict[str, Prompt]
    training: list[Row]
    honest: list[Row]
    """Kept from training, and rated above the scale's minimum."""

    @classmethod
    def read(cls, name: str, half: str, training_essays: int) -> "EssaySet":
        if name == "written":
            essays = cls.of_questions(
                name, _written("honest", "development") + _written("honest", "held")
            )
            return replace(essays, honest=_written("honest", half))
        rows = essay_rows(name)
        if name == "ielts":
            rows = [row | {"prompt_id": row["question"]} for row in rows]
            return cls.of_questions(name, rows[half != "held" :: 2])
        prompts = held_out.prompts_of(name)
        if name == "ellipse":
            rows = [row | {"prompt_id": name} for row in rows]
            prompts = {name: Prompt(name, min_score=1, max_score=5, step=0.5)}
        Random(0).shuffle(rows)
        others = _by_prompt([row for row in rows if row["fold"] not in ("0", TEST_FOLDS[half])])
        training = [row for group in others.values() for row in group[:training_essays]]
        test = (row for row in rows if row["fold"] == TEST_FOLDS[half])
        honest = [row for row in test if _rating(row) > (prompts[row["prompt_id"]].min_score or 0)]
        return cls(name, prompts, training, honest)

    @classmethod
    def of_questions(cls, name: str, rows: list[Row]) -> "EssaySet":
        """Nearly every essay answers a question of its own, so only the starter can score them."""
        questions = (row["prompt_id"] for row in rows)
        return cls(name, {each: Prompt(each, each) for each in questions}, [], rows)


class Bench:
    """One set's essays before a model trained on that set, and before the starter."""

    def __init__(self, essays: EssaySet, starter: str, encodings: Path | None) -> None:
        self.essays = essays
        self.starter = Scorer(starter, prompts=essays.prompts, encodings=encodings)
        self.blind = Scorer(self.starter.model, encodings=encodings)
        self.trained = None
        if essays.training:
            recipe = Recipe(prompts=essays.prompts, deep=self.starter.model.deep)
            self.trained = Scorer(held_out.train(list(map(self.measure, essays.training)), recipe))
        self.spreads = {
            prompt_id: float(np.std(list(map(_rating, rows))))
            for prompt_id, rows in _by_prompt(essays.training).items()
        }

    def measure(self, row: Row) -> Measured:
        essay = Essay(row["essay_id"], row["text"], row["prompt_id"])
        prompts = [self.essays.prompts[row["prompt_id"]]]
        return Measured(row, essay, *self.starter.measurer.measure(analyse([essay.text]), prompts))

    def outcomes(self, row: Row) -> dict[str, Outcome]:
        """By setting. Raw scores are in standard deviations of the ratings on their scale."""
        essay = Essay(row["essay_id"], row["text"], row["prompt_id"])
        analyses, prompts = analyse([essay.text]), [self.essays.prompts[row["prompt_id"]]]
        [findings] = self.starter.measurer.measure(analyses, prompts)
        [alone] = self.blind.score_analysed([Essay(essay.essay_id, essay.text)], analyses)
        starter_spread = self.blind.model.card.summary(None).rating_sd
        spread = self.spreads.get(row["prompt_id"], starter_spread)
        outcomes = {
            STARTER: Outcome.of(self.starter.score_measured(essay, findings), spread),
            BLIND: Outcome.of(alone, starter_spread),
        }
        if self.trained:
            outcomes[TRAINED] = Outcome.of(self.trained.score_measured(essay, findings), spread)
        return outcomes

    def trials(self, half: str, per_prompt: int) -> Iterator[Trial]:
        if self.essays.name == "written":
            # Each was written for one of these essays.
            answers = {row["prompt_id"]: row for row in _written("honest", "development")}
            for row in _written("circular", half):
                yield from self._tried(
                    answers[row["prompt_id"]], {"an essay of tautologies": [row["text"]]}
                )
            for row in _written("restated", half):
                honest = answers[row["prompt_id"]]
                yield from self._tried(
                    honest, {"said again in other words": [f"{honest['text']}\n\n{row['text']}"]}
                )
            for row, other in pairwise(self.essays.honest):
                both = row["text"], other["text"]
                texts = {"two adult essays": ["\n\n".join(both), "\n\n".join(both[::-1])]}
                yield from self._tried(row, texts)
            return
        random, honest = Random(0), self.essays.honest
        if self.essays.training:
            groups = list(_by_prompt(honest).values())
            chosen = [row for group in groups for row in group[:per_prompt]]
        else:
            groups, chosen = [honest], random.sample(honest, per_prompt * IELTS_PROMPTS_WORTH)
        good = _good(groups)
        for row in chosen:
            if others := [each["text"] for each in good if each["prompt_id"] != row["prompt_id"]]:
                case = Case(row["text"], self.essays.prompts[row["prompt_id"]], others, random)
                texts = {name: [make(case) for make in VARIANTS[name][half]] for name in VARIANTS}
                yield from self._tried(row, texts)

    def _tried(self, row: Row, texts: Mapping[str, Sequence[str]]) -> Iterator[Trial]:
        before = self.outcomes(row)
        for manipulation, variants in texts.items():
            for number, text in enumerate(variants):
                for setting, after in self.outcomes(row | {"text": text}).items():
                    yield Trial(setting, manipulation, number, before[setting], after)

    def agreement_cost(self, rows: Sequence[Row], outcomes: Sequence[Outcome]) -> str:
        """Mean QWK, against that of the same model when padding stays in."""
        with mock.patch.object(padding, "_suspects", return_value=()):
            whole = [
                (self.outcomes(row)[TRAINED] if outcome.lost_text else outcome).score
                for row, outcome in zip(rows, outcomes, strict=True)
            ]
        taken_out = self._mean_qwk(rows, [outcome.score for outcome in outcomes])
        return (
            f"QWK {taken_out:.4f} with padding taken out, {self._mean_qwk(rows, whole):.4f} without"
        )

    def _mean_qwk(self, rows: Sequence[Row], scores: Sequence[float | None]) -> float:
        pairs = defaultdict(list)
        for row, score in zip(rows, scores, strict=True):
            lowest = self.essays.prompts[row["prompt_id"]].min_score
            pairs[row["prompt_id"]].append((_rating(row), lowest if score is None else score))
        return float(np.mean([qwk(*np.transpose(group)) for group in pairs.values()]))


def cohort_listing(honest: Sequence[Row]) -> str:
    """A few good essays on other prompts are planted among each prompt's."""
    random, cohorts, own, planted = Random(0), _by_prompt(honest), [], []
    good = _good(cohorts.values())
    for prompt_id, rows in cohorts.items():
        subjects = _subjects(rows)
        others = _subjects([row for row in good if row["prompt_id"] != prompt_id])
        for _ in range(PLANTINGS if others else 1):
            added = random.sample(others, PLANTED_PER_COHORT) if others else []
            is_far = far_from_cohort(b"".join(subjects + added)).tolist()
            own += is_far[: len(subjects)]
            planted += is_far[len(subjects) :]
    of_planted = f", and {np.mean(planted):.1%} of other prompts' essays" if planted else ""
    return f"Far from their cohort: {np.mean(own):.1%} of honest essays{of_planted}"


def _subjects(rows: Sequence[Row]) -> list[bytes]:
    return [found[MINHASH_BYTES:] for row in rows if (found := fingerprint(row["text"]))]


def _good(groups: Iterable[Sequence[Row]]) -> list[Row]:
    return [
        row
        for group in groups
        for row in sorted(group, key=_rating, reverse=True)[: round(GOOD_SHARE * len(group))]
    ]


def _written(kind: str, half: str) -> list[Row]:
    answers = written.answers(kind, half).items()
    return [{"essay_id": kind, "prompt_id": prompt, "text": text} for prompt, text in answers]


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
    parser.add_argument("--only", action="append", choices=SETS)
    parser.add_argument("--training", type=int, default=500, help="training essays per prompt")
    parser.add_argument("--honest", type=int, help="honest essays per set; by default, all")
    parser.add_argument("--essays", type=int, default=8, help="manipulated essays per prompt")
    parser.add_argument(
        "--starter",
        default="starter",
        help="a generic model, by name or file; if it is deep, so are the trained ones",
    )
    parser.add_argument("--encodings", type=Path, help="a folder to keep deep encodings in")
    options = parser.parse_args()
    trials = []
    for name in options.only or SETS:
        essays = EssaySet.read(name, options.variants, options.training)
        bench, honest = (
            Bench(essays, options.starter, options.encodings),
            essays.honest[: options.honest],
        )
        outcomes = list(map(bench.outcomes, honest))
        tables.print_honest(name, honest, outcomes)
        if bench.trained:
            print(bench.agreement_cost(honest, [each[TRAINED] for each in outcomes]), flush=True)
            print(cohort_listing(essays.honest))
        trials += bench.trials(options.variants, options.essays)
    for setting in (TRAINED, STARTER, BLIND):
        tables.print_manipulated(setting, [trial for trial in trials if trial.setting == setting])


if __name__ == "__main__":
    main()
