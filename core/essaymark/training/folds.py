"""Every split of the training essays: folds for cross-validation, and samples.

No copy of an essay may help to predict it, so copies are found across the whole file.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from essaymark.errors import ModelError
from essaymark.measure.duplicates import near_duplicates

FOLDS = 10
LARGE_SET = 5000
FOLDS_OF_A_LARGE_SET = 5
MOST_PROMPT_FOLDS = 20

RESEMBLANCES = (0.3, 0.5, 0.8, 1.0)
"""Shares of word trigrams that make a copy. The first is about one word in five changed."""
LARGEST_GROUP_SHARE = 0.5
"""Formulaic answers chain into one group of copies. Past this, the next resemblance is tried."""
MOST_COPIED_BETWEEN_PROMPTS = 0.1
"""Past this share of essays, leaving a prompt out would not leave its essays out."""
MOST_IN_ONE_PROMPT = 0.7
"""Past this share, the rest are too few to stand for the model, or to set its scores' spread."""

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Folds:
    """An entry for each essay."""

    copies: Rows
    """The same number for an essay and its copies."""
    by_essay: Rows
    by_prompt: Rows | None
    """Where a scorer serves several prompts, and can be tested on whole ones left out."""
    resemblance: float

    @property
    def numbers(self) -> Rows:
        return self.by_essay if self.by_prompt is None else self.by_prompt

    def select(self, rows: Rows) -> "Folds":
        by_prompt = None if self.by_prompt is None else self.by_prompt[rows]
        return Folds(self.copies[rows], self.by_essay[rows], by_prompt, self.resemblance)

    def among(self, rows: Rows) -> Rows:
        """These rows' folds, numbered without gaps. Rows of mostly one prompt go by essay."""
        first = self.numbers if _is_spread(self.numbers[rows]) else self.by_essay
        for folds in (first, self.copies):
            numbers = np.unique(folds[rows], return_inverse=True)[1]
            if numbers.any():
                return numbers % MOST_PROMPT_FOLDS
        raise ModelError(
            f"All {len(rows):,} essays have the same text, so there is nothing to learn. "
            "Check the text column."
        )

    def copies_of(self, other: "Folds") -> Rows:
        """The rows here that are copies of any essay there."""
        return np.flatnonzero(np.isin(self.copies, other.copies))


def assign_folds(
    fingerprints: Sequence[bytes], prompt_ids: Sequence[str], scorer_keys: Sequence[str]
) -> Folds:
    """For all of a file's essays at once, whatever the order of its rows."""
    sizes = Counter(scorer_keys)
    for resemblance in RESEMBLANCES:
        copies = _copies(fingerprints, resemblance)
        shares = Counter(zip(scorer_keys, copies.tolist(), strict=True))
        if all(n <= LARGEST_GROUP_SHARE * sizes[key] for (key, _), n in shares.items()):
            break
    count = FOLDS if max(sizes.values()) < LARGE_SET else FOLDS_OF_A_LARGE_SET
    is_pooled = len(sizes) < len(set(prompt_ids))
    by_prompt = _by_prompt(copies, prompt_ids) if is_pooled else None
    return Folds(copies, _by_essay(copies, scorer_keys, count), by_prompt, resemblance)


def splits(folds: Rows) -> Iterator[tuple[Rows, Rows]]:
    """For each fold, the rows to fit on and the rows held out."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def sample(rows: int, most: int) -> Rows:
    """The same every time, in rising order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _copies(fingerprints: Sequence[bytes], resemblance: float) -> Rows:
    order = sorted(range(len(fingerprints)), key=fingerprints.__getitem__)
    copies = np.argsort(order)
    for group in near_duplicates(((row, fingerprints[row]) for row in order), resemblance):
        copies[group] = copies[group[0]]
    return copies


def _by_essay(copies: Rows, scorer_keys: Sequence[str], count: int) -> Rows:
    """Each group of copies, largest first, goes to the fold where its scorers have least."""
    groups = defaultdict(list)
    for row, group in enumerate(copies.tolist()):
        groups[group].append(row)
    folds, filled = np.zeros(len(copies), np.intp), {key: np.zeros(count) for key in scorer_keys}
    for _, rows in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])):
        folds[rows] = fold = np.argmin(sum(filled[scorer_keys[row]] for row in rows))
        for row in rows:
            filled[scorer_keys[row]][fold] += 1
    return folds


def _by_prompt(copies: Rows, prompt_ids: Sequence[str]) -> Rows | None:
    """Copies under several prompts all go with the first of those."""
    own = np.unique(prompt_ids, return_inverse=True)[1] % MOST_PROMPT_FOLDS
    firsts = np.full(len(copies), MOST_PROMPT_FOLDS)
    np.minimum.at(firsts, copies, own)
    folds = firsts[copies]
    is_apart = np.mean(folds != own) <= MOST_COPIED_BETWEEN_PROMPTS
    return folds if is_apart and _is_spread(folds) else None


def _is_spread(folds: Rows) -> bool:
    return bool(np.bincount(folds).max() <= MOST_IN_ONE_PROMPT * len(folds))
