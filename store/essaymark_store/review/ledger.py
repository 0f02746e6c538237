"""A run's policy, scales and tallies, and the lock under which they change."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec.structs import replace
from psycopg.errors import LockNotAvailable
from sqlalchemy import ColumnElement, Connection, Row, bindparam, distinct, func, select, update
from sqlalchemy.exc import OperationalError

from essaymark.errors import ConflictError, NotFoundError, UnavailableError
from essaymark.model.card import ModelCard
from essaymark.records.prompts import Level, Prompt, Scale
from essaymark.service.review.documents import Overview
from essaymark.service.review.overview import overview
from essaymark.service.review.policy import Policy
from essaymark.service.review.queue import Section, sections
from essaymark.service.review.tally import Tally, combine
from essaymark_store import models, runs
from essaymark_store.database import among, encoded, insert_rows, on_conflict_update
from essaymark_store.names import is_storable
from essaymark_store.runs import Run
from essaymark_store.tables import (
    HELD,
    OPEN,
    actions,
    administrations,
    assignments,
    concerns,
    essays,
    policies,
    tallies,
)
from essaymark_store.tenants import Caller

LOCK_SPACE = 0x72657677

Ending = Literal[
    "stopped", "skipped", "settled", "urgent", "policy", "release", "replaced", "taken_back"
]

_TALLY = msgspec.json.Decoder(Tally)
_REPLACE = on_conflict_update(tallies, ["document"])
_POLICY_AND_RELEASE = select(
    select(policies.c.document)
    .where(policies.c.administration_id == bindparam("ours"))
    .scalar_subquery(),
    select(actions.c.at)
    .where(actions.c.administration_id == bindparam("ours"), actions.c.action == "release")
    .scalar_subquery(),
)


class Ledger:
    """For one transaction. Whoever changes anything takes `locked`, and ends with `save`."""

    def __init__(self, connection: Connection, run: Run) -> None:
        self.connection = connection
        self.run = run
        self.unsaved: dict[str | None, Tally] = defaultdict(Tally)
        self._scales: dict[str | None, Scale] = {}
        self._rating_scales: dict[str | None, Scale] = {}
        self._levels: dict[str | None, tuple[Level, ...]] = {}

    @classmethod
    def locked(cls, connection: Connection, run: Run) -> "Ledger":
        connection.execute(select(func.pg_advisory_xact_lock(LOCK_SPACE, run.administration_id)))
        return cls(connection, run)

    @classmethod
    def current(cls, connection: Connection, run: Run) -> "Ledger":
        """Locked, and with no essay replaced, deleted or rescored until the transaction ends.

        Its run is the current one, which `run` may have ceased to be.
        """
        ours = select(administrations.c.id).where(administrations.c.id == run.administration_id)
        try:
            connection.execute(ours.with_for_update(read=True))
            return cls.locked(connection, runs.latest(connection, run))
        except OperationalError as error:
            if not isinstance(error.orig, LockNotAvailable):
                raise
            raise UnavailableError(
                f"{run.administration!r} is busy with a large upload or change. Try again shortly."
            ) from error

    @cached_property
    def _policy_and_release(self) -> Row[Any, Any]:
        ours = {"ours": self.run.administration_id}
        return self.connection.execute(_POLICY_AND_RELEASE, ours).one()

    @cached_property
    def policy(self) -> Policy:
        document = self._policy_and_release[0]
        return msgspec.json.decode(document, type=Policy) if document else Policy()

    @cached_property
    def released_at(self) -> datetime | None:
        return self._policy_and_release[1]

    def check_unreleased(self, consequence: str) -> None:
        if self.released_at:
            raise ConflictError(
                f"{self.run.administration!r} was released on {self.released_at:%Y-%m-%d}, so "
                f"{consequence}. Only an override can move a final score now."
            )

    def may_take(self, key: Caller) -> bool:
        """Whether the key may help itself from the queue."""
        return self.policy.self_serve or key.role != "rater"

    @cached_property
    def model(self) -> ModelCard:
        return models.card(self.connection, self.run.pins.model)

    @cached_property
    def prompts(self) -> dict[str, Prompt]:
        return runs.load_prompts(self.connection, self.run.pins.prompts)

    def prompt(self, prompt_id: str | None) -> Prompt | None:
        return self.model.prompt(prompt_id, self.prompts)

    def scale(self, prompt_id: str | None) -> Scale:
        if prompt_id not in self._scales:
            if (scale := self.model.scale(prompt_id, self.prompts)) is None:
                raise ConflictError(f"Model {self.run.model_name!r} has no prompt {prompt_id!r}.")
            self._scales[prompt_id] = scale
        return self._scales[prompt_id]

    def rating_scale(self, prompt_id: str | None) -> Scale:
        """What a person may give: more than `scale`, where training only guessed that."""
        if prompt_id not in self._rating_scales:
            scale = self.model.rating_scale(prompt_id, self.prompts) or self.scale(prompt_id)
            self._rating_scales[prompt_id] = scale
        return self._rating_scales[prompt_id]

    def scale_is_guessed(self, prompt_id: str | None) -> bool:
        stated = self.prompts.get(prompt_id or self.model.scorer_key(prompt_id) or "")
        return self.rating_scale(prompt_id) not in (self.scale(prompt_id), stated and stated.scale)

    def levels(self, prompt_id: str | None) -> tuple[Level, ...]:
        if prompt_id not in self._levels:
            prompt = self.prompt(prompt_id)
            self._levels[prompt_id] = prompt.levels if prompt else ()
        return self._levels[prompt_id]

    @property
    def has_levels(self) -> bool:
        return any(map(self.levels, {*self.model.prompts, *self.prompts}))

    def trait_scales(self, prompt_id: str | None) -> dict[str, Scale]:
        """The traits that the model scores, and any more that the prompt gives a scale for."""
        prompt = self.prompts.get(prompt_id or "") or self.prompt(prompt_id)
        scored = {
            trait: scale
            for trait in self.model.traits
            if (scale := self.model.rating_scale(prompt_id, self.prompts, trait))
        }
        return {**(prompt.traits if prompt else {}), **scored}

    def find(self, essay_ids: Iterable[str]) -> dict[str, Row[Any]]:
        """The latest revision of each essay that exists."""
        query = select(*essays.c["id", "essay_id", "revision", "prompt_id"]).where(
            self.run.owns(essays),
            among(essays.c.essay_id, {name for name in essay_ids if is_storable(name)}),
            ~essays.c.superseded,
        )
        return {essay.essay_id: essay for essay in self.connection.execute(query)}

    def essay(self, essay_id: str, revision: int | None = None) -> Row[Any]:
        return self.checked(self.find([essay_id]).get(essay_id), essay_id, revision)

    def checked(self, found: Row[Any] | None, essay_id: str, revision: int | None) -> Row[Any]:
        """The essay, if it exists and is still at the revision that the caller read."""
        if found is None:
            where = self.run.administration
            raise NotFoundError(f"There is no essay {essay_id[:200]!r} in {where!r}.")
        if revision not in (None, found.revision):
            raise ConflictError(
                f"That was meant for revision {revision} of essay {essay_id!r}, which is now at "
                f"revision {found.revision}. Read the new text first."
            )
        return found

    def tallies(self, only: list[str] | None = None) -> dict[str | None, Tally]:
        query = select(tallies.c.prompt_id, tallies.c.document).filter_by(run_id=self.run.id)
        if only is not None:
            query = query.where(tallies.c.prompt_id.in_(only))
        rows = self.connection.execute(query.order_by(tallies.c.prompt_id))
        return {prompt_id or None: _TALLY.decode(document) for prompt_id, document in rows}

    def to_rate(self) -> list[Section]:
        """The part of the queue that is for raters."""
        queue = self._sections(self.tallies().values())
        return [section for section in queue if section.size and section.reason != "unscorable"]

    def queue(self, counted: Iterable[Tally] | None = None) -> list[Section]:
        """Its `welfare` section is every essay with an open concern, rated and scored or not."""
        welfare, *rest = self._sections(self.tallies().values() if counted is None else counted)
        return [replace(welfare, size=self.open_concerns()), *rest]

    def open_concerns(self) -> int:
        ours = self.run.owns(concerns)
        essays_concerned = select(func.count(distinct(concerns.c.essay_key))).where(ours, OPEN)
        return self.connection.execute(essays_concerned).scalar_one()

    def overview(self) -> Overview:
        counted = self.tallies()
        queue = self.queue(counted.values())
        return overview(self.policy, self.model, self.scale, counted, queue, self.released_at)

    def save(self) -> None:
        stored = self.tallies([prompt_id or "" for prompt_id in self.unsaved])
        rows = []
        for prompt_id, change in self.unsaved.items():
            document = encoded(combine([stored.get(prompt_id, Tally()), change]))
            rows.append({"run_id": self.run.id, "prompt_id": prompt_id or "", "document": document})
        insert_rows(self.connection, tallies, rows, _REPLACE)
        self.unsaved.clear()

    def _sections(self, counted: Iterable[Tally]) -> list[Section]:
        # After a release no rating can change anything, so none is asked for.
        return sections(self.policy, Tally() if self.released_at else combine(counted))


def end_holds(connection: Connection, why: Ending, *which: ColumnElement[bool]) -> int:
    """Free essays that raters hold. The conditions may name `essays`."""
    ended = update(assignments).where(HELD, assignments.c.essay_key == essays.c.id, *which)
    return connection.execute(ended.values(ended=why)).rowcount
