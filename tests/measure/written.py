"""Model-written texts, honest and padded, in a `development` half and a `held` one."""

import re
from pathlib import Path

from essaymark.analysis import lexicon


def shells(half: str) -> list[str]:
    return _lines("shells", half)


def answers(kind: str, half: str) -> dict[str, str]:
    """Model-written texts, by the prompt that they answer."""
    lines = "\n\n".join(_lines(kind, half))
    parts = (part.strip().split("\n\n", 1) for part in re.split("(?m)^> ", lines)[1:])
    return dict(parts)


def content_words(text: str) -> list[str]:
    words = re.findall(r"[a-z]{4,}", text.lower())
    return [word for word in words if word not in lexicon.STOP_WORDS and lexicon.frequency(word)]


def _lines(kind: str, half: str) -> list[str]:
    text = (Path(__file__).with_name("texts") / f"{kind}.{half}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]
