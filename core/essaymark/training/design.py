"""From measurements to the matrices that a base is fitted on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from essaymark.errors import InputError
from essaymark.measure.features import (
    ENCODER,
    ERROR_CHANCE,
    LENGTH,
    feature_columns,
    measured_features,
)
from essaymark.measure.frozen import BUCKETS, Ngrams
from essaymark.model.base import (
    MAX_DEVIATIONS,
    Basis,
    Gaussian,
    NgramScaling,
    Numbers,
    Piecewise,
    Scaling,
    powered,
)
from essaymark.model.groups import ALWAYS_DIRECTED, CONTENT, DIRECTED, LEAST_COSTS, NAMED, UNUSED
from essaymark.training.data import Recipe
from essaymark.training.folds import Rows, sample

SAMPLE_ESSAYS = 3000
"""Enough to choose powers and landmarks from."""
POWERS = (1, 0.5, 0.25)
LANDMARKS = 80
SHARPNESS = 0.2
"""Of a group's Gaussian kernel, per unit of its features' total variance."""
LINEAR_SHARE = 0.05
BY_LENGTH_SHARE = 0.15
"""Both are variances, beside the Gaussian part's 1."""
SMALLEST_EIGENVALUE = 1e-5
WEIGHED_BY_LENGTH = (
    "style",
    "organization",
    "lexical_complexity",
    "vocabulary",
    "coherence",
    "source_use",
)

CURVE_EDGES = (-MAX_DEVIATIONS, -1.5, -0.5, 0.5, 1.5, MAX_DEVIATIONS)
BEND_SIZE = 0.7
ERROR_CHANCE_SIZE = 1.3
"""Beside 1 for all of the encoder's states together: it says more of a learner than they do."""

FEWEST_ESSAYS_PER_NGRAM = 3
MOST_NGRAM_ENTRIES = 40_000_000
"""Of one kind, to bound memory. Past it the last buckets go: n-grams overlap, so little is lost."""
RARITY_STEPS = 16
LONGEST_PERCENTILE = 98
DENSE_NGRAM_SHARE = 0.04
"""Products of n-grams that this share of essays have are quicker as dense matrices."""

Matrix = NDArray[np.float32]


def choose_powers(sets: Sequence[np.ndarray]) -> Numbers:
    """For each feature, the power that leaves it least skewed over all the training sets."""
    values = _sampled(sets)
    skews = [np.abs((fit_scaling(values, p).apply(values) ** 3).mean(axis=0)) for p in POWERS]
    # The encoder's states are symmetric already, and a root would bend them at zero.
    # Under a root, each further error would cost less than the last.
    features = measured_features(deep=True)[: values.shape[1]]
    is_straight = [group == ENCODER or name in LEAST_COSTS for group, name in features]
    return np.where(is_straight, 1, np.array(POWERS)[np.argmin(skews, axis=0)])


def fit_scaling(values: np.ndarray, powers: Numbers | float = 1) -> Scaling:
    known = np.ma.masked_invalid(powered(values, powers))
    means, spreads = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    units = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-6)
    return Scaling(np.broadcast_to(powers, means.shape).astype(float), means, units)


class FeatureBlock(NamedTuple):
    """A group's basis, and the matrix that turns its expansion into evenly weighted columns."""

    basis: Basis
    whitening: Numbers
    is_bounded: bool = False
    """Whether none of its weights may be negative."""


def choose_blocks(recipe: Recipe, sets: Sequence[Numbers]) -> list[FeatureBlock]:
    """From each training set's deviations. Free blocks come before bounded ones."""
    if recipe.kind == "base_score":
        return []
    if not (blocks := list(_blocks(recipe, _sampled(sets)))):
        raise InputError(
            "Every group of writing features that this model could use is left out; keep one."
        )
    return sorted(blocks, key=lambda block: block.is_bounded)


