"""One essay in each form that platforms, word processors and people save it in."""

import html
import io
import json
import random
import re
import textwrap
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from essaymark import Result, files
from essaymark.analysis.reading import read_text

WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
HEADER = "Jordan Whitfield\nMs. Alvarez\nEnglish 10\n14 March 2026"
TITLE = "What the Evidence Tells Us"
REFERENCES = (
    'Works Cited\n\nAdeyemi, Folake. "Why We Learn What We Do." Northern Review, vol. 8, no. 2, '
    "2021, pp. 14-30.\n\nBrandt, K., & Osei, T. (2018). Schools and their towns. Quayside Press."
)
PADDING = "Furthermore, the ramifications of this multifaceted dilemma are manifestly profound."

Form = Callable[[list[str]], str]
"""From an essay's paragraphs to its text."""


def paragraphs_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def plain(paragraphs: list[str]) -> str:
    return "\n\n".join(paragraphs)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _each(template: str, escape: Callable[[str], str] = _escaped, between: str = "") -> Form:
    return lambda paragraphs: between.join(template.format(escape(each)) for each in paragraphs)


def _with_entities(text: str) -> str:
    spaced = html.escape(text).replace("&#x27;", "&rsquo;").replace(". ", ".&nbsp;")
    return spaced.encode("ascii", "xmlcharrefreplace").decode()


def _with_inline_tags(text: str) -> str:
    """Tags round words, inside them, and between a word and its comma."""
    chance = random.Random(text)
    tags = ("<b>{}</b>", "<em>{}</em>", '<span style="color: #333">{}</span>', "{}<!-- x -->")
    pieces = re.findall(r"\w{1,6}|\W", text)
    return "".join(
        (chance.choice(tags) if chance.random() < 0.1 else "{}").format(_escaped(piece))
        for piece in pieces
    )


def _from_word(paragraphs: list[str]) -> str:
    def source_lines(text: str) -> str:
        return "\r\n".join(
            textwrap.wrap(_escaped(text), 76, break_long_words=False, break_on_hyphens=False)
        )

    body = _each(
        "<p class=MsoNormal style='line-height:200%'><span lang=EN-US>{}<o:p></o:p></span></p>",
        source_lines,
        "\r\n<p class=MsoNormal><o:p>&nbsp;</o:p></p>\r\n",
    )
    return (
        '<html xmlns:o="urn:schemas-microsoft-com:office:office"><head><meta name=Generator '
        'content="Microsoft Word 15"><!--[if gte mso 9]><xml><w:WordDocument><w:View>Normal'
        "</w:View></w:WordDocument></xml><![endif]--><style><!-- p.MsoNormal {margin:0in; "
        f"font-size:11.0pt}} --></style></head><body><!--StartFragment-->{body(paragraphs)}"
        "<!--EndFragment--></body></html>"
    )


def _from_google_docs(paragraphs: list[str]) -> str:
    body = _each(
        '<p dir="ltr" style="line-height:1.38;margin-top:0pt"><span style="font-size:11pt;color:'
        '#000000;background-color:transparent;white-space:pre;white-space:pre-wrap">{}</span></p>',
        between="<br>",
    )
    return (
        f'<meta charset="utf-8"><b style="font-weight:normal" id="docs-guid">{body(paragraphs)}</b>'
    )


def _with_hidden_text(paragraphs: list[str]) -> str:
    return (
        f"<style>.aside {{ display: none }}</style><p hidden>{PADDING}</p>"
        f"{_each('<p>{}</p>')(paragraphs)}<div class='aside'>{PADDING}</div>"
        f"<p style='color: #fff'>{PADDING}</p><script>var note = '{PADDING}';</script>"
    )


def _from_rich_editor(paragraphs: list[str]) -> str:
    blocks = [
        {"type": "paragraph", "content": [{"type": "text", "text": run} for run in (p[:9], p[9:])]}
        for p in paragraphs
    ]
    return json.dumps({"type": "doc", "content": blocks})


MARKUP: dict[str, Form] = {
    "paragraph tags": _each("<p>{}</p>"),
    "paragraph tags, nothing escaped": _each("<p>{}</p>", str, "\n"),
    "one tag round all": lambda paragraphs: f"<p>{_escaped(plain(paragraphs))}</p>",
    "line break tags": _each("{}<br />\n<br />\n"),
    "a div for each line": _each("<div>{}</div>", between="<div><br></div>"),
    "entities": _each("<p>{}</p>", _with_entities),
    "entities without tags": _each("{}", _with_entities, "\n\n"),
    "escaped tags": lambda paragraphs: html.escape(_each("<p>{}</p>")(paragraphs)),
    "inline tags and comments": _each("<p>{}</p>", _with_inline_tags),
    "pasted from Word": _from_word,
    "pasted from Google Docs": _from_google_docs,
    "hidden elements": _with_hidden_text,
    "Open edX's JSON": lambda paragraphs: json.dumps({"parts": [{"text": plain(paragraphs)}]}),
    "Open edX's Python notation": lambda paragraphs: repr({"parts": [{"text": plain(paragraphs)}]}),
    "HTML in JSON": lambda paragraphs: json.dumps({"answer": _each("<p>{}</p>")(paragraphs)}),
    "a rich-text editor's JSON": _from_rich_editor,
}
"""Each must give the plain essay's score and marks."""


def wrapped(paragraphs: list[str], width: int = 72) -> list[list[str]]:
    return [textwrap.wrap(paragraph, width, break_long_words=False) for paragraph in paragraphs]


def _hyphenated(paragraph: str, width: int = 60) -> str:
    lines = [""]
    for word in paragraph.split():
        room = width - len(lines[-1]) - 2
        if len(word) <= room + 1 or not lines[-1]:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        elif 3 <= room <= len(word) - 3 and word.isalpha() and word.islower():
            lines[-1:] = f"{lines[-1]} {word[:room]}-", word[room:]
        else:
            lines.append(word)
    return "\n".join(lines)


