"""Small corpora, packs built from them, and the counts that brute force expects."""

import itertools
import math
import random
from collections import Counter

import numpy as np

from essaymark.association import PAIRS_FILE
from essaymark.association.pair_file import read_counts
from essaymark.association.triangle import decode, rows_and_columns
from essaymark.knowledge.building import PackRecipe, build_pack, local_runner

WORDS = ["".join(letters) for letters in itertools.product("bkz", "aou", "lmrv", "eu", "fpx")]


def random_paragraphs(seed, count, longest=12):
    """Words of very unequal frequency, so that some rows are dense and others sparse."""
    rng = random.Random(seed)
    weights = [rank**-1.5 for rank in range(1, len(WORDS) + 1)]
    return [rng.choices(WORDS, weights, k=rng.randint(1, longest)) for _ in range(count)]


def write_corpus(path, paragraphs):
    path.write_text("".join(" ".join(words) + "\n" for words in paragraphs))
    return path


def build(corpus, pack, runner=None, only="pairs", **recipe):
    with local_runner(1) as local:
        build_pack(
            corpus, pack, PackRecipe(only=only, **recipe), runner or local, task_memory=10**8
        )
    return pack / PAIRS_FILE


def pairs_file(folder, paragraphs, **recipe):
    folder.mkdir(exist_ok=True)
    return build([write_corpus(folder / "corpus.txt", paragraphs)], folder / "pack", **recipe)


def brute_force(paragraphs):
    """Paragraphs per pair of words in alphabetical order, a word with itself included."""
    pairings = (itertools.combinations_with_replacement(sorted(set(p)), 2) for p in paragraphs)
    return Counter(itertools.chain.from_iterable(pairings))


def brute_force_pmi(paragraphs):
    counts = brute_force(paragraphs)
    return {
        (x, y): math.log2(together * len(paragraphs) / (counts[x, x] * counts[y, y]))
        for (x, y), together in counts.items()
        if x != y
    }


def stored_counts(path):
    stored = read_counts(path)
    found = {}
    for block in stored.blocks():
        cells, counts = decode(block)
        ranks = zip(*rows_and_columns(cells, block.start, block.stop), strict=True)
        pairs = (tuple(sorted(stored.vocabulary.words[rank] for rank in pair)) for pair in ranks)
        found.update(zip(pairs, counts.tolist(), strict=True))
    return found


def pmi_matrix(counts, words):
    """Each word against each; NaN for an unseen pair, and for a word against itself."""
    found = counts.associations(words)
    unknown = len(found.words)
    matrix = np.full((unknown + 1, unknown + 1), np.nan)
    first, second = found.members(slice(None))
    matrix[first, second] = matrix[second, first] = found.pmi
    place = {word: index for index, word in enumerate(found.words)}
    places = np.array([place.get(word, unknown) for word in words], np.int64)
    return matrix[places][:, places]
