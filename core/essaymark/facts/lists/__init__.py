"""The word lists of the fact checker."""

import tomllib
from importlib.resources import files
from typing import Any


def read_table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(name).read_text(encoding="utf-8"))


WORDS: dict[str, frozenset[str]] = {
    kind: frozenset(words.split()) for kind, words in read_table("words.toml").items()
}
"""Lower-case words by kind; words.toml says what each kind is for."""
