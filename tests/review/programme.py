"""An administration whose results the test dictates, written back through the real queue."""

import csv
import io
import re

from essaymark.results import Advisory, Result
from essaymark_store import queue

SPRING = "/v1/administrations/spring"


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
        self.api.post(f"{SPRING}/essays", json=body, params=params).raise_for_status()

    def finish(self, outcomes):
        run = self.call.run("spring")
        leased = self.call(queue.claim, run, "test", seconds=60, most=10**4, most_bytes=10**8)
        results = [
            Result(essay_id=essay.essay_id, prompt_id=essay.prompt_id, **outcomes[essay.essay_id])
            for essay in (each.essay for each in leased)
        ]
        self.call(queue.finish, run, "test", list(map(queue.Outcome, leased, results)))

    def score(self, outcomes, **submission):
        self.submit(outcomes, **submission)
        self.finish(outcomes)

    def policy(self, **policy):
        self.api.put(f"{SPRING}/policy", json=policy).raise_for_status()

    def rate(self, *ratings):
        listed = [dict(zip(("essay_id", "rater", "score"), each, strict=True)) for each in ratings]
        return self.api.post(f"{SPRING}/ratings", json={"ratings": listed}).json()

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
