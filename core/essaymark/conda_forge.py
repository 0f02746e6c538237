"""The installer that `downloads` runs. Progress goes to stderr, a failure's cause to stdout."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler
from filelock import FileLock
from rattler.package_streaming import download_and_extract

from essaymark.downloads import COMPLETE
from essaymark.errors import UnavailableError

CHANNEL = "conda-forge"


async def install(packages: list[str], folder: Path, scratch: Path) -> None:
    """Programs with all that they depend on. They work only in the folder they were put in."""
    records = await rattler.solve(
        [CHANNEL],
        packages,
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"  {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
    await rattler.install(
        records, folder, cache_dir=scratch / "packages", show_progress=sys.stderr.isatty()
    )


async def extract(packages: list[str], folder: Path, scratch: Path) -> None:
    """One package of data, without the second copy of Python and spaCy that it depends on."""
    gateway = rattler.Gateway(cache_dir=scratch / "index")
    found = await gateway.query([CHANNEL], ["noarch"], packages, recursive=False)
    records = [record for source in found for record in source]
    if not records:
        raise UnavailableError(f"the channel has no {packages[0]}")
    record = max(records, key=lambda record: record.build_number)
    print(f"  1 package, {(record.size or 0) / 1e6:.0f} MB", file=sys.stderr)
    # rattler returns the checksum without comparing it.
    checksum, _ = await download_and_extract(rattler.Client.default_client(), record.url, folder)
    if checksum != record.sha256:
        raise UnavailableError(f"{record.file_name} arrived damaged (wrong checksum)")


def fetch(title: str, action: str, folder: Path, packages: list[str]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if (folder / COMPLETE).exists():
            return
        print(f"Installing {title} from {CHANNEL} (first use only)", file=sys.stderr)
        scratch = Path(f"{folder}.scratch")
        for leftover in (folder, scratch):
            shutil.rmtree(leftover, ignore_errors=True)
        download = {"install": install, "extract": extract}[action]
        asyncio.run(download(packages, folder, scratch))
        shutil.rmtree(scratch, ignore_errors=True)
        (folder / COMPLETE).touch()


if __name__ == "__main__":
    try:
        fetch(sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4:])
    except (Exception, KeyboardInterrupt) as error:  # rattler's errors share no base class.
        print(error, flush=True)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
