import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.faults import RECOVERY_SECONDS
from tests.practice import practice_essays, write_essays
from tests.real_stack import Stack, until


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1500m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_on_a_full_disk_the_reply_is_503_and_nothing_is_half_stored(small_disk, tmp_path):
    body = write_essays(tmp_path / "essays.csv", practice_essays(300)).read_bytes()
    ballast = small_disk / "ballast"
    with Stack(small_disk / "home", workers=1) as stack:

        def upload():
            return httpx.post(
                f"{stack.url}/v1/administrations/full/essays",
                headers={"Authorization": f"Bearer {stack.api_key}"},
                files={"file": ("essays.csv", body)},
                timeout=RECOVERY_SECONDS,
            )

        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        refusal = upload()
        assert refusal.status_code == 503
        assert int(refusal.headers["Retry-After"]) > 0
        assert httpx.get(f"{stack.url}/readyz", timeout=30).status_code == 503

        ballast.unlink()
        until(lambda: httpx.get(f"{stack.url}/readyz", timeout=30).status_code == 200)
        assert list(stack.client.administrations()) == []
        assert upload().json()["accepted"] == 300
        assert stack.client.result("e0", wait=RECOVERY_SECONDS).status == "scored"
