import csv
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from essaymark import Essay, Prompt, Scorer
from essaymark.measure.errors.detector import GROUPS
from essaymark.measure.features import measured_features
from essaymark.measure.places import Places
from essaymark.model.attribution import Attribution
from essaymark.model.base import Gaussian, Piecewise
from essaymark.model.groups import GROUPS as CONTRIBUTIONS
from essaymark.model.groups import NAMED
from essaymark.records.results import glossary
from tests.model.mending import mended, top_error
from tests.rated_essays import rated_essays, trained
from tests.releases.released import RELEASES, probe_essays

EXAMPLES = Path(__file__).parents[2] / "examples"
PARAGRAPHS = (
    "Our town should keep its library open in the evening, because many people work all day. "
    "The library gives them a quiet place, and it costs the town very little.",
    "Students need it most. My brother studies there after his shift, since our flat is noisy. "
    "Last spring he passed his exams, and he says that the library made the difference.",
    "Older people come too. They read the papers and meet their friends, which keeps them well.",
    "For these reasons the council should keep the library open until nine every evening, so "
    "that everyone in our town can use it.",
)
CLEAN = "\n\n".join(PARAGRAPHS)
MISSPELT = CLEAN.replace("library", "libary").replace("because", "becuase")


@cache
def starter():
    return Scorer(prompts=EXAMPLES / "prompts.json")


def scored(text):
    return starter().score([Essay("1", text, next(iter(starter().prompts)))])[0]


def found(kind, text, question=None):
    prompt, analyses = question and Prompt("p", question), Scorer.analyse([text])
    places = Places(analyses[0], starter().measurer.measure(analyses, [prompt])[0], prompt)
    return [text[span.start : span.end] for span in places.find(kind)]


def check(result, text):
    measures = glossary().measures
    for group, points in result.contributions.items():
        if group in result.explanation:
            parts = result.explanation[group]
            assert sum(parts.values()) == pytest.approx(points, abs=6e-4)
            assert all(key == "other" or measures[key].group == group for key in parts)
        else:
            assert group == "intercept" or group in glossary().unbroken
    spans = [span for places in result.places.values() for span in places]
    for comments in (result.feedback.strengths, result.feedback.next_steps):
        points = [comment.points or 0 for comment in comments]
        assert len(comments) <= 3
        assert points == sorted(points, reverse=True)
        assert all(comment.spans for comment in comments)
        spans += [(s.start, s.end) for c in comments if c.code != "left_out" for s in c.spans]
    for start, end in spans:
        assert text[start:end].strip()
        assert not any(part.start <= start < part.end for part in result.left_out)


def test_the_glossary_covers_every_feature_error_and_place():
    terms = glossary()
    listed = [(m.group, name) for m in terms.measures.values() for name in m.features.split()]
    named = [each for each in measured_features(deep=True) if each.group not in terms.unbroken]
    assert len(set(listed)) == len(listed)
    assert set(named) - set(listed) == set()
    assert {
        m.group for m in terms.measures.values()
    } >= CONTRIBUTIONS.keys() - terms.unbroken.keys()
    assert terms.next_steps.keys() == GROUPS.keys() | {"left_out"}
    assert terms.figures.keys() <= NAMED.keys()
    assert not terms.measures.keys() & terms.next_steps.keys()
    kinds = {kind for m in terms.measures.values() for kind in (m.weak, m.strong) if kind}
    assert kinds == terms.places.keys() <= vars(Places).keys()
    assert all(
        (m.weak or not m.next_step) and (m.strong or not m.strength)
        for m in terms.measures.values()
    )


def test_no_step_advises_a_trick():
    steps = [*glossary().next_steps.values(), *(m.next_step for m in glossary().measures.values())]
    trick = r"(?i)write more|longer|rare|advanced|more words|harder words"
    assert not [step for step in steps if re.search(trick, step)]


def test_parts_and_gains_are_those_of_the_bases_themselves():
    random = np.random.default_rng(0)
    bases = [
        Piecewise("a", np.array([0, 1]), (-3, -0.5, 1.5, 3)),
        Gaussian("a", np.array([2, 3, 4]), random.normal(size=(6, 3)), 0.07, 5),
        Gaussian("b", np.array([5, 6]), random.normal(size=(4, 2)), 0.1, None),
        Piecewise("b", np.array([7]), (-3, 3)),
    ]
    weights = [random.normal(size=basis.expand(np.zeros(8)).shape) for basis in bases]
    attribution = Attribution(bases, weights, range(8))

    def terms(values):
        return np.array([b.expand(values) @ w for b, w in zip(bases, weights, strict=True)])

    for essay in random.normal(size=(20, 8)).clip(-3, 3):
        parts, landmarks = attribution.parts(essay)
        by_basis = [parts[basis.columns].sum() for basis in bases]
        assert by_basis == pytest.approx(terms(essay) - terms(np.zeros(8)), abs=1e-3)
        at, new = np.array([0, 3, 4, 5, 7]), random.uniform(-3, 3, 5)
        gains = attribution.gains(essay, landmarks, np.array([0, 3]), at, new)
        for gain, change in zip(gains, (slice(3), slice(3, 5)), strict=True):
            changed = essay.copy()
            changed[at[change]] = new[change]
            assert gain == pytest.approx((terms(changed) - terms(essay)).sum())


