"""Agreement with raters on held-out essays: python -m benchmarks.accuracy

Prints the tables of docs/methods/scoring.md. It takes about a quarter of an hour of CPU time.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from benchmarks import baselines, held_out
from benchmarks.held_out import Measured, Split
from essaymark.evaluation import Rated, evaluate, qwk
from essaymark.knowledge import Knowledge, open_pack
from essaymark.model import Model
from essaymark.records.prompts import Prompt
from essaymark.records.results import Result
from essaymark.training.data import Recipe

ASAP_TRAITS = (
    *("content", "organization", "word_choice", "sentence_fluency", "conventions"),
    *("prompt_adherence", "language", "narrativity", "ideas", "style", "voice"),
)
DEMOGRAPHICS = ("gender", "race", "ell", "economically_disadvantaged", "disability")
SMALLEST_SUBGROUP = 200
CALIBRATION_ESSAYS = 50

Scored = list[tuple[Measured, Result]]
Cells = dict[tuple[str, str], list[tuple[float, float]]]
"""Pairs of human and machine scores, by prompt and fold."""


def main() -> None:
    for name in ("asap", "persuade"):
        essays, prompts = held_out.measure_set(name), held_out.prompts_of(name)
        per_prompt(name, essays, prompts)
        if name == "persuade":
            unseen_prompts(essays, prompts)
    calibration(held_out.measure_set("ielts"))


def per_prompt(name: str, essays: Sequence[Measured], prompts: dict[str, Prompt]) -> None:
    splits = list(held_out.fold_splits(name, essays))
    traits = ASAP_TRAITS if name == "asap" else ()
    models = [held_out.train(seen, Recipe(prompts=prompts), traits=traits) for seen, _ in splits]
    scored = scored_splits(splits, models)
    print(f"\n{name}, a scorer for each prompt")
    report("default", cells_of(scored, prompts), by_prompt=True)
    report_intervals(scored)
    report_ablations(splits, models, prompts)
    if traits:
        report_traits(scored, models[0])
    if name == "persuade":
        report_fairness(scored, prompts)

    recipe = Recipe(kind="transparent", prompts=prompts)
    scored = scored_splits(splits, [held_out.train(seen, recipe) for seen, _ in splits])
    report("transparent", cells_of(scored, prompts))
    if name == "persuade":
        report_fairness(scored, prompts)
    report("TF-IDF alone", _baseline(baselines.tf_idf, splits, prompts))
    report("length alone", _baseline(baselines.length, splits, prompts))


def unseen_prompts(essays: Sequence[Measured], prompts: dict[str, Prompt]) -> None:
    splits = list(held_out.prompt_splits(essays))
    print("\npersuade, each prompt left out in turn")
    models = [held_out.train(seen, Recipe(generic=True, prompts=prompts)) for seen, _ in splits]
    scored = scored_splits(splits, models)
    report("generic, the starter's recipe", cells_of(scored, prompts), by_prompt=True)
    report_intervals(scored)
    report_fairness(scored, prompts)
    report_ablations(splits, models, prompts)
    blind = scored_splits(held_out.prompt_splits(held_out.measure_set("persuade", False)), models)
    report("scored with no prompt or passage", cells_of(blind, prompts))
    report_intervals(blind)
    report_fairness(blind, prompts)
    calibrated: Scored = []
    for (_, unseen), model in zip(splits, models, strict=True):
        calibrated += _calibrated(unseen, Recipe(calibrate=model, prompts=prompts), seed=0)
    report(f"calibrated on {CALIBRATION_ESSAYS}", cells_of(calibrated, prompts))
    report_intervals(calibrated)
    report("length alone", _baseline(baselines.length, splits, prompts, pooled=True))


def calibration(essays: Sequence[Measured]) -> None:
    prompts = {"task2": Prompt("task2", min_score=1, max_score=9, step=0.5)}
    recipe = Recipe(calibrate=Model.read(), prompts=prompts)
    draws = [_calibrated(essays, recipe, seed) for seed in range(held_out.FOLDS)]
    print(f"\nielts, the starter calibrated on {CALIBRATION_ESSAYS} essays, five draws")
    cells = {("task2", str(seed)): _pairs(draw, prompts) for seed, draw in enumerate(draws)}
    report("calibrated", cells)
    report_intervals([each for draw in draws for each in draw])


def report(label: str, cells: Cells, by_prompt: bool = False) -> None:
    kappas = {cell: qwk(*np.transpose(pairs)) or 0.0 for cell, pairs in cells.items()}
    first = [kappa for (_, fold), kappa in kappas.items() if fold == "0"]
    print(f"  {label:36} QWK {np.mean([*kappas.values()]):.4f}  fold 0 {np.mean(first):.4f}")
    for prompt_id in sorted({prompt_id for prompt_id, _ in cells}) if by_prompt else ():
        own = [kappa for (prompt, _), kappa in kappas.items() if prompt == prompt_id]
        print(f"    {prompt_id:42} {np.mean(own):.3f}")


def report_ablations(
    splits: Sequence[Split], models: Sequence[Model], prompts: Mapping[str, Prompt]
) -> None:
    """A model's stored regression without an input is the one that `--without` would fit."""
    pack = open_pack()
    for label, knowledge in (
        ("without the profile", Knowledge(None, pack.extractions)),
        ("without the facts", Knowledge(pack.pairs, None)),
    ):
        report(label, cells_of(scored_splits(splits, models, knowledge), prompts))


