"""From essays' texts to their findings. Training and scoring both come through here."""

import logging
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from itertools import compress
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from essaymark.analysis import Analysis
from essaymark.analysis.analyser import shared_analyser
from essaymark.association import profile
from essaymark.errors import EssaymarkError
from essaymark.facts import Checked, Passage, check_facts, log_counts
from essaymark.knowledge import Knowledge
from essaymark.measure.duplicates import minhash
from essaymark.measure.errors import find_errors
from essaymark.measure.features import Measurement, deep_values, measured_features, writing_features
from essaymark.measure.features.sources import Sources, SourceText
from essaymark.measure.features.wording import Wording
from essaymark.measure.frozen import count_ngrams
from essaymark.measure.material import CACHED_PROMPTS, material_of
from essaymark.measure.own_text import OwnText, mended_text, own_texts, without_misstatements
from essaymark.measure.signals import Signals, measure_signals
from essaymark.measure.signals.unscorable import unscorable_reason
from essaymark.measure.signals.welfare import welfare
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt
from essaymark.records.results import Advisory, Facts, LeftOut, Profile, WritingError

if TYPE_CHECKING:
    from essaymark.analysis.pretrained.entailment import Inference

CACHED_SOURCES = 2 * CACHED_PROMPTS
"""Each has a text and a passage."""
GROUPS_OF_FAULTS = ("grammar", "usage", "mechanics", "source_use")
"""These still see a sentence that earns nothing, since shedding its faults would be a gain."""
WARM_UP_TEXT = "Marie Curie was born in Warsaw. Her disoveries is still taught in our school."

Answer = TypeVar("Answer")

_log = logging.getLogger(__name__)


class Screening(NamedTuple):
    analysis: Analysis
    prompt: Prompt | None
    own: OwnText
    reason: str | None
    """Why no model could score the essay."""

    @property
    def judged(self) -> Analysis:
        """The writer's own text; or all of an unscorable essay, which may have none."""
        return self.analysis if self.reason else self.own.analysis


class Findings(NamedTuple):
    """All that is known of an essay before a model sees it."""

    words: int
    left_out: tuple[LeftOut, ...]
    reason: str | None
    """Why no model could score the essay. If so, the fields after `facts` are empty."""
    welfare: Advisory | None
    profile: Profile | None
    facts: Facts
    errors: tuple[WritingError, ...] = ()
    signals: Signals | None = None
    measurement: Measurement | None = None
    ceilings: tuple[tuple[str, Measurement], ...] = ()
    """Versions of an essay with misstatements, none of which it may outscore, each with a note."""


class Measurer:
    """If `deep`, it also runs the encoder, and keeps what that finds in any `encodings` folder."""

    def __init__(
        self, knowledge: Knowledge, deep: bool = False, encodings: Path | None = None
    ) -> None:
        self.knowledge, self.deep = knowledge, deep
        self.heartbeat: Callable[[], None] = lambda: None
        """Called many times a second during deep work, which can take a minute for one essay."""
        if deep:
            from essaymark.analysis.pretrained.entailment import shared_entailment
            from essaymark.measure.deep import DeepReader

            self._reader, self._entailment = DeepReader(encodings), shared_entailment()
        self.pairs = knowledge.pairs.version if knowledge.pairs is not None else None
        extractions = knowledge.extractions
        self.extractions = extractions.version if extractions is not None else None

    def measure(
        self, analyses: Sequence[Analysis], prompts: Sequence[Prompt | None]
    ) -> list[Findings]:
        """No essay's findings may depend on its neighbours.

        Each step runs over the whole batch, so that its tables stay in the processor's cache.
        """
        with _one_thread():
            batch = screen(analyses, prompts)
            return list(map(self._with_ceilings, batch, self._measure(batch, self.deep)))

    def warm_up(self) -> None:
        """Loads the language model and the word lists, so that forked processes share them."""
        self.measure(analyse([WARM_UP_TEXT]), [None])

    def _measure(self, batch: Sequence[Screening], infers: bool) -> list[Findings]:
        checked = [self._checked(essay, infers) for essay in batch]
        found = list(map(self._findings, batch, checked))
        scorable = [not essay.reason for essay in batch]
        measured = _with_measurements(
            [*compress(batch, scorable)], [*compress(checked, scorable)], compress(found, scorable)
        )
        found = [each if each.reason else next(measured) for each in found]
        return list(map(self._deepened, batch, found)) if self.deep else found

    def _with_ceilings(self, essay: Screening, findings: Findings) -> Findings:
        """The truth can be worded in many ways, so the evidence's wording alone is no ceiling."""
        wrong = [claim for claim in findings.facts.claims if claim.conflict]
        if not wrong or (written := findings.measurement) is None:
            return findings

        def measured(version: Analysis) -> Measurement | None:
            return self._measure(screen([version], [essay.prompt]), False)[0].measurement

        ceilings = {}
        if mended := measured(analyse([mended_text(essay.analysis.text, wrong)])[0]):
            ceilings["Scored with the evidence's words in the place of contradicted ones."] = mended
        rest = without_misstatements(essay.analysis, wrong)
        if (gone := len(essay.analysis.sentences) - len(rest.sentences)) and (
            cut := measured(rest)
        ):
            faults = [group in GROUPS_OF_FAULTS for group, _ in measured_features(self.deep)]
            cut = cut._replace(values=np.where(faults, written.values, cut.values))
            ceilings[f"Contradicted sentences earned nothing: {gone}."] = cut
        return findings._replace(ceilings=tuple(ceilings.items()))

    def _checked(self, essay: Screening, infers: bool) -> Checked:
        passage = _passage(essay.prompt.source_text, essay.prompt.text) if essay.prompt else None
        infer = self._infer if infers else None
        return check_facts(essay.judged, self.knowledge.extractions, passage, infer)

    def _infer(self, premise: str, hypothesis: str) -> "Inference":
        self.heartbeat()
        return self._entailment.infer(premise, hypothesis)

    def _findings(self, essay: Screening, checked: Checked) -> Findings:
        """Those that even an unscorable essay has."""
        whole, pairs = essay.analysis, self.knowledge.pairs
        found = profile(essay.judged, pairs) if pairs is not None else None
        concern = welfare(whole, material_of(essay.prompt))
        words, left_out = len(whole.word_indices), (*whole.left_out, *essay.own.left_out)
        return Findings(words, left_out, essay.reason, concern, found, checked.facts)

    def _deepened(self, essay: Screening, findings: Findings) -> Findings:
        """The fast values and signals rest on the rules' errors alone, to keep their meaning."""
        if (fast := findings.measurement) is None:
            return findings
        mean_state, detection = self._reader.read(essay.judged, self.heartbeat)
        detected = self._reader.detector.errors(essay.judged, detection, findings.errors)
        values = deep_values(essay.judged, detected, detection.mean_chance, mean_state)
        return findings._replace(
            errors=tuple(sorted([*findings.errors, *detected], key=attrgetter("start", "end"))),
            measurement=fast._replace(values=np.concatenate([fast.values, values])),
        )


