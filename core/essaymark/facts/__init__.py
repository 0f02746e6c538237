"""Fact checking: the counts of Beigman Klebanov and Higgins (2012), and a verdict on each claim.

syntax/      names, anaphors and predicates; the dependency tree with each name one node
extraction/  the paper's section 3: triples from text
repository/  the file that holds them, with their sentences
counts/      sections 5, 6 and 8: queries, relaxation, filters and the four counts
verdicts/    claims, their evidence, and the fast and deep judges
"""

from itertools import islice
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.facts.counts import count_facts, log_counts
from essaymark.facts.counts.queries import PATHS, build_queries
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.layout import EXTRACTIONS_FILE
from essaymark.facts.repository.merging import open_indexed
from essaymark.facts.syntax.entities import named_entities
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts import faithful_use, find_claims, reported
from essaymark.facts.verdicts.deep import DeepJudge, Infer
from essaymark.facts.verdicts.passage import Passage
from essaymark.results.facts import Facts

__all__ = [
    "EXTRACTIONS_FILE",
    "PATHS",
    "Checked",
    "Extractions",
    "Passage",
    "build_queries",
    "check_facts",
    "log_counts",
    "named_entities",
    "open_indexed",
]

MAX_CLAIMS = 500


class Checked(NamedTuple):
    facts: Facts
    faithful_use: float | None
    """The share of the passage's content words that the fast judge found in supported claims."""


def check_facts(
    analysis: Analysis,
    repository: Extractions | None,
    passage: Passage | None = None,
    infer: Infer | None = None,
) -> Checked:
    """With an entailment model to `infer` by, the deep judge reads what the fast one left open."""
    tree = Tree(analysis)
    claims = list(islice(find_claims(tree, passage, repository), MAX_CLAIMS))
    faithful = faithful_use(claims, passage) if passage else None
    if infer:
        DeepJudge(infer, len(analysis)).reconsider(claims)
    repositories = (passage.repository if passage else None, repository)
    counts = count_facts(tree, list(filter(None, repositories)))
    return Checked(Facts(*counts, reported(claims)), faithful)
