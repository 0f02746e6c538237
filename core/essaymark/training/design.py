"""From measurements to the matrices that a base is fitted on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from essaymark.features.ngrams import BUCKETS, Ngrams
from essaymark.scoring.base import (
    MAX_DEVIATIONS,
    Basis,
    Gaussian,
    NgramScaling,
    Numbers,
    Piecewise,
    Scaling,
    powered,
)

POWERS = (1, 0.5, 0.25)
LANDMARKS = 80
SHARPNESS = 0.2
"""Of a group's Gaussian kernel, per unit of its features' total variance."""
LINEAR_SHARE = 0.05
BY_LENGTH_SHARE = 0.15
"""Both are variances, beside the Gaussian part's 1."""
SMALLEST_EIGENVALUE = 1e-5

CURVE_EDGES = (-MAX_DEVIATIONS, -1.5, -0.5, 0.5, 1.5, MAX_DEVIATIONS)
BEND_SIZE = 0.7

FEWEST_ESSAYS_PER_NGRAM = 3
MOST_NGRAM_ENTRIES = 40_000_000
"""Of one kind, to bound memory. Past it the last buckets go: n-grams overlap, so little is lost."""
RARITY_STEPS = 16
LONGEST_PERCENTILE = 98
DENSE_NGRAM_SHARE = 0.04
"""Products of n-grams that this share of essays have are quicker as dense matrices."""

Matrix = NDArray[np.float32]


def choose_powers(values: np.ndarray) -> Numbers:
    """For each feature, the power that leaves it least skewed."""
    skews = [np.abs((fit_scaling(values, p).apply(values) ** 3).mean(axis=0)) for p in POWERS]
    return np.array(POWERS)[np.argmin(skews, axis=0)]


def fit_scaling(values: np.ndarray, powers: Numbers | float = 1) -> Scaling:
    known = np.ma.masked_invalid(powered(values, powers))
    means, spreads = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    units = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-6)
    return Scaling(np.broadcast_to(powers, means.shape).astype(float), means, units)


class Block(NamedTuple):
    """A group's basis, and the matrix that turns its expansion into evenly weighted columns."""

    basis: Basis
    whitening: Numbers


def linear_block(group: str, columns: Sequence[int], sizes: Sequence[float]) -> Block:
    basis = Piecewise(group, np.array(columns, np.int64), (-MAX_DEVIATIONS, MAX_DEVIATIONS))
    return Block(basis, np.diag(sizes).astype(float))


def curve_block(group: str, columns: Sequence[int], directions: Sequence[int]) -> Block:
    """With no negative weight, each feature's curve can only rise in the feature's direction."""
    stretches = len(CURVE_EDGES) - 1
    line_and_bends = np.column_stack([np.ones(stretches), BEND_SIZE * np.eye(stretches)])
    basis = Piecewise(group, np.array(columns, np.int64), CURVE_EDGES)
    return Block(basis, np.kron(line_and_bends, np.diag(directions)))


def kernel_block(
    group: str, columns: Sequence[int], deviations: Numbers, length_column: int | None
) -> Block:
    """A Nyström approximation of a Gaussian kernel on the group, beside its linear terms."""
    generator = np.random.default_rng(0)
    own = deviations[:, columns]
    variance = max(float(own.var(axis=0).sum()), 1.0)
    landmarks = np.unique(generator.permutation(own)[:LANDMARKS].round(1), axis=0)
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
    return Block(basis, sparse.block_diag([linear, gaussian]).toarray())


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
    """A row for each essay: the groups' centred columns, and a matrix for each kind of n-gram."""

    dense: Matrix
    spans: dict[str, slice]
    centres: dict[str, Numbers]
    """What was taken from each group's expansion to centre it."""
    ngrams: tuple[sparse.csr_array, ...] = ()

    @classmethod
    def of(cls, blocks: Iterable[Block], values: np.ndarray, scaling: Scaling) -> "Design":
        deviations = scaling.apply(values)
        columns, spans, centres, start = [], {}, {}, 0
        for basis, whitening in blocks:
            expansion, applies = basis.expand(deviations), basis.applies(values)
            centre = expansion[applies].sum(axis=0) / max(applies.sum(), 1)
            columns.append(((expansion - centre) * applies[:, None] @ whitening).astype(np.float32))
            spans[basis.group] = slice(start, start := start + whitening.shape[1])
            centres[basis.group] = centre
        return cls(np.hstack([np.empty((len(values), 0), np.float32), *columns]), spans, centres)

    def __len__(self) -> int:
        return len(self.dense)

    def select(self, rows: NDArray[np.intp]) -> "Design":
        if len(rows) == len(self):
            return self
        return replace(self, dense=self.dense[rows], ngrams=tuple(m[rows] for m in self.ngrams))

    @cached_property
    def kernels(self) -> list[Matrix]:
        """Every pair of essays' product, for each group and then each kind of n-gram."""
        groups = (np.ascontiguousarray(self.dense[:, span]) for span in self.spans.values())
        return [*(group @ group.T for group in groups), *map(ngram_kernel, self.ngrams)]


def ngram_kernel(matrix: sparse.csr_array) -> Matrix:
    essays = np.bincount(matrix.indices, minlength=BUCKETS)
    is_common = essays > DENSE_NGRAM_SHARE * matrix.shape[0]
    common = matrix[:, np.flatnonzero(is_common)].toarray()
    rare = matrix[:, np.flatnonzero(~is_common)]
    return common @ common.T + (rare @ rare.T).toarray()
