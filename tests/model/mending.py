"""Mending an essay's errors by rule, as their notes say."""

import re

from essaymark import Scorer
from essaymark.records.results import Comment, Result, WritingError

NUMBERS = {"is": "are", "was": "were", "has": "have", "does": "do", "goes": "go", "'s": " are"}
NUMBERS |= {"this": "these", "are": "is", "were": "was", "have": "has", "do": "does", "go": "goes"}
NAMED_WORD = re.compile(r'(?:perhaps|Probably|[Ww]rite|try) "([^"]+)"(?! for)')
# For the message that holds each key: a pattern in the marked text, and its replacement.
EDITS = {
    "contraction": (r"(nt|s|m|ve|re|ll|d)$", lambda m: "n't" if m[0] == "nt" else f"'{m[0]}"),
    "possessive needs": (r"s$", "'s"),
    "takes no apostrophe": (r"['’]", ""),
    "no capital": (r"^.", lambda m: m[0].lower()),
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
    'A verb, such as "is"': (r"^", "is "),
    "No preposition": (r".+", ""),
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
        elif "new sentence" in error.message:
            before, wrong = before.rstrip() + ". ", wrong[0].upper() + wrong[1:]
        elif error.code == "fragment":
            before, wrong = before.rstrip().rstrip(".") + ", ", wrong[0].lower() + wrong[1:]
        text = before + wrong + after
    return text


def top_error(result: Result) -> Comment | None:
    codes = {error.code for error in result.errors}
    steps = result.feedback.next_steps if result.feedback else ()
    return next((step for step in steps if step.code in codes), None)
