"""Registered scoring models. A name points to a version, and a version never changes.

A model's file is parsed when it is registered, and by workers. All else reads its card.
"""

from itertools import groupby
from operator import attrgetter
from threading import Lock

import msgspec
from cachetools import LRUCache, cached
from sqlalchemy import Connection, bindparam, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError, InputError, ModelError, NotFoundError
from essaymark.model import STARTERS, Model
from essaymark.model.card import ModelCard
from essaymark.service.protocol import ModelInfo
from essaymark_store import knowledge, tenants
from essaymark_store.names import check_name
from essaymark_store.tables import model_names, models

STARTER = "starter"
BUILT_IN = tuple(STARTERS)
MODELS_IN_MEMORY = 8
CARDS_IN_MEMORY = 64

# A tenant sees its own names and the built-in ones. Its own come first.
_NAMED = (
    select(*model_names.c["name", "version", "registered_at"], models.c.description)
    .join(models)
    .where(model_names.c.tenant_id.in_([bindparam("tenant"), tenants.EVERYONE]))
    .order_by(model_names.c.name, model_names.c.tenant_id.desc())
)
_decode_card = msgspec.json.Decoder(ModelCard).decode
_cards: LRUCache[str, ModelCard] = LRUCache(CARDS_IN_MEMORY)
_cards_lock = Lock()


def add(
    connection: Connection, tenant_id: int, name: str, content: bytes, *, replace: bool = False
) -> ModelInfo:
    """Register a user's model. Runs keep the version that they began with if a name moves on."""
    check_new_name(name)
    tenants.hold(connection, tenant_id)
    return register(connection, tenant_id, name, content, replace=replace)


def check_new_name(name: str) -> None:
    check_name("model", name)
    if name in BUILT_IN:
        raise ConflictError(f"The name {name!r} belongs to a built-in model; choose another.")


def register(
    connection: Connection, tenant_id: int, name: str, content: bytes, *, replace: bool
) -> ModelInfo:
    """Refuses a model that workers could not use. The same file again mends a damaged copy."""
    model = Model.from_bytes(content)
    its_card = model.card
    if lack := knowledge.missing(connection, its_card.pairs, its_card.extractions):
        raise ConflictError(
            f"The model was not registered: it needs {lack}. "
            "Load its pack with `essaymark knowledge load PACK`, then add it again."
        )
    stored = {"description": model.describe(), "content": content, "card": _encoded(its_card)}
    differs = (models.c.content != content) | (models.c.card != stored["card"])
    connection.execute(
        insert(models)
        .values(version=model.version, **stored)
        .on_conflict_do_update(index_elements=["version"], set_=stored, where=differs)
    )
    naming = insert(model_names).values(tenant_id=tenant_id, name=name, version=model.version)
    if replace:
        naming = naming.on_conflict_do_update(
            index_elements=["tenant_id", "name"],
            set_={"version": model.version, "registered_at": func.now()},
            where=model_names.c.version != model.version,
        )
    connection.execute(naming if replace else naming.on_conflict_do_nothing())
    registered = named(connection, tenant_id, name)
    if registered.version != model.version:
        raise ConflictError(
            f"Another model is already named {name!r}. Choose a new name, or ask to replace it."
        )
    return registered


def list_all(connection: Connection, tenant_id: int) -> list[ModelInfo]:
    rows = connection.execute(_NAMED, {"tenant": tenant_id})
    return [ModelInfo(**next(same)._mapping) for _, same in groupby(rows, attrgetter("name"))]


def named(connection: Connection, tenant_id: int, name: str) -> ModelInfo:
    query = _NAMED.where(model_names.c.name == name)
    if row := connection.execute(query, {"tenant": tenant_id}).first():
        return ModelInfo(**row._mapping)
    raise NotFoundError(
        f"There is no model named {name!r}; the models are {_listed(connection, tenant_id)}. "
        "Register one with `essaymark models add FILE --name NAME`."
    )


def to_offer(connection: Connection, tenant_id: int) -> list[str]:
    """The newest first. The first is chosen unasked, so it is never a deep starter's download."""
    newest = sorted(list_all(connection, tenant_id), key=attrgetter("registered_at"), reverse=True)
    return sorted((model.name for model in newest), key=lambda n: n in BUILT_IN and n != STARTER)


def default_name(connection: Connection, tenant_id: int) -> str:
    """The starter, until the tenant registers a model: then leaving it out is surely a slip."""
    if connection.scalar(select(exists().where(model_names.c.tenant_id == tenant_id))):
        raise InputError(
            "Name the model to score with (--model, or `model` in a request): "
            f"{_listed(connection, tenant_id)}."
        )
    return STARTER


def content(connection: Connection, version: str) -> bytes:
    stored = select(models.c.content).where(models.c.version == version)
    return connection.execute(stored).scalar_one()


@cached(LRUCache(MODELS_IN_MEMORY), key=lambda connection, version: version, lock=Lock())
def load(connection: Connection, version: str) -> Model:
    """For scoring only."""
    try:
        return Model.from_bytes(content(connection, version))
    except ModelError as error:
        raise ModelError(f"Model {version} in the database cannot be used: {error}") from error


def card(connection: Connection, version: str) -> ModelCard:
    with _cards_lock:
        found = _cards.get(version)
    if found is None or found.salvaged:  # A salvaged card is replaced when the file is added again.
        stored = select(models.c.card).where(models.c.version == version)
        found = _decode_card(connection.execute(stored).scalar_one())
        with _cards_lock:
            _cards[version] = found
    return found


def _encoded(its_card: ModelCard) -> str:
    document = msgspec.json.encode(its_card)
    try:
        _decode_card(document)
    except msgspec.ValidationError as error:
        raise ModelError(f"The model's totals are not sound ({error}). Train it again.") from error
    return document.decode()


def _listed(connection: Connection, tenant_id: int) -> str:
    return ", ".join(repr(model.name) for model in list_all(connection, tenant_id)) or "none"
