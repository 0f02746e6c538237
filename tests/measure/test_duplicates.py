from random import Random

from essaymark.measure.duplicates import fingerprint, near_duplicates
from tests.measure.texts import CLOSE, ESSAY, PASSAGE, UNRELATED


def groups(*texts):
    return near_duplicates(enumerate(map(fingerprint, texts)))


def test_lightly_changed_copies_are_grouped():
    changed = ESSAY.replace("hard", "tough").replace("frightened", "scared").replace(CLOSE, "")
    assert groups(ESSAY, PASSAGE, changed, UNRELATED, ESSAY) == [[0, 2, 4]]


def test_case_spacing_and_look_alike_letters_hide_nothing():
    assert fingerprint(ESSAY.replace("e", "е").replace(" ", " \u200b ")) == fingerprint(
        ESSAY.upper()
    )


def test_short_answers_are_not_compared():
    assert fingerprint("She was lonely.") is None


def test_no_essays_have_no_duplicates():
    assert groups() == []


def test_only_the_planted_pairs_are_found_among_many_essays_with_one_vocabulary():
    random, words = Random(0), ESSAY.split()
    texts = [random.choices(words, k=200) for _ in range(1000)]
    for original in texts[:50]:
        texts.append([word if random.random() > 0.04 else "changed" for word in original])
    assert groups(*map(" ".join, texts)) == [[number, 1000 + number] for number in range(50)]
