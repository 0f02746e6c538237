"""Results as `submit`, `score` and `results` hand them over: a file or a table, then a summary."""

import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import click

from essaymark.errors import counted
from essaymark.files.layout import (
    EVERY_COLUMN,
    Record,
    Selection,
    flat_table,
    whole_result,
    write_results,
)
from essaymark.files.writing import is_stdout
from essaymark.records.results import Result
from essaymark_cli.console import SOME_NOT_SCORED, print_json, print_table, say, show, wants_json

ROWS_ON_A_TERMINAL = 40
ROWS_ALIGNED_TOGETHER = 1000
PROBLEMS_SHOWN = 5
HEADINGS = ("essay_id", "status", "score", "raw", "interval", "words", "facts", "review", "remarks")


class RunningTotals:
    """Counts results as they pass."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.needs_review = 0
        self.trained_on = 0
        self.left_out: Counter[str] = Counter()
        self.problems: list[str] = []
        self.notes: Counter[str] = Counter()

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            result = record[0]
            self.statuses[result.status] += 1
            self.needs_review += result.needs_review
            self.trained_on += result.out_of_fold_score is not None
            self.left_out.update(sorted({part.reason for part in result.left_out}))
            self.notes.update(result.notes)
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
        if self.left_out:
            reasons = ", ".join(f"{reason} {count:,}" for reason, count in self.left_out.items())
            say(f"Essays with text that did not count: {reasons}.")
        if self.trained_on:
            say(
                f"The model was trained on {self.trained_on:,} of these essays, so their scores "
                "agree with their ratings too well to test it."
            )
        for note, count in self.notes.items():
            some = f" on {counted(count, 'essay')}" if count < self.statuses["scored"] else ""
            say(f"Note{some}: {note}")

    def check_complete(self) -> None:
        all_rejected = set(self.statuses) == {"rejected"}
        if self.statuses["failed"] or self.statuses["cancelled"] or all_rejected:
            raise click.exceptions.Exit(SOME_NOT_SCORED)


def deliver(
    records: Iterable[Record],
    out: Path | None,
    selection: Selection = EVERY_COLUMN,
    bom: bool = False,
    /,
    **details: object,
) -> None:
    """Write or print the results and sum them up. `details` join the JSON summary of a file."""
    totals = RunningTotals()
    records = totals.counting(records)
    if out:
        write_results(out, records, selection, bom=bom)
    elif selection.columns:
        with flat_table(records, selection) as (header, rows):
            if wants_json():
                for row in rows:
                    print_json(dict(zip(header, row, strict=True)))
            else:
                _print_rows(header, rows)
    elif wants_json():
        for record in records:
            print_json(whole_result(record))
    else:
        _print_rows(HEADINGS, (_row(record[0]) for record in records))
    totals.report()
    if out and not is_stdout(out):
        say(f"Wrote {out}")
        counts = {"rows": totals.statuses.total(), "counts": totals.statuses}
        show({**details, **counts, "needs_review": totals.needs_review, "out": out})
    totals.check_complete()


def summarise(records: Iterable[Record]) -> None:
    """End as `deliver` does, for results that have been shown in another way."""
    totals = RunningTotals()
    deque(totals.counting(records), maxlen=0)
    totals.report()
    totals.check_complete()


def _print_rows(headings: Sequence[str], rows: Iterator[Sequence[object]]) -> None:
    if sys.stdout.isatty():
        shown = list(islice(rows, ROWS_ON_A_TERMINAL + 1))
        deque(rows, maxlen=0)  # The summary counts them all.
        print_table(headings, shown[:ROWS_ON_A_TERMINAL])
        if len(shown) > ROWS_ON_A_TERMINAL:
            say(f"These are the first {ROWS_ON_A_TERMINAL}; --out FILE writes them all.")
        return
    for number, first in enumerate(rows):
        block = chain([first], islice(rows, ROWS_ALIGNED_TOGETHER - 1))
        print_table(headings, block, show_headings=number == 0)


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
