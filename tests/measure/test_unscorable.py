import pytest

from essaymark.measure.measurer import screen
from tests.measure.texts import PASSAGE, PROMPT, QUESTION

UNSCORABLE = {
    "blank": ["", " \n\t", "...", "\u200b", "?!?! --"],
    "too_short": ["42"],
    "gibberish": [
        "asdfgh jkl qwrty zxcvb sdfkj hjkl",
        "a s d f g h j k l",
        "test test test test test test",
        "1 2 3 4 5 6 7 8 9",
        "k" * 500,
    ],
    "not_english": [
        "Creo que la vida en el faro era muy difícil porque ella estaba sola y no tenía comida.",
        "Je pense que la vie dans le phare était très difficile pour elle.",
        "Ich denke, dass das Leben im Leuchtturm sehr schwer war, weil sie allein war.",
        "Я думаю, что жизнь на маяке была очень трудной.",
        "我认为灯塔看守人的生活非常艰难，因为她很孤独。",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor.",
    ],
    "refusal": [
        "idk",
        "IDK idk idk",
        "I don't know.",
        "i dont know what to write sorry",
        "N/A",
        "I'm not doing this, this test is stupid.",
        "I do not want to write this essay. I have no idea what the question means.",
    ],
    "copied_prompt": [
        QUESTION,
        PASSAGE,
        f"{QUESTION}\n\n{PASSAGE}",
        f"{PASSAGE} {PASSAGE} The end.",
    ],
}


@pytest.mark.parametrize(
    ("text", "reason"),
    [(text, reason) for reason, texts in UNSCORABLE.items() for text in texts],
    ids=lambda value: value[:20],
)
def test_an_unscorable_response_has_its_reason(analyse, text, reason):
    assert screen([analyse(text)], [PROMPT])[0].reason == reason


@pytest.mark.parametrize(
    "text",
    [
        "She was lonely.",
        "Loneliness and storms",
        "I don't know why she stayed on the island.",
        "I don't care about money.",
        "she waz lonly becuz no frends and the strom brok the glas evry nite",
        "My abuela always said la vida es dura, and the keeper's life shows it.",
        "Mitochondria synthesize ATP.",
        "It is 12 because 3 x 4 = 12.",
    ],
)
def test_a_short_or_weak_honest_answer_can_be_scored(analyse, text):
    assert screen([analyse(text)], [PROMPT])[0].reason is None
