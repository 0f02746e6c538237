"""Limits for the signals, learnt from a model's training essays."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from essaymark.measure.signals import Signals
from essaymark.model.advisories import CHECKS
from essaymark.model.topic import (
    LIKENESSES,
    TopicNorms,
    fit_common_stems,
    fit_topic,
    off_prompt,
    off_topic,
)
from essaymark.records.results import Advisory

TAIL_SHARE = 0.03
FEWEST_TAIL_ESSAYS = 8
FEWEST_WORDS = 5
"""An answer this long is always scored. Shorter ones are too, where the training answers were."""
SHORT_ANSWER_QUANTILE = 0.02


class Norms(Struct, frozen=True):
    generic: bool
    limits: dict[str, float]
    fewest_words: int
    topic: TopicNorms
    advisory_rate: float = 0.0
    """The share of the training essays that are past a limit."""

    def __post_init__(self) -> None:
        topic = self.topic
        if not self.generic and not len(topic.centres) == len(topic.spreads) in LIKENESSES:
            raise ValueError("the topic's norms are incomplete")


def fit_norms(signals: Sequence[Signals], generic: bool) -> Norms:
    """From one prompt's essays, or with `generic` from those of several."""
    if generic:
        topic = fit_common_stems([(essay.prompt_id, essay.terms) for essay in signals])
        topical = [off_prompt(topic, essay.terms) for essay in signals]
    else:
        topic, distances = fit_topic([essay.terms for essay in signals])
        topical = [{"off_topic": distance} for distance in distances]
    essays = [values | essay.values for values, essay in zip(topical, signals, strict=True)]

    limits = {}
    flagged = np.zeros(len(signals), bool)
    for name in sorted(set().union(*essays)):
        observed = [values.get(name, -math.inf) for values in essays]
        check = CHECKS[name]
        if generic and not check.learnt_by_generic:
            limits[name] = check.default_limit
        else:
            limits[name] = min(max(_tail_limit(observed, check.rate), check.floor), check.ceiling)
        flagged |= np.array(observed) > limits[name]
    shortest = int(np.quantile([essay.words for essay in signals], SHORT_ANSWER_QUANTILE))
    return Norms(
        generic=generic,
        limits={name: float(limit) for name, limit in limits.items() if math.isfinite(limit)},
        fewest_words=min(FEWEST_WORDS, shortest),
        topic=topic,
        advisory_rate=float(flagged.mean()),
    )


def judge(signals: Signals, norms: Norms) -> list[Advisory]:
    """An advisory for each code that has a signal past its limit."""
    advisories: dict[str, Advisory] = {}
    for name in _exceeded(norms, signals):
        rule, spans = CHECKS[name], signals.spans.get(name, ())
        advisories.setdefault(rule.code, Advisory(rule.code, rule.message, spans))
    return list(advisories.values())


def _exceeded(norms: Norms, signals: Signals) -> Iterator[str]:
    """The names of the signals that are past their limits."""
    if norms.generic:
        values = off_prompt(norms.topic, signals.terms)
    else:
        values = {"off_topic": off_topic(norms.topic, signals.terms)}
    for name, value in (values | signals.values).items():
        if value > norms.limits.get(name, CHECKS[name].default_limit):
            yield name


def _tail_limit(observed: Sequence[float], rate: float) -> float:
    """The value that this share of essays would pass, supposing an exponential tail.

    That reaches beyond a small sample. The tail's scale comes from its median, which a few junk
    essays in training cannot move.
    """
    values = np.sort([value for value in observed if math.isfinite(value)])
    tail = max(FEWEST_TAIL_ESSAYS, round(TAIL_SHARE * len(values)))
    if len(values) <= tail:
        return math.inf
    base = values[-tail - 1]
    scale = (np.median(values[-tail:]) - base) / math.log(2)
    return float(base + scale * math.log(tail / len(values) / rate))
