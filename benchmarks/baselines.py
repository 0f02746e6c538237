"""Two simple scorers to measure ours against, each scaled to the raters' mean and spread."""

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.held_out import Measured
from essaymark.measure.frozen import Ngrams
from essaymark.training.design import fit_ngram_scaling, ngram_kernel, ngram_matrix
from essaymark.training.regression import matching

RIDGE_PENALTY = 1.0

Baseline = Callable[[Sequence[Measured], Sequence[Measured]], np.ndarray]

_NO_NGRAMS = Ngrams(np.zeros(0, np.uint16), np.zeros(0, np.uint8))


def length(taught: Sequence[Measured], tested: Sequence[Measured]) -> np.ndarray:
    """A cubic in the logarithm of the number of words."""
    seen, unseen = (np.log1p([each.findings.words for each in part]) for part in (taught, tested))
    curve = np.polynomial.Polynomial.fit(seen, _ratings(taught), 3)
    gain, shift = matching(curve(seen), _ratings(taught))
    return gain * curve(unseen) + shift


def tf_idf(taught: Sequence[Measured], tested: Sequence[Measured]) -> np.ndarray:
    """Ridge regression on character 4- and 5-grams, each essay's vector of unit length."""
    found = [each.findings.measurement for each in (*taught, *tested)]
    ngrams = [measurement.ngrams[0] if measurement else _NO_NGRAMS for measurement in found]
    seen, ratings = len(taught), _ratings(taught)
    products = ngram_kernel(ngram_matrix(ngrams, fit_ngram_scaling(ngrams[:seen]))).astype(float)
    lengths = np.sqrt(np.diag(products)) + 1e-9
    kernel = products / np.outer(lengths, lengths) + 1
    inverse = np.linalg.inv(kernel[:seen, :seen] + RIDGE_PENALTY * np.eye(seen))
    dual = inverse @ (ratings - ratings.mean())
    left_out = ratings - ratings.mean() - dual / np.diag(inverse)
    gain, shift = matching(left_out, ratings)
    return gain * kernel[seen:, :seen] @ dual + shift


def _ratings(essays: Sequence[Measured]) -> np.ndarray:
    return np.array([float(each.row["score"]) for each in essays])
