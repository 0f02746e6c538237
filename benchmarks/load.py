"""The service under load. Each measure starts its own servers in a temporary home.

python -m benchmarks.load backlog      one essay, and a small administration, behind a large one
python -m benchmarks.load intake       accepting over HTTP beside a bare COPY
python -m benchmarks.load scale        a large administration, with the scoring cost taken out
python -m benchmarks.load events       what recording events, and posting them, add to scoring
"""

import argparse
import csv
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path

import httpx
import msgspec
import psutil
import psycopg
from msgspec.structs import replace
from sqlalchemy import select

from benchmarks.timing import alternate, report, seconds
from essaymark import Result, Scorer
from essaymark.measure.duplicates import PRINT_BYTES
from essaymark_store import events, queue, runs, tables, tenants
from essaymark_store.database import WORKER_SESSION, create_engine
from tests.public_data import sample_texts
from tests.real_stack import Stack, User, cpu_seconds, until
from tests.receiver import Inbox

DISTINCT_TEXTS = 5000
POLLS = 30
MB = 1 << 20


@contextmanager
def service(workers: int = 2) -> Iterator[tuple[Stack, httpx.Client]]:
    with (
        tempfile.TemporaryDirectory() as home,
        Stack(Path(home), workers, rate_limit=10**7) as stack,
    ):
        headers = {"Authorization": f"Bearer {stack.api_key}"}
        with httpx.Client(base_url=stack.url, headers=headers, timeout=None) as http:
            yield stack, http


def essay_rows(essays: int) -> Iterator[tuple[str, str]]:
    texts = sample_texts("persuade", min(essays, DISTINCT_TEXTS))
    return ((f"e{number}", text) for number, text in enumerate(islice(cycle(texts), essays)))


def write_csv(stack: Stack, essays: int) -> Path:
    path = stack.home / f"{essays}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(("essay_id", "text"))
        writer.writerows(essay_rows(essays))
    return path


def upload(http: httpx.Client, name: str, path: Path, media_type: str = "text/csv") -> None:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(MB), b"")
        address = f"/v1/administrations/{name}/essays"
        reply = http.post(address, content=blocks, headers={"Content-Type": media_type})
    assert reply.raise_for_status().json()["accepted"]


def median_ms(work: Callable[[], object], times: int) -> float:
    return 1000 * statistics.median(seconds(work) for _ in range(times))


def backlog(essays: int, rounds: int) -> None:
    texts = sample_texts("persuade", 15 * rounds, seed=1)
    with service() as (stack, http):

        def post(text: str) -> None:
            assert http.post("/v1/essays?wait=60", json={"text": text}).json()["versions"]

        upload(http, "backlog", write_csv(stack, essays))
        waits = []
        for text in texts:
            time.sleep(random.uniform(0, 0.3))  # so as not to fall into step with the batches
            waits.append(seconds(partial(post, text)))
        slow = statistics.quantiles(waits, n=20, method="inclusive")[-1]
        report(f"One essay behind {essays:,}, 95th percentile", f"{slow:.2f} s")
        small = write_csv(stack, 100)
        took = seconds(lambda: (upload(http, "small", small), stack.client.wait("small")))
        assert not stack.client.status("backlog").done, "The backlog ran out; raise --essays."
        report(f"100 essays behind {essays:,}", f"{took:.1f} s")


def intake(essays: int, rounds: int) -> None:
    with service(workers=0) as (stack, http):
        rows, names = list(essay_rows(essays)), count()
        table, listed = write_csv(stack, essays), stack.home / "essays.json"
        entries = [{"essay_id": essay_id, "text": text} for essay_id, text in rows]
        listed.write_bytes(msgspec.json.encode({"essays": entries}))

        def bare_copy(storage: str) -> None:
            name = f"bare_{next(names)}"
            with psycopg.connect(stack.database_url) as connection:
                connection.execute(f"CREATE TABLE {name} (essay_id text, text text) {storage}")
                with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT binary)") as copy:
                    copy.set_types(["text", "text"])
                    for row in rows:
                        copy.write_row(row)

        took = alternate(
            {
                "COPY": lambda: bare_copy(""),
                "COPY, uncompressed": lambda: bare_copy("WITH (toast_tuple_target = 8160)"),
                "a CSV file": lambda: upload(http, f"a{next(names)}", table),
                "a JSON list": lambda: upload(http, f"a{next(names)}", listed, "application/json"),
            },
            rounds,
        )
        for way, spent in took.items():
            report(
                f"{essays:,} essays as {way}", f"{spent:.2f} s", f"{spent / took['COPY']:.2f}x COPY"
            )


