"""The agreement and fairness report, as a page and as a folder of files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from markupsafe import Markup

from essaymark import files
from essaymark.evaluation import Evaluation, Weights, wording
from essaymark.evaluation.records import Check
from essaymark.evaluation.tables import tables, weights_table
from essaymark.evaluation.verdict import LIMITS, overall
from essaymark.reports.templating import render

REPORT_FILE = "report.html"
JSON_FILE = "evaluation.json"


def evaluation_body(
    evaluation: Evaluation,
    traits: Mapping[str, Evaluation] | None = None,
    model: Sequence[Weights] = (),
    notes: Sequence[str] = (),
    fast: Mapping[str, Evaluation] | None = None,
) -> Markup:
    """All that goes under the page's heading."""
    extras = {"traits": traits or {}, "model": model, "notes": notes, "fast": fast}
    return render("evaluation_body.html", **_context(evaluation) | extras)


def evaluation_page(
    evaluation: Evaluation,
    title: str,
    traits: Mapping[str, Evaluation] | None = None,
    model: Sequence[Weights] = (),
    notes: Sequence[str] = (),
    fast: Mapping[str, Evaluation] | None = None,
) -> str:
    """`fast` is a fast model's agreement on the `score` and the traits, beside a deep one's."""
    extras = {"title": title, "traits": traits or {}, "model": model, "notes": notes, "fast": fast}
    return str(render("evaluation_page.html", **_context(evaluation) | extras))


def write_evaluation(
    folder: Path,
    evaluation: Evaluation,
    title: str,
    traits: Mapping[str, Evaluation] | None = None,
    model: Sequence[Weights] = (),
    notes: Sequence[str] = (),
    fast: Mapping[str, Evaluation] | None = None,
) -> Path:
    """Write the report, its tables as CSV and its figures as JSON. Returns the report's path."""
    report = folder / REPORT_FILE
    with files.open_output(report) as file:
        file.write(evaluation_page(evaluation, title, traits, model, notes, fast).encode())
    with files.open_output(folder / JSON_FILE) as file:
        document = msgspec.to_builtins(evaluation) | {"traits": traits or {}, "model": model}
        document |= {"fast": fast} if fast else {}
        file.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")

    records = tables(evaluation) | {"weights": weights_table(model)}
    for trait, figures in (traits or {}).items():
        for name, rows in tables(figures).items():
            records.setdefault(f"trait_{name}", []).extend({"trait": trait} | row for row in rows)
    for name, rows in records.items():
        files.write_records(folder / f"{name}.csv", rows)
    return report


def _context(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "evaluation": evaluation,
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
