"""Learners' sentences with their errors labelled by token: REALEC and JFLEG."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tests.public_data import shared_data

LEAST_CORRECTORS = 2
"""Of JFLEG's four, who must change a token for it to count as wrong."""

_CLOSES = re.compile(r"[.,;:!?%)\]/-]+|n't|'(?:s|re|ve|ll|d|m)?", re.IGNORECASE)


class Labelled(NamedTuple):
    text: str
    spans: list[tuple[int, int]]
    labels: list[str]
    """Empty for a token that is right."""


def joined(tokens: Iterable[tuple[str, bool, str]]) -> Labelled:
    """From each token's text, whether a space goes before it, and its label."""
    text, spans, labels = "", [], []
    for token, spaced, label in tokens:
        text += " " * (spaced and bool(text)) + token
        spans.append((len(text) - len(token), len(text)))
        labels.append(label)
    return Labelled(text, spans, labels)


def as_written(tokens: Sequence[str], wrong: Sequence[bool]) -> Labelled:
    """Tokens spaced as a writer would have typed them."""
    spaced, quoting, attaches = [], False, False
    for token in tokens:
        closes = quoting if token == '"' else bool(_CLOSES.fullmatch(token))
        spaced.append(not (attaches or closes))
        quoting ^= token == '"'
        attaches = token in ("(", "[", "-", "/", "$") or (token == '"' and quoting)
    return joined(zip(tokens, spaced, ("wrong" * each for each in wrong), strict=True))


def realec(part: str) -> list[Labelled]:
    """A fifth is for `test` and a tenth for `development`; the rest is for `training`."""
    sentences = {}
    for block in (shared_data() / "errors" / "realec.tsv").read_text().strip().split("\n\n"):
        rows = [line.replace('\\"', '"').split("\t") for line in block.split("\n")]
        tokens = [token for token, _ in rows]
        # A fault of the file gives some sentences every token twice, and no labels.
        if tokens[0::2] != tokens[1::2]:
            sentence = as_written(tokens, [label == "i" for _, label in rows])
            tenth = zlib.crc32(sentence.text.lower().encode()) % 10
            if part == ("test" if tenth < 2 else "development" if tenth == 2 else "training"):
                sentences[sentence.text] = sentence
    return list(sentences.values())


def jfleg() -> list[Labelled]:
    sentences = []
    for line in (shared_data() / "errors" / "jfleg.jsonl").read_text().splitlines():
        row = json.loads(line)
        tokens = row["text"].split()
        votes = Counter(i for each in row["corrections"] for i in _changed(tokens, each.split()))
        wrong = [votes[index] >= LEAST_CORRECTORS for index in range(len(tokens))]
        sentences.append(as_written(tokens, wrong))
    return sentences


def _changed(tokens: list[str], corrected: list[str]) -> set[int]:
    """As in REALEC, a missing word counts on the next."""
    edits = SequenceMatcher(None, tokens, corrected, autojunk=False).get_opcodes()
    return {
        min(index, len(tokens) - 1)
        for action, start, stop, _, _ in edits
        if action != "equal"
        for index in range(start, max(stop, start + 1))
    }
