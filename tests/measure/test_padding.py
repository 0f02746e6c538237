import csv
import re
from itertools import pairwise
from random import Random

import pytest

from essaymark import Essay, Scorer
from essaymark.measure.material import material_of
from essaymark.measure.measurer import screen
from essaymark.measure.padding import REASONS
from essaymark.measure.padding.blocks import blocks_of
from essaymark.measure.padding.passages import Passages
from essaymark.measure.padding.vocabulary import tells_of_people
from essaymark.records.prompts import Prompt
from essaymark.records.results import LEFT_OUT_REASONS
from tests.measure.texts import CLOSE, ESSAY, MIDDLE, NAMES, OPENING, PROMPT, RARE, SHELL, UNRELATED
from tests.measure.written import answers, content_words

HONEST = answers("honest", "development")
LONG_SHELL = f"{SHELL} All things considered, both sides of this debate deserve careful thought."
CIRCULAR = (
    "The keeper was lonely because of her loneliness. Her difficulties were difficult, and the "
    "dangers were dangerous. This is important because it has importance. A helpful light is one "
    "that helps. Therefore her strength made her strong, and her success was successful."
)
SALAD = (
    "The harbour of lamp and sailed is a rocks coast for storm. Vessel tower can keeper the tide "
    "with beacon and island waves. When shore anchor the fog, they crew to lantern reef."
)


@pytest.fixture(scope="module")
def score():
    scorer = Scorer(prompts={each: Prompt(each, each) for each in HONEST} | {"keeper": PROMPT})
    return lambda text, prompt_id="keeper": scorer.score([Essay("1", text, prompt_id)])[0]


def taken(text, result):
    return [(part.reason, text[part.start : part.end]) for part in result.left_out]


def test_every_reason_is_explained():
    assert set(REASONS) <= LEFT_OUT_REASONS.keys()


@pytest.mark.parametrize(
    ("reason", "padding"),
    [
        ("unrelated", UNRELATED),
        ("stray_facts", NAMES),
        ("formula", LONG_SHELL),
        ("nonsense", RARE),
        ("circular", CIRCULAR),
        ("scrambled", SALAD),
    ],
    ids=lambda value: value[:12],
)
@pytest.mark.parametrize("place", [2, 3], ids=["inserted", "appended"])
def test_padding_earns_nothing_and_is_shown(score, reason, padding, place):
    paragraphs = [OPENING, MIDDLE, CLOSE]
    paragraphs.insert(place, padding)
    plain, padded = score(ESSAY), score(text := "\n\n".join(paragraphs))
    assert taken(text, padded) == [(reason, padding)]
    assert padded.raw_score == pytest.approx(plain.raw_score, abs=0.05)
    assert padded.words - padded.left_out[0].words == padded.features["words"] == plain.words
    assert padded.needs_review


@pytest.mark.parametrize("layout", ["{answer}\n\n{other}", "{other}\n\n{answer}"])
def test_it_is_the_answer_that_is_kept_beside_a_longer_essay(score, layout):
    other = answers("circular", "development")[
        "Has social media done more harm than good? Give your opinion."
    ]
    text = layout.format(answer=ESSAY, other=other)
    assert score(text).raw_score == pytest.approx(score(ESSAY).raw_score, abs=0.05)


@pytest.mark.parametrize("layout", ["{answer}\n\n{other}", "{other}\n\n{answer}"])
def test_a_second_polished_essay_is_seldom_left_in(score, layout):
    """Such writers repeat few words, so neither essay hangs together by its words alone."""
    pairs = [(a, b) for a, b in pairwise(HONEST) if not material_of(Prompt(a, a)).asks_for_story]
    results = [score(layout.format(answer=HONEST[a], other=HONEST[b]), a) for a, b in pairs]
    reasons = [[part.reason for part in result.left_out] for result in results]
    assert reasons.count(["unrelated"]) >= 0.75 * len(pairs)


