"""From a text as submitted to the text that is analysed, or shown. Needs no spaCy.

Each step gives back a text that is not in its form untouched, and at almost no cost.
"""

import ast
import html
import html.entities
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from essaymark.analysis.characters import Edit, MappedText, Omission, read_characters
from essaymark.analysis.html_text import is_html, read_html
from essaymark.analysis.layout import unwrapped
from essaymark.analysis.paratext import without_paratext

FEWEST_WORDS_OF_PROSE = 6
# In order of preference.
_TEXT_KEYS = ("text", "insert", "essay", "answer", "response", "content", "body", "html", "value")
# Rich-text editors cut a paragraph into runs, which they list under these keys.
_RUN_LISTS = frozenset({"content", "children"})
_LINE_BREAKS = frozenset({"hardBreak", "hard_break", "linebreak"})

_WRAPPER = re.compile(r"""[\s\ufeff]*+(?P<value>[{\[]\s*+["'{\[}]|"(?=[^"\\\n]*+\\))""")
_STRING = re.compile(r"""("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')(?P<is_key>\s*+:)?""", re.S)
_HEX = "[0-9a-fA-F]"
_ESCAPE = re.compile(
    rf"\\(?:u[dD][89abAB]{_HEX}{{2}}\\u{_HEX}{{4}}|u{_HEX}{{4}}|U000{_HEX}{{5}}|x{_HEX}{{2}}|(.))"
)
_LETTER_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "b": ""}
# What XML exports put round a text, and how workbooks write a carriage return.
_LEFTOVER = re.compile(r"<!\[CDATA\[|\]\]>(?=\s*(?:<|$))|_x000D_")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|(?P<name>[A-Za-z][A-Za-z0-9]{1,31}));")
_ENTITY_AS_WORD = re.compile(r"""\w,? ["'“‘(`]?&#?\w+;[ ,."'”’)`]""")
_ABOUT_ENTITIES = re.compile(r"(?i)\b(?:html|xml|character (?:entit|referenc)|ampersand)")


class Visible(NamedTuple):
    text: MappedText
    hidden: tuple[Omission, ...] = ()
    heading_end: int = 0
    """Where, in the submitted text, a heading that opens it ends."""


class Body(NamedTuple):
    text: MappedText
    """A paragraph on each line."""
    omissions: list[Omission]


def read_text(submitted: str, *, whole: bool = False) -> Body:
    """With `whole`, as for a prompt, the header, title and references stay in."""
    visible = read_markup(submitted)
    text, omissions = read_characters(visible.text), list(visible.hidden)
    if not whole:
        text, paratext = without_paratext(text, visible.heading_end)
        omissions = sorted(omissions + paratext, key=lambda omission: omission.start)
    return Body(unwrapped(text), omissions)


def read_markup(submitted: str) -> Visible:
    """The text that the writer saw, out of the JSON, HTML and entities that it was stored in."""
    text, hidden = _from_json(MappedText.of(submitted))
    # A value may have been encoded twice.
    text, inner = _from_json(text)
    hidden += inner
    if "<![CDATA[" in text.text or "_x000D_" in text.text:
        text = text.edited((at.start(), at.end(), "") for at in _LEFTOVER.finditer(text.text))
    heading_end = 0
    # Some exports escape the tags as well.
    if is_html(text.text) or is_html((text := _unescaped(text)).text):
        text, unseen, heading_end = read_html(text)
        hidden += unseen
    # And some escape twice. An essay about HTML keeps the entities that it speaks of.
    return Visible(_unescaped(text), tuple(hidden), heading_end)


def readable_text(submitted: str, *, hidden: bool = False) -> str:
    """What a person should be shown. With `hidden`, any text that the markup hid comes last."""
    visible = read_markup(submitted)
    unseen = [f"[Hidden in the markup: {part.text}]" for part in visible.hidden if hidden]
    return "\n\n".join([visible.text.text, *unseen])


def _unescaped(source: MappedText) -> MappedText:
    text = source.text
    if "&" not in text or (_ENTITY_AS_WORD.search(text) and _ABOUT_ENTITIES.search(text)):
        return source
    return source.edited(
        (*entity.span(), html.unescape(entity[0]))
        for entity in _ENTITY.finditer(text)
        if not entity["name"] or f"{entity['name']};" in html.entities.html5
    )


class _String(NamedTuple):
    key: str
    start: int
    end: int
    opens_block: bool


def _from_json(source: MappedText) -> tuple[MappedText, list[Omission]]:
    """The essay in a JSON value, and any other prose that the value holds."""
    text = source.text
    opening = _WRAPPER.match(text)
    if not opening or not _is_value(text[opening.start("value") :]):
        return source, []
    strings = list(_strings(text))
    prose = {s for s in strings if len(text[s.start : s.end].split()) >= FEWEST_WORDS_OF_PROSE}
    keys = {string.key for string in prose or strings}
    key = next((key for key in _TEXT_KEYS if key in keys), None)
    if key is None and strings and not prose:
        return source, []
    chosen = [string for string in strings if (string.key == key if key else string in prose)]
    in_runs = key == "insert" or any(f'"{name}"' in text for name in _RUN_LISTS if name != key)
    blocks = iter(string.start for string in strings if string.opens_block)

    def edits() -> Iterator[Edit]:
        done, block = 0, next(blocks, len(text))
        for string in chosen:
            divides = not in_runs or (block <= string.start and key != "insert")
            while block <= string.start:
                block = next(blocks, len(text))
            yield done, string.start, "\n\n" if done and divides else ""
            for escape in _ESCAPE.finditer(text, string.start, string.end):
                yield *escape.span(), _unescaped_character(escape)
            done = string.end
        yield done, len(text), ""

    others = [source.omission("wrapper", s.start, s.end) for s in prose.difference(chosen)]
    return source.edited(edits()), [
        part._replace(text=_ESCAPE.sub(_unescaped_character, part.text)) for part in sorted(others)
    ]


def _is_value(text: str) -> bool:
    # Open edX writes some exports in Python's notation.
    parse = ast.literal_eval if text.startswith(("{'", "[{'")) else json.loads
    try:
        parse(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return False
    return True


def _strings(text: str) -> Iterator[_String]:
    """The values in a valid document, which a parser would give without their places."""
    key, opens_block = "", False
    for match in _STRING.finditer(text):
        content = match[1][1:-1]
        if match["is_key"]:
            key = content.lower()
            opens_block |= key in _RUN_LISTS
        else:
            opens_block |= content in _LINE_BREAKS
            yield _String(key, match.start() + 1, match.end(1) - 1, opens_block)
            opens_block = False


def _unescaped_character(escape: re.Match[str]) -> str:
    if letter := escape[1]:
        return _LETTER_ESCAPES.get(letter, letter)
    # JSON writes an emoji as a pair of halves. A half alone could not be shown or stored.
    units = escape[0].encode().decode("unicode_escape").encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "ignore").replace("\0", "")
