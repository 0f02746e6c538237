"""False alarms on edited prose, and the share of planted errors that are found.

The prose comes from documents that the lexicon never counted. Rules were written against the
`development` half of those; the figures to quote come from the `test` half.
"""

import random
import re
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable

from essaymark.analysis import Analysis
from essaymark.analysis.analyser import Analyser
from essaymark.measure.errors import find_errors
from tests.public_data import documents, shared_data

WORDS_PER_GENRE = 30_000
PARAGRAPH_WORDS = range(40, 400)
PLANTED_PER_KIND = 150
MASKS = {"PERSON": "@PERSON1", "GPE": "@LOCATION1", "ORG": "@ORGANIZATION1"}


def swap(pairs: str) -> tuple[str, Callable[[re.Match], str]]:
    wrong = dict(pair.split(">") for pair in pairs.split())
    return rf"\b(?:{'|'.join(wrong)})\b", lambda match: wrong[match[0]]


PLANTED = {
    "spelling": (r"\b([a-z]{3})([a-z])(?!\2)([a-z])([a-z]{2,})\b", lambda m: m.expand(r"\1\3\2\4")),
    "agreement": swap("is>are are>is has>have were>was does>do"),
    "verb_form": (r"\b(?:can|will|should|must) (?:make|take|help|use|get)\b", lambda m: m[0] + "s"),
    "article": swap("an>a"),
    "confused_word": swap("their>there there>their than>then too>to whether>weather lose>loose"),
    "capital": (r"(?<=[a-z]{4}\. )[A-Z](?=[a-z])", lambda m: m[0].lower()),
    "punctuation": (r"(?<=[a-z]{2}), (?=[a-z]{2})", lambda m: ","),
    "run_on": (r"(?<=[a-z])\. (It|They|He|She|We)\b", lambda m: ", " + m[1].lower()),
    "fragment": (r",? (because|although)(?= [a-z ]{15,80}\.)", lambda m: ". " + m[1].title()),
}


def edited_paragraphs(half: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for genre, text in documents(shared_data() / "corpus", held_out=True):
        for paragraph in text.splitlines():
            in_test = zlib.crc32(paragraph.encode()) % 2 == 0
            if in_test == (half == "test") and len(paragraph.split()) in PARAGRAPH_WORDS:
                found[genre].append(paragraph)
    sample = defaultdict(list)
    for genre, paragraphs in found.items():
        random.Random(0).shuffle(paragraphs)
        words = 0
        while paragraphs and words < WORDS_PER_GENRE:
            sample[genre].append(paragraphs.pop())
            words += len(sample[genre][-1].split())
    return sample


def masked(analysis: Analysis) -> str:
    text = analysis.text
    for start, stop, label in reversed(analysis.entities):
        if label in MASKS:
            text = text[: analysis.starts[start]] + MASKS[label] + text[analysis.ends[stop - 1] :]
    return text


def report_false_alarms(name: str, analyses: list[Analysis]) -> None:
    codes = Counter(error.code for analysis in analyses for error in find_errors(analysis))
    words = sum(len(analysis.word_indices) for analysis in analyses)
    commonest = ", ".join(f"{code} {count}" for code, count in codes.most_common(4))
    print(f"| {name} | {words:,} | {1000 * codes.total() / words:.2f} | {commonest} |")


def found_share(analyser: Analyser, paragraphs: list[str], kind: str) -> tuple[int, float]:
    pattern, spoil = PLANTED[kind]
    matches = list(filter(None, (re.search(pattern, text) for text in paragraphs)))
    matches = matches[:PLANTED_PER_KIND]
    texts = [m.string[: m.start()] + spoil(m) + m.string[m.end() :] for m in matches]
    found = sum(
        any(
            error.code == kind and error.start <= match.end() + 1 and match.start() <= error.end
            for error in find_errors(analysis)
        )
        for match, analysis in zip(matches, analyser.analyse(texts), strict=True)
    )
    return len(matches), found / len(matches)


def main(half: str = "test") -> None:
    analyser = Analyser()
    sample = edited_paragraphs(half)
    print("| Prose | Words | Alarms per 1,000 words | Commonest |\n|---|---|---|---|")
    everything = []
    for genre, paragraphs in sample.items():
        analyses = analyser.analyse(paragraphs)
        report_false_alarms(genre, analyses)
        everything += analyses
    report_false_alarms("all", everything)
    report_false_alarms("all, names masked", analyser.analyse(list(map(masked, everything))))

    paragraphs = [analysis.text for analysis in everything]
    random.Random(0).shuffle(paragraphs)
    print("\n| Planted error | Cases | Found |\n|---|---|---|")
    for kind in PLANTED:
        cases, share = found_share(analyser, paragraphs, kind)
        print(f"| {kind} | {cases} | {share:.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
