"""Gives each of the starter's triples its sentence: `python -m scripts.starter_facts CORPUS`.

The triples themselves are kept as 0.1.0 extracted them, since released models count their matches.
They came from the openings of articles: more of an article, the more vital.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from essaymark.facts import EXTRACTIONS_FILE, Extractions
from essaymark.facts.extraction.articles import life_span, with_asides, without_asides
from essaymark.facts.repository.file import write_extractions
from essaymark.facts.repository.rows import TripleRow, clean_row
from essaymark.knowledge import STARTER
from essaymark.knowledge.corpus import Document, read_documents
from essaymark.system.atomic import replacing

VITAL_WORDS = {"wiki-vital3": 1200, "wiki-vital4": 420, "wiki-vital5": 100}
OTHER_WORDS = {"wiki-other": 1, "wiki-simple": 100}
"""These are taken only if the title is a vital one, or enough vital articles mention it."""
MIN_MENTIONS = 6
NOT_ARTICLES = ("Wikipedia:", "Template:", "Category:", "Help:", "List of ")

_NAME = re.compile(r"(?<![.!?] )\b[A-Z][\w-]*(?: (?:(?:of|the|and|a|de) )*[A-Z][\w-]*)*")
_ABBREVIATIONS = "Mr Mrs Ms Dr St Jr Sr Mt Ft No Co Inc Ltd Bros Gen Lt Col Rev Prof Op vs ca v c"
_SENTENCE_END = re.compile(
    r"(?=[.!?])"
    + "".join(rf"(?<!\b{word})" for word in ("[A-Z]", *_ABBREVIATIONS.split()))
    + r"""([.!?]["'”’]?) +(?=["“]?[A-Z0-9À-Þ])"""
)
_WORD = re.compile(r"\w+")


def opening(text: str, words: int) -> Iterator[str]:
    """Whole paragraphs, until there are this many words."""
    for paragraph in text.splitlines():
        yield paragraph
        if (words := words - len(paragraph.split())) <= 0:
            return


def openings(corpus: Path) -> Iterator[Document]:
    mentions: Counter[str] = Counter()
    for level, words in (VITAL_WORDS | OTHER_WORDS).items():
        for title, text in read_documents(sorted(corpus.glob(f"{level}-*"))):
            name = title.removeprefix("The ")
            if level in VITAL_WORDS:
                mentions.update({found.removeprefix("The ") for found in _NAME.findall(text)})
                mentions[name] += MIN_MENTIONS
            if mentions[name] >= MIN_MENTIONS and not title.startswith(NOT_ARTICLES):
                yield Document(title, "\n".join(opening(text, words)))


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def with_sentences(rows: list[TripleRow], texts: list[str]) -> Iterator[TripleRow]:
    """Of an article's sentences that hold a row's arguments, the one with most of its predicate."""
    cut = (_SENTENCE_END.sub("\\1\n", without_asides(text)).splitlines() for text in texts)
    sentences, dated = [], {}
    for text, lines in zip(texts, cut, strict=True):
        sentences += [(line, words_in(line)) for line in lines]
        for date in life_span(first := text.partition("\n")[0]):
            dated.setdefault(date, with_asides(lines[0] if lines else "", first))
    for row in rows:
        arguments = words_in(f"{row.subject} {row.value}")
        needed, predicate = arguments - words_in(row.source) - {"s"}, words_in(row.predicate)
        found = [
            (len(predicate & words), len(arguments & words), -number, sentence)
            for number, (sentence, words) in enumerate(sentences)
            if needed <= words
        ]
        sentence = max(found)[-1] if found else ""
        if row.is_from_own_article and row.predicate[:-3] in ("was born", "died", "began", "ended"):
            sentence = dated.get(row.value, sentence)
        yield clean_row(*row[:5], sentence) or row


if __name__ == "__main__":
    texts, by_source = defaultdict(list), defaultdict(list)
    for title, text in openings(Path(sys.argv[1])):
        texts[title].append(text)
    for row in Extractions.open(path := STARTER / EXTRACTIONS_FILE):
        by_source[row.source].append(row)
    rows = sorted(r for title, own in by_source.items() for r in with_sentences(own, texts[title]))
    with replacing(path) as temporary, temporary.open("wb") as file:
        version = write_extractions(rows, file, level=19)
    print(f"{sum(bool(row.sentence) for row in rows):,} of {len(rows):,} have one; {version}")
