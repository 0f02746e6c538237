"""Golden values, taken from release 0.1.0. A change to any of them breaks released models."""

import hashlib
from types import SimpleNamespace

import numpy as np

from essaymark.analysis.lexicon import STOP_WORDS
from essaymark.association.bands import BIN_EDGES, histogram
from essaymark.knowledge import open_pack
from essaymark.measure import frozen
from essaymark.measure.duplicates import minhash
from essaymark.measure.features import meaning
from essaymark.system.downloads import language_model

WORDS = ("The", "Café", "opens", "late", ",", "does", "n't", "it", "?")
PARSED = SimpleNamespace(
    words=WORDS,
    lower=tuple(map(str.lower, WORDS)),
    tags=("DT", "NNP", "VBZ", "RB", ",", "VBZ", "RB", "PRP", "."),
    labels=("det", "nsubj", "ROOT", "advmod", "punct", "aux", "neg", "nsubj", "punct"),
    heads=(1, 2, 2, 2, 2, 2, 5, 5, 2),
)


def digest(*parts):
    return hashlib.sha256(b"".join(map(bytes, parts))).hexdigest()[:12]


def test_the_ngram_hashes():
    assert [digest(*kind) for kind in frozen.count_ngrams(PARSED)] == [
        "806a66a8cd9c",
        "ee3d7ca5a155",
        "611deac0f26a",
    ]
    assert digest(" ".join(sorted(STOP_WORDS)).encode()) == "5e7d35b95b8f"


def test_the_stem_hashes():
    words = ("laughter", "laughs", "cats", "the", "ox", "café")
    assert list(map(frozen.stem_of, words)) == [580207494, 580207494, 2656977832, 0, 0, 2561491637]


def test_the_fingerprints():
    assert digest(minhash([f"word{number}" for number in range(40)])) == "2a8475f1e77d"


def test_the_sixty_bins():
    assert (len(BIN_EDGES), BIN_EDGES[0], BIN_EDGES[30], BIN_EDGES[-6]) == (60, -5, 0, 4)
    shares = histogram(np.array([-9, -5, 0, 0.01, 2.5, 4.7, 9]))
    assert np.flatnonzero(shares).tolist() == [0, 30, 31, 45, 59]


def test_the_word_vectors():
    rows, vectors, topics = meaning._table()
    assert digest(" ".join(rows).encode(), vectors.tobytes(), topics.tobytes()) == "520b45b23f49"


def test_the_language_models_weights():
    parts = ("tok2vec", "tagger", "parser", "ner")
    assert (
        digest(*((language_model() / part / "model").read_bytes() for part in parts))
        == "c9541ef3ea15"
    )


def test_the_starters_knowledge():
    pack = open_pack()
    assert pack.pairs.version == "849817b711c28a95"
    assert pack.extractions.version == frozen.STARTER_EXTRACTIONS[-1]
    assert frozen.STARTER_EXTRACTIONS[0] == "7514583aed756b62"
