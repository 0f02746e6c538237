"""What PyPI does not hold: fetched from conda-forge on first use, cached, and checked at each use.

The fetching is done by this module run as a program, because rattler's threads do not survive a
worker's fork. It writes progress to stderr and a failure's cause to stdout.
"""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec
from msgspec import Struct, field

from essaymark.errors import UnavailableError
from essaymark.system.settings import read_settings

MODEL_NAME = "en_core_web_sm"
MODEL_VERSION = "3.8.0"
# A data folder can be read only by the major version of Postgres that made it.
POSTGRES_MAJOR = 18

COMPLETE = ".complete"
"""Written last into a download's folder, so that an interrupted one is never used."""
UNUSED_FOLDERS = ("include/", "man/", "share/man/", "share/doc/", "share/info/", "share/terminfo/")


class _ListedFile(Struct):
    path: str = field(name="_path")
    path_type: str
    size_in_bytes: int | None = None
    sha256: str | None = None
    sha256_in_prefix: str | None = None


class _FileList(Struct):
    paths: list[_ListedFile]


class _InstalledPackage(Struct):
    paths_data: _FileList


class Download(Struct, frozen=True):
    title: str
    name: str
    packages: tuple[str, ...]
    is_data: bool = False
    """One package, to be had without the second copy of Python and spaCy that it depends on."""

    @property
    def folder(self) -> Path:
        return read_settings().cache / self.name

    @property
    def is_installed(self) -> bool:
        return (self.folder / COMPLETE).exists()

    def damage(self, *, thorough: bool = False) -> str | None:
        """What differs from the packages' own lists of their files.

        Programs are large, so unless `thorough`, only those written to since they came are read.
        """
        folder = self.folder
        installed_at = (folder / COMPLETE).stat().st_mtime
        try:
            listed = self._listed_files()
        except (FileNotFoundError, msgspec.DecodeError):
            listed = []
        if not listed:
            return "its list of files is missing or damaged"
        for file in listed:
            if file.path.startswith(UNUSED_FOLDERS):
                continue
            path = f"{folder}/{file.path}"  # Thousands of Path objects would triple the time.
            if not os.path.lexists(path):
                return f"{file.path} is missing"
            if file.path_type == "hardlink" and (expected := file.sha256_in_prefix or file.sha256):
                found = os.lstat(path)
                is_suspect = found.st_mtime > installed_at or found.st_size != file.size_in_bytes
                if (thorough or self.is_data or is_suspect) and _sha256(path).hex() != expected:
                    return f"{file.path} has changed"
        return None

    def _listed_files(self) -> list[_ListedFile]:
        if self.is_data:
            listing = (self.folder / "info" / "paths.json").read_bytes()
            return msgspec.json.decode(listing, type=_FileList).paths
        decode = msgspec.json.Decoder(_InstalledPackage).decode
        packages = (decode(path.read_bytes()) for path in self.folder.glob("conda-meta/*.json"))
        return [file for package in packages for file in package.paths_data.paths]


LANGUAGE_MODEL = Download(
    "spaCy's English model",
    f"{MODEL_NAME}-{MODEL_VERSION}",
    (f"spacy-model-{MODEL_NAME} =={MODEL_VERSION}",),
    is_data=True,
)
SERVERS = Download(
    "Postgres and Redis",
    f"servers-{POSTGRES_MAJOR}",
    (f"postgresql {POSTGRES_MAJOR}.*", "redis-server >=7"),
)


def language_model() -> Path:
    """The folder of spaCy's English model: the user's own copy if there is one, else ours."""
    if own := own_language_model():
        return own
    return ensure(LANGUAGE_MODEL) / "site-packages" / MODEL_NAME / LANGUAGE_MODEL.name


@cache
def own_language_model() -> Path | None:
    """The Python environment's copy, if it is whole and of the right version."""
    with suppress(metadata.PackageNotFoundError, OSError):
        package = metadata.distribution(MODEL_NAME)
        inner = f"{MODEL_NAME}/{LANGUAGE_MODEL.name}"
        for file in package.files or ():
            if file.hash and str(file).startswith(inner):
                found = base64.urlsafe_b64encode(_sha256(str(file.locate()))).decode()
                if found.rstrip("=") != file.hash.value:
                    return None
        folder = Path(str(package.locate_file(inner)))
        return folder if folder.is_dir() else None
    return None


