"""What an essay claims about its names, each claim with its span, verdict and evidence."""

from collections.abc import Iterator, Sequence
from itertools import islice

from essaymark.facts.checking.filters import Context
from essaymark.facts.checking.statements import statement_of
from essaymark.facts.checking.verdicts import judge
from essaymark.facts.extraction.phrases import Phrase
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.triples import Triple, sentence_triples
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.syntax.tree import Tree
from essaymark.results.facts import Claim, Evidence, Verdict

MAX_CLAIMS = 500
MAX_EVIDENCE = 3


def check_claims(
    tree: Tree, entities: set[int], repositories: Sequence[Extractions]
) -> tuple[Claim, ...]:
    """In the essay's order. A claim that is made again is reported once."""
    claims: dict[object, Claim] = {}
    unconfirmed: dict[int, Triple] = {}
    for triple, context in islice(_claimed(tree, entities), MAX_CLAIMS):
        statement = statement_of(tree, triple)
        about = frozenset((statement.subject.terms, statement.value.terms))
        if not all(about):
            continue
        reading = read_predicate(triple.predicate)
        verdict: Verdict = "unverified"
        rows: list[Row] = []
        if triple.asserted and not reading.negated and not reading.hedged:
            verdict, rows = judge(statement, repositories, context)
        if verdict == "supported" and _leans_on(tree, triple, unconfirmed):
            verdict, rows = "unverified", []
        if verdict != "supported" and not triple.value.is_name and len(statement.value.terms) > 1:
            unconfirmed[triple.value.head] = triple
        # The same evidence makes it the same fact, in whatever words.
        if (key := (verdict, rows[0]) if rows else about) not in claims:
            claims[key] = _claim(tree, *_entity_first(triple, entities), verdict, rows)
    return tuple(sorted(claims.values(), key=lambda claim: (claim.start, claim.end)))


def _leans_on(tree: Tree, triple: Triple, unconfirmed: dict[int, Triple]) -> bool:
    """`is planet from` `the Sun` has dropped the word that is wrong in `the third planet`."""
    nouns = (unconfirmed[node] for node in tree.ancestors(triple.value.head) if node in unconfirmed)
    return any(
        triple.predicate.startswith(f"{noun.predicate} {tree.lower[noun.value.head]} ")
        for noun in nouns
    )


def _claimed(tree: Tree, entities: set[int]) -> Iterator[tuple[Triple, Context]]:
    # `Rwandan` is no entity, but `Rwandan genocide` is a name.
    in_events = (n for n in tree.names if tree.lower[tree.heads[n]] in WORDS["events"])
    anchors = entities.union(filter(tree.is_name, in_events))
    for sentences in tree.paragraphs():
        references = References(tree)
        for sentence in sentences:
            names = [node for node in tree.names_in(sentence) if node in anchors]
            if not (names or references.person or references.thing):
                continue
            references.read(sentence)
            context = Context(tree.analysis.words[sentence.start : sentence.stop])
            for triple in sentence_triples(references, sentence, names):
                is_anchored = triple.subject.name in anchors or triple.value.name in entities
                if is_anchored and not triple.is_trivial:
                    yield triple, context


def _entity_first(triple: Triple, entities: set[int]) -> tuple[Phrase, Phrase]:
    def rank(phrase: Phrase) -> tuple[bool, bool]:
        return phrase.name in entities, phrase.name in entities and phrase.is_name

    subject, _, value, _ = triple
    return (value, subject) if rank(value) > rank(subject) else (subject, value)


def _claim(tree: Tree, named: Phrase, other: Phrase, verdict: Verdict, rows: list[Row]) -> Claim:
    entity, phrase = named.tokens, other.tokens
    if named.name is not None and (named.name not in entity or "'s" in named.text):
        entity = tree.tokens(named.name)
    if phrase.start > 0 and tree.lower[phrase.start - 1] in ("the", "a", "an"):
        phrase = range(phrase.start - 1, phrase.stop)
    text, starts, ends = tree.analysis.text, tree.analysis.starts, tree.analysis.ends
    return Claim(
        entity=text[starts[entity[0]] : ends[entity[-1]]],
        phrase=text[starts[phrase[0]] : ends[phrase[-1]]],
        start=starts[min(entity[0], phrase[0], named.tokens[0])],
        end=ends[max(entity[-1], phrase[-1], named.tokens[-1])],
        verdict=verdict,
        evidence=tuple(Evidence(*row) for row in rows[:MAX_EVIDENCE]),
    )
