"""Analysis beside stock spaCy on one core: speed, growth with length, and memory."""

import random
import resource
import string
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import click
import psutil
import spacy

from benchmarks.timing import STOCK_BATCH_SIZE, alternate, report, seconds, stock_pipeline
from essaymark.analysis.analyser import Analyser
from tests.public_data import sample_texts

WARM_UP_ESSAYS = 20
ROUNDS = 3


def _contender(name: str) -> Callable[[list[str]], object]:
    if name == "essaymark":
        return Analyser().analyse
    nlp = stock_pipeline()
    return lambda texts: deque(nlp.pipe(texts, batch_size=STOCK_BATCH_SIZE), maxlen=0)


def _peak_megabytes(name: str, texts: list[str]) -> float:
    _contender(name)(texts)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def speed(essays: int) -> None:
    contenders = {name: _contender(name) for name in ("stock", "essaymark")}
    for collection in ("asap", "persuade"):
        texts = sample_texts(collection, WARM_UP_ESSAYS + essays, seed=2)
        spent = dict.fromkeys(contenders, 0.0)
        for work in contenders.values():
            work(texts[:WARM_UP_ESSAYS])
        # Each round has new essays, so that no cache has seen them.
        for turn in range(ROUNDS):
            for name, work in contenders.items():
                spent[name] += seconds(partial(work, texts[WARM_UP_ESSAYS + turn :: ROUNDS]))
        stock, ours = essays / spent["stock"], essays / spent["essaymark"]
        beside = f"{ours:.1f} essays/s beside {stock:.1f} (spaCy {spacy.__version__})"
        report(f"analysis, {essays:,} {collection} essays", f"{ours / stock:.1f}x", beside)


def peak_memory() -> None:
    texts = sample_texts("persuade", 100, seed=2)
    for name in ("stock", "essaymark"):
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            peak = process.submit(_peak_megabytes, name, texts).result()
        report(f"peak memory, {name}", f"{peak:.0f} MB")


def growth() -> None:
    analyser = Analyser()
    prose = " ".join(" ".join(sample_texts("persuade", 80, seed=3)).split())
    marks = "".join(random.Random(0).choices(string.punctuation, k=100_000))
    kinds = {"prose": prose, "brackets": "(" * 100_000, "mixed punctuation": marks}
    kinds |= {"spaced brackets": "( " * 50_000, "one word repeated": "the " * 25_000}
    kinds |= {"capitals": prose.upper(), "line breaks": "a\n" * 50_000}
    for kind, text in kinds.items():
        sizes = {str(n): partial(analyser.analyse, [text[:n]]) for n in (10_000, 100_000)}
        short, long = alternate(sizes, rounds=5).values()
        report(f"ten times the length, {kind}", f"{long / short:.1f}x the time", f"{long:.2f} s")


def levelling(essays: int) -> None:
    analyser, chance = Analyser(), random.Random(0)

    def misspelt() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=8))

    for done in range(100, essays + 1, 100):
        words = [[misspelt() for _ in range(20)] for _ in range(100)]
        analyser.analyse([f"The {' was, '.join(each)}." for each in words])
        if done % (essays // 5) == 0:
            resident = psutil.Process().memory_info().rss / 2**20
            report(f"memory after {done:,} texts of fresh misspellings", f"{resident:.0f} MB")


def find_batch_size() -> None:
    nlp, texts = stock_pipeline(), sample_texts("persuade", 256, seed=2)
    deque(nlp.pipe(texts[:WARM_UP_ESSAYS]), maxlen=0)
    for size in (1, 4, 16, 64, 256):
        spent = seconds(partial(deque, nlp.pipe(texts, batch_size=size), maxlen=0))
        report(f"stock, batches of {size}", f"{len(texts) / spent:.1f} essays/s")


@click.command(help=__doc__)
@click.option("--essays", default=600, help="Essays to time from each set.")
@click.option("--bounds", is_flag=True, help="Measure growth with length and with new words.")
@click.option("--find-batch-size", "search", is_flag=True, help="Time stock spaCy's batch sizes.")
def main(essays: int, bounds: bool, search: bool) -> None:
    if search:
        find_batch_size()
    elif bounds:
        levelling(50_000)  # first, or memory left by the long texts would hide a leak
        growth()
    else:
        peak_memory()
        speed(essays)


if __name__ == "__main__":
    main()
