"""Capitals, apostrophes, spaces and stops."""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from essaymark.analysis.lexicon import STOP_WORDS, frequencies, frequency, is_name
from essaymark.measure.errors.spelling import RAREST_FAMILIAR_NAME
from essaymark.measure.errors.tokens import FINITE_TAGS, STOPS, Tokens
from essaymark.records.results import WritingError

# The tokenizer splits "dont" and "im" as it splits "don't" and "I'm".
_BARE_CLITICS = frozenset({"nt", "s", "m", "ve", "re", "ll", "d"})
_WORDS_THAT_LOOK_CONTRACTED = frozenset({"id", "wed", "shed", "ill", "well", "were", "hell"})
_DOUBLED_RIGHTLY = frozenset(
    {"had", "that", "so", "no", "many", "is", "do", "her", "in", "you", "it"}
)

SHORTEST_NAME = 4
# A shorter or rarer word before a full stop may be an abbreviation.
RAREST_SENTENCE_END = 3.5
SHORTEST_SENTENCE_END = 4
# A shorter line may be a title, a greeting or an item of a list.
FEWEST_TOKENS_NEEDING_STOP = 15


def missing_apostrophes(tokens: Tokens) -> Iterator[WritingError]:
    for index in tokens.with_word(_BARE_CLITICS):
        host, clitic = tokens.lower[index - 1], tokens.lower[index]
        if (
            tokens.touches_previous(index)
            and host in STOP_WORDS
            and host + clitic not in _WORDS_THAT_LOOK_CONTRACTED
        ):
            yield tokens.error("apostrophe", "A contraction needs an apostrophe.", index - 1, index)
    for index in tokens.with_label("poss"):
        if tokens.tags[index] == "NNS" and tokens.tags[index + 1] in ("NN", "NNS", "JJ"):
            yield tokens.error("apostrophe", "A possessive needs an apostrophe.", index)


def missing_capitals(tokens: Tokens) -> Iterator[WritingError]:
    words = tokens.words
    openers = {index + 1 for index in tokens.with_word(STOPS) if _ends_sentence(tokens, index)}
    openers.update(i for i in tokens.paragraph_starts if i == 0 or words[i - 1] in STOPS)
    for index in sorted(openers):
        if words[index].isalpha() and words[index].islower() and words[index + 1] not in (")", "."):
            yield tokens.error("capital", "A sentence starts with a capital.", index)
    for index in tokens.places.get("i", ()):
        if words[index] == "i" and tokens.tags[index] == "PRP" and words[index + 1] not in ").":
            yield tokens.error("capital", 'The pronoun "I" is a capital.', index)
    for word in _familiar_names().intersection(tokens.places):
        for index in tokens.places[word]:
            if words[index] == word:
                yield tokens.error("capital", "A name starts with a capital.", index)


@cache
def _familiar_names() -> frozenset[str]:
    familiar = takewhile(lambda item: item[1] >= RAREST_FAMILIAR_NAME, frequencies().items())
    return frozenset(word for word, _ in familiar if is_name(word) and len(word) >= SHORTEST_NAME)


def _ends_sentence(tokens: Tokens, stop: int) -> bool:
    word = tokens.words[stop - 1]
    if tokens.words[stop] != "." and not word.islower():
        return False
    return frequency(word.lower()) >= RAREST_SENTENCE_END and (
        len(word) >= SHORTEST_SENTENCE_END or (word in STOP_WORDS and len(word) > 1)
    )


def misplaced_spaces(tokens: Tokens) -> Iterator[WritingError]:
    words = tokens.words
    for index in tokens.with_word(",.!?;"):
        if not words[index - 1].isalpha() or index in tokens.paragraph_starts:
            continue
        before, after = tokens.touches_previous(index), tokens.touches_previous(index + 1)
        if not before and (words[index + 1].isalpha() or not words[index + 1]):
            yield tokens.error("punctuation", "No space goes before this mark.", index)
        elif after and words[index + 1].isalpha() and len(words[index - 1]) > 1:
            yield tokens.error("punctuation", "A space goes after this mark.", index)


def missing_stops(tokens: Tokens) -> Iterator[WritingError]:
    for paragraph in tokens.analysis.paragraphs:
        last = paragraph[-1]
        if (
            len(paragraph) >= FEWEST_TOKENS_NEEDING_STOP
            and tokens.words[last].isalpha()
            and tokens.words[last].islower()
            and not tokens.words[last + 1].islower()
            and not FINITE_TAGS.isdisjoint(
                tokens.tags[last - FEWEST_TOKENS_NEEDING_STOP + 1 : last]
            )
        ):
            yield tokens.error("punctuation", "The sentence has no closing punctuation.", last)


def doubled_words(tokens: Tokens) -> Iterator[WritingError]:
    lower = tokens.lower
    for index in [i for i, word in enumerate(tokens.analysis.lower) if word == lower[i + 1]]:
        word = lower[index]
        if (
            word in STOP_WORDS
            and word not in _DOUBLED_RIGHTLY
            and tokens.words[index + 1] == word
            and tokens.tags[index] != "RB"
        ):
            yield tokens.error("doubled_word", "The word is written twice.", index, index + 1)
