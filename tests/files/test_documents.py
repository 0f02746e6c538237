import io
import struct
import zipfile
import zlib

import pytest

from essaymark import files
from essaymark.analysis.reading import read_markup
from essaymark.errors import InputError, TooLargeError
from essaymark.files import documents
from tests.forms import (
    WORD_NAMESPACE,
    open_document_package,
    pdf_line,
    pdf_of,
    word_package,
    zipped,
)


@pytest.fixture
def shown(texts):
    """A document's visible text, and its hidden texts."""

    def shown(content, name):
        [(_, text)] = texts(content, name)
        visible = read_markup(text)
        return " ".join(visible.text.text.split(" ")).replace("  ", " "), [
            part.text for part in visible.hidden
        ]

    return shown


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>"


STYLES = (
    '<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>'
    '<w:style w:styleId="Heir"><w:basedOn w:val="Secret"/></w:style>'
    '<w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>'
)


@pytest.mark.parametrize(
    ("properties", "is_hidden"),
    [
        ("<w:vanish/>", True),
        ('<w:rStyle w:val="Heir"/>', True),
        ('<w:color w:val="FFFFFF"/>', True),
        ('<w:sz w:val="2"/>', True),
        ('<w:vanish w:val="0"/><w:rStyle w:val="Secret"/>', False),
        ('<w:rStyle w:val="Loop"/><w:webHidden/>', False),
        ("<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>", False),
        ('<w:color w:val="FFFFFF"/><w:highlight w:val="black"/>', False),
    ],
)
def test_text_that_word_hides_is_left_out_and_accounted_for(shown, properties, is_hidden):
    body = paragraph(run("A &lt;b&gt; "), run("two ", properties), run("three."))
    expected = ("A <b> three.", ["two"]) if is_hidden else ("A <b> two three.", [])
    assert shown(word_package(body, STYLES), "a.docx") == expected


@pytest.mark.parametrize("mark", ["<w:del/>", "<w:moveFrom/>", "<w:vanish/>"])
def test_a_deleted_or_hidden_paragraph_mark_joins_its_paragraphs(texts, mark):
    body = paragraph(run("One. "), properties=f"<w:rPr>{mark}</w:rPr>") + paragraph(run("Two."))
    deleted_row = (
        f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc>{paragraph(run('x'))}</w:tc></w:tr></w:tbl>"
    )
    assert texts(word_package(body + deleted_row), "a.docx") == [("a", "One. Two.")]


def test_a_text_box_is_read_once_and_cuts_no_sentence(texts):
    def box(text):
        content = f"<w:txbxContent>{paragraph(run(text))}</w:txbxContent>"
        choices = f"<mc:Choice>{content}</mc:Choice><mc:Fallback>{content}</mc:Fallback>"
        return f"<w:r><mc:AlternateContent>{choices}</mc:AlternateContent></w:r>"

    body = paragraph(box("Above."), run("One "), box("Beside."), run("two."))
    assert texts(word_package(body), "a.docx") == [("a", "Above.\nOne two.\nBeside.")]


def test_the_main_part_is_wherever_the_package_says(texts):
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    package = {
        "[Content_Types].xml": f'<T><Override PartName="/x/y.xml" ContentType="{kind}"/></T>',
        "_rels/.rels": '<R><Relationship Type="urn:a/officeDocument" Target="/x/y.xml"/></R>',
        "x/y.xml": f'<w:document xmlns:w="{WORD_NAMESPACE}">{paragraph(run("One."))}</w:document>',
    }
    assert texts(zipped(package), "upload") == [("upload", "One.")]


def test_a_word_file_that_only_wraps_another_is_refused_rather_than_blank(texts):
    with pytest.raises(InputError, match="Open it in Word and save it"):
        texts(word_package("<w:altChunk/>"), "a.docx")


