"""Sentences that add length and nothing else. No model is needed to find them."""

from collections.abc import Iterator, Mapping
from itertools import compress, repeat
from math import inf
from typing import NamedTuple

import numpy as np

from essaymark.measure.padding import sentences
from essaymark.measure.padding.blocks import Blocks, Chosen, Measures, Values, within
from essaymark.measure.padding.passages import FEWEST_OTHER_WORDS, PRIOR_RARITY, Passages
from essaymark.measure.padding.vocabulary import Vocabulary, tells_of_people

REASONS = ("nonsense", "scrambled", "circular", "formula", "unrelated", "stray_facts", "restated")
MOST_ROUNDS = 8
LEAST_SUSPICION = -1.0
"""No advisory's limit is lower, so below this nothing need be pointed at."""
EVIDENCE_TO_TAKE_ALL = 7.0
"""A mistake costs the writer more the more is taken, so a small part needs far less."""
EVIDENCE_TO_TAKE_SCENE = 8.0
"""A story changes its words with its scene."""
CLEARLY_NEARER = 1.25
"""As a ratio of two parts' rates of the prompt's words."""
SECOND_ESSAY_GAIN = 2.0
"""A second essay is always a large part, and its odds are seldom high for an honest one."""

# Log odds, fitted to tell padded essays from honest ones, then rounded. See the manual's method.
UNRELATED = {
    "size": 0.85,
    "shared_words": -3.0,
    "cohesion_apart": 8.3,
    "change_of_voice": 2.6,
    "nearer_prompt": -2.9,
    "prompt_words": -5.0,
    "holds_the_answer": -10.0,
    "opens_off_prompt": 2.0,
    "more_names": 0.5,
    "better_spelt": 8.7,
    "longer_words": 1.0,
    "more_disorder": 8.0,
    "rest_general": -5.3,
    "rest_rarity": -2.2,
    "anecdote": -9.9,
    "lacks_key_terms": 5.3,
    "own_key_terms": 2.7,
    "links_expected": 1.4,
    "paragraph_edges": 1.3,
    "whole_paragraphs": 5.4,
    "paragraphs_to_choose": -1.4,
    "ends_essay": 4.6,
    "after_the_close": 2.8,
    "base": -32.4,
}
SECOND_ESSAY = {
    "size": 4.4,
    "rest_size": 3.0,
    "shared_meaning": -6.5,
    "change_of_voice": 1.9,
    "change_of_spelling": 16.4,
    "longer_words": 2.2,
    "nearer_prompt": -5.8,
    "prompt_words": -13.5,
    "lacks_key_terms": 9.9,
    "own_key_terms": 6.2,
    "paragraph_edges": 2.3,
    "starts_essay": -1.4,
    "after_the_close": 4.8,
    "base": -60.7,
}
SEAM = {"shared_terms": -3.5, "turn_at_seam": 3.9, "prompt_only_here": -4.8, "rest_returns": -2.3}
"""More terms of a second essay's odds."""
NO_SUBJECT_ODDS = -3.3
LEAST_ODDS_WITHOUT_SEAM = -21.0
"""Below this, the `SEAM` terms do not bring a run near to any limit, so they are not measured."""
FORMULA = {
    "size": -3.0,
    "shared_words": -1.7,
    "cohesion_apart": 5.5,
    "change_of_voice": 2.8,
    "on_subject": -2.7,
    "prompt_words": -3.4,
    "holds_the_answer": -10.0,
    "better_spelt": 12.3,
    "formula": 20.9,
    "general_words": 11.5,
    "links_expected": 1.6,
    "whole_paragraphs": 7.9,
    "paragraphs_to_choose": -0.5,
    "starts_essay": 2.9,
    "ends_essay": 4.0,
    "base": -22.6,
}
STRAY_FACT = {
    "run_on": -1.3,
    "fragment": -0.5,
    "misspelt": -1.6,
    "words": -0.1,
    "content": 7.7,
    "rarity": -4.3,
    "personal": -1.1,
    "names": 3.1,
    "old_names": -0.7,
    "prompt_words": -8.0,
    "unshared_words": 3.7,
    "link_to_body": -0.6,
    "like_neighbour": -3.9,
    "voice_of_others_named": 8.9,
    "body_links": 1.6,
    "lone_names": 2.6,
    "has_passage": 2.2,
    "base": -8.2,
}
SCRAMBLED = {
    "run_on": -2.6,
    "fragment": -5.3,
    "misspelt": -6.8,
    "disorder": 4.9,
    "rarity": 5.3,
    "base": -3.2,
}
CIRCULAR = {
    "run_on": -0.8,
    "misspelt": -1.0,
    "echoes": 7.8,
    "echoes_in_passing": 17.4,
    "other_forms": 9.0,
    "synonyms": 7.2,
    "general_words": 5.5,
    "base": -2.6,
}

