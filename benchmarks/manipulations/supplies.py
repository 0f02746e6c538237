"""What the manipulations draw on: prose, facts, rare words and associated words."""

import json
import re
from collections import defaultdict
from functools import cache

import numpy as np

from benchmarks.data import shared_data
from essaymark.analysis import lexicon
from essaymark.analysis.lexicon.lists import read_lines
from essaymark.knowledge import open_pack
from scripts.build_lexicon import documents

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


def shells(half: str) -> list[str]:
    return list(read_lines(__package__, f"texts/shells.{half}.txt"))


def answers(kind: str, half: str) -> dict[str, str]:
    """Model-written texts, by the prompt that they answer."""
    lines = "\n\n".join(read_lines(__package__, f"texts/{kind}.{half}.txt"))
    parts = (part.strip().split("\n\n", 1) for part in re.split("(?m)^> ", lines)[1:])
    return dict(parts)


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


def content_words(text: str) -> list[str]:
    words = re.findall(r"[a-z]{4,}", text.lower())
    return [word for word in words if word not in lexicon.STOP_WORDS and lexicon.frequency(word)]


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
    pmi = np.nan_to_num(open_pack(None).pairs.pmi_matrix(vocabulary), nan=-9)
    return vocabulary, {word: n for n, word in enumerate(vocabulary)}, pmi
