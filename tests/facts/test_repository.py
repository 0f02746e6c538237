import hashlib
import zlib
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.errors import InputError, KnowledgeError
from essaymark.facts import EXTRACTIONS_FILE, Extractions
from essaymark.facts.repository import merging
from essaymark.facts.repository.known_names import bucket_of, names_of_subject
from essaymark.facts.repository.merging import merge
from essaymark.facts.repository.rows import TripleRow, clean_row
from essaymark.facts.repository.terms import INDEX_REVISION, terms_of
from essaymark.knowledge import STARTER
from essaymark.knowledge.fact_steps import extract_shard
from essaymark.knowledge.importing import Importer
from essaymark.measure.frozen import STARTER_EXTRACTIONS
from tests.facts.encyclopedia import ARTICLES

WORDS = ["Ulm", "Émile", "the", "U.S.", "cities", "city", "1879", "北京", "a\\b", "x\ty"]
phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join)
rows = st.lists(
    st.builds(
        clean_row, phrases, phrases, phrases, st.integers(1, 3), phrases, st.just("") | phrases
    ),
    max_size=80,
)


@given(rows, phrases, phrases)
def test_a_lookup_finds_what_a_scan_finds(rows, first, second):
    file, first, second = Extractions.of(rows), terms_of(first), terms_of(second)
    scanned = {
        (row, is_reversed)
        for row in file
        for is_reversed, one, other in (
            (False, row.subject, row.value),
            (True, row.value, row.subject),
        )
        if first and second and {*first} <= {*terms_of(one)} and {*second} <= {*terms_of(other)}
    }
    found = file.between(first, second, 999)
    assert {(file.with_sentence(row), is_reversed) for row, is_reversed in found} == scanned
    assert sum(row.times for row in file) == sum(row.times for row in rows)


@given(rows=rows)
def test_sorting_in_runs_gives_the_same_version(tmp_path_factory, rows):
    out = tmp_path_factory.mktemp("runs") / "out"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "RUN_ROWS", 7)
        patch.setattr(merging, "MAX_OPEN_FILES", 3)
        assert merge([], out, rows) == Extractions.of(rows).version


def test_shards_merge_to_what_one_shard_gives(encyclopedia, tmp_path):
    articles, parts = list(ARTICLES.items()), [tmp_path / "odd", tmp_path / "even"]
    extract_shard(articles[1::2], parts[0])
    extract_shard(articles[::2], parts[1])
    assert merge(parts, tmp_path / "all") == encyclopedia.version


