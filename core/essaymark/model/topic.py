"""Whether an essay is on its prompt's subject, by the training essays and the prompt's words."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from essaymark.measure.padding.vocabulary import Stems

FEWEST_ESSAYS_USING_STEM = 3
MOST_STEMS = 5000
# A stem covers several words, and content words are under half of any text.
GENERAL_RATE_FACTOR = 3.0
LEAST_SHARE = 0.01
LEAST_RATE = 2e-5
# How far each guess at a word's rate moves from its rate in general English.
TOPIC_WEIGHT, OWN_WEIGHT = 0.7, 0.4
FULL_ESSAY_TERMS = 150
LIKENESSES = 3, 4, 5
"""How many a topic may hold. Older models lack the last ones."""
LEAST_TOPICAL_SHARE = 0.05
"""A stem that fewer of the training essays use belongs to another subject."""

# Log odds, fitted to tell other prompts' essays from honest ones, then rounded.
OTHER_SUBJECT = {
    "base": -13.0,
    "prompt_words": -3.8,
    "prompt_meaning": -2.1,
    "prompt_covered": -4.3,
    "returns_elsewhere": 2.7,
    "returns_near_prompt": -9.1,
    "size": -0.8,
    "has_passage": 1.7,
    "short_prompt": -1.5,
}
LEAST_LIKENESS, PRIOR_COUNT = 0.02, 5
# An honest answer to a short prompt may use none of its words, but stays near them in meaning.
FULL_PROMPT_STEMS, LEAST_NEARNESS = 10, 0.25

_STEM = np.dtype([("stem", "<u4"), ("share", "<f2"), ("per_thousand", "<f2")])


class TopicNorms(Struct, frozen=True):
    stems: bytes
    """Sorted hashes of stems, with the share of essays that use each and its rate of use."""
    essays: int
    terms_per_essay: float
    centres: tuple[float, ...] = ()
    spreads: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not self.stems or len(self.stems) % _STEM.itemsize:
            raise ValueError("the table of stems is cut short")


def fit_topic(essays: Sequence[Stems]) -> tuple[TopicNorms, list[float]]:
    """One prompt's topic, and how far off it each of its essays is when left out."""
    stems, users, uses = _counted(essays)
    table = _table(stems, users / len(essays), 1000 * uses / max(uses.sum(), 1), users)
    topic = TopicNorms(table, len(essays), float(uses.sum() / len(essays)))
    likenesses = np.array([_likenesses(topic, terms, left_out=True) for terms in essays])
    centres, spreads = np.median(likenesses, axis=0), likenesses.std(axis=0)
    topic = TopicNorms(
        table, topic.essays, topic.terms_per_essay, *map(_floats, (centres, spreads))
    )
    return topic, [_distance(topic, likeness) for likeness in likenesses]


def off_topic(topic: TopicNorms, terms: Stems) -> float:
    """In standard deviations below the training essays, summed over the likenesses."""
    return _distance(topic, _likenesses(topic, terms, left_out=False))


def fit_common_stems(essays: Sequence[tuple[str | None, Stems]]) -> TopicNorms:
    """What writers say on any prompt: each stem's mean share, leaving out its keenest prompt."""
    by_prompt = defaultdict(list)
    for prompt_id, terms in essays:
        by_prompt[prompt_id].append(terms)
    stems, users, _ = _counted([terms for _, terms in essays])
    total, keenest = np.zeros((2, len(stems)))
    for group in by_prompt.values():
        group_stems, group_users, _ = _counted(group)
        places, shares = stems.searchsorted(group_stems), group_users / len(group)
        total[places] += shares
        keenest[places] = np.maximum(keenest[places], shares)
    shares = (total - keenest) / max(len(by_prompt) - 1, 1)
    return TopicNorms(_table(stems, shares, np.zeros(len(stems)), users), len(essays), 0.0)


def off_prompt(common: TopicNorms, terms: Stems) -> dict[str, float]:
    """For a prompt with no training essays. Words that suit any prompt count for little.

    An essay that argues from examples also uses few of the prompt's words, but it does not keep
    returning to another subject.
    """
    if not terms.has_subject:
        return {}
    discount = (1 - _looked_up(common, terms)[0]) ** 2
    likeness = _prompt_likeness(terms, discount)
    returns = terms.uses * (terms.uses - 1) * terms.rarity * discount
    measures = {
        "base": 1,
        "prompt_words": np.log(likeness + LEAST_LIKENESS),
        "prompt_meaning": terms.nearness_to_prompt,
        "prompt_covered": _prompt_covered(terms),
        "returns_elsewhere": np.log(returns @ ~terms.prompt_weights.any(axis=0) + PRIOR_COUNT),
        "returns_near_prompt": returns @ terms.prompt_cosines / (returns.sum() + PRIOR_COUNT),
        "size": np.log(terms.uses.sum() + PRIOR_COUNT),
        "has_passage": terms.has_passage,
        "short_prompt": max(np.log(FULL_PROMPT_STEMS / terms.subject_stems), 0),
    }
    brevity = min(max(terms.uses.sum(), 1) / FULL_ESSAY_TERMS, 1)
    found = {"other_subject": float(sum(OTHER_SUBJECT[n] * measures[n] for n in measures))}
    if terms.subject_stems >= FULL_PROMPT_STEMS or terms.nearness_to_prompt < LEAST_NEARNESS:
        found["no_prompt_words"] = -float(likeness / brevity)
    return found