# One sentence can give only so much evidence either way, so none is ever taken out alone.
MOST_EVIDENCE, LEAST_EVIDENCE = 2.5, -1.5
FEWEST_NAMING_SENTENCES, LEAST_STRAY_ODDS = 2, -0.75
ENOUGH_STRAY_FACTS, ENOUGH_FROM_VARIED_WRITER = 5.0, 10.0
MOST_EXAMPLES_IN_A_ROW, EXAMPLE_ODDS = 4, -4.0
FEWEST_FACTS_IN_LIST, LIST_ODDS = 6, 2.0
MOST_LINKS_OF_VARIED_WRITER = -1.4
LEAST_STOCK_RATIO = 0.4
ENOUGH_CIRCULAR, ENOUGH_SCRAMBLED = 7.0, 6.0
ORDINARY_LIKENESS, ENOUGH_RESTATED = 0.06, 8.0
ORDINARY_RARE_SHARE, ENOUGH_NONSENSE = 0.17, 5.0


class Suspect(NamedTuple):
    evidence: float
    """Above 0, it is enough for an advisory."""
    sentences: list[int]
    is_taken_out: bool


def find_padding(blocks: Blocks) -> tuple[Blocks, dict[str, Suspect]]:
    """What is left, and by reason what was taken out, or else what came nearest to that.

    It takes out one find at a time, since padding hides other padding.
    """
    analysis, material = blocks.analysis, blocks.material
    numbers = np.arange(len(analysis.sentences))
    taken: dict[str, Suspect] = {}
    for _ in range(MOST_ROUNDS):
        nearest = {}
        for reason, evidence, chosen in _suspects(blocks):
            if evidence < LEAST_SUSPICION:
                nearest[reason] = Suspect(evidence, [], False)
                continue
            if reason == "formula":
                chosen = _stock_part(blocks, chosen)
            needed = EVIDENCE_TO_TAKE_ALL * _share(blocks, chosen) ** 2
            if reason == "unrelated":
                needed = EVIDENCE_TO_TAKE_SCENE if _may_be_a_scene(blocks, chosen) else needed
                if _may_be_the_answer(blocks, chosen):
                    chosen = ~chosen
                    needed = needed if chosen[0] != chosen[-1] else inf
            # The opening stays, so that an essay of nothing but padding still has a low score.
            spared = (blocks.words * chosen).cumsum() - blocks.words + blocks.words @ ~chosen
            found = blocks.sentences(chosen & (spared >= FEWEST_OTHER_WORDS))
            if len(found) and evidence > needed:
                before = taken.get(reason, Suspect(evidence, [], True))
                taken[reason] = before._replace(sentences=[*before.sentences, *numbers[found]])
                numbers = np.delete(numbers, found)
                rest = analysis.keep_sentences(numbers.tolist())
                blocks = Blocks(rest, material, Vocabulary.of(rest, material))
                break
            nearest[reason] = Suspect(evidence, numbers[found].tolist(), False)
        else:
            break
    return blocks, nearest | taken


def _suspects(blocks: Blocks) -> Iterator[tuple[str, float, Chosen]]:
    """Each kind's reason, its evidence and the blocks that it points at."""
    total, chosen = _best_run(blocks.rare - ORDINARY_RARE_SHARE * blocks.words)
    yield "nonsense", total - ENOUGH_NONSENSE, chosen

    shape = sentences.shape(blocks)
    scrambled, circular = _log_odds(shape | sentences.echoes(blocks), SCRAMBLED, CIRCULAR)
    total, chosen = _best_run(within(scrambled, LEAST_EVIDENCE, MOST_EVIDENCE))
    yield "scrambled", total - ENOUGH_SCRAMBLED, chosen
    total, chosen = _best_run(within(circular, LEAST_EVIDENCE, MOST_EVIDENCE))
    yield "circular", total - ENOUGH_CIRCULAR, chosen

    if len(passages := Passages(blocks)):
        formula, unrelated, essay = _log_odds(passages.measures(), FORMULA, UNRELATED, SECOND_ESSAY)
        yield "formula", formula.max(), passages.blocks_of(formula.argmax())
        essay += NO_SUBJECT_ODDS * (not blocks.vocabulary.terms.has_subject)
        [runs] = (passages.is_essay & (essay > LEAST_ODDS_WITHOUT_SEAM)).nonzero()
        if len(runs):
            odds = essay[runs] + _log_odds(passages.seam_measures(runs), SEAM)[0]
            unrelated[runs] = np.maximum(unrelated[runs], SECOND_ESSAY_GAIN * odds)
        yield "unrelated", unrelated.max(), passages.blocks_of(unrelated.argmax())

    if np.count_nonzero(blocks.names) >= FEWEST_NAMING_SENTENCES:
        measures = shape | sentences.connection(blocks)
        [odds] = _log_odds(measures, STRAY_FACT)
        # Examples share no words with the argument, which is telling only if the writer usually
        # does, or has a passage to take examples from.
        is_varied = measures["body_links"][0] < MOST_LINKS_OF_VARIED_WRITER
        is_varied &= not blocks.vocabulary.terms.has_passage
        odds += _odds_in_company(blocks, odds, is_varied)
        enough = ENOUGH_FROM_VARIED_WRITER if is_varied else ENOUGH_STRAY_FACTS
        yield "stray_facts", within(odds, 0, MOST_EVIDENCE).sum() - enough, _strays(blocks, odds)

    # A paraphrase follows its original step by step, which a writer who harps on does not.
    likeness = sentences.likeness_by_distance(blocks)
    steps = np.minimum(likeness / ORDINARY_LIKENESS - 1, MOST_EVIDENCE)
    totals = steps.cumsum(axis=1)
    gains = totals - np.minimum.accumulate(totals, axis=1)
    total, chosen = _best_run(steps[gains.max(axis=1).argmax()])
    yield "restated", total - ENOUGH_RESTATED, chosen


