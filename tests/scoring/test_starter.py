import numpy as np

from benchmarks.data import sample_rows
from essaymark import Scorer
from essaymark.knowledge import open_pack
from essaymark.prompts import Scale
from essaymark.scoring import STARTER_MODEL, Model
from essaymark.scoring.probes import PROBE_TOLERANCE


def test_the_starter_is_a_small_generic_model_that_keeps_none_of_its_data():
    model = Model.read()
    assert STARTER_MODEL.stat().st_size < 1_000_000
    assert (model.generic, model.scale("anything"), model.prompts) == (True, Scale(1, 6), {})


def test_the_starter_was_trained_with_this_engine_and_the_starter_knowledge():
    model, pack = Model.read(), open_pack()
    assert (model.pairs, model.extractions) == (pack.pairs.version, pack.extractions.version)
    assert model.probe_tolerance == PROBE_TOLERANCE
    assert Scorer().usable_knowledge == {"word_association", "facts"}


def test_results_say_that_the_starter_is_uncalibrated_and_non_commercial():
    [result] = Scorer().score(["School should start later, because tired students learn less."])
    assert "not calibrated" in result.notes[0]
    assert "non-commercial" in result.notes[0]


def test_the_starter_follows_raters_on_another_programmes_essays(shared):
    rows = [row for row in sample_rows("asap", 1000) if row["prompt_id"] == "1"]
    scores = [result.raw_score for result in Scorer().score([row["text"] for row in rows])]
    assert np.corrcoef(scores, [float(row["score"]) for row in rows])[0, 1] > 0.7
