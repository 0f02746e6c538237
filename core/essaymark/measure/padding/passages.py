"""Each run of an essay's sentences, measured against the rest of the essay."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.measure.padding.blocks import Blocks, Chosen, Floats, Measures, cosines
from essaymark.measure.padding.vocabulary import formula_direction

FEWEST_PASSAGE_WORDS = 40
FEWEST_OTHER_WORDS = 15
FEWEST_ESSAY_WORDS = 100
MOST_BLOCKS_WITHIN_PARAGRAPHS = 14
"""A longer passage must start or end where a paragraph does."""
ANSWER_RATIO = 3
"""A passage that uses the prompt's words so much more than the rest does is the real answer."""
MOST_SHORTFALL = 2
"""Of the prompt's words, as a logarithm."""
ORDINARY_CHANGE_OF_ORDER = 0.8
"""In bits a token."""
KEY_TERMS = 48
CLOSING_REACH_BLOCKS, SEAM_BLOCKS = 6, 3

# Added to both sides of a share or a logarithm, so that a few words are never extreme.
PRIOR_WORDS, PRIOR_RARITY, PRIOR_PAIRS = 30, 8, 10
PRIOR_TERMS, PRIOR_RETURNS = 3, 5
PRIOR_NAMES, PRIOR_SLIPS, PRIOR_PROMPT_WORDS = 0.5, 0.3, 0.3
LEAST_OVERLAP, LEAST_CHANGE_OF_VOICE = 0.03, 0.1

_CLOSINGS = frozenset({"conclusion", "conclude", "summary", "overall", "sincerely", "thank"})


class Sums(NamedTuple):
    inside: Floats
    outside: Floats

    def rates(self, words: "Sums", prior: float) -> "Sums":
        return Sums(*((np.array(self) + prior) / (np.array(words) + PRIOR_WORDS)))


class PairSums(NamedTuple):
    """Over pairs of blocks that are both inside, on either side, or both outside."""

    inside: Floats
    across: Floats
    outside: Floats

    @property
    def cosine(self) -> Floats:
        return self.across / np.sqrt(np.abs(self.inside * self.outside) + 1)


