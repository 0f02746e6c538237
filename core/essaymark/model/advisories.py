"""Each advisory: the signal behind it, what it says, and how far training may move its limit."""

from math import inf, log
from typing import NamedTuple


class AdvisoryRule(NamedTuple):
    code: str
    message: str
    floor: float = -inf
    """No essay is flagged at or below this, however uniform the training essays were."""
    ceiling: float = inf
    """Every essay is flagged above this, however odd the training essays were."""
    rate: float = 0.001
    """The share of essays like the training ones that the limit aims to flag."""
    default: float | None = None
    """Given where it is not the floor."""
    learnt_by_generic: bool = True
    """False where a generic model's training essays say little about an unseen prompt."""

    @property
    def default_limit(self) -> float:
        """For a model that has learnt none, such as one that is older than the signal."""
        return self.floor if self.default is None else self.default


def _fixed(code: str, message: str, *, limit: float = 0) -> AdvisoryRule:
    return AdvisoryRule(code, message, floor=limit, ceiling=limit)


_FORMULAIC = "A long stretch would suit any subject at all."
_RARE_WORDS = "Rare words are packed unusually close."
_DISORDER = "The words are not in an order that makes sense."
_OFF_TOPIC = "The essay does not seem to be about the prompt's subject."
_REPEATS = "Text is repeated. It counts only once."
_COPIES = "Text is copied from the prompt or passage. It does not count as the writer's."

CHECKS = {
    "off_topic": AdvisoryRule("off_topic", _OFF_TOPIC, default=7, floor=6, rate=0.009),
    "other_subject": AdvisoryRule("off_topic", _OFF_TOPIC, floor=0.8, ceiling=1.5, rate=0.006),
    "no_prompt_words": _fixed("off_topic", _OFF_TOPIC, limit=-0.012),
    "unrelated_evidence": AdvisoryRule(
        "unrelated_passage",
        "Part of the essay differs from the rest in subject or voice.",
        default=0,
        floor=-1,
        ceiling=0,
        rate=0.003,
    ),
    "formula_evidence": _fixed("formulaic", _FORMULAIC),
    "stray_facts_evidence": _fixed(
        "name_dropping", "Facts are dropped in with no connection to the rest."
    ),
    "circular_evidence": _fixed("circular", "The sentences go round in circles."),
    "restated_evidence": _fixed("repetition", "Text is repeated in other words."),
    "nonsense_evidence": _fixed("rare_words", _RARE_WORDS),
    "scrambled_evidence": _fixed("incoherent", _DISORDER),
    "repeated_share": AdvisoryRule("repetition", _REPEATS, floor=0.33, ceiling=0.4),
    "longest_repeat": AdvisoryRule("repetition", _REPEATS, floor=120, ceiling=150),
    "repeated_phrases": AdvisoryRule(
        "repetition", "The same phrases recur again and again.", floor=0.28, ceiling=0.5
    ),
    "copied_share": AdvisoryRule("copied", _COPIES, floor=0.4, ceiling=0.7, rate=0.002),
    "longest_copy": AdvisoryRule("copied", _COPIES, floor=200, ceiling=250),
    "brevity": AdvisoryRule(
        "too_brief",
        "The essay is too brief for its score to be trusted.",
        default=-log(12),
        learnt_by_generic=False,
    ),
    "length": AdvisoryRule(
        "too_long",
        "The essay is far longer than those that the model was trained on.",
        default=log(1500),
        floor=log(100),
        rate=0.0005,
    ),
    "disorder": AdvisoryRule("incoherent", _DISORDER, floor=42, ceiling=70),
    "word_list": AdvisoryRule(
        "no_sentence_structure", "There is a list of words, not sentences.", floor=5, ceiling=20
    ),
    "unpunctuated": AdvisoryRule(
        "no_sentence_structure",
        "A long stretch has no punctuation.",
        floor=250,
        ceiling=500,
        rate=0.0005,
    ),
    "foreign_words": AdvisoryRule(
        "not_english", "Part of the essay is not readable English.", floor=5, ceiling=12
    ),
    "rare_words": AdvisoryRule(
        "rare_words", _RARE_WORDS, default=9, floor=6, ceiling=22, learnt_by_generic=False
    ),
    "naming_share": _fixed(
        "name_dropping", "Nearly every sentence brings in a new name.", limit=0.62
    ),
    "misstatements": _fixed(
        "misstatements",
        "Two or more statements are contradicted by the passage or the knowledge.",
        limit=1,
    ),
    "formula": AdvisoryRule(
        "formulaic", _FORMULAIC, default=7, floor=6, ceiling=14, learnt_by_generic=False
    ),
    "error_rate": AdvisoryRule(
        "too_many_errors",
        "There are too many errors to trust the score.",
        floor=0.3,
        ceiling=0.6,
        rate=0.0005,
    ),
    "symbols": AdvisoryRule(
        "unlike_training",
        "The essay has far more figures and symbols than the training essays.",
        floor=0.45,
    ),
    "choppiness": AdvisoryRule(
        "unlike_training", "The sentences are far shorter than in the training essays.", floor=0.2
    ),
}
"""By the name of the signal."""
