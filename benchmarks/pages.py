"""How long each page takes, and review's routes, for a small administration and a large one.

Results are ready-made, since scoring them would take most of the time. A tenth of the essays are
sent to review, and rated. Beside each median is the CPU time of the API and Postgres together.
"""

import csv
import random
import time
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path

import click
import httpx
import psycopg

from benchmarks.load import (
    download,
    essay_rows,
    median_ms,
    service,
    upload,
    write_back,
    write_back_all,
)
from benchmarks.timing import report, seconds
from essaymark import Essay, Result, Scorer
from essaymark.service.review.documents import NewRating
from essaymark.service.review.policy import Policy
from essaymark_api.pages.rendering import form_token
from tests import public_data
from tests.real_stack import Stack, cpu_seconds, until

SMALL = 1000
REVIEW_SHARE = 0.1
LOADS = 15
AUTOVACUUM_SECONDS = 70
LONGEST = 99_000
FULL_PROMPT = {
    "text": "Why? " * 100,
    "source_text": "Because. " * 500,
    "levels": [{"name": f"L{n}", "from": n} for n in range(1, 7)],
    "traits": {f"t{n}": {"min_score": 1, "max_score": 6} for n in range(6)},
    "rubric": {str(n): "Clear reasons. " * 20 for n in range(1, 7)},
}
NEW_TEXT = {"prompt.0.listed": "true", "prompt.0.id": "p0", "prompt.0.text": "Why not?"}


def pages(name: str, size: int) -> list[str]:
    home, middle = f"/administrations/{name}", f"page={size // 100}"  # The slowest to reach.
    tabs = ("add", "receipts", "essays/e0", "queue", f"queue?page={size // 600}", "raters")
    views = (
        *(f"sort={by}" for by in ("essay_id", "score", "final_score")),
        *(f"sort={by}&{middle}" for by in ("arrival", "essay_id", "prompt_id", "score", "words")),
        *(f"show={which}" for which in ("flagged", "awaiting", "rated", "unfinished")),
        "search=999",
        "search=writer",
        f"search=writer&sort=score&{middle}",
        f"search=1&sort=score&page={size // 150}",
        f"search=writer+school+1&sort=score&page={size // 130}",
        f"search=writer+1&show=rated&sort=words&page={size // 1700 + 1}",
        f"score=3&sort=score&page={size // 333}",
        "search=writer+school&score=3",
        "prompt=p3&sort=score",
        "score=3",
        "advisory=off_topic",
    )
    return [
        *(f"/v1{home}", "/administrations", "/submit", "/review", home),
        *(f"{home}/{tab}" for tab in tabs),
        *(f"{home}?{view}" for view in views),
    ]


def write_csv(stack: Stack, size: int) -> Path:
    path = stack.home / f"{size}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(("essay_id", "text", "prompt_id", "Name", "School"))
        for n, row in enumerate(essay_rows(size)):
            writer.writerow((*row, f"p{n % 8}", f"Writer {n * 7919 % size}", f"School {n % 300}"))
    return path


def time_page(
    stack: Stack, http: httpx.Client, address: str, form: dict[str, str] | None = None
) -> None:
    def spent() -> float:
        return cpu_seconds(stack.child("api")) + cpu_seconds(stack.child("postgres"))

    def load() -> None:
        data = None if form is None else form | {"token": form_token(stack.api_key)}
        http.request("POST" if data else "GET", address, data=data).raise_for_status()

    def measure(what: str, work: Callable[[], None]) -> None:
        before = spent()
        median = median_ms(work, LOADS)
        report(what, f"{median:.0f} ms", f"CPU {1000 * (spent() - before) / LOADS:.0f} ms")

    def load_afresh() -> None:
        database.execute("SELECT pg_current_xact_id()")  # A commit drops the list's kept matches.
        load()

    with psycopg.connect(stack.database_url, autocommit=True) as database:
        load()
        measure(address if form is None else f"{address}, to confirm", load_afresh)
    if "&page=" in address:
        measure("  from another of its pages", load)


