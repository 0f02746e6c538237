import subprocess
import sys

import msgspec
import pytest

from essaymark import Client, Essay, errors
from essaymark.model import STARTERS
from essaymark.service.client import batches
from essaymark.service.protocol import Receipt
from tests.practice import practice_essays

TEXT = practice_essays(1)[0].text


def test_submit_wait_and_iterate(stack):
    essays = [Essay(f"e{number}", "") for number in range(1200)]
    essays[1100] = Essay("e0", "another text")
    essays[7] = Essay("half", "\ud83d")
    receipt = stack.client.submit("many", iter(essays))
    assert receipt.accepted == 1198
    assert [(row.row, row.essay_id) for row in receipt.rejected] == [(8, "half"), (1101, "e0")]
    assert stack.client.wait("many").counts["unscorable"] == 1198
    ids = [result.essay_id for result in stack.client.results("many")]
    assert ids == [f"e{number}" for number in range(1200) if number not in (7, 1100)]


def test_bare_text_is_scored_under_an_id_of_its_own(stack):
    result = stack.client.score(TEXT)
    assert result.status == "scored"
    assert stack.client.result(result.essay_id) == result


@pytest.mark.parametrize("essay_id", ["007", "a/b", "...", "50% ?#", "x/history", "é\u2028\x85"])
def test_any_id_can_be_polled_exported_and_deleted(stack, essay_id):
    stack.client.score(Essay(essay_id, ""), administration="odd-ids")
    assert stack.client.result(essay_id, "odd-ids").essay_id == essay_id
    assert stack.client.history(essay_id, "odd-ids").essay_id == essay_id
    assert [result.essay_id for result, _ in stack.client.export("odd-ids")] == [essay_id]
    assert stack.client.delete_essay(essay_id, "odd-ids").essays == 1


def test_refusals_arrive_as_the_projects_exceptions(stack):
    with pytest.raises(errors.NotFoundError, match="nowhere"):
        stack.client.status("nowhere")
    with pytest.raises(errors.AccessError):
        Client(stack.url, "emk_wrong").models()
    with pytest.raises(errors.InputError, match="NUL"):
        stack.client.score("a\0b")


def test_a_client_finds_the_local_stack_and_keeps_its_key_from_other_services(stack, monkeypatch):
    monkeypatch.setenv("ESSAYMARK_HOME", str(stack.home))
    monkeypatch.delenv("ESSAYMARK_URL", raising=False)
    monkeypatch.delenv("ESSAYMARK_API_KEY", raising=False)
    assert [model.name for model in Client().models()] == sorted(STARTERS)
    with pytest.raises(errors.AccessError, match="ESSAYMARK_API_KEY"):
        Client("http://127.0.0.1:1")


def test_batches_of_long_essays_stay_small():
    posted = []

    def post(essays, part):
        posted.append((len(msgspec.json.encode(essays)), part.rows))
        return Receipt("a", len(essays), 0, ())

    list(batches.send((Essay(str(n), "\x01" * 100_000) for n in range(12)), False, post))
    assert [row for _, rows in posted for row in rows] == list(range(1, 13))
    assert max(posted)[0] < batches.BATCH_BYTES + 700_000


def test_the_client_loads_nothing_heavy():
    code = "import sys; from essaymark import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"spacy", "numpy", "sqlalchemy", "celery"} & set(loaded)


def test_resending_a_list_with_a_repeated_id_adds_no_revision(stack, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 2)
    essays = [Essay(".", ""), Essay("", ""), Essay("a", "One."), Essay("b", ""), Essay("a", "Two.")]
    for accepted in (2, 0):
        receipt = stack.client.submit("repeats", essays, replace=True)
        assert (receipt.accepted, [row.row for row in receipt.rejected]) == (accepted, [1, 2, 5])
    assert len(stack.client.history("a", "repeats").revisions) == 1
    assert [(kept.accepted, kept.rejected) for kept in stack.client.receipts("repeats")] == [
        (0, 3),
        (2, 3),
    ]
    assert [row.row for row in stack.client.rejected("repeats", receipt=1)] == [1, 2, 5]
