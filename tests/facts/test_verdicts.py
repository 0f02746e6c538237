import pytest

from essaymark.facts import EXTRACTIONS_FILE, Extractions, check_facts
from essaymark.facts.repository.rows import TripleRow
from essaymark.facts.verdicts.evidence import years_in
from essaymark.knowledge import STARTER
from essaymark.records.results import Evidence
from tests.facts.encyclopedia import repository


def verdicts(facts):
    return {claim.verdict for claim in facts.claims}


@pytest.mark.parametrize(
    "text",
    [
        "Kroemer received the Nobel Prize.",
        "Kroemer won the Nobel Prize.",
        "The Nobel Prize was awarded to Kroemer.",
        "Napoleon was defeated at Waterloo.",
        "Napoleon lost at Waterloo.",
        "Little Women was written by Louisa May Alcott.",
        "Alcott is the author of Little Women.",
        "The author of Little Women was Louisa May Alcott.",
        "I enjoyed Alcott's Little Women.",
        "I enjoyed Jane Austin's Emma.",
        "I enjoyed Austen's novel Persuasion.",
        "Einstein, a brilliant physicist, hated school.",
        "Albert Einstien came up with the theory of relativity.",
        "Bell is the inventor of the telephone.",
        "Thomas Edison worked hard. He invented the phonograph.",
        "Einstein was born in 1879.",
        "Einstein died in the twentieth century.",
        "Gore was the vice president of the U.S.",
        "Samuel Clemens was an American writer.",
        "The Taj Mahal is located in India.",
        "Canberra is the capital of Australia.",
        "Canberra is in Australia.",
        "Canberra is Australia's capital.",
        "Einstein won a Nobel Prize.",
        "In Little Women, Alcott shows a family.",
        "Edison amazed the public by inventing the phonograph.",
        "Jane Austen was a writer.",
        "Jane Austen was a novelist from England.",
        "Alcott spent years writing Little Women.",
        "I think that Bell invented the telephone.",
        "Everybody knows that Bell invented the telephone.",
    ],
)
def test_a_true_claim_is_supported_however_it_is_worded(check, text):
    assert "supported" in verdicts(check(text)) <= {"supported", "unverified"}


@pytest.mark.parametrize(
    "text",
    [
        "Napoleon won at Waterloo.",
        "Russia invaded Napoleon.",
        "Napoleon defended Russia.",
        "Bell destroyed the telephone.",
        "Alcott painted Little Women.",
        "Alcott wrote about Little Women.",
        "Little Women wrote Alcott.",
        "Einstein died in Ulm.",
        "Einstein visited Peru.",
        "Einstein hated physics.",
        "Einstein revolutionized chemistry.",
        "Alcott starred in Little Women.",
        "Alcott died in Little Women.",
        "Jane Austen was a clergyman.",
    ],
)
def test_the_right_arguments_with_another_predicate_are_not_supported(check, text):
    assert "supported" not in verdicts(check(text))


@pytest.mark.parametrize(
    "text",
    [
        "Einstein received the Nobel Prize in Literature.",
        "Einstein received the Nobel Prize for chemistry.",
        "Einstein received the Nobel Peace Prize.",
        "Einstein developed the theory of evolution.",
        "Einstein was a failed physicist.",
        "Einstein was a successful physicist.",
        "Armstrong commanded Apollo 13.",
        "Armstrong fought in the Vietnam War.",
        "Bell invented the mobile telephone.",
        "Gore was the president of the United States.",
        "Gore was the vice president of Mexico.",
    ],
)
def test_a_relaxed_match_never_supports_what_its_dropped_words_deny(check, text):
    assert "supported" not in verdicts(check(text))


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("For example, in Jane Austin's Little Women, she portrays a family.", "Louisa May Alcott"),
        ("Jane Austen wrote Little Women.", "Louisa May Alcott"),
        ("Little Women by Jane Austen is long.", "Louisa May Alcott"),
        ("Jane Austen, the author of Little Women, was wise.", "Louisa May Alcott"),
        ("Thomas Edison invented the telephone.", "Alexander Graham Bell"),
        ("The telephone was invented by Edison.", "Alexander Graham Bell"),
        ("Edison's invention of the telephone changed us.", "Alexander Graham Bell"),
        ("Einstein was born in France.", "Germany"),
        ("Einstein was born in Paris.", "Ulm"),
        ("Einstein was born in 1979.", "14 March 1879"),
        ("Einstein died in the eighteenth century.", "18 April 1955"),
        ("Einstein was a Spanish physicist.", "German physicist"),
        ("Little Women was published in 1968.", "1868"),
        ("The Korean War began in 1965.", "25 June 1950"),
        ("The Korean War ended in 1950.", "27 July 1953"),
        ("The Taj Mahal is in Pakistan.", "India"),
        ("Sydney is the capital of Australia.", "Canberra"),
    ],
)
def test_a_wrong_value_is_answered_with_the_right_one(check, text, answer):
    (claim,) = [claim for claim in check(text).claims if claim.verdict == "contradicted"]
    assert any(answer in (row.subject, row.value) for row in claim.evidence)
    assert claim.conflict.stated in answer


