"""Whether following the feedback pays: `python -m benchmarks.feedback SET [MODEL]`.

The top-ranked kind of error is mended by rule, as its notes say. An essay whose marks no rule here
can mend counts as one whose score did not rise.
"""

import re
import sys
from collections import Counter
from statistics import correlation, fmean

from benchmarks.data import sample_rows, shared_data
from essaymark import Essay, Scorer
from essaymark.results import Comment, Result, WritingError

ESSAYS = 100
NUMBERS = {"is": "are", "was": "were", "has": "have", "does": "do", "goes": "go", "'s": " are"}
NUMBERS |= {"this": "these", "are": "is", "were": "was", "have": "has", "do": "does", "go": "goes"}
NAMED_WORD = re.compile(r'(?:perhaps|Probably|[Ww]rite|try) "([^"]+)"(?! for)')
# For the message that holds each key: a pattern in the marked text, and its replacement.
EDITS = {
    "contraction": (r"(nt|s|m|ve|re|ll|d)$", lambda m: "n't" if m[0] == "nt" else f"'{m[0]}"),
    "possessive needs": (r"s$", "'s"),
    "takes no apostrophe": (r"['’]", ""),
    "capital": (r"^.", lambda m: m[0].upper()),
    "A space goes after": (r"$", " "),
    "no closing punctuation": (r"$", "."),
    "comma goes after": (r"$", ","),
    "comma is missing": (r"^", ", "),
    "No comma": (r",", ""),
    "One mark": (r"(.).+", r"\1"),
    "written twice": (r"\s+\S+$", ""),
    "as one word": (r"\s+", ""),
    "comma alone": (r",\s*(\w?)", lambda m: f". {m[1].upper()}"),
    "sentences meet": (r"\s+(\w)", lambda m: f". {m[1].upper()}"),
    "needs an article": (r"^", "the "),
    "article is missing": (r"^", "the "),
    "No article": (r".+", ""),
    "not needed": (r".+", ""),
    '"have" for "of"': (r"of$", "have"),
    "One comparative": (r"^\w+\s+", ""),
    "no plural": (r"s$", ""),
    "goes with a singular": (r"s$", ""),
    "goes with a plural": (r"$", "s"),
    "singular or plural": (r"s?$", lambda m: "" if m[0] else "s"),
    "needs a participle": (r"e?$", "ing"),
    'takes no "am"': (r"^", "do "),
}


def mended(text: str, errors: list[WritingError], scorer: Scorer) -> str:
    [analysis] = scorer.analyse([text])
    lemmas = dict(zip(analysis.starts, analysis.lemmas, strict=True))
    for error in reversed(errors):
        before, wrong, after = text[: error.start], text[error.start : error.end], text[error.end :]
        edit = next((edit for key, edit in EDITS.items() if key in error.message), None)
        lemma = lemmas.get(error.start, wrong)
        if named := NAMED_WORD.search(error.message):
            wrong = named[1][0].upper() + named[1][1:] if wrong[0].isupper() else named[1]
        elif put := re.match('Put "(.+)" before', error.message):
            wrong = f"{put[1]} {wrong}"
        elif edit:
            wrong = re.sub(*edit, wrong, count=1)
            before = before.rstrip() if wrong.startswith(",") else before
        elif error.code == "agreement":
            wrong = NUMBERS.get(wrong) or (lemma if wrong != lemma else f"{wrong}s")
        elif "plain form" in error.message:
            wrong = lemma
        elif "No space goes before" in error.message:
            before, after = before.rstrip(), f" {after.lstrip(' ')}"
        elif error.code == "fragment":
            before, wrong = before.rstrip().rstrip(".") + ", ", wrong[0].lower() + wrong[1:]
        text = before + wrong + after
    return text


def top_error(result: Result) -> Comment | None:
    codes = {error.code for error in result.errors}
    steps = result.feedback.next_steps if result.feedback else ()
    return next((step for step in steps if step.code in codes), None)


def main(name: str, model: str | None = None) -> None:
    prompts = shared_data() / "essays" / f"{name}_prompts.json"
    scorer = Scorer(model, prompts=prompts if prompts.exists() else None)
    kinds: Counter[str] = Counter()
    gains, expected = [], []
    for row in sample_rows(name, 3 * ESSAYS, seed=1):
        prompt_id = row["prompt_id"] if prompts.exists() else None
        [before] = scorer.score([Essay("before", row["text"], prompt_id)])
        if len(gains) < ESSAYS and (step := top_error(before)):
            text = mended(row["text"], [e for e in before.errors if e.code == step.code], scorer)
            [after] = scorer.score([Essay("after", text, prompt_id)])
            gains.append((after.raw_score or 0) - (before.raw_score or 0))
            expected.append(step.points or 0)
            kinds[f"{step.code} {'rose' if gains[-1] > 0 else 'did not'}"] += 1
        if len(gains) == ESSAYS:
            break
    print(f"The score rose in {sum(gain > 0 for gain in gains)} of {len(gains)} essays.")
    print(f"Mean gain {fmean(gains):.3f}, expected {fmean(expected):.3f}", end=", ")
    print(f"correlation {correlation(gains, expected):.2f}\n{dict(kinds.most_common())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
