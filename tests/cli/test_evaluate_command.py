import csv
import json

import pytest
from click.testing import CliRunner

from essaymark_cli.main import main

COLUMNS = ("--machine", "machine", "--human", "human")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, code=0):
        (tmp_path / "scores.csv").write_text(content)
        result = CliRunner().invoke(main, ["evaluate", "scores.csv", *COLUMNS, *options])
        assert result.exit_code == code, result.output
        return result

    return run


def test_every_row_is_used_or_left_out_with_its_reason(run):
    content = "machine,human\n3.1,3\n3.9,4\n1,OT\n1,BL\n2,\n,2\n2,2,extra\n"
    report = json.loads(run(content, "--json").stdout)
    assert (report["n"], report["rows"], report["exact"]) == (2, 7, 100)
    assert list(report["left_out"])[:4] == [
        "the human score is 'OT', not a number",
        "the human score is 'BL', not a number",
        "the human score is empty",
        "the machine score is empty",
    ]
    assert {"qwk", "r", "smd", "adjacent", "kappa", "prmse"} <= set(report)


def test_a_european_spreadsheet_gives_the_clean_files_figures(run):
    clean = run("machine,human\n3.125,3\n3.9,4.5\n1.2,1\n", "--json").stdout
    saved = "Spring scores;\n\nMachine;HUMAN\n3,125;3\n;\n3,9;4,5\n1,2;1\n"
    assert run(saved, "--json").stdout == clean


def test_scales_come_from_the_prompts_file(run, tmp_path):
    scales = [{"prompt_id": "a", "min_score": 0, "max_score": 3}]
    (tmp_path / "prompts.json").write_text(json.dumps(scales))
    content = "essay_set,machine,human\na,9,3\na,1,1\n"
    (prompt,) = json.loads(run(content, "--prompts", "prompts.json", "--json").stdout)["prompts"]
    assert (prompt["scale"]["max_score"], prompt["trimmed"]) == (3, 1)
    unknown = run(content + "b,1,1\n", "--prompts", "prompts.json", code=1)
    assert "Prompt 'b' is not in the prompts file" in unknown.stderr


def test_prompts_are_pooled_only_on_request(run):
    content = "prompt_id,machine,human\na,1,1\na,1,2\nb,5,5\nb,5,4\n"
    scale = ("--min", "1", "--max", "5", "--json")
    assert json.loads(run(content, *scale).stdout)["qwk"] == 0
    assert json.loads(run(content, *scale, "--pool").stdout)["qwk"] == pytest.approx(12 / 13)


def test_the_verdict_comes_first_and_the_folder_holds_this_reports_tables(run, tmp_path):
    content = "machine,human,l1\n" + "1.1,1,=x\n2.9,3,y\n5,5,=x\n5,5,y\n" * 10
    assert run(content, "--by", "L1", "--out", "out").stdout.startswith("Meets the acceptance")
    groups = csv.DictReader((tmp_path / "out/subgroups.csv").read_text().splitlines())
    assert [(group["group"], group["n"]) for group in groups] == [("'=x", "20"), ("y", "20")]
    run(content, "--out", "out")
    assert (tmp_path / "out/report.html").exists()
    assert not (tmp_path / "out/subgroups.csv").exists()


@pytest.mark.parametrize("name", ["levels.csv", "agreement.csv"])
def test_a_report_spares_the_users_file_that_is_named_like_a_table(run, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in run("machine,human\n1,1\n2,3\n", "--out", ".", code=1).stderr
    assert (tmp_path / name).read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} == {name, "scores.csv"}


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--by", "gender"], 1, "no column 'gender'. Its columns are 'machine', 'human'"),
        (["--pool"], 2, "needs the scale"),
        (["--min", "1"], 2, "both --min and --max"),
        (["--min", "6", "--max", "1"], 1, "min_score below max_score"),
        (["--min", "1", "--max", "inf"], 1, "will not do"),
        (["--human2", "human"], 1, "different columns"),
    ],
)
def test_a_mistake_gets_a_message(run, options, code, message):
    assert message in run("machine,human\n1,1\n2,2\n", *options, code=code).stderr


def test_levels_are_read_by_name_and_wrong_placements_counted_in_each_direction(run, tmp_path):
    content = "machine,human\nA2,A2\nb1,A2\nB2,B1\n2.6,B2\n3.6,B1\n1,1\nC9,B1\n"
    assert "--prompts" in run("machine,human\nA2,A2\n", code=1).stderr
    levels = [{"name": name, "from": cut} for name, cut in (("B2", 5), ("A2", 2), ("B1", 3))]
    prompt = {"prompt_id": "p", "min_score": 1, "max_score": 6, "levels": levels}
    (tmp_path / "prompts.json").write_text(json.dumps([prompt]))

    report = json.loads(run(content, "--prompts", "prompts.json", "--json", "--out", "r").stdout)
    placed = report["prompts"][0]["levels"]
    assert placed["names"] == ["below A2", "A2", "B1", "B2"]
    assert placed["confusion"] == [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [0, 0, 1, 0]]
    assert (placed["exact"], placed["too_high"], placed["too_low"]) == (50, 2, 1)
    assert list(report["left_out"].values()) == [1]
    assert "Placed too high" in (tmp_path / "r" / "report.html").read_text()
    assert "placed too high" in run(content, "--prompts", "prompts.json").stdout