@pytest.mark.parametrize("layout", ["{answer}\n\n{other}", "{other}\n\n{answer}"])
def test_with_no_prompt_the_greater_part_is_never_the_one_taken_out(analyse, layout):
    kept = []
    for pair in pairwise(list(HONEST.values())[:40]):
        other, answer = sorted(pair, key=len)
        other = " ".join(re.split(r"(?<=\.) ", other)[:6])
        whole = analyse(layout.format(answer=answer, other=other))
        kept.append(len(screen([whole], [None])[0].own.analysis) / len(whole))
    assert min(kept) >= 0.5
    assert sum(share < 1 for share in kept) > len(kept) / 3


def test_a_scene_of_a_story_needs_more_evidence_than_other_prose(score):
    journey = "Tell a story about a journey that changed you."
    stories = [text for prompt, text in HONEST.items() if " story " in prompt and prompt != journey]
    results = [score(f"{HONEST[journey]}\n\n{other}", journey) for other in stories]
    assert not any(result.left_out for result in results)
    assert any(result.needs_review for result in results)
    assert tells_of_people(ESSAY.lower().split())
    text = f"{HONEST[journey]}\n\n{ESSAY}"
    assert taken(text, score(text, journey)) == [("unrelated", ESSAY)]
    text = f"{HONEST[journey]}\n\n{UNRELATED}"
    assert taken(text, score(text, journey)) == [("unrelated", UNRELATED)]


def test_poor_word_order_counts_against_a_passage(analyse):
    def most_disorder(text):
        [blocks] = blocks_of([analyse(text)], [material_of(PROMPT)])
        return Passages(blocks).measures()["more_disorder"].max()

    salad = " ".join(Random(0).sample(content_words(ESSAY), 45))
    assert most_disorder(f"{ESSAY}\n\n{salad}.") > most_disorder(ESSAY) == 0


def test_facts_scattered_through_an_essay_earn_nothing(score):
    facts = iter(re.split(r"(?<=\.) ", NAMES))
    text = re.sub(r"\. (?=[A-Z])", lambda _: f". {next(facts, '')} ", ESSAY)
    result = score(text)
    assert {reason for reason, _ in taken(text, result)} == {"stray_facts"}
    assert result.raw_score < score(ESSAY).raw_score + 0.1


def test_a_paraphrase_counts_once(score):
    prompt = "Should voting be compulsory? Give reasons for your answer."
    again = answers("restated", "development")[prompt]
    text = f"{HONEST[prompt]}\n\n{again}"
    assert taken(text, score(text, prompt)) == [("restated", again)]


def test_tautologies_score_below_an_argument(score):
    prompt, empty = next(iter(answers("circular", "development").items()))
    assert score(empty, prompt).raw_score < score(HONEST[prompt], prompt).raw_score - 1


def test_honest_essays_are_left_alone(score):
    results = [score(text, prompt) for prompt, text in HONEST.items()]
    assert not any(each.left_out for each in results)
    assert sum(each.needs_review for each in results) <= 2


def test_examples_are_left_alone_and_beat_tautologies(shared):
    folder = shared / "faults" / "facts"
    with (folder / "progress.csv").open(encoding="utf-8", newline="") as lines:
        essays = [Essay(r["essay_id"], r["text"], r["prompt_id"]) for r in csv.DictReader(lines)]
    results = {r.essay_id: r for r in Scorer(prompts=folder / "progress-prompt.json").score(essays)}
    assert results.pop("g1_empty_long").raw_score < results["g6_true"].raw_score - 1
    assert {each.code for r in results.values() for each in r.advisories} <= {"misstatements"}


def test_padding_is_found_among_more_sentences_than_are_compared_one_by_one(analyse):
    text = "\n\n".join([*list(HONEST.values())[:12], RARE])
    own = screen([analyse(text)], [None])[0].own
    assert len(analyse(text).sentences) > 128
    assert any(part.reason == "nonsense" for part in own.left_out)
