"""A scorer for each run, made from what Postgres holds."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import structlog
from cachetools import LRUCache
from sqlalchemy import Engine

from essaymark.association import PairCounts
from essaymark.errors import UnavailableError
from essaymark.facts import Extractions
from essaymark.knowledge import Knowledge
from essaymark.measure.frozen import current_extractions
from essaymark.scorer import Scorer
from essaymark_store import knowledge, models, runs
from essaymark_store.runs import Pins

SCORERS_IN_MEMORY = 16
KNOWLEDGE_IN_MEMORY = 4
QUICK_PREPARATION_SECONDS = 1
REFUSAL_SECONDS = 10
"""How long a failure to get the weights stands, before they are tried for again."""

log = structlog.get_logger()


class NotReadyError(Exception):
    """A deep model's weights are on their way."""


class Preparation:
    """Gets the pretrained weights in another process, so that fast essays need not wait."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._cause, self._retry_at = "", 0.0

    def check(self) -> None:
        if time.monotonic() < self._retry_at:
            raise UnavailableError(self._cause)
        if self._process is None:
            command = [sys.executable, "-Pm", "essaymark.analysis.pretrained"]
            self._process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            )
            log.info("preparing the weights of deep models")
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(QUICK_PREPARATION_SECONDS)
        if (code := self._process.poll()) is None:
            raise NotReadyError
        if code:
            unexplained = (
                f"The weights could not be prepared (code {code}). Run `essaymark encoders`."
            )
            self._cause = self._process.communicate()[0].strip() or unexplained
            self._process, self._retry_at = None, time.monotonic() + REFUSAL_SECONDS
            raise UnavailableError(self._cause)


class ScorerCache:
    def __init__(self, engine: Engine, knowledge_folder: Path) -> None:
        self._engine, self._folder = engine, knowledge_folder
        self._scorers: LRUCache[Pins, Scorer] = LRUCache(SCORERS_IN_MEMORY)
        self._pairs: LRUCache[str, PairCounts] = LRUCache(KNOWLEDGE_IN_MEMORY)
        self._extractions: LRUCache[str, Extractions] = LRUCache(KNOWLEDGE_IN_MEMORY)
        self._preparation = Preparation()
        self.deep: set[str] = set()
        """The versions of the deep models met so far."""

    def __contains__(self, pins: Pins) -> bool:
        return pins in self._scorers

    def get(self, pins: Pins) -> Scorer:
        """The first call for a large pack may take minutes, so make it before taking a lease."""
        if pins not in self._scorers:
            self._scorers[pins] = self._make(pins)
        return self._scorers[pins]

    def knowledge(self, pins: Pins) -> Knowledge:
        facts = current_extractions(pins.extractions)
        with self._engine.begin() as connection:
            if pins.pairs and pins.pairs not in self._pairs:
                self._pairs[pins.pairs] = knowledge.local_pairs(
                    connection, pins.pairs, self._folder
                )
            if facts and facts not in self._extractions:
                self._extractions[facts] = knowledge.local_extractions(
                    connection, facts, self._folder
                )
        return Knowledge(
            self._pairs[pins.pairs] if pins.pairs else None,
            self._extractions[facts] if facts else None,
        )

    def _make(self, pins: Pins) -> Scorer:
        with self._engine.begin() as connection:
            if models.card(connection, pins.model).deep:
                self.deep.add(pins.model)
                self._preparation.check()
            model = models.load(connection, pins.model)
            run_prompts = runs.load_prompts(connection, pins.prompts)
        return Scorer(model, self.knowledge(pins), run_prompts, accepted=True)
