"""`essaymark evaluate` beside RSMTool's `rsmeval`: whole commands, on the same file.

RSMTool needs an environment of its own:

    uv venv -p 3.11 /tmp/rsmtool && uv pip install -p /tmp/rsmtool rsmtool
    python -m benchmarks.evaluation /tmp/rsmtool/bin/rsmeval
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import alternate, report
from tests.public_data import shared_data

OUR_NAME_FOR = {"wtkappa": "qwk", "corr": "r", "SMD": "smd", "R2": "r2", "RMSE": "rmse"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rsmeval", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    scores = (shared_data() / "evaluation/predictions_scaled_with_subgroups.csv").resolve()
    rsmeval = arguments.rsmeval.absolute()
    # rsmeval starts a Jupyter kernel, which it looks for on the PATH.
    environment = os.environ | {"PATH": f"{rsmeval.parent}{os.pathsep}{os.environ['PATH']}"}

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rsmeval.json").write_text(json.dumps(_configuration(scores)))

        def run(*command: str | Path) -> None:
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

        ours = [Path(sys.executable).with_name("essaymark"), "evaluate", scores, "--out", "ours"]
        options = "--machine score --human h1 --human2 h2 --by L1 --min 1 --max 6"
        times = alternate(
            {
                "ours": lambda: run(*ours, *options.split()),
                "theirs": lambda: run(rsmeval, "run", "--force", "rsmeval.json", "theirs"),
            },
            arguments.rounds,
        )
        gap = _largest_gap(folder)
    beside = f"rsmeval {times['theirs']:.1f} s; {times['theirs'] / times['ours']:.1f}x as fast"
    report("Evaluate 200 essays by subgroup, with the report", f"{times['ours']:.2f} s", beside)
    report("Largest gap from rsmeval in QWK, r, SMD, R² and RMSE", f"{gap:.0e}")


def _configuration(scores: Path) -> dict[str, object]:
    return {
        "experiment_id": "run",
        "predictions_file": str(scores),
        "id_column": "id",
        "system_score_column": "score",
        "human_score_column": "h1",
        "second_human_score_column": "h2",
        "subgroups": ["L1"],
        "trim_min": 1,
        "trim_max": 6,
    }


def _largest_gap(folder: Path) -> float:
    ours = json.loads((folder / "ours/evaluation.json").read_text())
    with (folder / "theirs/output/run_eval.csv").open() as lines:
        theirs = next(row for row in csv.DictReader(lines) if row[""] == "raw_trim")
    return max(abs(float(theirs[name]) - ours[our]) for name, our in OUR_NAME_FOR.items())


if __name__ == "__main__":
    main()
