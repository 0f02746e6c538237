"""What PyPI does not hold, fetched from conda-forge on first use and cached."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from essaymark.errors import UnavailableError
from essaymark.settings import read_settings

MODEL_NAME = "en_core_web_sm"
MODEL_VERSION = "3.8.0"
# A data folder can be read only by the major version of Postgres that made it.
POSTGRES_MAJOR = 18
SERVER_PACKAGES = (f"postgresql {POSTGRES_MAJOR}.*", "redis-server >=7")

COMPLETE = ".complete"
"""Written last into a download's folder, so that an interrupted one is never used."""


def language_model() -> Path:
    """The folder of spaCy's English model: the user's own copy if there is one, else ours."""
    if found := find_language_model():
        return found
    package = f"spacy-model-{MODEL_NAME} =={MODEL_VERSION}"
    _fetch("spaCy's English model", "extract", _model_download(), package)
    return _model_download() / "site-packages" / MODEL_NAME / f"{MODEL_NAME}-{MODEL_VERSION}"


def find_language_model() -> Path | None:
    """The model's folder, if it needs no download."""
    spec = find_spec(MODEL_NAME)
    packages = [Path(spec.origin).parent] if spec and spec.origin else []
    if (_model_download() / COMPLETE).exists():
        packages.append(_model_download() / "site-packages" / MODEL_NAME)
    folders = (package / f"{MODEL_NAME}-{MODEL_VERSION}" for package in packages)
    return next((folder for folder in folders if folder.is_dir()), None)


def server_programs() -> Path:
    """The folder that holds `postgres`, `redis-server` and their tools."""
    if found := find_server_programs():
        return found
    _fetch("Postgres and Redis", "install", _servers_download(), *SERVER_PACKAGES)
    return _servers_download() / "bin"


def find_server_programs() -> Path | None:
    """The programs' folder, if they need no download."""
    return _servers_download() / "bin" if (_servers_download() / COMPLETE).exists() else None


def _model_download() -> Path:
    return read_settings().cache / f"{MODEL_NAME}-{MODEL_VERSION}"


def _servers_download() -> Path:
    return read_settings().cache / f"servers-{POSTGRES_MAJOR}"


def _fetch(title: str, action: str, folder: Path, *packages: str) -> None:
    # In a process of its own, because rattler's threads do not survive a worker's fork.
    installer = [sys.executable, "-Pm", "essaymark.conda_forge"]
    command = [*installer, title, action, str(folder), *packages]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, umask=0o022)
    if not (folder / COMPLETE).exists():
        cause = done.stdout.strip() or f"the installer ended with code {done.returncode}"
        raise UnavailableError(
            f"Could not install {title} from conda-forge into {folder.parent}: {cause}\n"
            "The first use needs a network connection and a writable ESSAYMARK_CACHE."
        )
