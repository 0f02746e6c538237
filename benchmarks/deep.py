"""Deep models beside fast ones: the tables of docs/deep.md, and the detector's in errors.md.

python -m benchmarks.deep learners schools errors speed [--encodings FOLDER]

Encoding takes most of the time: ten minutes of CPU for `learners`, and 20 to 45 for `schools`. With
`--encodings` it is done only once. `speed` needs `--stock-python`, from an environment with
torch and transformers.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import accuracy, held_out
from benchmarks.errors import edited_paragraphs
from benchmarks.held_out import FOLDS, Measured
from benchmarks.learner_errors import Labelled, jfleg, realec
from essaymark import Essay
from essaymark.analysis import Analysis
from essaymark.analysis.pretrained.encoder import shared_encoder
from essaymark.analysis.pretrained.weights import ROBERTA
from essaymark.evaluation import qwk
from essaymark.measure.deep import DeepReader
from essaymark.measure.errors import find_errors
from essaymark.measure.measurer import analyse
from essaymark.model import Model
from essaymark.records.prompts import Prompt, Scale
from essaymark.records.results import WritingError
from essaymark.training.data import Recipe
from tests.practice import write_essays
from tests.public_data import essay_rows, sample_texts
from tests.real_stack import Stack, cpu_seconds

KINDS = {"fast": False, "deep": True}
TRAITS = ("cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
SCHOOL_PROMPTS = ("a-cowboy-who-rode-the-waves", "cell-phones-at-school", "community-service")
PROSE_SHARE = 0.25
TIMED_ESSAYS = 40
LONGEST_TIMED_PIECES = 510

STOCK = """
import json, sys, time, torch, transformers
torch.set_num_threads(1)
name, revision = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
model = transformers.AutoModel.from_pretrained(name, revision=revision).eval()
inputs = [tokenizer(text, return_tensors="pt", truncation=True) for text in json.load(sys.stdin)]
with torch.inference_mode():
    model(**inputs[0])
    start = time.process_time()
    for each in inputs:
        model(**each)
