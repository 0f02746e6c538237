"""From rated essays to an evaluation. Prompts are measured apart, each on its own scale."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from essaymark.errors import InputError
from essaymark.evaluation import verdict
from essaymark.evaluation.fairness import subgroups
from essaymark.evaluation.figures import SEED, Figures, agreement_fields, average, measure
from essaymark.evaluation.records import Evaluation, LevelAgreement, PromptAgreement, Rated
from essaymark.evaluation.sample import (
    Indices,
    Sample,
    point_indices,
    sample_of,
    scale_spanning,
    within,
)
from essaymark.evaluation.statistics import qwk
from essaymark.records.prompts import Level, Scale, usual_spellings

MAX_PROMPTS = 1000
LABELS_LISTED = 10


def evaluate(
    rows: Iterable[Rated],
    scales: Mapping[str | None, Scale] | None = None,
    left_out: Mapping[str, int] | None = None,
    levels: Mapping[str | None, Sequence[Level]] | None = None,
    *,
    mean_is_fitted: bool = False,
) -> Evaluation:
    """`left_out` counts, by reason, rows that the caller could not use.

    `mean_is_fitted` says that the machine's scores were scaled to these very ratings.
    """
    scales, unused = scales or {}, Counter(left_out)
    by_prompt = _usable_by_prompt(rows, scales, unused)
    generator = np.random.default_rng(SEED)
    raters = 1 + max(len(row.others) for essays in by_prompt.values() for row in essays)
    samples, figures, prompts, notes = [], [], [], []
    for prompt_id, essays in by_prompt.items():
        stated = prompt_id in scales
        sample = sample_of(essays, scales[prompt_id] if stated else scale_spanning(essays), raters)
        where = "" if prompt_id is None else f"Prompt {prompt_id}: "
        notes += [where + note for note in _cautions(essays, sample)]
        if sample.raters_differ_in_scale():
            sample = sample.with_one_rater()
        samples.append(sample)
        figures.append(measure(sample.scores(float(sample.human.mean())), generator))
        agreement = _prompt_agreement(prompt_id, essays, sample, figures[-1], stated)
        if cuts := (levels or {}).get(prompt_id):
            agreement = replace(agreement, levels=_level_agreement(sample, cuts))
        prompts.append(agreement)
    notes += _overall_cautions(prompts)

    names = dict.fromkeys(
        name for essays in by_prompt.values() for row in essays for name in row.groups
    )
    columns = []
    for name in names:
        written = [
            [row.groups.get(name, "").strip() for row in each] for each in by_prompt.values()
        ]
        usual = usual_spellings(chain.from_iterable(written))
        labels = [[usual[label] for label in prompt] for prompt in written]
        columns.append(subgroups(name, samples, labels, generator))
        if merged := [
            f"{label!r} as {meant!r}" for label, meant in usual.items() if label != meant
        ]:
            listed = ", ".join(merged[:LABELS_LISTED]) + ", …" * (len(merged) > LABELS_LISTED)
            notes.append(f"Under {name}, case and spacing were ignored, counting {listed}.")
    checks = tuple(verdict.checks(prompts, columns, mean_is_fitted))
    fields = agreement_fields(average(figures), samples)
    return Evaluation(
        **fields,
        verdict=verdict.overall(checks),
        checks=checks,
        unchecked=verdict.unchecked(checks),
        rows=fields["n"] + unused.total(),
        left_out=dict((+unused).most_common()),
        notes=tuple(notes),
        prompts=tuple(prompts),
        subgroups=tuple(columns),
    )


def _usable_by_prompt(
    rows: Iterable[Rated], scales: Mapping[str | None, Scale], unused: Counter[str]
) -> dict[str | None, list[Rated]]:
    by_prompt = defaultdict(list)
    for row in rows:
        scale = scales.get(row.prompt_id)
        if not (math.isfinite(row.machine) and math.isfinite(row.human)):
            unused["a score is not a finite number"] += 1
        elif scale and not within(row.human, scale):
            unused[f"the human score is outside the scale of {scale}"] += 1
        else:
            by_prompt[row.prompt_id].append(row)
    if not by_prompt:
        reasons = "".join(f" In {n:,}, {reason}." for reason, n in unused.most_common(5))
        if "not a number" in reasons:
            reasons += " If those are levels, name them in a prompts file (--prompts)."
        raise InputError(f"No row has both a machine score and a human score.{reasons}")
    if len(by_prompt) > MAX_PROMPTS:
        raise InputError(
            f"There are {len(by_prompt):,} different prompts; the limit is {MAX_PROMPTS:,}. "
            "Is the prompt column the right one?"
        )
    return {prompt_id: by_prompt[prompt_id] for prompt_id in sorted(by_prompt, key=natural_order)}


def natural_order(prompt_id: str | None) -> tuple[str, str]:
    """Sorts prompt 2 before prompt 10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), prompt_id or ""), prompt_id or ""


