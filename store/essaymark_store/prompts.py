"""Sets of prompts, each stored once under a hash of its contents."""

import hashlib
from collections.abc import Mapping

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.records.prompts import Prompt, parse_prompts
from essaymark_store.tables import prompts

VERSION_CHARACTERS = 32


def save(connection: Connection, by_id: Mapping[str, Prompt]) -> str | None:
    """The set's version; None for an empty set."""
    if not by_id:
        return None
    document = msgspec.json.encode([by_id[prompt_id] for prompt_id in sorted(by_id)])
    version = hashlib.sha256(document).hexdigest()[:VERSION_CHARACTERS]
    # The lock keeps a set that no run uses yet from being cleared away as a tenant is erased.
    held = select(prompts.c.version).where(prompts.c.version == version)
    while connection.scalar(held.with_for_update(read=True, key_share=True)) is None:
        new = insert(prompts).values(version=version, document=document.decode())
        connection.execute(new.on_conflict_do_nothing())
    return version


def load(connection: Connection, version: str | None) -> dict[str, Prompt]:
    if version is None:
        return {}
    stored = select(prompts.c.document).where(prompts.c.version == version)
    return parse_prompts(connection.execute(stored).scalar_one())