def test_an_open_document_is_read_as_it_is_shown(shown, texts):
    styles = (
        '<style:style style:name="H" style:family="text">'
        '<style:text-properties text:display="none"/></style:style>'
    )
    body = (
        "<text:tracked-changes><text:p>Deleted.</text:p></text:tracked-changes>"
        '<text:h>One<text:s/>two<text:span text:style-name="H"> unseen</text:span>.</text:h>'
        "<text:p>Three<office:annotation><text:p>Note.</text:p></office:annotation> "
        "<draw:frame><draw:text-box><text:p>Box.</text:p></draw:text-box></draw:frame>"
        "four.<text:line-break/>Five.</text:p>"
    )
    expected = "One two.\nThree four.\nFive.\nBox.", ["unseen"]
    assert shown(open_document_package(body, styles), "a.odt") == expected
    with pytest.raises(InputError, match="OpenDocument"):
        texts(open_document_package("", kind="presentation"), "a.odp")


def test_rich_text_is_read_as_it_is_shown_whatever_it_is_called(shown):
    content = (
        rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Times;}}{\header Page 1}Caf\'e9 {\v unseen }"
        rb"{\deleted gone }\u-10179?\u-8704? {\field{\*\fldinst{HYPERLINK "
        rb'"https://example.org"}}{\fldrslt{\ul link}}}{\shp{\*\shpinst{\shptxt Box.\par}}}.\par '
        rb"\v more\v0 Two.\par}"
    )
    assert shown(content, "a.doc") == ("Café 😀 link.\nBox.\nTwo.", ["unseen", "more"])


def test_a_pdf_gives_its_paragraphs_without_page_numbers_or_white_text(shown):
    first = (
        pdf_line("One line that runs right up to the mar-", 72, 700)
        + pdf_line("gin, and a second that stops just here.", 72, 688)
        + pdf_line("After a gap comes a paragraph that runs", 72, 664)
        + pdf_line("1", 300, 40)
    )
    second = pdf_line("over the page.", 72, 700) + "1 g " + pdf_line("unseen", 170, 700)
    text, hidden = shown(pdf_of([first, second]), "a.pdf")
    assert text == (
        "One line that runs right up to the mar-\ngin, and a second that stops just here.\n\n"
        "After a gap comes a paragraph that runs over the page."
    )
    assert hidden == ["unseen"]


def test_a_pdf_loses_its_footnotes_and_the_running_heads_inside_its_margins(shown):
    first = (
        pdf_line("Whitfield 1", 400, 708)
        + pdf_line("A claim that needs a source,", 72, 680)
        + pdf_line("1", 240, 684, size=6)
        + pdf_line("and that goes on over the end", 72, 668)
        + pdf_line("1 Novak, Rural Buses, 14.", 72, 110, size=8)
        + pdf_line("Page 1 of 2", 72, 76)
    )
    second = pdf_line("Whitfield 2", 400, 708) + pdf_line("of the page.", 72, 680)
    assert shown(pdf_of([first, second]), "a.pdf") == (
        "A claim that needs a source, and that goes on over the end of the page.",
        [],
    )


def test_each_document_that_cannot_be_read_is_rejected_alone_and_by_name(texts):
    picture = "q 612 0 0 792 0 0 cm /P Do Q "
    table = "<table><tr><th>Name<th>Essay" + "<tr><td>Kim<td>Buses are good for us." * 3
    members = {
        "a.pdf": pdf_of([picture]),
        "b.pdf": pdf_of([pdf_line("Typed.", 72, 700), picture + pdf_line("Scanner app", 72, 20)]),
        "c.pdf": b"%PDF-1.4 and no more",
        "d.odt": b"not a zip",
        "e.rtf": rb"{\rtf1 cut short",
        "f.html": table,
        "g.pages": b"",
        "h.pdf": pdf_of([picture + "3 Tr " + pdf_line("Recognised words. " * 5, 20, 700)]),
    }
    causes = ["scanned: page 1", "scanned: page 2", "damaged", "damaged", "damaged", "a table"]
    *rejected, recognised = texts(zipped(members))
    for reason, name, cause in zip(rejected, members, [*causes, "not a .txt"], strict=False):
        assert reason.startswith(name) and cause in reason
    assert (len(rejected), recognised) == (7, ("h", ("Recognised words. " * 5).strip()))


