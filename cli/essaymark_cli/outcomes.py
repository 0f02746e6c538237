"""Results as `submit`, `score` and `results` hand them over: a file or a table, then a summary."""

import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import click

from essaymark.results import Result
from essaymark_cli.console import SOME_NOT_SCORED, counted, print_json, print_table, say

Record = tuple[Result, Mapping[str, str]]

ROWS_ON_A_TERMINAL = 40
ROWS_ALIGNED_TOGETHER = 1000
PROBLEMS_SHOWN = 5
HEADINGS = ("essay_id", "status", "score", "raw", "interval", "words", "facts", "review", "remarks")


class Tally:
    """Counts results as they pass."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.needs_review = 0
        self.problems: list[str] = []
        self.notes: dict[str, None] = {}

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            result = record[0]
            self.statuses[result.status] += 1
            self.needs_review += result.needs_review
            self.notes.update(dict.fromkeys(result.notes))
            if result.status in ("rejected", "failed") and len(self.problems) < PROBLEMS_SHOWN:
                self.problems.append(f"{result.essay_id} {result.status}: {result.reason}")
            yield record

    def report(self) -> None:
        parts = [f"{number:,} {status}" for status, number in self.statuses.most_common()]
        review = f"; {self.needs_review:,} for a person to review" if self.needs_review else ""
        say(f"{counted(self.statuses.total(), 'row')}: {', '.join(parts) or 'none'}{review}.")
        for problem in self.problems:
            say(f"  {problem}")
        if more := self.statuses["rejected"] + self.statuses["failed"] - len(self.problems):
            say(f"  and {more:,} more")
        for note in self.notes:
            say(f"Note: {note}")

    def is_complete(self) -> bool:
        all_rejected = set(self.statuses) == {"rejected"}
        return not (self.statuses["failed"] or self.statuses["cancelled"] or all_rejected)


def deliver(records: Iterable[Record], out: Path | None, as_json: bool, **details: object) -> None:
    """Write or print the results and sum them up. `details` join the JSON summary of a file."""
    from essaymark.files import write_results
    from essaymark.files.writing import is_stdout

    tally = Tally()
    records = tally.counting(records)
    if out:
        write_results(out, records)
    elif as_json:
        for result, _ in records:
            print_json(result)
    else:
        _print_results(result for result, _ in records)
    tally.report()
    if out and not is_stdout(out):
        say(f"Wrote {out}")
        if as_json:
            rows = {"rows": tally.statuses.total(), "counts": tally.statuses}
            print_json({**details, **rows, "needs_review": tally.needs_review, "out": out})
    if not tally.is_complete():
        raise click.exceptions.Exit(SOME_NOT_SCORED)


def _print_results(results: Iterator[Result]) -> None:
    rows = map(_row, results)
    if sys.stdout.isatty():
        shown = list(islice(rows, ROWS_ON_A_TERMINAL + 1))
        deque(results, maxlen=0)  # The summary counts them all.
        print_table(HEADINGS, shown[:ROWS_ON_A_TERMINAL])
        if len(shown) > ROWS_ON_A_TERMINAL:
            say(f"These are the first {ROWS_ON_A_TERMINAL}; --out FILE writes them all.")
        return
    for number, first in enumerate(rows):
        block = chain([first], islice(rows, ROWS_ALIGNED_TOGETHER - 1))
        print_table(HEADINGS, block, show_headings=number == 0)


def _row(result: Result) -> tuple[object, ...]:
    verdicts = Counter(claim.verdict for claim in (result.facts.claims if result.facts else ()))
    facts = ", ".join(f"{verdicts[v]} {v}" for v in ("supported", "contradicted") if verdicts[v])
    codes = [advisory.code for advisory in result.advisories if advisory.code != result.reason]
    return (
        result.essay_id,
        result.status,
        result.score,
        result.raw_score,
        "{:g} to {:g}".format(*result.interval) if result.interval else None,
        result.words,
        facts or None,
        "yes" if result.needs_review else None,
        ", ".join(filter(None, [result.reason, *codes])),
    )
