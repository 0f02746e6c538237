"""The rows that one text adds to a repository."""

from collections.abc import Iterator, Sequence

from essaymark.analysis import Analysis
from essaymark.facts.extraction.asides import life_span
from essaymark.facts.extraction.phrases import TOPIC, Phrase, alternatives
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.topic import Topic, find_topic
from essaymark.facts.extraction.triples import Triple, sentence_triples
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.rows import ALIAS, MAX_ARGUMENT_WORDS, Row, clean_row
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.senses import has_one
from essaymark.facts.syntax.tree import Tree
from essaymark.lexicon import is_spelt_right

MAX_PREDICATE_WORDS = 8

_NAMING = ("known as", "called", "referred to as", "shortened to", "abbreviated as")

Fields = tuple[str, str, str]


def article_rows(title: str, opening: str, paragraphs: Sequence[Analysis]) -> Iterator[Row]:
    """`opening` is the first paragraph with its asides; an untitled text has no topic."""
    trees = [Tree(paragraph) for paragraph in paragraphs if len(paragraph)]
    topic = find_topic(title, trees) if title and trees else None
    triples = list(_heading_triples(topic, trees[0], opening)) if topic else []
    for tree in trees:
        triples += _body_triples(tree, topic, is_first=tree is trees[0])
    for subject, predicate, value in triples:
        if row := clean_row(subject, predicate, value, 1, title):
            yield row


def _heading_triples(topic: Topic, tree: Tree, opening: str) -> Iterator[Fields]:
    """What an article's first words say by convention: the full name, and the dates of a life."""
    if topic.opening is None:
        return
    for node in filter(tree.is_name, alternatives(tree, topic.opening)[:2]):
        name = tree.text(tree.tokens(node))
        is_alternative = node == topic.opening or tree.lower[tree.tokens(node).start - 1] == "or"
        if is_alternative and not set(terms_of(name)) <= set(terms_of(topic.name)):
            yield topic.name, ALIAS, name
    verbs = ("was born", "died") if topic.gender else ("began", "ended")
    for verb, date in zip(verbs, life_span(opening), strict=True):
        if date:
            has_day = len(date.removesuffix(" BC").split()) > 2
            yield topic.name, f"{verb} {'on' if has_day else 'in'}", date


def _body_triples(tree: Tree, topic: Topic | None, is_first: bool) -> Iterator[Fields]:
    for sentences in tree.paragraphs():
        references = References(tree, topic, is_first)
        for sentence in sentences:
            references.read(sentence)
            names = list(filter(tree.is_name, tree.names_in(sentence)))
            for triple in sentence_triples(references, sentence, names):
                if _is_a_fact(tree, triple) and (not topic or _is_to_the_point(tree, triple)):
                    is_alias = is_first and sentence.start == 0 and _names_topic(triple)
                    predicate = ALIAS if is_alias else triple.predicate
                    yield triple.subject.text, predicate, triple.value.text


def _names_topic(triple: Triple) -> bool:
    subject, predicate, value, _ = triple
    is_distinct = " " in value.text or not is_spelt_right(value.text.lower())
    return subject.head == TOPIC and predicate.endswith(_NAMING) and value.is_name and is_distinct


def _is_a_fact(tree: Tree, triple: Triple) -> bool:
    """Section 2: something asserted about a rigid designator, and short enough to be matched."""
    subject, predicate, value, asserted = triple
    if not asserted or triple.is_trivial or predicate.count(" ") >= MAX_PREDICATE_WORDS:
        return False
    if max(subject.text.count(" "), value.text.count(" ")) >= MAX_ARGUMENT_WORDS:
        return False
    return _is_rigid(tree, subject) or _is_rigid(tree, value)


def _is_rigid(tree: Tree, phrase: Phrase) -> bool:
    """Not so `French troops`, whose only name is an adjective, nor a topic such as `paper`."""
    if phrase.name is None or phrase.text.islower():
        return False
    return phrase.name == TOPIC or tree.tags[phrase.name] != "JJ"


def _is_to_the_point(tree: Tree, triple: Triple) -> bool:
    """An article says much in passing. Kept are plain statements, and those that join names."""
    subject, predicate, value, _ = triple
    is_dated, reading = tree.is_date(value.head), read_predicate(predicate)
    if subject.name == TOPIC and (is_dated or value.name is not None):
        return True
    if subject.is_name:
        is_joined = is_dated or value.is_name or value.name == TOPIC
        return is_joined or reading.is_simple
    names_maker = any(has_one("agent", sense.relation) for sense in reading.sole_senses)
    return value.head == TOPIC or (value.is_name and names_maker)
