import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.measure.errors import find_errors
from essaymark.measure.features import measured_features, writing_features
from essaymark.measure.features.meaning import likeness, meaning_of, vectors_of
from essaymark.measure.features.sources import Sources, SourceText
from essaymark.measure.features.wording import Wording
from essaymark.measure.frozen import count_ngrams
from essaymark.model.groups import DIRECTED, GROUPS, LAYOUT

PARAGRAPH = (
    "Rivers carry water from the hills to the sea, and towns have always grown beside them "
    "because boats can bring food and timber there cheaply."
)


def features(analysis, *sources):
    (groups,) = writing_features([Wording(analysis, find_errors(analysis))], [Sources(*sources)])
    return {name: value for group in groups.values() for name, value in group.items()}


def test_every_named_feature_is_measured_once_in_a_described_group(analyse):
    (groups,) = writing_features([Wording(analyse(PARAGRAPH))], [Sources()])
    names = [name for group in groups.values() for name in group]
    assert len(names) == len(set(names))
    assert names == [feature.name for feature in measured_features()]
    assert DIRECTED.keys() <= {feature.name for feature in measured_features(deep=True)}
    assert groups.keys() <= GROUPS.keys()


def test_a_misspelling_counts_as_an_error_and_not_as_an_advanced_word(analyse):
    found = features(analyse("We like the musuem and the zoo."))
    assert found["spelling_errors"] == 100 / 7
    assert found["distinct_words"] == 5


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (", because it helps", ". Because it helps"),
        ("readers. They", "readers, they"),
    ],
)
def test_a_marked_error_adds_no_sentence_or_comma(analyse, right, wrong):
    text = (
        "Our town needs its library. I hope that the library stays open, because it helps us. "
        "The staff welcome young readers. They also lend music."
    )
    before, after = (features(analyse(each)) for each in (text, text.replace(right, wrong)))
    assert after["grammar_errors"] > 0
    for name in ("sentences", "transition_openings", "commas"):
        assert after[name] <= before[name], name


def test_a_title_and_a_signature_are_not_paragraphs(analyse):
    text = f"My Essay\n\n{PARAGRAPH}\n\nIn conclusion, {PARAGRAPH.lower()}\n\nYours truly"
    assert features(analyse(text))["paragraphs"] == 2


def test_a_conclusion_counts_only_near_the_end(analyse):
    closing = "In conclusion, rivers matter."
    assert features(analyse(f"{PARAGRAPH} {closing}"))["concludes"]
    assert not features(analyse(f"{closing} {PARAGRAPH}"))["concludes"]


def test_use_of_a_passage_is_unknown_without_one_and_rises_with_shared_words(analyse):
    passage = SourceText.of(analyse(PARAGRAPH))
    drawing, ignoring = analyse("Boats bring timber to towns."), analyse("Cats sleep all day.")
    assert math.isnan(features(drawing)["passage_words"])
    assert features(ignoring, None, passage)["passage_words"] == 0
    assert features(drawing, None, passage)["passage_words"] > 0.2


def test_ngrams_of_wording_ignore_case_and_spacing_but_not_order(analyse):
    def words(text):
        return count_ngrams(analyse(text))[0].buckets.tolist()

    assert words("Dogs chase cats") == words("dogs   chase cats") != words("cats chase dogs")


def test_near_synonyms_are_closer_in_meaning_than_unrelated_words():
    danger, risk, kitchen = (
        meaning_of(vectors_of([word])) for word in ("danger", "risk", "kitchen")
    )
    assert likeness(danger, risk) > likeness(danger, kitchen) + 0.3
    assert likeness(danger, meaning_of(vectors_of(["the", "qzx"]))) == 0


@given(st.text(st.sampled_from("ab I.,!\n'\"1é@"), max_size=40).filter(str.strip))
def test_any_text_has_finite_features(analyser, text):
    [analysis] = analyser.analyse([text])
    source = SourceText.of(analysis)
    assert np.isfinite(list(features(analysis, source, source).values())).all()


@pytest.mark.parametrize("word", ["dont", "don't", "cant", "cannot", "im", "thats", "gonna"])
def test_a_contraction_is_one_word_with_or_without_its_apostrophe(analyse, word):
    assert features(analyse(f"They said {word} twice."))["words"] == 4


@given(st.lists(st.integers(1, 6), min_size=1, max_size=6))
def test_deleting_every_break_improves_no_feature_of_the_layout(analyse, sizes):
    sentences = [PARAGRAPH, "However, the mills closed.", "Boats still pass the bridge at dawn."]
    paragraphs = [" ".join(sentences[(n + i) % 3] for i in range(k)) for n, k in enumerate(sizes)]
    laid_out, run_on = (features(analyse(gap.join(paragraphs))) for gap in ("\n\n", " "))
    assert all(sign * (laid_out[name] - run_on[name]) >= 0 for name, sign in LAYOUT.items())
