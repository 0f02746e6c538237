"""Each advisory: the signal behind it, what it says, and how far training may move its limit."""

from math import inf, log
from typing import NamedTuple


class Check(NamedTuple):
    code: str
    message: str
    floor: float = -inf
    """No essay is flagged at or below this, however uniform the training essays were."""
    ceiling: float = inf
    """Every essay is flagged above this, however odd the training essays were."""
    rate: float = 0.001
    """The share of essays like the training ones that the limit aims to flag."""
    generic: float | None = None
    """A generic model's limit, where its training essays say little about an unseen prompt."""


_OFF_TOPIC = "The essay does not seem to be about the prompt's subject."
_REPEATS = "Text is repeated. It counts only once."
_COPIES = "Text is copied from the prompt or passage. It does not count as the writer's."

CHECKS = {
    "off_topic": Check("off_topic", _OFF_TOPIC, floor=4.5, rate=0.007),
    "off_prompt": Check("off_topic", _OFF_TOPIC, floor=-0.07, ceiling=-0.03, rate=0.005),
    "digression": Check(
        "unrelated_passage",
        "Part of the essay differs from the rest in subject or voice.",
        floor=29.0,
        ceiling=35.0,
        rate=0.005,
    ),
    "repeated_share": Check("repetition", _REPEATS, floor=0.25, ceiling=0.4, rate=0.002),
    "longest_repeat": Check("repetition", _REPEATS, floor=50, ceiling=120, rate=0.002),
    "repeated_phrases": Check(
        "repetition", "The same phrases recur again and again.", floor=0.28, ceiling=0.5
    ),
    "copied_share": Check("copied", _COPIES, floor=0.4, ceiling=0.7, rate=0.002),
    "longest_copy": Check("copied", _COPIES, floor=120, ceiling=250),
    "brevity": Check(
        "too_brief",
        "The essay is too brief for its score to be trusted.",
        generic=-log(12),
    ),
    "length": Check(
        "too_long",
        "The essay is far longer than those that the model was trained on.",
        floor=log(100),
        rate=0.0005,
    ),
    "disorder": Check(
        "incoherent", "The words are not in an order that makes sense.", floor=42, ceiling=70
    ),
    "disconnection": Check(
        "incoherent", "The sentences have little to do with each other.", floor=0.6, ceiling=0.8
    ),
    "word_list": Check(
        "no_sentence_structure", "There is a list of words, not sentences.", floor=5, ceiling=20
    ),
    "unpunctuated": Check(
        "no_sentence_structure",
        "A long stretch has no punctuation.",
        floor=250,
        ceiling=500,
        rate=0.0005,
    ),
    "foreign_words": Check(
        "not_english", "Part of the essay is not readable English.", floor=5, ceiling=12
    ),
    "rare_words": Check(
        "rare_words", "Rare words are packed unusually close.", floor=6, ceiling=22, generic=9
    ),
    "names": Check(
        "name_dropping", "Many names are dropped in passing.", floor=4.5, ceiling=15, generic=6
    ),
    "formula": Check(
        "formulaic", "A long stretch would suit any subject at all.", floor=6, ceiling=14, generic=7
    ),
    "error_rate": Check(
        "too_many_errors",
        "There are too many errors to trust the score.",
        floor=0.3,
        ceiling=0.6,
        rate=0.0005,
    ),
    "symbols": Check(
        "unlike_training",
        "The essay has far more figures and symbols than the training essays.",
        floor=0.45,
    ),
    "choppiness": Check(
        "unlike_training",
        "The sentences are far shorter than in the training essays.",
        floor=0.2,
    ),
}
"""By the name of the signal."""
