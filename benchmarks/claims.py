"""The fact checker's verdicts: `python -m benchmarks.claims [--deep] [--working] [--essays N]`.

By default only what was held out is judged: two passages, every third line of the other sets, and
the essays' last two folds. `--essays` lists verdicts on real essays, for a reader to judge.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.carb import split
from essaymark.analysis import Analysis
from essaymark.analysis.analyser import shared_analyser
from essaymark.analysis.pretrained.entailment import shared_entailment
from essaymark.facts import EXTRACTIONS_FILE, Extractions, Passage, check_facts
from essaymark.knowledge import STARTER
from essaymark.records.prompts import read_prompts
from tests.public_data import essay_rows, shared_data

SET_ASIDE = ("3", "5")
ESSAY_SETS = ("persuade", "asap")
READ = 50

Outcomes = Iterator[tuple[str, bool]]


@cache
def starter() -> Extractions:
    return Extractions.open(STARTER / EXTRACTIONS_FILE)


def analyse(text: str) -> Analysis:
    return shared_analyser().analyse([text], whole=True)[0]


@cache
def passages() -> dict[str, Passage]:
    files = (shared_data() / "essays" / f"{name}_prompts.json" for name in ESSAY_SETS)
    prompts = (prompt for file in files for prompt in read_prompts(file).values())
    return {p.prompt_id: Passage(p.source_text, p.text, analyse) for p in prompts if p.source_text}


def statements(held_out: bool) -> Iterator[tuple[str, list[str]]]:
    """A prompt's ID, with a true and a false statement or else an opinion."""
    prompt = ""
    for line in Path(__file__).with_name("misstatements.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            prompt = line[1:-1]
        elif line and not line.startswith("#") and (prompt in SET_ASIDE) == held_out:
            yield prompt, line.split(" | ")


class Benchmark:
    def __init__(self, deep: bool, held_out: bool) -> None:
        self.infer, self.held_out = shared_entailment().infer if deep else None, held_out

    def verdicts(self, text: str, passage: Passage | None = None) -> list[str]:
        claims = check_facts(analyse(text), starter(), passage, self.infer).facts.claims
        return [claim.verdict for claim in claims]

    def records(self, name: str) -> list[dict]:
        lines = (shared_data() / "facts" / f"{name}.jsonl").read_text("utf-8").splitlines()
        return list(map(json.loads, split(lines, self.held_out)))

    def misstatements(self) -> Outcomes:
        for prompt, texts in statements(self.held_out):
            true, *false = (self.verdicts(text, passages()[prompt]) for text in texts)
            yield "true sentences and opinions contradicted", "contradicted" in true
            if false:
                yield "misstatements caught", "contradicted" in false[0]
                yield "faithful statements supported", "supported" in true

    def claims(self) -> Outcomes:
        for pair in self.records("claims"):
            true, false = self.verdicts(pair["true"]), self.verdicts(pair["false"])
            yield "false sentence contradicted", "contradicted" in false
            yield "true better supported", true.count("supported") > false.count("supported")
            yield "true sentence contradicted", "contradicted" in true

    def fool_me_twice(self) -> Outcomes:
        return self.labelled("fool_me_twice")

    def creak(self) -> Outcomes:
        return self.labelled("creak")

    def labelled(self, name: str) -> Outcomes:
        for record in self.records(name):
            passage = Passage(record["passage"], "", analyse) if "passage" in record else None
            found = self.verdicts(record["claim"], passage)
            for verdict in ("contradicted", "supported"):
                yield f"{'true' if record['true'] else 'false'} claims {verdict}", verdict in found

    def essays(self, count: int) -> None:
        rows = [r for n in ESSAY_SETS for r in essay_rows(n) if r["prompt_id"] in passages()]
        rows = [row for row in rows if (row["fold"] in "34") == self.held_out]
        rows = random.Random(0).sample(rows, min(count, len(rows)))
        found, spent = defaultdict(list), [0.0, 0.0]
        for row in rows:
            times = [time.process_time()]
            (analysis,) = shared_analyser().analyse([row["text"]])
            times.append(time.process_time())
            checked = check_facts(analysis, starter(), passages()[row["prompt_id"]], self.infer)
            spent = [spent[0] + times[1] - times[0], spent[1] + time.process_time() - times[1]]
            for claim in checked.facts.claims:
                found[claim.verdict].append((row, claim))
        parsing, checking = (f"{1000 * each / len(rows):.1f} ms" for each in spent)
        print(f"{len(rows)} essays, each analysed in {parsing} and checked in {checking}")
        wrong, right = found["contradicted"], found["supported"]
        print(f"{len(wrong)} contradicted, {len(right)} supported")
        for row, claim in (*wrong, *random.Random(0).sample(right, min(READ, len(right)))):
            said, conflict = row["text"][claim.start : claim.end], claim.conflict
            words = f" ({conflict.claimed} / {conflict.stated})" if conflict else ""
            print(f"{row['prompt_id']}: {said!r}{words} <- {claim.evidence[0].sentence}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deep", action="store_true")
    parser.add_argument("--working", action="store_true", help="what the rules were written on")
    parser.add_argument("--essays", type=int, metavar="N")
    options = parser.parse_args()
    benchmark = Benchmark(options.deep, held_out=not options.working)
    if options.essays:
        benchmark.essays(options.essays)
    for name in () if options.essays else ("misstatements", "claims", "fool_me_twice", "creak"):
        outcomes = defaultdict(list)
        for measure, outcome in getattr(benchmark, name)():
            outcomes[measure].append(outcome)
        for measure, each in sorted(outcomes.items()):
            print(f"{name:14} {measure:41} {sum(each) / len(each):6.1%} of {len(each)}")
