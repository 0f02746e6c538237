"""Registered scoring models. A name points to a version, and a version never changes.

A model's file is parsed when it is registered, and by workers. All else reads its card.
"""

from threading import Lock

import msgspec
from cachetools import LRUCache, cached
from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError, InputError, ModelError, NotFoundError
from essaymark.model_card import ModelCard
from essaymark.protocol import ModelInfo
from essaymark.scoring import Model
from essaymark_store import extractions, pair_counts
from essaymark_store.names import check_name
from essaymark_store.tables import model_names, models

STARTER = "starter"
MODELS_IN_MEMORY = 8
CARDS_IN_MEMORY = 64

_NAMED = select(
    model_names.c.name, model_names.c.version, model_names.c.registered_at, models.c.description
).join(models)
_decode_card = msgspec.json.Decoder(ModelCard).decode
_cards: LRUCache[str, ModelCard] = LRUCache(CARDS_IN_MEMORY)
_cards_lock = Lock()


def add(connection: Connection, name: str, content: bytes, *, replace: bool = False) -> ModelInfo:
    """Register a user's model. Runs keep the version that they began with if a name moves on."""
    check_name("model", name)
    if name == STARTER:
        raise ConflictError(f"The name {STARTER!r} belongs to the built-in model; choose another.")
    return register(connection, name, content, replace=replace)


def register(connection: Connection, name: str, content: bytes, *, replace: bool) -> ModelInfo:
    """Refuses a model that workers could not use. The same file again mends a damaged copy."""
    model = Model.from_bytes(content)
    its_card = ModelCard.of(model)
    if lack := missing_knowledge(connection, its_card.pairs, its_card.extractions):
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
    naming = insert(model_names).values(name=name, version=model.version)
    if replace:
        naming = naming.on_conflict_do_update(
            index_elements=["name"],
            set_={"version": model.version, "registered_at": func.now()},
            where=model_names.c.version != model.version,
        )
    connection.execute(naming if replace else naming.on_conflict_do_nothing())
    registered = named(connection, name)
    if registered.version != model.version:
        raise ConflictError(
            f"Another model is already named {name!r}. Choose a new name, or ask to replace it."
        )
    return registered


def list_all(connection: Connection) -> list[ModelInfo]:
    return [ModelInfo(*row) for row in connection.execute(_NAMED.order_by(model_names.c.name))]


def named(connection: Connection, name: str) -> ModelInfo:
    if row := connection.execute(_NAMED.where(model_names.c.name == name)).first():
        return ModelInfo(*row)
    raise NotFoundError(
        f"There is no model named {name!r}; the models are {_listed(_names(connection))}. "
        "Register one with `essaymark models add FILE --name NAME`."
    )


def default_name(connection: Connection) -> str:
    """The starter, until a model is registered: after that, leaving it out is surely a slip."""
    names = _names(connection)
    if set(names) - {STARTER}:
        raise InputError(
            f"Name the model to score with (--model, or `model` in a request): {_listed(names)}."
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


def missing_knowledge(connection: Connection, pairs: str | None, facts: str | None) -> str | None:
    """Which of these versions workers would look for in vain, in words."""
    for kind, version, loaded in (
        ("pairs", pairs, pair_counts.versions),
        ("extractions", facts, extractions.versions),
    ):
        if version and version not in (versions := [each.version for each in loaded(connection)]):
            held = ", ".join(versions) or "none"
            return f"the {kind} of version {version}, and the database holds only: {held}"
    return None


def _encoded(its_card: ModelCard) -> str:
    document = msgspec.json.encode(its_card)
    try:
        _decode_card(document)
    except msgspec.ValidationError as error:
        raise ModelError(f"The model's totals are not sound ({error}). Train it again.") from error
    return document.decode()


def _names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(model_names.c.name).order_by(model_names.c.name)))


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names)) or "none"
