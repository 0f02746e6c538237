"""From a text as submitted to the text that is analysed, or shown. Needs no spaCy.

Each step gives back a text that is not in its form untouched, and at almost no cost.
"""

import ast
import html
import html.entities
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from essaymark.analysis.characters import Edit, MappedText, Omission, read_characters
from essaymark.analysis.html_text import is_html, read_html
from essaymark.analysis.layout import unwrapped
from essaymark.analysis.paratext import without_note_marks, without_paratext

FEWEST_WORDS_OF_PROSE = 6
_ANSWER_KEYS = ("essay", "answer", "response")
# In order of preference.
_TEXT_KEYS = ("text", "insert", *_ANSWER_KEYS, "content", "body", "html", "value")
_NOT_THE_WRITERS = re.compile("prompt|question|instruction|passage|stimulus|rubric|feedback")
LEAST_SHARE_OF_LONGEST = 1 / 3
"""A preferred key with less text than this, beside the fullest, holds something else."""
# Rich-text editors cut a paragraph into runs, which they list under these keys.
_RUN_LISTS = frozenset({"content", "children"})
_LINE_BREAKS = frozenset({"hardBreak", "hard_break", "linebreak"})

_WRAPPER = re.compile(
    r"""[\s\ufeff]*+(?P<value>[{\[]\s*+(?:["'{\[}]|u')|"(?=<[A-Za-z]|[^"\\\n]*+\\))"""
)
_PYTHON_NOTATION = re.compile(r"[\[{]++u?'")
_TOKEN = re.compile(
    r"""("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')(?P<is_key>\s*+:)?|[\[\]{}]""", re.S
)
# Database dumps, and values cut out of JSON, keep their escapes.
_LEFT_ESCAPED = re.compile(r"""[.!?,>]["']? ?(?:(?:\\r)?\\n)++(?:\\t| )*+[A-Z<]|\\u003[cC]/""")
_LEFT_ESCAPE = re.compile(r"""\\[nrtu"'/\\]""")
_HEX = "[0-9a-fA-F]"
_ESCAPE = re.compile(
    rf"\\(?:u[dD][89abAB]{_HEX}{{2}}\\u{_HEX}{{4}}|u{_HEX}{{4}}|U000{_HEX}{{5}}|x{_HEX}{{2}}|(.))"
)
_LETTER_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "b": ""}
# What XML exports put round a text, and how workbooks write a carriage return.
_LEFTOVER = re.compile(r"<!\[CDATA\[|\]\]>(?=\s*(?:<|$))|_x000D_")
_ENTITY = re.compile(
    r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|(?P<name>[A-Za-z][A-Za-z0-9]{1,31}));|&nbsp"
)
_WHOLLY_HTML = re.compile(r"(?is)\s*+<(?:p|div|h[1-6])\b.*</(?:p|div)>\s*+")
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
    text, omissions = read_characters(without_note_marks(visible.text)), list(visible.hidden)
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
    if "\\" in text.text and "\n" not in text.text.strip() and _LEFT_ESCAPED.search(text.text):
        text = text.edited(
            (*escape.span(), _unescaped_character(escape))
            for escape in _ESCAPE.finditer(text.text)
            if _LEFT_ESCAPE.match(escape[0])
        )
    heading_end = 0
    # Some exports escape the tags as well.
    if is_html(text.text) or is_html((text := _unescaped(text)).text):
        text, unseen, heading_end = read_html(text)
        hidden += unseen
    # And some escape twice. An essay about HTML keeps the entities that it speaks of.
    text = _unescaped(text)
    # Or they wrap the escaped essay in tags of their own.
    if _WHOLLY_HTML.fullmatch(text.text) and is_html(text.text):
        text, unseen, heading_end = read_html(text)
        hidden += unseen
    return Visible(text, tuple(hidden), heading_end)


def readable_text(submitted: str, *, hidden: bool = False) -> str:
    """What a person should be shown. With `hidden`, any text that the markup hid comes last."""
    visible = read_markup(submitted)
    unseen = [f"[Hidden in the markup: {part.text}]" for part in visible.hidden if hidden]
    return "\n\n".join([visible.text.text, *unseen])


def _unescaped(source: MappedText) -> MappedText:
    text = source.text
    if not _ENTITY.search(text) or (_ENTITY_AS_WORD.search(text) and _ABOUT_ENTITIES.search(text)):
        return source
    return source.edited(
        (*entity.span(), html.unescape(entity[0]))
        for entity in _ENTITY.finditer(text)
        if not entity["name"] or f"{entity['name']};" in html.entities.html5
    )


