import numpy as np
import pytest
from scipy import stats

from essaymark.evaluation.statistics import pearson
from essaymark.training.study.statistics import (
    fit_normal,
    mcnemar_t,
    normal_histogram,
    partial_correlation,
    wilcoxon,
)


def test_wilcoxon_gives_the_figures_under_the_papers_table_3():
    base = [0.84043] * 6 + [0.83244] * 6 + [0.86370] * 6 + [0.9146, 0.9191]
    with_hat = [
        *(0.84021, 0.84045, 0.83999, 0.84044, 0.84028, 0.83926),
        *(0.83316, 0.83250, 0.83327, 0.83250, 0.83311, 0.83339),
        *(0.86612, 0.86389, 0.86659, 0.86388, 0.86591, 0.86730),
        *(0.9178, 0.9242),
    ]
    result = wilcoxon(np.subtract(with_hat, base))
    assert (result.w, result.n) == (138, 20)
    assert result.p < 0.05


def test_wilcoxon_of_ties_alone_has_no_p():
    assert wilcoxon([0, 0]) == (0, 0, None)


def test_mcnemars_t_is_the_t_of_the_difference_between_two_standardised_predictors():
    # Hotelling's test is that of equal weights in a regression on both predictors.
    rng = np.random.default_rng(0)
    human = rng.normal(size=80)
    base, augmented = (stats.zscore(human + rng.normal(0, sd, 80)) for sd in (1, 0.6))
    design = np.column_stack([np.ones(80), augmented + base, augmented - base])
    weights, [residual], *_ = np.linalg.lstsq(design, human)
    error = np.sqrt(residual / 77 * np.linalg.inv(design.T @ design)[2, 2])
    assert mcnemar_t(human, base, augmented) == pytest.approx(weights[2] / error)
    assert mcnemar_t(human, base, 2 * base + 1) is None


def test_a_partial_correlation_is_that_of_the_residuals():
    rng = np.random.default_rng(1)
    length = rng.normal(size=60)
    first, second = length + rng.normal(size=(2, 60))
    residuals = [v - np.polyval(np.polyfit(length, v, 1), length) for v in (first, second)]
    expected = stats.pearsonr(*residuals).statistic
    assert partial_correlation(first, second, length) == pytest.approx(expected)
    assert partial_correlation(first, 3 * length, length) is None


@pytest.mark.parametrize("values", [[], [2.0], [0.1, 0.1, 0.1]])
def test_a_constant_has_no_correlation(values):
    assert pearson(values, range(len(values))) is None


def test_the_normal_fit_follows_the_body_and_not_a_heavy_tail():
    shares = 0.97 * normal_histogram(0.9, 0.66)
    shares[-1] += 0.03
    assert fit_normal(shares) == pytest.approx((0.9, 0.66), abs=0.02)
