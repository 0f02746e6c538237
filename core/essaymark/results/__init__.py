"""The result document. Plain records, so that clients and the API can read it without numpy."""

from essaymark.results.facts import Claim, Evidence, Facts
from essaymark.results.feedback import Comment, Feedback, glossary
from essaymark.results.marks import LEFT_OUT_REASONS, Advisory, LeftOut, Span, WritingError
from essaymark.results.profile import Profile, WordPair
from essaymark.results.result import FINAL_STATUSES, Result, Status, Versions

__all__ = [
    "FINAL_STATUSES",
    "LEFT_OUT_REASONS",
    "Advisory",
    "Claim",
    "Comment",
    "Evidence",
    "Facts",
    "Feedback",
    "LeftOut",
    "Profile",
    "Result",
    "Span",
    "Status",
    "Versions",
    "WordPair",
    "WritingError",
    "glossary",
]
