"""Essays on another subject than the others under their prompt ID. Needs no analysis."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis.lexicon import frequency
from essaymark.measure.frozen import BUCKETS, stem_of
from essaymark.measure.material import rarity

KEY_STEMS = 40
SUBJECT = np.dtype([("prompt", "<u4"), ("stems", "<u2", KEY_STEMS), ("weights", "u1", KEY_STEMS)])
WEIGHT_PER_RARITY, MOST_WEIGHT = 2, 255

FEWEST_ESSAYS = 20
FAINT_USE = 0.1
"""A stem begins to count as the cohort's where that gives it this share of the essay's weight."""
LEAST_USUAL_LIKENESS = 0.5
"""Below this, the cohort's essays share no subject, as when each writer chooses their own."""
FAR_RATIO = 0.52
"""Of an essay's likeness to the cohort, to the cohort's median."""
ESSAYS_AT_ONCE = 10_000


def subject_of(words: Sequence[str], prompt_id: str | None) -> bytes:
    """The hashes of the prompt ID and of the stems that weigh most, by use and rarity."""
    weights: dict[int, int] = {}
    for word, uses in Counter(words).items():
        stem, weight = _weighted_stem(word)
        if stem:
            weights[stem] = weights.get(stem, 0) + uses * weight
    heaviest = sorted(weights.items(), key=itemgetter(1), reverse=True)[:KEY_STEMS]
    stems, kept = zip(*heaviest, *[(0, 0)] * (KEY_STEMS - len(heaviest)), strict=True)
    prompt = crc32((prompt_id or "").encode())
    return np.array((prompt, stems, np.minimum(kept, MOST_WEIGHT)), SUBJECT).tobytes()


def far_from_cohort(subjects: bytes | bytearray) -> NDArray[np.bool_]:
    """For each of these joined subjects, whether the others of its prompt seldom use its stems."""
    essays = np.frombuffer(subjects, SUBJECT)
    is_far = np.zeros(len(essays), bool)
    order = essays["prompt"].argsort(kind="stable")
    for cohort in np.split(order, np.flatnonzero(np.diff(essays["prompt"][order])) + 1):
        if len(cohort) >= FEWEST_ESSAYS:
            likeness = _likeness(essays[cohort])
            if (usual := np.median(likeness)) >= LEAST_USUAL_LIKENESS:
                is_far[cohort] = likeness < FAR_RATIO * usual
    return is_far


def _likeness(essays: NDArray[np.void]) -> NDArray[np.float64]:
    """How much weight the other essays give to an essay's stems, against what it gives them."""
    parts = np.array_split(essays, -(-len(essays) // ESSAYS_AT_ONCE))
    total = np.zeros(BUCKETS)
    for part in parts:
        total += np.bincount(part["stems"].ravel(), _unit(part["weights"]).ravel(), BUCKETS)
    found = []
    for part in parts:
        own = _unit(part["weights"])
        others = (total[part["stems"]] - own) / (len(essays) - 1)
        use = np.divide(others, own, out=np.zeros_like(own), where=own > 0)
        weighted = (np.log1p(use / FAINT_USE) * part["weights"]).sum(axis=1)
        found.append(weighted / part["weights"].sum(axis=1).clip(1))
    return np.concatenate(found)


def _unit(weights: NDArray[np.uint8]) -> NDArray[np.float64]:
    return weights / np.linalg.norm(weights, axis=1, keepdims=True).clip(1)


@lru_cache(maxsize=2**15)
def _weighted_stem(word: str) -> tuple[int, int]:
    return stem_of(word) % BUCKETS, round(WEIGHT_PER_RARITY * rarity(frequency(word)))
