"""Whatever people do, and in whatever order, a final score is on its scale and is explained.

`REVIEW_SEEDS=200 pytest tests/review/test_any_sequence.py` searches for longer.
"""

import os
import random
from collections import Counter
from itertools import combinations, pairwise
from statistics import median

import msgspec
import pytest

from essaymark_store import essays, runs
from essaymark_store.review.ledger import Ledger
from essaymark_store.tenants import DEFAULT
from tests.review.programme import SPRING, outcome, table

SEEDS = int(os.environ.get("REVIEW_SEEDS", "3"))
STEPS = 70
ESSAYS = "abc"
RATERS = ("Ann", "ann", "Bob", "Cy")
SCALES = ((1, 6), (1, 4), (0, 100))


def prompts(scale):
    levels = [{"name": "Low", "from": scale[0]}, {"name": "High", "from": scale[1] - 1}]
    return [{"prompt_id": "p", "min_score": scale[0], "max_score": scale[1], "levels": levels}]


class People:
    """Each public method is something that somebody may try. The service may refuse it."""

    def __init__(self, spring, rng):
        self.spring, self.rng = spring, rng
        self.keys = {name: spring.key(name) for name in ("Ann", "Bob")}
        self.scales = {1: SCALES[0]}
        self.given_on = {}
        """The scale on which people last scored each revision."""
        spring.submit(ESSAYS, prompts=prompts(SCALES[0]))
        self.scale = SCALES[0]

    def score(self):
        def result():
            advisories = self.rng.choice([(), (), (), ("off_topic",), ("welfare",)])
            status = self.rng.choice(["scored"] * 8 + ["unscorable", "failed"])
            return outcome(self.rng.uniform(*self.scale), *advisories, status=status)

        self.spring.finish({name: result() for name in ESSAYS}, most=self.rng.choice([1, 3, 3]))

    def upload(self):
        self.spring.rate(*((self._essay(), self._rater(), self._score()) for _ in range(2)))

    def rate_online(self):
        key = self.rng.choice(list(self.keys.values()))
        taken = self.spring.take(key) if self.rng.random() < 0.7 else None
        if self.rng.random() < 0.7:
            return self.spring.save(
                key, taken["essay_id"] if taken else self._essay(), self._score()
            )
        return None

    def download_sheet(self):
        self.spring.sheet()

    def correct(self):
        return self._on_a_rating("correct", score=self._score())

    def void(self):
        return self._on_a_rating("void")

    def void_upload(self):
        return self.spring.post(f"ratings/uploads/{self.rng.randint(1, 4)}/void", reason="Wrong")

    def override(self):
        score = self.rng.choice([None, None, 0, 2.5, 3.14159, 4, 6, 85])
        return self.spring.override(self._essay(), score)

    def revise(self):
        self.spring.submit(
            self._essay(), f"{self.rng.random()}", None, prompts(self.scale), replace=True
        )

    def rescore(self):
        scale = self.rng.choice([self.scale, *SCALES])
        reply = self.spring.post("rescore", prompts=prompts(scale))
        if reply.is_success:
            self.scales[self.spring.status()["run"]] = scale
        return reply

    def cancel(self):
        return self.spring.post("cancel")

    def retry(self):
        return self.spring.post("retry")

    def change_policy(self):
        kind = self.rng.choice(["machine", "confirmatory", "contributory"])
        self.spring.api.put(f"{SPRING}/policy", json={"kind": kind, "review_share": 0.7})

    def close_concern(self):
        return self.spring.post("concerns/close", essay_id=self._essay(), note="Referred")

    def release(self):
        return self.spring.post("release", force=self.rng.random() < 0.7)

    def _on_a_rating(self, route, **body):
        stored = table(self.spring.api.get(f"{SPRING}/ratings", params={"format": "csv"}))
        rating = self.rng.choice([*stored, {"essay_id": self._essay(), "rater": self._rater()}])
        asked = {name: rating[name] for name in ("essay_id", "rater")} | {"reason": "Slip", **body}
        return self.spring.post(f"ratings/{route}", **asked)

    def _essay(self):
        return self.rng.choice(ESSAYS)

    def _rater(self):
        return self.rng.choice(RATERS)

    def _score(self):
        return self.rng.choice([self.rng.randint(*self.scale)] * 6 + [85, "High", "unscorable"])


WEIGHTS = {
    **{"score": 8, "upload": 4, "rate_online": 4, "correct": 4, "override": 4, "void": 3},
    **{"rescore": 3, "change_policy": 3, "revise": 2, "cancel": 2, "retry": 2},
    **{"download_sheet": 1, "void_upload": 1, "close_concern": 1},
}


