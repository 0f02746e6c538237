import pickle
import subprocess
import sys
import zlib

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.errors import ModelError, TooLargeError
from essaymark.scoring import STARTER_MODEL, Model, file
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
    ],
    ids=["empty", "pickle", "later format", "nested", "truncated"],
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
    broken = msgspec.structs.replace(model, features=model.features[:-1])
    with pytest.raises(ModelError, match="do not fit"):
        Model.from_bytes(broken.to_bytes())


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(file, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(TooLargeError):
        Model.from_bytes(HEADER + zlib.compress(bytes(2**21)))


def test_reading_a_model_loads_no_heavy_library():
    program = (
        "import sys; from essaymark.scoring import Model; Model.read().describe();"
        "print(*{'spacy', 'onnxruntime', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
