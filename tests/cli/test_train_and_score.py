import csv
import json
import re

import pytest
from click.testing import CliRunner

from essaymark.model import Model
from essaymark.records.prompts import Prompt
from essaymark.service.review.documents import NewRating
from essaymark_cli.main import main
from tests.rated_essays import rated_essays


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    path = tmp_path_factory.mktemp("train") / "rated.csv"
    rows = [
        [
            each.essay.essay_id,
            "a",
            each.essay.text,
            *each.ratings.values(),
            each.row % 5 + 1,
            "xy"[each.row % 2],
        ]
        for each in rated_essays(40, "a")
    ]
    rows[3][3], rows[4][3], rows[5][2] = "OT", "", "idk"
    with path.open("w", newline="") as file:
        header = ["essay_id", "prompt_id", "text", "score", "ideas", "second", "school"]
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture(scope="module")
def summary(rated):
    options = ["--trait", "ideas", "--human2", "second", "--by", "school", "--json", "--jobs", 2]
    return json.loads(run("train", rated, "--out", rated.with_name("a.model"), *options).stdout)


def test_train_reports_its_agreement_and_accounts_for_every_row(rated, summary):
    assert (summary["rows"], summary["n"], sum(summary["left_out"].values())) == (40, 37, 3)
    assert summary["qwk"] > 0.7 and summary["traits"]["ideas"]["qwk"] > 0.5
    assert summary["subgroups"][0]["column"] == "school"
    predictions = rows_of(rated.with_name("a-report") / "predictions.csv")
    assert [row["essay_id"] for row in predictions] == [row["essay_id"] for row in rows_of(rated)]
    assert [bool(row["left_out"]) for row in predictions[2:7]] == [False, True, True, True, False]
    assert "What the scores rest on" in (rated.with_name("a-report") / "report.html").read_text()


def test_evaluate_gives_the_same_agreement_from_the_out_of_fold_predictions(rated, summary):
    predictions = rated.with_name("a-report") / "predictions.csv"
    options = ["--machine", "raw_score", "--human", "human", "--min", 1, "--max", 5, "--json"]
    assert json.loads(run("evaluate", predictions, *options).stdout)["qwk"] == pytest.approx(
        summary["qwk"]
    )


def test_score_gives_the_same_file_with_any_number_of_jobs(rated, summary, tmp_path):
    for jobs in (1, 2):
        out = tmp_path / f"{jobs}.jsonl"
        run("score", rated, "--model", summary["out"], "--jobs", jobs, "--out", out)
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()
    first = json.loads((tmp_path / "1.jsonl").read_text().splitlines()[0])
    assert first["versions"]["model"] == summary["model"]["version"]


def test_score_rejects_an_unknown_prompt_by_row_and_writes_pages_for_the_rest(summary, tmp_path):
    text = rated_essays(3)[2].essay.text
    essays = tmp_path / "new.csv"
    essays.write_text(f'essay_id,prompt_id,text\nx,a,"{text}"\ny,z,"{text}"\n')
    out, pages = tmp_path / "out.csv", tmp_path / "pages"
    folders = "--pages", pages, "--writer-pages", tmp_path / "writers"
    run("score", essays, "--model", summary["out"], "--out", out, *folders)
    scored, rejected = rows_of(out)
    assert (scored["status"], rejected["status"]) == ("scored", "rejected")
    assert "does not know prompt 'z'" in rejected["reason"]
    assert [page.name for page in pages.iterdir()] == ["x.html"]
    assert "Take one of your points further." in scored["next_steps"]
    assert "What to do next" in (tmp_path / "writers" / "x.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min", 1, "--max", 3], "off the scale of 1 to 3"),
        (["--min", 1], "both --min and --max"),
        (["--without", "flair"], "No group is called 'flair'"),
        (["--trait", "school"], "holds no numbers"),
        (["--calibrate", "absent.model"], "Cannot read the model"),
        (["--out", "-"], "--out must name a file"),
        (["--out", "same", "--report", "same"], "a folder apart from it"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_model(rated, tmp_path, options, message):
    outcome = run("train", rated, "--out", tmp_path / "m.model", *options)
    assert outcome.exit_code and message in outcome.stderr
    assert not list(tmp_path.iterdir())


def test_a_file_that_the_report_would_replace_stops_the_training_at_once(rated, summary, tmp_path):
    tables = [path.name for path in rated.with_name("a-report").glob("*.csv")]
    assert {"predictions.csv", "weights.csv", "trait_subgroups.csv"} < set(tables)
    for name in tables:
        (tmp_path / name).write_text("mine")
        outcome = run("train", rated, "--out", tmp_path / "m.model", "--report", tmp_path)
        assert outcome.exit_code and f"{name}; name another folder" in outcome.stderr
        assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
        (tmp_path / name).unlink()


def test_an_administrations_ratings_train_a_model_with_its_prompt_and_scale(stack, tmp_path):
    rated, out = rated_essays(30, "arts", lowest=0, step=2), tmp_path / "arts.model"
    prompt = Prompt("arts", "Describe a week in your town.", None, 0, 10)
    stack.client.submit("arts", [each.essay for each in rated], prompts={"arts": prompt})
    train = ("train", "--administration", "arts", "--out", out, "--jobs", 1)
    given = [NewRating(each.essay.essay_id, "ann", each.ratings["score"]) for each in rated[:25]]
    assert stack.client.add_ratings("arts", given).accepted == 25

    done = stack.run(*train, "--calibrate", "starter", "--json")
    assert json.loads(done.stdout)["n"] == 25
    assert "scored 25 of its 30 essays" in done.stderr
    assert Model.read(out).prompts == {"arts": prompt}
    assert "either FILE or" in run("train", "--out", out).stderr
    assert "--score is for a FILE" in run(*train, "--score", "mark").stderr


def test_a_note_on_some_essays_is_not_given_as_a_note_on_all(shared):
    folder = shared / "faults" / "facts"
    prompts = folder / "progress-prompt.json"
    said = run("score", folder / "progress.csv", "--prompts", prompts).stderr
    assert "Note: This generic model" in said
    assert re.search(r"Note on \d essays?: .*[Cc]ontradicted", said)
