"""The whole product's speed and memory, beside stock spaCy. Run it on an otherwise idle machine.

python -m benchmarks.service [throughput release latency start scaling memory asap] [--essays 5000]
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import count
from pathlib import Path

import psutil

from benchmarks.drift import CACHE, RELEASES, Release
from benchmarks.timing import STOCK_BATCH_SIZE, alternate, report, seconds, stock_pipeline
from essaymark import Essay
from essaymark.system.downloads import language_model
from tests.practice import EXAMPLES, write_essays
from tests.public_data import essay_rows, sample_rows, shared_data
from tests.real_stack import ESSAYMARK, Stack, User, cpu_seconds

MODEL_NAME = "trained"
TIMED_ESSAYS = 5000
"""The model is trained on the PERSUADE essays that are not among these."""

loaded_stock = cache(stock_pipeline)


def parse_with_stock(texts: list[str]) -> None:
    for _ in loaded_stock().pipe(texts, batch_size=STOCK_BATCH_SIZE):
        pass


def megabytes(processes: list[psutil.Process], kind: str = "pss") -> float:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += getattr(process.memory_full_info(), kind)
    return total / 1e6


class Benchmark:
    def __init__(self, folder: Path, options: argparse.Namespace, program: Path = ESSAYMARK):
        self.folder, self.options, self.user = folder, options, User(folder / "home", program)
        self.rows = sample_rows("persuade", TIMED_ESSAYS)
        self.essays = [Essay(row["essay_id"], row["text"], row["prompt_id"]) for row in self.rows]
        self.numbers = count()

    @property
    def model(self) -> Path:
        name = "persuade.model" if self.user.program == ESSAYMARK else "released.model"
        path: Path = (self.options.models or self.folder) / name
        if not path.exists():
            timed = {essay.essay_id for essay in self.essays}
            with (self.folder / "training.csv").open("w", encoding="utf-8", newline="") as file:
                columns = ["essay_id", "prompt_id", "text", "score"]
                rows = csv.DictWriter(file, columns, extrasaction="ignore")
                rows.writeheader()
                rows.writerows(r for r in essay_rows("persuade") if r["essay_id"] not in timed)
            prompts = shared_data() / "essays" / "persuade_prompts.json"
            self.user.run("train", file.name, "--prompts", prompts, "--out", path)
        return path

    def file_of(self, essays: list[Essay]) -> Path:
        return write_essays(self.folder / f"essays-{next(self.numbers)}.csv", essays)

    def warm(self, stack: Stack) -> None:
        stack.run("models", "add", self.model, f"--name={MODEL_NAME}", "--replace")
        self.submit(stack, self.file_of(self.essays[-200:]))

    def submit(self, stack: Stack, file: Path) -> None:
        terms = (f"--administration=run-{next(self.numbers)}", f"--model={MODEL_NAME}")
        stack.run("submit", file, *terms, "--out", self.folder / "out.csv")

    def score(self, file: Path, jobs: int) -> None:
        options = ("--model", self.model, "--jobs", jobs, "--out", self.folder / "out.csv")
        self.user.run("score", file, *options)

    def throughput(self) -> None:
        essays = self.essays[: self.options.essays]
        file = self.file_of(essays)
        texts = [essay.text for essay in essays[: self.options.stock_essays]]
        # Stock's time is scaled by length, since it may have parsed only some of the essays.
        share = sum(map(len, texts)) / sum(len(essay.text) for essay in essays)
        parse_with_stock(texts[:20])
        with ProcessPoolExecutor(2) as pool, Stack(self.user.home) as stack:
            list(pool.map(parse_with_stock, [texts[:20]] * 2))
            self.warm(stack)
            halves = [texts[::2], texts[1::2]]
            before = {name: cpu_seconds(stack.child(name)) for name in stack.service["pids"]}
            taken = alternate(
                {
                    "submit": partial(self.submit, stack, file),
                    "stock, two processes": lambda: list(pool.map(parse_with_stock, halves)),
                    "score --jobs 1": partial(self.score, file, 1),
                    "stock, one process": partial(parse_with_stock, texts),
                    "score --jobs 2": partial(self.score, file, 2),
                },
                self.options.rounds,
            )
            spent = {name: cpu_seconds(stack.child(name)) - before[name] for name in before}
        rates = {
            name: len(essays) / took * (share if name.startswith("stock") else 1)
            for name, took in taken.items()
        }
        for ours, other in (
            ("submit", "stock, two processes"),
            ("score --jobs 1", "stock, one process"),
            ("submit", "score --jobs 2"),
        ):
            beside = f"{rates[ours] / rates[other]:.2f}x {other} ({rates[other]:.1f})"
            report(f"{ours}, {len(essays):,} essays", f"{rates[ours]:.1f} essays/s", beside)
        for name, cpu in spent.items():
            each = 1000 * cpu / len(essays) / self.options.rounds
            report(f"  CPU of {name} during submit", f"{each:.2f} ms an essay")

    def release(self) -> None:
        """Each with a model that it trained on the same essays."""
        *_, (version, commit) = RELEASES.items()
        release = Release(commit, CACHE)
        release.install()
        (folder := self.folder / version).mkdir()
        old = Benchmark(folder, self.options, release.program)
        file = self.file_of(self.essays[: self.options.essays])

        def compare(work: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
            taken = alternate({"ours": ours, "theirs": theirs}, self.options.rounds)
            rate, before = (self.options.essays / took for took in taken.values())
            report(work, f"{rate:.1f} essays/s", f"{rate / before:.2f}x {version} ({before:.1f})")

        with Stack(self.user.home) as stack, Stack(old.user.home, program=release.program) as other:
            self.warm(stack)
            old.warm(other)
            compare("submit", partial(self.submit, stack, file), partial(old.submit, other, file))
        compare("score --jobs 2", partial(self.score, file, 2), partial(old.score, file, 2))

    def latency(self) -> None:
        ours, stock = [], []
        parse_with_stock([essay.text for essay in self.essays[-20:]])
        with Stack(self.user.home) as stack:
            self.warm(stack)
            score = partial(stack.client.score, administration="singly", model=MODEL_NAME)
            for essay in self.essays[:100]:
                ours.append(seconds(partial(score, essay)))
                time.sleep(0.05)
                stock.append(seconds(partial(loaded_stock(), essay.text)))
        median, beside = statistics.median(ours), statistics.median(stock)
        comparison = f"{beside / median:.2f}x as fast as stock ({1000 * beside:.0f} ms)"
        report("one essay, POST to result, median", f"{1000 * median:.0f} ms", comparison)

    def start(self) -> None:
        file = self.file_of(self.essays[:1])
        load = [sys.executable, "-c", f"import spacy; spacy.load({str(language_model())!r})"]
        homes = (User(self.folder / f"home-{number}") for number in self.numbers)
        taken = alternate(
            {
                "stock": partial(subprocess.check_call, load),
                "score of one essay, starter model": partial(self.user.run, "score", file),
                "score of one essay, trained model": partial(self.score, file, 1),
            },
            rounds=5,
        )
        stock = taken.pop("stock")
        for name, took in taken.items():
            report(name, f"{took:.2f} s", f"{took / stock:.2f}x loading spaCy ({stock:.2f} s)")
        used = next(homes)
        used.run("status")
        for name, took in alternate(
            {
                "submit of the examples, new home": lambda: next(homes).run("submit", EXAMPLES),
                "submit of the examples, stack stopped": partial(used.run, "submit", EXAMPLES),
                "essaymark --help": partial(used.run, "--help"),
            }
        ).items():
            report(name, f"{took:.2f} s")

    def scaling(self) -> None:
        many = self.essays[: self.options.essays]
        joined = [
            Essay(first.essay_id, "\n\n".join(e.text for e in many[n : n + 10]), first.prompt_id)
            for n, first in list(enumerate(many))[::10]
        ]
        sets = {"tenth": many[::10], "ten times the essays": many, "ten times as long": joined}
        with Stack(self.user.home) as stack:
            self.warm(stack)
            per_word = {
                name: seconds(partial(self.submit, stack, self.file_of(essays)))
                / sum(len(essay.text.split()) for essay in essays)
                for name, essays in sets.items()
            }
        for name, base in (("ten times the essays", "tenth"), ("ten times as long", None)):
            # Long essays are set beside the same words cut short, so that start-up cancels out.
            ratio = per_word[name] / per_word[base or "ten times the essays"]
            report(f"submit, {name}", f"{1e6 * per_word[name]:.1f} µs a word", f"{ratio:.2f}x")

    def memory(self) -> None:
        totals = {}
        for workers in (1, 3):
            with Stack(self.user.home, workers) as stack:
                self.warm(stack)
                self.submit(
                    stack, self.file_of(self.essays[: min(self.options.essays, 500 * workers)])
                )
                totals[workers] = megabytes(stack.processes())
                own = max(megabytes([child], "uss") for child in stack.child("worker").children())
        report("the stack with one worker process (PSS)", f"{totals[1]:.0f} MB")
        further = f"{(totals[3] - totals[1]) / 2:.0f} MB"
        report("each further worker process (PSS)", further, f"{own:.0f} MB private")

    def asap(self) -> None:
        file, out = shared_data() / "essays" / "asap.csv.gz", self.folder / "asap.jsonl"
        start, peak = time.perf_counter(), 0.0
        with User(self.folder / "asap").launch("submit", file, "--out", out) as submit:
            command = psutil.Process(submit.pid)
            while submit.poll() is None:
                peak = max(peak, megabytes([command, *command.children(recursive=True)]))
                with suppress(subprocess.TimeoutExpired):
                    submit.wait(2)
            assert submit.returncode == 0, submit.communicate()
        took = time.perf_counter() - start
        with out.open(encoding="utf-8") as lines:
            ids = [json.loads(line)["essay_id"] for line in lines]
        assert ids == [row["essay_id"] for row in essay_rows("asap")]
        work = f"submit of ASAP's {len(ids):,} essays in a new home"
        report(work, f"{took:.0f} s", f"peak {peak:,.0f} MB (PSS of every process)")


PARTS = ("throughput", "release", "latency", "start", "scaling", "memory", "asap")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--essays", type=int, default=TIMED_ESSAYS)
    parser.add_argument("--stock-essays", type=int, default=400, help="how many stock parses")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--models", type=Path, help="a folder to keep trained models in")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), options)
        for part in options.parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
