"""The places in an essay that show a measure at its worst or its best.

Each public method of `Places` is a kind of place that the glossary names, and gives runs of tokens,
the most telling first. Only a few are asked for, so they share little and work lazily.
"""

import re
from bisect import bisect, bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import nlargest
from itertools import chain, filterfalse, islice, pairwise
from operator import itemgetter

import numpy as np

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import STOP_WORDS, frequencies, is_name
from essaymark.measure.features import conventions, discourse, style, vocabulary
from essaymark.measure.features.coherence import RECENT_SENTENCES
from essaymark.measure.features.sources import BORROWED_PHRASE_WORDS
from essaymark.measure.frozen import stem_of
from essaymark.measure.material import material_of
from essaymark.measure.measurer import Findings, source_of
from essaymark.measure.own_text import span_of
from essaymark.records.prompts import Prompt
from essaymark.records.results import PASSAGE, Span, WritingError

MOST_SPANS = 3
FEWEST_REPEATS = 3
FULL_SENTENCE_WORDS = range(12, 36)
LONGEST_WITHOUT_COMMA = 25
VERY_UNUSUAL_PAIR_BITS = -4
CROWDED_SHARE, FEWEST_CROWDED_TOKENS = 0.45, 150
FULL_PARAGRAPH_SENTENCES = 4
FEWEST_TOPICS, FEWEST_SHARED_TOPICS = 4, 2
OPENING_SENTENCES = 5
RAREST_EXAMPLE = 3.0
"""A rarer word is as often a slip that happens to be in the dictionary."""

_LONG_BORROWING = re.compile(rb"\x01{4,}")
"""Four borrowed phrases in a row, which overlap to make seven words."""

Runs = Iterable[range]


