"""Each of an essay's sentences, measured for what it adds."""

import numpy as np

from essaymark.measure.padding.blocks import Blocks, Measures, Values, without_diagonal

# Two words begin to count as one, and wholly do, at these cosines.
SYNONYM_COSINES = 0.3, 0.7
LEAST_ECHO_COSINE = 0.55
ECHO_REACH_WORDS = 8
MOST_MISSPELT = 2
LONE_COSINE = 0.25
"""A sentence that is less like both of its neighbours stands alone."""
LEAST_PARAPHRASE_DISTANCE = 2
"""In blocks. Any sentence is like its neighbour."""
ORDINARY_SENTENCE_WORDS = 7, 24

# Added to both sides of a share or a logarithm, so that a few words are never extreme.
PRIOR_TERMS, LEAST_LINK, LEAST_VOICE = 2, 0.05, 0.001


def shape(blocks: Blocks) -> Measures:
    """Memorised padding is tidy, where a weak writer's own sentences run on or are misspelt."""
    fewest, most = ORDINARY_SENTENCE_WORDS
    return {
        "run_on": np.sqrt(np.maximum(blocks.words - most, 0)),
        "fragment": np.maximum(fewest - blocks.words, 0),
        "misspelt": np.minimum(blocks.misspelt, MOST_MISSPELT),
        "rarity": blocks.rarity / (blocks.words + PRIOR_TERMS),
        "disorder": blocks.disorder / blocks.tokens,
    }


def connection(blocks: Blocks) -> Measures:
    """With its neighbours, and with the body: the sentences that bring in no name."""
    is_body = blocks.names == 0
    other_users = is_body @ blocks.uses - blocks.uses * is_body[:, None]
    links = (blocks.weights * np.log1p(other_users)).sum(axis=1) / (blocks.rarity + PRIOR_TERMS)
    links = np.log(links + LEAST_LINK)
    with_next = blocks.cosines.diagonal(1)
    like_neighbour = np.maximum(np.append(0, with_next), np.append(with_next, 0))
    lengths, is_new = np.sqrt(blocks.voices.diagonal()) + LEAST_VOICE, blocks.new_names > 0
    like_named = without_diagonal(blocks.voices / lengths / lengths[:, None]) @ is_new
    ones, telling = np.ones(len(links)), blocks.rarity + PRIOR_TERMS
    return {
        "words": blocks.words,
        "content": np.bincount(blocks.of_content, minlength=len(links)) / (blocks.words + 1),
        "personal": np.minimum(blocks.personal, 1),
        "names": ~is_body,
        "old_names": blocks.names > blocks.new_names,
        "prompt_words": np.sqrt(blocks.prompt_words / telling),
        "unshared_words": blocks.weights @ (blocks.users == 1) / telling,
        "link_to_body": links,
        "like_neighbour": like_neighbour,
        "voice_of_others_named": like_named / (is_new.sum() - is_new + 1),
        "body_links": ones * (links @ is_body - 1) / (is_body.sum() + 1),
        "lone_names": ones * np.log1p(np.sum(~is_body & (like_neighbour < LONE_COSINE))),
        "has_passage": ones * blocks.vocabulary.terms.has_passage,
    }


def echoes(blocks: Blocks) -> Measures:
    """The shares of content words that say again one of the last few in their own sentence."""
    vocabulary, count = blocks.vocabulary, len(blocks.words)
    owners, rows, vectors = blocks.of_content, vocabulary.content_rows, vocabulary.directions
    # A row for each distance. Places before the first word wrap round, and are not near.
    earlier = np.arange(len(owners)) - np.arange(1, ECHO_REACH_WORDS + 1)[:, None]
    is_near = earlier >= owners.searchsorted(owners)
    is_akin = is_near & (rows["opening"].take(earlier, mode="wrap") == rows["opening"])
    is_alike = np.vecdot(vectors.take(earlier, axis=0, mode="wrap"), vectors) > LEAST_ECHO_COSINE
    letters = rows["letters"].astype(np.int16)
    is_other_form = is_akin & (abs(letters.take(earlier, mode="wrap") - letters) > 1)
    is_echo = is_akin.any(axis=0)
    uses = vocabulary.terms.uses[vocabulary.term_numbers]
    content = np.bincount(owners, minlength=count) + PRIOR_TERMS
    marks = {
        "echoes": is_echo,
        "echoes_in_passing": is_echo / uses,
        "other_forms": is_other_form.any(axis=0),
        "synonyms": (is_near & is_alike & ~is_akin).any(axis=0),
    }
    shares = {name: np.bincount(owners, mark, count) / content for name, mark in marks.items()}
    return shares | {"general_words": blocks.general / (blocks.rarity + PRIOR_TERMS)}


def likeness_by_distance(blocks: Blocks) -> Values:
    """Of each block to an earlier one, by words or their synonyms that few other blocks have.

    There is a row for each distance between the two.
    """
    low, high = SYNONYM_COSINES
    cosines = blocks.term_directions @ blocks.term_directions.T.copy()
    cosines.flat[:: len(cosines) + 1] = high
    synonyms = cosines.clip(low, high, out=cosines)
    synonyms -= low
    synonyms *= synonyms
    means = np.minimum(blocks.uses @ synonyms / (high - low) ** 2, 1)
    details = blocks.weights / np.maximum(means.sum(axis=0) - 1, 1)
    covered = details @ means.T / (blocks.rarity[:, None] + PRIOR_TERMS)
    later = np.arange(len(covered))
    earlier = later - later[:, None] - LEAST_PARAPHRASE_DISTANCE
    return (covered + covered.T)[later, np.maximum(earlier, 0)] / 2 * (earlier >= 0)
