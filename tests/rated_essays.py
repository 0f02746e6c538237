"""Generated essays whose scores fall with misspellings and, by default, rise with length."""

import random
from functools import cache

from essaymark.records.essays import Essay
from essaymark.training.data import RatedEssay, Recipe
from essaymark.training.trainer import Trainer

WHO = ("students", "teachers", "parents", "friends", "coaches", "families", "readers", "children")
DO = ("visit", "support", "discuss", "improve", "remember", "protect", "enjoy", "describe")
KIND = ("quiet", "local", "crowded", "modern", "useful", "small", "friendly", "expensive")
WHAT = ("library", "garden", "museum", "school", "market", "project", "journey", "lesson")
WHEN = (
    "after lunch",
    "every winter",
    "on rainy days",
    "before the bell",
    "in the evening",
    "with care",
)
OPENERS = ("Many", "Some", "However, most", "For example, our", "Therefore the", "Often the")
MISSPELT = ("becuase", "realy", "definately", "freind", "wich", "beleive")


def text_for(level, generator, any_length=False):
    """`level` runs from 0, the weakest, to 4."""
    sentences = []
    count = generator.randrange(10, 20) if any_length else 3 + 2 * level + generator.randrange(2)
    for _ in range(count):
        who, do, kind, what, when = (generator.choice(x) for x in (WHO, DO, KIND, WHAT, WHEN))
        kind = generator.choice(MISSPELT) if generator.random() > 0.3 + level / 5 else kind
        sentences.append(f"{generator.choice(OPENERS)} {who} {do} the {kind} {what} {when}.")
    return " ".join(sentences)


def rated_essays(count, prompt_id=None, lowest=1, step=1, seed=0, any_length=False):
    generator = random.Random(f"{prompt_id} {seed}")
    essays = []
    for number in range(count):
        level = number % 5
        rated = min(max(level + generator.choice((-1, 0, 0, 0, 0, 0, 1)), 0), 4)
        score = lowest + step * rated
        text = text_for(level, generator, any_length)
        essay = Essay(f"{prompt_id or 'e'}{number}", text, prompt_id, level)
        essays.append(RatedEssay(essay, {"score": score, "ideas": rated // 2}, row=number + 2))
    return essays


@cache
def two_prompts():
    """Measured once. Prompt `a` is scored 0 to 4, and prompt `b` 1 to 3 in half points."""
    essays = rated_essays(50, "a", lowest=0) + rated_essays(50, "b", step=0.5)
    return list(Trainer(Recipe()).measure(essays))


@cache
def trained(**choices):
    return Trainer(Recipe(**choices)).fit(two_prompts())
