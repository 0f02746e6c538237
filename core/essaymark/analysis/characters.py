"""Characters as a reader sees them, with the way back to the submitted text."""

import unicodedata
from collections.abc import Sequence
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
    \r\n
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


class Reading(NamedTuple):
    text: str
    starts: Sequence[int]
    """Where each character of `text` begins in the submitted text."""
    ends: Sequence[int]


def read_characters(submitted: str) -> Reading:
    """Straighten quotes and line ends, drop what is invisible, and unmask look-alike letters."""
    if submitted.isascii() and "`" not in submitted and submitted.replace("\n", "").isprintable():
        return Reading(submitted, range(len(submitted)), range(1, len(submitted) + 1))
    pieces: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    done = 0
    for match in _UNUSUAL.finditer(submitted):
        start, end = match.span()
        seen = _as_seen(match[0], match.lastgroup)
        pieces += submitted[done:start], seen
        starts += *range(done, start), *[start] * len(seen)
        ends += *range(done + 1, start + 1), *[end] * len(seen)
        done = end
    pieces.append(submitted[done:])
    starts += range(done, len(submitted))
    ends += range(done + 1, len(submitted) + 1)
    text = "".join(pieces)
    if _BEYOND_LATIN_1.search(text):
        text = _LETTERS.sub(_in_latin_letters, text)
    return Reading(text, starts, ends)


@lru_cache(maxsize=4096)
def _as_seen(characters: str, kind: str | None) -> str:
    if characters == "\r\n":
        return "\n"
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
