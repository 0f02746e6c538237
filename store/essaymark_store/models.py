"""Registered scoring models. A name points to a version, and a version never changes."""

from threading import Lock

from cachetools import LRUCache, cached
from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError, InputError, NotFoundError
from essaymark.protocol import ModelInfo
from essaymark.scoring import Model
from essaymark_store.names import check_name
from essaymark_store.tables import model_names, models

STARTER = "starter"
MODELS_IN_MEMORY = 8

_NAMED = select(
    model_names.c.name, model_names.c.version, model_names.c.registered_at, models.c.description
).join(models)


def add(connection: Connection, name: str, content: bytes, *, replace: bool = False) -> ModelInfo:
    """Register a user's model. Runs keep the version that they began with if a name moves on."""
    check_name("model", name)
    if name == STARTER:
        raise ConflictError(f"The name {STARTER!r} belongs to the built-in model; choose another.")
    return register(connection, name, content, replace=replace)


def register(connection: Connection, name: str, content: bytes, *, replace: bool) -> ModelInfo:
    model = Model.from_bytes(content)
    connection.execute(
        insert(models)
        .values(version=model.version, description=model.describe(), content=content)
        .on_conflict_do_nothing()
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
    return Model.from_bytes(content(connection, version))


def _names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(model_names.c.name).order_by(model_names.c.name)))


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names)) or "none"