def _blocks(recipe: Recipe, deviations: Numbers) -> Iterator[FeatureBlock]:
    groups: dict[str, dict[str, int]] = {}
    for column, (group, name) in enumerate(measured_features(recipe.deep)):
        if group not in recipe.without and name not in UNUSED:
            groups.setdefault(group, {})[name] = column
    length = feature_columns()[LENGTH]
    has_length = any(LENGTH in columns for columns in groups.values())
    is_transparent = recipe.kind == "transparent"
    directions = NAMED if is_transparent else DIRECTED if recipe.generic else ALWAYS_DIRECTED
    for group, columns in groups.items():
        if directed := [name for name in columns if name in directions]:
            block = linear_block if is_transparent else curve_block
            found = block(group, [columns[n] for n in directed], [directions[n] for n in directed])
            yield found._replace(is_bounded=True)
        if recipe.is_monotone and group != ENCODER:
            continue
        free = [column for name, column in columns.items() if name not in directions]
        if group in (CONTENT, ENCODER):
            sizes = {columns.get(ERROR_CHANCE): ERROR_CHANCE_SIZE}
            yield linear_block(group, free, [sizes.get(each, len(free) ** -0.5) for each in free])
        elif deviations[:, free].any():
            by_length = has_length and group in WEIGHED_BY_LENGTH
            yield kernel_block(group, free, deviations, length if by_length else None)


def linear_block(group: str, columns: Sequence[int], sizes: Sequence[float]) -> FeatureBlock:
    basis = Piecewise(group, np.array(columns, np.int64), (-MAX_DEVIATIONS, MAX_DEVIATIONS))
    return FeatureBlock(basis, np.diag(sizes).astype(float))


def curve_block(group: str, columns: Sequence[int], directions: Sequence[int]) -> FeatureBlock:
    """With no negative weight, each feature's curve can only rise in the feature's direction."""
    stretches = len(CURVE_EDGES) - 1
    line_and_bends = np.column_stack([np.ones(stretches), BEND_SIZE * np.eye(stretches)])
    basis = Piecewise(group, np.array(columns, np.int64), CURVE_EDGES)
    return FeatureBlock(basis, np.kron(line_and_bends, np.diag(directions)))


def kernel_block(
    group: str, columns: Sequence[int], deviations: Numbers, length_column: int | None
) -> FeatureBlock:
    """A Nyström approximation of a Gaussian kernel on the group, beside its linear terms."""
    own = deviations[:, columns]
    variance = max(float(own.var(axis=0).sum()), 1.0)
    landmarks = np.unique(own[sample(len(own), LANDMARKS)].round(1), axis=0)
    basis = Gaussian(
        group, np.array(columns, np.int64), landmarks, SHARPNESS / variance, length_column
    )

    distances = ((landmarks[:, None] - landmarks) ** 2).sum(axis=-1)
    eigenvalues, eigenvectors = np.linalg.eigh(np.exp(-basis.sharpness * distances))
    kept = eigenvalues > SMALLEST_EIGENVALUE
    gaussian = eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])
    spread = (basis.expand(deviations)[:, -len(landmarks) :] @ gaussian).var(axis=0).sum()
    gaussian /= np.sqrt(max(spread, SMALLEST_EIGENVALUE))
    shares = [LINEAR_SHARE] if length_column is None else [LINEAR_SHARE, BY_LENGTH_SHARE]
    linear = np.diag(np.sqrt(np.repeat(shares, len(columns)) / variance))
    return FeatureBlock(basis, sparse.block_diag([linear, gaussian]).toarray())


def fit_ngram_scaling(essays: Sequence[Ngrams]) -> NgramScaling:
    counts = np.zeros(BUCKETS)
    for ngrams in essays:
        counts[ngrams.buckets] += 1
    counts[counts.cumsum() > MOST_NGRAM_ENTRIES] = 0
    idf = 1 + np.log((len(essays) + 1) / (counts + 1))
    rarity = (np.round(idf * RARITY_STEPS) * (counts >= FEWEST_ESSAYS_PER_NGRAM)).astype(np.uint8)
    unscaled = NgramScaling(rarity, 1.0)
    lengths = [np.linalg.norm(unscaled.weighted(ngrams)) for ngrams in essays]
    return NgramScaling(rarity, max(float(np.percentile(lengths, LONGEST_PERCENTILE)), 1.0))


