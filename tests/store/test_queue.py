import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select

from essaymark.errors import ConflictError, NotFoundError
from essaymark.files import EssayRow
from essaymark.measure.duplicates import fingerprint
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt
from essaymark.records.results import Result
from essaymark_store import control, deletion, intake, queue, results, status, tables
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from tests.service import rows, unrelated_text


@pytest.fixture
def claim(call):
    def next_batch(lease, most=100, seconds=60, most_bytes=10**6):
        run = call(queue.next_run)
        limits = {"seconds": seconds, "most": most, "most_bytes": most_bytes}
        return run, call(queue.claim, run, lease, **limits) if run else []

    return next_batch


def outcomes(batch, reason="too_short"):
    return [
        queue.Finished(
            each,
            Result(essay_id=each.essay.essay_id, status="unscorable", reason=reason),
            fingerprint(each.essay.text, each.essay.prompt_id),
        )
        for each in batch
    ]


def ids(batch):
    return [each.essay.essay_id for each in batch]


def counts(call, name="a"):
    return {state: n for state, n in call(status.of, call.run(name)).counts.items() if n}


def stored(call, name="a"):
    page, _ = call(results.page, call.run(name), 10_000)
    return [entry.result for entry in page]


def test_writing_a_result_twice_changes_nothing(call, claim):
    call(intake.submit, DEFAULT, "a", rows(3), Terms())
    run, batch = claim("one")
    assert counts(call) == {"scoring": 3}
    assert call(queue.finish, run, "one", outcomes(batch)) == 3
    assert call(queue.finish, run, "one", outcomes(batch, "gibberish")) == 0
    assert counts(call) == {"unscorable": 3}
    assert {result.reason for result in stored(call)} == {"too_short"}


def test_a_worker_leases_nothing_under_prompts_that_a_later_wave_has_added_to(call, claim):
    call(intake.submit, DEFAULT, "a", rows(1), Terms())
    run = call(queue.next_run)
    late = [EssayRow(1, Essay("late", "Text.", "arts"), {})]
    call(
        intake.submit, DEFAULT, "a", late, Terms(prompts={"arts": Prompt("arts", "Why the arts?")})
    )
    assert call(queue.claim, run, "stale", seconds=60, most=100, most_bytes=10**6) == []
    assert ids(claim("fresh")[1]) == ["e1", "late"]


def test_a_worker_that_wakes_after_its_lease_was_taken_writes_nothing(call, claim):
    call(intake.submit, DEFAULT, "a", rows(1), Terms())
    run, batch = claim("frozen", seconds=0)
    assert call(queue.expired_leases) == ["frozen"]
    call(queue.abandon, "frozen")
    claim("second")
    assert call(queue.expired_leases) == []
    assert call(queue.finish, run, "frozen", outcomes(batch, "gibberish")) == 0
    assert call(queue.finish, run, "second", outcomes(batch)) == 1


def test_an_essay_that_kills_its_worker_fails_alone_and_can_be_retried(call, claim):
    call(intake.submit, DEFAULT, "a", rows(4), Terms())
    tries = []
    while (claimed := claim("lease"))[1]:
        run, batch = claimed
        tries.append(ids(batch))
        if "e2" in ids(batch):
            call(queue.abandon, "lease")
        else:
            call(queue.finish, run, "lease", outcomes(batch))
    assert tries == [["e1", "e2", "e3", "e4"], ["e1"], ["e2"], ["e2"], ["e3"], ["e4"]]
    assert [result.reason for result in stored(call)][1] == "worker_lost"
    assert counts(call) == {"unscorable": 3, "failed": 1}

    assert call(control.retry, call.run("a"), "owner") == 1
    assert call(status.of, call.run("a")).review.waiting == 3
    run, batch = claim("again")
    call(queue.finish, run, "again", outcomes(batch))
    assert counts(call) == {"unscorable": 4}


def test_administrations_take_turns(call, claim):
    call(intake.submit, DEFAULT, "large", rows(50), Terms())
    claim("first", most=2)
    call(intake.submit, DEFAULT, "small", rows(4), Terms())
    served = [claim(str(turn), most=2)[0].administration for turn in range(5)]
    assert served == ["small", "large", "small", "large", "large"]