def _with_measurements(
    batch: Sequence[Screening], checked: Sequence[Checked], found: Iterable[Findings]
) -> Iterator[Findings]:
    texts = [essay.judged for essay in batch]
    errors = list(map(find_errors, texts))
    sources = list(map(_sources, batch, checked))
    features = writing_features(list(map(Wording, texts, errors)), sources)
    ngrams = list(map(count_ngrams, texts))
    for essay, findings, marks, groups, counts in zip(
        batch, found, errors, features, ngrams, strict=True
    ):
        whole, facts = essay.analysis, findings.facts
        measurement = Measurement(
            values=np.array([x for group in groups.values() for x in group.values()], np.float32),
            ngrams=counts,
            bins=np.array(findings.profile.bins, np.float32) if findings.profile else None,
            fact_counts=np.array(list(log_counts(facts).values()), np.float32),
            fingerprint=minhash([whole.lower[index] for index in whole.word_indices]),
        )
        signals = measure_signals(essay.own, marks, essay.prompt, facts.claims)
        yield findings._replace(errors=marks, signals=signals, measurement=measurement)


def _sources(essay: Screening, checked: Checked) -> Sources:
    if not (prompt := essay.prompt):
        return Sources()
    return Sources(source_of(prompt.text), source_of(prompt.source_text), checked.faithful_use)


def screen(analyses: Sequence[Analysis], prompts: Sequence[Prompt | None]) -> list[Screening]:
    owns = own_texts(analyses, list(map(material_of, prompts)))
    return list(map(Screening, analyses, prompts, owns, map(unscorable_reason, analyses, owns)))


def analyse(texts: Sequence[str]) -> list[Analysis]:
    return shared_analyser().analyse(texts)


def with_analyses(
    essays: Sequence[Essay], work: Callable[[Sequence[Essay], list[Analysis]], Sequence[Answer]]
) -> list[Answer | None]:
    """None for an essay that meets a fault of ours, which must not fail its neighbours."""
    try:
        with _one_thread():
            return list(work(essays, analyse([essay.text for essay in essays])))
    except EssaymarkError:
        raise
    except Exception as error:
        if len(essays) > 1:
            return [answer for essay in essays for answer in with_analyses([essay], work)]
        # The error's message could quote the essay, and its ID can be a student's name.
        place = "".join(traceback.format_tb(error.__traceback__))
        _log.error("An essay met a %s\n%s", type(error).__name__, place)
        return [None]


def _one_thread() -> AbstractContextManager[object]:
    """Small products would wake BLAS's threads, which then spin on the other workers' cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@lru_cache(CACHED_SOURCES)
def _analysed(text: str) -> Analysis:
    return shared_analyser().analyse([text], whole=True)[0]


@lru_cache(CACHED_SOURCES)
def source_of(text: str | None) -> SourceText | None:
    return SourceText.of(_analysed(text)) if text and text.strip() else None


@lru_cache(CACHED_PROMPTS)
def _passage(text: str | None, task: str | None) -> Passage | None:
    return Passage(text, task or "", _analysed) if text and text.strip() else None