def test_every_example_is_explained_and_every_kind_of_place_lies_in_its_text():
    with (EXAMPLES / "essays.csv").open(newline="") as file:
        essays = [Essay(r["essay_id"], r["text"], r["prompt_id"]) for r in csv.DictReader(file)]
    run_on = CLEAN.replace(".", "").replace("\n", " ").lower()
    pastimes = ("read old maps of the coast", "talk about football", "rest when the rain is heavy")
    run_on += "".join(f" and we like to {pastime}" for pastime in pastimes)
    run_on += " while our parents borrow novels or ask a clerk for help with forms they cannot face"
    run_on += " at home because nobody in our street has a printer or a desk of their own"
    essays += [Essay("another", text, essays[0].prompt_id) for text in (run_on, CLEAN)]
    prompts = [starter().prompt(essay.prompt_id) for essay in essays]
    analyses = Scorer.analyse([essay.text for essay in essays])
    findings, seen = starter().measurer.measure(analyses, prompts), set()
    for essay, prompt, analysis, each in zip(essays, prompts, analyses, findings, strict=True):
        if (result := starter().score_measured(essay, each, analysis)).status == "scored":
            check(result, essay.text)
            places = Places(analysis, each, prompt)
            for kind in glossary().places:
                assert all(essay.text[s.start : s.end].strip() for s in places.find(kind))
                seen.update([kind] * bool(places.find(kind)))
        else:
            assert (result.feedback, result.explanation) == (None, {})
    unseen = {"borrowed_phrases", "supported_claims"}  # These prompts have no passage.
    assert glossary().places.keys() - seen == unseen


@pytest.mark.parametrize("kind", ["default", "transparent", "base_score"])
def test_every_kind_of_new_model_tells_a_bad_speller_to_spell(kind):
    essay = rated_essays(2, "a", seed=3)[1].essay
    [result] = Scorer(trained(kind=kind).model).score([essay])
    check(result, essay.text)
    step = top_error(result)
    assert step.code == "spelling"
    assert (step.points is None) == (kind == "base_score")


@pytest.mark.parametrize("name", ["default", "transparent", "calibrated"])
def test_released_models_are_explained_too(name):
    essays = probe_essays(RELEASES[0])[:8]
    results = Scorer(RELEASES[0] / f"{name}.model").score(essays)
    explained = [(r, e) for r, e in zip(results, essays, strict=True) if r.status == "scored"]
    assert any(result.feedback.next_steps for result, _ in explained)
    for result, essay in explained:
        check(result, essay.text)


def test_marks_cost_what_their_measure_shows_and_mending_them_pays_as_promised():
    clean, misspelt = scored(CLEAN), scored(MISSPELT)
    assert misspelt.explanation["mechanics"]["mechanics_marks"] < 0
    assert clean.explanation["mechanics"]["mechanics_marks"] > 0
    assert "mechanics_marks" not in [each.code for each in misspelt.feedback.strengths]
    step = top_error(misspelt)
    assert {MISSPELT[span.start : span.end] for span in step.spans} == {"libary", "becuase"}
    assert mended(MISSPELT, list(misspelt.errors), starter()) == CLEAN
    gained = clean.contributions["mechanics"] - misspelt.contributions["mechanics"]
    assert step.points == pytest.approx(gained, abs=0.002)


def test_grammar_is_not_praised_in_an_essay_full_of_other_slips():
    clean, misspelt = (
        {each.code for each in scored(text).feedback.strengths} for text in (CLEAN, MISSPELT)
    )
    assert clean & {"grammar_marks", "mechanics_marks"}
    assert not misspelt & {"grammar_marks", "mechanics_marks", "word_pairs"}


def test_a_writer_whose_ending_returns_to_the_opening_is_not_told_to_write_one():
    for text, is_tied in ((CLEAN, True), (CLEAN.removesuffix(PARAGRAPHS[-1]), False)):
        assert bool(found("tied_ending", text)) == is_tied != bool(found("untied_ending", text))
    question = "Do older people need somewhere to meet friends?"
    assert not found("untied_ending", CLEAN.removesuffix(PARAGRAPHS[-1]), question)


@pytest.mark.parametrize(
    ("question", "is_advised"),
    [
        ("Should the library stay open in the evening? Give your reasons.", False),
        ("Write a story about a time when you had to be patient.", False),
        ("Write a letter to the council about a change in your neighbourhood.", False),
        ("Should pupils wear uniforms and shiny shoes? Give your reasons.", True),
    ],
)
def test_only_an_opening_that_passes_over_a_question_is_told_to_answer_it(question, is_advised):
    assert bool(found("opening_off_prompt", CLEAN, question)) == is_advised


def test_the_opening_may_be_one_short_sentence_but_not_a_greeting():
    thesis = "The library should stay open in the evening."
    text = "\n\n".join(["Dear Councillor,", thesis, *PARAGRAPHS[1:]])
    assert found("opening_on_prompt", text, "Should the library open each evening?") == [thesis]


def test_a_quotation_that_is_set_apart_opens_no_paragraph():
    verse = '"The curfew tolls the knell of parting day, the lowing herd wind slowly over the lea, '
    text = "\n\n".join([*PARAGRAPHS[:2], f'{verse}and the ploughman plods home."', PARAGRAPHS[3]])
    assert [each[:3] for each in found("paragraph_openings", text)] == ["Our", "Stu", "For"]


def test_a_phrase_is_not_overused_through_text_that_did_not_count():
    assert found("repeated_phrase", "\n\n".join([*PARAGRAPHS, *[PARAGRAPHS[1]] * 3])) == []


def test_text_that_did_not_count_is_a_step_and_no_example_of_anything():
    text = f"{CLEAN}\n\n{PARAGRAPHS[1]}\n\n{PARAGRAPHS[0]}\n\n{PARAGRAPHS[2]}"
    result = scored(text)
    check(result, text)
    step = next(each for each in result.feedback.next_steps if each.code == "left_out")
    assert step.spans[0].start == len(CLEAN) + 2
    assert result.words - sum(part.words for part in result.left_out) == result.features["words"]
