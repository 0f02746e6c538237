"""How long each page takes, and review's routes, for a small administration and a large one.

Results are ready-made, since scoring them would take most of the time. A tenth of the essays are
sent to review, and rated.
"""

import random
from collections.abc import Callable
from functools import partial

import click
import httpx

from benchmarks.data import sample_texts
from benchmarks.load import (
    download,
    median_ms,
    service,
    upload,
    write_back_all,
    write_csv,
)
from benchmarks.stack import Stack
from benchmarks.timing import report, seconds
from essaymark import Scorer
from essaymark.review.documents import NewRating
from essaymark.review.policy import Policy

SMALL = 1000
REVIEW_SHARE = 0.1
LOADS = 9


def pages(name: str) -> dict[str, str]:
    home = f"/administrations/{name}"
    return {
        "Status, as JSON": f"/v1{home}",
        "List of administrations": "/administrations",
        "Upload forms": "/submit",
        "Administration": home,
        "Administration, essays sorted by score": f"{home}?sort=score",
        "Administration, essays found by part of an ID": f"{home}?search=999",
        "Essay": f"{home}/essays/e0",
        "Review queue": f"{home}/queue",
        "Review": "/review",
        "Essay to rate": f"{home}/rate",
    }


def time_review(stack: Stack, http: httpx.Client, name: str) -> None:
    def once(work: str, action: Callable[[], object]) -> None:
        report(work, f"{1000 * seconds(action):,.0f} ms")

    client = stack.client
    once("Changing the policy", partial(client.set_policy, name, Policy(review_share=REVIEW_SHARE)))
    once(
        "Taking the next essay", partial(http.post, f"/v1/administrations/{name}/assignments/next")
    )
    for page, address in pages(name).items():
        report(page, f"{median_ms(partial(download, http, address), LOADS):.1f} ms")
    once("Review queue, as CSV", partial(download, http, f"/administrations/{name}/queue.csv"))
    scores = random.Random(0)
    ratings = [NewRating(e.essay_id, "r1", scores.randint(1, 6)) for e in client.review_queue(name)]
    once(f"Adding {len(ratings):,} ratings", partial(client.add_ratings, name, ratings))
    once("Evaluation", partial(download, http, f"/administrations/{name}/evaluation"))


@click.command(help=__doc__)
@click.option("--essays", default=30_000, help="The size of the large administration.")
def main(essays: int) -> None:
    results = Scorer().score(sample_texts("persuade", 200))
    with service(workers=0) as (stack, http):
        for size in (SMALL, essays):
            upload(http, f"a{size}", write_csv(stack, size))
            write_back_all(stack.database_url, results)
            print(f"\nAn administration of {size:,}")
            time_review(stack, http, f"a{size}")


if __name__ == "__main__":
    main()