@pytest.mark.parametrize("thing", ["Little Women", "Emma"])
@pytest.mark.parametrize(
    "form",
    [
        "Jane Austen did not write {}.",
        "Jane Austen never wrote {}.",
        "Jane Austen didnt write {}.",
        "{} was not written by Jane Austen.",
        "{} is not Jane Austen's novel.",
        "It is not true that Jane Austen wrote {}.",
        "Did Jane Austen write {}?",
        "Was it Jane Austen's {}?",
        "If Jane Austen wrote {}, I would be surprised.",
        "Imagine that Jane Austen wrote {}.",
        "Suppose Jane Austen had written {}.",
        "Jane Austen might have written {}.",
        "Maybe Jane Austen wrote {}.",
        "Some people believe that Jane Austen wrote {}.",
        "It is a myth that Jane Austen wrote {}.",
        "I doubt that Jane Austen wrote {}.",
        "I used to think Jane Austen wrote {}.",
        "I wonder whether Jane Austen wrote {}.",
        "Jane Austen wanted to write {}.",
        "Either Jane Austen or Mark Twain wrote {}.",
    ],
)
def test_a_denial_a_question_or_a_hypothetical_is_not_an_assertion(check, form, thing):
    assert verdicts(check(form.format(thing))) <= {"unverified"}


@pytest.mark.parametrize(
    "text",
    [
        "Jane Austen wrote Lady Susan.",
        "Edison invented the kinetoscope.",
        "Einstein lived in France.",
        "Jane Austen admired Little Women.",
        "Albert was born in 2009.",
        "Edisen was born in 2009.",
        "Mr. Bell was born in 1980.",
        "We studied the Korean War in 2015.",
        "It all began in 1965 when the Korean War was still remembered.",
        "Korean War two began in 2031.",
        "I saw Ulm, France and Spain.",
        "Jane Austen was a British poet.",
        "We watched a film of Little Women by Greta Gerwig.",
    ],
)
def test_absence_of_evidence_is_only_unverified(check, text):
    assert verdicts(check(text)) <= {"unverified"}


def test_what_the_repository_denies_is_disputed(check):
    (claim,) = check("Einstein built the atomic bomb.").claims
    assert (claim.verdict, claim.evidence[0].predicate) == ("disputed", "did not build")


def test_a_claim_has_its_span_and_evidence(check):
    text = "Prizes matter 🏅.  Kroemer received the Nobel Prize."
    (claim,) = check(text).claims
    assert (claim.entity, claim.phrase) == ("Kroemer", "the Nobel Prize")
    assert text[claim.start : claim.end] == "Kroemer received the Nobel Prize"
    assert claim.evidence == (
        Evidence(
            "Herbert Kroemer",
            "received",
            "Nobel Prize",
            1,
            "Herbert Kroemer",
            "He received the Nobel Prize.",
        ),
    )


def test_a_claim_made_through_a_pronoun_spans_its_own_clause(check):
    text = (
        "Einstein was a slow child. He failed math every year. "
        "Later he developed the theory of relativity."
    )
    (claim,) = [claim for claim in check(text).claims if claim.verdict == "supported"]
    assert text[claim.start : claim.end] == "he developed the theory of relativity"
    assert claim.entity == "Einstein"


def test_a_conflict_points_to_its_words(check):
    text = "Thomas Edison amazed the public by inventing the telephone."
    (claim,) = [claim for claim in check(text).claims if claim.conflict]
    assert claim.conflict.stated == "Alexander Graham Bell"
    assert claim.evidence[0].sentence == "He invented the telephone."
    (claim,) = check(text := "Little Women was published in 1968.").claims
    assert text[claim.conflict.start : claim.conflict.end] == "1968"


def test_a_date_from_an_opening_aside_has_the_aside_in_its_sentence(check):
    (claim,) = check("Einstein was born in 1879.").claims
    assert claim.evidence[0].sentence == (
        "Albert Einstein (14 March 1879 – 18 April 1955) was a German physicist."
    )


@pytest.mark.parametrize(
    "text",
    [
        "Thomas invented the telephone for his school play.",
        "My cousin Albert was born in Paris.",
        "Nora discovered the truth about her family.",
        "Sydney is an amazing city.",
        "Many people live in Paris.",
    ],
)
def test_a_story_an_opinion_or_an_empty_statement_is_no_claim(check, text):
    assert not check(text).claims


