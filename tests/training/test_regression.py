import numpy as np
import pytest

from essaymark.association import BIN_EDGES
from essaymark.model.groups import FACTS
from essaymark.training.regression import Predictors, fit_regressions

ESSAYS = 1500


@pytest.mark.parametrize(("effect", "kept"), [(0.3, 0.88), (0.02, 0.2)])
def test_an_addition_keeps_most_of_its_weight_only_if_it_clearly_helps(effect, kept):
    noise = np.random.default_rng(0).normal(size=(ESSAYS, 6))
    # Exactly uncorrelated, so that least squares would give the effect itself.
    base, error, *counts = np.linalg.qr(noise - noise.mean(axis=0))[0].T * ESSAYS**0.5
    ratings = base + effect * counts[0] + 0.6 * error
    bins = np.full((ESSAYS, len(BIN_EDGES)), np.nan)
    table = Predictors(ratings, base, bins, np.transpose(counts))
    fullest, _ = fit_regressions(table, [FACTS], transparent=False)
    assert fullest.slope == pytest.approx(1, abs=0.001)
    assert fullest.additions[FACTS].weights == pytest.approx([kept * effect, 0, 0, 0], abs=0.001)
