import numpy as np
import pytest
from scipy import stats

from essaymark.association import BANDS, BIN_EDGES, HAT, Band, choose_bands
from essaymark.association.bands import bin_correlations, histogram, significant_correlation


@pytest.mark.parametrize(
    ("pmi", "label"),
    [(-9, -5), (-5, -5), (-4.99, -4.83), (0, 0), (1, 1), (1.01, 1.17), (4.66, 4.67), (4.67, 4.83)],
)
def test_values_fall_in_the_bins_that_the_paper_labels(pmi, label):
    shares = histogram(np.array([pmi], float))
    assert len(shares) == 60
    assert round(BIN_EDGES[shares.argmax()], 2) == label


def test_hat_is_the_eight_bins_from_2_5_to_3_67():
    assert [round(BIN_EDGES[index], 2) for index in (HAT.first, HAT.last)] == [2.5, 3.67]
    assert HAT.percentage(histogram(np.array([2.33, 2.34, 3.66, 3.67]))) == 50


def test_the_other_bands_have_the_papers_limits():
    assert {band.name: (round(band.low, 2), round(band.high, 2)) for band in BANDS} == {
        "dissociated": (-2, 0),
        "weak": (0.5, 1.5),
        "mild": (0.67, 1.5),
        "right_tail": (2.17, np.inf),
        "highest": (4, np.inf),
    }


def test_the_significant_correlation_is_near_the_papers_for_a_thousand_essays():
    assert significant_correlation(1000) == pytest.approx(0.065, abs=0.004)


def test_correlations_are_pearsons_and_undefined_for_a_bin_that_never_varies():
    rng = np.random.default_rng(0)
    bins, scores = rng.random((50, 60)), rng.random(50)
    bins[:, 0] = 0.1
    correlations = bin_correlations(bins, scores)
    assert np.isnan(correlations[0])
    assert correlations[7] == pytest.approx(stats.pearsonr(bins[:, 7], scores).statistic)


@pytest.mark.parametrize(("sign", "direction"), [(1, "positive"), (-1, "negative")])
def test_the_longest_run_is_chosen_whatever_its_sign(sign, direction):
    scores = np.linspace(1, 6, 200)
    bins = np.zeros((200, 60))
    bins[:, 33:36] = bins[:, 45:53] = sign * scores[:, None]
    bins[:, 20:25] = scores[:, None]
    assert choose_bands(bins, scores) == (
        Band(f"associated_{direction}", 45, 52),
        Band("dissociated_positive", 20, 24),
    )


@pytest.mark.parametrize("scores", [[], [3], [1, 2, 3], [4] * 20])
def test_nothing_is_chosen_from_too_few_or_equal_scores(scores):
    assert choose_bands(np.random.default_rng(0).random((len(scores), 60)), scores) == ()