print(time.process_time() - start)
"""


def learners(encodings: Path | None) -> None:
    ellipse, ielts = (
        held_out.measure_set(name, deep=True, encodings=encodings) for name in ("ellipse", "ielts")
    )
    five_folds("IELTS", ielts, Scale(1, 9, 0.5))
    five_folds("ELLIPSE", ellipse, Scale(1, 5, 0.5), TRAITS)
    alike = held_out.train(ellipse, Recipe(generic=True))
    on_ielts(ielts, {"starter": Model.read(), "fast, trained on ELLIPSE": alike})
    on_ielts(ielts, {"starter-learners": Model.read("starter-learners")})


def five_folds(
    name: str, essays: Sequence[Measured], scale: Scale, traits: Sequence[str] = ()
) -> None:
    """IELTS has no folds of its own, so its essays are dealt out in a seeded order."""
    for number, each in enumerate(random.Random(0).sample(essays, len(essays))):
        each.row.setdefault("fold", str(number % FOLDS))
    for kind, deep in KINDS.items():
        kappas = []
        for seen, unseen in held_out.fold_splits(name, essays):
            model = held_out.train(seen, Recipe(deep=deep, scale=scale), traits=traits)
            given = [{"score": r.score} | r.traits for r in held_out.score(unseen, model)]
            kappas.append(
                [
                    qwk(
                        [float(each.row[target]) for each in unseen],
                        [scores.get(target) or scale.min_score for scores in given],
                    )
                    for target in ("score", *traits)
                ]
            )
        overall, *others = np.mean(kappas, axis=0)
        of_traits = f"; mean of its traits {np.mean(others):.3f}" if traits else ""
        print(f"{name}, {kind}: QWK {overall:.3f}{of_traits}", flush=True)


def on_ielts(essays: Sequence[Measured], models: dict[str, Model]) -> None:
    for name, model in models.items():
        scored = zip(essays, held_out.score(essays, model), strict=True)
        pairs = [(float(e.row["score"]), r.raw_score) for e, r in scored if r.raw_score is not None]
        print(f"IELTS, never seen, {name}: r {np.corrcoef(np.transpose(pairs))[0, 1]:.3f}")


def schools(encodings: Path | None) -> None:
    persuade = [row for row in essay_rows("persuade") if row["prompt_id"] in SCHOOL_PROMPTS]
    asap = [row for row in essay_rows("asap") if int(row["fold"]) != FOLDS - 1]
    for name, rows, folds in (("persuade", persuade, FOLDS), ("asap", asap, 1)):
        essays = held_out.measure_set(name, deep=True, encodings=encodings, rows=rows)
        school_set(name, essays, held_out.prompts_of(name), folds)


def school_set(
    name: str, essays: Sequence[Measured], prompts: dict[str, Prompt], folds: int
) -> None:
    splits = list(held_out.fold_splits(name, essays))[:folds]
    for kind, deep in KINDS.items():
        models = [held_out.train(seen, Recipe(deep=deep, prompts=prompts)) for seen, _ in splits]
        scored = accuracy.scored_splits(splits, models)
        accuracy.report(f"{name}, {kind}", accuracy.cells_of(scored, prompts), by_prompt=True)
        if name == "persuade":
            accuracy.report_fairness(scored, prompts)


def errors(encodings: Path | None) -> None:
    reader = DeepReader(encodings)
    for name, sentences in (("REALEC", realec("test")), ("JFLEG", jfleg())):
        by_token(name, sentences, analyse([each.text for each in sentences]), reader)
    genres = edited_paragraphs("test").values()
    analyses = analyse([text for each in genres for text in each[: int(PROSE_SHARE * len(each))]])
    words = sum(len(analysis.word_indices) for analysis in analyses)
    found = [marks(analysis, reader) for analysis in analyses]
    for kind in KINDS:
        rate = 1000 * sum(len(each[kind]) for each in found) / words
        print(f"{words:,} words of edited prose, {kind}: {rate:.2f} marks per 1,000")


def marks(analysis: Analysis, reader: DeepReader) -> dict[str, list[WritingError]]:
    """Not through `Scorer`, which would find many single sentences too short to score."""
    if not len(analysis):
        return {"fast": [], "deep": []}
    rules = list(find_errors(analysis))
    detection = reader.read(analysis, lambda: None).detection
    return {"fast": rules, "deep": rules + reader.detector.errors(analysis, detection, rules)}


def by_token(
    name: str, sentences: Sequence[Labelled], analyses: Sequence[Analysis], reader: DeepReader
) -> None:
    """Every token that a mark touches counts as marked."""
    found = [marks(analysis, reader) for analysis in analyses]
    wrong = np.array([bool(label) for sentence in sentences for label in sentence.labels])
    for kind in KINDS:
        marked = np.array(
            [
                any(error.start < end and start < error.end for error in each[kind])
                for sentence, each in zip(sentences, found, strict=True)
                for start, end in sentence.spans
            ]
        )
        precision, recall = wrong[marked].mean(), marked[wrong].mean()
        f_half = 1.25 * precision * recall / (0.25 * precision + recall)
        figures = f"precision {precision:.3f}, recall {recall:.3f}, F0.5 {f_half:.3f}"
        print(f"{name}, {len(sentences):,} sentences, {kind}: {figures}", flush=True)


def speed(stock_python: str) -> None:
    """In CPU time, which on the same cores is in proportion to the time taken."""
    encoder = shared_encoder()
    fitting = (
        analysis.text
        for analysis in analyse(sample_texts("ellipse", 3 * TIMED_ESSAYS))
        if len(encoder.pieces(analysis).ids) <= LONGEST_TIMED_PIECES
    )
    essays = [Essay(str(number), text) for number, text in enumerate(fitting)]
    timed, warming = essays[:TIMED_ESSAYS], essays[TIMED_ESSAYS : TIMED_ESSAYS + 4]
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder) / "home", 1) as stack:
        for number, batch in enumerate((warming, timed)):
            file = write_essays(Path(folder) / f"{number}.csv", batch)
            before = cpu_seconds(stack.processes()[0])
            stack.run("submit", file, "--model=starter-learners")
        ours = cpu_seconds(stack.processes()[0]) - before
        # Mapped files are shared as soon as there is a second process.
        maps = (child.memory_maps() for child in stack.child("worker").children())
        own = max(sum(each.private_dirty for each in mapped) for mapped in maps) / 1e6
    print(f"A worker process's own memory: {own:.0f} MB", flush=True)
    command = [stock_python, "-c", STOCK, ROBERTA.repository, ROBERTA.revision]
    texts = json.dumps([" ".join(essay.text.split()) for essay in timed])
    theirs = float(subprocess.check_output(command, input=texts, text=True))
    print(f"The service: {ours / len(timed):.3f} s an essay, {theirs / ours:.2f}x transformers")


def main() -> None:
    parts = {part.__name__: part for part in (learners, schools, errors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=[*parts, "speed"])
    parser.add_argument("--encodings", type=Path, help="a folder to keep them in")
    parser.add_argument("--stock-python", default="python", help="one that has transformers")
    options = parser.parse_args()
    for part in options.parts:
        if part == "speed":
            speed(options.stock_python)
        else:
            parts[part](options.encodings)


if __name__ == "__main__":
    main()