def _likenesses(topic: TopicNorms, terms: Stems, left_out: bool) -> NDArray[np.float64]:
    shares, rates = _looked_up(topic, terms)
    if left_out:
        is_kept = shares * topic.essays > FEWEST_ESSAYS_USING_STEM + 0.5
        shares = (shares - 1 / topic.essays) * is_kept
        own_rates = terms.uses / max(topic.essays * topic.terms_per_essay, 1)
        rates = (rates - own_rates).clip(0) * is_kept
    count = max(terms.uses.sum(), 1)
    general = GENERAL_RATE_FACTOR * 10.0 ** (terms.zipfs.astype(np.float64) - 9)
    general_shares = -np.expm1(-general * topic.terms_per_essay)
    keyness = np.log((shares + LEAST_SHARE) / (general_shares + LEAST_SHARE))
    # An essay on another subject predicts its own words better than the topic does.
    by_topic = TOPIC_WEIGHT * (rates - general) + general + LEAST_RATE
    by_itself = OWN_WEIGHT * ((terms.uses - 1) / count - general) + general + LEAST_RATE
    returns = (terms.uses * (terms.uses - 1) * terms.rarity) @ (shares < LEAST_TOPICAL_SHARE)
    return np.array(
        [
            terms.uses @ keyness / count,
            terms.uses @ np.log(by_topic / by_itself) / count,
            np.sqrt(_prompt_likeness(terms, 1.0)),
            _prompt_covered(terms),
            np.log((terms.uses.sum() + PRIOR_COUNT) / (returns + PRIOR_COUNT)),
        ]
    )


def _prompt_likeness(terms: Stems, discount: NDArray[np.float64] | float) -> float:
    """The cosine with the prompt's text or its passage, whichever is higher."""
    weights = terms.uses * terms.rarity * discount
    return float(
        ((terms.prompt_weights * discount) @ weights).max() / (weights @ weights + 1) ** 0.5
    )


def _prompt_covered(terms: Stems) -> float:
    """The share of the prompt's telling words that the essay uses, by weight."""
    return float((terms.prompt_weights[0] ** 2).sum())


def _distance(topic: TopicNorms, likenesses: NDArray[np.float64]) -> float:
    parts = zip(likenesses.tolist(), topic.centres, topic.spreads, strict=False)
    return sum((centre - value) / spread for value, centre, spread in parts if spread > 0)


def _counted(
    essays: Sequence[Stems],
) -> tuple[NDArray[np.uint32], NDArray[np.intp], NDArray[np.intp]]:
    """The stems, how many essays use each, and how often in all."""
    every = np.concatenate([terms.stems for terms in essays])
    stems, numbers, users = np.unique(every, return_inverse=True, return_counts=True)
    return stems, users, np.bincount(numbers, np.concatenate([terms.uses for terms in essays]))


def _table(stems: NDArray, shares: NDArray, per_thousand: NDArray, users: NDArray) -> bytes:
    kept = np.sort(np.argsort(-users, kind="stable")[:MOST_STEMS])
    kept = kept[users[kept] >= FEWEST_ESSAYS_USING_STEM]
    # The first row, which no stem matches, keeps the table from being empty.
    table = np.zeros(len(kept) + 1, _STEM)
    for name, values in zip(table.dtype.names or (), (stems, shares, per_thousand), strict=True):
        table[name][1:] = values[kept]
    return table.tobytes()


def _looked_up(topic: TopicNorms, terms: Stems) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    table = np.frombuffer(topic.stems, _STEM)
    rows = table[table["stem"].searchsorted(terms.stems, side="right") - 1]
    is_known = (rows["stem"] == terms.stems).astype(np.float64)
    return rows["share"] * is_known, rows["per_thousand"] * is_known / 1000


def _floats(values: NDArray[np.float64]) -> tuple[float, ...]:
    return tuple(values.tolist())
