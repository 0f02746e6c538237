import itertools
import json
import math
import os
import zipfile

import numpy as np
import pytest

from essaymark.association import PairCounts, read_summary
from essaymark.association.counts import look_up
from essaymark.association.mapped_copy import LARGE_COUNT, mapped_copy
from essaymark.association.pair_file import PairVocabulary, read_counts, write_counts
from essaymark.association.triangle import encode, first_cell
from essaymark.errors import KnowledgeError
from tests.packs import WORDS, brute_force_pmi, pairs_file, pmi_matrix, random_paragraphs

PARAGRAPHS = random_paragraphs(1, 600, longest=5)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return pairs_file(tmp_path_factory.mktemp("counts"), PARAGRAPHS)


def copy_of(file, cache, verify=False):
    version = read_summary(file).version
    return mapped_copy(version, cache, lambda: read_counts(file), verify=verify)


def rewritten(file, target, change):
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(target, "w") as archive:
        for name in source.namelist():
            if (data := change(name, source.read(name))) is not None:
                archive.writestr(name, data)
    return target


def test_pmi_is_that_of_brute_force_for_common_and_rare_words(file, tmp_path):
    copy = copy_of(file, tmp_path)
    assert len(copy.arrays.dense) and len(copy.arrays.partners)
    expected = brute_force_pmi(PARAGRAPHS)
    words = sorted([*WORDS, "unknown"])
    matrix = pmi_matrix(PairCounts(copy), words)
    found = {
        (x, y): matrix[i, j]
        for (i, x), (j, y) in itertools.combinations(enumerate(words), 2)
        if not math.isnan(matrix[i, j])
    }
    assert found == pytest.approx(expected)
    assert np.array_equal(matrix, matrix.T, equal_nan=True)


def test_one_pair_is_read_from_the_file_in_either_order(file):
    for (x, y), pmi in list(brute_force_pmi(PARAGRAPHS).items())[::25]:
        assert look_up(file, x, y).pmi == look_up(file, y, x).pmi == pytest.approx(pmi)


def test_an_unseen_pair_has_no_pmi(file, tmp_path):
    counts = PairCounts(copy_of(file, tmp_path))
    assert not len(counts.associations([WORDS[0], "unknown"]).pmi)
    assert not len(counts.associations(["unknown", "unheard"]).pmi)
    assert look_up(file, WORDS[0], "unknown").pmi is None


def test_counts_beyond_sixteen_bits_stay_exact(tmp_path):
    words = [f"w{rank}" for rank in range(8)]
    vocabulary = PairVocabulary(words, [900_000] * 8, paragraphs=2_000_000, pruned=False)
    entries = {first_cell(row) + row: 900_000 for row in range(8)}
    entries |= {first_cell(1): LARGE_COUNT, first_cell(7) + 2: 700_001}
    block = encode(0, 8, *np.array(sorted(entries.items())).T)
    write_counts(tmp_path / "pairs.zip", vocabulary, [(block, 2)])
    counts = PairCounts(copy_of(tmp_path / "pairs.zip", tmp_path))
    assert counts.associations(["w0", "w1"]).pmi.item() == pytest.approx(
        math.log2(LARGE_COUNT * 2e6 / 9e5**2)
    )
    assert counts.associations(["w2", "w7"]).pmi.item() == pytest.approx(
        math.log2(700_001 * 2e6 / 9e5**2)
    )


def test_a_second_opening_does_not_unpack_again(file, tmp_path):
    version = copy_of(file, tmp_path).manifest.summary.version
    assert mapped_copy(version, tmp_path, pytest.fail, verify=True).manifest.summary.pairs


@pytest.mark.parametrize("name", ["dense", "partners", "manifest.json"])
@pytest.mark.parametrize("damage", [lambda data: data[:-2], lambda data: data[::-1]])
def test_a_damaged_copy_is_made_again(file, tmp_path, name, damage):
    copy_of(file, tmp_path)
    [path] = tmp_path.rglob(name)
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    copy_of(file, tmp_path, verify=True)
    assert path.read_bytes() == sound


def test_a_copy_that_was_written_to_is_checked_unasked(file, tmp_path):
    copy_of(file, tmp_path)
    [path] = tmp_path.rglob("dense")
    sound = path.read_bytes()
    path.write_bytes(sound[::-1])
    later = path.stat().st_mtime + 1  # The clock may not have ticked since the copy was made.
    os.utime(path, (later, later))
    copy_of(file, tmp_path)
    assert path.read_bytes() == sound


def test_a_copy_that_nobody_has_opened_for_long_is_removed(file, tmp_path):
    copy_of(file, tmp_path)
    [manifest] = tmp_path.rglob("manifest.json")
    os.utime(manifest, (0, 0))
    copy_of(pairs_file(tmp_path / "other", [["one", "two"]]), tmp_path)
    assert not manifest.parent.exists()


def test_a_file_that_lost_a_block_is_refused(file, tmp_path):
    short = rewritten(file, tmp_path / "short.zip", lambda n, data: None if "/0-" in n else data)
    with pytest.raises(KnowledgeError, match="damaged"):
        copy_of(short, tmp_path)


def test_a_truncated_file_is_refused(file, tmp_path):
    (tmp_path / "cut.zip").write_bytes(file.read_bytes()[:-100])
    with pytest.raises(KnowledgeError, match="damaged"):
        PairCounts.open(tmp_path / "cut.zip")


def test_a_version_cannot_name_a_folder_outside_the_cache(tmp_path):
    with pytest.raises(KnowledgeError, match="not a version"):
        mapped_copy("../../essays", tmp_path, pytest.fail, verify=False)


def test_a_newer_format_is_refused_by_name(file, tmp_path):
    newer = json.dumps({"format": 2})
    path = rewritten(file, tmp_path / "new.zip", lambda n, data: newer if "summary" in n else data)
    with pytest.raises(KnowledgeError, match="format 2"):
        PairCounts.open(path)
