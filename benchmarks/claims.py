"""Verdicts on true and false claims, with the starter: `python -m benchmarks.claims`.

Every third pair is held out. With `--essays`, also lists every claim called contradicted in the
PERSUADE and IELTS essays, for a reader to judge; that takes a few minutes.
"""

import json
import sys
from collections.abc import Iterator

from benchmarks.carb import split
from benchmarks.data import essay_rows, shared_data
from essaymark.analysis import Analysis
from essaymark.analysis.analyser import shared_analyser
from essaymark.facts import EXTRACTIONS_FILE, Extractions, check_facts, passage_repository
from essaymark.knowledge import STARTER
from essaymark.prompts import read_prompts


def starter() -> Extractions:
    return Extractions.open(STARTER / EXTRACTIONS_FILE)


def shares(lines: list[str]) -> dict[str, float]:
    repositories, outcomes = [starter()], []
    for pair in map(json.loads, lines):
        analyses = shared_analyser().analyse([pair["true"], pair["false"]])
        true, false = ([c.verdict for c in check_facts(a, repositories).claims] for a in analyses)
        outcomes.append(
            {
                "true has more supported": true.count("supported") > false.count("supported"),
                "true has fewer": true.count("supported") < false.count("supported"),
                "false contradicted": "contradicted" in false,
                "true contradicted": "contradicted" in true,
            }
        )
    return {name: sum(each[name] for each in outcomes) / len(outcomes) for name in outcomes[0]}


def passages() -> dict[str, list[Extractions]]:
    """The reading passage of each PERSUADE prompt that has one, as a repository."""
    prompts = read_prompts(shared_data() / "essays" / "persuade_prompts.json").values()
    texts = {prompt.prompt_id: prompt.source_text for prompt in prompts if prompt.source_text}
    analyses = shared_analyser().analyse(list(texts.values()))
    return {key: [passage_repository(a)] for key, a in zip(texts, analyses, strict=True)}


def contradictions(analysis: Analysis, repositories: list[Extractions]) -> Iterator[str]:
    for claim in check_facts(analysis, repositories).claims:
        if claim.verdict == "contradicted":
            row = claim.evidence[0]
            said = analysis.text[claim.start : claim.end]
            yield f"{said!r}, against: {row.subject} | {row.predicate} | {row.value}"


if __name__ == "__main__":
    lines = (shared_data() / "facts" / "claims.jsonl").read_text(encoding="utf-8").splitlines()
    for part, held_out in (("working", False), ("held out", True)):
        figures = ", ".join(f"{k} {v:.1%}" for k, v in shares(split(lines, held_out)).items())
        print(f"{part}, {len(split(lines, held_out))} pairs: {figures}")
    for name in ("persuade", "ielts") if "--essays" in sys.argv else ():
        own, pack = passages(), starter()
        for row in essay_rows(name):
            (analysis,) = shared_analyser().analyse([row["text"]])
            for found in contradictions(analysis, [*own.get(row["prompt_id"], []), pack]):
                print(name, row["essay_id"], found)
