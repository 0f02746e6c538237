import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.model.intervals import COVERAGE, Scatter, edges_of, position
from essaymark.records.prompts import Level, Scale, level_rank
from essaymark.training.regression import fit_scatter

SCALES = st.sampled_from([Scale(0, 1), Scale(1, 6), Scale(1, 9, 0.5), Scale(0, 60)])


@given(SCALES, st.floats(-0.3, 1.3), st.floats(-6, 0))
def test_an_interval_is_the_narrowest_run_around_the_score_that_reaches_90_percent(
    scale, along, log_width
):
    raw = scale.min_score + along * (scale.max_score - scale.min_score)
    scatter = Scatter((0.02, 0.85), (log_width, 0.1, 0.1))
    (low, high), uncertainty = scatter.interval(raw, scale)
    chances = np.diff(scatter.share_below(edges_of(scale), position(raw, scale)))
    first, score, last = map(scale.points.index, (low, scale.nearest(raw), high))
    assert first <= score <= last
    assert chances[first : last + 1].sum() >= COVERAGE - 1e-9
    narrower = last - first
    starts = range(max(score - narrower + 1, 0), score + 1)
    assert all(chances[start : start + narrower].sum() < COVERAGE + 1e-9 for start in starts)
    assert uncertainty == pytest.approx(1 - chances[score])


@pytest.mark.parametrize("scale", [Scale(1, 6), Scale(0, 60)])
def test_fitted_intervals_cover_unseen_ratings(scale):
    generator, span = np.random.default_rng(0), scale.max_score - scale.min_score
    raw = scale.min_score + span * generator.beta(3, 3, 3000)
    ratings = np.array([scale.nearest(x) for x in raw + generator.normal(0, span / 10, 3000)])
    scatter = fit_scatter(raw[:1000], ratings[:1000], scale)
    low, high = np.transpose([scatter.interval(x, scale)[0] for x in raw[1000:]])
    assert 0.88 < np.mean((low <= ratings[1000:]) & (ratings[1000:] <= high)) < 0.98


@given(SCALES, st.floats(-0.3, 1.3), st.sets(st.floats(0, 1), min_size=1, max_size=3))
def test_the_chance_of_another_level_is_that_of_the_points_outside_the_machines(scale, along, cuts):
    span = scale.max_score - scale.min_score
    levels = [Level(f"L{cut:.3f}", scale.min_score + round(cut, 3) * span) for cut in sorted(cuts)]
    raw, scatter = scale.min_score + along * span, Scatter((0.02, 0.85), (-2, 0.1, 0.1))
    chances = np.diff(scatter.share_below(edges_of(scale), position(raw, scale)))
    own = level_rank(levels, scale.nearest(raw))
    elsewhere = [level_rank(levels, point) != own for point in scale.points]
    expected = pytest.approx(chances[elsewhere].sum(), abs=1e-9)
    assert scatter.level_uncertainty(raw, scale, levels) == expected
