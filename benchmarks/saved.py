"""Whether an essay's result depends on how it was saved, and what reading it costs.

python -m benchmarks.saved [--essays 200] [--seed 0] [--only WORD]...
"""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Callable

from benchmarks.timing import report
from essaymark import Scorer
from essaymark.analysis.reading import read_text
from tests import forms
from tests.forms import outcome, read_documents
from tests.public_data import essay_rows, sample_texts


def timed(work: Callable[[], list]) -> tuple[list, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def compare_forms(essays: list[list[str]], only: list[str]) -> None:
    scorer = Scorer()
    texts = list(map(forms.plain, essays))
    expected = scorer.score(texts)
    outcomes = list(map(outcome, texts, expected))
    _, plain_seconds = timed(lambda: scorer.score(texts))
    _, reading_seconds = timed(lambda: list(map(read_text, texts)))
    report("plain: reading's share of the time", f"{reading_seconds / plain_seconds:.1%}")

    def compare(name: str, saved: list[str]) -> None:
        results, seconds = timed(lambda: scorer.score(saved))
        same = sum(map(tuple.__eq__, outcomes, map(outcome, saved, results)))
        pairs = zip(results, expected, strict=True)
        moves = [(now.raw_score or 0) - (then.raw_score or 0) for now, then in pairs]
        report(
            name,
            f"{same} of {len(saved)} same",
            f"mean move {statistics.mean(moves):+.4f}, largest {max(map(abs, moves)):.3f}; "
            f"{seconds / plain_seconds:.2f}x plain's time",
        )

    throughout = {"double-spaced, paragraphs unmarked": forms.double_spaced_throughout}
    for name, form in (forms.MARKUP | forms.LAYOUT | throughout).items():
        if any(word in name for word in only):
            compare(name, list(map(form, essays)))
    for suffix in forms.DOCUMENTS:
        if any(word in suffix for word in only):
            compare(suffix, read_documents(suffix, essays))


def count_left_out() -> None:
    for name in ("persuade", "ellipse", "ielts", "asap"):
        found = [
            {part.reason for part in read_text(row["text"]).omissions} for row in essay_rows(name)
        ]
        reasons = Counter(reason for each in found for reason in each)
        share = sum(map(bool, found)) / len(found)
        report(f"{name}: essays with something left out", f"{share:.1%}", str(dict(reasons)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--essays", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", help="the forms with this in their names")
    options = parser.parse_args()
    if not options.only:
        count_left_out()
    texts = sample_texts("persuade", options.essays, options.seed)
    compare_forms(list(map(forms.paragraphs_of, texts)), options.only or [""])


if __name__ == "__main__":
    main()
