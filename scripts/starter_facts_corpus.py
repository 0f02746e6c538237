"""Choose the text that the starter's extractions come from: more of an article, the more vital.

python scripts/starter_facts_corpus.py CORPUS_FOLDER openings.jsonl
essaymark knowledge build openings.jsonl --only facts --out PACK
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from essaymark.knowledge.corpus import read_documents

OPENING_WORDS = {
    "wiki-vital3": 900,
    "wiki-vital4": 350,
    "wiki-vital5": 200,
    "wiki-simple": 60,
    "wiki-other": 60,
}
NOT_ARTICLES = ("Wikipedia:", "Template:", "Category:", "Help:", "List of ")


def opening(text: str, words: int) -> Iterator[str]:
    """Whole paragraphs, until there are this many words."""
    for paragraph in text.splitlines():
        yield paragraph
        if (words := words - len(paragraph.split())) <= 0:
            return


def main(corpus: Path, out: Path) -> None:
    with out.open("w", encoding="utf-8") as lines:
        for level, words in OPENING_WORDS.items():
            for title, text in read_documents(sorted(corpus.glob(f"{level}-*"))):
                if not title.startswith(NOT_ARTICLES):
                    article = {"title": title, "text": "\n".join(opening(text, words))}
                    print(json.dumps(article), file=lines)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
