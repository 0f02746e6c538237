"""Chooses the text that the starter's extractions come from: more of an article, the more vital.

python -m scripts.starter_facts_corpus CORPUS_FOLDER openings.jsonl
essaymark knowledge build openings.jsonl --only facts --out PACK
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from essaymark.knowledge.corpus import Document, read_documents

VITAL_WORDS = {"wiki-vital3": 1200, "wiki-vital4": 420, "wiki-vital5": 100}
OTHER_WORDS = {"wiki-other": 1, "wiki-simple": 100}
"""These are taken only if the title is a vital one, or enough vital articles mention it."""
MIN_MENTIONS = 6
NOT_ARTICLES = ("Wikipedia:", "Template:", "Category:", "Help:", "List of ")

_NAME = re.compile(r"(?<![.!?] )\b[A-Z][\w-]*(?: (?:(?:of|the|and|a|de) )*[A-Z][\w-]*)*")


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


if __name__ == "__main__":
    with Path(sys.argv[2]).open("w", encoding="utf-8") as lines:
        for document in openings(Path(sys.argv[1])):
            print(json.dumps(document._asdict()), file=lines)