def _cautions(rows: Sequence[Rated], sample: Sample) -> Iterator[str]:
    first, second = sample.ratings[:2, np.isfinite(sample.ratings[1])]
    given = sum(score is not None for row in rows for score in row.others)
    off_scale = given - int(np.isfinite(sample.ratings[1:]).sum())
    if sample.raters_differ_in_scale():
        yield (
            f"The two human scores average {first.mean():.1f} and {second.mean():.1f}, so they "
            "seem to be on different scales, as when one is a sum. The second was set aside."
        )
    elif off_scale:
        yield f"Further ratings outside the scale were set aside: {off_scale:,}."
    if len(second) >= verdict.MIN_ESSAYS_TO_PASS and (first == second).all():
        yield "The two human scores are identical on every essay. Are they independent ratings?"


def _overall_cautions(prompts: Sequence[PromptAgreement]) -> Iterator[str]:
    if not all(prompt.scale_stated for prompt in prompts):
        yield (
            "No scale was stated, so it was taken from the scores: none was trimmed or refused. "
            "State it with --min and --max, or --prompts."
        )
    for figure, name in (("qwk", "QWK"), ("r", "correlation"), ("prmse", "PRMSE")):
        having = sum(getattr(prompt, figure) is not None for prompt in prompts)
        if 0 < having < len(prompts):
            yield f"The mean {name} covers the {having} of {len(prompts)} prompts that have one."


def _prompt_agreement(
    prompt_id: str | None, rows: Sequence[Rated], sample: Sample, figures: Figures, stated: bool
) -> PromptAgreement:
    scale = sample.scale
    cells = point_indices(sample.human, scale), point_indices(sample.rounded, scale)
    return PromptAgreement(
        **agreement_fields(figures, [sample]),
        prompt_id=prompt_id,
        scale=scale,
        scale_stated=stated,
        trimmed=int((sample.machine != [row.machine for row in rows]).sum()),
        confusion=_confusion(*cells, len(scale.points)),
    )


def _level_agreement(sample: Sample, levels: Sequence[Level]) -> LevelAgreement:
    cuts = np.array([level.cut for level in levels]) - 1e-9
    names = [level.name for level in levels]
    if sample.scale.min_score < cuts[0]:
        cuts, names = np.r_[-np.inf, cuts], [f"below {names[0]}", *names]
    twice = np.isfinite(sample.ratings[1])
    human, machine, second = (
        np.searchsorted(cuts, scores) - 1
        for scores in (sample.human, sample.rounded, sample.ratings[1, twice])
    )
    return LevelAgreement(
        names=tuple(names),
        confusion=_confusion(human, machine, len(names)),
        exact=100 * float(np.mean(machine == human)),
        qwk=qwk(human, machine),
        too_high=int(np.sum(machine > human)),
        too_low=int(np.sum(machine < human)),
        rater_exact=100 * float(np.mean(second == human[twice])) if twice.any() else None,
    )


def _confusion(human: Indices, machine: Indices, size: int) -> list[list[int]]:
    cells = np.bincount(human * size + machine, minlength=size**2)
    return list(cells.reshape(size, size).tolist())
