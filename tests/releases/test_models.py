"""Every released model file scores, within the tolerance. Only public interfaces are used."""

import statistics

import pytest

from essaymark import Scorer
from tests.releases.drift import MIN_SHARE_SAME, Drift
from tests.releases.released import RELEASES, probe_essays, recorded, scores_of

MODELS = [path for release in RELEASES for path in sorted(release.glob("*.model"))]


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_scores_within_the_tolerance(model):
    release = model.parent
    scores = recorded(release, "scores")
    released = scores["models"][model.stem]
    pack = release / "pack" if model.stem == "packed" else None

    scorer = Scorer(model=model, knowledge=pack, prompts=release / "prompts.json")
    results = scorer.score(probe_essays(release))

    assert {result.status for result in results} == {"scored"}
    assert {result.versions.model for result in results} == {released["version"]}
    drift = Drift.between(released["scores"], scores_of(results), scores["rating_sd"])
    assert drift.is_tolerated, drift
    for trait in next(iter(released["traits"].values()), ()):
        same = [r.traits[trait] == released["traits"][r.essay_id][trait] for r in results]
        assert statistics.fmean(same) >= MIN_SHARE_SAME, trait
    # A model that fell back to scoring without its knowledge could still be within the tolerance.
    assert {"word_association", "facts"} <= set(results[0].contributions)
    assert not [note for note in results[0].notes if "without" in note]


def test_every_kind_of_model_is_kept_and_the_folders_stay_small():
    kinds = {"starter", "default", "transparent", "generic", "calibrated", "base-score", "packed"}
    assert RELEASES
    for release in RELEASES:
        assert kinds <= {path.stem for path in release.glob("*.model")}
        assert sum(path.stat().st_size for path in release.rglob("*")) < 3_000_000


def test_drift_counts_changes_in_both_directions_and_lost_scores():
    released = {"a": (3, 3.0), "b": (4, 4.0), "c": (2, 2.0), "d": (None, None)}
    now = {"a": (3, 3.25), "b": (4, 3.75), "c": (None, None), "d": (None, None)}
    drift = Drift.between(released, now, rating_sd=2)
    assert drift == Drift(mean_change=0.125, shift=0, share_same=0.75)
    assert not drift.is_tolerated
