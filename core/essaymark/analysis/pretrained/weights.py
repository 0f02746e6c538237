"""Pretrained weights: from `ESSAYMARK_ENCODERS` if that is set, else from the model hub."""

import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from essaymark.errors import UnavailableError
from essaymark.system.settings import read_settings

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
REMEDY = (
    "On a machine with a network, run `essaymark encoders FOLDER`; "
    "copy that folder here, and set ESSAYMARK_ENCODERS to it."
)


class Pretrained(NamedTuple):
    """One revision of a model on the hub."""

    repository: str
    revision: str
    megabytes: int
    sha256: Mapping[str, str]
    """By file name."""

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]


ROBERTA = Pretrained(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    499,
    {
        TOKENIZER: "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
        WEIGHTS: "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
    },
)
ENTAILMENT = Pretrained(
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    283,
    {
        TOKENIZER: "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
        WEIGHTS: "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
    },
)
MODELS = (ROBERTA, ENTAILMENT)


def downloads_folder() -> Path:
    return read_settings().cache / "encoders"


def find_weights(model: Pretrained) -> Path | None:
    """The folder of the model's files, unchecked, or None if they are yet to be downloaded."""
    given = read_settings().encoders
    root = given or downloads_folder()
    in_hub_cache = f"models--{model.repository.replace('/', '--')}/snapshots/{model.revision}"
    for place in (model.name, model.repository, in_hub_cache):
        if all((root / place / name).is_file() for name in model.sha256):
            return root / place
    if given:
        raise UnavailableError(
            f"A deep model needs {model.repository}, but ESSAYMARK_ENCODERS has no "
            f"{' and '.join(model.sha256)} in {given / model.name}. {REMEDY}"
        )
    return None


def checked_weights(model: Pretrained) -> Path:
    """The folder of the model's files, downloaded if need be, and each compared with its hash."""
    if read_settings().encoders is None or (folder := find_weights(model)) is None:
        return download(model, downloads_folder())
    if damaged := unmatched(folder, model.sha256):
        raise UnavailableError(
            f"{folder / damaged[0]} is damaged, or is not from revision {model.revision[:7]} of "
            f"{model.repository} (wrong checksum). {REMEDY}"
        )
    return folder


def download(model: Pretrained, root: Path) -> Path:
    """Fetch whichever of the model's files are missing or damaged under `root`."""
    from huggingface_hub import hf_hub_download

    folder = root / model.name
    if not (wanted := unmatched(folder, model.sha256)):
        return folder
    print(f"Downloading {model.repository}, {model.megabytes} MB, once", file=sys.stderr)
    try:
        for name in wanted:
            (folder / name).unlink(missing_ok=True)
            hf_hub_download(model.repository, name, revision=model.revision, local_dir=folder)
    except Exception as error:  # The hub's errors and its transports' share no base class.
        raise UnavailableError(
            f"A deep model needs {model.repository}, which could not be downloaded from the model "
            f"hub into {folder} ({type(error).__name__}: {str(error).partition('. ')[0]}). {REMEDY}"
        ) from error
    if damaged := unmatched(folder, model.sha256):
        for name in damaged:
            (folder / name).unlink()
        raise UnavailableError(
            f"{damaged[0]} of {model.repository} arrived damaged (wrong checksum). Try again."
        )
    return folder


def unmatched(folder: Path, hashes: Mapping[str, str]) -> list[str]:
    """The names of the files that are missing or have another hash."""
    return [name for name, wanted in hashes.items() if sha256(folder / name) != wanted]


def sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
