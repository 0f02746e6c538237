"""One essay and why it got its score: the served page and the standalone file alike."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from essaymark.association import BIN_EDGES, HAT
from essaymark.measure.signals.unscorable import REASONS
from essaymark.model import Summary
from essaymark.model.groups import GROUPS
from essaymark.model.intervals import COVERAGE
from essaymark.prompts import Prompt
from essaymark.reports import charts
from essaymark.reports.marking import marked_paragraphs
from essaymark.reports.templating import render
from essaymark.results import Profile, Result

MAX_NAME_CHARACTERS = 80

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def essay_body(
    result: Result, text: str, training: Summary | None = None, prompt: Prompt | None = None
) -> Markup:
    """All that goes under the page's heading."""
    return render("essay_body.html", **_context(result, text, training, prompt))


def essay_page(
    result: Result, text: str, training: Summary | None = None, prompt: Prompt | None = None
) -> str:
    return str(render("essay_page.html", **_context(result, text, training, prompt)))


def page_name(essay_id: str) -> str:
    """The ID where it is safe as a file name, else what is safe of it and a hash of the whole."""
    if len(essay_id) <= MAX_NAME_CHARACTERS and _PLAIN_NAME.fullmatch(essay_id):
        return f"{essay_id}.html"
    safe = "-".join(_PLAIN_NAME.findall(essay_id))[:MAX_NAME_CHARACTERS]
    digest = hashlib.sha256(essay_id.encode(errors="replace")).hexdigest()[:12]
    return f"{safe or 'essay'}+{digest}.html"


def _context(
    result: Result, text: str, training: Summary | None, prompt: Prompt | None
) -> dict[str, Any]:
    groups = {name: value for name, value in result.contributions.items() if name != "intercept"}
    paragraphs = marked_paragraphs(text, result)
    return {
        "result": result,
        "text": text,
        "prompt": prompt,
        "paragraphs": paragraphs,
        "note_counts": Counter(note.kind for each in paragraphs for note in each.notes),
        "groups": sorted(groups.items(), key=lambda group: -group[1]),
        "descriptions": GROUPS,
        "reasons": REASONS,
        "coverage": COVERAGE,
        "training_features": training.features if training else {},
        "profile_chart": _profile_chart(result.profile, training) if result.profile else None,
    }


def _profile_chart(profile: Profile, training: Summary | None) -> Markup:
    def percentages(shares: Sequence[float]) -> list[float]:
        return [100 * share for share in shares]

    band = None
    if training and training.profile_low:
        low, high = percentages(training.profile_low), percentages(training.profile_high)
        band = charts.Band("Middle 70% of training essays", low, high)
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
