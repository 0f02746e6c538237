"""Claims about well-known names: each is a short triple, with the words that state it."""

from collections.abc import Iterator
from dataclasses import dataclass

from essaymark.analysis.lexicon import frequency
from essaymark.facts.extraction.clauses import Clause, is_asserted
from essaymark.facts.extraction.triples import WITHIN, Phrase, Triple, Triples
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.terms import country_named, terms_of
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.names import is_ordinary
from essaymark.facts.syntax.predicates import IS, is_plain, read_predicate
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts.evidence import Fact
from essaymark.facts.verdicts.knowledge import EVERYDAY, Judgement, judge
from essaymark.facts.verdicts.words import term_of
from essaymark.records.results import Claim, Conflict, Evidence, Verdict

MAX_EVIDENCE = 3

_OPINIONS = WORDS["judgements"] - {"brilliant", "best"}


@dataclass
class KnowledgeClaim:
    tree: Tree
    triple: Triple
    span: range
    repository: Extractions
    is_loose: bool
    """Its parts may only happen to stand together, so it can be supported but not contradicted."""
    judgement: Judgement

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    def reported(self) -> tuple[object, Claim]:
        """With what tells it from the same claim made again."""
        tree, (subject, _, value), (_, rows, claimed, stated) = (
            self.tree,
            self.triple,
            self.judgement,
        )
        wrong = subject if claimed in subject.text else value
        place = tree.offsets(wrong.tokens if wrong.tokens[0] in self.span else self.span)
        conflict = Conflict(*place, wrong.text, stated) if stated else None
        named, other = (value, subject) if value.is_name > subject.is_name else (subject, value)
        evidence = tuple(Evidence(*self.repository.with_sentence(r)) for r in rows[:MAX_EVIDENCE])
        said = named.text, tree.text(other.tokens) if other.name is None else other.text
        start = other.tokens.start - 1
        if other.is_name and start >= 0 and tree.lower[start] in ("the", "a", "an"):
            said = named.text, f"{tree.lower[start]} {other.text}"
        claim = Claim(*said, *tree.offsets(self.span), self.verdict, evidence, conflict)
        # A wrong claim is marked in every sentence that makes it.
        *_, root = self.span[0], *tree.ancestors(self.span[0])
        return (rows[0], conflict and root) if rows else said, claim


def is_known(tree: Tree, node: int, repository: Extractions) -> bool:
    """Whether a name is a public one, rather than somebody's in the writer's own story."""
    tokens, text = tree.tokens(node), tree.text(tree.tokens(node))
    if not WORDS["relatives"].isdisjoint(tree.lower[max(tokens.start - 2, 0) : tokens.start]):
        return False
    terms = terms_of(text)
    names = repository.resolve(text), *dict(repository.bearers(terms).most_common(1))
    if any(len(tokens) > 1 or terms_of(name)[-1:] == terms for name in filter(None, names)):
        return True
    # One misspelt word is too little to say who is meant, and a first name could be anybody's.
    is_distinct = text.isupper() or not (gender_of(text) or is_ordinary(text.lower()))
    return (len(tokens) > 1 or is_distinct) and repository.count(terms) > 0


def knowledge_claims(
    triples: Triples, clause: Clause, known: set[int], local: set[int], repository: Extractions
) -> Iterator[KnowledgeClaim]:
    """A clause's claims about the `known` names. A `local` name is the passage's own."""
    tree, borne_out = triples.tree, set(WORDS["praise"])
    for triple in (each for each in triples.of(clause) if _is_checkable(tree, clause, each, known)):
        subject, predicate, value = triple
        is_loose = subject.name in local or _is_loose(tree, clause, triple)
        judgement = judge(Fact.of(subject.text, predicate, value.text), repository, is_loose)
        claim = KnowledgeClaim(tree, triple, _span(clause, triple), repository, is_loose, judgement)
        stated = (text for row in judgement.rows for text in (value.text, *row[:3], row.sentence))
        borne_out.update(*map(terms_of, (subject.text, predicate, *stated)))
        if judgement.verdict == "supported" and _says_more(claim, borne_out):
            claim.judgement = Judgement("unverified", [])
        yield claim


