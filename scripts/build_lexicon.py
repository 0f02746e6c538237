"""Rebuilds the lexicon's data: `python -m scripts.build_lexicon CORPUS SCOWL`.

SCOWL is the folder of word lists that Debian's `scowl` package puts in /usr/share/dict/scowl.
"""

import gzip
import math
import re
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from essaymark.analysis import lexicon
from essaymark.analysis.lexicon import pairs
from essaymark.analysis.lexicon.lists import read_words
from essaymark.analysis.lexicon.words import COMMON, NAME, RARE_WORDS_FILE, WORDS_FILE
from tests.public_data import documents

# The corpus is mostly encyclopaedia; essays are nearer to the other kinds of prose.
GENRE_WEIGHTS = {"wiki-simple": 0.2, "wiki": 0.25, "textbooks": 0.2, "books": 0.15, "oanc": 0.2}

SCOWL_LISTS = re.compile(
    r"(english|american|british|british_z|canadian|australian|variant_1|british_variant_1)"
    r"-(words|upper|proper-names|abbreviations|contractions)\.(\d+)"
)
# SCOWL's larger sizes hold obscure words that are also slips, so the corpus must confirm them.
USES_NEEDED_BY_SIZE = {60: 0, 70: 3}
USES_NEEDED_OUTSIDE_SCOWL = 25
USES_NEEDED_BY_RARE_WORDS = 4
SHORT_WORD_LETTERS = 3
USES_NEEDED_BY_SHORT_WORDS = 400
NAME_MOST_LOWER_CASE_SHARE = 0.03
RAREST_ZIPF = 0.7

_WORD = re.compile(r"[^\W\d_]+?(?=n't\b)|n't\b|(?<=\w)'(?:s|re|ve|ll|d|m)\b|[^\W\d_]+")
_TOKEN = re.compile(rf"{_WORD.pattern}|\d[\d.,]*\d|\S")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")

PAIR_VOCABULARY_WORDS = 16_000
PAIR_LEAST_USES = 3
# The rest of the encyclopaedia is read only in part, lest it drown the other genres.
PAIR_ENCYCLOPAEDIA_EVERY = 3


def count_words(corpus: Path) -> dict[str, Counter[str]]:
    """By genre, with capitals kept."""
    chunks: dict[str, Counter[str]] = defaultdict(Counter)
    for genre, text in documents(corpus):
        chunks[genre].update(text.replace("’", "'").split())
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for genre, genre_chunks in chunks.items():
        for chunk, count in genre_chunks.items():
            for word in _WORD.findall(chunk):
                counts[genre][word] += count
    return counts


def scowl_words(folder: Path) -> Iterator[tuple[str, int]]:
    """Each spelling, with the size of its list."""
    for path in sorted(folder.iterdir()):
        if match := SCOWL_LISTS.fullmatch(path.name):
            for word in filter(str.isalpha, path.read_text(encoding="utf-8").split()):
                yield word, int(match[3])


def word_list(counts: dict[str, Counter[str]], scowl: Path) -> str:
    uses: Counter[str] = Counter()
    lower_case_uses: Counter[str] = Counter()
    per_billion: dict[str, float] = defaultdict(float)
    for genre, genre_counts in counts.items():
        weight = GENRE_WEIGHTS[genre] * 1e9 / genre_counts.total()
        for word, count in genre_counts.items():
            uses[word.lower()] += count
            per_billion[word.lower()] += count * weight
            if word.islower():
                lower_case_uses[word] += count

    kinds = {}
    for word, count in uses.items():
        short = len(word) <= SHORT_WORD_LETTERS
        needed: float = USES_NEEDED_BY_SHORT_WORDS if short else USES_NEEDED_OUTSIDE_SCOWL
        if lower_case_uses[word] >= needed:
            mostly_capital = lower_case_uses[word] < NAME_MOST_LOWER_CASE_SHARE * count
            kinds[word] = NAME if mostly_capital else COMMON
        elif count >= needed:
            kinds[word] = NAME
    for word, size in scowl_words(scowl):
        lower = word.lower()
        needed = next((n for most, n in USES_NEEDED_BY_SIZE.items() if size <= most), math.inf)
        if word == lower and lower_case_uses[word] >= needed:
            kinds[word] = COMMON
        elif word != lower and uses[lower] >= needed:
            kinds.setdefault(lower, NAME)
    kinds.update(dict.fromkeys(read_words(__package__, "extra_words.txt"), COMMON))

    lines = defaultdict(list)
    for word, kind in sorted(kinds.items()):
        zipf = max(math.log10(per_billion[word] or 1), RAREST_ZIPF)
        lines[round(zipf, 2), kind].append(word)
    return "".join(
        f"{kind} {zipf} {' '.join(words)}\n"
        for (zipf, kind), words in sorted(lines.items(), reverse=True)
    )


def rare_word_list(counts: dict[str, Counter[str]], scowl: Path, known: set[str]) -> str:
    uses = sum(counts.values(), Counter[str]())
    words = {word for word, count in uses.items() if count >= USES_NEEDED_BY_RARE_WORDS}
    words.update(word for word, size in scowl_words(scowl) if size <= max(USES_NEEDED_BY_SIZE))
    rare = sorted(word for word in words - known if re.fullmatch("[a-z]{4,}", word))
    return "".join(f" {' '.join(line)} \n" for _, line in groupby(rare, lambda word: word[:3]))


def write_pairs(corpus: Path, path: Path) -> None:
    common = [word for word in lexicon.frequencies() if not lexicon.is_name(word)]
    vocabulary = [*pairs.PUNCTUATION, *common[:PAIR_VOCABULARY_WORDS]]
    numbers = pairs.numbered(vocabulary)

    @cache
    def chunk_numbers(chunk: str) -> tuple[int, ...]:
        return tuple(numbers.get(token, pairs.OTHER) for token in _TOKEN.findall(chunk))

    stream = array("H")
    for position, (genre, text) in enumerate(documents(corpus)):
        if genre != "wiki" or position % PAIR_ENCYCLOPAEDIA_EVERY == 0:
            chunks = text.lower().translate(_STRAIGHT_QUOTES).split()
            stream.extend(chain.from_iterable(map(chunk_numbers, chunks)))
    tokens = np.frombuffer(stream, np.uint16)
    keys, uses = np.unique(pairs.pair_keys(tokens), return_counts=True)
    kept = uses >= PAIR_LEAST_USES
    np.savez_compressed(
        path,
        vocabulary=np.frombuffer(" ".join(vocabulary).encode(), np.uint8),
        word_uses=np.bincount(tokens, minlength=len(vocabulary) + 1).astype(np.uint32),
        key_steps=np.diff(keys[kept], prepend=np.uint32(0)),
        log_uses=np.round(np.log2(uses[kept]) * pairs.STEPS_PER_BIT).astype(np.uint8),
    )


def write_words(corpus: Path, scowl: Path) -> None:
    counts = count_words(corpus)
    words = word_list(counts, scowl)
    rare_words = rare_word_list(counts, scowl, set(words.split()))
    for name, content in ((WORDS_FILE, words), (RARE_WORDS_FILE, rare_words)):
        Path(lexicon.__file__).with_name(name).write_bytes(gzip.compress(content.encode(), mtime=0))


def main(corpus: Path, scowl: Path) -> None:
    write_words(corpus, scowl)
    write_pairs(corpus, Path(lexicon.__file__).with_name(pairs.PAIRS_FILE))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