class Places:
    """They lie in the text that counted, and nothing else has a say in them."""

    def __init__(self, whole: Analysis, findings: Findings, prompt: Prompt | None) -> None:
        self.left_out = findings.left_out[len(whole.left_out) :]
        """Those of the essay's sentences, as against a title or a list of references."""
        self.errors: dict[str, list[WritingError]] = {}
        for error in findings.errors:
            self.errors.setdefault(error.code, []).append(error)
        edges = [edge for part in self.left_out for edge in (part.start, part.end)]
        firsts = (whole.starts[sentence.start] for sentence in whole.sentences)
        own = whole.keep_sentences(n for n, at in enumerate(firsts) if not bisect(edges, at) % 2)
        self._own, self._findings, self._prompt = own, findings, prompt
        self._words, self._lower, self._tags = own.words, own.lower, own.tags
        self._sentences = list(own.sentences)
        self._found: dict[str, tuple[Span, ...]] = {"": ()}

    def find(self, kind: str) -> tuple[Span, ...]:
        """In the order of the text."""
        if kind not in self._found:
            runs = sorted(islice(getattr(self, kind)(), MOST_SPANS), key=itemgetter(0))
            self._found[kind] = tuple([span_of(self._own, run.start, run.stop) for run in runs])
        return self._found[kind]

    # Words and phrases

    def doubtful_words(self) -> Runs:
        margins, lower = self._own.tag_margins, self._lower
        doubtful = np.flatnonzero(margins < conventions.DOUBTFUL_TAG_MARGIN)
        ranked = doubtful[margins[doubtful].argsort(kind="stable")].tolist()
        return _single(i for i in ranked if lower[i].isalpha())

    def unusual_pairs(self) -> Runs:
        return self._pairs(-self._bits, -VERY_UNUSUAL_PAIR_BITS)

    def usual_pairs(self) -> Runs:
        pairs = self._pairs(self._bits, conventions.COLLOCATION_BITS)
        plain = (run for run in pairs if "CD" not in self._tags[run.start : run.stop])
        return (run for run in plain if STOP_WORDS.isdisjoint(self._lower[run.start : run.stop]))

    def vague_words(self) -> Runs:
        """Not those, such as "like" and "just", that are as often exact."""
        return _single(
            i
            for i, word in enumerate(self._lower)
            if word in style.VAGUE_WORDS and self._tags[i] in ("NN", "NNS", "JJ") and word != "lot"
        )

    def uncommon_words(self) -> Runs:
        known, commonest = frequencies(), vocabulary.ZIPF_BANDS["uncommon"][1]
        rare = [(known[w], w) for w in self._long_words if RAREST_EXAMPLE <= known[w] < commonest]
        return self._first_uses(word for _, word in sorted(rare))

    def longest_words(self) -> Runs:
        return self._first_uses(sorted(self._long_words, key=lambda word: (-len(word), word)))

    def described_nouns(self) -> Runs:
        heads, known = self._own.heads, frequencies()
        return (
            range(i, i + 2)
            for i, label in enumerate(self._own.labels)
            if label == "amod" and heads[i] == i + 1
            if 0 < known.get(self._words[i], 0) < vocabulary.ZIPF_BANDS["mid"][1]
        )

    def details(self) -> Runs:
        """Names and figures, but no mask, and no number that is written out."""
        words, tags = self._words, self._tags
        names = [
            range(start, stop)
            for start, stop, _ in self._own.entities
            if tags[start] == "NNP" and words[start].isalpha() and words[start] != "Dear"
        ]
        figures = [
            range(i, i + 1 + (tags[i + 1 : i + 2] == ("CD",)))  # As in "3 million".
            for i, tag in enumerate(tags)
            if tag == "CD" and words[i][0].isdigit()
        ]
        found = {self._lower[run.start]: run for run in sorted(names + figures, key=itemgetter(0))}
        return found.values() if len(found) > 1 else ()

    def linking_words(self) -> Runs:
        by_kind = {kind: (start, phrase) for start, phrase, kind in self._sentence_links}
        return (range(start, start + len(phrase)) for start, phrase in by_kind.values())

    def repeated_phrase(self) -> Runs:
        lower = self._lower
        phrases = list(zip(lower, lower[1:], lower[2:], strict=False))
        often = [(count, p) for p, count in Counter(phrases).items() if count >= FEWEST_REPEATS]
        for _, phrase in sorted(often, reverse=True):
            if all(map(str.isalpha, phrase)) and not STOP_WORDS.issuperset(phrase):
                return (range(i, i + 3) for i, each in enumerate(phrases) if each == phrase)
        return ()

    def borrowed_phrases(self) -> Iterator[range]:
        """In sentences that quote nothing. A short phrase is as often the only way to say it."""
        if not self._prompt or not (passage := source_of(self._prompt.source_text)):
            return
        for sentence in self._sentences:
            if '"' not in (lower := self._lower[sentence.start : sentence.stop]):
                phrases = zip(*(lower[i:] for i in range(BORROWED_PHRASE_WORDS)), strict=False)
                borrowed = bytes(map(passage.phrases.__contains__, phrases))
                for match in _LONG_BORROWING.finditer(borrowed):
                    yield sentence[match.start() : match.end() + BORROWED_PHRASE_WORDS - 1]

    def supported_claims(self) -> Runs:
        starts = self._own.starts
        return (
            range(bisect_left(starts, claim.start), bisect_left(starts, claim.end))
            for claim in self._findings.facts.claims
            if claim.verdict == "supported" and any(e.source == PASSAGE for e in claim.evidence)
        )

    # Sentences

    def long_sentences(self) -> Runs:
        long = [s for s in self._sentences if self._size(s) > style.LONG_SENTENCE_WORDS]
        return nlargest(MOST_SPANS, long, key=len)

    def short_sentences(self) -> Runs:
        inner = (each for paragraph in self._paragraphs for each in paragraph)
        short = [s for s in inner if 1 < self._size(s) < style.SHORT_SENTENCE_WORDS]
        return short if len(short) >= FEWEST_REPEATS else ()

    def unclosed_sentences(self) -> Runs:
        words, ends = self._words, conventions.SENTENCE_ENDS
        return (s for s in self._sentences if words[s[0]].islower() or words[s[-1]][-1] not in ends)

    def sentences_without_commas(self) -> Runs:
        long = (each for each in self._sentences if len(each) > LONGEST_WITHOUT_COMMA)
        return nlargest(
            MOST_SPANS, (s for s in long if "," not in self._words[s.start : s.stop]), key=len
        )

    def sentences_with_commas(self) -> Runs:
        return (each for each in self._sentences if "," in self._words[each.start : each.stop])

    def unmarked_sentences(self) -> Runs:
        return self._unmarked if len(self._unmarked) >= MOST_SPANS else ()

    def complex_sentences(self) -> Runs:
        labels = self._own.labels
        return (
            s for s in self._unmarked if not {"advcl", "relcl"}.isdisjoint(labels[s.start : s.stop])
        )

    def same_openings(self) -> Runs:
        openers = Counter(self._lower[each.start] for each in self._sentences)
        del openers["the"], openers['"']
        word, count = max(openers.items(), key=lambda item: item[1], default=("", 0))
        same = (each[:2] for each in self._sentences if self._lower[each.start] == word)
        return same if count >= FEWEST_REPEATS else ()

    def varied_openings(self) -> Runs:
        by_tag = {self._tags[each.start]: each[:4] for each in self._sentences}
        varied = [by_tag[tag] for tag in ("VBG", "WRB", "IN", "RB", "VBN", "TO") if tag in by_tag]
        return varied if len(varied) >= MOST_SPANS else ()

    def unlinked_sentences(self) -> Iterator[range]:
        recent: list[set[str]] = []
        for sentence in self._sentences:
            topics = self._topics(sentence)
            is_new = all(map(topics.isdisjoint, recent[-RECENT_SENTENCES:]))
            if recent and is_new and len(topics) >= FEWEST_TOPICS:
                yield sentence
            recent.append(topics)

    def linked_sentences(self) -> Iterator[range]:
        for paragraph in self._paragraphs:
            for first, second in pairwise(paragraph):
                if len(self._topics(first) & self._topics(second)) >= FEWEST_SHARED_TOPICS:
                    yield range(first.start, second.stop)
                    return

    # Paragraphs

    def opening_on_prompt(self) -> Runs:
        return filter(self._is_on_prompt, [self._opening])

    def opening_off_prompt(self) -> Runs:
        """A story, or an answer to an open task, need not begin with the prompt's words."""
        material = material_of(self._prompt)
        is_question = material.has_subject and not material.asks_for_story
        return [self._opening] if is_question and not self._is_on_prompt(self._opening) else ()

    def tied_ending(self) -> Runs:
        return [each for each in self._ending if self._ties(each) >= FEWEST_SHARED_TOPICS]

    def untied_ending(self) -> Runs:
        returns = self.tied_ending() or any(map(self._is_on_prompt, self._ending))
        return () if returns else self._ending[-1:]

    def paragraph_openings(self) -> list[range]:
        """Not those of a quotation or a speech that is set apart."""
        later = [each[0] for each in self._paragraphs[1:] if self._lower[each[0].start] != '"']
        return [self._paragraphs[0][0], *later] if len(later) > 1 else []

    def tied_openings(self) -> Runs:
        tied = list(filter(self._ties, self.paragraph_openings()[1:]))
        return tied if len(tied) > 1 else ()

    def untied_openings(self) -> Runs:
        return filterfalse(self._ties, self.paragraph_openings()[1:])

    def unlinked_openings(self) -> Runs:
        linked = {start for start, _, _ in self._sentence_links}
        openings = self.paragraph_openings()[1:] or self.unlinked_sentences()
        return (each for each in openings if each.start not in linked)

    def crowded_paragraph(self) -> Runs:
        largest, total = max(self._paragraphs, key=_tokens), sum(map(_tokens, self._paragraphs))
        is_crowded = _tokens(largest) >= max(CROWDED_SHARE * total, FEWEST_CROWDED_TOKENS)
        return [_joined(largest)] if is_crowded else ()

    def thinnest_part(self) -> Runs:
        """A paragraph of the body; failing that, the sentence that raises most and drops it."""
        if body := self._paragraphs[1:-1]:
            return [_joined(min(body, key=_tokens))]
        topics = {each: self._topics(each) for each in self._sentences}
        uses = Counter(chain.from_iterable(topics.values()))
        inner = self._sentences[1:-1] or self._sentences
        return nlargest(1, inner, key=lambda each: sum(uses[t] == 1 for t in topics[each]))

    def fullest_paragraph(self) -> Runs:
        fullest = max(self._paragraphs[1:-1] or self._paragraphs, key=_tokens)
        return [_joined(fullest)] if len(fullest) >= FULL_PARAGRAPH_SENTENCES else ()

    @cached_property
    def _paragraphs(self) -> list[list[range]]:
        """Their sentences, without greetings, signatures and the like. The first may be short."""
        ends, grouped = [each.stop for each in self._own.paragraphs], defaultdict(list)
        for sentence in self._sentences:
            grouped[bisect(ends, sentence.start)].append(sentence)
        full: list[list[range]] = []
        for each in grouped.values():
            least = discourse.PARAGRAPH_WORDS if full else style.SHORT_SENTENCE_WORDS
            if self._size(_joined(each)) >= least:
                full.append(each)
        return full or [self._sentences]

    @cached_property
    def _opening(self) -> range:
        return _joined(self._paragraphs[0][: min(OPENING_SENTENCES, len(self._sentences) // 3 + 1)])

    @cached_property
    def _opening_topics(self) -> set[str]:
        return self._topics(self._opening)

    @cached_property
    def _ending(self) -> list[range]:
        last = self._sentences[-4:] if len(self._sentences) > OPENING_SENTENCES else []
        full = [each for each in last if self._size(each) >= style.SHORT_SENTENCE_WORDS]
        return [each for each in full[-3:] if each.start >= self._opening.stop]

    @cached_property
    def _unmarked(self) -> list[range]:
        """Full sentences with no error marked. Those that parse most plainly hide the fewest."""
        starts, margins = self._own.starts, self._own.tag_margins.tolist()
        marked = {bisect(starts, error.start) - 1 for error in self._findings.errors}
        full = [
            s for s in self._sentences if len(s) in FULL_SENTENCE_WORDS and marked.isdisjoint(s)
        ]
        return sorted(full, key=lambda each: -min(margins[each.start : each.stop]))

    @cached_property
    def _sentence_links(self) -> list[tuple[int, tuple[str, ...], str]]:
        found = discourse.connectives(self._lower, [each.start for each in self._sentences])
        return [each for each in found if each[2] not in ("attribution", "counterclaim")]

    @cached_property
    def _long_words(self) -> set[str]:
        long = {word for word in set(self._words) if len(word) >= vocabulary.LONG_WORD_LETTERS}
        return frequencies().keys() & long

    @cached_property
    def _bits(self) -> np.ndarray:
        return self._own.adjacency[1:]

    def _pairs(self, strengths: np.ndarray, least: float) -> Runs:
        strong = np.flatnonzero(strengths > least)
        ranked = strong[(-strengths[strong]).argsort(kind="stable")].tolist()
        known, words = frequencies(), self._words
        pairs = {self._lower[i : i + 2]: i for i in ranked}.items()
        return (
            range(i, i + 2)
            for pair, i in pairs
            if all(word.isalpha() and word in known for word in pair) and words[i + 1].islower()
        )

    def _first_uses(self, words: Iterable[str]) -> Runs:
        marked = {error.start for error in self._findings.errors}
        places = (self._words.index(word) for word in words if not is_name(word))
        return _single(i for i in places if self._own.starts[i] not in marked)

    def _topics(self, sentence: range) -> set[str]:
        lemmas = set(self._own.lemmas[sentence.start : sentence.stop]) - STOP_WORDS
        return set(filter(str.isalpha, lemmas))

    def _ties(self, sentence: range) -> int:
        """How many of its content words the essay's opening has."""
        return len(self._topics(sentence) & self._opening_topics)

    def _is_on_prompt(self, tokens: range) -> bool:
        stems = set(map(stem_of, set(self._lower[tokens.start : tokens.stop])))
        return len(stems & material_of(self._prompt).subjects[0].keys()) >= FEWEST_SHARED_TOPICS

    def _size(self, tokens: range) -> int:
        words = self._own.word_indices
        return bisect_left(words, tokens.stop) - bisect_left(words, tokens.start)


def _single(indices: Iterable[int]) -> Runs:
    return (range(index, index + 1) for index in indices)


def _joined(sentences: list[range]) -> range:
    return range(sentences[0].start, sentences[-1].stop)


def _tokens(sentences: list[range]) -> int:
    return sum(map(len, sentences))