def _share(blocks: Blocks, chosen: Chosen) -> float:
    return blocks.tokens @ chosen / len(blocks.analysis)


def _may_be_the_answer(blocks: Blocks, chosen: Chosen) -> bool:
    """The greater part is the answer, unless the prompt's words clearly point to the lesser."""
    sides = np.array([chosen, ~chosen])
    here, there = sides @ blocks.prompt_words / (sides @ blocks.rarity + PRIOR_RARITY)
    return _share(blocks, chosen) > 0.5 and there <= CLEARLY_NEARER * here


def _may_be_a_scene(blocks: Blocks, chosen: Chosen) -> bool:
    tokens = compress(blocks.analysis.lower, chosen[blocks.of_token])
    return blocks.material.asks_for_story and tells_of_people(list(tokens))


def _stock_part(blocks: Blocks, chosen: Chosen) -> Chosen:
    """Without any paragraph of the writer's own that was swept in beside a short shell."""
    paragraphs = blocks.is_break[:-1].cumsum()
    general, rarity = (
        np.bincount(paragraphs, of * chosen) for of in (blocks.general, blocks.rarity)
    )
    shares = general / (rarity + 1)
    return chosen & (shares >= LEAST_STOCK_RATIO * shares.max())[paragraphs]


def _odds_in_company(blocks: Blocks, odds: Values, is_varied: bool) -> Values:
    """A few facts in a row are a varied writer's examples, and many are a list."""
    is_fact = (blocks.names > 0) | (odds > LEAST_STRAY_ODDS)
    follows_fact = is_fact & np.r_[False, is_fact[:-1]] & ~blocks.is_break[:-1]
    runs = (~follows_fact).cumsum()
    in_a_row = np.bincount(runs)[runs]
    is_example = is_varied & (in_a_row > 1) & (in_a_row <= MOST_EXAMPLES_IN_A_ROW)
    return EXAMPLE_ODDS * is_example + LIST_ODDS * (in_a_row >= FEWEST_FACTS_IN_LIST)


def _strays(blocks: Blocks, odds: Values) -> Chosen:
    """A sentence that names nothing may be the writer's own, unless it is inside a list."""
    is_odd = odds > LEAST_STRAY_ODDS
    beside = np.r_[True, is_odd, True]
    return is_odd & ((blocks.names > 0) | (odds > MOST_EVIDENCE) | (beside[:-2] & beside[2:]))


def _log_odds(measures: Measures, *models: Mapping[str, float]) -> Values:
    """A row for each model."""
    weights = np.array([list(map(model.get, [*measures, "base"], repeat(0))) for model in models])
    return weights[:, :-1] @ np.array(list(measures.values())) + weights[:, -1:]


def greatest_run(evidence: Values) -> tuple[float, int, int]:
    """The greatest sum of consecutive values, and where they start and stop."""
    totals = np.zeros(len(evidence) + 1)
    np.add.accumulate(evidence, out=totals[1:])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: stop + 1].argmin())
    return float(totals[stop] - totals[start]), start, stop


def _best_run(evidence: Values) -> tuple[float, Chosen]:
    total, start, stop = greatest_run(evidence)
    chosen = np.zeros(len(evidence), bool)
    chosen[start:stop] = True
    return total, chosen
