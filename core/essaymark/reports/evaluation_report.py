"""The agreement and fairness report, as a page and as a folder of files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from markupsafe import Markup

from essaymark.evaluation import EvaluationReport, wording
from essaymark.evaluation.records import Check
from essaymark.evaluation.tables import tables, weights_table
from essaymark.evaluation.verdict import LIMITS, overall
from essaymark.reports.templating import render, write_folder


def evaluation_body(report: EvaluationReport) -> Markup:
    """All that goes under the page's heading."""
    return render("evaluation_body.html", **_context(report))


def evaluation_page(report: EvaluationReport, title: str) -> str:
    return str(render("evaluation_page.html", title=title, **_context(report)))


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
