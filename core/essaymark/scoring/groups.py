"""The groups whose contributions add up to a score, and the features that results name."""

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
    WORD_ASSOCIATION: "How tightly the essay's words are associated with each other",
    FACTS: "Statements about named people, places and things",
    BASE_SCORE: "The score that another engine gave",
}

HIGHER, LOWER = 1, -1

BETTER = {
    "grammar_errors": LOWER,
    "tag_certainty": HIGHER,
    "usage_errors": LOWER,
    "unusual_word_pairs": LOWER,
    "collocations": HIGHER,
    "mechanics_errors": LOWER,
    "spelling_errors": LOWER,
    "overlong_sentences": LOWER,
    "opening_variety": HIGHER,
    "repeated_phrases": LOWER,
    "syntactic_variety": HIGHER,
    "paragraphs": HIGHER,
    "transitions": HIGHER,
    "concludes": HIGHER,
    "words": HIGHER,
    "sentences": HIGHER,
    "developed_ideas": HIGHER,
    "quotations": HIGHER,
    "word_length": HIGHER,
    "word_frequency": LOWER,
    "distinct_words": HIGHER,
    "advanced_words": HIGHER,
    "local_variety": HIGHER,
    "linked_sentences": HIGHER,
    "close_returns_to_opening": HIGHER,
    "prompt_words": HIGHER,
    "passage_words": HIGHER,
    "passage_coverage": HIGHER,
}
"""The named features, each with the direction in which writing is better.

Results report them, and a transparent model uses no others and weights none the other way.
"""
