"""Rebuilds the error detector: `uv run --with torch python -m scripts.train_detector`.

It learns where errors are from REALEC, and what mends them from errors planted in the open corpus.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.data import shared_data
from benchmarks.learner_errors import Labelled, joined, realec
from essaymark.analysis import Analysis
from essaymark.measure.errors import detector
from essaymark.measure.measurer import analyse
from essaymark.pretrained.encoder import WIDTH, shared_encoder
from scripts.build_lexicon import documents
from scripts.plant_errors import Forms, plant

PROSE_WORDS = {
    "textbooks": 150_000,
    "oanc": 130_000,
    "wiki-simple": 110_000,
    "books": 50_000,
    "wiki": 60_000,
}
RATES = (0, 0, 0.02, 0.035, 0.05, 0.065, 0.08, 0.1)
SINGLE_SENTENCES_SHARE = 0.15
PLANTED_TEXTS = 3000

HIDDEN = 192
DROPOUT = 0.2
EPOCHS = 3
RATE = 1.5e-3
WEIGHT_DECAY = 0.2
RUN_TOKENS = 64
RUNS_OF_REAL, RUNS_OF_PLANTED = 3, 13
PLANTED_SHARE = 0.35
"""Of a token's odds. It was chosen with the detector's thresholds."""
GAP = "gap"
"""The label of the empty row between two texts."""

_EVERYDAY = re.compile(r"\b(?:I|[Ww]e|[Yy]ou|[Pp]eople|students?|should|think|because|percent)\b")


class Rows(NamedTuple):
    """A row for each token, and an empty one after each text."""

    inputs: np.ndarray
    labels: np.ndarray


class Network(nn.Module):
    """Its outputs: wrong as REALEC's annotators judge, planted, then each edit."""

    def __init__(self, inputs: int, edits: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, HIDDEN), nn.Linear(3 * HIDDEN, HIDDEN)
        self.last = nn.Linear(HIDDEN, 2 + edits)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, inputs: torch.Tensor, is_token: torch.Tensor) -> torch.Tensor:
        first = self.dropout(self.first(inputs).relu()) * is_token[:, None]
        padded = functional.pad(first, (0, 0, 1, 1))
        second = self.second(torch.hstack([padded[:-2], padded[1:-1], padded[2:]]))
        return self.last(self.dropout(second.relu()))


def prose(rng: random.Random) -> list[str]:
    """Paragraphs that the false-alarm benchmark does not use; likelier if they read like essays."""
    found = defaultdict(list)
    for genre, text in documents(shared_data() / "corpus"):
        if genre == "wiki" and rng.random() > 0.02:
            continue
        for paragraph in text.splitlines():
            length = paragraph.count(" ") + 1
            if 12 <= length <= 250 and paragraph.endswith((".", "?")):
                weight = 1 + 150 * min(len(_EVERYDAY.findall(paragraph)) / length, 0.04)
                found[genre].append((rng.random() ** (1 / weight), paragraph))
    chosen = []
    for genre, paragraphs in found.items():
        paragraphs.sort()
        words = 0
        while words < PROSE_WORDS[genre]:
            chosen.append(paragraphs.pop()[1])
            words += chosen[-1].count(" ") + 1
    rng.shuffle(chosen)
    return chosen


def planted(analyses: Iterable[Analysis], forms: Forms, rng: random.Random) -> Iterator[Labelled]:
    for analysis in analyses:
        parts = [analysis]
        if rng.random() < SINGLE_SENTENCES_SHARE:
            parts = [analysis.keep_sentences([n]) for n in range(len(analysis.sentences))]
        for part in parts:
            yield joined(plant(part, forms, rng.choice(RATES), rng))


def rows_of(texts: Sequence[Labelled], analyses: Iterable[Analysis]) -> Rows:
    encoder, inputs, labels = shared_encoder(), [], []
    for (_, spans, given), analysis in zip(texts, analyses, strict=True):
        pieces = encoder.pieces(analysis)
        windows = [encoder.states(pieces.ids[w.start : w.stop]) for w in pieces.windows]
        states = np.hstack(list(np.concatenate(windows, axis=1)[-detector.READ_LAYERS :]))
        own = np.hstack([pieces.by_token(states), detector.word_evidence(analysis)])
        inputs.append(np.pad(own, ((0, 1), (0, 0))).astype(np.float16))
        labelled = np.full(len(analysis), "", object)
        for (start, end), label in zip(spans, given, strict=True):
            if label:
                labelled[np.less(analysis.starts, end) & np.greater(analysis.ends, start)] = label
        labels += [*labelled, GAP]
    return Rows(np.concatenate(inputs), np.array(labels))


