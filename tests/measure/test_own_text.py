import pytest

from essaymark.measure.measurer import screen
from essaymark.records.prompts import Prompt
from tests.measure.texts import (
    CLOSE,
    ESSAY,
    MIDDLE,
    OPENING,
    PASSAGE,
    PROMPT,
    QUESTION,
    UNRELATED,
    findings,
)

REWORDED = MIDDLE.replace("tiring", "hard").replace("night", "day").replace("fix", "mend")
REWORDED = REWORDED.replace("frightened", "scared").replace("wind", "gale")


def own(analysis, prompt):
    return screen([analysis], [prompt])[0].own.analysis


@pytest.mark.parametrize(
    "padded",
    [
        f"{ESSAY}\n\n{ESSAY}",
        f"{ESSAY} {ESSAY} {ESSAY}",
        f"{ESSAY}\n\n{ESSAY.upper()}",
        f"{ESSAY}\n\n" + ESSAY.replace("e", "е").replace("t", "t\u200b"),
        f"{OPENING}\n\n{MIDDLE}\n\n{MIDDLE}\n\n{CLOSE}",
        f"{ESSAY}\n\n{REWORDED}",
        f"{ESSAY}\n\n{PASSAGE}",
        f'{ESSAY}\n\n"{PASSAGE}"',
        f"{OPENING}\n\n{PASSAGE}\n\n{MIDDLE}\n\n{CLOSE}",
        f"{ESSAY}\n\n" + PASSAGE.replace(" the ", " that "),
        f"{QUESTION}\n\n{ESSAY}",
        f"{ESSAY} {QUESTION}",
    ],
    ids=range(12),
)
def test_repeated_and_pasted_text_is_not_the_writers(analyse, padded):
    assert own(analyse(padded), PROMPT).words == analyse(ESSAY).words


@pytest.mark.parametrize(
    "addition",
    [
        'The text says, "Storms often broke the glass, which she repaired with whatever the tide '
        'brought in."',
        "Sailors said that her light was the steadiest on the whole coast. That shows her care.",
        "The first reason is that she was cold. The second reason is that she was hungry.",
        "The life of the lighthouse keeper was difficult for these reasons.",
    ],
)
def test_quotation_and_parallel_wording_are_kept(analyse, addition):
    analysis = analyse(f"{ESSAY} {addition}")
    assert own(analysis, PROMPT) == analysis


def test_a_pasted_prompt_is_known_by_its_instructions_when_its_text_is_not_given(analyse):
    pasted = f"Lighthouses once needed keepers. Many of them lived alone. {QUESTION}"
    assert own(analyse(f"{pasted}\n\n{ESSAY}"), None).words == analyse(ESSAY).words


def test_a_passage_given_within_the_prompts_text_may_be_quoted_but_not_pasted(analyse):
    prompt = Prompt("p", f"{PASSAGE} {PASSAGE} {UNRELATED} {QUESTION}")
    quoting = f'{ESSAY} The text says, "{PASSAGE.split(". ")[0]}."'
    assert own(analyse(quoting), prompt) == analyse(quoting)
    assert own(analyse(f"{ESSAY}\n\n{PASSAGE}"), prompt).words == analyse(ESSAY).words


def test_errors_in_a_repeat_count_once(analyse):
    text = f"{ESSAY} She definately needed a freind."
    once, twice = (findings(analyse(each)).errors for each in (text, f"{text}\n\n{text}"))
    assert len(once) == 2
    assert twice == once


def test_what_does_not_count_is_listed_and_the_words_add_up(analyse):
    text = f"{QUESTION}\n\n{ESSAY}\n\n{MIDDLE}"
    found = findings(analyse(text), PROMPT)
    assert [(part.reason, text[part.start : part.end]) for part in found.left_out] == [
        ("copied", QUESTION),
        ("repeated", MIDDLE),
    ]
    assert found.words - sum(part.words for part in found.left_out) == len(ESSAY.split())
