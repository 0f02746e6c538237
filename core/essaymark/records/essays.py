"""An essay as submitted, and what makes one impossible to accept."""

import math
import re

from msgspec import Struct

MAX_ESSAY_CHARACTERS = 100_000
MAX_ID_CHARACTERS = 200

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f]")


class Essay(Struct, frozen=True):
    essay_id: str
    text: str
    prompt_id: str | None = None
    base_score: float | None = None


def rejection_reason(essay: Essay) -> str | None:
    """Why the essay can be neither stored nor scored. A blank one is accepted, as unscorable."""
    if not essay.essay_id.strip():
        return "the essay ID is empty"
    if essay.essay_id in (".", ".."):
        return f"the essay ID cannot be {essay.essay_id!r}, which browsers drop from an address"
    for name, value in (("essay ID", essay.essay_id), ("prompt ID", essay.prompt_id or "")):
        if len(value) > MAX_ID_CHARACTERS:
            return f"the {name} has {len(value):,} characters; the limit is {MAX_ID_CHARACTERS}"
        if _CONTROL.search(value) or _SURROGATE.search(value):
            return f"the {name} holds a control character or half of a surrogate pair"
    if len(essay.text) > MAX_ESSAY_CHARACTERS:
        size = f"the text has {len(essay.text):,} characters; the limit is {MAX_ESSAY_CHARACTERS:,}"
        has_picture = "data:image/" in essay.text
        return f"{size}, and its embedded pictures count: remove them" if has_picture else size
    if (position := essay.text.find("\0")) >= 0:
        return f"the text holds a NUL at character {position + 1}; remove it and send it again"
    if not essay.text.isascii() and (half := _SURROGATE.search(essay.text)):
        return f"the text holds half of a surrogate pair at character {half.start() + 1}"
    if essay.base_score is not None and not math.isfinite(essay.base_score):
        return f"the base score {essay.base_score} is not a finite number"
    return None
