"""The result document. Plain records, so that clients and the API can read it without numpy."""

from essaymark.results.facts import Claim, Evidence, Facts
from essaymark.results.marks import Advisory, Span, WritingError
from essaymark.results.profile import Profile, WordPair
from essaymark.results.result import FINAL_STATUSES, Result, Status, Versions

__all__ = [
    "FINAL_STATUSES",
    "Advisory",
    "Claim",
    "Evidence",
    "Facts",
    "Profile",
    "Result",
    "Span",
    "Status",
    "Versions",
    "WordPair",
    "WritingError",
]
