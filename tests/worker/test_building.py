import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from essaymark.association import read_summary
from essaymark.errors import KnowledgeError
from essaymark.knowledge.tasks import Task
from essaymark_worker import building
from essaymark_worker.building import QUEUE, celery_runner
from tests.packs import build, pairs_file, random_paragraphs, write_corpus

PARAGRAPHS = random_paragraphs(8, 200)


def test_a_build_on_a_separate_worker_survives_a_wiped_redis(redis_url, tmp_path, monkeypatch):
    monkeypatch.setattr(building, "RESEND_SECONDS", 0.5)
    corpus = [write_corpus(tmp_path / "corpus.txt", PARAGRAPHS)]
    broker = redis.Redis.from_url(redis_url)
    command = [sys.executable, "-c", "from essaymark_cli.main import main; main()"]
    with celery_runner(redis_url, 0, print) as runner, ThreadPoolExecutor() as thread:
        built = thread.submit(build, corpus, tmp_path / "pack", runner)
        while not broker.llen(QUEUE) and not built.done():
            time.sleep(0.05)
        broker.flushall()
        environment = {**os.environ, "ESSAYMARK_REDIS_URL": redis_url}
        with subprocess.Popen(
            [*command, "knowledge", "worker", "--jobs=1"], env=environment
        ) as worker:
            try:
                file = built.result()
            finally:
                worker.terminate()
    assert read_summary(file) == read_summary(pairs_file(tmp_path / "local", PARAGRAPHS))


def test_a_task_that_fails_ends_the_build_with_its_cause(redis_url, tmp_path, capfd):
    (tmp_path / "tokenise").mkdir()
    without_a_shard = Task(str(tmp_path), "tokenise", 0, 1, memory=10**8)
    with (
        celery_runner(redis_url, 1, print) as runner,
        pytest.raises(KnowledgeError, match="could not tokenise part 0-1: FileNotFoundError"),
    ):
        list(runner([without_a_shard]))
    assert capfd.readouterr().out == ""
