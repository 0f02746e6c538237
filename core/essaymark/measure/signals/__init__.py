"""Measures of how odd an essay is. Each is higher for an odder one, and none needs a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from essaymark.analysis import Analysis
from essaymark.measure.own_text import OwnText, Signal, span_of
from essaymark.measure.padding import greatest_run
from essaymark.measure.padding.blocks import Blocks, Chosen, Values
from essaymark.measure.padding.vocabulary import Stems
from essaymark.records.prompts import Prompt
from essaymark.records.results import Claim, Span, WritingError

# Shares are taken as if the essay had this many more ordinary words, so short ones are not extreme.
ORDINARY_WORDS = 20

# Each is the share of words, or of content words, at which a stretch begins to count as odd.
RARE_SHARE = 0.12
FOREIGN_SHARE = 0.35
CONTENT_SHARE = 0.7
FORMULA_SHARE = 0.4
ORDINARY_SENTENCES = 4


@dataclass(frozen=True)
class Signals:
    """All that the advisories need of an essay: a few kilobytes."""

    prompt_id: str | None
    words: int
    values: dict[str, float]
    spans: dict[str, tuple[Span, ...]]
    terms: Stems


def measure_signals(
    own: OwnText, errors: Sequence[WritingError], prompt: Prompt | None, claims: Sequence[Claim]
) -> Signals:
    assert own.blocks, "an essay with no text of its own is unscorable"
    signals = {
        **{f"{reason}_evidence": signal for reason, signal in own.suspects.items()},
        **_signals(own, own.blocks, errors),
        "misstatements": _misstatements(claims),
    }
    return Signals(
        prompt_id=prompt.prompt_id if prompt else None,
        words=len(own.analysis.word_indices),
        values={name: signal.value for name, signal in signals.items()},
        spans={name: signal.spans for name, signal in signals.items() if signal.spans},
        terms=own.blocks.vocabulary.terms,
    )


def _signals(own: OwnText, blocks: Blocks, errors: Sequence[WritingError]) -> dict[str, Signal]:
    analysis, rows = own.analysis, blocks.vocabulary.rows
    words = len(analysis.word_indices)
    padded = words + ORDINARY_WORDS
    is_word, is_content = rows["letters"] > 0, rows["stem"] != 0

    def excess(marked: Chosen, share: float, among: Chosen) -> Signal:
        return _oddest_stretch(analysis, marked - share * among)

    def longest(reason: str) -> Signal:
        return Signal(max(own.words_left_out(reason), default=0), own.spans(reason))

    def share(reason: str) -> Signal:
        taken = sum(own.words_left_out(reason))
        return Signal(taken / (padded + taken), own.spans(reason))

    return {
        "longest_repeat": longest("repeated"),
        "longest_copy": longest("copied"),
        "repeated_share": share("repeated"),
        "repeated_phrases": Signal(own.repeated_trigrams / padded),
        "copied_share": share("copied"),
        "brevity": Signal(-float(np.log(words))),
        "length": Signal(float(np.log(words))),
        "disorder": _oddest_stretch(analysis, blocks.token_disorder),
        "word_list": excess(is_content, CONTENT_SHARE, is_word),
        "unpunctuated": _longest_unpunctuated(analysis),
        "foreign_words": excess(is_word & ~rows["legible"], FOREIGN_SHARE, is_word),
        "rare_words": excess(rows["rare"], RARE_SHARE, is_word),
        "formula": excess(rows["formula"], FORMULA_SHARE, is_content | rows["formula"]),
        "naming_share": Signal(
            np.count_nonzero(blocks.new_names) / (len(blocks.words) + ORDINARY_SENTENCES)
        ),
        "error_rate": Signal(len(errors) / padded),
        "symbols": Signal((len(analysis) - len(analysis.masks) - words) / padded),
        "choppiness": Signal(len(analysis.sentences) / padded),
    }


def _misstatements(claims: Sequence[Claim]) -> Signal:
    """Contradicted claims whose words overlap are one statement."""
    spans: list[Span] = []
    for claim in claims:
        if claim.verdict == "contradicted" and (not spans or spans[-1].end <= claim.start):
            spans.append(Span(claim.start, claim.end))
    return Signal(len(spans), tuple(spans))


def _longest_unpunctuated(analysis: Analysis) -> Signal:
    marks = {index for index, tag in enumerate(analysis.tags) if tag in (".", ",", ":")}
    edges = sorted(marks.union(part.start for part in analysis.paragraphs))
    length, start = max((stop - start, start) for start, stop in pairwise([*edges, len(analysis)]))
    return Signal(length, (span_of(analysis, start, start + length),))


def _oddest_stretch(analysis: Analysis, evidence: Values) -> Signal:
    """The run of tokens whose evidence has the greatest sum. Ordinary tokens must be negative."""
    total, start, stop = greatest_run(evidence)
    return Signal(total, (span_of(analysis, start, stop),) if stop else ())
