"""Charts as SVG, coloured by the stylesheet.

Positions are percentages and there is no viewBox around the text, so a chart takes the width of
its container while its labels keep their size.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby

from markupsafe import Markup, escape
from msgspec import Struct

from essaymark.reports.formatting import number

MAX_CATEGORY_LABELS = 13
MAX_BARS_WITH_VALUES = 12


class Series(Struct, frozen=True):
    name: str
    values: Sequence[float | None]


class Ribbon(Struct, frozen=True):
    name: str
    low: Sequence[float]
    high: Sequence[float]


class Region(Struct, frozen=True):
    name: str
    start: float
    end: float


class _Axis(Struct, frozen=True):
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float | None]) -> "_Axis":
        """From a round number to a round number, through zero."""
        known = [0, *(value for value in values if value is not None and math.isfinite(value))]
        span = cls(min(known), max(known) if any(known) else 1)
        step = span.step()
        return cls(math.floor(span.low / step) * step, math.ceil(span.high / step) * step)

    def step(self) -> float:
        rough = (self.high - self.low) / 6
        unit = 10 ** math.floor(math.log10(rough))
        return next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)

    def ticks(self) -> list[float]:
        step = self.step()
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [index * step for index in range(first, last + 1)]

    def along(self, value: float) -> float:
        return round(min(max((value - self.low) / (self.high - self.low), 0), 1) * 100, 2)

    def down(self, value: float) -> float:
        return round(100 - self.along(value), 2)


def bar_chart(
    labels: Sequence[object],
    series: Sequence[Series],
    description: str,
    *,
    x_label: str = "",
    y_label: str = "",
) -> Markup:
    """Bars side by side for each label. The first series is solid and the second an outline."""
    y = _Axis.around(value for each in series for value in each.values)
    slot = 100 / max(len(labels), 1)
    width = slot * 0.76 / len(series)
    marks = []
    for order, each in enumerate(series):
        for index, value in enumerate(each.values):
            if not value or not math.isfinite(value):
                continue
            left = slot * (index + 0.12) + width * order
            top, bottom = sorted((y.down(value), y.down(0)))
            hint = escape(f"{each.name}, {labels[index]}: {number(round(value, 2))}")
            marks.append(
                f'<rect class="bar s{order}" x="{left:.2f}%" y="{top}%" width="{width * 0.92:.2f}%"'
                f' height="{bottom - top:.2f}%" rx="2"><title>{hint}</title></rect>'
            )
            if len(series) == 1 and len(labels) <= MAX_BARS_WITH_VALUES and value > 0:
                marks.append(_text(left + width * 0.46, top, number(round(value, 2)), "value", -5))
    x_ticks = [(slot * (i + 0.5), str(labels[i])) for i in _labelled(labels)]
    keys = [(f"bar s{order}", each.name) for order, each in enumerate(series)]
    return _frame(marks, x_ticks, y, keys, description, x_label, y_label)


def line_chart(
    x: Sequence[float],
    series: Sequence[Series],
    description: str,
    *,
    x_label: str = "",
    y_label: str = "",
    band: Ribbon | None = None,
    region: Region | None = None,
) -> Markup:
    """Up to four lines, told apart by their dashes. A value of None leaves a gap."""
    across = _Axis(min(x), max(x)) if min(x) < max(x) else _Axis(x[0] - 1, x[0] + 1)
    band_values = [*band.low, *band.high] if band else []
    y = _Axis.around([*(value for each in series for value in each.values), *band_values])

    def points(pairs: Iterable[tuple[float, float | None]]) -> str:
        return " ".join(f"{across.along(at)},{y.down(value or 0)}" for at, value in pairs)

    marks, shapes = [], []
    keys = [(f"line s{order}", each.name) for order, each in enumerate(series)]
    if region:
        left, right = across.along(region.start), across.along(region.end)
        marks.append(
            f'<rect class="region" x="{left}%" width="{right - left:.2f}%" height="100%"/>'
        )
        marks.append(_text((left + right) / 2, 0, region.name, "value", 16))
    if band:
        outline = [*zip(x, band.high, strict=True), *zip(x[::-1], band.low[::-1], strict=True)]
        shapes.append(f'<polygon class="band" points="{points(outline)}"/>')
        keys.append(("band", band.name))
    for order, each in reversed(list(enumerate(series))):
        pairs = zip(x, each.values, strict=True)
        for known, run in groupby(pairs, lambda p: p[1] is not None and math.isfinite(p[1])):
            if known:
                shapes.append(f'<polyline class="line s{order}" points="{points(run)}"/>')
    marks.append(f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{"".join(shapes)}</svg>')
    x_ticks = [(across.along(tick), number(tick)) for tick in across.ticks()]
    return _frame(marks, x_ticks, y, keys, description, x_label, y_label)


def span_bar(
    value: float | None,
    low: float,
    high: float,
    interval: Sequence[float] | None = None,
    limits: Sequence[float] = (),
) -> Markup:
    """A value between `low` and `high`, to stand beside its number in a table.

    It is a bar from zero, or a dot where there is an interval. Limits are dashed lines.
    """
    axis = _Axis(low, high if high > low else low + 1)
    zero = axis.along(0)
    marks = [_rule("limit", axis.along(limit)) for limit in limits]
    marks.append('<line class="track" x2="100%" y1="50%" y2="50%"/>')
    if low <= 0:
        marks.append(_rule("zero", zero))
    if value is not None and interval:
        start, end = axis.along(interval[0]), axis.along(interval[1])
        marks.append(f'<line class="whisker" x1="{start}%" x2="{end}%" y1="50%" y2="50%"/>')
        marks.append(f'<circle class="dot" cx="{axis.along(value)}%" cy="50%" r="4.5"/>')
    elif value is not None:
        left, right = sorted((zero, axis.along(value)))
        marks.append(
            f'<rect class="bar {"below" if value < 0 else "s0"}" x="{left}%" y="20%"'
            f' width="{right - left:.2f}%" height="60%" rx="2"/>'
        )
    return Markup(f'<svg class="span-bar" aria-hidden="true">{"".join(marks)}</svg>')


def score_scale(points: Sequence[float], score: float, interval: Sequence[float] | None) -> Markup:
    """A scale with a dot on the score and a bar along its interval, both also given in words."""
    axis = _Axis(points[0], points[-1])
    marks = ['<line class="rail" x2="100%" y1="12" y2="12"/>']
    if interval:
        start, end = map(axis.along, interval)
        marks.append(f'<line class="whisker" x1="{start}%" x2="{end}%" y1="12" y2="12"/>')
    marks.append(f'<circle class="dot" cx="{axis.along(score)}%" cy="12" r="9"/>')
    for point in points if len(points) <= MAX_CATEGORY_LABELS else axis.ticks():
        marks.append(_text(axis.along(point), 100, number(point), "x", -2))
    return Markup(f'<svg class="score-scale" aria-hidden="true">{"".join(marks)}</svg>')


def _labelled(labels: Sequence[object]) -> Sequence[int]:
    """Which bars to label: all if they are few, else those at round numbers, else every so many."""
    if len(labels) <= MAX_CATEGORY_LABELS:
        return range(len(labels))
    with suppress(ValueError):
        values = [
            float(str(each).replace(",", "").replace("\N{MINUS SIGN}", "-")) for each in labels
        ]
        ticks = {round(tick, 6) for tick in _Axis(min(values), max(values)).ticks()}
        if len(places := [i for i, value in enumerate(values) if value in ticks]) > 1:
            return places
    return range(0, len(labels), math.ceil(len(labels) / 10))


def _rule(kind: str, at: float) -> str:
    return f'<line class="{kind}" x1="{at}%" x2="{at}%" y2="100%"/>'


def _text(x: float, y: float, text: str, kind: str, dy: int) -> str:
    return f'<text class="{kind}" x="{x:.2f}%" y="{y}%" dy="{dy}">{escape(text)}</text>'


def _frame(
    marks: Sequence[str],
    x_ticks: Sequence[tuple[float, str]],
    y: _Axis,
    keys: Sequence[tuple[str, str]],
    description: str,
    x_label: str,
    y_label: str,
) -> Markup:
    grid = "".join(
        f'<line class="{"grid" if tick else "zero"}" x2="100%" y1="{y.down(tick)}%"'
        f' y2="{y.down(tick)}%"/>{_text(0, y.down(tick), _short(tick), "y", 4)}'
        for tick in y.ticks()
    )
    labels = "".join(_text(at, 100, text, "x", 18) for at, text in x_ticks)
    legend = "".join(
        f'<li><svg aria-hidden="true">{_swatch(kind)}</svg>{escape(name)}</li>'
        for kind, name in (keys if len(keys) > 1 else ())
    )
    return Markup(
        f'<div class="chart"><div class="chart-head"><span>{escape(y_label)}</span>'
        f"{f'<ul>{legend}</ul>' if legend else ''}</div>"
        f'<div class="plot"><svg role="img" aria-label="{escape(description)}">'
        f"{grid}{''.join(marks)}{labels}</svg></div>"
        f'<div class="chart-foot">{escape(x_label)}</div></div>'
    )


def _swatch(kind: str) -> str:
    if kind.startswith("line"):
        return f'<line class="{kind}" x2="100%" y1="50%" y2="50%"/>'
    return f'<rect class="{kind}" x="1" y="1" width="22" height="10" rx="2"/>'


def _short(tick: float) -> str:
    return f"{number(tick / 1000)}k" if abs(tick) >= 10_000 else number(tick)
