"""Any number of different essays, shuffled from the examples, for work that needs no ratings."""

import csv
import random
from collections.abc import Iterable
from pathlib import Path

from essaymark import Essay

EXAMPLES = Path(__file__).parents[1] / "examples" / "essays.csv"


def practice_essays(count: int, sentences: int = 20) -> list[Essay]:
    with EXAMPLES.open(encoding="utf-8", newline="") as file:
        text = " ".join(" ".join(row["text"].split()) for row in csv.DictReader(file))
    stock = sorted(set(text.split(". ")))
    return [
        Essay(f"e{number}", ". ".join(random.Random(number).sample(stock, sentences)) + ".")
        for number in range(count)
    ]


def write_essays(path: Path, essays: Iterable[Essay]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["essay_id", "text", "prompt_id"])
        rows.writerows((essay.essay_id, essay.text, essay.prompt_id) for essay in essays)
    return path
