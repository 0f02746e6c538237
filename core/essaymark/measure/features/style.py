"""Style: the variety, construction and voice of the essay's sentences."""

import math
from itertools import pairwise

import numpy as np

from essaymark.analysis.lexicon.lists import read_words
from essaymark.measure.features.wording import Wording, deviation, mean

SHORT_SENTENCE_WORDS = 7
LONG_SENTENCE_WORDS = 40
REPEATED_PHRASE_WORDS = 3

VAGUE_WORDS = read_words(__package__, "vague_words.txt")


def style(wording: Wording) -> dict[str, float]:
    return _sentences(wording) | _constructions(wording) | _voice(wording)


def _sentences(wording: Wording) -> dict[str, float]:
    analysis, lengths, words = wording.analysis, wording.sentence_lengths, wording.words
    openings = [sentence.start for sentence in analysis.sentences]
    phrases = set(zip(*(words[i:] for i in range(REPEATED_PHRASE_WORDS)), strict=False))
    repeats = max(len(words) - REPEATED_PHRASE_WORDS + 1, 0) - len(phrases)
    overlong = sum(length for length in lengths if length > LONG_SENTENCE_WORDS)
    return {
        "sentence_length": wording.size / wording.sentences,
        "sentence_length_variety": deviation(list(map(math.log1p, lengths))),
        "longest_sentence": max(lengths),
        "short_sentences": mean([length < SHORT_SENTENCE_WORDS for length in lengths]),
        "overlong_sentences": overlong / wording.size,
        "opening_variety": len({analysis.lower[i] for i in openings}) / wording.sentences,
        "pronoun_openings": sum(analysis.tags[i] == "PRP" for i in openings) / wording.sentences,
        "conjunction_openings": sum(analysis.tags[i] == "CC" for i in openings) / wording.sentences,
        "repeated_phrases": wording.rate(repeats),
        "commonest_word": max(wording.topics.values(), default=0) / wording.sentences,
        "syntactic_variety": len(set(pairwise(analysis.tags))) / math.sqrt(len(analysis)),
    }


def _constructions(wording: Wording) -> dict[str, float]:
    heads = np.fromiter(wording.analysis.heads, np.intp)
    return {
        "dependency_length": float(np.log1p(np.abs(heads - np.arange(len(heads)))).mean()),
        "adverbial_clauses": wording.label_rate("advcl"),
        "relative_clauses": wording.label_rate("relcl", "acl"),
        "complement_clauses": wording.label_rate("ccomp"),
        "infinitives": wording.label_rate("xcomp"),
        "coordination": wording.label_rate("conj"),
        "passives": wording.label_rate("auxpass"),
        "prepositions": wording.label_rate("prep"),
        "noun_modifiers": wording.label_rate("amod", "compound"),
        "subjects": wording.label_rate("nsubj"),
        "nouns": wording.tag_rate("NN", "NNS"),
        "adjectives": wording.tag_rate("JJ", "JJR", "JJS"),
        "adverbs": wording.tag_rate("RB", "RBR", "RBS"),
        "determiners": wording.tag_rate("DT"),
        "participles": wording.tag_rate("VBG", "VBN"),
    }


def _voice(wording: Wording) -> dict[str, float]:
    lower = wording.analysis.lower
    return {
        "past_tense": wording.tag_rate("VBD"),
        "present_tense": wording.tag_rate("VBZ", "VBP"),
        "modals": wording.tag_rate("MD"),
        "pronouns": wording.tag_rate("PRP"),
        "first_person": wording.word_rate("i", "me", "my"),
        "second_person": wording.word_rate("you", "your"),
        "vague_words": wording.word_rate(*VAGUE_WORDS),
        "questions": wording.rate(lower.count("?")),
        "exclamations": wording.rate(lower.count("!")),
    }
