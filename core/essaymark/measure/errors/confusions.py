"""Real words written for others that look or sound alike, judged by the words on either side."""

from collections.abc import Iterator
from functools import cache

from essaymark.analysis.lexicon import adjacency, frequency
from essaymark.analysis.lexicon.lists import read_lines
from essaymark.measure.errors.tokens import MASK_TAG, Tokens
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
    lower, alternatives, bits = tokens.lower, _alternatives(), tokens.analysis.adjacency
    written_fits = bits.copy()
    written_fits[:-1] += bits[1:]
    trials = [
        (index, word)
        for index in (written_fits <= MOST_WRITTEN_FIT_BITS).nonzero()[0].tolist()
        if lower[index] in alternatives
        and MASK_TAG not in (tokens.tags[index - 1], tokens.tags[index + 1])
        and "-" not in (lower[index - 1], lower[index + 1])
        and (tokens.words[index].islower() or tokens.follows_stop(index))
        for word in alternatives[lower[index]]
    ]
    if not trials:
        return
    bits = adjacency([t for i, word in trials for t in (lower[i - 1] or ".", word, lower[i + 1])])
    for (index, word), fit in zip(trials, (bits[0::3] + bits[1::3]).tolist(), strict=True):
        if fit >= LEAST_FIT_BITS:
            commoner_by = BITS_PER_ZIPF * (frequency(word) - frequency(lower[index]))
            if fit - written_fits[index] + commoner_by >= LEAST_ADVANTAGE_BITS:
                yield tokens.error("confused_word", f'Probably "{word}" is meant.', index)