LAYOUT: dict[str, Form] = {
    "a line for each paragraph": "\n".join,
    "CR CR LF": lambda paragraphs: plain(paragraphs).replace("\n", "\r\r\n"),
    "hard-wrapped": lambda paragraphs: plain(["\n".join(p) for p in wrapped(paragraphs)]),
    "hyphenated": lambda paragraphs: plain(list(map(_hyphenated, paragraphs))),
    "double-spaced": lambda paragraphs: "\n\n\n\n".join(map(plain, wrapped(paragraphs))),
    "header and title": lambda paragraphs: plain([HEADER, TITLE, *paragraphs]),
    "references": lambda paragraphs: plain([*paragraphs, REFERENCES]),
}
"""Each keeps the paragraphs plain to see."""


def double_spaced_throughout(paragraphs: list[str]) -> str:
    """Only the length of a line shows where a paragraph ends."""
    return plain([line for lines in wrapped(paragraphs) for line in lines])


def zipped(members: dict[str, str | bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def word_package(body: str, styles: str = "") -> bytes:
    declared = f'xmlns:w="{WORD_NAMESPACE}" xmlns:mc="urn:compatibility"'
    return zipped(
        {
            "word/document.xml": f"<w:document {declared}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {declared}>{styles}</w:styles>",
        }
    )


def open_document_package(body: str, styles: str = "", kind: str = "text") -> bytes:
    odf = "urn:oasis:names:tc:opendocument:xmlns"
    names = {name: name for name in ("office", "text", "style", "table", "manifest")}
    names |= {"draw": "drawing", "fo": "xsl-fo-compatible"}
    declared = " ".join(f'xmlns:{prefix}="{odf}:{name}:1.0"' for prefix, name in names.items())
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": f"<manifest:manifest {declared}/>",
            "styles.xml": f"<office:document-styles {declared}/>",
            "content.xml": f"<office:document-content {declared}><office:automatic-styles>{styles}"
            f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
            "</office:body></office:document-content>",
        }
    )


def _rich_text(paragraphs: list[str]) -> bytes:
    def escaped(text: str) -> str:
        units = memoryview(re.sub(r"[\\{}]", r"\\\g<0>", text).encode("utf-16le")).cast("h")
        return "".join(chr(unit) if 0 <= unit < 128 else f"\\u{unit}?" for unit in units)

    body = _each("\\pard {}\\par\n", escaped)(paragraphs)
    return f"{{\\rtf1\\ansi{{\\fonttbl{{\\f0 Times;}}}}{body}}}".encode()


def pdf_of(pages: list[str]) -> bytes:
    """From each page's drawing commands, which may use the font /F and the picture /P."""
    resources = (
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier"
        "/Encoding/WinAnsiEncoding>>>>/XObject<</P 3 0 R>>>>"
    )
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8/Length 1>>"
        "stream\nx\nendstream",
    ]
    for page in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{resources}{contents}>>")
        objects.append(f"<</Length {len(page)}>>stream\n{page}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("cp1252", "replace")


def pdf_line(text: str, x: float, y: float, size: float = 10) -> str:
    escaped = re.sub(r"[\\()]", r"\\\g<0>", text)
    return f"BT /F {size} Tf {x} {y} Td ({escaped}) Tj ET\n"


def _pdf(paragraphs: list[str]) -> bytes:
    """Double-spaced, with first lines indented and a running head."""
    lines = [line for each in wrapped([f"     {p}" for p in paragraphs], 76) for line in each]
    pages = [lines[start : start + 26] for start in range(0, len(lines), 26)]
    return pdf_of(
        [
            pdf_line(f"Whitfield {number}", 470, 750)
            + "".join(
                pdf_line(line.lstrip(), 102 if line[0] == " " else 72, 708 - 24 * row)
                for row, line in enumerate(page)
            )
            for number, page in enumerate(pages, 1)
        ]
    )


DOCUMENTS: dict[str, Callable[[list[str]], bytes]] = {
    ".txt": lambda paragraphs: plain(paragraphs).encode("utf-8-sig"),
    ".docx": lambda paragraphs: word_package(
        _each("<w:p><w:r><w:t>{}</w:t></w:r></w:p>")(paragraphs)
    ),
    ".odt": lambda paragraphs: open_document_package(_each("<text:p>{}</text:p>")(paragraphs)),
    ".rtf": _rich_text,
    ".html": lambda paragraphs: _from_word(paragraphs).encode(),
    ".pdf": _pdf,
}


def outcome(text: str, result: Result) -> tuple:
    """The score, and each mark with the words that it covers as a reader sees them."""
    body = read_text(text, whole=True).text

    def covered(start: int, end: int) -> str:
        seen = body.text[bisect_left(body.starts, start) : bisect_right(body.ends, end)]
        return "".join(seen.split())

    return (
        (result.status, result.raw_score, result.words),
        [(error.code, error.message, covered(error.start, error.end)) for error in result.errors],
        [(a.code, [covered(span.start, span.end) for span in a.spans]) for a in result.advisories],
        [(c.entity, c.phrase, c.verdict, covered(c.start, c.end)) for c in result.facts.claims]
        if result.facts
        else [],
    )


def read_documents(suffix: str, essays: list[list[str]]) -> list[str]:
    make = DOCUMENTS[suffix]
    members = {f"{number:05}{suffix}": make(essay) for number, essay in enumerate(essays)}
    rows = files.read_essays(files.Source(io.BytesIO(zipped(members)), "essays.zip"))
    return [row.essay.text if isinstance(row, files.EssayRow) else "" for row in rows]