class _Place(NamedTuple):
    """Where a value stands in a JSON document."""

    key: str = ""
    run_lists: tuple[int, ...] = ()
    """Where each list of runs around it starts, from the outermost."""
    is_writers: bool = True
    """False within the question, for instance."""


class _String(NamedTuple):
    start: int
    end: int
    place: _Place
    line: int
    """How many line breaks stand before it as nodes of their own."""


def _from_json(source: MappedText) -> tuple[MappedText, list[Omission]]:
    """The essay in a JSON value, and any other prose that the value holds."""
    text = source.text
    opening = _WRAPPER.match(text)
    if not opening or not _is_value(text[opening.start("value") :]):
        return source, []
    strings = list(_strings(text))
    prose = [s for s in strings if len(text[s.start : s.end].split()) >= FEWEST_WORDS_OF_PROSE]
    chosen = _essay_strings(strings, prose)
    if strings and not (chosen or prose or any(string.place.run_lists for string in strings)):
        return source, []

    def edits() -> Iterator[Edit]:
        done, before = 0, None
        for string, paragraph in zip(chosen, _paragraphs(chosen), strict=True):
            yield done, string.start, "\n\n" if done and paragraph != before else ""
            for escape in _ESCAPE.finditer(text, string.start, string.end):
                yield *escape.span(), _unescaped_character(escape)
            done, before = string.end, paragraph
        yield done, len(text), ""

    others = [source.omission("wrapper", s.start, s.end) for s in sorted({*prose} - {*chosen})]
    return source.edited(edits()), [
        part._replace(text=_ESCAPE.sub(_unescaped_character, part.text)) for part in others
    ]


def _essay_strings(strings: Sequence[_String], prose: Sequence[_String]) -> list[_String]:
    own = [string for string in strings if string.place.is_writers]
    own_prose = [string for string in prose if string.place.is_writers]
    if not own_prose and not any(string.place.key in _TEXT_KEYS for string in own):
        # With no answer beside it, the text under `question_1` is the answer.
        own, own_prose = list(strings), list(prose)
    sizes: Counter[str] = Counter()
    for string in own_prose or own:
        sizes[string.place.key] += string.end - string.start
    least = LEAST_SHARE_OF_LONGEST * max(sizes[key] for key in _TEXT_KEYS)
    key = next((key for key in _TEXT_KEYS if key in sizes and sizes[key] >= least), None)
    return [string for string in own if string.place.key == key] if key else own_prose


def _paragraphs(strings: Sequence[_String]) -> Iterator[object]:
    """A mark for each string, which the runs of one paragraph share."""
    holding_text = {string.place.run_lists[-1:] for string in strings}

    @cache
    def outermost(run_lists: tuple[int, ...]) -> int:
        """A link lists its own runs, among those of its paragraph."""
        return next(start for start in run_lists if (start,) in holding_text)

    for string in strings:
        key, run_lists, _ = string.place
        if key == "insert":  # Quill writes its own line breaks.
            yield key
        elif run_lists and key not in _RUN_LISTS:
            yield outermost(run_lists), string.line
        else:
            yield string.start


def _is_value(text: str) -> bool:
    # Open edX writes some exports in Python's notation.
    parse = ast.literal_eval if _PYTHON_NOTATION.match(text) else json.loads
    try:
        parse(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return False
    return True


def _strings(text: str) -> Iterator[_String]:
    """The values in a valid document, which a parser would give without their places."""
    place, line = _Place(), 0
    around = [place]
    for token in _TOKEN.finditer(text):
        if token[0] in "[{":
            if token[0] == "[" and place.key in _RUN_LISTS:
                place = place._replace(run_lists=(*place.run_lists, token.start()))
            around.append(place)
        elif token[0] in "]}":
            del around[max(len(around) - 1, 1) :]
            place = around[-1]
        elif token["is_key"]:
            key, parent = token[1][1:-1].lower(), around[-1]
            is_writers = key in _ANSWER_KEYS or (
                parent.is_writers and not _NOT_THE_WRITERS.match(key)
            )
            place = _Place(key, parent.run_lists, is_writers)
        else:
            line += token[1][1:-1] in _LINE_BREAKS
            yield _String(token.start() + 1, token.end(1) - 1, place, line)


def _unescaped_character(escape: re.Match[str]) -> str:
    if letter := escape[1]:
        return _LETTER_ESCAPES.get(letter, letter)
    # JSON writes an emoji as a pair of halves. A half alone could not be shown or stored.
    units = escape[0].encode().decode("unicode_escape").encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "ignore").replace("\0", "")
