"""The names that a repository knows, kept so that aliases and misspellings are quick to find."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from essaymark.facts.repository.rows import ALIAS, MAX_ARGUMENT_WORDS, TripleRow
from essaymark.facts.repository.terms import UNINDEXED, looks_like_name, normalise, term_key

MIN_NAME_ROWS = 2
SHORTEST_CORRECTED = 5
LONG_NAME = 10
"""A name this long may have two wrong letters; so may one whose letters are only out of order."""

_SILENT = re.compile(r"[aeiouyh _]|(.)(?=\1)")
_NUMERAL = re.compile(r"\b(?:\d+|[ivx]+)\b")


class KnownName(NamedTuple):
    key: str
    """A way to write it, normalised."""
    name: str
    weight: int


def name_key(text: str) -> str:
    return " ".join(word for word in normalise(text) if word not in UNINDEXED)


def bucket_of(key: str, buckets: int) -> int:
    """By the first letter and the next two consonants, which a misspelling seldom changes."""
    return term_key(key[:1] + _SILENT.sub("", key[1:])[:2]) % buckets


def names_of_subject(rows: Sequence[TripleRow]) -> Iterator[KnownName]:
    """The ways to write the subject of these rows, if it is a name."""
    name = rows[0].subject
    words = name.split()
    if len(rows) < MIN_NAME_ROWS or len(words) > MAX_ARGUMENT_WORDS or not looks_like_name(name):
        return
    forms = [name_key(form) for form in (name, *(r.value for r in rows if r.predicate == ALIAS))]
    weight = len(rows)
    if any(row.is_from_own_article for row in rows):
        weights = dict.fromkeys(forms, 2 * weight)
    else:
        # A bare `Newton` in other people's articles is no rival to Isaac Newton.
        weights = dict.fromkeys(forms, weight if len(words) > 1 else 1)
    if any(row.predicate.startswith(("was born", "died")) for row in rows):
        for parts in (form.removesuffix(" jr").split() for form in forms):
            if len(parts) > 1 and not _NUMERAL.fullmatch(parts[-1]):
                for key in (parts[-1], f"{parts[0]} {parts[-1]}", " ".join(parts)):
                    weights.setdefault(key, weight)
        weights.setdefault(forms[0].partition(" ")[0], weight // 2 + 1)
    yield from (KnownName(key, name, weights[key]) for key in sorted(weights) if key)


def corrected(key: str, bucket: Sequence[KnownName]) -> str | None:
    """The key of the known name that this is a light misspelling of."""
    if len(key) < SHORTEST_CORRECTED:
        return None
    keys = [known.key for known in bucket]
    near = process.extract(key, keys, scorer=OSA.distance, score_cutoff=2, limit=None)
    for other, distance, _ in sorted(near, key=lambda hit: (hit[1], -bucket[hit[2]].weight)):
        is_light = distance == 1 or len(key) >= LONG_NAME or sorted(key) == sorted(other)
        if is_light and _NUMERAL.findall(key) == _NUMERAL.findall(other):
            return other
    return None
