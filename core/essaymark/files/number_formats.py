"""A workbook's number or date as its format shows it (ECMA-376, part 1, 18.8.31).

A format that would lose an ID's digits or depends on the viewer's country is not followed:
scientific notation and fractions give the plain number, and the system's dates are ISO dates.
"""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

Moment = datetime.datetime | datetime.date | datetime.time | datetime.timedelta

_TOKEN = re.compile(r'(?is)"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|e[+-]|([ymdhs])\1*|.')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[0-9]+\.?[0-9]*)\]")
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, "=": operator.eq},
    **{">": operator.gt, ">=": operator.ge, "<>": operator.ne},
}
_PLACES = ("0", "#", "?")
_SYSTEM_DATE = re.compile(r"(?i)mm-dd-yy$|m/d/yy h:mm$|\[\$-(?:F800|F400|x-sys)")
_DATE_PARTS = {
    **{"yy": "%y", "yyyy": "%Y", "mm": "%m", "mmm": "%b", "mmmm": "%B"},
    **{"dd": "%d", "ddd": "%a", "dddd": "%A", "ss": "%S", "am/pm": "%p", "a/p": "%p"},
}
_WIDE = Context(prec=700, rounding=ROUND_HALF_UP)


def plain_number(number: float) -> str:
    """Under no format: 1788 rather than 1788.0, and the 15 digits that Excel keeps."""
    return str(int(number)) if number % 1 == 0 else f"{Decimal(f'{number:.15g}'):f}"


def shown_number(number: float, code: str) -> tuple[str, bool]:
    """The number as shown, and whether that rounds it."""
    tokens, signed = _section_for(number, code)
    lowered = [token.lower() for token in tokens]
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    if not tokens or "/" in tokens or "e+" in lowered or "e-" in lowered:
        return plain_number(number), False
    sign = "-" if signed and number < 0 else ""
    pieces = [_literal(token) for token in tokens]
    if not places:
        value = plain_number(abs(number))
        whole = (
            value if t in ("general", "@") else p for t, p in zip(lowered, pieces, strict=True)
        )
        # An accountant's dash for nought would turn a score of 0 into no score.
        text = sign + "".join(whole).strip()
        return text if text.strip("-") else plain_number(number), False

    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = [i for i in places if i < point], [i for i in places if i > point]
    commas = [i for i, token in enumerate(tokens) if token == "," and i > places[0]]
    scale = 2 * tokens.count("%") - 3 * sum(index > places[-1] for index in commas)
    exact = Decimal(plain_number(abs(number))).scaleb(scale, _WIDE)
    rounded = exact.quantize(Decimal(1).scaleb(-len(after)), context=_WIDE)
    if not number and "0" not in tokens:
        return "0", False
    digits, _, decimals = f"{rounded:f}".partition(".")
    digits = digits.lstrip("0").zfill(sum(tokens[index] == "0" for index in before))
    decimals = decimals.rstrip("0").ljust(sum(tokens[index] == "0" for index in after), "0")
    grouped = any(index < places[-1] for index in commas)
    for index in commas:
        pieces[index] = ""
    for place, index in enumerate(after):
        pieces[index] = decimals[place : place + 1]
    for index in reversed(before[1:]):
        pieces[index], digits = ("", digits) if grouped else (digits[-1:], digits[:-1])
    if grouped:
        digits = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", digits)
    first = before[0] if before else point
    pieces[first] = digits if before else digits + "."
    return (sign if rounded else "") + "".join(pieces).strip(), rounded != exact


def shown_moment(moment: Moment, code: str) -> str:
    if isinstance(moment, datetime.timedelta):
        minutes, seconds = divmod(round(moment.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in code else "")
    if isinstance(moment, datetime.time):
        moment = datetime.datetime.combine(datetime.date(1900, 1, 1), moment)
    elif not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    tokens = _sections(code)[0]
    lowered = [token.lower() for token in tokens]
    parts = [token[0] for token in lowered if _is_date_part(token)]
    if not parts or _SYSTEM_DATE.match(code):
        return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    pieces, seen = [], 0
    for token, lower in zip(tokens, lowered, strict=True):
        if not _is_date_part(lower):
            pieces.append(moment.strftime("%p") if lower in _DATE_PARTS else _literal(token))
            continue
        pattern = _DATE_PARTS.get(lower[:4]) or _DATE_PARTS.get(lower[0] * 2, "%H")
        beside = "".join(parts[max(seen - 1, 0) : seen + 2])
        if lower in ("m", "mm") and (beside.startswith("hm") or beside.endswith("ms")):
            pattern = "%M"
        elif pattern == "%H" and ("am/pm" in lowered or "a/p" in lowered):
            pattern = "%I"
        piece = moment.strftime(pattern)
        pieces.append(piece.removeprefix("0") if lower in ("m", "d", "h", "s") else piece)
        seen += 1
    return "".join(pieces).strip()


def _is_date_part(token: str) -> bool:
    return token[0] in "ymdhs"


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for found in _TOKEN.finditer(code[:255]):
        if found[0] == ";":
            sections.append([])
        else:
            sections[-1].append(found[0])
    return sections


def _section_for(number: float, code: str) -> tuple[list[str], bool]:
    """The part of the format that applies, and whether a minus sign must be added to it."""
    sections = _sections(code)
    sections = [each for each in sections[:3] if "@" not in each] or sections[:1]
    conditions = [next(filter(None, map(_CONDITION.fullmatch, each)), None) for each in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](number, float(condition[2])):
                return section, True
        return [], True
    if number < 0 and len(sections) > 1:
        return sections[1], False
    return sections[2 if number == 0 and len(sections) > 2 else 0], True


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\[_*':
        return {'"': token[1:-1], "\\": token[1:]}.get(token[0], "")
    return token
