"""Asides in brackets: they derail the parser, so they are cut out, and read only for dates."""

import re

_ASIDE = re.compile(r" ?(?:\([^()]{0,400}\)|\[[^\[\]]{0,200}\]|(?<= )/[^/ ][^/]{0,40}/(?=[ ,]))")
_NESTING = 2

_MONTH = "(?:Jan|Febr)uary|March|April|May|June|July|August|(?:Septem|Octo|Novem|Decem)ber"
_DAY = rf"(?:\d\d? (?:{_MONTH}),? |(?:{_MONTH}) \d\d?, |(?:{_MONTH}) )"
_DATE = rf"{_DAY}?\d{{3,4}}\b(?: BCE?)?"
_SPAN = re.compile(rf"\b({_DATE})\s*[-–—]\s*(?:c\.\s*)?({_DATE})")
_DAYS = re.compile(rf"[-–—]\s*(?:\d\d? (?:{_MONTH})|(?:(?:{_MONTH}) )?\d\d?),? (\d{{4}})\b")
_BIRTH = re.compile(rf"\bborn\b[^()]{{0,60}}?\b({_DATE})")
_OPENING_ASIDE = re.compile(r"^[^()]{1,80}\(((?:[^()]|\([^()]*\)){1,400})\)")


def without_asides(paragraph: str) -> str:
    for _ in range(_NESTING):
        paragraph = _ASIDE.sub("", paragraph)
    return paragraph


def life_span(paragraph: str) -> tuple[str | None, str | None]:
    """The dates in an opening such as `Ada Lovelace (10 December 1815 – 27 November 1852) was`."""
    if not (aside := _OPENING_ASIDE.match(paragraph)):
        return None, None
    dates = without_asides(aside[1])
    if span := _SPAN.search(dates):
        era = " BC" if "BC" in span[2] and "BC" not in span[1] else ""
        return span[1] + era, span[2]
    if days := _DAYS.search(dates):
        return days[1], days[1]
    birth = _BIRTH.search(dates)
    return (birth[1] if birth else None), None