def test_a_single_essay_goes_ahead_of_its_own_administrations_backlog(call, claim):
    call(intake.submit, DEFAULT, "a", rows(50), Terms())
    call(intake.submit_one, DEFAULT, Essay("late", "Text."), "a", Terms())
    assert ids(claim("lease", most=1)[1]) == ["late"]


def test_a_batch_is_limited_by_its_length_but_never_empty(call, claim):
    call(intake.submit, DEFAULT, "a", rows(5), Terms())
    assert ids(claim("one", most_bytes=2 * len("Essay 1."))[1]) == ["e1", "e2"]
    assert ids(claim("two", most_bytes=1)[1]) == ["e3"]


@pytest.mark.parametrize("interruption", ["cancel", "replace", "delete", "delete all", "rescore"])
def test_a_result_is_dropped_if_its_essay_was_taken_away_meanwhile(call, claim, interruption):
    call(intake.submit, DEFAULT, "a", rows(1), Terms())
    run, batch = claim("lease")
    {
        "cancel": lambda: call(control.cancel, call.run("a"), "owner"),
        "replace": lambda: call(
            intake.submit_one, DEFAULT, Essay("e1", "New."), "a", Terms(replace=True)
        ),
        "delete": lambda: call(deletion.delete_essay, call.run("a"), "e1"),
        "delete all": lambda: call(deletion.delete_administration, call.run("a")),
        "rescore": lambda: call(control.rescore, call.run("a"), Terms()),
    }[interruption]()
    assert call(queue.finish, run, "lease", outcomes(batch)) == 0


def test_counts_stay_true_while_workers_and_users_race(call, claim):
    texts = [unrelated_text(seed) for seed in range(12)]

    def some_rows(dice):
        numbers = dice.sample(range(200), 25)
        return [EssayRow(n, Essay(f"e{n}", dice.choice(texts)), {}) for n in numbers]

    def worker(name):
        dice = random.Random(name)
        for turn in range(30):
            run, batch = claim(lease := f"{name}{turn}", most=5)
            if batch and dice.random() < 0.2:
                call(queue.abandon, lease)
            elif batch:
                call(queue.finish, run, lease, outcomes(batch))

    def user(name):
        dice = random.Random(name)
        acts = [
            lambda: call(intake.submit, DEFAULT, "a", some_rows(dice), Terms(replace=True)),
            lambda: call(deletion.delete_essay, call.run("a"), f"e{dice.randrange(200)}"),
            lambda: call(control.cancel, call.run("a"), "owner"),
            lambda: call(control.retry, call.run("a"), "owner"),
            lambda: call(control.rescore, call.run("a"), Terms()),
        ]
        for act in dice.choices(acts, [4, 4, 1, 2, 0.5], k=20):
            with suppress(NotFoundError, ConflictError):
                act()

    call(intake.submit, DEFAULT, "a", some_rows(random.Random(0)), Terms())
    with ThreadPoolExecutor(5) as pool:
        racing = [*(pool.submit(worker, n) for n in "xyz"), *(pool.submit(user, n) for n in "uv")]
    for racer in racing:
        racer.result()

    found = stored(call)
    assert counts(call) == Counter(result.status for result in found)
    latest = select(tables.essays.c.essay_id).where(~tables.essays.c.superseded)
    assert sorted(r.essay_id for r in found) == sorted(call(lambda c: c.scalars(latest).all()))
    awaiting_a_person = sum(result.status in ("unscorable", "failed") for result in found)
    assert call(status.of, call.run("a")).review.waiting == awaiting_a_person


def test_the_backlog_gives_the_age_of_the_oldest_waiting_essay(call, claim):
    assert call(status.backlog, None).oldest_waiting_seconds == 0
    call(intake.submit, DEFAULT, "a", rows(3), Terms())
    claim("lease", most=1)
    backlog = call(status.backlog, None)
    assert (backlog.counts["queued"], backlog.counts["scoring"]) == (2, 1)
    assert backlog.oldest_waiting_seconds > 0
