"""The verdict in words, for the terminal and the report alike."""

from essaymark.evaluation.records import Check, Evaluation
from essaymark.evaluation.verdict import LIMITS

_HEADLINES = {
    "pass": "Meets the acceptance limits",
    "fail": "Does not meet the acceptance limits",
    "inconclusive": "Too little evidence to judge",
}


def headline(evaluation: Evaluation) -> str:
    return _HEADLINES[evaluation.verdict]


def tally(evaluation: Evaluation) -> str:
    """How many checks passed, and which limits could not be checked at all."""
    passed = sum(check.outcome == "pass" for check in evaluation.checks)
    checked = {check.statistic for check in evaluation.checks}
    unchecked = [
        what
        for statistic, what in (
            ("drop_qwk", "the drop from rater agreement, which needs a second rater"),
            ("dsm", "fairness, which needs subgroups"),
        )
        if statistic not in checked
    ]
    text = f"{passed:,} of {len(evaluation.checks):,} checks passed."
    return f"{text} Not checked: {'; '.join(unchecked)}." if unchecked else text


def concerns(evaluation: Evaluation) -> list[str]:
    """A sentence for each check that did not pass, failures first."""
    unmet = [check for check in evaluation.checks if check.outcome != "pass"]
    return [_sentence(check) for check in sorted(unmet, key=lambda c: c.outcome != "fail")]


def level_note(count: int) -> str:
    return (
        f"Scores given as a level's name: {count:,}. Each counts as its level's lowest score, so "
        "where a level spans several, go by the agreement on levels."
    )


def subject(check: Check) -> str | None:
    if check.group is not None:
        return f"{check.column} = {check.group}"
    return None if check.prompt_id is None else f"prompt {check.prompt_id}"


def _sentence(check: Check) -> str:
    limit = LIMITS[check.statistic]
    figure = f"{limit.name}{f' for {subject(check)}' if subject(check) else ''}"
    if check.value is None:
        return f"{figure} is undefined: {check.reason}."
    doubt = f", but {check.reason}" if check.reason else ""
    return f"{figure} is {check.value:.3f} (limit: {limit}){doubt}."
