"""Near-duplicate essays, by MinHash over runs of words. Needs no analysis."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis.reading import read_text
from essaymark.measure.cohort import SUBJECT, subject_of
from essaymark.measure.frozen import MIXER, hashed

Key = TypeVar("Key")

# Shorter answers to one question can match by chance.
FEWEST_WORDS = 30
HASHES = 128
MINHASH_BYTES = 2 * HASHES
PRINT_BYTES = MINHASH_BYTES + SUBJECT.itemsize
LEAST_RESEMBLANCE = 0.5
"""Jaccard similarity of word trigrams: about one word in nine changed."""
PAIRS_COMPARED_AT_ONCE = 10_000

# Words are cached, so an endless one is cut short.
_WORD = re.compile(r"(\w{1,100})\w*")
# Fingerprints are stored, so these must not depend on any library's random numbers.
_MULTIPLIERS = np.array([zlib.crc32(b"%d" % n) | 1 for n in range(HASHES)], np.uint32)[:, None]


def fingerprint(text: str, prompt_id: str | None = None) -> bytes | None:
    """The text's MinHash and then its subject, or None if it is too short to compare."""
    words = _WORD.findall(read_text(text).text.text.lower())
    return minhash(words) + subject_of(words, prompt_id) if len(words) >= FEWEST_WORDS else None


def minhash(words: Sequence[str]) -> bytes:
    """Two texts share about as many of these 16-bit hashes as they do of their trigrams."""
    hashes = hashed([*words, *[""] * (3 - len(words))])
    runs = ((hashes[:-2] * MIXER + hashes[1:-1]) * MIXER + hashes[2:]) * MIXER
    least = (_MULTIPLIERS * (runs >> np.uint64(32)).astype(np.uint32)).min(axis=1)
    return least.astype("<u2").tobytes()


def near_duplicates(
    items: Iterable[tuple[Key, bytes]], resemblance: float = LEAST_RESEMBLANCE
) -> list[list[Key]]:
    """Groups of two or more keys, in the order given.

    Each essay is compared only with the first that shares a band, so the work stays near linear
    even when thousands are alike.
    """
    keys, joined = [], bytearray()
    for key, stored in items:
        keys.append(key)
        joined += stored[:MINHASH_BYTES]
    hashes = np.frombuffer(joined, "<u2").reshape(-1, HASHES)
    leaders = np.arange(len(keys))
    # A band is four hashes side by side; two, to find a fainter likeness.
    for band in hashes.view("<i8" if resemblance >= LEAST_RESEMBLANCE else "<i4").T:
        _, firsts, buckets = np.unique(band, return_index=True, return_inverse=True)
        earliest = firsts[buckets]
        unjoined = np.flatnonzero(leaders[earliest] != leaders)
        for start in range(0, len(unjoined), PAIRS_COMPARED_AT_ONCE):
            later = unjoined[start : start + PAIRS_COMPARED_AT_ONCE]
            alike = (hashes[later] == hashes[earliest[later]]).mean(axis=1) >= resemblance
            for member in later[alike].tolist():
                first, second = sorted(_leader(leaders, n) for n in (member, earliest[member]))
                leaders[second] = first
        while not np.array_equal(leaders, above := leaders[leaders]):
            leaders = above

    groups = defaultdict(list)
    for member in np.flatnonzero(leaders != np.arange(len(keys))).tolist():
        groups[leaders[member]].append(keys[member])
    return [[keys[leader], *groups[leader]] for leader in sorted(groups)]


def _leader(leaders: NDArray[np.int64], member: int) -> int:
    while leaders[member] != member:
        leaders[member] = leaders[leaders[member]]
        member = int(leaders[member])
    return member
