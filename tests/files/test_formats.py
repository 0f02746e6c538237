import io
import json
import zipfile

import pytest

from essaymark import files
from essaymark.errors import InputError, TooLargeError
from essaymark.files import archives, json_rows


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def word_document(body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    xml = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    return zipped({"word/document.xml": xml})


def test_a_damaged_workbook_is_refused(texts):
    with pytest.raises(InputError, match="damaged workbook"):
        texts(zipped({"xl/workbook.xml": "<"}))


def test_each_bad_json_line_is_rejected_alone(read):
    lines = [
        '{"id": 3.91E+11, "text": "One."}',
        '{"id": "2", "text": "cut',
        "[" * 100_000,
        '{"id": "4"}',
        '{"id": "5", "text": ["a list"]}',
        '{"id": "6", "text": "half \\ud83d"}',
        "",
        '{"id": "8", "text": "Two.", "prompt_id": 3, "score": NaN}',
    ]
    first, *bad, last = read("\n".join(lines), "")
    assert first.essay.essay_id == "3.91E+11"
    assert [(type(row), row.row) for row in bad] == [(files.Rejection, n) for n in range(2, 7)]
    assert (last.row, last.essay.prompt_id, last.columns) == (8, "3", {"score": ""})


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [list, lambda essays: {"essays": essays}])
def test_a_json_document_is_read_like_json_lines(texts, wrap, indent):
    essays = [{"id": "1", "text": "One."}, {"id": "2", "text": "Two."}]
    assert texts(json.dumps(wrap(essays), indent=indent), "") == [("1", "One."), ("2", "Two.")]


def test_a_json_document_nested_too_deeply_is_refused(texts):
    with pytest.raises(InputError, match="nested"):
        texts("[" * 100_000)


def test_a_word_document_gives_the_text_that_its_reader_sees(texts):
    document = word_document(
        "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Art </w:t></w:r>"
        "<w:del><w:r><w:delText>never </w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>matters.</w:t></w:r></w:ins></w:p>"
        "<w:p><w:r><w:tab/><w:t>It does.</w:t></w:r></w:p>"
    )
    assert texts(document, "Sam.docx") == [("Sam", "Art matters.\n\tIt does.")]


def test_a_folder_and_its_zip_give_the_same_essays_and_account_for_other_files(tmp_path, texts):
    members = {
        "007.txt": b"\xef\xbb\xbfOne.",
        "b/two.DOCX": word_document("<w:p><w:r><w:t>Two.</w:t></w:r></w:p>"),
        "c.docx": b"not a document",
        "d.pdf": b"%PDF",
        "e.txt": b"\xef\xbb\xbfcaf\xe9 is marked as UTF-8",
        ".DS_Store": b"",
    }
    for name, content in members.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with files.open_source(tmp_path) as source:
        source.file.seek(0)
        from_folder = texts(source.file.read(), source.name)
    assert from_folder[:2] == [("007", "One."), ("b/two", "Two.")]
    assert [reason.split()[0] for reason in from_folder[2:]] == ["c.docx", "d.pdf", "e.txt"]
    wrapped = zipped({f"class/{name}": content for name, content in members.items()})
    assert texts(wrapped, "class.zip") == from_folder


def test_a_folder_has_the_same_name_until_its_contents_change(tmp_path):
    def name_with(text):
        (tmp_path / "a.txt").write_text(text)
        with files.open_source(tmp_path) as source:
            return source.administration

    assert name_with("One.") == name_with("One.") != name_with("Two.")


def test_a_zip_of_one_table_is_that_table(texts):
    assert texts(zipped({"train.csv": "id,text\n1,One.\n"})) == [("1", "One.")]


def test_a_zip_bomb_is_refused_before_it_is_unpacked(texts):
    with pytest.raises(TooLargeError, match="times its size"):
        texts(zipped({"a.txt": b" " * (20 << 20)}))


