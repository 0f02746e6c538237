"""Wording that suggests the writer is being abused or means to harm themselves.

This is a net for plain first-person disclosures. It misses cases, and replaces no screening.
"""

import re
from functools import cache

from essaymark.analysis import Analysis
from essaymark.lexicon.lists import read_lines
from essaymark.measure.matching import Indexed, words_of
from essaymark.measure.material import Material
from essaymark.measure.stretches import span_of
from essaymark.results import Advisory

MESSAGE = "The writer may be disclosing abuse or thoughts of self-harm. Have a person read it soon."


def welfare(analysis: Analysis, material: Material) -> Advisory | None:
    cues, disclosure = _rules()
    if cues.isdisjoint(analysis.lower):
        return None
    spans = []
    for sentence in analysis.sentences:
        if cues.isdisjoint(analysis.lower[sentence.start : sentence.stop]):
            continue
        tokens = [
            token.replace("'", "") for token in analysis.lower[sentence.start : sentence.stop]
        ]
        if disclosure.search(" ".join(tokens)) and not _is_from_passage(
            analysis, sentence, material
        ):
            spans.append(span_of(analysis, sentence.start, sentence.stop))
    return Advisory("welfare", MESSAGE, tuple(spans)) if spans else None


def _is_from_passage(analysis: Analysis, sentence: range, material: Material) -> bool:
    runs = Indexed.of(words_of(" ".join(analysis.lower[sentence.start : sentence.stop]))).places
    return bool(runs) and runs.keys() <= material.passage.places.keys()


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
