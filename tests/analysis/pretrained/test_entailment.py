import pytest

from essaymark.analysis.pretrained.entailment import shared_entailment
from essaymark.errors import UnavailableError


@pytest.fixture
def infer():
    try:
        return shared_entailment().infer
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("premise", "hypothesis", "in_transformers"),
    [
        (
            "Marie Curie discovered radium.",
            "Marie Curie discovered oxygen.",
            (0.9965, 0.0004, 0.003),
        ),
        (
            "He was a Brazilian professional footballer.",
            "Pele became a great soccer player.",
            (0.0017, 0.0116, 0.9866),
        ),
    ],
)
def test_the_graph_gives_the_published_models_answer(infer, premise, hypothesis, in_transformers):
    assert infer(premise, hypothesis)[:3] == pytest.approx(in_transformers, abs=0.01)


def test_a_pair_too_long_to_read_whole_is_neutral(infer):
    assert infer("The tower is tall. " * 20, "The tower is short.").contradiction > 0.9
    assert infer("The tower is tall. " * 40, "The tower is short.").neutral == 1
