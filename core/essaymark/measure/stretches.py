"""Finds the oddest stretch of an essay, however long it is and wherever it lies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.results import Span


class Finding(NamedTuple):
    value: float
    """The higher, the odder."""
    spans: tuple[Span, ...] = ()


def oddest_stretch(analysis: Analysis, evidence: NDArray[np.float64]) -> Finding:
    """The run of tokens whose evidence has the greatest sum. Ordinary tokens must be negative."""
    totals = np.concatenate(([0.0], evidence.cumsum()))
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    if stop == 0:
        return Finding(0.0)
    start = int(totals[:stop].argmin())
    return Finding(float(totals[stop] - totals[start]), (span_of(analysis, start, stop),))


def span_of(analysis: Analysis, start: int, stop: int) -> Span:
    return Span(analysis.starts[start], analysis.ends[stop - 1])
