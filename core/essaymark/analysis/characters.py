"""Characters as a reader sees them, with the way back to the submitted text."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

_PUNCTUATION = str.maketrans(
    dict.fromkeys("‘’‚‛′´`ʼʹ＇", "'")
    | dict.fromkeys("“”„‟″«»¨", '"')
    | dict.fromkeys("‐‑−", "-")
    | dict.fromkeys("\r\x0b\x0c\x85\u2028", "\n")
    | {"\u2029": "\n\n", "\t": "\t", "\n": "\n"}
)
_UNUSUAL = regex.compile(
    r"""
    (?P<line_end> \r{1,3}\n )
    | (?P<soft_hyphen> \xad (?=[\r\n]) )
    | (?P<garbled> â€[^\x00-\x7f] | [ÃÂ][\xa0-\xbf] )
    | (?P<emoji> \p{Regional_Indicator}{2} | (?![©®™‼⁉]) \p{Extended_Pictographic}
        (?: \p{Emoji_Modifier} | \ufe0f | \u200d \p{Extended_Pictographic} )* )
    | \p{L} \p{M}{1,8}
    | [^\n\x20-\x5f\x61-\x7e]
    """,
    regex.VERBOSE,
)
_INVISIBLE = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}\p{Cs}\u2800--\s]", regex.V1
)
_KEPT_SIGNS = frozenset("™¹²³¼½¾⅓⅔ºª")  # their plain forms would merge with the word before
_LETTERS = regex.compile(r"\p{L}+")
_LATIN = regex.compile(r"\p{Latin}+")
_BEYOND_LATIN_1 = regex.compile(r"[\p{L}--\x00-\xff]", regex.V1)


Edit = tuple[int, int, str]
"""A start, an end, and what takes the place of the characters between them."""


class MappedText(NamedTuple):
    text: str
    starts: Sequence[int]
    """Where each character of `text` begins in the submitted text."""
    ends: Sequence[int]

    @classmethod
    def of(cls, submitted: str) -> "MappedText":
        return cls(submitted, range(len(submitted)), range(1, len(submitted) + 1))

    def edited(self, edits: Iterable[Edit]) -> "MappedText":
        """The edits are in order, and each replaces at least one character."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for start, end, new in edits:
            pieces += self.text[done:start], new
            starts += self.starts[done:start]
            starts += [self.starts[start]] * len(new)
            ends += self.ends[done:start]
            ends += [self.ends[end - 1]] * len(new)
            done = end
        if not pieces:
            return self
        starts += self.starts[done:]
        ends += self.ends[done:]
        return MappedText("".join(pieces) + self.text[done:], starts, ends)

    def place_of(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of the submitted text lies in `text`."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def omission(self, reason: str, start: int, end: int) -> "Omission":
        return Omission(reason, self.starts[start], self.ends[end - 1], self.text[start:end])


class Omission(NamedTuple):
    """Text that was submitted with an essay and is no part of it."""

    reason: str
    start: int
    """In the submitted text."""
    end: int
    text: str
    """Without its markup."""


def read_characters(source: MappedText) -> MappedText:
    """Straighten quotes and line ends, drop what is invisible, and unmask look-alike letters."""
    text = source.text
    if text.isascii() and "`" not in text and text.replace("\n", "").isprintable():
        return source
    seen = source.edited(
        (match.start(), match.end(), _as_seen(match[0], match.lastgroup))
        for match in _UNUSUAL.finditer(text)
    )
    if _BEYOND_LATIN_1.search(seen.text):
        return seen._replace(text=_LETTERS.sub(_in_latin_letters, seen.text))
    return seen


@lru_cache(maxsize=4096)
def _as_seen(characters: str, kind: str | None) -> str:
    if kind == "line_end":
        return "\n"
    if kind == "soft_hyphen":
        return "-"
    if kind == "emoji":
        return characters[0]
    if kind == "garbled":
        # UTF-8 that some earlier program took for Windows-1252.
        characters = characters.encode("cp1252", "ignore").decode("utf-8", "ignore") or '"'
    elif "\x91" <= characters <= "\x97":
        # Windows-1252 quotes and dashes that some earlier program took for Latin-1.
        characters = characters.encode("latin-1").decode("cp1252")
    visible = _INVISIBLE.sub("", characters).translate(_PUNCTUATION)
    plain = unicodedata.normalize("NFKC", visible)
    # A few signs spell out as whole phrases, which would multiply the work.
    return visible if len(plain) > 3 * len(visible) or visible in _KEPT_SIGNS else plain


def _in_latin_letters(match: regex.Match[str]) -> str:
    """Words that are really in another alphabet stay as they are."""
    word = match[0]
    if word.isascii():
        return word
    latin = "".join(map(_look_alike, word))
    return latin if _LATIN.fullmatch(latin) else word


@lru_cache(maxsize=4096)
def _look_alike(letter: str) -> str:
    if letter <= "\xff":
        return letter
    from confusable_homoglyphs.confusables import confusables_data  # slow, and seldom needed

    for alike in (entry["c"] for entry in confusables_data.get(letter, ())):
        if len(alike) == 1 and alike.isascii() and alike.isalpha():
            # Unicode files every upright stroke under "l".
            return "I" if alike == "l" and letter.isupper() else alike
    return letter