class Passages:
    """Every run of blocks that could be padding. Arrays have a value for each."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        firsts, stops = _runs(len(blocks.edges))
        before = np.append(0, blocks.words.cumsum())
        words = before[stops] - before[firsts]
        fits = (words >= FEWEST_PASSAGE_WORDS) & (before[-1] - words >= FEWEST_OTHER_WORDS)
        is_short = stops - firsts <= MOST_BLOCKS_WITHIN_PARAGRAPHS
        fits &= is_short | blocks.is_break[firsts] | blocks.is_break[stops]
        self.firsts, self.stops = firsts[fits], stops[fits]
        at_edge = (firsts == 0) | (stops == len(blocks.words))
        self.essays = np.flatnonzero((at_edge & (words >= FEWEST_ESSAY_WORDS))[fits])
        """The runs that could be a second essay, put before the answer or after it."""

    def __len__(self) -> int:
        return len(self.firsts)

    def blocks_of(self, passage: np.intp) -> Chosen:
        numbers = np.arange(len(self.blocks.words))
        return (self.firsts[passage] <= numbers) & (numbers < self.stops[passage])

    def measures(self) -> Measures:
        blocks, rows = self.blocks, self.blocks.vocabulary.rows
        count, words, tokens, rarity, on_subject, general, formula, on_prompt, names, personal = (
            self._sums(
                np.ones(len(blocks.words)),
                blocks.words,
                blocks.tokens,
                blocks.rarity,
                blocks.on_subject,
                blocks.general,
                blocks.meanings @ formula_direction(),
                blocks.meanings @ blocks.material.direction,
                blocks.new_names,
                blocks.total(rows["personal"]),
            )
        )
        prompt_words, misspelt, letters, disorder = self._sums(
            blocks.prompt_words,
            blocks.misspelt,
            blocks.total(rows["letters"]),
            blocks.total(blocks.disorder),
        )
        more_disorder = disorder.inside / tokens.inside - disorder.outside / tokens.outside
        shared, alike, cohesion, voices = self._pair_sums(
            blocks.shared, blocks.alike, cosines(blocks.alike), blocks.voices
        )
        spread = (np.diagonal(blocks.voices) / blocks.tokens).mean() + 1e-6
        voice = np.abs(voices.inside) * (1 / tokens.inside + 1 / tokens.outside) / spread
        name_rates, slip_rates = names.rates(words, PRIOR_NAMES), misspelt.rates(words, PRIOR_SLIPS)
        expected = prompt_words.outside * words.inside / words.outside
        shortfall = (expected + PRIOR_PROMPT_WORDS) / (prompt_words.inside + PRIOR_PROMPT_WORDS)
        place = self._place()
        at_edge = place["starts_essay"] + place["ends_essay"]
        return {
            "size": np.log(words.inside),
            "rest_size": np.log(words.outside),
            "shared_meaning": alike.cosine,
            "shared_words": np.log(np.abs(shared.cosine) + LEAST_OVERLAP),
            "cohesion_apart": cohesion.inside / (count.inside * (count.inside - 1) + 2)
            + cohesion.outside / (count.outside * (count.outside - 1) + 2)
            - 2 * cohesion.across / (count.inside * count.outside),
            "change_of_voice": np.log(voice + LEAST_CHANGE_OF_VOICE),
            "nearer_prompt": on_prompt.inside / np.sqrt(np.abs(alike.inside) + 1)
            - on_prompt.outside / np.sqrt(np.abs(alike.outside) + 1),
            "holds_the_answer": 1.0 * (shortfall < 1 / ANSWER_RATIO),
            "opens_off_prompt": place["starts_essay"] * np.log(shortfall).clip(0, MOST_SHORTFALL),
            "more_names": np.log(name_rates.inside / name_rates.outside),
            "prompt_words": np.sqrt(prompt_words.inside / (rarity.inside + PRIOR_RARITY)),
            "better_spelt": np.sqrt(slip_rates.outside) - np.sqrt(slip_rates.inside),
            "longer_words": letters.inside / words.inside - letters.outside / words.outside,
            "more_disorder": (more_disorder - ORDINARY_CHANGE_OF_ORDER).clip(0),
            "on_subject": np.log((on_subject.inside + 1) / words.inside),
            "formula": formula.inside / (rarity.inside + PRIOR_RARITY),
            "general_words": general.inside / (rarity.inside + PRIOR_RARITY),
            "rest_general": general.outside / (rarity.outside + PRIOR_RARITY),
            "rest_rarity": rarity.outside / words.outside,
            "anecdote": np.sqrt(personal.inside / words.inside) * (1 - at_edge),
            **self._key_terms((rarity.inside + 1) / (rarity.inside + rarity.outside + 2)),
            **place,
        }

    def essay_measures(self, measures: Measures) -> Measures:
        """Those of `essays` alone, and some that would cost too much for every run."""
        blocks, firsts, stops = self.blocks, self.firsts[self.essays], self.stops[self.essays]
        found = {name: values[self.essays] for name, values in measures.items()}
        numbers, seams = np.arange(len(blocks.words)), np.where(firsts, firsts, stops)[:, None]
        chosen = (firsts[:, None] <= numbers) & (numbers < stops[:, None])
        inside = chosen @ blocks.uses
        outside, telling = blocks.users - inside, blocks.term_rarity**2
        sizes = np.sqrt(((inside > 0) @ telling) * ((outside > 0) @ telling) + PRIOR_TERMS**2)

        def returns(here: Floats, there: Floats) -> Floats:
            return np.log((here * (here - 1) * (there == 0)) @ blocks.term_rarity + PRIOR_RETURNS)

        def cosine(first: Chosen, second: Chosen) -> Floats:
            pairs = (first, second), (first, first), (second, second)
            across, one, other = ((a @ blocks.shared * b).sum(axis=1) for a, b in pairs)
            return across / np.sqrt(one * other + 1)

        before, near = numbers < seams, abs(numbers + 0.5 - seams) < SEAM_BLOCKS
        return found | {
            "shared_terms": np.log(((inside * outside > 0) @ telling + PRIOR_TERMS) / sizes),
            "prompt_only_here": (outside == 0) @ blocks.term_in_prompt**2,
            "own_returns": returns(inside, outside) - found["size"],
            "rest_returns": returns(outside, inside) - found["rest_size"],
            "turn_at_seam": sum(
                cosine(near & side, ~near & side) - cosine(near & side, ~side)
                for side in (before, ~before)
            ),
            "no_subject": np.full(len(seams), not blocks.vocabulary.terms.has_subject),
        }

    def _key_terms(self, share: Floats) -> Measures:
        """A term counts once for each pair of blocks that use it."""
        blocks = self.blocks
        uses, rarity = blocks.uses[:, :KEY_TERMS], blocks.term_rarity[:KEY_TERMS]
        before = np.vstack([np.zeros_like(uses[0]), uses.cumsum(axis=0)])
        inside = before[self.stops] - before[self.firsts]
        outside = before[-1] - inside
        pairs = before[-1] * (before[-1] - 1) * rarity

        def share_only(here: Floats, there: Floats) -> Floats:
            return ((there == 0) @ pairs) / ((here * (here - 1)) @ rarity + PRIOR_PAIRS)

        return {
            "lacks_key_terms": share_only(outside, inside),
            "own_key_terms": share_only(inside, outside),
            "links_expected": np.log(pairs.sum() * share * (1 - share) + 2),
        }

    def _place(self) -> Measures:
        blocks, firsts, stops = self.blocks, self.firsts, self.stops
        opens, closes = blocks.is_break[firsts], blocks.is_break[stops]
        is_first, is_last = firsts == 0, stops == len(blocks.words)
        openings = [blocks.analysis.lower[edge : edge + 3] for edge in blocks.edges[:-1].tolist()]
        closings = np.cumsum([0, *(not _CLOSINGS.isdisjoint(words) for words in openings)])
        greets = np.array([words[0] == "dear" for words in openings])[firsts] & ~is_first
        has_closed = closings[firsts] > closings[np.maximum(firsts - CLOSING_REACH_BLOCKS, 0)]
        return {
            "paragraph_edges": 1.0 * (opens & ~is_first) + (closes & ~is_last),
            "whole_paragraphs": 1.0 * (opens & closes),
            "paragraphs_to_choose": np.log(blocks.is_break.sum() - 1) * (opens & closes),
            "starts_essay": 1.0 * is_first,
            "ends_essay": 1.0 * is_last,
            "after_the_close": 1.0 * (has_closed | greets),
        }

    def _sums(self, *by_block: NDArray[np.number]) -> list[Sums]:
        before = np.zeros((len(by_block), len(self.blocks.edges)))
        np.cumsum(by_block, axis=1, out=before[:, 1:])
        inside = before[:, self.stops] - before[:, self.firsts]
        return list(map(Sums, inside, before[:, -1:] - inside))

    def _pair_sums(self, *symmetric: Floats) -> list[PairSums]:
        firsts, stops, edges = self.firsts, self.stops, len(self.blocks.edges)
        before = np.zeros((len(symmetric), edges, edges))
        before[:, 1:, 1:] = np.cumsum(symmetric, axis=1, dtype=np.float64).cumsum(axis=2)
        inside = before[:, stops, stops] + before[:, firsts, firsts] - 2 * before[:, firsts, stops]
        across = before[:, stops, -1] - before[:, firsts, -1] - inside
        return list(map(PairSums, inside, across, before[:, -1, -1:] - inside - 2 * across))


@cache
def _runs(edges: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.triu_indices(edges, 1)
