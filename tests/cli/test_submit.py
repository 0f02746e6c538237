import csv
import io
import json

from essaymark import Essay
from essaymark_cli.stack.ports import free_port
from tests.practice import EXAMPLES, practice_essays, write_essays
from tests.real_stack import User

FIRST, SECOND = (essay.text for essay in practice_essays(2))


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_every_row_gets_its_own_outcome_in_input_order(stack, tmp_path):
    rows = [("a", FIRST), ("b", ""), ("a", SECOND), ("c", "x\0y"), ("a", FIRST), ("007", SECOND)]
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        lines = [(*row, number) for number, row in zip((0, 1, 2, 3, 0, 5), rows, strict=True)]
        csv.writer(file).writerows([("essay_id", "text", "score"), *lines])
    done = stack.run("submit", tmp_path / "rows.csv", "--administration=rows", "--out=-")
    assert [(row["essay_id"], row["status"], row["input_score"]) for row in table(done)] == [
        ("a", "scored", "0"),
        ("b", "unscorable", "1"),
        ("a", "rejected", "2"),
        ("c", "rejected", "3"),
        ("a", "scored", "0"),
        ("007", "scored", "5"),
    ]
    assert "row 5: the text holds a NUL" in done.stderr
    assert stack.client.status("rows").total == 3
    exported = table(stack.run("results", "rows", "--out=-"))
    assert exported == [table(done)[index] for index in (0, 1, 5)]


def test_submit_and_score_give_identical_results_and_a_repeat_scores_nothing(stack, tmp_path):
    def results(*command):
        documents = map(json.loads, stack.run(*command, EXAMPLES, "--json").stdout.splitlines())
        service_only = ("administration", "revision", "final_score", "final_basis")
        return [{k: v for k, v in d.items() if k not in service_only} for d in documents]

    assert results("submit") == results("score", "--jobs=1")
    again = json.loads(stack.run("submit", EXAMPLES, "--json", "--out", tmp_path / "a.xlsx").stdout)
    assert (again["accepted"], again["duplicate"]) == (0, 12)
    assert again["counts"] == {"scored": 11, "unscorable": 1}
    assert len(stack.client.history("A01", again["administration"]).results) == 1


def test_replace_makes_a_revision_but_no_row_replaces_another_of_its_file(stack, tmp_path):
    stack.client.submit("revised", [Essay("a", FIRST)])
    file = write_essays(tmp_path / "new.csv", [Essay("a", SECOND), Essay("a", "A third text.")])
    done = stack.run("submit", file, "--administration=revised", "--replace", "--out=-")
    assert [(r["status"], r["revision"]) for r in table(done)] == [
        ("scored", "2"),
        ("rejected", ""),
    ]


def test_no_wait_prints_the_receipt(stack, tmp_path):
    file = write_essays(tmp_path / "essays.csv", [Essay("a", FIRST), Essay("a", SECOND)])
    receipt = json.loads(stack.run("submit", file, "--no-wait", "--json").stdout)
    assert receipt["accepted"] == 1
    assert [row["row"] for row in receipt["rejected"]] == [3]


def test_a_file_whose_every_row_is_rejected_exits_3(stack, tmp_path):
    file = write_essays(tmp_path / "essays.csv", [Essay("a", "\0")])
    assert "1 rejected" in stack.run("submit", file, code=3).stderr


def test_a_file_that_breaks_half_way_starts_and_stores_nothing(tmp_path):
    file = write_essays(tmp_path / "essays.csv", practice_essays(1500, sentences=1))
    with file.open("a") as lines:
        lines.write('last,"never closed\nand,more\n')
    assert "1502" in User(tmp_path / "home").run("submit", file, code=1).stderr.replace(",", "")
    assert not (tmp_path / "home").exists()


def test_an_unknown_model_is_named(stack):
    assert "rubric" in stack.run("submit", EXAMPLES, "--model=rubric", code=1).stderr


def test_a_configured_service_that_is_down_is_an_error_not_a_local_stack(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    user = User(tmp_path / "home", url=url, api_key="emk_key")
    assert url in user.run("submit", EXAMPLES, code=4).stderr
    assert not user.home.exists()