def test_the_xml_of_zipped_word_documents_counts_towards_a_bomb(texts):
    document = word_document(" " * (3 << 20))
    with pytest.raises(TooLargeError, match="times its size"):
        texts(zipped({f"{number}.docx": document for number in range(4)}))


def test_a_word_document_with_too_much_xml_or_an_unknown_encoding_is_rejected_alone(texts):
    members = {
        "a.docx": word_document(" " * (9 << 20)),
        "b.docx": zipped({"word/document.xml": '<?xml version="1.0" encoding="none"?><a/>'}),
        "c.txt": "Fine.",
    }
    large, odd, fine = texts(zipped(members))
    assert "too much for one essay" in large
    assert "not a Word document" in odd
    assert fine == ("c", "Fine.")


def test_a_zip_of_too_many_files_is_refused(texts, monkeypatch):
    monkeypatch.setattr(archives, "MAX_LISTING_BYTES", 1000)
    assert len(texts(zipped({f"{number}.txt": "One." for number in range(10)}))) == 10
    with pytest.raises(TooLargeError, match="too many files"):
        texts(zipped({f"{number}.txt": "One." for number in range(30)}))


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_compression_that_cannot_be_held_to_a_size_is_refused(texts, method):
    with pytest.raises(InputError, match="Deflate"):
        texts(zipped({"a.txt": "One."}, method))
    [reason] = texts(zipped({"a.docx": zipped({"word/document.xml": "<a/>"}, method)}))
    assert "not a Word document" in reason


def test_a_zip_with_a_nameless_member_is_refused(texts):
    with pytest.raises(InputError, match="damaged"):
        texts(zipped({"a.txt": "One."}).replace(b"a.txt", b"\0.txt"))


def test_a_txt_file_is_one_essay_unless_it_is_a_table(texts):
    essay = "\tMy essay\n\nA text, essay or poem can move us.\n"
    assert texts(essay, "mine.txt") == [("mine", essay)]
    assert texts("id\ttext\n1\tOne.\n".encode("utf-16"), "export.txt") == [("1", "One.")]


@pytest.mark.parametrize(
    ("name", "count", "first_id"),
    [
        ("multiline_crlf.csv", 100, "63344AB72893"),
        ("asap_bom.tsv", 40, "4"),
        ("asap_unscored.xlsx", 4218, "1788"),
        ("asap_unclosed_quote.tsv", 10, "10528"),
        ("blank_rows_no_id.csv", 30, "{digest}-4"),
    ],
)
def test_files_that_people_saved_give_every_essay(shared, name, count, first_id):
    with files.open_source(shared / "files" / name) as source:
        essays = [row.essay for row in files.read_essays(source)]
        assert essays[0].essay_id == first_id.format(digest=source.digest)
    assert len({essay.essay_id for essay in essays}) == len(essays) == count
    assert name != "multiline_crlf.csv" or "\n" in essays[0].text


@pytest.mark.parametrize("at_once", [1, 30, 70, 200, 5000])
def test_a_json_list_reads_the_same_wherever_it_is_cut(monkeypatch, at_once):
    monkeypatch.setattr(json_rows, "CHARACTERS_AT_ONCE", at_once)
    rows = [
        *('{"text": "A brace }, {\\"text\\": \\"}]"}', '{"n": 1.10, "in": {"a": [{}]}}', "7"),
        *('{"n": 123456789012345678901234567890}', '{"n": NaN}', '{"text": "\\ud800 é\t"}'),
    ] * 5
    document = f'{{"essays": [{" , ".join(rows)}], "prompts": [{{"id": 1}}]}}'
    members = json_rows.JsonDocument("list", document).members()
    read = [json.dumps(row, default=lambda raw: float(bytes(raw))) for row in next(members)[1]]
    exactly = {"parse_int": float, "strict": False, "parse_constant": str}
    assert [json.loads(r, **exactly) for r in read] == [json.loads(r, **exactly) for r in rows]
    assert next(members)[0] == "prompts"
