"""Numbers and names as a page shows them."""

from collections import Counter
from unicodedata import bidirectional

MISSING = "–"


def number(value: float | None, digits: int | None = None) -> str:
    """With `digits` decimals, or as few as the value needs."""
    if value is None:
        return MISSING
    places = 3 if digits is None else digits
    text = f"{round(value, places) + 0:,.{places}f}"
    if digits is None:
        text = text.rstrip("0").removesuffix(".")
    return text.replace("-", "\N{MINUS SIGN}")


def signed(value: float | None, digits: int = 2) -> str:
    return ("+" if value and round(value, digits) > 0 else "") + number(value, digits)


def percent(value: float | None, digits: int = 1) -> str:
    """Of a value that is already in percent."""
    return MISSING if value is None else f"{number(value, digits)}%"


def label(code: str) -> str:
    """`word_association` as `Word association`."""
    words = code.replace("_", " ")
    return words[:1].upper() + words[1:]


def direction(text: str) -> str:
    """That of most of its letters. `dir="auto"` would go by the first alone."""
    kinds = Counter(() if text.isascii() else map(bidirectional, text))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"