def test_a_pronoun_for_somebody_else_is_not_the_names(check):
    assert not check("Jane Austen persevered. He wrote Little Women.").claims


def test_a_fact_is_reported_once_in_whatever_words(check):
    facts = check("Bell invented the telephone. The telephone was invented by Alexander Bell.")
    assert [claim.verdict for claim in facts.claims] == ["supported"]


@pytest.mark.parametrize("predicate", ["met", "was friend of", "asked Bell to meet"])
def test_a_role_further_on_in_the_evidence_is_not_the_subjects(analyse, predicate):
    rows = repository(f"Mark Twain | {predicate} | author of Emma")
    assert verdicts(check_facts(analyse("Mark Twain wrote Emma."), rows).facts) == {"unverified"}


@pytest.mark.parametrize(
    ("triples", "right", "wrong"),
    [
        (
            ["Venus | is | second planet", "Venus | is planet from | Sun"],
            "Venus is the second planet from the Sun.",
            "Venus is the third planet from the Sun.",
        ),
        (["Texas | was part of | Mexico"], "Texas was part of Mexico.", "Texas is part of Mexico."),
        (
            ["Jonas Salk | developed | polio vaccine"],
            "Jonas Salk developed a vaccine for polio.",
            "Jonas Salk developed a vaccine for measles.",
        ),
    ],
)
def test_one_changed_word_loses_the_support(analyse, triples, right, wrong):
    rows = repository(*triples)
    assert "supported" in verdicts(check_facts(analyse(right), rows).facts)
    assert verdicts(check_facts(analyse(wrong), rows).facts) == {"unverified"}


def test_a_country_is_not_part_of_another_name(analyse):
    rows = repository(
        "Air France | is in | Paris", "Mary Stuart | was | Queen of the United Kingdom"
    )
    assert verdicts(check_facts(analyse("France is in Paris."), rows).facts) <= {"unverified"}
    assert verdicts(check_facts(analyse("Mary Stuart was queen of Britain."), rows).facts) == {
        "supported"
    }


def test_an_owners_role_reads_the_other_way(analyse):
    rows = repository("Plato | 's student | Aristotle")
    assert verdicts(check_facts(analyse("Plato taught Aristotle."), rows).facts) == {"supported"}
    assert verdicts(check_facts(analyse("Aristotle taught Plato."), rows).facts) == {"unverified"}


def test_other_extractors_long_arguments_are_understood(analyse):
    imported = repository("Abraham Lincoln | was | the 16th President of the United States")
    facts = check_facts(analyse("Abraham Lincoln was the President of America."), imported).facts
    assert verdicts(facts) == {"supported"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Charles Dickens wrote Macbeth.", {"contradicted"}),
        ("Charles Dickens wrote Hamlet.", {"contradicted"}),
        ("Claude Monet painted the Sistine Chapel ceiling.", {"contradicted"}),
        ("Life finds a way even in the Sahara in Africa.", {"supported"}),
        ("Neptune is a planet in the solar system.", {"supported"}),
        ("Stephen Hawking wrote A Brief History of Time.", {"supported"}),
        ("French is an amazing language.", set()),
    ],
)
def test_the_starters_stray_triples_mislead_no_verdict(analyse, text, expected):
    starter = Extractions.open(STARTER / EXTRACTIONS_FILE)
    assert verdicts(check_facts(analyse(text), starter).facts) == expected


def test_a_number_in_a_title_is_no_year():
    assert years_in("Fahrenheit 451") is None
    assert years_in("March 451") == years_in("AD 451") == years_in("451") == range(451, 452)


def test_a_work_is_credited_to_its_writer_before_an_owner(analyse):
    starter = Extractions.open(STARTER / EXTRACTIONS_FILE)
    (claim,) = check_facts(analyse("Charles Dickens wrote Hamlet."), starter).facts.claims
    assert "Shakespeare" in claim.conflict.stated


def test_a_sentence_is_evidence_where_its_triples_fall_short(analyse):
    sentence = "After the war she finally sailed around Cape Horn, alone."
    rows = Extractions.of(
        TripleRow("Mara Quill", predicate, value, 1, "Mara Quill", sentence)
        for predicate, value in [("was", "sailor"), ("sailed after", "war")]
    )
    (claim,) = check_facts(analyse("Mara Quill sailed around Cape Horn."), rows).facts.claims
    assert (claim.verdict, claim.evidence[0].sentence) == ("supported", sentence)
    wrong = check_facts(analyse("Mara Quill lived in Cape Horn."), rows).facts
    assert verdicts(wrong) == {"unverified"}
