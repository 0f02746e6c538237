"""Real words written for others that look or sound alike, judged by the words on either side."""

from collections.abc import Iterator
from functools import cache

from essaymark.analysis.lexicon import adjacency, frequency
from essaymark.analysis.lexicon.lists import read_lines
from essaymark.measure.errors.tokens import MASK, Tokens
from essaymark.records.results import WritingError

BITS_PER_ZIPF = 3.32
LEAST_ADVANTAGE_BITS = 10.0
# The other word must suit the place, not merely be commoner or suit it less badly.
LEAST_FIT_BITS = 1.0
MOST_WRITTEN_FIT_BITS = 0.5


@cache
def _alternatives() -> dict[str, list[str]]:
    entries = (line.split() for line in read_lines(__package__, "confusions.txt"))
    return {written: meant for written, *meant in entries}


def confused_words(tokens: Tokens) -> Iterator[WritingError]:
    lower, alternatives = tokens.lower, _alternatives()
    trials = [
        (index, word)
        for index in tokens.with_word(alternatives.keys())
        if MASK not in (tokens.tags[index - 1], tokens.tags[index + 1])
        and "-" not in (lower[index - 1], lower[index + 1])
        and (tokens.words[index].islower() or tokens.follows_stop(index))
        for word in (lower[index], *alternatives[lower[index]])
    ]
    bits = adjacency([t for i, word in trials for t in (lower[i - 1] or ".", word, lower[i + 1])])
    written_fit = 0.0
    for (index, word), fit in zip(trials, (bits[0::3] + bits[1::3]).tolist(), strict=True):
        if word == lower[index]:
            written_fit = fit
        elif written_fit <= MOST_WRITTEN_FIT_BITS and fit >= LEAST_FIT_BITS:
            commoner_by = BITS_PER_ZIPF * (frequency(word) - frequency(lower[index]))
            if fit - written_fit + commoner_by >= LEAST_ADVANTAGE_BITS:
                yield tokens.error("confused_word", f'Probably "{word}" is meant.', index)
