"""Whether the machine departs from the raters more for some writers than for others.

The three regressions are those of Loukina, Madnani & Zechner 2019, as in RSMTool.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from essaymark.errors import InputError
from essaymark.evaluation.figures import agreement_fields, measure
from essaymark.evaluation.records import Estimate, Group, Regression, Subgroups
from essaymark.evaluation.sample import Indices, Sample, Scores, point_indices
from essaymark.evaluation.statistics import Numbers, defined, ratio
from essaymark.records.prompts import MAX_SCALE_POINTS

MAX_GROUPS = 500
UNSTATED = -1


def subgroups(
    column: str,
    samples: Sequence[Sample],
    labels: Sequence[Sequence[str]],
    generator: np.random.Generator,
) -> Subgroups:
    """`labels` holds each essay's group, prompt by prompt; an empty label is no group."""
    sizes = Counter(label for prompt in labels for label in prompt)
    unstated = sizes.pop("", 0)
    if len(sizes) > MAX_GROUPS:
        raise InputError(
            f"Column {column!r} has {len(sizes):,} different values; subgroups are limited to "
            f"{MAX_GROUPS}. Choose a column that sorts writers into groups."
        )
    names = sorted(sizes, key=lambda name: (-sizes[name], name))
    code_of = {name: code for code, name in enumerate(names)} | {"": UNSTATED}
    codes = [np.array([code_of[label] for label in prompt], np.intp) for prompt in labels]
    all_codes = np.concatenate(codes)
    gaps = np.concatenate([_standardised_gaps(sample) for sample in samples], axis=1)
    groups = []
    for code, name in enumerate(names):
        members = [np.flatnonzero(prompt == code) for prompt in codes]
        fields = _agreement(samples, members, generator)
        groups.append(_group(name, fields, gaps[:, all_codes == code]))
    return Subgroups(column, tuple(groups), unstated, _regressions(samples, all_codes, names))


def _standardised_gaps(sample: Sample) -> Numbers:
    """Machine, rounded and second rater, each less the first rater, in z-scores of the prompt."""
    twice = np.isfinite(sample.ratings[1])
    raters = np.full(len(sample), np.nan)
    raters[twice] = _z(sample.ratings[1, twice]) - _z(sample.human[twice])
    human = _z(sample.human)
    return np.stack([_z(sample.machine) - human, _z(sample.rounded) - human, raters])


def _z(scores: Numbers) -> Numbers:
    if len(scores) < 2 or scores.min() == scores.max():
        return np.full(len(scores), np.nan)
    return (scores - scores.mean()) / scores.std(ddof=1)


def _agreement(
    samples: Sequence[Sample], members: Sequence[Indices], generator: np.random.Generator
) -> dict[str, Any]:
    """A group's essays from all prompts together, in SDs of each prompt's human scores.

    A mean of its figures by prompt would be biased wherever it has few essays on each.
    """
    wholes = [sample for sample, essays in zip(samples, members, strict=True) if len(essays)]
    parts = [s.select(essays) for s, essays in zip(samples, members, strict=True) if len(essays)]
    scores = Scores.pooled(
        [
            part.scores(
                float(whole.human.mean()), float(whole.human.std() or 1) if parts[1:] else 1
            )
            for part, whole in zip(parts, wholes, strict=True)
        ]
    )
    kappas = ("kappa", "rater_kappa", "drop_kappa") if len({p.scale for p in parts}) > 1 else ()
    withheld = dict.fromkeys(kappas, "the group's prompts have different scales")
    figures = measure(scores, generator)
    if len({bool(np.isfinite(whole.ratings[1]).any()) for whole in wholes}) > 1:
        mixed = [name for name in figures if name.startswith(("drop_", "prmse"))]
        withheld |= dict.fromkeys(mixed, "only some of the group's prompts have a second rater")
    return agreement_fields(figures, parts, withheld)


