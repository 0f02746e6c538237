"""A scorer for each run, made from what Postgres holds."""

from pathlib import Path

from cachetools import LRUCache
from sqlalchemy import Engine

from essaymark.association import PairCounts
from essaymark.facts import Extractions
from essaymark.knowledge import Knowledge
from essaymark.measure.frozen import current_extractions
from essaymark.scorer import Scorer
from essaymark_store import extractions, models, pair_counts, prompts
from essaymark_store.runs import Pins

SCORERS_IN_MEMORY = 16
KNOWLEDGE_IN_MEMORY = 4


class Scorers:
    def __init__(self, engine: Engine, knowledge_folder: Path) -> None:
        self._engine, self._folder = engine, knowledge_folder
        self._scorers: LRUCache[Pins, Scorer] = LRUCache(SCORERS_IN_MEMORY)
        self._pairs: LRUCache[str, PairCounts] = LRUCache(KNOWLEDGE_IN_MEMORY)
        self._extractions: LRUCache[str, Extractions] = LRUCache(KNOWLEDGE_IN_MEMORY)

    def __contains__(self, pins: Pins) -> bool:
        return pins in self._scorers

    def get(self, pins: Pins) -> Scorer:
        """The first call for a large pack may take minutes, so make it before taking a lease."""
        if pins not in self._scorers:
            self._scorers[pins] = self._make(pins)
        return self._scorers[pins]

    def _make(self, pins: Pins) -> Scorer:
        facts = current_extractions(pins.extractions)
        with self._engine.begin() as connection:
            model = models.load(connection, pins.model)
            run_prompts = prompts.load(connection, pins.prompts)
            if pins.pairs and pins.pairs not in self._pairs:
                self._pairs[pins.pairs] = pair_counts.local_copy(
                    connection, pins.pairs, self._folder
                )
            if facts and facts not in self._extractions:
                self._extractions[facts] = extractions.local_copy(connection, facts, self._folder)
        knowledge = Knowledge(
            self._pairs[pins.pairs] if pins.pairs else None,
            self._extractions[facts] if facts else None,
        )
        return Scorer(model, knowledge, run_prompts, accepted=True)
