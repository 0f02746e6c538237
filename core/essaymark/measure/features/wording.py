"""An essay's words, counted and looked up once for all the feature groups."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, repeat, starmap

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import STOP_WORDS, frequencies
from essaymark.measure.features.meaning import meaning_of, vectors_of
from essaymark.records.results import WritingError

FRAME_SHARE = 0.2
"""The part of the essay at either end that counts as its opening or its close."""


class Wording:
    """A marked fragment is read as part of its sentence, or it would count as one more."""

    def __init__(self, analysis: Analysis, errors: Sequence[WritingError] = ()) -> None:
        self.marked: defaultdict[str, list[int]] = defaultdict(list)
        """By kind, the first token of each error."""
        for error in errors:
            self.marked[error.code].append(bisect_left(analysis.starts, error.start))
        self.adjacency = analysis.adjacency[1:]
        self.analysis = analysis = _with_fragments_joined(analysis, self.marked["fragment"])
        lower, lemmas, indices = analysis.lower, analysis.lemmas, analysis.word_indices
        self.words = [lower[index] for index in indices]
        self.size = max(len(self.words), 1)
        self.counts = Counter(self.words)
        self.tags = Counter(analysis.tags)
        self.labels = Counter(analysis.labels)

        zipf = frequencies()
        self.known = {word: zipf[word] for word in self.counts if word in zipf}
        """Zipf frequencies of the words that are spelt right: a misspelling is no rare word."""

        self.vectors = vectors_of(self.counts)
        self.meaning = meaning_of(self.vectors)

        self.sentence_lengths = _sizes(indices, analysis.sentences)
        self.paragraph_lengths = _sizes(indices, analysis.paragraphs)
        content = [index for index in indices if lower[index] not in STOP_WORDS]
        stream = map(lemmas.__getitem__, content)
        self.sentence_topics = [set(islice(stream, n)) for n in _sizes(content, analysis.sentences)]
        """Per sentence, the lemmas of its content words."""
        self.topics = Counter(chain.from_iterable(self.sentence_topics))
        self.sentences = max(len(analysis.sentences), 1)

        topics, frame = self.sentence_topics, max(round(self.sentences * FRAME_SHARE), 1)
        self.opening: set[str] = set().union(*topics[:frame])
        self.body: set[str] = set().union(*topics[frame:-frame])
        self.close: set[str] = set().union(*topics[-frame:])

    def rate(self, count: float) -> float:
        """Per 100 words."""
        return 100 * count / self.size

    def tag_rate(self, *tags: str) -> float:
        return 100 * sum(map(self.tags.__getitem__, tags)) / self.size

    def label_rate(self, *labels: str) -> float:
        return 100 * sum(map(self.labels.__getitem__, labels)) / self.size

    def word_rate(self, *words: str) -> float:
        return 100 * sum(map(self.counts.get, words, repeat(0))) / self.size


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def deviation(values: Sequence[float]) -> float:
    """Of so few values that numpy would be slower."""
    centre = mean(values)
    return mean([(value - centre) ** 2 for value in values]) ** 0.5


def _sizes(indices: Sequence[int], runs: Sequence[range]) -> list[int]:
    """How many of the tokens fall in each run."""
    return [bisect_left(indices, run.stop) - bisect_left(indices, run.start) for run in runs]


def _with_fragments_joined(analysis: Analysis, fragments: Sequence[int]) -> Analysis:
    """Each to the sentence before it in its paragraph."""
    joined = set(fragments) - {paragraph.start for paragraph in analysis.paragraphs}
    if not joined:
        return analysis
    kept = [n for n, sentence in enumerate(analysis.sentences) if sentence.start not in joined]
    bounds = [*(analysis.sentences[number].start for number in kept), len(analysis)]
    sentences = tuple(starmap(range, pairwise(bounds)))
    return replace(analysis, sentences=sentences, sentence_vectors=analysis.sentence_vectors[kept])
