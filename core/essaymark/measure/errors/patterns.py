"""Errors that a short run of words and tags gives away. patterns.txt explains the notation."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from operator import itemgetter

from essaymark.analysis.lexicon.lists import read_lines
from essaymark.measure.errors.tokens import Tokens
from essaymark.records.results import WritingError

# Python unpacks plain tuples faster than named ones.
_Slot = tuple[int, frozenset[str], bool]
"""An offset, its words and tags, and whether those are excluded."""
_Pattern = tuple[str, str, int, tuple[_Slot, ...]]
"""A code, a message, how many tokens are marked, and the slots beside the first of those."""


def listed_errors(tokens: Tokens) -> Iterator[WritingError]:
    lower, tags, patterns = tokens.lower, tokens.tags, _patterns()
    for index in tokens.with_word(patterns.keys()):
        for code, message, marked, slots in patterns[lower[index]]:
            for offset, choices, excluded in slots:
                place = index + offset
                if (lower[place] in choices or tags[place] in choices) is excluded:
                    break
            else:
                yield tokens.error(code, message, index, index + marked - 1)
                break


@cache
def _patterns() -> dict[str, list[_Pattern]]:
    by_word = defaultdict(list)
    classes = {"START": frozenset({"", ".", "!", "?"})}
    code = ""
    for line in read_lines(__package__, "patterns.txt"):
        if line.startswith("["):
            code = line.strip("[]")
        elif " = " in line:
            name, members = line.split(" = ")
            classes[name] = frozenset(members.split())
        else:
            notation, advice = line.split(" -> ")
            message = advice if advice.endswith(".") else f'Write "{advice}".'
            words, marked, slots = _parse(notation.split(), classes)
            for word in words:
                by_word[word].append((code, message, marked, slots))
    return dict(by_word)


def _parse(
    parts: list[str], classes: dict[str, frozenset[str]]
) -> tuple[frozenset[str], int, tuple[_Slot, ...]]:
    first = next(i for i, part in enumerate(parts) if part.startswith("{"))
    last = next(i for i, part in enumerate(parts) if part.endswith("}"))
    slots = []
    for position, part in enumerate(parts):
        names = part.strip("{}").removeprefix("~").split("|")
        choices = frozenset(choice for name in names for choice in classes.get(name, [name]))
        slots.append((position - first, choices, part.startswith("~")))
    _, words, _ = slots.pop(first)
    return words, last - first + 1, tuple(sorted(slots, key=itemgetter(2)))
