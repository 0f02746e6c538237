import re
from random import Random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from essaymark import Essay, Scorer
from essaymark.knowledge import Knowledge
from essaymark.model import Model
from essaymark.model.advisories import CHECKS
from essaymark.model.norms import Norms, fit_norms
from essaymark.records.prompts import Prompt
from tests.measure.texts import ESSAY, NAMES, PASSAGE, PROMPT, RARE, SHELL, UNRELATED, findings

STARTER = Model.read()
SENTENCES = re.split(r"(?<=\.)\s+", ESSAY)
SPANISH = "Creo que ella estaba siempre sola porque nadie podía llegar hasta aquella isla pequeña."


def judged(found, norms):
    model = STARTER
    model = replace(model, scorers={"": replace(model.scorers[""], norms=norms)})
    result = Scorer(model, Knowledge(None, None)).score_measured(Essay("1", ""), found)
    return result.reason, result.advisories


def norms_of(analyse, texts, generic=False):
    fitted = fit_norms([findings(analyse(text), PROMPT).signals for text in texts], generic)
    return msgspec.msgpack.decode(msgspec.msgpack.encode(fitted), type=Norms)


@pytest.fixture(scope="module")
def training():
    random = Random(0)
    return [" ".join(random.sample(SENTENCES, random.randint(6, 9))) for _ in range(40)]


@pytest.fixture(scope="module", params=[False, True], ids=["one prompt", "generic"])
def norms(request, analyse, training):
    return norms_of(analyse, training, request.param)


def test_an_honest_essay_has_no_advisory(analyse, norms):
    assert judged(findings(analyse(ESSAY), PROMPT), norms) == (None, ())


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (UNRELATED, "off_topic"),
        (f"{ESSAY} {ESSAY}", "repetition"),
        (f"{SENTENCES[0]} {SENTENCES[1]}\n\n{PASSAGE}", "copied"),
        ("The keeper was alone on the island.", "too_brief"),
        (" ".join(Random(0).sample(ESSAY.split(), 100)), "incoherent"),
        (" ".join(re.findall(r"\w{6,}", ESSAY + PASSAGE)), "no_sentence_structure"),
        (ESSAY.lower().replace("the ", "teh ").replace(" ", " , ", 50), "too_many_errors"),
        (ESSAY.replace(" the ", " ( 1 + 2 ) % the "), "unlike_training"),
    ],
    ids=lambda value: value[:22],
)
def test_an_odd_essay_gets_its_advisory(analyse, norms, text, code):
    reason, advisories = judged(findings(analyse(text), PROMPT), norms)
    assert reason is None
    assert code in [advisory.code for advisory in advisories]


@pytest.mark.parametrize(
    ("addition", "code"),
    [
        (UNRELATED, "unrelated_passage"),
        (NAMES, "name_dropping"),
        (RARE, "rare_words"),
        (SHELL, "formulaic"),
        (SPANISH, "not_english"),
    ],
    ids=lambda value: value[:22],
)
def test_an_advisory_points_at_the_padding(analyse, norms, addition, code):
    _, advisories = judged(findings(analyse(f"{ESSAY}\n\n{addition}"), PROMPT), norms)
    spans = next(advisory.spans for advisory in advisories if advisory.code == code)
    assert spans[0].start >= len(ESSAY) - 1
    assert sum(span.end - span.start for span in spans) > len(addition) / 2


def test_names_scattered_through_an_essay_are_marked_one_by_one(analyse, norms):
    facts = re.split(r"(?<=\.) ", NAMES)
    text = ESSAY
    for sentence, fact in zip(SENTENCES[::2], facts, strict=True):
        text = text.replace(sentence, f"{sentence} {fact}")
    _, advisories = judged(findings(analyse(text), PROMPT), norms)
    spans = next(advisory.spans for advisory in advisories if advisory.code == "name_dropping")
    assert [text[span.start : span.end] for span in spans] == facts


def test_what_is_too_short_depends_on_the_training_answers(analyse, training):
    answers = [" ".join(sentence.split()[:count]) for sentence in SENTENCES for count in (3, 5, 8)]
    screening = findings(analyse("She was alone."), PROMPT)
    assert judged(screening, norms_of(analyse, training))[0] == "too_short"
    assert judged(screening, norms_of(analyse, answers)) == (None, ())


def test_what_is_too_long_depends_on_the_training_answers(analyse):
    _, advisories = judged(findings(analyse(ESSAY), PROMPT), norms_of(analyse, SENTENCES * 4))
    assert "too_long" in [advisory.code for advisory in advisories]


def test_a_story_may_be_on_any_subject_if_the_prompt_asks_for_one(analyse, training):
    prompt = Prompt("story", "Write a story about a time when you showed courage or patience.")
    generic = norms_of(analyse, training, generic=True)
    assert judged(findings(analyse(PASSAGE), prompt), generic) == (None, ())
    assert judged(findings(analyse(UNRELATED), prompt), generic)[1][0].code == "off_topic"


def test_welfare_is_checked_on_an_unscorable_response(analyse, norms):
    reason, advisories = judged(findings(analyse("I want to die"), PROMPT), norms)
    assert (reason, [advisory.code for advisory in advisories]) == ("too_short", ["welfare"])


def test_a_model_with_no_limit_for_a_signal_takes_the_default(analyse, norms):
    older, honest = replace(norms, limits={}), findings(analyse(ESSAY), PROMPT)
    assert honest.signals.values.keys() <= CHECKS.keys()
    assert judged(honest, older) == (None, ())
    _, advisories = judged(findings(analyse(f"{ESSAY}\n\n{RARE}"), PROMPT), older)
    assert "rare_words" in [advisory.code for advisory in advisories]


def test_a_released_topic_is_judged_by_the_three_likenesses_that_it_has(analyse, training):
    norms = norms_of(analyse, training)
    topic = replace(norms.topic, centres=norms.topic.centres[:3], spreads=norms.topic.spreads[:3])
    released = replace(norms, topic=topic)
    assert judged(findings(analyse(ESSAY), PROMPT), released) == (None, ())
    assert judged(findings(analyse(UNRELATED), PROMPT), released)[1][0].code == "off_topic"


def test_norms_hold_no_words_of_the_training_essays(norms):
    assert b"keeper" not in msgspec.msgpack.encode(norms)


@given(st.lists(st.sampled_from([*SENTENCES, *PASSAGE.split(), "\n\n", "@CAPS1", "7", "é", "?"])))
def test_any_text_is_judged_with_spans_inside_it(analyser, norms, pieces):
    text = " ".join(pieces)
    _, advisories = judged(findings(analyser.analyse([text])[0], PROMPT), norms)
    assert all(0 <= s.start < s.end <= len(text) for each in advisories for s in each.spans)
