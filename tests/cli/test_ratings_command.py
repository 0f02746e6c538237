import json

import openpyxl

from tests.service import EXAMPLES


def test_a_review_from_the_policy_to_the_release(stack, tmp_path):
    def ratings(*arguments, **options):
        return stack.run("ratings", arguments[0], "reviewed", *arguments[1:], **options)

    stack.run("submit", EXAMPLES, "--administration", "reviewed")
    ratings("policy", "--review-share", 0.25)
    policy = json.loads(ratings("policy", "contributory", "--json").stdout)
    assert (policy["kind"], policy["review_share"]) == ("contributory", 0.25)

    sheet = tmp_path / "to-rate.xlsx"
    ratings("queue", "--blind", "--out", sheet)
    book = openpyxl.load_workbook(sheet)
    rows = list(book.active.iter_rows(min_row=2))
    for number, (*_, rater, score) in enumerate(rows):
        rater.value, score.value = "r1", 1 + number % 6 if number else "OT"
    book.save(sheet)
    added = ratings("add", sheet, "--json")
    assert json.loads(added.stdout)["accepted"] == len(rows) - 1
    assert "Row 2: 'OT'" in added.stderr
    assert len(ratings("list", "--json").stdout.splitlines()) == len(rows) - 1

    assert "override" in ratings("override", "A01", 6, "--reason", "Appeal").stdout
    assert "no key named 'nobody'" in ratings("give", "nobody", "--count", 1, code=1).stderr
    report = json.loads(ratings("evaluate", "--json", "--out", tmp_path / "report").stdout)
    assert report["rows"] == len(rows) - 1
    assert (tmp_path / "report" / "report.html").exists()

    corrected = ratings(
        "correct", "A02", "unscorable", "--rater", "R1", "--reason", "Slip", "--json"
    )
    assert json.loads(corrected.stdout)["outcome"] == "corrected"
    assert "Voided" in ratings("void", "--upload", 1, "--reason", "Practice").stderr
    assert "no final score" in stack.run("release", "reviewed", code=1).stderr
    assert "Odd ending" in ratings("concerns", "--raise", "A01", "--note", "Odd ending").stdout

    prompts = json.loads(EXAMPLES.with_name("prompts.json").read_text())
    placed = [prompt | {"levels": [{"name": "Any", "from": 1}]} for prompt in prompts]
    (tmp_path / "levels.json").write_text(json.dumps(placed))
    rescored = stack.run("rescore", "reviewed", "--prompts", tmp_path / "levels.json")
    assert "0 final scores and 1 level moved" in rescored.stderr
    compared = json.loads(stack.run("compare", "reviewed", "--runs", 1, 2, "--json").stdout)
    assert ("A01", "Any") in [
        (each["essay_id"], each["level_after"]) for each in compared["essays"]
    ]
    assert "in spite of" in stack.run("release", "reviewed", "--force").stderr