def test_a_document_that_takes_too_long_is_stopped(texts, monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_SECONDS", 0)
    slow, fine = texts(zipped({"a.rtf": rb"{\rtf1 One.}", "b.txt": "Two."}))
    assert ("took over 0 seconds" in slow, fine) == (True, ("b", "Two."))
    with pytest.raises(TooLargeError, match="too much time"):
        texts(zipped({f"{number}.rtf": rb"{\rtf1 One.}" for number in range(9)}))


def test_a_file_that_is_read_twice_has_its_documents_converted_once(monkeypatch):
    members = {"a.rtf": rb"{\rtf1 One.}", "b.rtf": rb"{\rtf1 Two.}"}
    source = files.Source(io.BytesIO(zipped(members)), "essays.zip")
    first = list(files.read_essays(source))
    monkeypatch.setattr(documents, "MAX_DOCUMENT_SECONDS", 0)
    assert list(files.read_essays(source)) == first
    assert [row.essay.text for row in first] == ["One.", "Two."]


def test_a_web_page_is_kept_as_it_is_unless_its_pictures_make_it_too_long(texts, shown):
    page = "<meta charset=windows-1250><p>Dvořák.</p>"
    assert texts(page.encode("cp1250"), "a.htm") == [("a", page)]
    large = f"<p>One.</p><img src='data:{'A' * 200_000}'><p hidden>unseen</p><p>Two.</p>"
    assert shown(large, "a.html") == ("One.\n\nTwo.", ["unseen"])


@pytest.mark.parametrize(
    "ids",
    [
        {
            "Ana Ruiz_71_assignsubmission_onlinetext_/onlinetext.html": "Ana Ruiz_71",
            "Bo Li_72_assignsubmission_file/My essay.txt": "Bo Li_72",
            "Cy Ek_73_assignsubmission_file_draft.txt": "Cy Ek_73_assignsubmission_file_draft",
            "Cy Ek_73_assignsubmission_file_final.txt": "Cy Ek_73_assignsubmission_file_final",
            "Essay 1/Di Oy_74_assignsubmission_file_/a.txt": "Di Oy_74",
        },
        {
            "libo_LATE_5102_880431_My_essay-1.txt": "libo_5102",
            "ruizana_5101_text.html": "ruizana_5101",
        },
        {"li_2026_0315_a.txt": "li_2026_0315_a", "ruiz_2026_0315_a.txt": "ruiz_2026_0315_a"},
        {"a.html": "a.html", "a.txt": "a.txt", "b.txt": "b"},
    ],
    ids=["Moodle", "Canvas", "neither", "one name twice"],
)
def test_an_essay_is_named_for_its_writer_where_a_platform_names_the_files(texts, ids):
    assert [row[0] for row in texts(zipped(dict.fromkeys(ids, "One.")))] == list(ids.values())


def test_a_link_in_place_of_an_essay_is_rejected(texts):
    [reason] = texts(zipped({"libo_5102_link.html": "<p>Click here.</p>"}))
    assert "is a link" in reason


@pytest.mark.parametrize(
    ("stored", "in_field"),
    [
        ("Zoë Simões".encode(), False),
        ("Zoe\u0308 Simo\u0303es".encode(), False),
        ("Zoë Simões".encode("cp850"), False),
        (b"Zo_ Sim_es", True),
    ],
    ids=["UTF-8", "macOS", "Windows", "Info-ZIP"],
)
def test_an_accented_name_survives_however_it_is_stored(texts, stored, in_field):
    stand_in, name = "x" * len(stored) + ".txt", "Zoë Simões.txt".encode()
    member = zipfile.ZipInfo(stand_in)
    if in_field:
        member.extra = struct.pack("<HHBL", 0x7075, 5 + len(name), 1, zlib.crc32(stored + b".txt"))
        member.extra += name
    content = zipped({member: "One."}).replace(stand_in.encode(), stored + b".txt")
    assert texts(content) == [("Zoë Simões", "One.")]


def test_footnotes_and_comments_are_not_read_and_are_counted():
    members = {
        "a.docx": word_package(paragraph(run("One."), "<w:r><w:footnoteReference/></w:r>")),
        "b.rtf": rb"{\rtf1 Two.{\footnote Aside.}}",
        "c.docx": word_package(paragraph(run("Three."))),
    }
    table = files.read_table(files.Source(io.BytesIO(zipped(members)), "a.zip"), ())
    assert [row.cells[1] for row in table.rows] == ["One.", "Two.", "Three."]
    assert list(table.notes) == [
        "Documents whose footnotes or comments were not read: 2 (rows 1, 2)."
    ]
