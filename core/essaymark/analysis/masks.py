"""Masks that stand for removed personal details, and the words that the parser sees instead."""

MASK = (
    r"@[A-Z]{2,20}\d{1,4}"
    r"|(?i:generic_[a-z]{2,20})"
    r"|(?<![A-Z])[A-Z]{2,20}(?:_[A-Z]{2,20}){1,4}(?![A-Z])"
    r"|[\[<](?:NAME|PERSON|SCHOOL|CITY|LOCATION|REDACTED)\d{0,4}[\]>]"
)

_STAND_INS = {
    "Chicago": ("LOCATION", "CITY", "STATE", "ADDRESS"),
    "Harvard": ("ORGANIZATION", "SCHOOL"),
    "12": ("NUM", "PERCENT", "MONEY", "ZIP"),
    "Monday": ("DATE", "DAY"),
    "May": ("MONTH",),
    "noon": ("TIME",),
}


def stand_in(mask: str) -> str:
    upper = mask.upper()
    kinds = (word for word, cues in _STAND_INS.items() if any(cue in upper for cue in cues))
    return next(kinds, "Smith")
