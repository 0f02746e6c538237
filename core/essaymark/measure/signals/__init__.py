"""Measures of how odd an essay is. Each is higher for an odder one, and none needs a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.lexicon import adjacency
from essaymark.measure.material import Material, material_of
from essaymark.measure.own_text import OwnText
from essaymark.measure.signals.digression import Blocks
from essaymark.measure.signals.vocabulary import Terms, Vocabulary
from essaymark.measure.stretches import Finding, oddest_stretch, span_of
from essaymark.prompts import Prompt
from essaymark.results import Claim, Span, WritingError

# Shares are taken as if the essay had this many more ordinary words, so short ones are not extreme.
ORDINARY_WORDS = 20

# In bits of PMI. Honest writing averages about 1.5 and shuffled words about -1.
LEAST_ORDINARY_ADJACENCY = 0.5
ADJACENCY_CAP = 3.0

# Each is the share of words, or of content words, at which a stretch begins to count as odd.
RARE_SHARE = 0.12
FOREIGN_SHARE = 0.35
CONTENT_SHARE = 0.7
FORMULA_SHARE = 0.4
NAMES_PER_TOKEN = 0.05

# How many packed names a stray sentence is worth. Without the prompt, a name may be the passage's.
STRAY_WEIGHT, STRAY_WEIGHT_WITHOUT_PROMPT = 2.1, 1.6
FEWEST_SCATTERED_NAMES = 3

_NAME_LABELS = frozenset({"PERSON", "GPE", "ORG", "WORK_OF_ART", "EVENT", "LOC", "FAC", "NORP"})


@dataclass(frozen=True)
class Signals:
    """All that the advisories need of an essay: a few kilobytes."""

    prompt_id: str | None
    words: int
    values: dict[str, float]
    spans: dict[str, tuple[Span, ...]]
    terms: Terms


def measure_signals(
    own: OwnText, errors: Sequence[WritingError], prompt: Prompt | None, claims: Sequence[Claim]
) -> Signals:
    material = material_of(prompt)
    vocabulary = Vocabulary.of(own.analysis, material)
    findings = _findings(own, vocabulary, errors, material) | {
        "misstatements": _misstatements(claims)
    }
    return Signals(
        prompt_id=prompt.prompt_id if prompt else None,
        words=len(own.analysis.word_indices),
        values={name: finding.value for name, finding in findings.items()},
        spans={name: finding.spans for name, finding in findings.items() if finding.spans},
        terms=vocabulary.terms,
    )


def _findings(
    own: OwnText, vocabulary: Vocabulary, errors: Sequence[WritingError], material: Material
) -> dict[str, Finding]:
    analysis = own.analysis
    words = len(analysis.word_indices)
    padded = words + ORDINARY_WORDS
    is_word, is_content = vocabulary.is_word, vocabulary.stems != 0

    def excess(marked: NDArray[np.bool_], share: float, among: NDArray[np.bool_]) -> Finding:
        return oddest_stretch(analysis, marked - share * among)

    def longest(reason: str) -> Finding:
        return Finding(max(own.words_left_out(reason), default=0), own.spans(reason))

    def share(reason: str) -> Finding:
        taken = sum(own.words_left_out(reason))
        return Finding(taken / (padded + taken), own.spans(reason))

    blocks = Blocks(analysis, vocabulary)
    return {
        "digression": blocks.digression(),
        "disconnection": blocks.disconnection(),
        "longest_repeat": longest("repeated"),
        "longest_copy": longest("copied"),
        "repeated_share": share("repeated"),
        "repeated_phrases": Finding(own.repeated_trigrams / padded),
        "copied_share": share("copied"),
        "brevity": Finding(-float(np.log(words))),
        "length": Finding(float(np.log(words))),
        "disorder": _disorder(analysis, vocabulary),
        "word_list": excess(is_content, CONTENT_SHARE, is_word),
        "unpunctuated": _longest_unpunctuated(analysis),
        "foreign_words": excess(is_word & ~vocabulary.is_legible, FOREIGN_SHARE, is_word),
        "rare_words": excess(vocabulary.is_rare, RARE_SHARE, is_word),
        "formula": excess(vocabulary.is_formula, FORMULA_SHARE, is_content | vocabulary.is_formula),
        "names": _name_dropping(analysis, blocks, material),
        "error_rate": Finding(len(errors) / padded),
        "symbols": Finding((len(analysis) - len(analysis.masks) - words) / padded),
        "choppiness": Finding(len(analysis.sentences) / padded),
    }


def _misstatements(claims: Sequence[Claim]) -> Finding:
    """Contradicted claims whose words overlap are one statement."""
    spans: list[Span] = []
    for claim in claims:
        if claim.verdict == "contradicted" and (not spans or spans[-1].end <= claim.start):
            spans.append(Span(claim.start, claim.end))
    return Finding(len(spans), tuple(spans))


def _disorder(analysis: Analysis, vocabulary: Vocabulary) -> Finding:
    """Only legible pairs are judged: poor spelling is not poor word order."""
    bits = adjacency((".", *analysis.lower)).clip(-ADJACENCY_CAP, ADJACENCY_CAP)
    judged = vocabulary.is_legible.copy()
    judged[1:] &= judged[:-1].copy()
    return oddest_stretch(analysis, (LEAST_ORDINARY_ADJACENCY - bits) * judged)


def _longest_unpunctuated(analysis: Analysis) -> Finding:
    marks = {index for index, tag in enumerate(analysis.tags) if tag in (".", ",", ":")}
    edges = sorted(marks.union(part.start for part in analysis.paragraphs))
    length, start = max((stop - start, start) for start, stop in pairwise([*edges, len(analysis)]))
    return Finding(length, (span_of(analysis, start, start + length),))


def _name_dropping(analysis: Analysis, blocks: Blocks, material: Material) -> Finding:
    """New names that the prompt and passage do not supply, packed close or in stray sentences."""
    lower = analysis.lower
    evidence = np.full(len(analysis), -NAMES_PER_TOKEN)
    firsts: dict[str, int] = {}
    unsaid = analysis.masks | analysis.citations
    for start, stop, label in analysis.entities:
        name = lower[stop - 1]
        is_new = name not in firsts and name not in material.vocabulary
        if label in _NAME_LABELS and is_new and stop - 1 not in unsaid:
            evidence[start:stop] = 1 / (stop - start)
            firsts[name] = start
    packed = oddest_stretch(analysis, evidence)
    if len(firsts) < FEWEST_SCATTERED_NAMES:
        return packed
    strays = blocks.strays(list(firsts.values()))
    weight = STRAY_WEIGHT if material.vocabulary else STRAY_WEIGHT_WITHOUT_PROMPT
    return max(packed, Finding(weight * len(strays), strays), key=attrgetter("value"))
