"""Somebody else wrote, painted, invented or founded it; another city is the capital."""

from essaymark.facts.checking.statements import Argument, Statement
from essaymark.facts.contradictions.dossier import Entry
from essaymark.facts.contradictions.inquiry import Inquiry, resembles
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.senses import DIRECT, OWNS, RELATIONS, Sense, has_one

AUTHORSHIP = ("write", "paint", "compose", "record", "direct")
"""What `Austen's Emma` and `Emma by Austen` may mean."""
OF_COMMON_THINGS = frozenset({"invent", "discover"})
MAX_RIVALS = 4
"""With more makers than this, the relation does not have one value after all."""


def other_agent(statement: Statement, inquiry: Inquiry) -> list[Entry]:
    senses = [s for s in statement.reading.sole_senses if s.link == DIRECT and s[0] in RELATIONS]
    relations = [sense.relation for sense in senses if has_one("agent", sense.relation)]
    if not relations and any(sense == OWNS or sense.relation == "credit" for sense in senses):
        relations = list(AUTHORSHIP)
    agent, thing = statement.subject, statement.value
    if any(sense.inverse for sense in senses):
        agent, thing = thing, agent
    if not relations or not agent.is_name:
        return []
    if "capital" in relations:
        # Capitals move, and some countries have several.
        is_past = statement.predicate.startswith(("was", "became"))
        if is_past or inquiry.links(agent.terms, ("capital", *thing.terms)):
            return []
        return _rivals(agent, thing, relations, inquiry) if inquiry.is_town(agent.text) else []
    is_definite = thing.is_name or not OF_COMMON_THINGS.isdisjoint(relations)
    if not is_definite or thing.country or not inquiry.is_person(agent.text):
        return []
    # Anybody may sing a song, and an institute has many directors.
    is_credit = statement.reading.is_copular and not statement.predicate.endswith(" of")
    if "record" in relations and not is_credit:
        return []
    if relations == ["direct"] and not inquiry.dossier(thing).is_one_of(WORDS["works"]):
        return []
    rivals = _rivals(agent, thing, relations, inquiry)
    # Much is made by several people, of whom a repository may name only one as the maker.
    if not rivals or inquiry.links(inquiry.terms(agent)[-1:], inquiry.terms(thing)):
        return []
    return [e for e in rivals if e.is_defining or inquiry.is_person(e.other)]


def _rivals(
    agent: Argument, thing: Argument, relations: list[str], inquiry: Inquiry
) -> list[Entry]:
    made_by = [Sense(relation, True, DIRECT) for relation in relations]
    rivals = [entry for entry in inquiry.dossier(thing).saying(*made_by) if entry.is_name]
    if len({terms_of(entry.other)[-1] for entry in rivals}) > MAX_RIVALS:
        return []
    surnames, names = (agent.terms[-1], *inquiry.terms(agent)[-1:]), [e.other for e in rivals]
    return [] if any(resembles(surname, names) for surname in surnames) else rivals
