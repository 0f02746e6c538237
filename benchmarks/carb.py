"""The extractor's F1 on CaRB: `python -m benchmarks.carb`.

Every third sentence is held out. The rules were written, and the confidence fitted, on the rest.
"""

import runpy
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from essaymark.analysis import Analysis
from essaymark.analysis.analyser import shared_analyser
from essaymark.facts.extraction.whole import extract
from tests.public_data import shared_data

HELD_OUT_EVERY = 3


def split(lines: list[str], held_out: bool) -> list[str]:
    return [line for n, line in enumerate(lines, 1) if (n % HELD_OUT_EVERY == 0) == held_out]


def scorer() -> dict[str, Any]:
    return runpy.run_path(str(shared_data() / "tools" / "carb_score.py"))


def sentences(held_out: bool) -> list[Analysis]:
    lines = (shared_data() / "facts" / "carb_dev.txt").read_text(encoding="utf-8").splitlines()
    return shared_analyser().analyse(split(lines, held_out))


def gold_lines(analyses: list[Analysis]) -> list[str]:
    key = scorer()["sentence_key"]
    wanted = {key(analysis.text) for analysis in analyses}
    lines = (shared_data() / "facts" / "carb_dev.tsv").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if key(line.partition("\t")[0]) in wanted]


def score(analyses: list[Analysis]) -> tuple[float, float, float]:
    """F1, precision and recall, at the best confidence threshold."""
    found = [msgspec.structs.asdict(each) for analysis in analyses for each in extract(analysis)]
    with tempfile.TemporaryDirectory() as folder:
        gold = Path(folder) / "gold.tsv"
        gold.write_text("\n".join(gold_lines(analyses)), encoding="utf-8")
        return scorer()["best_f1"](gold, found)


if __name__ == "__main__":
    for name, held_out in (("working", False), ("held out", True)):
        analyses = sentences(held_out)
        f1, precision, recall = score(analyses)
        print(f"{name:9} {len(analyses)} sentences  F1 {f1:.3f}  P {precision:.3f}  R {recall:.3f}")