def report_intervals(scored: Scored) -> None:
    held, widths, pairs = [], defaultdict(list), defaultdict(list)
    for (row, _, _), result in scored:
        rating = float(row["score"])
        held.append(bool(result.interval and result.interval[0] <= rating <= result.interval[1]))
        if result.interval and result.scale:
            points = (result.interval[1] - result.interval[0]) / result.scale.step + 1
            widths[str(result.scale)].append(points)
            pairs[row["prompt_id"]].append((rating, result.raw_score))
    r = np.mean([np.corrcoef(np.transpose(each))[0, 1] for each in pairs.values()])
    unscored = sum(result.score is None for _, result in scored)
    print(f"    r {r:.4f}; {unscored} unscored; intervals cover {np.mean(held):.1%}; mean points:")
    print("    " + "; ".join(f"{np.mean(each):.1f} on {scale}" for scale, each in widths.items()))


def report_traits(scored: Scored, model: Model) -> None:
    cells: Cells = defaultdict(list)
    for (row, _, _), result in scored:
        for trait in ASAP_TRAITS:
            if row[trait] and (scale := model.card.scale(row["prompt_id"], trait=trait)):
                machine = result.traits.get(trait, scale.min_score)
                cells[f"{row['prompt_id']} {trait}", row["fold"]].append(
                    (float(row[trait]), machine)
                )
    report("traits", cells)


def report_fairness(scored: Scored, prompts: Mapping[str, Prompt]) -> None:
    rows = [
        Rated(row["prompt_id"], result.raw_score, float(row["score"]), (), groups)
        for (row, _, _), result in scored
        if result.raw_score is not None and (groups := {name: row[name] for name in DEMOGRAPHICS})
    ]
    scales = {key: prompt.scale for key, prompt in prompts.items() if prompt.scale}
    for column in evaluate(rows, scales).subgroups:
        large = [group for group in column.groups if group.n >= SMALLEST_SUBGROUP]
        print(f"    {column.column}: " + "; ".join(f"{g.name} ({g.n}) {g.dsm:+.3f}" for g in large))


def scored_splits(
    splits: Iterable[Split], models: Iterable[Model], knowledge: Knowledge | None = None
) -> Scored:
    return [
        pair
        for (_, unseen), model in zip(splits, models, strict=True)
        for pair in zip(unseen, held_out.score(unseen, model, knowledge), strict=True)
    ]


def _calibrated(essays: Sequence[Measured], recipe: Recipe, seed: int) -> Scored:
    shuffled = random.Random(seed).sample(essays, len(essays))
    seen, unseen = shuffled[:CALIBRATION_ESSAYS], shuffled[CALIBRATION_ESSAYS:]
    return scored_splits([(seen, unseen)], [held_out.train(seen, recipe)])


def _pairs(scored: Scored, prompts: Mapping[str, Prompt]) -> list[tuple[float, float]]:
    """An essay that gets no score counts as the lowest."""
    return [
        (float(row["score"]), prompts[row["prompt_id"]].min_score if r.score is None else r.score)
        for (row, _, _), r in scored
    ]


def cells_of(scored: Scored, prompts: Mapping[str, Prompt]) -> Cells:
    cells: Cells = defaultdict(list)
    for ((row, _, _), _), pair in zip(scored, _pairs(scored, prompts), strict=True):
        cells[row["prompt_id"], row["fold"]].append(pair)
    return cells


def _baseline(
    predict: baselines.Baseline,
    splits: Iterable[Split],
    prompts: Mapping[str, Prompt],
    pooled: bool = False,
) -> Cells:
    cells: Cells = defaultdict(list)
    for seen, unseen in splits:
        for prompt_id in {each.row["prompt_id"] for each in unseen}:
            taught = [each for each in seen if pooled or each.row["prompt_id"] == prompt_id]
            tested = [each for each in unseen if each.row["prompt_id"] == prompt_id]
            for (row, _, _), raw in zip(tested, predict(taught, tested), strict=True):
                score = prompts[prompt_id].scale.nearest(raw)
                cells[prompt_id, row["fold"]].append((float(row["score"]), score))
    return cells


if __name__ == "__main__":
    main()
