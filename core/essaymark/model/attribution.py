"""The base score as a function of the named features: each one's part, and what a change is worth.

A feature's part is measured from the training mean. Curves give it exactly. A Gaussian kernel is
shared out by integrated gradients (Sundararajan, Taly and Yan 2017).
"""

from collections.abc import Sequence

import numpy as np

from essaymark.model.base import MAX_DEVIATIONS, Basis, Gaussian, Numbers, Piecewise

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(3)
_ALONG, _SHARES = (_NODES[:, None, None] + 1) / 2, _NODE_WEIGHTS / 2


class Attribution:
    """All the bases' weights side by side, so that an essay takes a few array operations.

    `columns` are those of the model's features to explain; other arrays follow their order.
    """

    def __init__(
        self, bases: Sequence[Basis], weights: Sequence[np.ndarray], columns: Sequence[int]
    ) -> None:
        place = {column: index for index, column in enumerate(columns)}
        curves = [basis.edges for basis in bases if isinstance(basis, Piecewise)]
        edges = np.unique(np.concatenate([(-MAX_DEVIATIONS, MAX_DEVIATIONS), *curves]))[:, None]
        self._low, self._high = edges[:-1], edges[1:]
        self._slopes = np.zeros((len(self._low), len(columns)))
        self._by_length, self._length = np.zeros(len(columns)), 0

        # A last, empty kernel stands for none.
        kernels = [basis for basis in bases if isinstance(basis, Gaussian)]
        width = max((len(basis.landmarks) for basis in kernels), default=0)
        self._kernel_of = np.full(len(columns), -1)
        self._landmarks = np.zeros((len(columns), width))
        self._weights = np.zeros((len(kernels) + 1, width))
        self._sharpness = np.array([*(basis.sharpness for basis in kernels), 0])[:, None]

        for basis, own in zip(bases, weights, strict=False):
            named = [column in place for column in basis.columns.tolist()]
            at, size = [place[column] for column in basis.columns[named].tolist()], len(named)
            if isinstance(basis, Piecewise):
                stretches = np.searchsorted(basis.edges, self._low[:, 0], "right") - 1
                self._slopes[:, at] += own.reshape(-1, size)[stretches][:, named]
                continue
            self._slopes[:, at] += own[:size][named]
            if basis.length_column is not None:
                self._by_length[at] += own[size : 2 * size][named]
                self._length = place[basis.length_column]
            if all(named):
                kernel, count = kernels.index(basis), len(basis.landmarks)
                self._kernel_of[at], self._landmarks[at, :count] = kernel, basis.landmarks.T
                self._weights[kernel, :count] = own[-count:]
        self._members = np.argsort(self._kernel_of, kind="stable")
        self._kernels, self._firsts = np.unique(self._kernel_of[self._members], return_index=True)
        self._norms = self._by_kernel(self._landmarks**2)
        self._origin = np.clip(0, self._low, self._high)

    def parts(self, deviations: Numbers) -> tuple[Numbers, Numbers]:
        """Each feature's part, and each landmark's term, which `gains` needs."""
        parts = self._straight(slice(None), deviations, deviations[self._length])
        if not self._weights.size:
            return parts, self._weights
        squares = self._by_kernel(deviations[:, None] ** 2)
        products = 2 * self._by_kernel(deviations[:, None] * self._landmarks)

        def terms(along: Numbers | float) -> Numbers:
            distances = along * (along * squares - products) + self._norms
            return self._weights * np.exp(-self._sharpness * distances)

        on_the_way = terms(_ALONG) * -2 * self._sharpness
        outward = np.einsum("a,akl->k", _SHARES * _ALONG.ravel(), on_the_way)[self._kernel_of]
        pulls = np.einsum("a,akl->kl", _SHARES, on_the_way)[self._kernel_of]
        toward = np.einsum("fl,fl->f", pulls, self._landmarks)
        return parts + deviations * (outward * deviations - toward), terms(1.0)

    def gains(
        self, deviations: Numbers, terms: Numbers, firsts: np.ndarray, at: np.ndarray, new: Numbers
    ) -> Numbers:
        """What each change, within one group, adds. It runs in `at` and `new` from its `firsts`."""
        old, length = deviations[at], deviations[self._length]
        steps = self._straight(at, new, length) - self._straight(at, old, length)
        steps += (at == self._length) * (new - old) * (self._by_length * deviations).sum()
        gains = np.add.reduceat(steps, firsts)
        if not self._weights.size:
            return gains
        moved = (new - old) * (self._kernel_of[at] >= 0)
        further = moved[:, None] * ((new + old)[:, None] - 2 * self._landmarks[at])
        kernels = np.maximum.reduceat(self._kernel_of[at], firsts)
        changes = np.expm1(-self._sharpness[kernels] * np.add.reduceat(further, firsts))
        return gains + np.einsum("ml,ml->m", terms[kernels], changes)

    def _straight(self, at: np.ndarray | slice, deviations: Numbers, length: float) -> Numbers:
        within = np.minimum(np.maximum(deviations, self._low), self._high) - self._origin
        curves = np.einsum("sf,sf->f", self._slopes[:, at], within)
        return curves + self._by_length[at] * deviations * length

    def _by_kernel(self, rows: Numbers) -> Numbers:
        sums = np.zeros((len(self._weights), rows.shape[1]))
        sums[self._kernels] = np.add.reduceat(rows[self._members], self._firsts)
        return sums
