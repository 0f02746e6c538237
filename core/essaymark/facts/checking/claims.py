"""What an essay claims about its names, and the verdict on each claim."""

from collections.abc import Iterator, Sequence

from essaymark.facts.checking.filters import Context, negation_filter
from essaymark.facts.checking.statements import Statement, statement_of
from essaymark.facts.checking.support import matches_of, speaks_to
from essaymark.facts.contradictions import find_contradiction
from essaymark.facts.contradictions.dates import dates_within
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.triples import Triple, sentence_triples
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.syntax.tree import Tree
from essaymark.results.facts import Claim, Evidence, Verdict

MAX_EVIDENCE = 3


def check_claims(
    tree: Tree, entities: set[int], repositories: Sequence[Extractions]
) -> tuple[Claim, ...]:
    """In the essay's order. A claim that is made again is reported once."""
    claims: dict[object, Claim] = {}
    for sentence, triple in _triples(tree, entities):
        if not _is_claim(triple, entities):
            continue
        statement = statement_of(tree, triple)
        if not statement.subject.terms or not statement.value.terms:
            continue
        verdict, rows = _verdict(tree, sentence, triple, statement, repositories)
        about = frozenset((statement.subject.terms, statement.value.terms))
        # The same evidence makes it the same fact, in whatever words.
        key = (verdict, rows[0]) if rows else about
        if key not in claims:
            claims[key] = _claim(tree, triple, entities, verdict, rows)
    return tuple(sorted(claims.values(), key=lambda claim: (claim.start, claim.end)))


def judge(
    statement: Statement, repositories: Sequence[Extractions], context: Context
) -> tuple[Verdict, list[Row]]:
    """The verdict on something asserted, and the rows that it rests on, best first."""
    matches = matches_of(statement, repositories, context)
    relevant = [match for match in matches if speaks_to(match, statement, context)]
    if relevant:
        denials = [m.row for m in matches if read_predicate(m.row.predicate).negated]
        agreeing = [match.row for match in relevant if match.row not in denials]
        if not negation_filter(relevant):
            return "disputed", _best([m.row for m in relevant if m.row in denials]) + _best(
                agreeing
            )
        return "supported", _best(agreeing)
    if rows := list(dates_within(statement, repositories)):
        return "supported", _best(rows)
    if rows := find_contradiction(statement, repositories):
        return "contradicted", _best(rows)
    return "unverified", []


def _is_claim(triple: Triple, entities: set[int]) -> bool:
    subject, _, value, _ = triple
    is_event = subject.name is not None and subject.text.rpartition(" ")[2] in WORDS["events"]
    return (
        subject.name in entities or value.name in entities or is_event
    ) and not triple.is_trivial


def _triples(tree: Tree, entities: set[int]) -> Iterator[tuple[range, Triple]]:
    for sentences in tree.paragraphs():
        references = References(tree)
        for sentence in sentences:
            names = [n for n in tree.names_in(sentence) if n in entities or _names_event(tree, n)]
            if names or references.person or references.thing:
                references.read(sentence)
                for triple in sentence_triples(references, sentence, names):
                    yield sentence, triple


def _names_event(tree: Tree, node: int) -> bool:
    """As the adjective in `Rwandan genocide` does."""
    return tree.is_name(node) and tree.lower[tree.heads[node]] in WORDS["events"]


def _verdict(
    tree: Tree,
    sentence: range,
    triple: Triple,
    statement: Statement,
    repositories: Sequence[Extractions],
) -> tuple[Verdict, list[Row]]:
    reading = read_predicate(triple.predicate)
    if not triple.asserted or reading.negated or reading.hedged:
        return "unverified", []
    return judge(
        statement, repositories, Context(tree.analysis.words[sentence.start : sentence.stop])
    )


def _best(rows: list[Row]) -> list[Row]:
    return sorted(set(rows), key=lambda row: (-row.times, not row.is_from_own_article, row))


def _claim(
    tree: Tree, triple: Triple, entities: set[int], verdict: Verdict, rows: list[Row]
) -> Claim:
    named, other = triple.subject, triple.value
    is_plain = named.is_name
    if other.name in entities and (named.name not in entities or (not is_plain and other.is_name)):
        named, other = other, named
    analysis = tree.analysis
    is_whole = named.name in named.tokens and "'s" not in named.text
    entity = named.tokens if is_whole or named.name is None else tree.tokens(named.name)
    phrase = _with_article(tree, other.tokens)
    starts, ends = analysis.starts, analysis.ends
    return Claim(
        entity=analysis.text[starts[entity[0]] : ends[entity[-1]]],
        phrase=analysis.text[starts[phrase[0]] : ends[phrase[-1]]],
        start=starts[min(entity[0], phrase[0], named.tokens[0])],
        end=ends[max(entity[-1], phrase[-1], named.tokens[-1])],
        verdict=verdict,
        evidence=tuple(Evidence(*row) for row in rows[:MAX_EVIDENCE]),
    )


def _with_article(tree: Tree, tokens: range) -> range:
    has_article = tokens.start > 0 and tree.lower[tokens.start - 1] in ("the", "a", "an")
    return range(tokens.start - has_article, tokens.stop)