def train(real: Rows, made: Rows, edits: Sequence[str]) -> Network:
    """Each step sees some of both. The network returned takes its inputs unscaled."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    sample = real.inputs[::5].astype(np.float32)
    mean, spread = torch.tensor(sample.mean(axis=0)), torch.tensor(sample.std(axis=0))
    network = Network(len(mean), len(edits))
    steps = EPOCHS * len(made.labels) // (RUNS_OF_PLANTED * RUN_TOKENS)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    numbers = {GAP: -2, "": -1} | {edit: number for number, edit in enumerate(edits)}
    sources = [
        (rows.inputs, torch.tensor([numbers.get(label, 0) for label in rows.labels]), runs)
        for rows, runs in ((real, RUNS_OF_REAL), (made, RUNS_OF_PLANTED))
    ]
    is_planted = torch.arange((RUNS_OF_REAL + RUNS_OF_PLANTED) * RUN_TOKENS)
    is_planted = is_planted >= RUNS_OF_REAL * RUN_TOKENS
    for _ in range(steps):
        batch = [
            (torch.from_numpy(inputs[at : at + RUN_TOKENS]), labels[at : at + RUN_TOKENS])
            for inputs, labels, runs in sources
            for at in rng.integers(len(labels) - RUN_TOKENS, size=runs)
        ]
        inputs, labels = map(torch.cat, zip(*batch, strict=True))
        is_token, is_wrong = labels != numbers[GAP], labels >= 0
        scores = network(inputs.float().sub_(mean).div_(spread), is_token)
        odds = torch.where(is_planted, scores[:, 1], scores[:, 0])
        loss = functional.binary_cross_entropy_with_logits(
            odds[is_token], is_wrong[is_token].float(), reduction="sum"
        )
        mended = is_planted & is_wrong
        loss += functional.cross_entropy(scores[mended, 2:], labels[mended], reduction="sum")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        network.first.weight /= spread
        network.first.bias -= network.first.weight @ mean
    return network.eval()


def save(network: Network, edits: Sequence[str], forms: Forms) -> None:
    found = {name: values.numpy() for name, values in network.state_dict().items()}
    # One figure is made of the two judgements.
    mixing = np.eye(2 + len(edits))[:, 1:]
    mixing[:2, 0] = 1 - PLANTED_SHARE, PLANTED_SHARE
    first, states = found["first.weight"].T, detector.READ_LAYERS * WIDTH
    weights = {
        "states": first[:states],
        "evidence": first[states:],
        "second": found["second.weight"].T,
        "last": found["last.weight"].T @ mixing,
    }
    asked = {edit.partition(">")[2] for edit in edits}
    inflections = {
        " ".join(key): word for key, word in forms.inflections.items() if key[1] in asked
    }
    related = sorted({key[0] for key in forms.inflections if forms.relatives(*key)})
    names = [list(edits), inflections | {"person NNS": "people"}, related]
    np.savez_compressed(
        Path(detector.__file__).with_name(detector.WEIGHTS_FILE),
        **{name: np.ascontiguousarray(values, np.float16) for name, values in weights.items()},
        first_bias=found["first.bias"],
        second_bias=found["second.bias"],
        last_bias=found["last.bias"] @ mixing,
        names=np.frombuffer(json.dumps(names, sort_keys=True).encode(), np.uint8),
    )


def main() -> None:
    analyses = analyse(prose(random.Random(0)))
    forms, sentences = Forms(analyses), realec("training")
    sets = sentences, list(islice(planted(analyses, forms, random.Random(0)), PLANTED_TEXTS))
    real, made = (rows_of(texts, analyse([each.text for each in texts])) for texts in sets)
    edits = sorted(set(made.labels.tolist()) - {"", GAP})
    save(train(real, made, edits), edits, forms)


if __name__ == "__main__":
    main()
