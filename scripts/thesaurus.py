"""Makes the fact checker's thesaurus from WordNet 3.0: `python -m scripts.thesaurus DICT_FOLDER`.

A line is a stem, the stems that it bears out, and its opposites. Only a word's usual senses count.
"""

import gzip
import sys
from collections import defaultdict
from pathlib import Path

from essaymark.analysis.lexicon import frequency
from essaymark.analysis.lexicon.stems import stem
from essaymark.facts import lists

PARTS = {"n": "noun", "v": "verb", "a": "adj", "s": "adj", "r": "adv"}
USUAL_SENSES = {"noun": 2, "verb": 3, "adj": 2, "adv": 1}
RAREST = 2.8
"""On the Zipf scale."""

Key = tuple[str, str]
"""A part of speech and a synset's offset."""


class WordNet:
    def __init__(self, folder: Path) -> None:
        self.words: dict[Key, list[str]] = {}
        self.links: dict[Key, list[tuple[str, Key, int, int]]] = {}
        self.senses: dict[str, list[Key]] = defaultdict(list)
        for part, usual in USUAL_SENSES.items():
            for fields in self._records(folder / f"index.{part}"):
                offsets = fields[-int(fields[2]) :][:usual]
                self.senses[fields[0]] += [(part, offset) for offset in offsets]
            for fields in self._records(folder / f"data.{part}"):
                end, key = 4 + 2 * int(fields[3], 16), (part, fields[0])
                self.words[key] = [word.partition("(")[0] for word in fields[4:end:2]]
                links = (fields[end + 1 + 4 * n :][:4] for n in range(int(fields[end])))
                self.links[key] = [
                    (kind, (PARTS[tag], offset), int(ends[:2], 16), int(ends[2:], 16))
                    for kind, offset, tag, ends in links
                ]

    @staticmethod
    def _records(path: Path) -> list[list[str]]:
        return [line.split() for line in path.read_text().splitlines() if line[0] != " "]

    def linked(self, keys: list[Key], kind: str) -> list[Key]:
        return [other for key in keys for link, other, *_ in self.links[key] if link == kind]

    def usual_words(self, keys: list[Key]) -> set[str]:
        return {w for key in keys for w in self.words[key] if key in self.senses.get(w, ())}

    def borne_out(self, word: str, key: Key) -> set[str]:
        """Synonyms, what it is a kind of, adjectives of like meaning, and derived words."""
        broader = self.linked([key], "@") if key == self.senses[word][0] else []
        broader += self.linked(broader, "@") if key[0] == "noun" else []
        alike = self.linked([key], "&")
        derived = {
            self.words[other][target - 1]
            for kind, other, source, target in self.links[key]
            if kind in "+\\" and source and self.words[key][source - 1] == word
        }
        return self.usual_words([key, *broader, *alike]) | derived

    def opposites(self, key: Key) -> set[str]:
        """Antonyms, and for an adjective those of the adjective that it resembles."""
        if against := self.linked([key], "!"):
            return self.usual_words(against + self.linked(against, "&"))
        return self.usual_words(self.linked(self.linked([key], "&")[:1], "!"))


def stems(words: set[str]) -> set[str]:
    return {stem(word) for word in words if word.isalpha() and frequency(word) >= RAREST}


if __name__ == "__main__":
    wordnet = WordNet(Path(sys.argv[1]))
    implied, opposed = defaultdict(set), defaultdict(set)
    for word, keys in wordnet.senses.items():
        for own in stems({word}):
            for key in (key for key in keys if word in wordnet.words[key]):
                implied[own] |= stems(wordnet.borne_out(word, key)) - {own}
                for other in stems(wordnet.opposites(key)) - {own}:
                    opposed[own].add(other)
                    opposed[other].add(own)
    lines = (
        "\t".join([own, *(" ".join(sorted(each)) for each in (same - against, against - same))])
        for own, same in sorted(implied.items())
        if same | (against := opposed[own])
    )
    content = gzip.compress("\n".join(lines).encode(), mtime=0)
    Path(lists.__file__).with_name("thesaurus.txt.gz").write_bytes(content)
