"""The text of Word, OpenDocument and rich text files, as the word processor shows it.

Tracked changes are accepted. Page headers, footnotes and comments are not read.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from essaymark.errors import InputError, TooLargeError
from essaymark.files.archives import BOUNDED_METHODS

if TYPE_CHECKING:
    import odfdo

# Pictures can make a document large, but not its text.
MAX_XML_BYTES = 8 << 20
MAX_SPACES = 100
SMALLEST_LEGIBLE_POINTS = 2.5
USUAL_MAIN_PART = "word/document.xml"

_WORD_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting (which lists tab stops), text that was deleted or moved away, and phonetic guides.
_NOT_TEXT = frozenset({"pPr", "rPr", "sdtPr", "sectPr", "del", "moveFrom", "rt"})
_WORD_NOTES = frozenset({"footnoteReference", "endnoteReference", "commentReference"})
_OFF = frozenset({"0", "false", "off"})
_WHITE = re.compile(r"(?i)#?(?:f[a-f]){3}|white")
_NO_FILL = re.compile(r"(?i)|auto|none|transparent|#?(?:f[a-f]){3}|white")

_ODF_NOT_TEXT = frozenset(
    {"text:tracked-changes", "text:note", "office:annotation", "svg:title", "svg:desc"}
    | {"text:number", "office:binary-data", "text:placeholder"}
)
_ODF_MARKS = {"text:tab": "\t", "text:line-break": "\n"}

# A run of plain text, or of a picture's bytes, is one token.
_RTF_TOKEN = re.compile(r"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'..|\\.|[{}]|[^\\{}]+", re.S)
_RTF_NOT_TEXT = frozenset({"pict", "fldinst", "listtext", "pntext", "stylesheet", "shprslt"})
_RTF_WHITE = re.compile(r"(?:\\(?:red|green|blue)25[0-5] ?){3}")
_RTF_MARKS = {"cell": "\\par ", "nestcell": "\\par ", "row": "", "page": "\\par "}
_RTF_FILL = re.compile(r"\\(?:highlight|cb|(?:ch|cl)?cbpat)(\d+)")
# Noncharacters, which no document holds, for text that is plain, faint, hidden and deleted.
_RTF_LOOKS = "\ufdd0\ufdd1\ufdd2\ufdd3"


class TextRun(NamedTuple):
    text: str
    hidden: bool = False
    faint: bool = False
    """Too small to read, or white on nothing darker. Unlike hidden text, it takes up room."""
    has_note: bool = False
    """Whether a footnote or comment is anchored here."""


def word_main_part(package: zipfile.ZipFile) -> str | None:
    """Where the package keeps its text, if it is a Word document."""
    names = set(package.namelist())
    if {"_rels/.rels", "[Content_Types].xml"} <= names:
        types = _part(package, "[Content_Types].xml")
        if re.search(rb"(?:wordprocessingml|ms-word)\.\w+(?:\.\w+)?\.main\+xml", types):
            return _related(package, "", "officeDocument")
    return USUAL_MAIN_PART if USUAL_MAIN_PART in names else None


def _part(package: zipfile.ZipFile, name: str) -> bytes:
    member = package.getinfo(name)
    if member.file_size > MAX_XML_BYTES:
        raise TooLargeError(f"holds over {MAX_XML_BYTES:,} bytes, which is too much for one essay")
    if member.compress_type not in BOUNDED_METHODS:
        raise zipfile.BadZipFile
    with package.open(member) as file:
        return file.read(MAX_XML_BYTES)


def _xml(package: zipfile.ZipFile, name: str) -> Element:
    """Without namespaces, in which alone Strict Open XML differs."""
    root = ElementTree.fromstring(_part(package, name))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    return root


def _related(package: zipfile.ZipFile, part: str, kind: str) -> str | None:
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    if listing in package.namelist():
        for relation in _xml(package, listing):
            if relation.get("Type", "").endswith(f"/{kind}"):
                target = posixpath.join("/", folder, relation.get("Target", ""))
                return posixpath.normpath(target).lstrip("/")
    return None


def read_word(content: bytes) -> list[TextRun]:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        main = word_main_part(package) or USUAL_MAIN_PART
        document = _xml(package, main)
        sheet = _related(package, main, "styles") or "word/styles.xml"
        styles = _xml(package, sheet) if sheet in package.namelist() else Element("styles")
    if document.find(".//altChunk") is not None:
        raise InputError("holds text that only Word can convert. Open it in Word and save it")
    page = document.find("background")
    is_filled = page is not None and not _NO_FILL.fullmatch(page.get("color", ""))
    has_note = any(element.tag in _WORD_NOTES for element in document.iter())
    return [*_WordReader(styles).blocks(document, is_filled), TextRun("", has_note=has_note)]


class _WordReader:
    def __init__(self, styles: Element) -> None:
        self._styles = {style.get("styleId"): style for style in styles.iter("style")}
        self._defaults = _run_properties(styles.find("docDefaults/rPrDefault"))
        defaults = styles.findall("style[@type='paragraph'][@default='1']")
        self._usual = defaults[0].get("styleId") if defaults else None
        self._resolved: dict[str | None, dict[str, str]] = {None: {}}

    def blocks(self, parent: Element, is_filled: bool) -> Iterator[TextRun]:
        for block in _children(parent):
            if block.tag == "p":
                yield from self._paragraph(block, is_filled)
            elif block.find("trPr/del") is None:
                # A table's style may shade any of its cells.
                is_shaded = _is_shaded(block.find("tcPr/shd")) or _value(block, "tblPr/tblStyle")
                yield from self.blocks(block, is_filled or bool(is_shaded))

    def _paragraph(self, paragraph: Element, is_filled: bool) -> Iterator[TextRun]:
        style = self._style(_value(paragraph, "pPr/pStyle") or self._usual)
        is_filled = is_filled or _is_shaded(paragraph.find("pPr/shd"))
        runs: list[TextRun] = []
        later: list[TextRun] = []

        def read(element: Element, look: TextRun) -> Iterator[TextRun]:
            for child in _children(element):
                if child.tag == "t":
                    runs.append(look._replace(text=child.text or ""))
                elif child.tag in _WORD_MARKS:
                    runs.append(look._replace(text=_WORD_MARKS[child.tag]))
                elif child.tag == "txbxContent":
                    box = (
                        run._replace(hidden=run.hidden or look.hidden)
                        for run in self.blocks(child, True)
                    )
                    # A box floats: it must not cut in two the sentence that it is anchored in.
                    if runs:
                        later.extend(box)
                    else:
                        yield from box
                else:
                    is_run = child.tag == "r"
                    yield from read(child, self._look(child, style, is_filled) if is_run else look)

        yield from read(paragraph, TextRun(""))
        yield from runs
        mark = paragraph.find("pPr")
        if later or mark is None:
            yield TextRun("\n")
        elif {"del", "moveFrom"}.isdisjoint(_run_properties(mark)):
            yield TextRun("\n", hidden=self._is_vanished(mark, style))
        yield from later

    def _look(self, run: Element, paragraph: dict[str, str], is_filled: bool) -> TextRun:
        own = _run_properties(run)
        all_of = self._defaults | paragraph | self._style(own.get("rStyle")) | own
        size = all_of.get("sz", "")
        is_tiny = size.isdecimal() and int(size[:9]) / 2 < SMALLEST_LEGIBLE_POINTS
        is_filled = is_filled or not all(
            _NO_FILL.fullmatch(all_of.get(fill, "")) for fill in ("shd", "highlight", "fill")
        )
        is_white = not is_filled and _WHITE.fullmatch(all_of.get("color", "")) is not None
        return TextRun("", self._is_vanished(run, paragraph), is_tiny or is_white)

    def _is_vanished(self, run: Element, paragraph: dict[str, str]) -> bool:
        own = _run_properties(run)
        if "vanish" in own:
            return own["vanish"] not in _OFF
        # In styles it is a toggle: a hidden character style shows in a hidden paragraph.
        default, *styled = (
            properties.get("vanish", "0") not in _OFF
            for properties in (self._defaults, paragraph, self._style(own.get("rStyle")))
        )
        return default or styled[0] != styled[1]

    def _style(self, name: str | None) -> dict[str, str]:
        if name not in self._resolved:
            self._resolved[name] = {}  # A style may be based on itself.
            if (style := self._styles.get(name)) is not None:
                shading = {"fill": "shaded"} if _is_shaded(style.find("pPr/shd")) else {}
                inherited = self._style(_value(style, "basedOn"))
                self._resolved[name] = inherited | shading | _run_properties(style)
        return self._resolved[name]


def _children(element: Element) -> list[Element]:
    if element.tag == "AlternateContent":
        # Each holds the same text box. Only the last holds an emoji as text.
        return [choice for choice in element if choice.find(".//t") is not None][:1]
    if element.find("sdtPr/showingPlcHdr") is not None:
        return []
    return [child for child in element if child.tag not in _NOT_TEXT]


def _run_properties(owner: Element | None) -> dict[str, str]:
    properties = owner.iterfind("rPr/*") if owner is not None else ()
    return {each.tag: each.get("fill" if each.tag == "shd" else "val", "") for each in properties}


def _value(element: Element, path: str) -> str | None:
    found = element.find(path)
    return None if found is None else found.get("val")


def _is_shaded(shading: Element | None) -> bool:
    return shading is not None and not _NO_FILL.fullmatch(shading.get("fill", ""))


def is_open_text(package: zipfile.ZipFile) -> bool:
    kind = _part(package, "mimetype") if "mimetype" in package.namelist() else b""
    return kind.startswith(b"application/vnd.oasis.opendocument.text")


def read_open_document(content: bytes) -> list[TextRun]:
    import odfdo  # Slow to load.

    with zipfile.ZipFile(io.BytesIO(content)) as package:
        if not is_open_text(package) or not _part(package, "content.xml"):
            raise ValueError("no text")
    document = odfdo.Document(io.BytesIO(content))
    styles = {
        (style.get_attribute("style:family"), style.get_attribute("style:name")): style
        for part in (document.styles, document.content)
        for style in part.get_elements("//style:style")
    }

    def properties(family: str, name: object) -> dict[str, str]:
        if (style := styles.get((family, name))) is None:  # type: ignore[arg-type]
            return {}
        inherited = properties(family, style.get_attribute("style:parent-style-name"))
        return inherited | {k: v for part in style.children for k, v in part.attributes.items()}

    def read(
        element: "odfdo.Element", around: dict[str, str], boxes: list[TextRun]
    ) -> Iterator[TextRun]:
        tag, attributes = element.tag, element.attributes
        is_paragraph = tag in ("text:p", "text:h")
        family = "paragraph" if is_paragraph else "text"
        look = around | properties(family, attributes.get("text:style-name"))
        look |= properties("table-cell", attributes.get("table:style-name"))
        if attributes.get("text:display") == "none" or tag == "text:hidden-text":
            look["text:display"] = "none"
        if tag == "draw:text-box":
            look["fo:background-color"] = "unknown"
        run = _open_document_look(look)
        if tag == "text:s":
            yield run._replace(text=" " * min(int(attributes.get("text:c", 1)), MAX_SPACES))
            return
        if tag in _ODF_MARKS:
            yield run._replace(text=_ODF_MARKS[tag])
            return
        own_boxes: list[TextRun] = [] if is_paragraph else boxes
        runs = [run._replace(text=_collapsed(element.text))]
        for child in element.children:
            if child.tag not in _ODF_NOT_TEXT:
                floats = child.tag.startswith("draw:") and any(run.text for run in runs)
                (own_boxes if floats else runs).extend(list(read(child, look, own_boxes)))
            runs.append(run._replace(text=_collapsed(child.tail)))
        yield from runs
        if is_paragraph:
            yield run._replace(text="\n")
            yield from own_boxes

    boxes: list[TextRun] = []
    has_note = bool(document.body.get_elements("//text:note | //office:annotation"))
    return [*read(document.body, {}, boxes), *boxes, TextRun("", has_note=has_note)]


def _open_document_look(look: dict[str, str]) -> TextRun:
    size = re.fullmatch(r"([0-9]*\.?[0-9]+)pt", look.get("fo:font-size", ""))
    is_tiny = size is not None and float(size[1]) < SMALLEST_LEGIBLE_POINTS
    is_filled = look.get("draw:fill") == "solid" or not _NO_FILL.fullmatch(
        look.get("fo:background-color", "")
    )
    is_white = not is_filled and _WHITE.fullmatch(look.get("fo:color", "")) is not None
    return TextRun("", look.get("text:display") == "none", is_tiny or is_white)


def _collapsed(text: str | None) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text or "")


class _RichTextGroup(NamedTuple):
    out: list[str]
    """Where its tokens go: to the text, to a text box, or nowhere."""
    hidden: bool = False
    deleted: bool = False
    tiny: bool = False
    white: bool = False

    @property
    def mark(self) -> str:
        return _RTF_LOOKS[3 if self.deleted else 2 if self.hidden else self.tiny or self.white]


def read_rich_text(content: bytes) -> list[TextRun]:
    from striprtf.striprtf import remove_pict_groups, rtf_to_text

    if b"{\\rtf" not in content[:100]:
        raise ValueError("no RTF header")
    marked = _with_looks(remove_pict_groups(content.decode("cp1252", "replace")))
    pieces = re.split(f"([{_RTF_LOOKS}])", _RTF_LOOKS[0] + rtf_to_text(marked, errors="replace"))
    looks = map(_RTF_LOOKS.index, pieces[1::2])
    return [
        TextRun(text, hidden=look == 2, faint=look == 1)
        for look, text in zip(looks, pieces[2::2], strict=True)
        if text and look != 3
    ] + [TextRun("", has_note=re.search(rb"\\(?:footnote|annotation)\b", content) is not None)]


def _with_looks(rtf: str) -> str:
    """striprtf reads hidden and deleted text like any other, and no text box. This marks the
    first two with characters that it passes on, and brings the boxes out into the text."""
    table = rtf.partition("\\colortbl")[2].partition("}")[0].split(";")
    whites = {str(number) for number, colour in enumerate(table) if _RTF_WHITE.search(colour)}
    if set(_RTF_FILL.findall(rtf)) - {"0", *whites}:
        whites = set()
    text: list[str] = []
    box: list[str] = []
    group, has_text = _RichTextGroup(text), False
    outer: list[_RichTextGroup] = []
    for token in _RTF_TOKEN.finditer(rtf):
        word, number, before = token[1], token[2], group
        if token[0] == "{":
            outer.append(group)
        elif token[0] == "}":
            if len(outer) <= 1:
                break
            group = outer.pop()
        elif token[0] == "\\*" or word in _RTF_NOT_TEXT:
            group = group._replace(out=[])
        elif word == "shptxt":
            group = group._replace(out=box if has_text else text)
            continue
        elif word == "plain":
            group = _RichTextGroup(group.out)
        elif word == "v":
            group = group._replace(hidden=number != "0")
        elif word == "deleted":
            group = group._replace(deleted=number != "0")
        elif word == "fs" and number:
            group = group._replace(tiny=int(number) / 2 < SMALLEST_LEGIBLE_POINTS)
        elif word == "cf":
            group = group._replace(white=number in whites)
        group.out.append(_RTF_MARKS.get(word, token[0]))
        if token[0] == "}" or group.mark != before.mark:
            group.out.append(group.mark)
        if word == "par" and group.out is text:
            text += [*box, group.mark]
            box.clear()
        if group.out is text:
            has_text = word not in ("par", "pard") and (has_text or token[0][0].isalnum())
    else:
        raise ValueError("cut short")
    return "".join([*text, "\\par ", *box, "}"])
