"""One analysed text, as plain immutable arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis.lexicon import adjacency
from essaymark.records.results import LeftOut


class Entity(NamedTuple):
    start: int
    stop: int
    label: str


@dataclass(frozen=True, eq=False)
class Analysis:
    """Tokens hold no white space. Sentences, paragraphs and entities are runs of token indices."""

    text: str
    """As submitted, with any markup: `starts` and `ends` index it, in code points."""
    words: tuple[str, ...]
    """As a rater reads them: straight quotes, no look-alike letters or invisible characters."""
    lower: tuple[str, ...]
    word_indices: tuple[int, ...]
    """The tokens that are words: not punctuation, numbers, clitics such as `'s`, or masks."""
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    touches: tuple[bool, ...]
    """Whether each token follows the one before with no space. A tag may still lie between."""
    tags: tuple[str, ...]
    """Penn Treebank tags."""
    lemmas: tuple[str, ...]
    """In lower case."""
    heads: tuple[int, ...]
    """A sentence's root is its own head."""
    labels: tuple[str, ...]
    sentences: tuple[range, ...]
    paragraphs: tuple[range, ...]
    entities: tuple[Entity, ...]
    """Only those at or beside a proper noun, or a capital within a sentence."""
    masks: frozenset[int]
    """Tokens that stand for a removed name or number, such as `@PERSON1`."""
    citations: frozenset[int]
    """The tokens of in-text citations, such as `(Okafor, 2019)` and `[3]`."""
    tag_margins: NDArray[np.float32]
    """Per token, how far the best tag's score is above the next: small where the text is odd."""
    sentence_vectors: NDArray[np.float32]
    """Per sentence, the mean of its tokens' vectors from the tagger's and parser's encoder."""
    left_out: Mapping[LeftOut, Sequence[Sequence[str]]]
    """The parts of `text` that have no tokens here, each with the words of its paragraphs."""

    def __post_init__(self) -> None:
        self.tag_margins.flags.writeable = False
        self.sentence_vectors.flags.writeable = False

    def __len__(self) -> int:
        return len(self.words)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Analysis):
            return NotImplemented
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)

    @cached_property
    def adjacency(self) -> NDArray[np.float64]:
        """Each token's PMI with the one before, the first as if after a full stop."""
        bits = adjacency((".", *self.lower))
        bits.flags.writeable = False
        return bits

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        """Each token's dependents, left to right."""
        dependents: list[list[int]] = [[] for _ in self.heads]
        for index, head in enumerate(self.heads):
            if head != index:
                dependents[head].append(index)
        return tuple(map(tuple, dependents))

    def written(self, tokens: range) -> str:
        """The tokens as a reader sees them, spaced as they were written."""
        words, touches = self.words, self.touches
        return "".join([words[i] if touches[i] else f" {words[i]}" for i in tokens]).lstrip()

    def keep_sentences(self, numbers: Iterable[int]) -> "Analysis":
        """These sentences alone, renumbered. Offsets still index the whole submitted text."""
        numbers = sorted(numbers)
        if len(numbers) == len(self.sentences):
            return self
        kept = [index for number in numbers for index in self.sentences[number]]
        position = np.searchsorted(kept, np.arange(len(self) + 1)).tolist()

        def picked(values: tuple) -> tuple:
            return tuple(map(values.__getitem__, kept))

        def moved(runs: Iterable[range]) -> tuple[range, ...]:
            return tuple(filter(None, (range(position[r.start], position[r.stop]) for r in runs)))

        def remaining(tokens: Iterable[int]) -> list[int]:
            return [position[i] for i in tokens if position[i] < position[i + 1]]

        return Analysis(
            text=self.text,
            words=picked(self.words),
            lower=picked(self.lower),
            word_indices=tuple(remaining(self.word_indices)),
            starts=picked(self.starts),
            ends=picked(self.ends),
            touches=tuple(
                self.touches[index] and position[index - 1] < position[index] for index in kept
            ),
            tags=picked(self.tags),
            lemmas=picked(self.lemmas),
            heads=tuple([position[head] for head in picked(self.heads)]),
            labels=picked(self.labels),
            sentences=moved(self.sentences),
            paragraphs=moved(self.paragraphs),
            entities=tuple(
                Entity(position[start], position[stop], label)
                for start, stop, label in self.entities
                if position[start] < position[stop]
            ),
            masks=frozenset(remaining(self.masks)),
            citations=frozenset(remaining(self.citations)),
            tag_margins=self.tag_margins[kept],
            sentence_vectors=self.sentence_vectors[numbers],
            left_out=self.left_out,
        )
