"""The verdict in words, for the terminal and the report alike."""

from essaymark.evaluation.records import Check, Evaluation, TraitOverlap
from essaymark.evaluation.verdict import LIMITS

NOTABLE_OVERLAP = 0.1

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
    text = f"{passed:,} of {len(evaluation.checks):,} checks passed."
    unchecked = "; ".join(evaluation.unchecked)
    return f"{text} Not checked: {unchecked}." if unchecked else text


def trait_overlap(overlap: TraitOverlap) -> str:
    text = (
        f"The machine's traits correlate {overlap.machine:.2f} with each other, and the raters' "
        f"{overlap.raters:.2f}."
    )
    if overlap.machine - overlap.raters < NOTABLE_OVERLAP:
        return text
    return f"{text} So they tell a writer's strengths apart less well than the raters do."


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
    parts = [] if check.trait is None else [f"trait {check.trait}"]
    if check.group is not None:
        parts.append(f"{check.column} = {check.group}")
    elif check.prompt_id is not None:
        parts.append(f"prompt {check.prompt_id}")
    return ", ".join(parts) or None


def _sentence(check: Check) -> str:
    limit = LIMITS[check.statistic]
    figure = f"{limit.name}{f' for {subject(check)}' if subject(check) else ''}"
    if check.value is None:
        return f"{figure} is undefined: {check.reason}."
    doubt = f", but {check.reason}" if check.reason else ""
    return f"{figure} is {check.value:.3f} (limit: {limit}){doubt}."
