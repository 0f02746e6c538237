import numpy as np
import pytest
from scipy import sparse

from essaymark.errors import ModelError
from essaymark.measure.frozen import BUCKETS
from essaymark.training import ridge
from essaymark.training.design import Design, linear_block
from essaymark.training.ridge import nonnegative_solution

ESSAYS = 120
FOLDS = np.arange(ESSAYS) % 4


def problem(layout_effect=0.0):
    generator = np.random.default_rng(0)
    dense = generator.normal(size=(ESSAYS, 7)).astype(np.float32)
    words = np.zeros((ESSAYS, BUCKETS), np.float32)
    words[:, :40] = generator.random((ESSAYS, 40)) < 0.2
    blocks = [
        linear_block("development", [0, 1, 2], [1] * 3),
        linear_block("style", [3, 4, 5], [1] * 3),
        linear_block("organization", [6], [1])._replace(is_bounded=True),
    ]
    ratings = 0.7 * dense[:, 0] + 0.8 * words[:, 0] + generator.normal(0, 0.3, ESSAYS)
    design = Design(blocks, dense, ngrams=(sparse.csr_array(words),))
    return design, ratings + layout_effect * dense[:, 6]


def predictions(design, weights):
    return design.dense @ weights.dense + design.ngrams[0] @ weights.ngrams[0] + weights.intercepts


@pytest.mark.parametrize(
    ("most_in_a_kernel", "effect"), [(ESSAYS, 0.5), (ESSAYS, -0.5), (50, -0.5)]
)
def test_each_folds_weights_are_those_of_a_fit_without_it(monkeypatch, most_in_a_kernel, effect):
    monkeypatch.setattr(ridge, "MARGINAL_LIKELIHOOD_STEPS", 0)
    monkeypatch.setattr(ridge, "MOST_ESSAYS_IN_A_KERNEL", most_in_a_kernel)
    design, ratings = problem(effect)
    found = predictions(design, ridge.fit_weights(design, ratings, FOLDS, np.zeros(7)))

    prior = ridge.prior_variances(design.free, np.zeros(design.dense.shape[1]))
    covariance = 1 + sum(v * k for v, k in zip(prior.parts, design.free.kernels, strict=False))
    if effect > 0:  # Otherwise the bounded column must count for nothing.
        covariance += ridge.BOUNDED_VARIANCE * np.outer(design.dense[:, 6], design.dense[:, 6])
    for fold in range(5):
        used = fold != FOLDS
        noisy = covariance[used][:, used] + prior.noise * np.eye(used.sum())
        expected = covariance[:, used] @ np.linalg.solve(noisy, ratings[used])
        assert found[:, fold] == pytest.approx(expected, abs=0.02)


def test_a_fit_that_does_not_converge_makes_no_model(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_ESSAYS_IN_A_KERNEL", 50)
    monkeypatch.setattr(ridge, "MOST_ITERATIONS", 1)
    with pytest.raises(ModelError, match="did not converge"):
        ridge.fit_weights(*problem(), FOLDS, np.zeros(7))


def test_a_prior_mean_is_believed_in_one_group_and_not_in_another():
    design, ratings = problem()
    weights = ridge.fit_weights(design, ratings, FOLDS, np.array([0.7, 0, 0, 0, 0, 0.7, 0]))
    assert weights.dense[[0, 5], -1] == pytest.approx([0.7, 0], abs=0.06)


def test_a_misleading_prior_mean_is_not_believed():
    design, ratings = problem()
    weights = ridge.fit_weights(design, ratings, FOLDS, np.array([0, 0, 0, 0, 0, 1.0, 0]))
    assert weights.dense[0, -1] == pytest.approx(0.7, abs=0.1)
    assert abs(weights.dense[5, -1]) < 0.1


@pytest.mark.parametrize(("effect", "expected"), [(0.4, 0.4), (0, 0), (-0.4, 0)])
def test_a_bounded_weight_follows_its_own_ratings_away_from_its_prior_mean(effect, expected):
    design, ratings = problem(effect)
    weights = ridge.fit_weights(design, ratings, FOLDS, np.array([0, 0, 0, 0, 0, 0, 0.25]))
    assert weights.dense[6, -1] == pytest.approx(expected, abs=0.07)
    assert (weights.dense[6] >= 0).all()


def test_with_no_prior_mean_a_bounded_weight_grows_as_far_as_the_ratings_bear_out():
    design, ratings = problem(0.5)
    weights = ridge.fit_weights(design, ratings, FOLDS, np.zeros(7))
    assert weights.dense[6, -1] == pytest.approx(0.5, abs=0.07)


def test_one_bounded_blocks_prior_mean_does_not_hold_another_at_zero():
    random, groups = np.random.default_rng(0), ("development", "grammar", "organization")
    blocks = [linear_block(g, [0], [1])._replace(is_bounded=g != groups[0]) for g in groups]
    design = Design(blocks, random.normal(size=(100, 3)).astype(np.float32))
    ratings = design.dense @ [0.3, 0.1, 0.2] + random.normal(0, 0.3, 100)
    fitted = ridge.fit_weights(design, ratings, np.arange(100) % 5, np.array([0.3, 0.1, 0]))
    assert fitted.dense[2, -1] == pytest.approx(0.2, abs=0.08)


def test_pooled_weights_keep_a_bounded_one_in_its_direction():
    for effect, expected in ((0.5, 0.3), (-0.5, 0)):
        design, ratings = problem(effect)
        products = ridge.gram(np.column_stack([design.dense, ratings]))
        weights = ridge.pooled_weights(design, products)
        assert weights[[0, 6]] == pytest.approx([0.7, expected], abs=0.1)


def test_a_bounded_weight_stays_at_zero_rather_than_go_against_its_direction():
    columns = np.random.default_rng(0).normal(size=(200, 3))
    products = columns.T @ columns
    weights = nonnegative_solution(products, products @ [1, -1, -1], free=np.array([2]))
    assert weights[1] == 0
    assert weights[[0, 2]] == pytest.approx([1, -1], abs=0.2)
