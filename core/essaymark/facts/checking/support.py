"""Whether a repository says what a statement says, predicate included."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from essaymark.facts.checking.filters import Context, match_specific_filters
from essaymark.facts.checking.matching import Match, find_matches, forms_of, resolve
from essaymark.facts.checking.statements import Argument, Statement, is_part_of_place
from essaymark.facts.genders import gender_of
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import Reading, read_predicate
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import COUNTRIES, Terms, looks_like_name, terms_of, words_of
from essaymark.facts.senses import IS, LOCATED, reversed_senses, stem
from essaymark.facts.syntax.names import is_ordinary

MAX_CLAIM_MATCHES = 128
"""More than for a query, since one row among them may be the only one with the right predicate."""

_OPPOSITES = WORDS["privatives"] | WORDS["place_prefixes"]
_JOINTS = WORDS["prepositions"] | {"s"}
# Who `made voyage to` India voyaged to India.
_LIGHT_VERB = re.compile(r"^(?:made|completed|undertook) (?=[a-z]+ (?:to|across|around)$)")
_PRIVATIVE_STEMS = frozenset(map(stem, WORDS["privatives"]))


def matches_of(
    statement: Statement, repositories: Sequence[Extractions], context: Context
) -> list[Match]:
    """The filtered matches of both whole arguments, whatever their predicates."""
    matches: dict[Row, Match] = {}
    for repository in repositories:
        for first in _forms(repository, statement.subject):
            for second in _forms(repository, statement.value):
                if found := find_matches(repository, first, second, MAX_CLAIM_MATCHES):
                    for match in match_specific_filters(list(map(_in_full, found)), context):
                        matches.setdefault(match.row, match)
    return list(matches.values())


def _in_full(match: Match) -> Match:
    """Section 6.2 would part `Bell` from Alexander Graham Bell, and a prize from its field."""
    if not match.reversed and match.second[-1].rpartition("_")[2] in WORDS["prizes"]:
        whole, prize = terms_of(match.row.value), terms_of(match.row.value.partition(" for ")[0])
        return match._replace(second=whole) if match.second in (whole[:-1], prize) else match
    first, second = map(_full_name, match[2:], match.arguments)
    return match._replace(first=first, second=second)


def _full_name(terms: Terms, argument: str) -> Terms:
    full = terms_of(argument)
    if full[-1:] != terms or len(full) != 3 or not all(w[0].isupper() for w in argument.split()):
        return terms
    return full if gender_of(argument) or not any(map(is_ordinary, full)) else terms


def speaks_to(match: Match, statement: Statement, context: Context) -> bool:
    """Whether the row affirms or denies this very statement."""
    in_subject, in_value = (match.second, match.first) if match.reversed else match[2:]
    subject, predicate, value, *_ = match.row
    is_vague = terms_of(statement.value.text)[-1] in WORDS["vague_heads"] and not match.reversed
    before_subject = _role_before(in_subject, subject, context, False)
    before_value = _role_before(in_value, value, context, is_vague)
    if before_subject is None or before_value is None:
        return False
    if is_part_of_place(predicate, before_value.removesuffix(" of")):
        # What happened at the `Battle of` Waterloo happened at Waterloo.
        before_value = ""
    is_reversed = match.reversed
    if before_subject:
        # `capital of France` `is` `Paris`
        if before_value or IS not in read_predicate(predicate).shows:
            return False
        before_value, is_reversed = before_subject, not is_reversed
    evidence = read_predicate(f"{_LIGHT_VERB.sub('', predicate)} {before_value}")
    is_former = evidence.is_copular and predicate.partition(" ")[0] in ("was", "were")
    if is_former and statement.predicate.startswith(("is ", "are ")) and LOCATED in evidence.shows:
        # Borders and capitals move.
        return False
    return _shows(evidence, statement.reading, is_reversed)


def _shows(evidence: Reading, claim: Reading, is_reversed: bool) -> bool:
    if any(word in _PRIVATIVE_STEMS and word not in claim.stems for word in evidence.stems):
        return False
    shown = reversed_senses(evidence.shows) if is_reversed else evidence.shows
    met = [not shown.isdisjoint(senses) for senses in claim.needs]
    # The object in `won Nobel Prize in` need only be there.
    return any(met) and all(
        is_met or (place > 0 and claim.stems[place] in evidence.stems)
        for place, is_met in enumerate(met)
    )


def _role_before(terms: Terms, argument: str, context: Context, is_vague: bool) -> str | None:
    """The words that lead up to the terms, as `author of` does in `author of Emma`.

    None if the argument is about something else, as `vice president` and `Air France` are.
    """
    words = words_of(argument)
    places = [words.index(term) for term in terms]
    before, after = words[: min(places)], words[max(places) + 1 :]
    linked = max((i + 1 for i, word in enumerate(before) if word in _JOINTS), default=0)
    modifiers = {*before[linked:][-1:], *words[min(places) : max(places)]} - {*terms, "the"}
    if "anti" in modifiers and after:
        # An `anti-apartheid activist` fought apartheid.
        return "fighter of"
    if not _OPPOSITES.isdisjoint(modifiers) or "s" in before[:linked][-1:]:
        return None
    if modifiers and terms[0] in COUNTRIES and len(terms) == 1 and looks_like_name(argument):
        return None
    # `To Kill a Mockingbird` opens with a preposition of its own.
    role = "" if linked == 1 and argument[0].isupper() else " ".join(before[:linked])
    if not after or after[0] in WORDS["prepositions"] or after[0] == "and" or is_vague:
        return role
    if argument[0].isupper() and after[-1] in WORDS["name_suffixes"] and "s" not in after:
        return role
    if after[0] == "s" and not role:
        return f"{' '.join(after[1:])} of"
    if "s" not in after and argument.split()[-1].islower() and _OPPOSITES.isdisjoint(after):
        # A `tennis player` is a player of tennis, and a `Swiss player` one from Switzerland.
        return f"{after[-1]} {'from' if terms[-1] in COUNTRIES else 'of'}"
    # The rest of a title that the essay's parse cut in two.
    is_same_name = "s" not in after and not argument.split()[-1].islower()
    return role if is_same_name and context.terms.issuperset(terms_of(" ".join(after))) else None


@lru_cache(maxsize=2**13)
def _forms(repository: Extractions, argument: Argument) -> tuple[Terms, ...]:
    return tuple(form for form in _all_forms(repository, argument) if repository.count(form))


def _all_forms(repository: Extractions, argument: Argument) -> Iterator[Terms]:
    terms = argument.terms
    if not argument.is_name:
        yield terms
        if len(terms) > 1 and terms[-1] in WORDS["vague_heads"]:
            yield terms[:-1]
        return
    yield from forms_of(repository, argument.text)
    known = resolve(repository, argument.text)
    if known and len(terms) > 1 and repository.known_as(terms[-1:]) == known:
        yield terms[-1:]
