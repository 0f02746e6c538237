"""The papers' figures on the public essay sets: `essaymark study`, summed up over prompts."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from benchmarks.timing import report
from essaymark import files
from essaymark.knowledge import open_pack
from essaymark.scorer import Scorer
from essaymark.system.processes import available_cores, silent
from essaymark.training.data import Columns, read_rated
from essaymark.training.study.findings import Study, conduct_study
from essaymark.training.study.observations import observe
from essaymark.training.study.word_association import PromptCorrelations
from tests.public_data import shared_data

SETS = ("ielts", "persuade", "asap")


def study_of(name: str, pack: Path | None) -> Study:
    folder = shared_data() / "essays"
    with files.open_source(folder / f"{name}.csv.gz") as source:
        rated = read_rated(files.read_essays(source), Columns())
    prompts = folder / f"{name}_prompts.json"
    base = Scorer(prompts=prompts if prompts.exists() else None)
    observations, _ = observe(rated, open_pack(pack), base, available_cores(), silent)
    return conduct_study(observations, {})


def report_r(name: str, prompts: list[PromptCorrelations], values: Iterable[float | None]) -> None:
    pairs = [(r or 0, prompt.significant_from) for prompt, r in zip(prompts, values, strict=True)]
    above, below = sum(r >= least for r, least in pairs), sum(r <= -least for r, least in pairs)
    beside = f"of {len(pairs)} prompts, {above} significantly above 0 and {below} below"
    report(f"  r, {name}", f"{mean(r for r, _ in pairs):+.2f}", beside)


def report_study(study: Study) -> None:
    shape, prompts = study.shape, study.correlations
    assert shape and study.facts.average
    report("  pairs seen", f"{shape.coverage:.1f}%")
    report("  normal fit", f"{shape.normal_mean:.2f}, {shape.normal_sd:.2f}")
    report("  PMI from 0.5 to 1.5", f"{shape.bands['weak']:.0f}%")
    report("  PMI above 2.17", f"{shape.bands['right_tail']:.1f}%")
    for field in ("hat", "hat_without_length", "hat_with_length"):
        report_r(field, prompts, (getattr(prompt, field) for prompt in prompts))
    for band in ("dissociated", "mild"):
        report_r(band, prompts, (prompt.bands[band] for prompt in prompts))
    for each in study.augmentation.outcomes:
        test = f"better in {each.improved} of {each.trials}; W = {each.w:g}, p = {each.p}"
        report(f"  base with {each.feature}", f"{each.base:.4f} {each.augmented:.4f}", test)
    for name, r in study.facts.average.pearson.items():
        partial = study.facts.average.partial[name]
        total = study.facts.totals.get(name, 0)
        report(
            f"  r, log {name}", f"{r or 0:+.2f}", f"{partial or 0:+.2f} without length; {total:,}"
        )
    report("  paths", "", ", ".join(f"{p.path} {p.percent or 0:.0f}%" for p in study.facts.paths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--knowledge", type=Path, help="a pack; by default, the starter")
    pack = parser.parse_args().knowledge
    for name in SETS:
        study = study_of(name, pack)
        print(f"{name}: {study.essays:,} essays")
        report_study(study)


if __name__ == "__main__":
    main()
