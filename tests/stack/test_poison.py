"""An essay that kills or hangs its worker fails alone."""

import subprocess
import sys
from contextlib import contextmanager

from tests.faults import RECOVERY_SECONDS
from tests.practice import practice_essays
from tests.real_stack import Stack, User

# The real worker, with a scorer that two essays are fatal to.
FRAGILE_WORKER = """
import os, signal, time
from essaymark.scorer import Scorer
from essaymark_worker.__main__ import main

score = Scorer.score

def fragile(self, essays):
    ids = {getattr(essay, "essay_id", None) for essay in essays}
    if "e3" in ids:
        os.kill(os.getpid(), signal.SIGKILL)
    if "e7" in ids:
        time.sleep(3600)
    return score(self, essays)

Scorer.score = fragile
main()
"""


@contextmanager
def worker(stack, *program):
    urls = {"database_url": stack.database_url, "redis_url": stack.redis_url}
    environment = User(stack.home, lease_seconds=4, **urls).environment
    with subprocess.Popen([sys.executable, *program, "--processes=2"], env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


def test_fatal_essays_fail_alone_and_can_be_retried(tmp_path):
    with Stack(tmp_path, workers=0) as stack:
        stack.client.submit("poisoned", practice_essays(12))
        with worker(stack, "-c", FRAGILE_WORKER):
            counts = stack.client.wait("poisoned", timeout=2 * RECOVERY_SECONDS).counts
        assert (counts["scored"], counts["failed"]) == (10, 2)
        failed = stack.client.results("poisoned", status="failed")
        assert {r.essay_id: r.reason for r in failed} == {"e3": "worker_lost", "e7": "worker_lost"}
        assert "e3 failed: worker_lost" in stack.run("results", "poisoned", code=3).stderr

        with worker(stack, "-m", "essaymark_worker"):
            assert "12 essays: 12 scored" in stack.run("retry", "poisoned").stderr
