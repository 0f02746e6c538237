"""Fact checking: the counts of Beigman Klebanov and Higgins (2012), and a verdict on each claim.

syntax/      names, anaphors and predicates; the dependency tree with each name one node
extraction/  the paper's section 3: triples from text
repository/  the file that holds them, with their sentences
counts/      sections 5, 6 and 8: queries, relaxation, filters and the four counts
verdicts/    claims, their evidence, and the fast and deep judges
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.facts.counts import count_facts, log_counts
from essaymark.facts.extraction.clauses import verb_clauses, verbless_clauses
from essaymark.facts.extraction.triples import Triples
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.file import EXTRACTIONS_FILE
from essaymark.facts.repository.merging import open_indexed
from essaymark.facts.syntax.entities import is_named_entity
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts.deep import DeepJudge, Infer, Judged
from essaymark.facts.verdicts.knowledge_claims import is_known, knowledge_claims
from essaymark.facts.verdicts.passage import Passage
from essaymark.facts.verdicts.passage_claims import PassageClaim, passage_claims
from essaymark.records.results import Claim, Facts

__all__ = [
    "EXTRACTIONS_FILE",
    "Extractions",
    "Passage",
    "check_facts",
    "log_counts",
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
    claims = list(islice(find_claims(tree, passage, repository, bool(infer)), MAX_CLAIMS))
    faithful = faithful_use(claims, passage) if passage else None
    if infer:
        DeepJudge(infer, len(analysis)).reconsider(claims)
    repositories = (passage.repository if passage else None, repository)
    counts = count_facts(tree, tuple(filter(None, repositories)))
    return Checked(Facts(*counts, reported(claims)), faithful)


def find_claims(
    tree: Tree, passage: Passage | None, repository: Extractions | None, is_deep: bool
) -> Iterator[Judged]:
    """With the fast judge's verdicts: by the passage first, and then by the knowledge."""
    # `Rwandan` is no entity, but `Rwandan genocide` is a name.
    in_events = {n for n in tree.names if tree.lower[tree.heads[n]] in WORDS["events"]}
    names = {n for n in tree.names if is_named_entity(tree, n) or n in in_events}
    # The Vauban of a reading passage is not the encyclopedia's.
    local = {n for n in names if passage and passage.read(tree.lower[n])[0] in passage.postings}
    known = {n for n in names - local if repository and is_known(tree, n, repository)}
    triples = Triples(tree, names if known else set(), {})
    mentions = known | {token for token, name in triples.anaphors.items() if name.name in known}
    masses = list(map(passage.mass, tree.lemmas)) if passage and not is_deep else None
    for sentence in tree.sentences:
        is_near = passage and (
            not masses or passage.may_settle(masses[sentence.start : sentence.stop])
        )
        is_named = mentions and not mentions.isdisjoint(sentence)
        if not (is_near or is_named) or tree.is_question(sentence):
            continue
        clauses, settled = verb_clauses(tree, sentence), set[int]()
        if passage and is_near:
            for claim in passage_claims(tree, sentence, clauses, passage, masses):
                if claim.verdict != "unverified":
                    settled.update(claim.compared[0].statement.tokens)
                yield claim
        for clause in (*clauses, *verbless_clauses(tree, sentence)) if is_named else ():
            if repository and clause.verb not in settled:
                yield from knowledge_claims(triples, clause, known, local, repository)


def faithful_use(claims: Sequence[Judged], passage: Passage) -> float:
    supported = (c for c in claims if isinstance(c, PassageClaim) and c.verdict == "supported")
    used = {found[0] for claim in supported for found in claim.compared[0].pairs.values()}
    return len(used) / max(passage.size, 1)


def reported(found: Sequence[Judged]) -> tuple[Claim, ...]:
    """In the essay's order. A claim that is made again is reported once, unless it is wrong."""
    claims: dict[object, Claim] = {}
    for same, claim in filter(None, (each.reported() for each in found)):
        claims.setdefault((claim.verdict, same), claim)
    wrong = [claim for claim in claims.values() if claim.conflict]
    kept = [c for c in claims.values() if c.conflict or (c.evidence and not _overlaps(c, wrong))]
    for claim in (claim for claim in claims.values() if not claim.evidence):
        if not _overlaps(claim, kept):
            kept.append(claim)
    return tuple(sorted(kept, key=lambda claim: (claim.start, claim.end)))


def _overlaps(claim: Claim, others: Sequence[Claim]) -> bool:
    return any(claim.start < other.end and other.start < claim.end for other in others)
