import numpy as np
import pytest
from scipy import sparse

from essaymark.features.ngrams import BUCKETS
from essaymark.training import ridge
from essaymark.training.design import Design
from essaymark.training.nonnegative import nonnegative_solution

ESSAYS = 120
FOLDS = np.arange(ESSAYS) % 4


@pytest.fixture
def problem():
    generator = np.random.default_rng(0)
    dense = generator.normal(size=(ESSAYS, 6)).astype(np.float32)
    words = np.zeros((ESSAYS, BUCKETS), np.float32)
    words[:, :40] = generator.random((ESSAYS, 40)) < 0.2
    spans = {"development": slice(0, 3), "style": slice(3, 6)}
    ratings = 0.7 * dense[:, 0] + 0.8 * words[:, 0] + generator.normal(0, 0.3, ESSAYS)
    return Design(dense, spans, {}, (sparse.csr_array(words),)), ratings


def predictions(design, weights):
    return design.dense @ weights.dense + design.ngrams[0] @ weights.ngrams[0] + weights.intercepts


@pytest.mark.parametrize("most_in_a_kernel", [ESSAYS, 50])
def test_each_folds_weights_are_those_of_a_fit_without_it(problem, monkeypatch, most_in_a_kernel):
    monkeypatch.setattr(ridge, "EVIDENCE_STEPS", 0)
    monkeypatch.setattr(ridge, "MOST_ESSAYS_IN_A_KERNEL", most_in_a_kernel)
    design, ratings = problem
    found = predictions(design, ridge.fit_ridge(design, ratings, FOLDS, np.zeros(6)))

    prior = ridge.prior_variances(design)
    covariance = 1 + sum(v * k for v, k in zip(prior.parts, design.kernels, strict=False))
    for fold in range(5):
        used = fold != FOLDS
        noisy = covariance[used][:, used] + prior.noise * np.eye(used.sum())
        expected = covariance[:, used] @ np.linalg.solve(noisy, ratings[used])
        assert found[:, fold] == pytest.approx(expected, abs=0.02)


def test_a_misleading_hint_is_not_believed(problem):
    design, ratings = problem
    weights = ridge.fit_ridge(design, ratings, FOLDS, np.array([0, 0, 0, 0, 0, 1.0]))
    assert weights.dense[0, -1] == pytest.approx(0.7, abs=0.1)
    assert abs(weights.dense[5, -1]) < 0.1


def test_a_bounded_weight_stays_at_zero_rather_than_go_against_its_direction():
    columns = np.random.default_rng(0).normal(size=(200, 3))
    products = columns.T @ columns
    weights = nonnegative_solution(products, products @ [1, -1, -1], free=np.array([2]))
    assert weights[1] == 0
    assert weights[[0, 2]] == pytest.approx([1, -1], abs=0.2)
