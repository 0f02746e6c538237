"""From an essay's text to its measurement. Training and scoring both come through here."""

import logging
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from essaymark.advisories import Screening, screen
from essaymark.analysis import Analysis
from essaymark.analysis.analyser import shared_analyser
from essaymark.association import profile
from essaymark.errors import EssaymarkError
from essaymark.essays import Essay
from essaymark.facts import Extractions, check_facts, log_counts, passage_repository
from essaymark.features.sources import Source
from essaymark.features.writing import measure_writing
from essaymark.knowledge import Knowledge
from essaymark.prompts import Prompt
from essaymark.results import Facts, Profile
from essaymark.scoring.measurement import Feature, Measurement
from essaymark.scoring.probes import read_probes

CACHED_SOURCES = 256

Outcome = TypeVar("Outcome")

_log = logging.getLogger(__name__)


class Findings(NamedTuple):
    words: int
    screening: Screening
    profile: Profile | None
    facts: Facts
    measurement: Measurement | None
    """None for an essay that cannot be scored."""


class Measurer:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.pairs = knowledge.pairs.version if knowledge.pairs is not None else None
        extractions = knowledge.extractions
        self.extractions = extractions.version if extractions is not None else None

    def measure(
        self, analysis: Analysis, prompt: Prompt | None, base_score: float | None = None
    ) -> Findings:
        with _one_thread():
            return self._measure(analysis, prompt, base_score)

    def _measure(
        self, analysis: Analysis, prompt: Prompt | None, base_score: float | None
    ) -> Findings:
        screening = screen(analysis, prompt)
        judged = analysis if screening.reason else screening.own
        question, passage = (prompt.text, prompt.source_text) if prompt else (None, None)
        repositories = [_passage_repository(passage)] if passage else []
        if self.knowledge.extractions is not None:
            repositories.append(self.knowledge.extractions)
        facts = check_facts(judged, repositories)
        pairs = self.knowledge.pairs
        found = profile(judged, pairs) if pairs is not None else None
        words = len(analysis.word_indices)
        if screening.reason:
            return Findings(words, screening, found, facts, None)

        writing = measure_writing(judged, screening.errors, _source(question), _source(passage))
        values = [value for group in writing.features.values() for value in group.values()]
        measurement = Measurement(
            values=np.array(values, np.float32),
            ngrams=writing.ngrams,
            bins=np.array(found.bins, np.float32) if found else None,
            fact_counts=np.array(list(log_counts(facts).values()), np.float32),
            base_score=base_score,
        )
        return Findings(words, screening, found, facts, measurement)

    @cached_property
    def probes(self) -> list[Measurement]:
        measured = [
            self.measure(analysis, prompt).measurement for analysis, prompt in _analysed_probes()
        ]
        return [measurement for measurement in measured if measurement]


def analyse(texts: Sequence[str]) -> list[Analysis]:
    return shared_analyser().analyse(texts)


def with_analyses(
    essays: Sequence[Essay], work: Callable[[Essay, Analysis], Outcome]
) -> list[Outcome | None]:
    """None for an essay that meets a fault of ours, which must not fail its neighbours."""
    try:
        with _one_thread():
            return list(map(work, essays, analyse([essay.text for essay in essays])))
    except EssaymarkError:
        raise
    except Exception as error:
        if len(essays) > 1:
            return [outcome for essay in essays for outcome in with_analyses([essay], work)]
        # The error's message could quote the essay, so only its kind and place are logged.
        place = "".join(traceback.format_tb(error.__traceback__))
        _log.error("Essay %r met a %s\n%s", essays[0].essay_id, type(error).__name__, place)
        return [None]


@cache
def engine_features() -> tuple[Feature, ...]:
    """What each of a measurement's values is."""
    with _one_thread():
        groups = measure_writing(_analysed_probes()[0][0], ()).features
    return tuple(Feature(group, name) for group, features in groups.items() for name in features)


def _one_thread() -> AbstractContextManager[object]:
    """Small products would wake BLAS's threads, which then spin on the other workers' cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _analysed_probes() -> list[tuple[Analysis, Prompt | None]]:
    texts, prompts = zip(*read_probes(), strict=True)
    return list(zip(analyse(texts), prompts, strict=True))


@lru_cache(2)
def _analysed(text: str) -> Analysis:
    return analyse([text])[0]


@lru_cache(CACHED_SOURCES)
def _source(text: str | None) -> Source | None:
    return Source.of(_analysed(text)) if text and text.strip() else None


@lru_cache(CACHED_SOURCES)
def _passage_repository(passage: str) -> Extractions:
    return passage_repository(_analysed(passage))