def _is_checkable(tree: Tree, clause: Clause, triple: Triple, known: set[int]) -> bool:
    (subject, predicate, value), text = triple, triple.subject.text
    if known.isdisjoint((subject.name, value.name)):
        return False
    is_private = subject.is_name and subject.name not in known and " " not in text
    is_private = is_private and bool(gender_of(text) or not frequency(text.lower()))
    if subject.is_name and IS in read_predicate(predicate).senses:
        # `a country, Spain` and `the novel Emma` only say what is meant.
        is_label = not clause.verb_group or country_named(text)
        is_empty = (is_label and _is_everyday(tree, value)) or value.text in WORDS["works"]
        is_empty = is_empty or (value.name is None and not tree.is_noun(value.head))
    elif clause.verb_group or clause.kind == "possessive":
        is_empty = _is_everyday(tree, subject) or _is_everyday(tree, value)
    else:
        is_empty = not all(_is_specific(tree, phrase) for phrase in (subject, value))
    is_opinion = any(not _OPINIONS.isdisjoint(p.text.split()) for p in (subject, value))
    is_stated = is_plain(predicate) and is_asserted(tree, clause.verb)
    return is_stated and not (is_private or is_empty or is_opinion)


def _is_specific(tree: Tree, phrase: Phrase) -> bool:
    """A name, a date or a named event."""
    is_event = phrase.name is not None and not WORDS["events"].isdisjoint(terms_of(phrase.text))
    return phrase.head in tree.names or tree.is_date(phrase.head) or is_event


def _is_everyday(tree: Tree, phrase: Phrase) -> bool:
    words = phrase.text.lower().split()
    is_common = min(map(frequency, words), default=0) >= EVERYDAY + 0.5 * (len(words) > 1)
    return is_common and phrase.name is None and not _is_specific(tree, phrase)


def _span(clause: Clause, triple: Triple) -> range:
    """A subject that stands apart, as in `Curie left Poland and taught`, is not in the clause."""
    parts = [triple.value.tokens, *(range(token, token + 1) for token in clause.verb_group)]
    is_beside = clause.verb_group and 0 <= clause.verb_group[0] - triple.subject.tokens.stop <= 1
    if not clause.verb_group or (is_beside and clause.kind not in ("relative", "coordinate")):
        parts.append(triple.subject.tokens)
    return range(min(part.start for part in parts), max(part.stop for part in parts))


def _is_loose(tree: Tree, clause: Clause, triple: Triple) -> bool:
    """`Crete, China` may be from a list; `read about the war in 2015` dates the reading."""
    (subject, predicate, value), noun = triple, clause.subject
    if subject.is_name and tree.tags[subject.tokens.stop :][:1] == ["CD"]:
        return True  # The name was cut short: `World War two`.
    if tree.is_date(value.head) and predicate.endswith((" by", " before", " after")):
        return True  # `had ended by 1946` names no one year.
    if clause.kind == "setting" and tree.is_date(value.head):
        is_studied = any(tree.lemmas[verb] in WORDS["studying"] for verb in tree.ancestors(noun))
        return is_studied or tree.labels[noun] == "dobj"
    is_listed = tree.labels[value.head] in ("conj", "appos") and predicate.endswith("in")
    return is_listed or predicate == WITHIN


def _says_more(claim: KnowledgeClaim, borne_out: set[str]) -> bool:
    """As `the third planet from the Sun` does than `planet from`, and `a vaccine for measles`."""
    tree, (subject, _, value) = claim.tree, claim.triple
    tokens = [token for token in claim.span if token not in (*subject.tokens, *value.tokens)]
    link = value.tokens.stop
    if not value.is_name and tree.lower[link:][:1] in (("to",), ("for",), ("against",), ("from",)):
        nouns = tree.all_children(link, "pobj")
        tokens += [noun for noun in nouns if tree.child(noun, "det", "poss") is None]
    telling = (tree.lower[token] for token in tokens if tree.tags[token][:2] in ("NN", "JJ", "CD"))
    return any(term_of(word)[0] and not borne_out.issuperset(terms_of(word)) for word in telling)