def follows_from(basis, machine, ratings):
    """The final scores that the manual allows this basis to give."""
    groups = (group for size in range(2, len(ratings) + 1) for group in combinations(ratings, size))
    return {
        "machine": lambda: {machine},
        "rater": lambda: set(ratings),
        "confirmed": lambda: set(ratings),
        "raters": lambda: set(map(median, groups)),
        "combined": lambda: {(rating + machine) / 2 for rating in ratings},
        "adjudicated": lambda: {(a + b) / 2 for a in ratings[1:] for b in (machine, *ratings)},
    }.get(basis, lambda: {None})()


def check(people, history, released):
    """Returns the essay's result."""
    result = next(past["result"] for past in history["results"] if past["current"])
    final, basis, revision = result["final_score"], result["final_basis"], result["revision"]
    low, high = people.scale
    assert final in (None, 0) or (low <= final <= high and (2 * final) % 1 == 0)
    level = None if final is None or final < low else "High" if final >= high - 1 else "Low"
    assert result["level"] == level

    ratings = [r for r in history["ratings"] if r["revision"] == revision and not r["ended"]]
    assert len({rating["rater"].lower() for rating in ratings}) == len(ratings)
    scores = [rating["score"] for rating in ratings if rating["score"] is not None]
    events = [e for e in history["events"] if e["revision"] == revision and e["final_basis"]]
    decisions = [event for event in events if event["cause"] == "override"]
    overridden = bool(decisions) and decisions[-1]["final_basis"] == "override"
    if scores or (overridden and decisions[-1]["final_score"] is not None):
        place = (history["essay_id"], revision)
        assert people.given_on.setdefault(place, people.scale) == people.scale
    else:
        people.given_on.pop((history["essay_id"], revision), None)

    assert all(event["key"] or event["cause"] == "result" for event in history["events"])
    for before, after in pairwise(events):
        for field in ("score", "basis"):
            assert after[f"previous_{field}"] == before[f"final_{field}"]
    if basis and events:
        assert (final, basis) == (events[-1]["final_score"], events[-1]["final_basis"])
    elif basis:
        assert (final, basis) in ((result["score"], "machine"), (None, "awaiting_rater"))

    if basis and overridden:
        assert (final, basis) == (decisions[-1]["final_score"], "override")
    elif released is None:
        assert final in follows_from(basis, result["score"], scores)
    else:
        published = released[history["essay_id"]]
        assert final == published["final_score"] or published["final_basis"] == "override"
    return result


def state(connection):
    run = runs.current(connection, DEFAULT, "spring")
    histories = {name: essays.history(connection, DEFAULT, name, "spring") for name in ESSAYS}
    return run.number, Ledger(connection, run).overview().review, msgspec.to_builtins(histories)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_final_score_leaves_its_scale_or_moves_unexplained(spring, seed):
    rng = random.Random(seed)
    people, released, results = People(spring, rng), None, {}
    cursor, copied = "", {}
    for step in range(STEPS):
        weights = WEIGHTS | {"release": 4 * (step > 0.7 * STEPS)}
        (action,) = rng.choices(list(weights), list(weights.values()))
        reply = getattr(people, action)()
        print("step", step, action, reply and reply.status_code)
        assert reply is None or reply.status_code < 500

        run, review, histories = spring.call(state)
        people.scale = people.scales[run]
        if review.released_at and released is None:
            released = results
        before, results = results, {n: check(people, histories[n], released) for n in ESSAYS}
        if released and action != "override":
            assert [r["final_score"] for r in results.values()] == [
                r["final_score"] for r in before.values()
            ]
        # A system that follows the feed holds the same final scores.
        news = spring.api.get("/v1/events", params={"cursor": cursor}).json()
        cursor = news["next_cursor"]
        copied |= {event["data"]["essay_id"]: event["data"] for event in news["events"]}
        for name, result in results.items():
            for field in ("final_score", "final_basis", "level") if result["final_basis"] else ():
                assert copied[name][field] == result[field]
        bases = Counter(result["final_basis"] for result in results.values())
        assert review.final_bases == {b: n for b, n in bases.items() if b}
        concerns = [c for history in histories.values() for c in history["concerns"]]
        concerned = {(c["essay_id"], c["revision"]) for c in concerns if not c["closed_at"]}
        assert review.queue["welfare"] == len(concerned)
