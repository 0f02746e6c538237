"""How far this code moves the scores of released models, on public essays.

    python -m benchmarks.drift [--cache DIR] [--essays N] [--only NAME]...

The release is taken from git and installed with uv. Its models and scores are kept in the cache, so
a later run only scores with this code. Exits with 1 if a model is outside the tolerance.
"""

import argparse
import csv
import json
import os
import random
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from essaymark import Essay, Scorer
from tests.public_data import essay_rows, shared_data
from tests.releases.drift import MAX_MEAN_CHANGE, MIN_SHARE_SAME, Drift, Scores

ROOT = Path(__file__).parents[1]
RELEASES = {"0.1.0": "c4719ff"}
CACHE = platformdirs.user_cache_path("essaymark-drift")


@dataclass(frozen=True)
class Case:
    name: str
    essay_set: str
    prompt_ids: tuple[str, ...] = ()
    """Empty for all. The prompts of a case share a scale."""
    trained_on: int = 0
    options: str = ""

    @property
    def has_base_score(self) -> bool:
        return "--base-score" in self.options

    @property
    def prompts(self) -> Path | None:
        path = shared_data() / "essays" / f"{self.essay_set}_prompts.json"
        return path if path.exists() else None

    def rows(self) -> list[dict[str, str]]:
        """In a fixed random order: the training essays, then those to score."""
        rows = essay_rows(self.essay_set)
        rows = [row for row in rows if not self.prompt_ids or row["prompt_id"] in self.prompt_ids]
        random.Random(self.name).shuffle(rows)
        return rows


CASES = (
    Case("starter", "persuade"),
    Case("default", "persuade", ("exploring-venus", "distance-learning"), 600),
    Case(
        "traits", "ellipse", (), 400, "--trait grammar --trait cohesion --min 1 --max 5 --step .5"
    ),
    Case("transparent", "asap", ("2",), 400, "--transparent"),
    Case("generic", "asap", ("3", "4"), 400, "--generic"),
    Case("calibrated", "ielts", (), 100, "--calibrate starter --min 1 --max 9 --step .5"),
    Case("base-score", "asap", ("5",), 300, "--base-score rater2"),
)


class Release:
    """A released essaymark, with what it has made. Each part is made when first asked for."""

    def __init__(self, commit: str, cache: Path) -> None:
        self.commit, self.folder = commit, cache / commit
        self.source = self.folder / "source"
        self.program = self.source / ".venv/bin/essaymark"

    def model(self, case: Case, rows: list[dict[str, str]]) -> Path:
        model = self.folder / f"{case.name}.model"
        if model.exists():
            return model
        self.install()
        if case.trained_on:
            self._run("train", case, rows, *case.options.split(), "--out", model)
        else:
            shutil.copy(self.source / "core/essaymark/starter/model.essaymark", model)
        return model

    def scores(self, case: Case, model: Path, rows: list[dict[str, str]]) -> Scores:
        out = self.folder / f"{case.name}-{len(rows)}.jsonl"
        if not out.exists():
            base = ("--base-score", "rater2") if case.has_base_score else ()
            self._run("score", case, rows, "--model", model, *base, "--out", out)
        with out.open(encoding="utf-8") as lines:
            return {r["essay_id"]: (r["score"], r["raw_score"]) for r in map(json.loads, lines)}

    def install(self) -> None:
        if self.program.exists():
            return
        self.source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", self.commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=self.source, check=True)
        environment = {name: v for name, v in os.environ.items() if name != "VIRTUAL_ENV"}
        sync = ["uv", "sync", "--quiet", "--no-dev", "--compile-bytecode"]
        subprocess.run(sync, cwd=self.source, env=environment, check=True)

    def _run(self, command: str, case: Case, rows: list[dict[str, str]], *options: object) -> None:
        file = self.folder / f"{case.name}-{command}.csv"
        with file.open("w", encoding="utf-8", newline="") as opened:
            writer = csv.DictWriter(opened, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        prompts = ("--prompts", case.prompts) if case.prompts else ()
        arguments = map(str, (command, file, "--jobs=1", *prompts, *options))
        subprocess.run([self.program, *arguments], stdout=subprocess.DEVNULL, check=True)
        file.unlink()


def measure(release: Release, case: Case, count: int) -> Drift:
    rows = case.rows()
    model = release.model(case, rows[: case.trained_on])
    unseen = rows[case.trained_on :][:count]
    essays = [
        Essay(
            row["essay_id"],
            row["text"],
            row.get("prompt_id"),
            float(row["rater2"]) if case.has_base_score else None,
        )
        for row in unseen
    ]
    released = release.scores(case, model, unseen)
    results = Scorer(model=model, prompts=case.prompts).score(essays)
    now = {result.essay_id: (result.score, result.raw_score) for result in results}
    return Drift.between(released, now, statistics.pstdev(float(row["score"]) for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--essays", type=int, default=150, help="to score with each model")
    parser.add_argument("--only", action="append", choices=[case.name for case in CASES])
    arguments = parser.parse_args()

    print("| Release | Model | Essays | Mean change, SD | Shift, SD | Same score | Tolerated |")
    print("|---|---|---|--:|--:|--:|---|")
    failures = 0
    for version, commit in RELEASES.items():
        release = Release(commit, arguments.cache.absolute())
        for case in CASES:
            if arguments.only and case.name not in arguments.only:
                continue
            drift = measure(release, case, arguments.essays)
            failures += not drift.is_tolerated
            print(
                f"| {version} | {case.name} | {case.essay_set} | {drift.mean_change:.4f} "
                f"| {drift.shift:+.4f} | {drift.share_same:.1%} "
                f"| {'yes' if drift.is_tolerated else 'NO'} |",
                flush=True,
            )
    print(f"\nTolerance: at most {MAX_MEAN_CHANGE} SD, and at least {MIN_SHARE_SAME:.0%} the same.")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
