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

from benchmarks.learner_errors import Labelled, joined, realec
from essaymark.analysis import Analysis
from essaymark.analysis.pretrained.encoder import shared_encoder
from essaymark.measure.errors import detector
from essaymark.measure.measurer import analyse
from scripts.plant_errors import Forms, plant
from tests.public_data import documents, shared_data

PROSE_WORDS = {
    "textbooks": 330_000,
    "oanc": 250_000,
    "wiki-simple": 230_000,
    "books": 70_000,
    "wiki": 80_000,
}
RATES = (0, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1)
SINGLE_SENTENCES_SHARE = 0.15
PLANTINGS_IN_REALEC = 4
"""Of each sentence that has no error, since only these have a learner's voice."""

HIDDEN = 192
DROPOUT = 0.1
STEPS = 1500
MATRIX_RATE, OTHER_RATE = 5e-3, 3e-3
WEIGHT_DECAY = 0.1
RUN_TOKENS = 64
RUNS_OF_REAL, RUNS_OF_PLANTED = 2, 30
PLANTED_SHARE = 0.4
"""Of a token's odds. It was chosen with the detector's thresholds."""
GAP, RIGHT = -2, -1
"""The labels of the empty row between two texts, and of a right token. The others are edits."""

_EVERYDAY = re.compile(r"\b(?:I|[Ww]e|[Yy]ou|[Pp]eople|students?|should|think|because|percent)\b")


class Rows(NamedTuple):
    """A row for each token, and an empty one after each text."""

    states: torch.Tensor
    numbers: torch.Tensor
    roles: torch.Tensor
    partners: torch.Tensor
    """As distances from the token."""
    labels: torch.Tensor


class Network(nn.Module):
    """Its outputs: wrong as REALEC's annotators judge, planted, then each edit."""

    def __init__(self, sample: Rows, roles: int, edits: int) -> None:
        super().__init__()
        states = sample.states.float()
        self.mean, self.scale = states.mean(dim=0).half(), (1 / states.std(dim=0)).half()
        self.states = nn.Linear(len(self.mean), HIDDEN, bias=False)
        self.numbers = nn.Linear(sample.numbers.shape[1], HIDDEN)
        self.roles = nn.EmbeddingBag.from_pretrained(
            0.1 * torch.randn(roles + 1, HIDDEN), freeze=False, mode="sum"
        )
        self.second, self.third = nn.Linear(5 * HIDDEN, HIDDEN), nn.Linear(3 * HIDDEN, HIDDEN)
        self.last = nn.Linear(HIDDEN, 2 + edits)

    @torch.autocast("cpu", torch.bfloat16)
    def forward(self, rows: Rows) -> torch.Tensor:
        def active(values: torch.Tensor) -> torch.Tensor:
            kept = (torch.rand(values.shape) > DROPOUT) & (rows.labels != GAP)[:, None]
            return values.relu().bfloat16() * kept / (1 - DROPOUT)

        def with_neighbours(values: torch.Tensor) -> list[torch.Tensor]:
            padded = functional.pad(values, (0, 0, 1, 1))
            return [padded[:-2], values, padded[2:]]

        # A partner beyond the edge of its run is taken to be the token itself.
        own = torch.arange(len(rows.labels))
        partners = own + rows.partners.T
        partners = torch.where(partners // RUN_TOKENS == own // RUN_TOKENS, partners, own)
        first = self.states((rows.states - self.mean).mul_(self.scale))
        first = first + self.numbers(rows.numbers) + self.roles(rows.roles)
        first = active(functional.layer_norm(first, [HIDDEN]))
        around = [*with_neighbours(first), *(first.index_select(0, each) for each in partners)]
        second = active(self.second(torch.hstack(around)))
        return self.last(second + self.third(torch.hstack(with_neighbours(second))).relu()).float()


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


def rows_of(texts: Sequence[Labelled], roles: Sequence[str], edits: Sequence[str]) -> Rows:
    encoder, found = shared_encoder(), []
    role_numbers = {role: number for number, role in enumerate(roles, 1)}
    for text, spans, given in texts:
        (analysis,) = analyse([text])
        pieces, evidence = encoder.pieces(analysis), detector.TokenFeatures.of(analysis)
        windows = [encoder.states(pieces.ids[w.start : w.stop]) for w in pieces.windows]
        labels = np.full(len(analysis), RIGHT)
        for (start, end), label in zip(spans, given, strict=True):
            if label:
                touched = np.less(analysis.starts, end) & np.greater(analysis.ends, start)
                labels[touched] = edits.index(label) if label in edits else 0
        inputs = (
            pieces.by_token(np.hstack(list(np.concatenate(windows, axis=1)))).astype(np.float16),
            evidence.numbers,
            [[role_numbers.get(role, 0) for role in both] for both in evidence.roles],
            evidence.partners - np.arange(len(analysis))[:, None],
        )
        found.append([*(np.pad(each, ((0, 1), (0, 0))) for each in inputs), np.r_[labels, GAP]])
    return Rows(*(torch.from_numpy(np.concatenate(each)) for each in zip(*found, strict=True)))


def runs_of(rows: Rows, rng: random.Random) -> Iterator[Rows]:
    """For ever, in a new order each time round."""
    while True:
        starts = range(rng.randrange(RUN_TOKENS), len(rows.labels) - RUN_TOKENS, RUN_TOKENS)
        for start in rng.sample(starts, len(starts)):
            yield Rows(*(each[start : start + RUN_TOKENS] for each in rows))


def train(network: Network, real: Iterator[Rows], made: Iterator[Rows]) -> None:
    """Each step sees some of both. Muon learns the edits in far fewer steps than Adam alone."""
    matrices = {network.states.weight, network.second.weight, network.third.weight}
    optimisers = [
        torch.optim.Muon(
            [each for each in network.parameters() if each in matrices],
            MATRIX_RATE,
            WEIGHT_DECAY,
            momentum=0.9,
            ns_steps=4,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW(
            [each for each in network.parameters() if each not in matrices],
            OTHER_RATE,
            weight_decay=WEIGHT_DECAY,
        ),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / (0.05 * STEPS), (1 - step / STEPS) / 0.7, 1)
        )
        for each in optimisers
    ]
    cut = RUNS_OF_REAL * RUN_TOKENS
    for _ in range(STEPS):
        runs = [*islice(real, RUNS_OF_REAL), *islice(made, RUNS_OF_PLANTED)]
        rows = Rows(*map(torch.cat, zip(*runs, strict=True)))
        scores, labels = network(rows), rows.labels
        odds = torch.cat([scores[:cut, 0], scores[cut:, 1]])
        loss = functional.binary_cross_entropy_with_logits(
            odds, (labels > RIGHT).float(), (labels != GAP).float(), reduction="sum"
        )
        loss += functional.cross_entropy(
            scores[cut:, 2:], labels[cut:].clamp(RIGHT), ignore_index=RIGHT, reduction="sum"
        )
        network.zero_grad()
        loss.backward()
        for each in (*optimisers, *schedules):
            each.step()