def _group(name: str, fields: dict[str, Any], gaps: Numbers) -> Group:
    from scipy.special import stdtrit

    for figure, values in zip(("dsm", "dsm_rounded", "rater_dsm"), gaps, strict=True):
        known = values[np.isfinite(values)]
        if len(known) < 2:
            fields[figure] = None
            alike = "rater_r" if figure == "rater_dsm" else "r"
            fields["undefined"][figure] = fields["undefined"].get(alike, "the scores do not vary")
            continue
        fields[figure] = mean = float(known.mean())
        margin = float(stdtrit(len(known) - 1, 0.975) * known.std(ddof=1) / len(known) ** 0.5)
        fields["intervals"][figure] = (mean - margin, mean + margin)
    return Group(name=name, **fields)


def _regressions(
    samples: Sequence[Sample], codes: Indices, names: Sequence[str]
) -> tuple[Regression, ...]:
    """With several prompts, errors are in SDs of each prompt's raters, and prompt is held equal."""
    error = np.concatenate(
        [ratio(s.machine - s.human, s.human.std() if len(samples) > 1 else 1) for s in samples]
    )
    prompt = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    point = np.concatenate([point_indices(sample.human, sample.scale) for sample in samples])
    used = (codes != UNSTATED) & np.isfinite(error)
    return tuple(
        _group_effect(name, outcome[used], codes[used], strata[used], names)
        for name, outcome, strata in (
            ("overall_score_accuracy", error**2, prompt),
            ("overall_score_difference", error, prompt),
            ("conditional_score_difference", error, prompt * MAX_SCALE_POINTS + point),
        )
    )


def _group_effect(
    name: str, outcome: Numbers, group: Indices, strata: Indices, names: Sequence[str]
) -> Regression:
    """Least squares of the outcome on group and stratum, against stratum alone.

    Strata are absorbed by taking out their means, which leaves an equation for each group.
    """
    from scipy.special import fdtrc, stdtr, stdtrit

    if len(np.unique(group)) < 2:
        return Regression(name, None, None, reason="there are fewer than two groups")
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    residual = outcome - (np.bincount(stratum, outcome) / sizes)[stratum]
    cells = np.zeros((len(names), len(sizes)))
    np.add.at(cells, (group, stratum), 1)
    # The first group, which is the largest, is the base.
    normal = (np.diag(cells.sum(axis=1)) - (cells / sizes) @ cells.T)[1:, 1:]
    totals = np.bincount(group, residual, len(names))[1:]
    eigenvalues, vectors = np.linalg.eigh(normal)
    kept = eigenvalues > 1e-8
    inverse = (vectors[:, kept] / eigenvalues[kept]) @ vectors[:, kept].T
    effects = inverse @ totals

    added, null_freedom = int(kept.sum()), len(outcome) - len(sizes)
    freedom = null_freedom - added
    null_squares = float(residual @ residual)
    squares = null_squares - float(effects @ totals)
    if not added or freedom < 1 or squares < 1e-12:
        return Regression(name, None, None, reason="too few essays, or too little error, to fit")
    variance = squares / freedom
    r2 = (null_squares / null_freedom - variance) / float(outcome.var(ddof=1))
    p = fdtrc(added, freedom, max(null_squares - squares, 0) / added / variance)

    errors = np.sqrt(np.diag(inverse) * variance)
    margins = stdtrit(freedom, 0.975) * errors
    # A group that shares no stratum with the base cannot be compared with it.
    comparable = np.abs(vectors[:, ~kept]).sum(axis=1) < 1e-6
    estimates = tuple(
        Estimate(
            names[index + 1],
            float(effects[index]),
            float(effects[index] - margins[index]),
            float(effects[index] + margins[index]),
            float(2 * stdtr(freedom, -abs(effects[index] / errors[index]))),
        )
        for index in np.flatnonzero(comparable).tolist()
    )
    return Regression(name, r2, defined(p), names[0], estimates)
