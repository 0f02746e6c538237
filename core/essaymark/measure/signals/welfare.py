"""Wording that suggests the writer is being abused or means to harm themselves.

This is a net for plain first-person disclosures. It misses cases, and replaces no screening.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon.lists import read_lines
from essaymark.measure.matching import TrigramIndex, words_of
from essaymark.measure.material import Material
from essaymark.measure.own_text import span_of
from essaymark.records.results import Advisory, Span

MESSAGE = "The writer may be disclosing abuse or thoughts of self-harm. Have a person read it soon."


def welfare(analysis: Analysis, material: Material) -> Advisory | None:
    """What was left out of the score is read too: a title may be where the writer says it."""
    spans = [
        Span(part.start, part.end)
        for part, paragraphs in analysis.left_out.items()
        if any(_discloses(words, material) for words in _sentences(paragraphs))
    ]
    if not _rules()[0].isdisjoint(analysis.lower):
        spans += [
            span_of(analysis, sentence.start, sentence.stop)
            for sentence in analysis.sentences
            if _discloses(analysis.lower[sentence.start : sentence.stop], material)
        ]
    return Advisory("welfare", MESSAGE, tuple(spans)) if spans else None


def _sentences(paragraphs: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    for words in paragraphs:
        for is_stop, sentence in groupby(words, {".", "!", "?"}.__contains__):
            if not is_stop:
                yield [word.lower() for word in sentence]


def _discloses(words: Sequence[str], material: Material) -> bool:
    cues, disclosure = _rules()
    if cues.isdisjoint(words) or not disclosure.search(" ".join(words).replace("'", "")):
        return False
    runs = TrigramIndex.of(words_of(" ".join(words))).places
    return not runs or not runs.keys() <= material.passage.places.keys()


@cache
def _rules() -> tuple[frozenset[str], re.Pattern[str]]:
    names: dict[str, str] = {}
    patterns = []
    for line in read_lines(__package__, "welfare.txt"):
        name, is_definition, body = line.rpartition(" = ")
        expanded = re.sub("[A-Z]{2,}", lambda match: f"(?:{names[match[0]]})", body)
        if is_definition:
            names[name] = "|".join(filter(None, (names.get(name), expanded)))
        else:
            patterns.append(expanded)
    return frozenset(names["CUES"].split("|")), re.compile(rf"\b(?:{'|'.join(patterns)})\b")
