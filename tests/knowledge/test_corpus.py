import bz2
import gzip
import json
import lzma

import pytest
from backports import zstd

from essaymark.errors import InputError, TooLargeError
from essaymark.knowledge import corpus
from essaymark.knowledge.corpus import Document, read_documents

COMPRESSORS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
ARTICLE = Document("Salt & pepper", "They season food.\nBoth are sold in shops.")
JSON_LINE = json.dumps({"id": 7, "title": ARTICLE.title, "text": ARTICLE.text}).encode() + b"\n"


def read(path, content):
    path.write_bytes(content)
    return list(read_documents([path]))


def test_text_has_a_paragraph_on_each_line(tmp_path):
    assert read(tmp_path / "a.txt", b"\xef\xbb\xbfOne.\r\n\r\nTwo.") == [Document("", "One.\nTwo.")]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_to_their_last_stream(tmp_path, suffix):
    packed = COMPRESSORS[suffix].compress(JSON_LINE)
    assert read(tmp_path / f"a.jsonl{suffix}", packed * 2) == [ARTICLE, ARTICLE]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    with pytest.raises(InputError, match="damaged or cut short"):
        read(tmp_path / f"a.jsonl{suffix}", COMPRESSORS[suffix].compress(JSON_LINE * 99)[:-9])


def test_both_of_wikiextractors_formats_are_known_without_an_extension(tmp_path):
    marked = (
        '<doc id="7" url="u" title="Salt &amp; pepper">\nSalt &amp; pepper\n\n'
        f'{ARTICLE.text}\n\n</doc>\n<doc id="8" url="u" title="Empty">\nEmpty\n\n</doc>\n'
    )
    assert read(tmp_path / "wiki_00", marked.encode()) == [ARTICLE]
    assert read(tmp_path / "wiki_01", JSON_LINE) == [ARTICLE]


def test_a_folder_is_read_in_order_once_without_hidden_files(tmp_path):
    for name in ("b/2.txt", "a.txt", "b/1.txt", ".git/config"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    documents = read_documents([tmp_path, tmp_path / "a.txt"])
    assert [document.text for document in documents] == ["a.txt", "b/1.txt", "b/2.txt"]


def test_a_long_document_comes_in_pieces_of_whole_paragraphs(tmp_path):
    lines = [f"Paragraph {number} of many." for number in range(20_000)]
    pieces = read(tmp_path / "long.txt", "\n".join(lines).encode())
    assert len(pieces) > 1
    assert [line for piece in pieces for line in piece.text.split("\n")] == lines


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSON_LINE + b"\n{broken\n", "Line 3 of .*a.jsonl"),
        ("a.jsonl", b'{"body": "words"}', "missing required field `text`"),
        ("a.jsonl", b'{"text": "a", "x": ' + b"[" * 100_000, "Line 1"),
        ("a.txt", "café".encode("latin-1"), "not UTF-8"),
        ("dump.xml", b"<mediawiki xmlns=''>", "run wikiextractor"),
    ],
    ids=["broken", "no text", "nested", "encoding", "raw dump"],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content)


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(TooLargeError, match="Line 2"):
        read(tmp_path / "a.txt", b"short\n" + b"x" * 500)
