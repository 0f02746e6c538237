"""Fits the extractor's confidence to two thirds of CaRB: `python -m scripts.fit_confidence`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks import carb
from essaymark.analysis import Analysis
from essaymark.facts import lists
from essaymark.facts.extraction.whole import candidates

PENALTY = 1.0
NEWTON_STEPS = 10
HEADER = """\
# The weight of each cue in an extraction's confidence, in log odds. Fitted by
# scripts/fit_confidence.py to two thirds of CaRB (Bhardwaj, Aggarwal and Mausam 2019, MIT licence).
"""


def examples(analyses: list[Analysis]) -> Iterator[tuple[list[str], float]]:
    """Each extraction's cues, and its precision when each gold tuple may be matched once."""
    tool, gold = carb.scorer(), defaultdict(list)
    for line in carb.gold_lines(analyses):
        sentence, predicate, *arguments = line.strip().split("\t")
        first, *rest = [argument for argument in arguments if "C: " not in argument] or [""]
        gold[tool["sentence_key"](sentence)].append(
            tool["triple"](predicate, first, " ".join(rest))
        )
    for analysis in analyses:
        found, tuples = list(candidates(analysis)), gold[tool["sentence_key"](analysis.text)]
        triples = [tool["triple"](predicate, arg1, arg2) for (arg1, predicate, arg2), _ in found]
        table = np.array([[tool["match"](one, other)[0] for one in tuples] for other in triples])
        precisions = np.zeros(len(found))
        while table.size and table.max() > 0:
            row, column = np.unravel_index(table.argmax(), table.shape)
            precisions[row] = table[row, column]
            table[row, :] = table[:, column] = 0
        yield from zip((cues for _, cues in found), precisions, strict=True)


def logistic(cues: Sequence[Mapping[str, float]], targets: Sequence[float]) -> dict[str, float]:
    names = sorted({cue for each in cues for cue in each})
    design = np.array([[each.get(name, 0) for name in names] for each in cues], float)
    weights = np.zeros(len(names))
    for _ in range(NEWTON_STEPS):
        predicted = 1 / (1 + np.exp(-design @ weights))
        curvature = design.T * (predicted * (1 - predicted)) @ design + PENALTY * np.eye(len(names))
        weights += np.linalg.solve(curvature, design.T @ (targets - predicted) - PENALTY * weights)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def write_weights(name: str, header: str, weights: dict[str, float]) -> None:
    lines = (f"{cue} = {weight}\n" for cue, weight in weights.items())
    Path(lists.__file__).with_name(name).write_text(header + "".join(lines))


if __name__ == "__main__":
    cues, precisions = zip(*examples(carb.sentences(held_out=False)), strict=True)
    weights = logistic([dict.fromkeys(each, 1) for each in cues], precisions)
    write_weights("confidence.toml", HEADER, weights)
