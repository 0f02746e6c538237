"""Each run of an essay's sentences, measured against the rest of the essay."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from essaymark.measure.padding.blocks import (
    Blocks,
    Chosen,
    Measures,
    Values,
    within,
    without_diagonal,
)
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


@dataclass(slots=True)
class Sums:
    inside: Values
    outside: Values

    def rates(self, words: "Sums", prior: float) -> "Sums":
        return Sums(
            (self.inside + prior) / (words.inside + PRIOR_WORDS),
            (self.outside + prior) / (words.outside + PRIOR_WORDS),
        )


@dataclass(slots=True)
class PairSums:
    """Over pairs of blocks that are both inside, on either side, or both outside."""

    inside: Values
    across: Values
    outside: Values

    @property
    def cosine(self) -> Values:
        return self.across / np.sqrt(np.abs(self.inside * self.outside) + 1)


class Passages:
    """Every run of blocks that could be padding. Arrays have a value for each."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        firsts, stops = _runs(len(blocks.edges))
        before = _running(blocks.words)
        words = before[stops] - before[firsts]
        fits = (words >= FEWEST_PASSAGE_WORDS) & (words <= before[-1] - FEWEST_OTHER_WORDS)
        is_short = stops - firsts <= MOST_BLOCKS_WITHIN_PARAGRAPHS
        fits &= is_short | blocks.is_break[firsts] | blocks.is_break[stops]
        self.firsts, self.stops = firsts[fits], stops[fits]
        self.is_first, self.is_last = self.firsts == 0, self.stops == len(blocks.words)
        self.is_essay = (self.is_first | self.is_last) & (words[fits] >= FEWEST_ESSAY_WORDS)
        """Whether it could be a second essay, put before the answer or after it."""

    def __len__(self) -> int:
        return len(self.firsts)

    def blocks_of(self, passage: np.intp) -> Chosen:
        numbers = np.arange(len(self.blocks.words))
        return (self.firsts[passage] <= numbers) & (numbers < self.stops[passage])

    def measures(self) -> Measures:
        blocks = self.blocks
        count, words, tokens, rarity, on_subject, general, formula, on_prompt, *others = self._sums(
            np.ones(len(blocks.words)),
            blocks.words,
            blocks.tokens,
            blocks.rarity,
            blocks.on_subject,
            blocks.general,
            blocks.meanings @ formula_direction(),
            blocks.meanings @ blocks.material.direction,
            blocks.new_names,
            blocks.personal,
            blocks.prompt_words,
            blocks.misspelt,
            blocks.letters,
            blocks.disorder,
        )
        names, personal, prompt_words, misspelt, letters, disorder = others
        more_disorder = disorder.inside / tokens.inside - disorder.outside / tokens.outside
        key_links = blocks.weights[:, :KEY_TERMS] @ blocks.uses[:, :KEY_TERMS].T
        shared, alike, cohesion, voices, links = self._pair_sums(
            blocks.shared, blocks.alike, blocks.cosines, blocks.voices, without_diagonal(key_links)
        )
        spread = blocks.voices.diagonal() @ (1 / blocks.tokens) / len(blocks.tokens) + 1e-6
        voice = np.abs(voices.inside) * (1 / tokens.inside + 1 / tokens.outside) / spread
        name_rates, slip_rates = names.rates(words, PRIOR_NAMES), misspelt.rates(words, PRIOR_SLIPS)
        better_spelt = np.sqrt(slip_rates.outside) - np.sqrt(slip_rates.inside)
        expected = prompt_words.outside * words.inside / words.outside
        shortfall = (expected + PRIOR_PROMPT_WORDS) / (prompt_words.inside + PRIOR_PROMPT_WORDS)
        share = (rarity.inside + 1) / (rarity.inside + rarity.outside + 2)
        telling = rarity.inside + PRIOR_RARITY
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
            "holds_the_answer": shortfall < 1 / ANSWER_RATIO,
            "opens_off_prompt": self.is_first * within(np.log(shortfall), 0, MOST_SHORTFALL),
            "more_names": np.log(name_rates.inside / name_rates.outside),
            "prompt_words": np.sqrt(prompt_words.inside / telling),
            "better_spelt": better_spelt,
            "change_of_spelling": abs(better_spelt),
            "longer_words": letters.inside / words.inside - letters.outside / words.outside,
            "more_disorder": np.maximum(more_disorder - ORDINARY_CHANGE_OF_ORDER, 0),
            "on_subject": np.log((on_subject.inside + 1) / words.inside),
            "formula": formula.inside / telling,
            "general_words": general.inside / telling,
            "rest_general": general.outside / (rarity.outside + PRIOR_RARITY),
            "rest_rarity": rarity.outside / words.outside,
            "anecdote": np.sqrt(personal.inside / words.inside) * ~(self.is_first | self.is_last),
            "links_expected": np.log(key_links.sum() * share * (1 - share) + 2),
            **self._key_terms(links),
            **self._place(),
        }

    def seam_measures(self, runs: NDArray[np.intp]) -> Measures:
        """Of runs that could be a second essay. These would cost too much for every run."""
        blocks, firsts, stops = self.blocks, self.firsts[runs, None], self.stops[runs, None]
        numbers, seams = np.arange(len(blocks.words)), np.where(firsts, firsts, stops)
        chosen = (firsts <= numbers) & (numbers < stops)
        sides = np.array([chosen, ~chosen], np.float32)
        uses, telling = sides @ blocks.uses, blocks.term_rarity**2
        is_used = np.sign(uses)
        sizes = np.sqrt(np.multiply(*is_used @ telling) + PRIOR_TERMS**2)
        only_here, only_there = 1 - is_used[::-1]
        returns = (uses[1] * (uses[1] - 1) * only_there) @ blocks.term_rarity + PRIOR_RETURNS

        # The blocks beside the seam, against the rest of their own side and against the other.
        near = sides * (abs(numbers + 0.5 - seams) < SEAM_BLOCKS)
        parts = np.array([near, sides - near, sides[::-1]])
        products = parts @ blocks.shared
        lengths = np.vecdot(products, parts)
        with_own, with_other = np.vecdot(products[0], parts[1:]) / np.sqrt(
            lengths[0] * lengths[1:] + 1
        )
        return {
            "shared_terms": np.log((np.multiply(*is_used) @ telling + PRIOR_TERMS) / sizes),
            "prompt_only_here": only_here @ blocks.term_in_prompt**2,
            "rest_returns": np.log(returns / (sides[1] @ blocks.words)),
            "turn_at_seam": np.add(*with_own - with_other),
        }

    def _key_terms(self, links: PairSums) -> Measures:
        """A term counts once for each pair of blocks that use it."""
        blocks = self.blocks
        before, users = _running(blocks.uses[:, :KEY_TERMS]), blocks.users[:KEY_TERMS]
        inside = before.take(self.stops, axis=0) - before.take(self.firsts, axis=0)
        pairs = users * (users - 1) * blocks.term_rarity[:KEY_TERMS]
        return {
            "lacks_key_terms": (inside == 0) @ pairs / (links.outside + PRIOR_PAIRS),
            "own_key_terms": (inside == users) @ pairs / (links.inside + PRIOR_PAIRS),
        }

    def _place(self) -> Measures:
        blocks, firsts = self.blocks, self.firsts
        opens, closes = blocks.is_break[firsts], blocks.is_break[self.stops]
        openings = [blocks.analysis.lower[edge : edge + 3] for edge in blocks.edges[:-1].tolist()]
        closings = [not _CLOSINGS.isdisjoint(words) for words in openings]
        after_the_close = [
            any(closings[max(n - CLOSING_REACH_BLOCKS, 0) : n]) or (n > 0 and words[0] == "dear")
            for n, words in enumerate(openings)
        ]
        is_whole, paragraphs = opens & closes, np.count_nonzero(blocks.is_break) - 1
        return {
            "paragraph_edges": 1.0 * (opens > self.is_first) + (closes > self.is_last),
            "whole_paragraphs": is_whole,
            "paragraphs_to_choose": np.log(paragraphs) * is_whole,
            "starts_essay": self.is_first,
            "ends_essay": self.is_last,
            "after_the_close": np.array(after_the_close)[firsts],
        }

    def _sums(self, *by_block: NDArray[np.number]) -> list[Sums]:
        before = _running(np.array(by_block).T).T
        inside = before.take(self.stops, axis=1) - before.take(self.firsts, axis=1)
        return list(map(Sums, inside, before[:, -1:] - inside))

    def _pair_sums(self, *symmetric: Values) -> list[PairSums]:
        firsts, stops, edges = self.firsts, self.stops, len(self.blocks.edges)
        before = np.zeros((len(symmetric), edges, edges))
        before[:, 1:, 1:] = symmetric
        before = before.cumsum(axis=1).cumsum(axis=2)
        own, with_all = before.diagonal(0, 1, 2), before[:, -1]
        inside = own.take(stops, axis=1) + own.take(firsts, axis=1)
        inside -= 2 * before.reshape(len(before), -1).take(firsts * edges + stops, axis=1)
        across = with_all.take(stops, axis=1) - with_all.take(firsts, axis=1) - inside
        return list(map(PairSums, inside, across, with_all[:, -1:] - inside - 2 * across))


def _running(rows: Values) -> Values:
    """The sum of the rows before each edge."""
    totals = np.zeros((len(rows) + 1, *rows.shape[1:]), rows.dtype)
    np.add.accumulate(rows, out=totals[1:])
    return totals


@cache
def _runs(edges: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.triu_indices(edges, 1)
