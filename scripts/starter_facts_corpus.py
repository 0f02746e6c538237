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
    "wiki-vital3": 700,
    "wiki-vital4": 350,
    "wiki-vital5": 150,
    "wiki-other": 1,
    "wiki-simple": 100,
}
"""An article in Simple English is taken only if its title is at one of the levels above it."""
NOT_ARTICLES = ("Wikipedia:", "Template:", "Category:", "Help:", "List of ")


def opening(text: str, words: int) -> Iterator[str]:
    """Whole paragraphs, until there are this many words."""
    for paragraph in text.splitlines():
        yield paragraph
        if (words := words - len(paragraph.split())) <= 0:
            return


def main(corpus: Path, out: Path) -> None:
    titles: set[str] = set()
    with out.open("w", encoding="utf-8") as lines:
        for level, words in OPENING_WORDS.items():
            for title, text in read_documents(sorted(corpus.glob(f"{level}-*"))):
                is_minor = level == "wiki-simple" and title not in titles
                if not is_minor and not title.startswith(NOT_ARTICLES):
                    titles.add(title)
                    article = {"title": title, "text": "\n".join(opening(text, words))}
                    print(json.dumps(article), file=lines)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
