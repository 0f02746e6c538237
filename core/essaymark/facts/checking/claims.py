"""What an essay claims about its names, each claim with its span, verdict and evidence."""

from collections.abc import Iterator, Sequence
from itertools import islice

from essaymark.facts.checking.filters import Context
from essaymark.facts.checking.rereading import Boldness, readings
from essaymark.facts.checking.statements import Statement, statement_of
from essaymark.facts.checking.titles import whole_titles, with_titles
from essaymark.facts.checking.verdicts import judge
from essaymark.facts.extraction.phrases import Phrase
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.triples import Triple
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.syntax.tree import Tree
from essaymark.results.facts import Claim, Evidence, Verdict

MAX_CLAIMS = 500
MAX_EVIDENCE = 3
NARROWING = ("to", "for", "against", "from", "in")


def check_claims(
    tree: Tree, entities: set[int], repositories: Sequence[Extractions]
) -> tuple[Claim, ...]:
    """In the essay's order. A claim that is made again is reported once."""
    claims: dict[object, Claim] = {}
    unconfirmed: dict[int, Triple] = {}
    unanswered: dict[frozenset[int], object] = {}
    for triple, boldness, context in islice(_claimed(tree, entities, repositories), MAX_CLAIMS):
        statement = statement_of(tree, triple)
        if boldness == "guessed":
            statement = statement._replace(is_loose=True)
        about = frozenset((statement.subject.terms, statement.value.terms))
        if not all(about):
            continue
        verdict, rows = _verdict(triple, statement, repositories, context)
        if verdict == "supported" and (
            _leans_on(tree, triple, unconfirmed, rows) or _is_narrowed(tree, triple.value, rows)
        ):
            verdict, rows = "unverified", []
        if verdict != "supported" and not triple.value.is_name and len(statement.value.terms) > 1:
            unconfirmed[triple.value.head] = triple
        place = frozenset((triple.subject.head, triple.value.head))
        if boldness != "extracted":
            if verdict not in ("supported", "contradicted"):
                continue
            # It answers what the extractor's reading of the same words could not.
            claims.pop(unanswered.get(place), None)
        elif not rows and about not in claims:
            unanswered[place] = about
        # The same evidence makes it the same fact, in whatever words.
        if (key := (verdict, rows[0]) if rows else about) not in claims:
            claims[key] = _claim(tree, *_entity_first(triple, entities), verdict, rows)
    return tuple(sorted(claims.values(), key=lambda claim: (claim.start, claim.end)))


def _verdict(
    triple: Triple, statement: Statement, repositories: Sequence[Extractions], context: Context
) -> tuple[Verdict, list[Row]]:
    reading = read_predicate(triple.predicate)
    if triple.asserted and not reading.negated and not reading.hedged:
        return judge(statement, repositories, context)
    return "unverified", []


def _leans_on(tree: Tree, triple: Triple, unconfirmed: dict[int, Triple], rows: list[Row]) -> bool:
    """`is planet from` `the Sun` has dropped the word that is wrong in `the third planet`."""
    if any(sense.relation == "create" for sense in read_predicate(rows[0].predicate).shows):
        # A work is its maker's, whatever was done in it.
        return False
    nouns = (unconfirmed[node] for node in tree.ancestors(triple.value.head) if node in unconfirmed)
    return any(
        triple.predicate.startswith(f"{noun.predicate} {tree.lower[noun.value.head]} ")
        for noun in nouns
    )


def _is_narrowed(tree: Tree, value: Phrase, rows: list[Row]) -> bool:
    """`a vaccine`, from `rabies vaccine`, has dropped what is wrong in `a vaccine for polio`."""
    link = value.tokens.stop
    if value.is_name or link == len(tree.lower) or tree.lower[link] not in NARROWING:
        return False
    noun = tree.child(link, "pobj")
    if noun is None or tree.is_date(noun) or tree.child(noun, "det", "poss") is not None:
        return False
    is_place = tree.lower[link] == "in" and tree.is_name(noun)
    is_whole = any(terms_of(value.text) in (terms_of(r.subject), terms_of(r.value)) for r in rows)
    return not is_place and not is_whole


def _claimed(
    tree: Tree, entities: set[int], repositories: Sequence[Extractions]
) -> Iterator[tuple[Triple, Boldness, Context]]:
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
            titles = whole_titles(tree, names, repositories)
            for triple, boldness in readings(references, sentence, names):
                is_anchored = triple.subject.name in anchors or triple.value.name in entities
                whole = with_titles(triple, titles)
                if is_anchored and not triple.is_trivial and whole.subject != whole.value:
                    yield whole, boldness, context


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
    starts, ends = tree.analysis.starts, tree.analysis.ends
    return Claim(
        entity=tree.analysis.written(entity),
        phrase=tree.analysis.written(phrase),
        start=starts[min(entity[0], phrase[0], named.tokens[0])],
        end=ends[max(entity[-1], phrase[-1], named.tokens[-1])],
        verdict=verdict,
        evidence=tuple(Evidence(*row) for row in rows[:MAX_EVIDENCE]),
    )
