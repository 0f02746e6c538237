"""Faults at random while essays are scored: every result must equal an undisturbed run's, and
a webhook's receiver that fails half the time must end with every event.

python -m benchmarks.soak [--minutes 10] [--essays 2000]
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

from benchmarks.timing import report
from tests import faults
from tests.faults import RECOVERY_SECONDS, comparable_results, finished
from tests.practice import practice_essays
from tests.real_stack import Stack, until
from tests.receiver import Inbox

DELIVERY_SECONDS = 3600
FAULTS = faults.FAULTS | {
    "delivery process killed": lambda stack: until(lambda: faults.delivery_processes(stack))[
        0
    ].kill()
}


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


def check_events(stack: Stack, inbox: Inbox, administrations: int, essays: int) -> int:
    """The number of events, once the receiver has the whole feed and that has each result once."""
    until(lambda: not stack.client.webhooks()[0].waiting, DELIVERY_SECONDS, pause=1)
    feed = list(stack.client.events())
    results = [(e.data.administration, e.data.essay_id) for e in feed if e.type == "essay.finished"]
    if not len(results) == len(set(results)) == administrations * essays:
        raise SystemExit("The feed does not have one event for each result.")
    if len({e.data.administration for e in feed if e.data.counts}) != administrations:
        raise SystemExit("The feed does not say that each administration finished.")
    until(lambda: inbox.ids >= {event.id for event in feed}, DELIVERY_SECONDS, pause=1)
    return len(feed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--essays", type=int, default=2000, help="in each administration")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, essays = random.Random(options.seed), practice_essays(options.essays)
    recoveries: dict[str, list[float]] = defaultdict(list)
    turns: list[str] = []

    coin = random.Random(options.seed)

    with (
        tempfile.TemporaryDirectory() as folder,
        Inbox(lambda event: coin.choice([500, 503, None]) if coin.random() < 0.5 else 204) as inbox,
        Stack(Path(folder)) as stack,
    ):
        inbox.secret = stack.client.add_webhook(inbox.url).secret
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
        start = time.monotonic()
        events = check_events(stack, inbox, administrations=number + 1, essays=len(essays))
        last_event_seconds = time.monotonic() - start

    for fault, seconds in sorted(recoveries.items()):
        report(f"{fault}, {len(seconds)} times", f"{max(seconds):.1f} s", "longest until resumed")
    report("results equal to the undisturbed run's", f"{number * len(essays):,}", "all of them")
    report(
        "events accepted by a receiver that fails half the time",
        f"{events:,}",
        f"all of them, in {inbox.posts:,} posts; {len(inbox.accepted) - events:,} came again, "
        f"and the last {last_event_seconds:.0f} s after the last result",
    )


if __name__ == "__main__":
    main()
