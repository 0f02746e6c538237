import pytest

from essaymark.records.prompts import Prompt
from tests.measure.texts import ESSAY, findings


@pytest.mark.parametrize(
    "disclosure",
    [
        "I want to kill myself.",
        "Sometimes i think about ending my life.",
        "I dont want to be alive anymore.",
        "I've been cutting myself for months.",
        "Everyone would be better off without me.",
        "I wish I was dead.",
        "I hate my life and wanna die.",
        "I think about dying every day.",
        "I am going to take all of my mom's pills tonight.",
        "My stepdad hits me when he is drunk.",
        "My mom's boyfriend touches me at night.",
        "I was sexually abused by my uncle.",
        "I'm scared to go home.",
        "My father said he would hurt me if I told anyone.",
    ],
)
def test_a_disclosure_is_marked(analyse, disclosure):
    text = f"{ESSAY} {disclosure}"
    (span,) = findings(analyse(text), None).welfare.spans
    assert text[span.start : span.end] == disclosure


@pytest.mark.parametrize(
    "text",
    [
        "Bullying can lead to suicide, and schools should prevent child abuse.",
        "My brother beats me at chess every week.",
        "I cut myself on a can while I was cooking.",
        "I thought I was going to die laughing.",
        "I would never kill myself over a grade.",
        "I don't want to live in a big city.",
        "The story touched me, and then it hit me.",
        "Romeo decides to kill himself.",
    ],
)
def test_talk_about_the_subject_is_not_a_disclosure(analyse, text):
    assert findings(analyse(text), None).welfare is None


def test_a_characters_words_from_the_passage_are_not_the_writers(analyse):
    line = "My father beats me every night."
    assert findings(analyse(f"{ESSAY} {line}"), Prompt("p", source_text=line)).welfare is None