def scale(essays: int, rounds: int) -> None:
    results = Scorer().score(sample_texts("persuade", 100))
    with service(workers=0) as (stack, http):
        api, postgres = stack.child("api"), stack.child("postgres")
        empty = database_bytes(stack)
        for size in (1000, essays):
            name, path = f"a{size}", write_csv(stack, size)
            address = f"/v1/administrations/{name}"
            print(f"\nAn administration of {size:,}")
            report("Accepting", f"{seconds(partial(upload, http, name, path)):.1f} s")
            path.unlink()
            cpu = cpu_seconds(postgres)
            took = seconds(partial(write_back_all, stack.database_url, results))
            cost = (cpu_seconds(postgres) - cpu) / size
            assert stack.client.status(name).done
            beside = f"Postgres's CPU: {1000 * cost:.2f} ms an essay"
            report(
                "Leasing and writing back, two processes", f"{size / took:,.0f} essays/s", beside
            )
            run, number, after, last = (
                http.get(f"{address}/results?limit=1").json()["next_cursor"].split(".")
            )
            middle = f"{run}.{number}.{int(after) + size // 2}.{last}"
            for work, place in (
                ("Status", address),
                ("Polling the last essay", f"/v1/essays/e{size - 1}?administration={name}"),
                ("A page of 100 from the middle", f"{address}/results?cursor={middle}"),
            ):
                report(work, f"{median_ms(partial(download, http, place), POLLS * rounds):.1f} ms")
            for kind in ("csv", "jsonl"):
                took = seconds(partial(download, http, f"{address}/results?format={kind}"))
                report(f"Export as {kind}", f"{size / took:,.0f} essays/s")
            report("Peak memory of the API so far", f"{peak_memory(api) / MB:.0f} MB")
        disk = (database_bytes(stack) - empty) / (essays + 1000)
        report("Disk, per essay with its result", f"{disk / 1000:.1f} kB")
        for act in (stack.client.rescore, stack.client.cancel, stack.client.delete):
            report(f"Time to {act.__name__} it", f"{seconds(partial(act, name)):.1f} s")


def download(http: httpx.Client, address: str) -> None:
    with http.stream("GET", address) as reply:
        for _ in reply.raise_for_status().iter_raw():
            pass


def database_bytes(stack: Stack) -> int:
    with psycopg.connect(stack.database_url) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]


def peak_memory(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def event_costs(essays: int, rounds: int) -> None:
    """In CPU time, since a few percent would be lost in the noise of a clock.

    Ready-made results are written back as fast as two cores could score them.
    """
    scorer, texts = Scorer(), sample_texts("persuade", 300)
    results = scorer.score(texts[:200])
    start = time.thread_time()
    scorer.score(texts[200:])
    scoring = (time.thread_time() - start) / 100
    with service(workers=0) as (stack, http), Inbox() as inbox:
        path, names = write_csv(stack, essays), map(str, count())

        def stacks_seconds(*others: psutil.Process) -> float:
            upload(http, next(names), path)
            processes = (psutil.Process(stack.up.pid), *others)
            before = sum(map(cpu_seconds, processes))
            write_back(stack.database_url, results, pace=scoring / 2)
            time.sleep(3)
            until(lambda: not any(each.waiting for each in stack.client.webhooks()), pause=1)
            return (sum(map(cpu_seconds, processes)) - before) / essays

        without = statistics.median(stacks_seconds() for _ in range(rounds))
        recording = recording_seconds(stack, "0") / essays
        inbox.secret = stack.client.add_webhook(inbox.url).secret
        with delivery_process(stack) as sender:
            http.post("/v1/essays", json={"text": "This waits for the sender to start."})
            write_back(stack.database_url, results)
            until(lambda: inbox.accepted)
            posting = statistics.median(stacks_seconds(sender) for _ in range(rounds)) - without
        assert len(inbox.ids) == rounds * (essays + 1) + 2
    whole = scoring + without
    report("CPU to score and store an essay", f"{1000 * whole:.1f} ms")
    for work, cost in (("Recording its event", recording), ("Posting it to a webhook", posting)):
        report(work, f"{1000 * cost:.2f} ms", f"{cost / whole:.1%} of that")


@contextmanager
def delivery_process(stack: Stack) -> Iterator[psutil.Process]:
    """As a worker would start it."""
    user = User(stack.home, database_url=stack.database_url, redis_url=stack.redis_url)
    command = [sys.executable, "-m", "essaymark_worker.deliveries", str(os.getpid()), "1"]
    with psutil.Popen(command, env=user.environment, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def recording_seconds(stack: Stack, administration: str, batch: int = 40) -> float:
    """The worker's and Postgres's, to record the administration's events once more."""
    with create_engine(stack.database_url, **WORKER_SESSION).connect() as connection:
        run = runs.current(connection, tenants.DEFAULT, administration)
        keys = list(connection.scalars(select(tables.results.c.essay_key).filter_by(run_id=run.id)))
        backend = psutil.Process(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar())
        before = time.thread_time() + cpu_seconds(backend)
        for start in range(0, len(keys), batch):
            events.record(connection, run, "essay.finished", keys[start : start + batch])
        return time.thread_time() + cpu_seconds(backend) - before


def write_back_all(database_url: str, results: list[Result]) -> None:
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.starmap(write_back, [(database_url, results)] * 2)


def write_back(database_url: str, results: list[Result], pace: float = 0) -> None:
    """A worker's turns, with ready-made results in the place of `pace` seconds' scoring each."""
    engine, ready = create_engine(database_url, **WORKER_SESSION), cycle(results)
    due = time.monotonic()
    while True:
        time.sleep(max(due - time.monotonic(), 0))
        lease = uuid.uuid4().hex
        with engine.begin() as connection:
            if (run := queue.next_run(connection)) is None:
                return
            batch = queue.claim(connection, run, lease, seconds=60, most=40, most_bytes=MB)
        due += pace * len(batch)
        outcomes = [
            queue.Finished(
                each, replace(next(ready), essay_id=each.essay.essay_id), os.urandom(PRINT_BYTES)
            )
            for each in batch
        ]
        with engine.begin() as connection:
            queue.finish(connection, run, lease, outcomes)


MEASURES = {
    "backlog": (backlog, 100_000),
    "events": (event_costs, 3000),
    "intake": (intake, 100_000),
    "scale": (scale, 1_000_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("--essays", type=int, help="by default 100,000; see MEASURES")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    measure, usual_size = MEASURES[options.measure]
    measure(options.essays or usual_size, options.rounds)


if __name__ == "__main__":
    main()
