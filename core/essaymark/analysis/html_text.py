"""Whether a text is HTML, and the text that a browser shows of it."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from math import inf
from typing import NamedTuple

import turbohtml
from tinycss2.color4 import Color, parse_color
from turbohtml import Element, Node, TokenType
from turbohtml.cssom import ComputedStyle, computed_style

from essaymark.analysis.characters import Edit, MappedText, Omission
from essaymark.analysis.layout import LONGEST_WRAPPED_LINE

MAX_STYLE_TESTS = 10_000_000
"""Style rules, times elements, times their depth. Markup that needs more is read as written."""
SMALLEST_LEGIBLE_SIZE = {"px": 3.0, "pt": 2.5, "em": 0.2, "rem": 0.2, "%": 20.0, "": 0.1}
FAINTEST_LEGIBLE_OPACITY = 0.1
OFF_SCREEN = -999
MOST_BREAKS = 8
LEAST_CONTRAST = 0.025
"""Colours that differ by less in each of red, green and blue look the same."""

_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
# How many line breaks part an element from the text around it.
_BREAKS = (
    dict.fromkeys(("div", "li", "dt", "dd", "tr", "td", "th", "caption", "figcaption"), 1)
    | dict.fromkeys(("p", "pre", "blockquote", "ul", "ol", "dl", "table", "hr", "figure"), 2)
    | dict.fromkeys(("article", "section", "header", "footer", "main", "aside", "nav"), 2)
    | dict.fromkeys(("address", "center", "details", "summary", "textarea", *_HEADINGS), 2)
)
_NO_TEXT = frozenset(
    {"head", "title", "style", "script", "xml", "iframe", "select", "annotation", "desc"}
    | {"video", "audio", "canvas", "object"}
)
# The platform's own style sheet, which is not exported, hides these.
_FOR_SCREEN_READERS = ".screenreader-only, .sr-only, .visually-hidden, .accesshide"
# Froala's credit, and the marks of footnotes from LibreOffice, Word and Google Docs.
_EDITORS_OWN = "[data-f-id=pbf], a.sdfootnoteanc, a[href^='#_ftn'], a[href^='#ftnt']"
_NEVER_SHOWN = frozenset({"template", "noscript", "del"})
_NEED_NO_END_TAG = frozenset({"br", "p", "hr", "wbr"})
_INLINE = frozenset({"a", "b", "i", "u", "em", "strong", "span", "font", "sub", "sup", "o:p"})
_KNOWN = _BREAKS.keys() | _NEED_NO_END_TAG | _INLINE | {"html", "head", "body", "meta"}

_TAG = re.compile(
    r"""<(?P<closes>/?)(?P<name>[A-Za-z][\w:-]*+)
    (?: (?P<bare> \s*+/?> ) | (?P<attribute> (?:\s++[\w:-]++){1,4}+ \s*+= ) | \s[^<>]*+> )""",
    re.VERBOSE,
)
_OPENS_WITH_TAG = re.compile(r"[\s\ufeff]*+<(?:(?P<declaration>!--|!doctype|\?xml)|[a-z])", re.I)
_BRACKET = re.compile(r"<(?!!\[|!doctype|\?xml)", re.I)
_ABOUT_HTML = re.compile(r"(?i)(?<![<\w/.=:-])(?:html5?|xml|markup|tags?|elements?)\b(?![>:=/-])")
_IN_SENTENCE = re.compile(r"""(?:[\w,:;>] | ?["'“‘(`])$""")
_BEFORE_NAME = re.compile(r"""(?i)\b(?:the|an?|use|using|type|write|like) ["'“‘(`]?$""")
_AS_WORD = re.compile(r"""["'”’)`]?(?: [a-z]|[,.;:])""")
_SPACE = " \t\r\n\f\ufeff"
_ONE_LINE = str.maketrans("\r\n\ufeff\0", "    ")
_SUPERSCRIPT = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SPACES = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")
_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_PLACE = re.compile(r"(?P<space>[ \t\r\n\f]+)|(?P<number>[0-9]+);")
_LENGTH = re.compile(r"(-?[0-9]*\.?[0-9]+)([a-z%]*)")
_BACKGROUND = re.compile(r"(?i)\bbackground\s*:")
_DISPLAY = re.compile(r"(?<![\w-])display:\s*(?:(?P<block>block)|inline\s*(?:;|$))")
_WORD_BULLET = re.compile(r"mso-list:\s*ignore")
_HIDING = re.compile(
    r"mso-(?:hide:\s*all|element:\s*comment-list|special-character:\s*comm)"
    r"|clip:\s*rect\((?:\s*[01](?:px)?[, )]){4}|font:\s*0(?:px)?[/ ]"
)

Colour = tuple[float, ...]
"""Red, green, blue and opacity, from 0 to 1."""
_CLEAR: Colour = (0, 0, 0, 0)


def is_html(text: str) -> bool:
    """False for `a < b`, and for an essay that speaks of tags rather than uses them."""
    if "<" not in text:
        return False
    opening = _OPENS_WITH_TAG.match(text)
    if opening and opening["declaration"]:
        return True
    tags = list(_tags(text))
    closed = {tag["name"].lower() for tag in tags if tag["closes"]}
    starts = [tag for tag in tags if not tag["closes"]]
    opens = bool(opening and starts and starts[0].start() < opening.end())
    if opens and (text.rstrip().endswith(">") or not _AS_WORD.match(text, starts[0].end())):
        return True
    if any(_is_named(text, tag) for tag in starts if tag["name"].lower() not in closed):
        return False
    if subject := _ABOUT_HTML.search(text):
        names_html = opens or subject[0].lower().startswith(("html", "xml")) or "HTML" in text
        for tag in starts:
            in_sentence = opens or _IN_SENTENCE.search(text, max(tag.start() - 2, 0), tag.start())
            if in_sentence and (names_html or _AS_WORD.match(text, tag.end())):
                return False
    names = {tag["name"].lower() for tag in starts}
    # A browser takes `</br>` or `</p>` alone for a break.
    alone = (tag["name"].lower() for tag in tags if not _AS_WORD.match(text, tag.end()))
    names |= set() if subject else _NEED_NO_END_TAG.intersection(alone)
    return not names.isdisjoint(closed & _KNOWN | _NEED_NO_END_TAG) or any(
        tag["attribute"] and tag["name"].lower() == "img" for tag in starts
    )


def _is_named(text: str, tag: re.Match[str]) -> bool:
    before = _BEFORE_NAME.search(text, max(tag.start() - 10, 0), tag.start())
    return bool(before and tag["bare"] and _AS_WORD.match(text, tag.end()))


def _tags(text: str) -> Iterator[re.Match[str]]:
    """A browser takes `x<y and z` for a tag too, and so loses words that the writer typed."""
    candidates = list(_TAG.finditer(text))
    closed = {tag["name"].lower() for tag in candidates if tag["closes"]}
    for tag in candidates:
        name = tag["name"].lower()
        is_known = tag["bare"] and (name in _KNOWN or tag["bare"].endswith("/>"))
        if is_known or tag["attribute"] or name in closed:
            yield tag


class _Style(NamedTuple):
    removed: bool = False
    """With all that it holds."""
    invisible: bool = False
    tiny: bool = False
    camouflaged: bool = False
    """In the colour of its background."""
    background: Colour | None = (1, 1, 1, 1)
    """None for a picture."""
    keeps_lines: bool = False
    heading: bool = False
    raised: bool = False
    depth: int = 0


class _Gap(NamedTuple):
    """What parts a run from the one before."""

    breaks: int = 0
    source_lines: int = 0
    space: bool = False


@dataclass
class _TextNode:
    """The characters between two tags, without the white space at either end."""

    start: int
    end: int
    entities: list[Edit]
    style: _Style | None = None
    """None for what is not text at all, such as a script."""
    gap: _Gap = field(default_factory=_Gap)


def read_html(source: MappedText) -> tuple[MappedText, list[Omission], int]:
    """The text that is shown, the text that is hidden, and where an opening heading ends."""
    skeleton, runs = _skeleton(source.text)
    try:
        _lay_out(skeleton, runs)
    except (ValueError, RecursionError):
        return source, [], 0
    texts = [(run, run.style) for run in runs if run.style]
    legible = [(run, s) for run, s in texts if not (s.removed or s.invisible or s.tiny)]
    # An essay that is white throughout was written in a dark editor.
    shown = [(run, style) for run, style in legible if not style.camouflaged] or legible
    shown_starts = {run.start for run, _ in shown}
    keeps_lines = _has_own_lines(source.text, [run for run, _ in shown])

    edits: list[Edit] = []
    hidden: list[Omission] = []
    done, gap = 0, _Gap()
    for is_shown, group in groupby(texts, lambda text: text[0].start in shown_starts):
        stretch = list(group)
        if not is_shown and (omission := _hidden(source, [run for run, _ in stretch])):
            hidden.append(omission)
        for run, style in stretch:
            if not style.removed:
                breaks = max(gap.breaks, run.gap.breaks, run.gap.source_lines * keeps_lines)
                gap = _Gap(breaks, space=gap.space or run.gap.space or not is_shown)
            if is_shown:
                if run.start > done:
                    edits.append((done, run.start, _written(gap) if done else ""))
                edits += _edits_within(source.text, run, keeps_lines or style.keeps_lines)
                if style.raised and (digits := source.text[run.start : run.end]).isdecimal():
                    edits.append((run.start, run.end, digits.translate(_SUPERSCRIPT)))
                done, gap = run.end, _Gap()
    if done < len(source.text):
        edits.append((done, len(source.text), ""))

    heading_end = 0
    for run, style in shown:
        if not style.heading or (heading_end and run.gap.breaks):
            break
        heading_end = source.ends[run.end - 1]
    return source.edited(edits), hidden, heading_end


def _written(gap: _Gap) -> str:
    return "\n" * min(gap.breaks, MOST_BREAKS) or " " * gap.space


def _skeleton(text: str) -> tuple[str, list[_TextNode]]:
    """The document with a number in place of each run, since a parsed tree forgets its places."""
    opening = {tag.start() for tag in _tags(text)}
    last_comment = text.rfind("-->")

    def kept(bracket: re.Match[str]) -> str:
        at = bracket.start()
        return "<" if at in opening or (at < last_comment and text.startswith("<!--", at)) else "_"

    # On one line, a token's column is its offset.
    flat = _BRACKET.sub(kept, text).translate(_ONE_LINE)
    pieces: list[str] = []
    runs: list[_TextNode] = []
    entities: list[Edit] = []

    def add_run(start: int, end: int) -> None:
        between = text[start:end]
        content = between.strip(_SPACE)
        before, _, after = between.partition(content) if content else (between, "", "")
        pieces.extend((before.replace("\ufeff", ""), f"{len(runs)};" if content else "", after))
        if content:
            runs.append(_TextNode(start + len(before), end - len(after), entities.copy()))

    done = 0
    for token in turbohtml.tokenize(flat, resolve_references=False, capture_source=True):
        if token.type == TokenType.TEXT:
            continue
        start, end = token.col, token.col + len(token.source or "")
        if token.type == TokenType.CHARACTER_REFERENCE:
            entities.append((start, end, token.data or ""))
            continue
        if token.type == TokenType.END_TAG and token.tag == "style":
            pieces.append(flat[done:start])
        else:
            add_run(done, start)
        pieces.append(flat[start:end])
        entities.clear()
        done = end
    add_run(done, len(text))
    return "".join(pieces), runs


def _lay_out(skeleton: str, runs: list[_TextNode]) -> None:
    """Give each run its style and its gap."""
    # turbohtml does not expand this shorthand.
    document = turbohtml.parse(_BACKGROUND.sub("background-color:", skeleton))
    styled = "style" in skeleton.lower()
    unseen = set(document.select(f"{_FOR_SCREEN_READERS}, {_EDITORS_OWN}"))
    rules = sum(sheet.text.count("{") + sheet.text.count(",") for sheet in document.select("style"))
    tests = 0
    numbered = {str(number): run for number, run in enumerate(runs)}
    breaks, source_lines, space = _Gap()
    # A number stands for the end of an element that has that many line breaks after it.
    waiting: list[tuple[Node | int, _Style]] = [(document, _Style())]
    # Only misnested tags, which a parser copies, make more nodes than there are characters.
    for _ in range(2 * len(skeleton) + 10):
        if not waiting:
            return
        if tests > MAX_STYLE_TESTS:
            break
        node, style = waiting.pop()
        if isinstance(node, int):
            breaks = max(breaks, node)
        elif isinstance(node, turbohtml.Text):
            for place in _PLACE.finditer(node.text):
                if run := numbered.get(place["number"]):
                    run.style = style
                    if not style.removed:
                        run.gap = _Gap(breaks, source_lines, space)
                        breaks, source_lines, space = _Gap()
                elif not style.removed:
                    space = True
                    source_lines += place[0].count("\n")
                    breaks += place[0].count("\n") * style.keeps_lines
        else:
            if isinstance(node, Element):
                inline = (node.attr("style") or "").lower()
                if node.tag in _NO_TEXT or node in unseen or _WORD_BULLET.search(inline):
                    continue
                style = _style_of(node, inline, style, styled)
                tests += rules * style.depth
                if not style.removed:
                    around = _BREAKS.get(node.tag, 0)
                    if display := _DISPLAY.search(inline):
                        around = max(around, 1) if display["block"] else 0
                    breaks = max(breaks, around) + (node.tag == "br")
                    waiting.append((around, style))
            waiting += [(child, style) for child in reversed(node.children)]
    raise ValueError("too much work")


def _style_of(element: Element, inline: str, parent: _Style, styled: bool) -> _Style:
    tag, attributes = element.tag, element.attrs
    style = parent._replace(
        removed=parent.removed or tag in _NEVER_SHOWN or "hidden" in attributes,
        keeps_lines=parent.keeps_lines or tag in ("pre", "textarea"),
        heading=parent.heading or tag in _HEADINGS,
        raised=parent.raised
        or tag == "sup"
        or "super" in inline.partition("vertical-align")[2][:8],
        depth=parent.depth + 1,
    )
    if style.removed:
        return style
    colour = element.attr("color") if tag == "font" else None
    background = element.attr("bgcolor")
    if styled:
        css = computed_style(element)
        if _is_out_of_sight(css) or _HIDING.search(inline):
            return style._replace(removed=True)
        if css["background-image"] != "none":
            background = "picture"
        elif _colour(css["background-color"]) != _CLEAR:
            background = css["background-color"]
        if css["color"].lower() != "canvastext":
            colour = colour or css["color"]
        size, unit = _length(css["font-size"])
        style = style._replace(
            invisible=css["visibility"].lower() in ("hidden", "collapse"),
            tiny=size < SMALLEST_LEGIBLE_SIZE.get(unit, 0),
            keeps_lines=style.keeps_lines or css["white-space"].lower().startswith("pre"),
        )
    behind = _colour(background) if background else parent.background
    camouflaged = style.camouflaged and behind == parent.background
    if colour:
        camouflaged = _is_lost(_colour(colour), behind)
    return style._replace(background=behind, camouflaged=camouflaged)


def _is_lost(ink: Colour | None, background: Colour | None) -> bool:
    if ink is None or background is None:
        return ink == _CLEAR
    contrast = max(abs(a - b) for a, b in zip(ink[:3], background[:3], strict=True))
    return ink == _CLEAR or (contrast < LEAST_CONTRAST and background[3] == 1)


def _is_out_of_sight(css: ComputedStyle) -> bool:
    sides = ("left", "top", "text-indent", "margin-left")
    return (
        css["display"].lower() == "none"
        or _length(css["opacity"])[0] < FAINTEST_LEGIBLE_OPACITY
        or min(_length(css[side])[0] for side in sides) <= OFF_SCREEN
        or (
            css["overflow-y"] == "hidden"
            and min(_length(css[side])[0] for side in ("height", "max-height", "width")) <= 1
        )
    )


def _length(value: str) -> tuple[float, str]:
    found = _LENGTH.fullmatch(value.lower())
    return (float(found[1]), found[2]) if found else (inf, "")


@lru_cache(maxsize=256)
def _colour(value: str) -> Colour | None:
    """None for what is not one known colour, such as a gradient."""
    colour = parse_color(value[:100])
    if not isinstance(colour, Color) or colour.space not in ("srgb", "hsl", "hwb"):
        return _CLEAR if value.lower() == "none" else None
    return tuple(colour.to("srgb")) if colour.alpha else _CLEAR


def _has_own_lines(text: str, shown: list[_TextNode]) -> bool:
    """Whether tags were only put round a text, or its words, whose own lines still divide it."""
    if not shown:
        return False
    inner = text[shown[0].start : shown[-1].end]
    if any(run.gap.breaks for run in shown[1:]):
        has_blank_line = any(_BLANK_LINE.search(text, run.start, run.end) for run in shown)
        return has_blank_line and not shown[0].gap.breaks
    return (
        not shown[0].gap.breaks
        or _BLANK_LINE.search(inner) is not None
        or max(map(len, inner.splitlines())) > LONGEST_WRAPPED_LINE
    )


def _edits_within(text: str, run: _TextNode, keeps_lines: bool) -> list[Edit]:
    if keeps_lines:
        return run.entities
    spaces = [(*found.span(), " ") for found in _SPACES.finditer(text, run.start, run.end)]
    return sorted(
        spaces + [(start, end, _SPACES.sub(" ", new)) for start, end, new in run.entities]
    )


def _hidden(source: MappedText, runs: list[_TextNode]) -> Omission | None:
    """Nothing for hidden space, which editors leave everywhere."""
    text = " ".join(" ".join(html.unescape(source.text[r.start : r.end]) for r in runs).split())
    omission = source.omission("hidden", runs[0].start, runs[-1].end)
    return omission._replace(text=text) if any(map(str.isalnum, text)) else None
