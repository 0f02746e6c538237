"""An administration whose results the test dictates, written back through the real queue."""

import csv
import io
import re
from datetime import timedelta

from sqlalchemy import update

from essaymark.records.results import Advisory, Result
from essaymark_store import queue
from essaymark_store.tables import assignments

SPRING = "/v1/administrations/spring"
LEVELS = [{"name": "A2", "from": 1}, {"name": "B1", "from": 3}, {"name": "B2", "from": 5}]
PLACEMENT = {"prompt_id": "arts", "min_score": 1, "max_score": 6, "levels": LEVELS}

_HOLD_TIMES = ("given_at", "expires_at")


def outcome(raw_score=4.0, *advisories, uncertainty=0.3, status="scored", **fields):
    scored = {"score": round(raw_score), "raw_score": raw_score, "uncertainty": uncertainty}
    return {
        "status": status,
        "advisories": tuple(Advisory(code, "Odd.") for code in advisories),
        "needs_review": bool(advisories),
        **(scored if status == "scored" else {}),
        **fields,
    }


def table(response):
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def told(api, kind):
    """The essays and final scores in the feed's events of this type."""
    events = api.get("/v1/events").json()["events"]
    return [
        (e["data"]["essay_id"], e["data"].get("final_score")) for e in events if e["type"] == kind
    ]


def token_on(page):
    return re.search(r'name="token" value="(\w+)"', page.text)[1]


class Programme:
    def __init__(self, api, call):
        self.api, self.call = api, call

    def submit(self, essay_ids, text="Essay", columns=None, prompts=None, **params):
        prompt_id = prompts[0]["prompt_id"] if prompts else None
        essays = [
            {
                "essay_id": name,
                "text": text,
                "prompt_id": prompt_id,
                **(columns or {}).get(name, {}),
            }
            for name in essay_ids
        ]
        body = {"essays": essays, "prompts": prompts}
        return self.api.post(f"{SPRING}/essays", json=body, params=params).raise_for_status().json()

    def finish(self, outcomes, most=10**4):
        run = self.call.run("spring")
        leased = self.call(queue.claim, run, "test", seconds=60, most=most, most_bytes=10**8)
        results = [
            Result(essay_id=essay.essay_id, prompt_id=essay.prompt_id, **outcomes[essay.essay_id])
            for essay in (each.essay for each in leased)
        ]
        self.call(queue.finish, run, "test", list(map(queue.Finished, leased, results)))

    def score(self, outcomes, **submission):
        self.submit(outcomes, **submission)
        self.finish(outcomes)

    def policy(self, **policy):
        self.api.put(f"{SPRING}/policy", json=policy).raise_for_status()

    def rate(self, *ratings):
        listed = [dict(zip(("essay_id", "rater", "score"), each, strict=True)) for each in ratings]
        return self.api.post(f"{SPRING}/ratings", json={"ratings": listed}).json()

    def post(self, route, key=None, **body):
        return self.api.post(f"{SPRING}/{route}", json=body, headers=key)

    def upload(self, content, **columns):
        file = {"file": ("marks.csv", content.encode())}
        return self.api.post(f"{SPRING}/ratings", files=file, params=columns)

    def override(self, essay_id, score, **more):
        body = {"score": score, "reason": "Appeal", **more}
        return self.api.post(f"/v1/essays/{essay_id}/override", json=body)

    def take(self, key):
        """The essay that the rater is handed, or None."""
        reply = self.post("assignments/next", key).raise_for_status()
        return reply.json() if reply.content else None

    def save(self, key, essay_id, score, **more):
        body = {"score": score, **more}
        return self.api.post(f"/v1/essays/{essay_id}/ratings", json=body, headers=key)

    def sheet(self, **params):
        params = {"format": "csv", "blind": True, **params}
        return table(self.api.get(f"{SPRING}/review-queue", params=params).raise_for_status())

    def holds(self):
        held = self.api.get(f"{SPRING}/assignments").json()
        return {holder["rater"]: holder["essays"] for holder in held}

    def let_time_pass(self, **length):
        earlier = {name: assignments.c[name] - timedelta(**length) for name in _HOLD_TIMES}
        self.call(lambda connection: connection.execute(update(assignments).values(earlier)))

    def history(self, essay_id):
        return self.api.get(f"/v1/essays/{essay_id}/history").json()

    def events(self, essay_id, *fields):
        return [tuple(event[name] for name in fields) for event in self.history(essay_id)["events"]]

    def final(self, essay_id):
        result = self.api.get(f"/v1/essays/{essay_id}").json()
        return result["final_score"], result["final_basis"]

    def queue(self):
        page = self.api.get(f"{SPRING}/review-queue", params={"limit": 1000}).json()
        return [(essay["essay_id"], essay["reason"]) for essay in page["essays"]]

    def status(self):
        return self.api.get(SPRING).json()

    def key(self, name, role="rater"):
        secret = self.api.post("/v1/keys", json={"name": name, "role": role}).json()["secret"]
        return {"Authorization": f"Bearer {secret}"}
