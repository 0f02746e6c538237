"""Settings. Each field is read from the environment variable `ESSAYMARK_<FIELD>`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import platformdirs
from msgspec import Meta, Struct, field

from essaymark.errors import InputError

PREFIX = "ESSAYMARK_"


def _default_home() -> Path:
    return platformdirs.user_data_path("essaymark")


def _default_cache() -> Path:
    # Postgres refuses root, and the user who runs it instead cannot enter root's own folders.
    if sys.platform == "linux" and os.geteuid() == 0:
        return platformdirs.site_cache_path("essaymark")
    return platformdirs.user_cache_path("essaymark")


class Settings(Struct, frozen=True, kw_only=True, rename=lambda name: PREFIX + name.upper()):
    home: Path = field(default_factory=_default_home)
    """The local stack's database, logs and secrets, and workers' copies of the knowledge."""
    cache: Path = field(default_factory=_default_cache)
    """Downloaded programs and the language model, shared by every home."""
    encoders: Path | None = None
    """A folder that holds deep models' pretrained weights. If it is set, none are downloaded."""
    conda_channel: str | None = None
    """The URL or folder of a mirror of conda-forge."""

    url: str | None = None
    api_key: str | None = None
    database_url: str | None = None
    redis_url: str | None = None
    flower_url: str | None = None
    """Where the pages' link to Flower leads."""

    retention_days: Annotated[float, Meta(gt=0)] | None = None
    lease_seconds: Annotated[int, Meta(ge=2, le=3600)] = 30
    """How long a worker may hold a batch before it counts as dead or hung."""
    rate_limit: Annotated[int, Meta(ge=1)] = 30_000
    """Requests a minute that one API process allows each key."""

    @property
    def service_file(self) -> Path:
        """Where a running local stack gives its addresses and key."""
        return self.home / "service.json"

    def require(self, name: str) -> str:
        """The value of a text setting that the caller cannot do without."""
        value: str | None = getattr(self, name)
        if value is None:
            raise InputError(f"{PREFIX}{name.upper()} is not set.")
        return value


def _decode_path(kind: type, value: Any) -> Path:
    return Path(value).expanduser().absolute()


def read_settings() -> Settings:
    """The settings in the environment now. An empty variable counts as unset."""
    given = {name: value for name, value in os.environ.items() if name.startswith(PREFIX) and value}
    try:
        return msgspec.convert(given, Settings, strict=False, dec_hook=_decode_path)
    except msgspec.ValidationError as error:
        raise InputError(f"A setting cannot be used: {error}".replace("$.", "")) from error
