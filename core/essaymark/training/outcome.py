"""What training gives: the model, and how it did on essays that it had not seen."""

from typing import NamedTuple

from essaymark.evaluation import Weights
from essaymark.scoring import Model
from essaymark.scoring.base import Numbers
from essaymark.scoring.prompt_scorer import PromptScorer
from essaymark.training.examples import Lesson
from essaymark.training.ratings import LeftOut


class Taught(NamedTuple):
    lesson: Lesson
    scorer: PromptScorer
    raw_scores: dict[str, Numbers]
    """Out of fold, for the score and each trait, on the lesson's scale. NaN where unrated."""
    weights: Weights


class Training(NamedTuple):
    model: Model
    taught: list[Taught]
    left_out: list[LeftOut]
