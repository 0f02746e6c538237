import csv
import json
import random

import pytest
from click.testing import CliRunner

from essaymark_cli.main import main

SENTENCES = [
    "Marie Curie discovered radium in Paris.",
    "The doctor gave the patient medicine in the hospital.",
    "Students learn more when their teachers explain ideas clearly.",
    "Many cities build railways because roads are crowded.",
    "A farmer grows wheat and sells it at the market.",
    "Music brings people together at festivals every summer.",
    "Charles Dickens wrote novels about poor children.",
    "Computers store information and answer questions quickly.",
]


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    with (tmp_path / "rated.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["essay_id", "prompt_id", "text", "score", "engine"])
        for number in range(24):
            text = " ".join(rng.sample(SENTENCES, size := rng.randint(5, 8)))
            writer.writerow(
                [number, number % 2, text, size - rng.randint(2, 3), size + rng.random()]
            )
        writer.writerows([["blank", 0, "", 1, 1], ["off topic", 0, "Words.", "OT", 1]])

    def run(*options, code=0):
        result = CliRunner().invoke(main, ["study", "rated.csv", "--out=out", "--jobs=1", *options])
        assert result.exit_code == code, result.output
        return result

    return run


def table(tmp_path, name):
    with (tmp_path / "out" / f"{name}.csv").open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def test_another_engines_column_is_the_base_and_every_row_is_accounted_for(study, tmp_path):
    found = json.loads(study("--base-score=engine", "--compare=rated.csv", "--json").stdout)
    assert (found["essays"], found["shape"]["texts"], found["collections"][0]["texts"]) == (
        25,
        24,
        24,
    )
    assert [row["essay_id"] for row in table(tmp_path, "left_out")] == ["off topic"]
    assert all(5 <= float(row["base_score"]) < 9 for row in table(tmp_path, "essay_measures")[:24])
    assert [row["test"] for row in table(tmp_path, "table3_trials")[:2]] == ["1", "0"]
    assert sum(int(row["queries"]) for row in table(tmp_path, "facts_table3_paths")) > 0
    assert "own column" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_without_a_column_the_starter_gives_the_base(study, tmp_path):
    assert "Studied 25 essays" in study().stdout
    measures = table(tmp_path, "essay_measures")
    assert float(measures[0]["base_score"]) > 0
    assert measures[-1]["base_score"] == measures[-1]["hat"] == ""


def test_a_prompts_spelling_is_forgiven_and_an_unlisted_prompt_left_out(study, tmp_path):
    (tmp_path / "prompts.json").write_text('[{"prompt_id": "arts"}]')
    with (tmp_path / "rated.csv").open("a", newline="") as file:
        for number, prompt in enumerate(["Arts", "arts", "ARTS"]):
            csv.writer(file).writerow([f"a{number}", prompt, " ".join(SENTENCES[number:]), number])
    study("--prompts=prompts.json")
    assert [row["prompt_id"] for row in table(tmp_path, "essay_measures")] == ["arts"] * 3
    assert "not among the prompts" in table(tmp_path, "left_out")[-1]["reason"]


def test_a_column_that_is_not_there_is_named(study):
    assert "grade" in study("--score=grade", code=1).stderr


def test_a_starter_can_be_named(study):
    assert "Studied 25 essays" in study("--model=starter-learners").stdout


def test_what_is_ignored_or_left_out_of_a_comparison_is_said(study, tmp_path):
    (tmp_path / "prompts.json").write_text('[{"prompt_id": "arts"}]')
    text = " ".join(SENTENCES)
    (tmp_path / "news.csv").write_text(f"essay_id,text\n1,{text}\n3,Too,many,cells\n2,Qzx.\n")
    said = study("--base-score=engine", "--prompts=prompts.json", "--compare=news.csv").stderr
    assert "--prompts is ignored" in said
    assert "Left out 1 row of news.csv" in said
    assert "Texts of news.csv without a profile, which are left out of Figure 1: 1." in said
