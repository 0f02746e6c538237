"""Grammar, usage and mechanics: how often the essay breaks the conventions of written English."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from essaymark.analysis.lexicon import adjacency_in_text
from essaymark.measure.errors import CODES
from essaymark.measure.features.wording import Wording
from essaymark.records.results import WritingError

DOUBTFUL_TAG_MARGIN = 3.0
UNUSUAL_PAIR_BITS = -2
COLLOCATION_BITS = 4
SENTENCE_ENDS = frozenset(".!?\"')")


def grammar(wording: Wording, errors: Sequence[WritingError]) -> dict[str, float]:
    margins = wording.analysis.tag_margins
    return _error_rates("grammar", wording, errors) | {
        "tag_certainty": float(np.mean(margins, dtype=np.float64)),
        "doubtful_tags": wording.rate(int(np.count_nonzero(margins < DOUBTFUL_TAG_MARGIN))),
        "unparsed_words": wording.label_rate("dep", "intj", "meta"),
    }


def usage(wording: Wording, errors: Sequence[WritingError]) -> dict[str, float]:
    pmi = adjacency_in_text(wording.analysis.lower)[1:]
    return _error_rates("usage", wording, errors) | {
        "idiomatic_wording": float(pmi.sum()) / max(len(pmi), 1),
        "unusual_word_pairs": wording.rate(int(np.count_nonzero(pmi < UNUSUAL_PAIR_BITS))),
        "collocations": wording.rate(int(np.count_nonzero(pmi > COLLOCATION_BITS))),
    }


def mechanics(wording: Wording, errors: Sequence[WritingError]) -> dict[str, float]:
    analysis = wording.analysis
    words, sentences = analysis.words, analysis.sentences
    misspelt = {analysis.lower[place] for place in wording.marked["spelling"]}
    unspliced, commas = list(words), wording.tags[","]
    for place in wording.marked["run_on"]:
        if analysis.tags[place + 1 : place + 2] == (",",):
            unspliced[place + 1], commas = ".", commas - 1
    return _error_rates("mechanics", wording, errors) | {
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


def _error_rates(group: str, wording: Wording, errors: Sequence[WritingError]) -> dict[str, float]:
    counts = Counter(error.code for error in errors)
    codes = sorted(code for code in CODES if CODES[code] == group)
    rates = {f"{code}_errors": wording.rate(counts[code]) for code in codes}
    return {f"{group}_errors": sum(rates.values())} | rates