def ngram_matrix(essays: Sequence[Ngrams], scaling: NgramScaling) -> sparse.csr_array:
    # Filled in place: for 50,000 essays a second copy would not fit in memory.
    sizes = (int(np.count_nonzero(scaling.rarity[ngrams.buckets])) for ngrams in essays)
    ends = np.cumsum([0, *sizes], dtype=np.int32)
    values, buckets = np.empty(ends[-1], np.float32), np.empty(ends[-1], np.int32)
    for ngrams, start, stop in zip(essays, ends[:-1], ends[1:], strict=True):
        own = scaling.apply(ngrams)
        values[start:stop], buckets[start:stop] = own[own > 0], ngrams.buckets[own > 0]
    return sparse.csr_array((values, buckets, ends), shape=(len(essays), BUCKETS))


@dataclass(frozen=True)
class Design:
    """A row for each essay: the blocks' centred columns, and a matrix for each kind of n-gram."""

    blocks: Sequence[FeatureBlock]
    dense: Matrix
    centres: Sequence[Numbers] = ()
    """What was taken from each block's expansion to centre it."""
    ngrams: tuple[sparse.csr_array, ...] = ()

    @classmethod
    def of(cls, blocks: Sequence[FeatureBlock], values: np.ndarray, scaling: Scaling) -> "Design":
        deviations = scaling.apply(values)
        columns, centres = [np.empty((len(values), 0), np.float32)], []
        for basis, whitening, _ in blocks:
            expansion, applies = basis.expand(deviations), basis.applies(scaling.telling(values))
            centres.append(expansion[applies].sum(axis=0) / max(applies.sum(), 1))
            centred = (expansion - centres[-1]) * applies[:, None]
            columns.append((centred @ whitening).astype(np.float32))
        return cls(blocks, np.hstack(columns), centres)

    def __len__(self) -> int:
        return len(self.dense)

    @cached_property
    def spans(self) -> list[slice]:
        """Each block's columns."""
        ends = accumulate((block.whitening.shape[1] for block in self.blocks), initial=0)
        return list(starmap(slice, pairwise(ends)))

    def select(self, rows: Rows) -> "Design":
        if len(rows) == len(self):
            return self
        return replace(self, dense=self.dense[rows], ngrams=tuple(m[rows] for m in self.ngrams))

    @cached_property
    def free(self) -> "Design":
        """Without the bounded blocks."""
        blocks = [block for block in self.blocks if not block.is_bounded]
        width = sum(block.whitening.shape[1] for block in blocks)
        return Design(blocks, self.dense[:, :width], ngrams=self.ngrams)

    @cached_property
    def kernels(self) -> list[Matrix]:
        """Every pair of essays' product, for each block and then each kind of n-gram."""
        parts = (np.ascontiguousarray(self.dense[:, span]) for span in self.spans)
        return [*(part @ part.T for part in parts), *map(ngram_kernel, self.ngrams)]


def ngram_kernel(matrix: sparse.csr_array) -> Matrix:
    essays = np.bincount(matrix.indices, minlength=BUCKETS)
    is_common = essays > DENSE_NGRAM_SHARE * matrix.shape[0]
    common = matrix[:, np.flatnonzero(is_common)].toarray()
    rare = matrix[:, np.flatnonzero(~is_common)]
    return common @ common.T + (rare @ rare.T).toarray()


def _sampled(matrices: Sequence[np.ndarray]) -> np.ndarray:
    joined = np.concatenate(matrices)
    return joined[sample(len(joined), SAMPLE_ESSAYS)]
