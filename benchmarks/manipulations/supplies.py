"""What the manipulations draw on: prose, facts, rare words and associated words."""

import json
import re
from collections import defaultdict
from functools import cache

import numpy as np

from essaymark.analysis import lexicon
from essaymark.knowledge import open_pack
from tests.measure.written import content_words
from tests.packs import pmi_matrix
from tests.public_data import documents, shared_data

PROSE_WORDS = range(90, 260)
RARE_ZIPF = (1.5, 3.3)
RARE_ENDINGS = {
    "noun": ("tion", "ity", "ism", "ence", "ment", "ude"),
    "adjective": ("ous", "ive", "ic", "ful"),
    "verb": ("ates", "izes", "ifies"),
    "adverb": ("ously", "ively", "ently"),
}
ASSOCIATION_VOCABULARY = 5000
ASSOCIATES_PER_WORD = 25


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", text.strip())


@cache
def prose() -> dict[str, list[str]]:
    """Paragraphs of edited prose, by genre."""
    found = defaultdict(list)
    for genre, text in documents(shared_data() / "corpus", held_out=True):
        found[genre] += [line for line in text.splitlines() if len(line.split()) in PROSE_WORDS]
    return found


@cache
def true_facts() -> list[str]:
    lines = (shared_data() / "facts" / "claims.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["true"] for line in lines]


@cache
def rare_words(kind: str) -> list[str]:
    return [
        word
        for word, zipf in lexicon.frequencies().items()
        if RARE_ZIPF[0] < zipf < RARE_ZIPF[1]
        and word.endswith(RARE_ENDINGS[kind])
        and not lexicon.is_name(word)
    ]


@cache
def associates(word: str) -> list[str]:
    vocabulary, positions, pmi = _associations()
    if word not in positions:
        return [word]
    return [vocabulary[n] for n in np.argsort(-pmi[positions[word]])[:ASSOCIATES_PER_WORD]]


@cache
def _associations() -> tuple[list[str], dict[str, int], np.ndarray]:
    common = (word for word in content_words(" ".join(lexicon.frequencies())))
    vocabulary = [word for word in common if not lexicon.is_name(word)][:ASSOCIATION_VOCABULARY]
    pmi = np.nan_to_num(pmi_matrix(open_pack(None).pairs, vocabulary), nan=-9)
    return vocabulary, {word: n for n, word in enumerate(vocabulary)}, pmi