def time_review(stack: Stack, http: httpx.Client, name: str, size: int) -> None:
    def once(work: str, action: Callable[[], object]) -> None:
        report(work, f"{1000 * seconds(action):,.0f} ms")

    client, home = stack.client, f"/administrations/{name}"
    once("Changing the policy", partial(client.set_policy, name, Policy(review_share=REVIEW_SHARE)))
    once("Taking the next essay", partial(http.post, f"/v1{home}/assignments/next"))
    to_rate = f"{home}/rate/{next(iter(client.review_queue(name))).essay_id}"
    for address in (*pages(name, size), to_rate):
        time_page(stack, http, address)
    once("Review queue, as CSV", partial(download, http, f"{home}/queue.csv"))
    scores = random.Random(0)
    ratings = [NewRating(e.essay_id, "r1", scores.randint(1, 6)) for e in client.review_queue(name)]
    once(f"Adding {len(ratings):,} ratings", partial(client.add_ratings, name, ratings))
    for address in (home, f"{home}/raters", f"{home}?show=rated", "/review"):
        time_page(stack, http, address)
    once("Evaluation", partial(download, http, f"{home}/evaluation"))
    time.sleep(AUTOVACUUM_SECONDS)
    print("Once Postgres has had time to vacuum")
    for address in pages(name, size):
        time_page(stack, http, address)
    time_longest(stack, http, f"{name}-longest")


def time_decisions(stack: Stack, http: httpx.Client, name: str, results: list[Result]) -> None:
    """After a rescore. A large comparison is counted in the background, and then kept."""
    home = f"/administrations/{name}"
    prompts = [FULL_PROMPT | {"prompt_id": f"p{n}"} for n in range(20)]
    http.post(f"/v1{home}/rescore", json={"prompts": prompts}).raise_for_status()
    time_page(stack, http, f"{home}/prompts", NEW_TEXT)  # With every essay queued.
    write_back_all(stack.database_url, results[::-1])
    for address in (f"{home}/runs", f"{home}/runs?by=School"):
        first = seconds(partial(download, http, address))
        counted = seconds(partial(until, lambda a=address: "Essays compared" in http.get(a).text))
        report(f"{address}, at first", f"{1000 * first:.0f} ms", f"counted in {counted:.1f} s")
        time_page(stack, http, address)
    settings = ("/models", "/models/starter", "/keys", "/webhooks", "/retention", "/tenants")
    for address in (
        f"{home}/prompts",
        f"{home}/manage",
        f"/train?administration={name}",
        *settings,
    ):
        time_page(stack, http, address)
    for decision in ("rescore", "release", "delete"):
        time_page(stack, http, f"{home}/{decision}", {"force": "true"})


def time_longest(stack: Stack, http: httpx.Client, administration: str) -> None:
    """An essay near the limit of length, as plain text and as an editor stores it."""
    rows = public_data.essay_rows("persuade")
    # Of one prompt, or most of the text would be left out and have no marks.
    texts = [row["text"] for row in rows if row["prompt_id"] == rows[0]["prompt_id"]][:100]
    tagged = "".join(f"<p>{escape(line)}</p>" for text in texts for line in text.split("\n\n"))
    for name, whole in (("plain", "\n\n".join(texts)), ("html", tagged)):
        text = whole[:LONGEST]
        stack.client.submit(administration, [Essay(name, text)])
        write_back(stack.database_url, scored := Scorer().score([text]))
        report(f"{len(text):,} characters, {name}", f"{len(scored[0].errors)} errors")
        time_page(stack, http, f"/administrations/{administration}/essays/{name}")


@click.command(help=__doc__)
@click.option("--essays", default=100_000, help="The size of the large administration.")
def main(essays: int) -> None:
    results = Scorer().score(public_data.sample_texts("persuade", 200))
    with service(workers=0) as (stack, http):
        for size in (SMALL, essays):
            upload(http, f"a{size}", write_csv(stack, size))
            write_back_all(stack.database_url, results)
            print(f"\nAn administration of {size:,}")
            time_review(stack, http, f"a{size}", size)
            time_decisions(stack, http, f"a{size}", results)


if __name__ == "__main__":
    main()