def server_programs() -> Path:
    """The folder that holds `postgres`, `redis-server` and their tools."""
    return ensure(SERVERS) / "bin"


def postgres_programs(major: int) -> Path:
    """The folder that holds that version of Postgres and its tools."""
    if major == POSTGRES_MAJOR:
        return server_programs()
    other = Download(f"Postgres {major}", f"postgres-{major}", (f"postgresql {major}.*",))
    return ensure(other) / "bin"


def ensure(download: Download) -> Path:
    """Its folder, fetched if it is missing or damaged."""
    return _ensure(download, download.folder)


@cache
def _ensure(download: Download, folder: Path) -> Path:
    damage = download.damage() if download.is_installed else None
    if download.is_installed and not damage:
        return folder
    command = [sys.executable, "-Pm", __name__, msgspec.json.encode(download).decode()]
    done = subprocess.run(command, stdout=subprocess.PIPE, umask=0o022)
    if done.returncode:
        cause = done.stdout.decode(errors="replace").strip()
        found = f"{folder} is damaged: {damage}.\n" if damage else ""
        raise UnavailableError(
            f"{found}Could not install {download.title} into {folder.parent}: "
            f"{cause or f'the installer ended with code {done.returncode}'}\n"
            "That needs a writable ESSAYMARK_CACHE, and a connection to conda-forge or to a mirror "
            "named in ESSAYMARK_CONDA_CHANNEL."
        )
    return folder


def _sha256(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _fetch(download: Download) -> None:
    import asyncio

    from filelock import FileLock

    folder = download.folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        why = "first use only"
        if download.is_installed:
            if not (damage := download.damage()):
                return
            why = f"again, since {damage}"
            (folder / COMPLETE).unlink()
        channel = read_settings().conda_channel
        source = "ESSAYMARK_CONDA_CHANNEL" if channel else "conda-forge"
        print(f"Installing {download.title} from {source} ({why})", file=sys.stderr)
        scratch = Path(f"{folder}.scratch")
        for leftover in (folder, scratch):
            shutil.rmtree(leftover, ignore_errors=True)
        unpack = _extract if download.is_data else _install
        asyncio.run(unpack(channel or "conda-forge", list(download.packages), folder, scratch))
        shutil.rmtree(scratch, ignore_errors=True)
        (folder / COMPLETE).touch()


async def _install(channel: str, packages: list[str], folder: Path, scratch: Path) -> None:
    """Programs with all that they depend on. They work only in the folder they were put in."""
    import rattler

    records = await rattler.solve(
        [channel],
        packages,
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"  {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
    await rattler.install(
        records, folder, cache_dir=scratch / "packages", show_progress=sys.stderr.isatty()
    )


async def _extract(channel: str, packages: list[str], folder: Path, scratch: Path) -> None:
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    import rattler
    from rattler.package_streaming import download_and_extract, extract

    gateway = rattler.Gateway(cache_dir=scratch / "index")
    found = await gateway.query([channel], ["noarch"], packages, recursive=False)
    records = [record for source in found for record in source]
    if not records:
        raise UnavailableError(f"the channel has no {packages[0]}")
    record = max(records, key=lambda record: record.build_number)
    print(f"  1 package, {(record.size or 0) / 1e6:.0f} MB", file=sys.stderr)
    # rattler returns the checksum without comparing it.
    if record.url.startswith("file:"):
        checksum, _ = extract(Path(url2pathname(urlsplit(record.url).path)), folder)
    else:
        client = rattler.Client.default_client()
        checksum, _ = await download_and_extract(client, record.url, folder)
    if checksum != record.sha256:
        raise UnavailableError(f"{record.file_name} arrived damaged (wrong checksum)")


if __name__ == "__main__":
    code = 0
    try:
        _fetch(msgspec.json.decode(sys.argv[1], type=Download))
    except (Exception, KeyboardInterrupt) as error:  # rattler's errors share no base class.
        print(error, flush=True)
        code = 1
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(code)
