"""Faults at random while essays are scored: every result must equal an undisturbed run's.

python -m benchmarks.soak [--minutes 10] [--essays 2000]
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

from benchmarks.faults import FAULTS, RECOVERY_SECONDS, comparable_results, finished
from benchmarks.practice import practice_essays
from benchmarks.stack import Stack, until
from benchmarks.timing import report


def seconds_to_resume(stack: Stack, administration: str, fault: str) -> float:
    """From the start of the fault until results are being written again."""
    start = time.monotonic()
    FAULTS[fault](stack)
    before = finished(stack, administration)
    until(
        lambda: (
            finished(stack, administration) > before or stack.client.status(administration).done
        ),
        RECOVERY_SECONDS,
        pause=0.2,
    )
    return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--essays", type=int, default=2000, help="in each administration")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, essays = random.Random(options.seed), practice_essays(options.essays)
    recoveries: dict[str, list[float]] = defaultdict(list)
    turns: list[str] = []

    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        stack.client.submit("undisturbed", essays)
        stack.client.wait("undisturbed")
        expected = comparable_results(stack, "undisturbed")
        end = time.monotonic() + 60 * options.minutes
        for number in count(1):
            name = f"soak-{number}"
            stack.client.submit(name, essays)
            while time.monotonic() < end:
                time.sleep(chance.uniform(0.5, 4))
                if stack.client.status(name).done:
                    break
                turns = turns or chance.sample(list(FAULTS), len(FAULTS))
                fault = turns.pop()
                recoveries[fault].append(seconds_to_resume(stack, name, fault))
            stack.client.wait(name, timeout=600)
            if comparable_results(stack, name) != expected:
                raise SystemExit(f"{name} differs from the undisturbed run.")
            if time.monotonic() > end:
                break

    for fault, seconds in sorted(recoveries.items()):
        report(f"{fault}, {len(seconds)} times", f"{max(seconds):.1f} s", "longest until resumed")
    report("results equal to the undisturbed run's", f"{number * len(essays):,}", "all of them")


if __name__ == "__main__":
    main()
