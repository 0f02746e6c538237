import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from essaymark import Scorer
from essaymark.knowledge import open_pack
from essaymark.measure.features import feature_columns
from essaymark.model import STARTER_MODEL, Model
from essaymark.model.groups import DIRECTED
from essaymark.records.prompts import Scale
from tests.public_data import sample_rows
from tests.rated_essays import two_prompts


def test_the_starter_is_a_small_generic_model_that_keeps_none_of_its_data():
    model = Model.read()
    assert STARTER_MODEL.stat().st_size < 1_000_000
    assert (model.generic, model.card.scale("anything"), model.prompts) == (True, Scale(1, 6), {})


def test_the_starter_was_trained_with_the_starter_knowledge():
    model, pack = Model.read(), open_pack()
    assert (model.pairs, model.extractions) == (pack.pairs.version, pack.extractions.version)
    assert Scorer().usable_knowledge == {"word_association", "facts"}


@given(st.sampled_from(sorted(DIRECTED)), st.floats(0, 3), st.floats(0, 100))
def test_improving_a_feature_never_lowers_a_generic_models_score(name, size, change):
    model, essay = Model.read(), two_prompts()[4].measurement
    before = essay.values * np.float32(size)
    after = before.copy()
    after[feature_columns()[name]] += DIRECTED[name] * change
    worse, better = (
        model.predict(essay._replace(values=values), model.scorer(None), None, set()).raw_score
        for values in (before, after)
    )
    assert better >= worse - 1e-5


def test_results_say_that_the_starter_is_uncalibrated_and_non_commercial():
    [result] = Scorer().score(["School should start later, because tired students learn less."])
    assert "not calibrated" in result.notes[0]
    assert "non-commercial" in result.notes[1]


def test_the_starter_follows_raters_on_another_programmes_essays(shared):
    rows = [row for row in sample_rows("asap", 1000) if row["prompt_id"] == "1"]
    scores = [result.raw_score for result in Scorer().score([row["text"] for row in rows])]
    assert np.corrcoef(scores, [float(row["score"]) for row in rows])[0, 1] > 0.7
