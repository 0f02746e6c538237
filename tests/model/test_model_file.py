import hashlib
import pickle
import subprocess
import sys
import zlib
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark import Scorer
from essaymark.errors import ModelError, TooLargeError
from essaymark.measure import features, frozen
from essaymark.measure.features import conventions
from essaymark.model import STARTER_MODEL, Model, file
from tests.rated_essays import WHAT, trained, two_prompts

HEADER = file.SIGNATURE + bytes([file.FORMAT])


def test_a_model_read_back_has_the_same_version_and_bytes():
    model = trained().model
    again = Model.from_bytes(model.to_bytes())
    assert (again.version, again.to_bytes()) == (model.version, model.to_bytes())
    assert again.version != trained(kind="transparent").model.version


def test_the_file_holds_no_word_of_any_essay():
    body = zlib.decompress(trained().model.to_bytes().removeprefix(HEADER))
    assert not [word for word in (*WHAT, "becuase") if word.encode() in body]


def test_an_ngram_of_only_one_or_two_essays_leaves_no_weight():
    scorer = trained().model.scorers["a"]
    buckets = np.concatenate([e.measurement.ngrams[0].buckets for e in two_prompts()[:50]])
    rare = np.flatnonzero(np.isin(np.bincount(buckets), (1, 2)))
    assert len(rare) > 10
    assert not scorer.ngram_scalings[0].rarity[rare].any()
    assert not scorer.targets["score"].base.ngram_weights[0].steps[rare].any()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "not a model file"),
        (pickle.dumps({"weights": [1]}), "not a model file"),
        (file.SIGNATURE + b"\x09", "format 9.*Upgrade"),
        (HEADER + zlib.compress(b"\x91" * 100_000), "damaged"),
        (HEADER + zlib.compress(b"\x80")[:-2], "cut short"),
        (file.SIGNATURE + b"\x01" + zlib.compress(b"\x80"), "damaged"),
    ],
    ids=["empty", "pickle", "later format", "nested", "truncated", "hollow old format"],
)
def test_what_is_not_a_sound_model_is_refused_with_the_cause(content, complaint):
    with pytest.raises(ModelError, match=complaint):
        Model.from_bytes(content)


@given(st.data())
def test_a_changed_byte_never_changes_a_score_unnoticed(data):
    content = bytearray(STARTER_MODEL.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= 0xFF
    with pytest.raises(ModelError):
        Model.from_bytes(bytes(content))


def test_arrays_that_do_not_fit_together_are_refused_on_reading():
    model = Model.read()
    broken = msgspec.structs.replace(model, bases=model.bases[:-1])
    with pytest.raises(ModelError, match="do not fit"):
        Model.from_bytes(broken.to_bytes())


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(file, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(TooLargeError):
        Model.from_bytes(HEADER + zlib.compress(bytes(2**21)))


def test_reading_a_model_loads_no_heavy_library():
    program = (
        "import sys; from essaymark.model import Model; Model.read().describe();"
        "print(*{'spacy', 'onnxruntime', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


@pytest.fixture
def changed_features(monkeypatch):
    """Makes the engine measure grammar by another function."""
    caches = (features.measured_features, features.feature_columns)

    def change(function):
        monkeypatch.setattr(conventions, "grammar", function)
        for each in caches:
            each.cache_clear()

    yield change
    monkeypatch.undo()
    for each in caches:
        each.cache_clear()


def test_adding_and_reordering_features_changes_no_score(changed_features):
    contents = [trained().model.to_bytes(), STARTER_MODEL.read_bytes()]
    essays, grammar = [each.rated.essay for each in two_prompts()[:5]], conventions.grammar
    before = [Scorer(Model.from_bytes(each)).score(essays) for each in contents]
    changed_features(lambda *given: {"novelty": 7.0} | dict(reversed(grammar(*given).items())))
    assert [Scorer(Model.from_bytes(each)).score(essays) for each in contents] == before


def test_a_model_that_needs_a_feature_of_a_later_release_is_refused_by_name(changed_features):
    content, grammar = trained().model.to_bytes(), conventions.grammar
    changed_features(lambda *a: {k: v for k, v in grammar(*a).items() if k != "tag_certainty"})
    with pytest.raises(ModelError, match=r"'tag_certainty'\. Upgrade"):
        Model.from_bytes(content)


def test_an_upgraded_model_keeps_the_version_of_its_file():
    path = Path(__file__).parents[1] / "releases" / "0.1.0" / "default.model"
    model, content = Model.read(path), path.read_bytes()
    assert (model.version, model.to_bytes()) == (hashlib.sha256(content).hexdigest()[:16], content)


def test_a_model_of_former_starter_extractions_takes_todays(monkeypatch):
    former = Model.read().extractions
    monkeypatch.setattr(frozen, "STARTER_EXTRACTIONS", (*frozen.STARTER_EXTRACTIONS, "rebuilt"))
    model = Model.read()
    assert model.extractions == "rebuilt"
    for version, usable in ((former, {"facts"}), ("rebuilt", {"facts"}), ("other", set())):
        assert model.usable_knowledge(None, version) == usable


def test_norms_that_a_worker_could_not_apply_are_refused_on_reading():
    body = msgspec.msgpack.decode(zlib.decompress(trained().model.to_bytes()[len(HEADER) :]))
    body["scorers"]["a"]["norms"]["topic"]["centres"] = [0.5]
    with pytest.raises(ModelError, match="incomplete"):
        Model.from_bytes(HEADER + zlib.compress(msgspec.msgpack.encode(body)))