def save(network: Network, roles: Sequence[str], edits: Sequence[str], forms: Forms) -> None:
    weights = {
        name.removesuffix(".weight").replace(".", "_"): values.numpy().T
        for name, values in network.state_dict().items()
    }
    weights["roles"] = weights["roles"].T
    # The detector takes its states unscaled, and makes one figure of the two judgements.
    weights["states"] = (weights["states"] * network.scale.numpy()[:, None]).astype(np.float16)
    shift = network.mean.float().numpy() @ weights["states"]
    weights["numbers_bias"] = weights["numbers_bias"] - shift
    mixing = np.eye(2 + len(edits))[:, 1:]
    mixing[:2, 0] = 1 - PLANTED_SHARE, PLANTED_SHARE
    weights |= {name: weights[name] @ mixing for name in ("last", "last_bias")}

    asked = {edit.partition(">")[2] for edit in edits}
    inflections = {
        " ".join(key): word for key, word in forms.inflections.items() if key[1] in asked
    }
    related = sorted({key[0] for key in forms.inflections if forms.relatives(*key)})
    names = [edits, roles, inflections | {"person NNS": "people"}, related]
    np.savez_compressed(
        Path(detector.__file__).with_name(detector.WEIGHTS_FILE),
        **{
            name: np.ascontiguousarray(values, np.float16 if values.ndim > 1 else np.float32)
            for name, values in weights.items()
        },
        names=np.frombuffer(json.dumps(names, sort_keys=True).encode(), np.uint8),
    )


def main() -> None:
    analyses, sentences = analyse(prose(random.Random(0))), realec("training")
    forms, rng = Forms(analyses), random.Random(0)
    texts = list(planted(analyses, forms, rng))
    sound = analyse([each.text for each in sentences if not any(each.labels)])
    texts += [
        joined(plant(each, forms, rng.choice(RATES[2:]), rng))
        for each in sound * PLANTINGS_IN_REALEC
    ]
    roles = sorted({role for each in analyses for role in (*each.tags, *each.labels)})
    edits = sorted({label for each in texts for label in each.labels} - {""})
    real, made = rows_of(sentences, roles, edits), rows_of(texts, roles, edits)
    torch.manual_seed(0)
    network = Network(real, len(roles), len(edits))
    train(network, runs_of(real, rng), runs_of(made, rng))
    save(network, roles, edits, forms)


if __name__ == "__main__":
    main()
