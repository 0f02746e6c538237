"""What each feature costs by each way in, at a usual size and at ten times that.

python -m benchmarks.features formats      accepting each kind of file
python -m benchmarks.features decisions    events, rescoring, comparison, Excel, release, deletion

Figures are CPU time: of this process, any command that it runs, the API and Postgres together.
"""

import io
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import click
import httpx

from benchmarks.load import download, service, upload, write_back
from benchmarks.pages import write_csv
from benchmarks.timing import report
from essaymark import Result, Scorer, files
from essaymark.files import writing
from essaymark_api.pages.forms import CONFIRMED
from essaymark_api.pages.rendering import form_token
from tests import forms
from tests.public_data import sample_texts
from tests.real_stack import Stack, cpu_seconds, until

FORMATS = (".csv", ".xlsx", ".jsonl", ".json", *forms.DOCUMENTS)
WAYS = ("command", "HTTP", "page")


def cost(stack: Stack, work: Callable[[], object], *, whole: bool = False) -> float:
    """With `whole`, every server counts, and so the workers."""

    def spent() -> float:
        servers = map(stack.child, stack.service["pids"] if whole else ("api", "postgres"))
        return time.process_time() + sum(os.times()[2:4]) + sum(map(cpu_seconds, servers))

    before = spent()
    work()
    return spent() - before


def post_form(stack: Stack, http: httpx.Client, address: str, **fields: str) -> None:
    reply = http.post(address, data=fields | {"token": form_token(stack.api_key), CONFIRMED: "1"})
    assert reply.is_redirect, reply.text


def submit_by_page(stack: Stack, http: httpx.Client, path: Path, name: str, **fields: str) -> None:
    """Both steps. Any `fields` are previewed first, as they must be."""
    file, token = (path.name, path.read_bytes()), form_token(stack.api_key)
    held = http.post("/submit/file", files={"file": file}, data={"token": token})
    download(http, address := held.headers["location"])
    for step in ("check", "score") if fields else ("score",):
        post_form(stack, http, address, administration=name, do=step, **fields)
    assert stack.client.status(name).total


def write_file(stem: Path, suffix: str, texts: list[str]) -> Path:
    """Documents go in a zip."""
    if make := forms.DOCUMENTS.get(suffix):
        members = {f"{n}{suffix}": make(forms.paragraphs_of(t)) for n, t in enumerate(texts)}
        (path := stem.with_suffix(".zip")).write_bytes(forms.zipped(members))
        return path
    header, rows = ("essay_id", "text"), [(f"e{n}", text) for n, text in enumerate(texts)]
    path = stem.with_suffix(suffix)
    if suffix == ".json":
        path.write_bytes(b"[%b]" % b",".join(writing.json_rows(header, rows)))
    else:
        files.write_table(path, header, rows)
    return path


def formats(essays: int) -> None:
    texts = [text[:3000] for text in sample_texts("persuade", 10 * essays)]
    tenfold = ["\n\n".join(texts[start : start + 10]) for start in range(0, len(texts), 10)]
    names = map(str, count())
    with service(workers=0) as (stack, http):

        def library(path: Path) -> None:
            source = files.Source(io.BytesIO(path.read_bytes()), path.name)
            assert all(
                isinstance(r, files.EssayRow) for r in files.read_essays(source, files.Reading())
            )

        def command(path: Path) -> None:
            stack.run("submit", path, "--administration", next(names), "--no-wait")

        def request(path: Path) -> None:
            address = f"/v1/administrations/{next(names)}/essays"
            reply = http.post(address, files={"file": (path.name, path.read_bytes())})
            assert reply.json()["accepted"]

        def page(path: Path) -> None:
            submit_by_page(stack, http, path, next(names))

        print(f"Seconds for {essays:,} essays; ten times as many; {essays:,} ten times as long")
        for suffix in FORMATS:
            sets = enumerate((texts[:essays], texts, tenfold))
            paths = [write_file(stack.home / f"set{n}", suffix, some) for n, some in sets]
            for way in (library, request):  # The first use of a format imports its reader.
                way(paths[0])
            for way in (library, command, request, page):
                costs = (f"{cost(stack, partial(way, path)):.2f}" for path in paths)
                report(f"{suffix}, {way.__name__}", "  ".join(costs))


def _decisions(
    stack: Stack, http: httpx.Client, name: str, results: list[Result]
) -> Iterator[tuple[str, tuple[Callable[[], object], ...]]]:
    """Each step by command, HTTP and page, on an administration for each way."""
    by_command, by_http, by_page = (f"{name}-{way}" for way in WAYS)
    api, home = f"/v1/administrations/{by_http}", f"/administrations/{by_page}"
    run, get, send = stack.run, partial(download, http), partial(post_form, stack, http)
    out = stack.home / "out.xlsx"
    yield (
        "Rescoring, to queue it",
        (
            lambda: run("rescore", by_command, "--no-wait"),
            lambda: http.post(f"{api}/rescore").raise_for_status(),
            lambda: send(f"{home}/rescore"),
        ),
    )
    write_back(stack.database_url, results[::-1])
    yield (
        "Comparing runs, in 300 subgroups",
        (
            lambda: run("compare", by_command, "--by=School"),
            lambda: get(f"{api}/comparison?by=School"),
            lambda: until(
                lambda: "Essays compared" in http.get(f"{home}/runs?by=School").text, pause=1
            ),
        ),
    )
    yield (
        "Results for Excel",
        (
            lambda: run("results", by_command, "--out", out),
            lambda: get(f"{api}/results?format=xlsx"),
            lambda: get(f"{home}/results.xlsx"),
        ),
    )
    yield (
        "Releasing",
        (
            lambda: run("release", by_command, "--force"),
            lambda: http.post(f"{api}/release", json={"force": True}).raise_for_status(),
            lambda: send(f"{home}/release", force="true"),
        ),
    )
    yield (
        "Deleting it",
        (
            lambda: run("delete", by_command, "--yes", "--force"),
            lambda: http.delete(f"{api}?force=true").raise_for_status(),
            lambda: send(f"{home}/delete", force="true"),
        ),
    )


def decisions(essays: int) -> None:
    results = Scorer().score(sample_texts("persuade", 100))
    for size in (essays, 10 * essays):
        with service(workers=0) as (stack, http):
            print(f"\nSeconds for {size:,} essays, by {', '.join(WAYS)}")
            path = write_csv(stack, size)
            for way in WAYS:
                upload(http, f"a-{way}", path)
                write_back(stack.database_url, results)
                if way == WAYS[0]:
                    readers = (
                        partial(stack.run, "events"),
                        lambda s=stack: list(s.client.events()),
                    )
                    report(
                        "Reading its events", "  ".join(f"{cost(stack, r):.2f}" for r in readers)
                    )
            for step, ways in _decisions(stack, http, "a", results):
                report(step, "  ".join(f"{cost(stack, way):.2f}" for way in ways))


def run_chosen(about: str | None, **measures: tuple[Callable[[int], None], int]) -> None:
    """Run the measure that the command line names. Each comes with its usual number of essays."""

    @click.command(help=about)
    @click.argument("measure", type=click.Choice(list(measures)))
    @click.option("--essays", type=int, help="The usual size.")
    def main(measure: str, essays: int | None) -> None:
        work, usual_size = measures[measure]
        work(essays or usual_size)

    main()


if __name__ == "__main__":
    run_chosen(__doc__, formats=(formats, 100), decisions=(decisions, 1000))
