"""One essay and why it got its score, for staff and for its writer, served or as a file."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from markupsafe import Markup
from msgspec import Struct, structs

from essaymark.association import BIN_EDGES, HAT
from essaymark.measure.signals.unscorable import REASONS
from essaymark.model import TrainingSummary
from essaymark.model.groups import GROUPS
from essaymark.model.intervals import COVERAGE
from essaymark.model.regression import INTERCEPT
from essaymark.records.prompts import Prompt
from essaymark.records.results import OTHER, Profile, Result, glossary, marks_of
from essaymark.reports import charts
from essaymark.reports.marking import Excerpt, Excerpts, as_scored, marked_paragraphs
from essaymark.reports.templating import render

MAX_NAME_CHARACTERS = 80
BESIDE_THE_ESSAY = frozenset({"header", "title", "references", "hidden", "wrapper"})
"""What is left out for these reasons is not among a result's `words`."""

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


class MeasureRow(Struct, frozen=True):
    name: str
    meaning: str
    points: float | None
    """None in a result that was stored without an explanation."""
    figures: Sequence[tuple[str, float, float | None]] = ()
    """Each one's name, its value and the training essays' mean."""
    marks: Counter[str] | None = None
    places_name: str = ""
    places: Sequence[Excerpt] = ()
    is_of_whole: bool = False


def essay_body(
    result: Result, text: str, training: TrainingSummary | None = None, prompt: Prompt | None = None
) -> Markup:
    """All that goes under the page's heading."""
    return render("essay_body.html", **_context(result, text, training, prompt))


def essay_page(
    result: Result, text: str, training: TrainingSummary | None = None, prompt: Prompt | None = None
) -> str:
    return str(render("essay_page.html", **_context(result, text, training, prompt)))


def writer_page(result: Result, text: str, prompt: Prompt | None = None) -> str:
    """The score that stands, the feedback and the marks, and nothing that is meant for staff."""
    score = result.score if result.final_basis is None else result.final_score
    rubric = prompt.descriptors() if prompt else []
    reached = sum(score is not None and score >= least - 1e-9 for least, _, _ in rubric)
    context = _marked(structs.replace(result, advisories=()), text, prompt)
    return str(render("writer_page.html", **context, score=score, rubric=rubric, reached=reached))


def page_name(essay_id: str) -> str:
    """The ID where it is safe as a file name, else what is safe of it and a hash of the whole."""
    if len(essay_id) <= MAX_NAME_CHARACTERS and _PLAIN_NAME.fullmatch(essay_id):
        return f"{essay_id}.html"
    safe = "-".join(_PLAIN_NAME.findall(essay_id))[:MAX_NAME_CHARACTERS]
    digest = hashlib.sha256(essay_id.encode(errors="replace")).hexdigest()[:12]
    return f"{safe or 'essay'}+{digest}.html"


def _marked(result: Result, text: str, prompt: Prompt | None) -> dict[str, Any]:
    visible = as_scored(text, result)
    paragraphs = marked_paragraphs(visible, result)
    left_out: Counter[str] = Counter()
    for part in result.left_out:
        left_out[part.reason] += part.words
    written = (result.words or 0) + sum(left_out[reason] for reason in BESIDE_THE_ESSAY)
    # Release 0.1.0 left out repeated and copied text without saying where.
    unlisted = written - left_out.total() - int(result.features.get("words", written))
    left_out["repeated or copied"] = max(unlisted, 0)
    return {
        "result": result,
        "is_blank": not visible.text.text.strip(),
        "prompt": prompt,
        "paragraphs": paragraphs,
        "excerpt": Excerpts(visible.text, paragraphs),
        "note_counts": Counter(note.kind for each in paragraphs for note in each.notes),
        "error_counts": Counter(error.code for error in result.errors),
        "words_written": written,
        "words_left_out": +left_out,
        "reasons": REASONS,
    }


def _context(
    result: Result, text: str, training: TrainingSummary | None, prompt: Prompt | None
) -> dict[str, Any]:
    context = _marked(result, text, prompt)
    points = _rounded_to_sum(result.contributions, result.raw_score or 0)
    start, means = points.pop(INTERCEPT, 0), training.features if training else {}
    return context | {
        "starting_point": start,
        "groups": [
            (
                group,
                points[group],
                list(_rows(result, group, points[group], means, context["excerpt"])),
            )
            for group in sorted(points, key=points.__getitem__, reverse=True)
        ],
        "trait_points": {
            trait: _rounded_to_sum(parts, sum(parts.values()))
            for trait, parts in result.trait_contributions.items()
        },
        "descriptions": GROUPS,
        "unbroken": glossary().unbroken,
        "coverage": COVERAGE,
        "profile_chart": _profile_chart(result.profile, training) if result.profile else None,
    }


def _rows(
    result: Result,
    group: str,
    total: float,
    means: Mapping[str, tuple[float, float]],
    excerpt: Excerpts,
) -> Iterator[MeasureRow]:
    exact, terms = result.explanation.get(group, {}), glossary()
    points = _rounded_to_sum(exact, total)
    for key, measure in terms.measures.items():
        figures = [
            (terms.figures.get(name, name), result.features[name], means.get(name, (None,))[0])
            for name in measure.features.split()
            if name in result.features
        ]
        is_marks = key == marks_of(group)
        if measure.group == group and (figures or key in exact or is_marks):
            kind = measure.places(exact.get(key, 0))
            yield MeasureRow(
                measure.name,
                measure.meaning,
                points.get(key, 0) if group in result.explanation else None,
                figures,
                Counter(e.code for e in result.errors if e.group == group) if is_marks else None,
                terms.places.get(kind, ""),
                [excerpt(*span) for span in result.places.get(key, ())],
                is_of_whole=not (kind or is_marks),
            )
    if points.get(OTHER):
        yield MeasureRow("Not broken down", terms.unbroken[OTHER], points[OTHER])


def _rounded_to_sum(values: Mapping[str, float], total: float) -> dict[str, float]:
    """To hundredths that add up to the rounded total. Those nearest to the other side give way."""
    cents = {key: round(100 * value) for key, value in values.items()}
    short = round(100 * round(total, 2)) - sum(cents.values())
    sign = 1 if short > 0 else -1
    for key in sorted(cents, key=lambda key: sign * (cents[key] - 100 * values[key]))[: abs(short)]:
        cents[key] += sign
    return {key: count / 100 for key, count in cents.items()}


def _profile_chart(profile: Profile, training: TrainingSummary | None) -> Markup:
    def percentages(shares: Sequence[float]) -> list[float]:
        return [100 * share for share in shares]

    band = None
    if training and training.profile_low:
        low, high = percentages(training.profile_low), percentages(training.profile_high)
        band = charts.Ribbon("Middle 70% of training essays", low, high)
    half_bin = (BIN_EDGES[1] - BIN_EDGES[0]) / 2
    return charts.line_chart(
        [edge - half_bin for edge in BIN_EDGES],
        [charts.Series("This essay", percentages(profile.bins))],
        f"Word pairs by strength of association. The mean PMI is {profile.mean_pmi:.2f}, and "
        f"{profile.hat:.1f}% of pairs are highly associated.",
        x_label="Strength of association (PMI)",
        y_label="% of word pairs",
        band=band,
        region=charts.Region("HAT", HAT.low, HAT.high),
    )
