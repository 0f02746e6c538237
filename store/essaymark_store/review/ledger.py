"""A run's policy, scales and tallies, and the lock under which they change."""

from collections import defaultdict
from functools import cached_property

import msgspec
from sqlalchemy import Connection, func, select

from essaymark.errors import ConflictError
from essaymark.model.card import ModelCard
from essaymark.prompts import Prompt, Scale
from essaymark.review.policy import Policy
from essaymark.review.queue import Section, sections
from essaymark.review.tally import Tally, combine
from essaymark_store import models, prompts, runs
from essaymark_store.review.tables import insert_rows, policies, tallies
from essaymark_store.runs import Run
from essaymark_store.tables import administrations

LOCK_SPACE = 0x72657677

_TALLY = msgspec.json.Decoder(Tally)
_REPLACE = "ON CONFLICT (run_id, prompt_id) DO UPDATE SET document = excluded.document"


class Ledger:
    """For one transaction. Whoever changes anything takes `locked`, and ends with `save`."""

    def __init__(self, connection: Connection, run: Run) -> None:
        self.connection = connection
        self.run = run
        self.unsaved: dict[str | None, Tally] = defaultdict(Tally)
        self._scales: dict[str | None, Scale] = {}

    @classmethod
    def locked(cls, connection: Connection, run: Run) -> "Ledger":
        connection.execute(select(func.pg_advisory_xact_lock(LOCK_SPACE, run.administration_id)))
        return cls(connection, run)

    @classmethod
    def current(cls, connection: Connection, run: Run) -> "Ledger":
        """Locked, and with no essay replaced, deleted or rescored until the transaction ends."""
        named = select(administrations.c.id).where(administrations.c.id == run.administration_id)
        connection.execute(named.with_for_update(read=True))
        return cls.locked(connection, runs.latest(connection, run))

    @cached_property
    def policy(self) -> Policy:
        mine = policies.c.administration_id == self.run.administration_id
        document = self.connection.scalar(select(policies.c.document).where(mine))
        return msgspec.json.decode(document, type=Policy) if document else Policy()

    @cached_property
    def model(self) -> ModelCard:
        return models.card(self.connection, self.run.pins.model)

    @cached_property
    def prompts(self) -> dict[str, Prompt]:
        return prompts.load(self.connection, self.run.pins.prompts)

    def prompt(self, prompt_id: str | None) -> Prompt | None:
        return self.model.prompt(prompt_id, self.prompts)

    def scale(self, prompt_id: str | None) -> Scale:
        if prompt_id not in self._scales:
            if (scale := self.model.scale(prompt_id, self.prompts)) is None:
                raise ConflictError(f"Model {self.run.model_name!r} has no prompt {prompt_id!r}.")
            self._scales[prompt_id] = scale
        return self._scales[prompt_id]

    def trait_scales(self, prompt_id: str | None) -> dict[str, Scale]:
        """The traits that the model scores, and any more that the prompt gives a scale for."""
        prompt = self.prompts.get(prompt_id or "") or self.prompt(prompt_id)
        scored = {
            trait: scale
            for trait in self.model.traits
            if (scale := self.model.scale(prompt_id, self.prompts, trait))
        }
        return {**(prompt.traits if prompt else {}), **scored}

    def tallies(self, only: list[str] | None = None) -> dict[str | None, Tally]:
        query = select(tallies.c.prompt_id, tallies.c.document).where(
            tallies.c.run_id == self.run.id
        )
        if only is not None:
            query = query.where(tallies.c.prompt_id.in_(only))
        rows = self.connection.execute(query.order_by(tallies.c.prompt_id))
        return {prompt_id or None: _TALLY.decode(document) for prompt_id, document in rows}

    def queue(self) -> list[Section]:
        return sections(self.policy, combine(self.tallies().values()))

    def save(self) -> None:
        stored = self.tallies([prompt_id or "" for prompt_id in self.unsaved])
        rows = [
            {
                "run_id": self.run.id,
                "prompt_id": prompt_id or "",
                "document": msgspec.json.encode(
                    combine([stored.get(prompt_id, Tally()), change])
                ).decode(),
            }
            for prompt_id, change in self.unsaved.items()
        ]
        insert_rows(self.connection, tallies, rows, _REPLACE)
        self.unsaved.clear()
