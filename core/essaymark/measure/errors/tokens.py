"""An analysis indexed for the rules, and the kinds of error that they report."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from essaymark.analysis import Analysis
from essaymark.records.results import WritingError

CODES = {
    "agreement": "grammar",
    "verb_form": "grammar",
    "pronoun": "grammar",
    "fragment": "grammar",
    "run_on": "grammar",
    "article": "usage",
    "confused_word": "usage",
    "comparison": "usage",
    "double_negative": "usage",
    "word_form": "usage",
    "spelling": "mechanics",
    "capital": "mechanics",
    "punctuation": "mechanics",
    "apostrophe": "mechanics",
    "compound": "mechanics",
    "doubled_word": "mechanics",
}
"""Each kind of error, with its feature group."""

STOPS = frozenset(".!?")
FINITE_TAGS = frozenset({"VBZ", "VBP", "VBD", "MD"})
SUBJECT_LABELS = frozenset({"nsubj", "nsubjpass", "csubj", "expl"})
AUXILIARY_LABELS = frozenset({"aux", "auxpass"})
MASK_TAG = "MASK"
"""The tag of a removed name or number. It could be anything, so no rule should rest on it."""

_MARGIN = ("",) * 6


class Tokens:
    """`words`, `lower`, `tags` and `labels` give "" for a few places beyond either end."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.words = analysis.words + _MARGIN
        self.lower = analysis.lower + _MARGIN
        self.labels = analysis.labels + _MARGIN
        self.tags = [*analysis.tags, *_MARGIN]
        for index in analysis.masks:
            self.tags[index] = MASK_TAG
        self.heads = analysis.heads
        self.children = analysis.children
        self.paragraph_starts = {paragraph.start for paragraph in analysis.paragraphs}
        people = (entity for entity in analysis.entities if entity.label == "PERSON")
        self.people = {index for start, stop, _ in people for index in range(start, stop)}
        self.places = _places(analysis.lower)
        self._label_places = _places(analysis.labels)

    def with_word(self, words: Iterable[str]) -> list[int]:
        places = self.places
        return sorted(chain.from_iterable(map(places.__getitem__, places.keys() & words)))

    def with_label(self, *labels: str) -> list[int]:
        return [index for label in labels for index in self._label_places.get(label, ())]

    def dependents(self, head: int, labels: frozenset[str] | set[str]) -> list[int]:
        return [child for child in self.children[head] if self.labels[child] in labels]

    def touches_previous(self, index: int) -> bool:
        return 0 < index < len(self.analysis) and self.analysis.touches[index]

    def follows_stop(self, index: int) -> bool:
        """Whether the writer, and not only the parser, began a sentence here."""
        return index in self.paragraph_starts or self.words[index - 1] in STOPS

    def only_adverbs_between(self, first: int, last: int) -> bool:
        return first < last and all(self.tags[i] == "RB" for i in range(first + 1, last))

    def finite_verb(self, head: int) -> int | None:
        """The word that carries the clause's tense: its first auxiliary, or the verb itself."""
        verb = head
        for child in self.children[head]:
            if child < verb and self.labels[child] in AUXILIARY_LABELS:
                verb = child
        return verb if self.tags[verb] in FINITE_TAGS else None

    def error(self, code: str, message: str, first: int, last: int | None = None) -> WritingError:
        end = self.analysis.ends[first if last is None else last]
        return WritingError(CODES[code], code, message, self.analysis.starts[first], end)


def _places(values: Sequence[str]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for index, value in enumerate(values):
        places[value].append(index)
    return places
