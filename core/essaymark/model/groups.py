"""The groups whose contributions add up to a score, and the features that results name."""

import tomllib
from importlib.resources import files

from essaymark.measure.features import DETECTED, ENCODER

CONTENT = "content"
WORD_ASSOCIATION = "word_association"
FACTS = "facts"
BASE_SCORE = "base_score"

GROUPS = {
    "grammar": "Agreement, verb forms, pronouns, fragments and run-on sentences",
    "usage": "Articles, confused words, and whether words go together as in edited English",
    "mechanics": "Spelling, capitals and punctuation",
    "style": "The variety, construction and voice of the sentences",
    "organization": "Paragraphs, transitions, an introduction and a conclusion",
    "development": "How much is said: length, ideas, and details that support them",
    "lexical_complexity": "How long and how uncommon the words are",
    "vocabulary": "The range of words that are used and spelt right",
    "coherence": "Whether each sentence follows from those before it",
    "source_use": "Use of the prompt and of the reading passage",
    CONTENT: "Likeness in wording to essays on this prompt that raters scored high or low",
    ENCODER: "How the sentences read to a language model, beside essays rated high or low",
    WORD_ASSOCIATION: "How tightly the essay's words are associated with each other",
    FACTS: "Statements about named people, places and things",
    BASE_SCORE: "The score that another engine gave",
}


def _directions(table: dict[str, list[str]]) -> dict[str, int]:
    return dict.fromkeys(table["higher"], 1) | dict.fromkeys(table["lower"], -1)


_TABLES = tomllib.loads(files(__package__).joinpath("directions.toml").read_text("utf-8"))

NAMED = _directions(_TABLES["named"])
"""The features that results report: 1 where more is better, and -1 where less is."""
LAYOUT = _directions(_TABLES["layout"])
"""Features of the paragraphs, each at its worst with no breaks at all. No model reverses them."""
CORRECTNESS = _directions(_TABLES["correctness"]) | dict.fromkeys(DETECTED, -1)
"""No new model pays for more errors of any kind."""
LEAST_COSTS: dict[str, float] = _TABLES["least_costs"]
UNUSED = frozenset(_TABLES["layout"]["unused"] + _TABLES["correctness"]["unused"])
"""Only older models weight these."""
ALWAYS_DIRECTED = LAYOUT | CORRECTNESS
DIRECTED = NAMED | ALWAYS_DIRECTED | _directions(_TABLES["other"])