@pytest.mark.parametrize(
    ("written", "known"),
    [
        ("Jane Austin", "Jane Austen"),
        ("Einstien", "Albert Einstein"),
        ("Dr. Einstein", "Albert Einstein"),
        ("Napoleon Bonaparte", "Napoleon"),
        ("Samuel Clemens", "Mark Twain"),
        ("Mr. Edison", None),
        ("Parish", None),
        ("Charles Darwin", None),
    ],
)
def test_aliases_and_light_misspellings_resolve(encyclopedia, written, known):
    assert encyclopedia.resolve(written) == known


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "cannot be read"),
        (lambda data: b"subject,predicate,value", "not a file of extractions"),
        (lambda data: data[:-9], "damaged or cut short"),
        (lambda data: data[:30] + data[40:], "damaged or cut short"),
        (lambda data: data[:30] + b"????" + data[34:], "damaged or cut short"),
        (lambda data: data.replace(b'"format":2', b'"format":9'), "in format 9"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_fault(tmp_path, spoil, message):
    merge([], path := tmp_path / "file", [TripleRow("Ulm", "is in", "Germany", 1, "Ulm")])
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(KnowledgeError, match=message):
        list(Extractions.open(path))


def test_the_starters_triples_are_those_that_released_models_count():
    digest = hashlib.sha256()
    for line in Extractions.open(STARTER / EXTRACTIONS_FILE).lines():
        digest.update(line.rpartition("\t")[0].encode() + b"\n")
    assert digest.hexdigest().startswith(STARTER_EXTRACTIONS[0])


def test_a_released_pack_opens_and_keeps_its_version_without_sentences(tmp_path):
    (path,) = (Path(__file__).parents[1] / "releases" / "0.1.0").rglob(EXTRACTIONS_FILE)
    released = Extractions.open(path)
    assert released.with_sentence(row := next(iter(released))) == row
    assert merge([path], tmp_path / "rewritten") == released.version


def test_the_starters_index_was_built_with_todays_aliases():
    starter = Extractions.open(STARTER / EXTRACTIONS_FILE)
    assert (STARTER / EXTRACTIONS_FILE).stat().st_size <= 18_000_000 + 20_000_000
    assert starter.version == STARTER_EXTRACTIONS[-1]
    sample = [TripleRow.parse(line) for line in islice(starter.lines(), 0, None, 256)]
    assert sum(bool(row.sentence) for row in sample) > 0.99 * len(sample)
    for row in (row._replace(sentence="") for row in sample):
        subject, value = terms_of(row.subject), terms_of(row.value)
        assert not (subject and value) or (row, False) in starter.between(subject, value, 9999)


CLUEWEB = "7\tAda Lovelace\twas born in\t1815\tada lovelace\tbe bear in\t1815\t3\t0.9\tfirst|second"
REVERB = "\t".join(
    ["in.txt", "1", "Ada", "wrote", "notes", *"011223", "0.4", "Ada wrote notes", *"abcde"]
)
OPEN_IE = (
    "0.8\t{}\tSimpleArgument(Ada (the elder),List([0, 3)))\tRelation([is] friend [of],List([4, 7)))"
    "\tSimpleArgument(Babbage; a genius,List([8, 9)));"
    " TemporalArgument(in 1833,List([9, 12)))\ttext"
)


def test_each_format_is_read_and_each_line_accounted_for():
    importer = Importer(min_confidence=0.3)
    context = "Context(He said,List([0, 2)))"
    lines = [CLUEWEB, REVERB, OPEN_IE.format(""), OPEN_IE.format(context), "cut\tshort"]
    lines += [REVERB.replace("0.4", "0.2"), CLUEWEB.replace("\t3\t", "\tmany\t")]
    assert list(importer.rows(enumerate(lines, 1), "file")) == [
        ("Ada Lovelace", "was born in", "1815", 3, "first", ""),
        ("Ada", "wrote", "notes", 1, "file", "Ada wrote notes"),
        ("Ada (the elder)", "is friend of", "Babbage; a genius", 1, "file", "text"),
        ("Ada (the elder)", "is friend of", "in 1833", 1, "file", "text"),
    ]
    assert (importer.imported, sorted(importer.skipped.values())) == (3, [1, 1, 2])


def test_a_file_of_another_kind_is_refused_at_its_first_line():
    with pytest.raises(InputError, match=r"Line 1 of essays\.csv is not an extraction"):
        list(Importer().rows([(1, "essay_id,text")], "essays.csv"))


@pytest.mark.parametrize("name", ["reverb_clueweb_tuples", "reverb_cli", "openie5_column"])
def test_real_output_of_other_extractors_is_read(shared, name):
    lines = (shared / "facts" / "formats" / f"{name}.tsv").read_text().splitlines()
    importer = Importer()
    assert not any("List(" in row.line for row in importer.rows(enumerate(lines, 1), name))
    assert "in no known format" not in importer.skipped
    assert importer.imported + importer.skipped.total() == len(lines) < 1.5 * importer.imported


def test_the_index_changes_only_with_its_stated_revision():
    """If this fails, raise `INDEX_REVISION`, so that indexes made before are made again."""
    names = ["Émile F. Zola Jr.", "the U.S. Navy's cities", "Henry VIII", "Tower of Ulm", "1980s"]
    said = [("was born in", "two valleys"), ("is also called", "Old Bus"), ("died in", "1902")]
    listed = sorted(TripleRow(name, *fact, 1, name) for name in names for fact in said)
    subjects = (listed[start : start + len(said)] for start in range(0, len(listed), len(said)))
    known = [(*each, bucket_of(each.key, 97)) for s in subjects for each in names_of_subject(s)]
    index = repr((known, [terms_of(text) for row in listed for text in row[:3]]))
    assert (INDEX_REVISION, zlib.crc32(index.encode())) == (1, 286654519)
