"""Grammar, usage and mechanics: how often the essay breaks the conventions of written English."""

from functools import cache

import numpy as np

from essaymark.measure.errors import CODES
from essaymark.measure.features.wording import Wording

DOUBTFUL_TAG_MARGIN = 3.0
UNUSUAL_PAIR_BITS = -2
COLLOCATION_BITS = 4
SENTENCE_ENDS = frozenset(".!?\"')")


def grammar(wording: Wording) -> dict[str, float]:
    margins = wording.analysis.tag_margins
    return _error_rates("grammar", wording) | {
        "tag_certainty": float(margins.sum(dtype=np.float64)) / len(margins),
        "doubtful_tags": wording.rate(int(np.count_nonzero(margins < DOUBTFUL_TAG_MARGIN))),
        "unparsed_words": wording.label_rate("dep", "intj", "meta"),
    }


def usage(wording: Wording) -> dict[str, float]:
    pmi = wording.adjacency
    return _error_rates("usage", wording) | {
        "idiomatic_wording": float(pmi.sum()) / max(len(pmi), 1),
        "unusual_word_pairs": wording.rate(int(np.count_nonzero(pmi < UNUSUAL_PAIR_BITS))),
        "collocations": wording.rate(int(np.count_nonzero(pmi > COLLOCATION_BITS))),
    }


def mechanics(wording: Wording) -> dict[str, float]:
    analysis = wording.analysis
    words, sentences = analysis.words, analysis.sentences
    misspelt = {analysis.lower[place] for place in wording.marked["spelling"]}
    unspliced, commas = list(words), wording.tags[","]
    for place in wording.marked["run_on"]:
        if analysis.tags[place + 1 : place + 2] == (",",):
            unspliced[place + 1], commas = ".", commas - 1
    return _error_rates("mechanics", wording) | {
        "misspelt_vocabulary": len(misspelt) / max(len(wording.counts), 1),
        "lower_case_openings": sum(words[s[0]].islower() for s in sentences) / wording.sentences,
        "unclosed_sentences": sum(words[s[-1]][-1] not in SENTENCE_ENDS for s in sentences)
        / wording.sentences,
        "commas": wording.rate(commas),
        "sentences_with_commas": sum("," in unspliced[s.start : s.stop] for s in sentences)
        / wording.sentences,
        "colons_and_dashes": wording.tag_rate(":"),
        "brackets": wording.tag_rate("-LRB-"),
        "hyphens": wording.tag_rate("HYPH"),
        "possessives": wording.tag_rate("POS"),
    }


def _error_rates(group: str, wording: Wording) -> dict[str, float]:
    rates = {name: wording.rate(len(wording.marked[code])) for code, name in _names(group)}
    return {f"{group}_errors": sum(rates.values())} | rates


@cache
def _names(group: str) -> list[tuple[str, str]]:
    return [(code, f"{code}_errors") for code in sorted(CODES) if CODES[code] == group]
