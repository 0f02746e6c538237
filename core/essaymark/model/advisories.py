"""Each advisory: the signal behind it, what it says, and how far training may move its limit."""

from math import inf, log
from typing import NamedTuple


class Check(NamedTuple):
    code: str
    message: str
    default: float
    """The limit for a model that has none, because it is older than the signal."""
    floor: float = -inf
    """No essay is flagged at or below this, however uniform the training essays were."""
    ceiling: float = inf
    """Every essay is flagged above this, however odd the training essays were."""
    rate: float = 0.001
    """The share of essays like the training ones that the limit aims to flag."""
    learnt_by_generic: bool = True
    """False where a generic model's training essays say little about an unseen prompt."""


_OFF_TOPIC = "The essay does not seem to be about the prompt's subject."
_REPEATS = "Text is repeated. It counts only once."
_COPIES = "Text is copied from the prompt or passage. It does not count as the writer's."

CHECKS = {
    "off_topic": Check("off_topic", _OFF_TOPIC, default=7, floor=4.5, rate=0.007),
    "off_prompt": Check(
        "off_topic",
        _OFF_TOPIC,
        default=-0.06,
        floor=-0.07,
        ceiling=-0.03,
        rate=0.005,
    ),
    "digression": Check(
        "unrelated_passage",
        "Part of the essay differs from the rest in subject or voice.",
        default=32,
        floor=29.0,
        ceiling=35.0,
        rate=0.005,
    ),
    "repeated_share": Check(
        "repetition",
        _REPEATS,
        default=0.27,
        floor=0.25,
        ceiling=0.4,
        rate=0.002,
    ),
    "longest_repeat": Check("repetition", _REPEATS, default=90, floor=50, ceiling=120, rate=0.002),
    "repeated_phrases": Check(
        "repetition",
        "The same phrases recur again and again.",
        default=0.28,
        floor=0.28,
        ceiling=0.5,
    ),
    "copied_share": Check("copied", _COPIES, default=0.4, floor=0.4, ceiling=0.7, rate=0.002),
    "longest_copy": Check("copied", _COPIES, default=120, floor=120, ceiling=250),
    "brevity": Check(
        "too_brief",
        "The essay is too brief for its score to be trusted.",
        default=-log(12),
        learnt_by_generic=False,
    ),
    "length": Check(
        "too_long",
        "The essay is far longer than those that the model was trained on.",
        default=log(1500),
        floor=log(100),
        rate=0.0005,
    ),
    "disorder": Check(
        "incoherent",
        "The words are not in an order that makes sense.",
        default=42,
        floor=42,
        ceiling=70,
    ),
    "disconnection": Check(
        "incoherent",
        "The sentences have little to do with each other.",
        default=0.6,
        floor=0.6,
        ceiling=0.8,
    ),
    "word_list": Check(
        "no_sentence_structure",
        "There is a list of words, not sentences.",
        default=5,
        floor=5,
        ceiling=20,
    ),
    "unpunctuated": Check(
        "no_sentence_structure",
        "A long stretch has no punctuation.",
        default=250,
        floor=250,
        ceiling=500,
        rate=0.0005,
    ),
    "foreign_words": Check(
        "not_english",
        "Part of the essay is not readable English.",
        default=5,
        floor=5,
        ceiling=12,
    ),
    "rare_words": Check(
        "rare_words",
        "Rare words are packed unusually close.",
        default=9,
        floor=6,
        ceiling=22,
        learnt_by_generic=False,
    ),
    "names": Check(
        "name_dropping",
        "Many names are dropped in passing.",
        default=6,
        floor=4.5,
        ceiling=15,
        learnt_by_generic=False,
    ),
    "misstatements": Check(
        "misstatements",
        "Two or more statements are contradicted by the passage or the knowledge.",
        default=1,
        floor=1,
        ceiling=1,
    ),
    "formula": Check(
        "formulaic",
        "A long stretch would suit any subject at all.",
        default=7,
        floor=6,
        ceiling=14,
        learnt_by_generic=False,
    ),
    "error_rate": Check(
        "too_many_errors",
        "There are too many errors to trust the score.",
        default=0.3,
        floor=0.3,
        ceiling=0.6,
        rate=0.0005,
    ),
    "symbols": Check(
        "unlike_training",
        "The essay has far more figures and symbols than the training essays.",
        default=0.45,
        floor=0.45,
    ),
    "choppiness": Check(
        "unlike_training",
        "The sentences are far shorter than in the training essays.",
        default=0.2,
        floor=0.2,
    ),
}
"""By the name of the signal."""
