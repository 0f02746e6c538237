"""Fact checking, after Beigman Klebanov and Higgins, Measuring the Use of Factual Information in
Test-Taker Essays (2012).

    syntax/          names, and the dependency tree with each name one node
    extraction/      section 3: triples from text
    repository/      the file that holds them
    checking/        sections 5, 6 and 8: queries, relaxation, filters and counts; then verdicts
    relations.py     what a predicate says, in the senses of senses.py
    contradictions/  another value for a relation that has only one
"""

from essaymark.facts.checking.counts import check_facts, log_counts
from essaymark.facts.checking.entities import named_entities
from essaymark.facts.checking.queries import PATHS, Query, build_queries
from essaymark.facts.passages import passage_repository
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.layout import EXTRACTIONS_FILE
from essaymark.facts.repository.merging import open_indexed

__all__ = [
    "EXTRACTIONS_FILE",
    "PATHS",
    "Extractions",
    "Query",
    "build_queries",
    "check_facts",
    "log_counts",
    "named_entities",
    "open_indexed",
    "passage_repository",
]
