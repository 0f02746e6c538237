"""The agreement and fairness report, as a page and as a folder of files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from markupsafe import Markup

from essaymark.evaluation import EvaluationReport, wording
from essaymark.evaluation.records import Agreement, Check, Evaluation, Spread, Weights
from essaymark.evaluation.verdict import LIMITS, overall
from essaymark.files import Cell
from essaymark.reports.templating import check_folder, render, write_folder

Record = dict[str, Cell]

_TABLES = [
    "checks",
    "agreement",
    "confusion",
    "levels",
    "subgroups",
    "fairness",
    "fairness_estimates",
    "rows",
]
_NESTED = ("spreads", "intervals", "undefined")
_FIGURES = [name for name in Agreement.__struct_fields__ if name not in _NESTED]


def evaluation_body(report: EvaluationReport) -> Markup:
    """All that goes under the page's heading."""
    return render("evaluation_body.html", **_context(report))


def evaluation_page(report: EvaluationReport, title: str) -> str:
    return str(render("evaluation_page.html", title=title, **_context(report)))


def check_evaluation_folder(folder: Path, *other_tables: str) -> None:
    """Refuse now what `write_evaluation` would refuse after the work."""
    names = [*_TABLES, *(f"trait_{name}" for name in _TABLES), "weights", *other_tables]
    check_folder(folder, "evaluation", names)


def write_evaluation(folder: Path, report: EvaluationReport, title: str) -> Path:
    """Write the page, its tables as CSV and its figures as JSON. Returns the page's path."""
    document = msgspec.to_builtins(report.evaluation)
    document |= {"traits": report.traits, "model": report.weights}
    document |= {"fast": report.fast} if report.fast else {}
    records = tables(report.evaluation) | {"weights": weights_table(report.weights)}
    for trait, figures in report.traits.items():
        for name, rows in tables(figures).items():
            records.setdefault(f"trait_{name}", []).extend({"trait": trait} | row for row in rows)
    return write_folder(folder, evaluation_page(report, title), "evaluation", document, records)


def _context(report: EvaluationReport) -> dict[str, Any]:
    evaluation = report.evaluation
    return {
        **msgspec.structs.asdict(report),
        "wording": wording,
        "limits": LIMITS,
        "limit_rows": [
            (limit, _worst(checks), overall(checks), checks)
            for statistic, limit in LIMITS.items()
            if (checks := [check for check in evaluation.checks if check.statistic == statistic])
        ],
        "outcomes": {
            (check.statistic, check.prompt_id, check.column, check.group): check.outcome
            for check in evaluation.checks
            if check.trait is None
        },
    }


def _worst(checks: Sequence[Check]) -> Check:
    """The check with least room to spare, among those that decide the outcome."""

    def room(check: Check) -> float:
        if check.value is None:
            return -float("inf")
        above = [] if check.low is None else [check.value - check.low]
        return min(above + ([] if check.high is None else [check.high - check.value]))

    outcome = overall(checks)
    return min((check for check in checks if check.outcome == outcome), key=room)


def tables(evaluation: Evaluation) -> dict[str, list[Record]]:
    return {
        "checks": [
            {name: getattr(check, name) for name in Check.__struct_fields__}
            for check in evaluation.checks
        ],
        "agreement": list(_agreement(evaluation)),
        "confusion": [
            {"prompt_id": prompt.prompt_id, "human": human, "machine": machine, "essays": count}
            for prompt in evaluation.prompts
            for points in [prompt.scale.points]
            for human, counts in zip(points, prompt.confusion, strict=True)
            for machine, count in zip(points, counts, strict=True)
        ],
        "levels": [
            {"prompt_id": prompt.prompt_id, "human": human, "machine": machine, "essays": count}
            for prompt in evaluation.prompts
            if (levels := prompt.levels)
            for human, counts in zip(levels.names, levels.confusion, strict=True)
            for machine, count in zip(levels.names, counts, strict=True)
        ],
        "subgroups": [
            {"column": column.column, "group": group.name}
            | _figures(group, ["n", "dsm", "dsm_rounded", "rater_dsm", *_FIGURES])
            for column in evaluation.subgroups
            for group in column.groups
        ],
        "fairness": [
            {"column": column.column, "regression": fit.name, "r2": fit.r2, "p": fit.p}
            | {"base_group": fit.base_group, "reason": fit.reason}
            for column in evaluation.subgroups
            for fit in column.regressions
        ],
        "fairness_estimates": [
            {"column": column.column, "regression": fit.name, "base_group": fit.base_group}
            | {name: getattr(estimate, name) for name in estimate.__struct_fields__}
            for column in evaluation.subgroups
            for fit in column.regressions
            for estimate in fit.estimates
        ],
        "rows": [
            {"outcome": outcome, "rows": count}
            for outcome, count in ({"used": evaluation.n} | evaluation.left_out).items()
        ],
    }


def weights_table(model: Sequence[Weights]) -> list[Record]:
    return [
        {"prompt_id": scorer.prompt_id, "kind": kind, "name": name, "value": value}
        for scorer in model
        for kind, values in (
            ("share_of_variance", scorer.groups),
            ("explained_by", {"length": scorer.length_share}),
            ("feature_weight", scorer.features),
            ("wrong_way", scorer.wrong_way),
        )
        for name, value in values.items()
    ]


def _agreement(evaluation: Evaluation) -> Iterator[Record]:
    for prompt in evaluation.prompts:
        subject: Record = {"prompt_id": prompt.prompt_id, "scale": str(prompt.scale)}
        placed = ("exact", "qwk", "too_high", "too_low", "rater_exact") if prompt.levels else ()
        levels = {f"level_{name}": getattr(prompt.levels, name) for name in placed}
        yield subject | _figures(prompt, [*_FIGURES, "trimmed"]) | levels
    if len(evaluation.prompts) > 1:
        yield {"prompt_id": "mean of prompts"} | _figures(evaluation, _FIGURES)


def _figures(agreement: Agreement, names: Sequence[str]) -> Record:
    record: Record = {name: getattr(agreement, name) for name in names}
    for scores, spread in agreement.spreads.items():
        record |= {f"{scores}_{name}": getattr(spread, name) for name in Spread.__struct_fields__}
    for name, (low, high) in agreement.intervals.items():
        record |= {f"{name}_low": low, f"{name}_high": high}
    return record
