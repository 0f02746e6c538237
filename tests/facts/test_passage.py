"""Claims about a reading passage, before the fast judge and then the deep one."""

import csv
import math

import pytest

from essaymark.analysis.pretrained.entailment import shared_entailment
from essaymark.errors import UnavailableError
from essaymark.facts import EXTRACTIONS_FILE, Extractions, Passage, check_facts
from essaymark.knowledge import STARTER
from essaymark.measure.features import feature_columns
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt, read_prompts
from essaymark.scorer import Scorer
from tests.facts.encyclopedia import PASSAGE, TASK

FAITHFUL = [
    "Skerry Light was built in 1872.",
    "The article says that the tower is 140 ft tall.",
    "Agnes Murdoch kept the lamp for 31 years.",
    "She kept the lamp for about thirty years.",
    "Agnes resuced forty-four sailers from a wreck.",
    "Supply boats couldnt land in winter storms.",
    "The keepers grew cabbages in a garden.",
    "The light was automated in the 1980s.",
    "The tower is one hundred and forty feet tall.",
]
MISSTATED = [
    ("Skerry Light was built in 1892.", "1892", "1872"),
    ("The tower is 40 feet tall.", "40 feet", "140 feet"),
    ("Agnes Murdoch kept the lamp for thirty-one days.", "thirty-one days", "thirty-one years"),
    ("She rescued 14 sailors from the wreck.", "14 sailors", "44 sailors"),
    ("Peter Lang kept the lamp for thirty-one years.", "Peter Lang", "Agnes Murdoch"),
    ("The light was automated in June 1988.", "June", "March"),
    ("Supply boats could land during the winter storms.", "could land", "could not land"),
    ("The keepers did not burn whale oil in the lamp.", "did not burn", "burned"),
    ("The granite walls are very thin.", "thin", "thick"),
]
UNCLAIMED = [
    "Was Skerry Light built in 1892?",
    "If the tower was 40 feet tall, nobody would see it.",
    "Maybe she rescued 14 sailors from the wreck.",
    "Some people think that Skerry Light was built in 1892.",
    "The keepers should not burn whale oil in the lamp.",
    "The walled garden was a wonderful place.",
    "A ghost rang the fog bell.",
    "Agnes Murdoch rescued.",
    "The lamp failed for three nights.",
    "The keepers of Skerry Light were not needed.",
    "My uncle grew tomatoes for ten years.",
]
SLIPS = [
    "The keepers burned whale oil in the light house.",
    "She rescued fourty-four sailors from the wreck.",
    "Agnis Murdock kept the lamp for thirty-one years.",
    "She rescued a few sailors from the wreck.",
]


@pytest.fixture(scope="module")
def passage(analyser):
    return Passage(PASSAGE, TASK, lambda text: analyser.analyse([text])[0])


@pytest.fixture(params=["fast", "deep"])
def marks(request, analyse, passage, encyclopedia):
    try:
        infer = shared_entailment().infer if request.param == "deep" else None
    except UnavailableError as error:
        pytest.skip(str(error))

    def of(text):
        checked = check_facts(analyse(text), encyclopedia, passage, infer)
        return [claim for claim in checked.facts.claims if claim.verdict != "unverified"]

    return of


deep_only = pytest.mark.parametrize("marks", ["deep"], indirect=True)


@pytest.mark.parametrize("text", FAITHFUL)
def test_the_same_statement_is_supported_by_its_sentence(marks, text):
    (claim,) = marks(text)
    assert (claim.verdict, claim.evidence[0].source) == ("supported", "reading passage")
    assert claim.evidence[0].sentence in " ".join(PASSAGE.split())


@pytest.mark.parametrize(("text", "claimed", "stated"), MISSTATED)
def test_a_conflict_points_to_the_words_on_both_sides(marks, text, claimed, stated):
    (claim,) = marks(text)
    conflict = claim.conflict
    assert (claim.verdict, conflict.claimed, conflict.stated) == ("contradicted", claimed, stated)
    assert text[conflict.start : conflict.end] == claimed
    assert stated in claim.evidence[0].sentence


@pytest.mark.parametrize("text", UNCLAIMED)
def test_what_either_side_only_asks_supposes_or_believes_gets_no_mark(marks, text):
    assert not marks(text)


@pytest.mark.parametrize("text", SLIPS)
def test_a_slip_of_spelling_or_a_vague_number_is_no_misstatement(marks, text):
    assert not any(claim.conflict for claim in marks(text))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            "Lyon banned trucks from the old bridge. It lies in France.",
            "France banned trucks from the old bridge.",
        ),
        (
            "Murdoch repaired the harbour crane in 1961.",
            "Agnes repaired the harbour crane in 1961.",
        ),
        (
            "Clinton repaired the harbour crane in 1961.",
            "We admire Bill Clinton. Bill repaired the harbour crane in 1961.",
        ),
        ("Rosa Malin repaired the harbour crane.", "Rosa Milan repaired the harbour crane."),
        (
            "The ferry docked in Sept. 1961 at the pier.",
            "The ferry docked in September 1961 at the pier.",
        ),
        ("Ten years after the flood, the ferry sailed.", "Two years later the ferry sailed."),
        ("In Peru, the Harbour Board is dredging the channel.", "Peru is dredging the channel."),
        ("Lyon enforced a partial fishing ban.", "Lyon enforced a no fishing ban."),
        ("There was a law against ferries sailing at night.", "Ferries could not sail at night."),
        ("The pier cost sixty thousand dollars.", "The pier cost @NUM1 thousand dollars."),
        ("The ferry's fuel is highly flammable.", "The ferry's fuel is highly inflammable."),
        (
            "Sailors vote not for the captain, but for a council.",
            "Sailors do not vote for the captain.",
        ),
        ("Ferries don't carry cattle in winter.", "Ferries don' carry cattle in winter."),
        (
            "The pilot took an extraordinary photo of the reef.",
            "The pilot took an extra ordinary photo of the reef.",
        ),
        (
            "On the night ferry, Luke served as a watchman.",
            "On the night ferry, Luck served as a watchman.",
        ),
        ("Ferries are docked by means of an electric winch.", "Ferries can't be docked."),
        ("A win in Lyon would bring the club three medals.", "Denmark has three medals."),
        ("The ferry crossed the strait twice.", "The ferry crossed the strait 2 times."),
        (
            "Bicycles are forbidden on the harbour wall.",
            "There are no bicycles on the harbour wall.",
        ),
        ("It is not easy to steer the ferry.", "It is difficult to steer the ferry."),
        ("The ferry's signals are nonverbal.", "The ferry's signals are non-verbal."),
        (
            "In Lyon 70 percent of families do not own boats.",
            "In Lyon 30 percent of families own boats.",
        ),
    ],
)
def test_the_same_thing_put_another_way_is_no_misstatement(analyse, source, text):
    claims = check_facts(analyse(text), None, Passage(source, "", analyse)).facts.claims
    assert not any(claim.conflict for claim in claims)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            "Over 60 percent of sailors prefer the ferry.",
            "Over 90 percent of sailors prefer the ferry.",
        ),
        ("Lyon shipped 40 tons of barley to Nantes.", "Nantes shipped 40 tons of barley."),
        (
            "Malin won more harbour races than Orde yet fewer ocean races.",
            "Malin won fewer harbour races than Orde.",
        ),
        ("Malin won more harbour races than Orde.", "Orde won more harbour races than Malin."),
        ("The mayor was appointed by the council.", "The council was appointed by the mayor."),
        ("Agnes taught Peter navigation at school.", "Peter taught Agnes navigation at school."),
        ("Pilots don't anchor in bays with no shelter.", "Pilots anchor in bays with no shelter."),
    ],
)
def test_the_same_words_that_say_something_else_are_not_supported(analyse, source, text):
    claims = check_facts(analyse(text), None, Passage(source, "", analyse)).facts.claims
    assert "supported" not in [claim.verdict for claim in claims]


def test_the_topics_words_support_a_claim_only_where_they_stand_together(analyse):
    source = "The ferry's lighthouse keeper, a cheerful old widower from Nantes, saw the harbour."
    passage = Passage(source, "Ferry, lighthouse, keeper, harbour.", analyse)
    quoted, scattered = (
        [claim.verdict for claim in check_facts(analyse(text), None, passage).facts.claims]
        for text in (
            "It is the ferry's lighthouse keeper.",
            "The harbour has a ferry and a lighthouse.",
        )
    )
    assert "supported" in quoted
    assert "supported" not in scattered


def test_a_name_from_another_clause_of_the_evidence_is_not_its_subject(analyse):
    source = "Lyon has the busiest harbour in the region, although Nantes is nearer to the sea."
    essay = analyse("Nantes has the busiest harbour in the region.")
    (claim,) = check_facts(essay, None, Passage(source, "", analyse)).facts.claims
    assert (claim.conflict.claimed, claim.conflict.stated) == ("Nantes", "Lyon")


@pytest.mark.parametrize(
    ("source", "wrong", "innocent"),
    [
        (
            "The old harbour pilot can hardly be expected to steer the ferry.",
            "The old harbour pilot can be expected to steer the ferry.",
            "The old harbour pilot can hardley be expected to steer the ferry.",
        ),
        (
            "The ferry carried 800 passengers to the island.",
            "The ferry carried 100 passengers to the island.",
            "The ferry carried 90 to 100 passengers to the island.",
        ),
        (
            "Wyoming has three electors and a famous volcanic geyser.",
            "Alaska has three electors and a famous volcanic geyser.",
            "Alaska has three electors.",
        ),
        (
            "Your home computer can't handle the complex algorithms used to decode a smile.",
            "A home computer can handle the complex algorithms.",
            "New computers can handle algorithms.",
        ),
        (
            "The day without cars is part of an improvement campaign in Bogota.",
            "The day without cars is part of an improvement campaign in Madrid.",
            "The day is part of an improvement campaign in Bogota.",
        ),
        (
            "In 1970 the sailors were allowed to leave Cuba.",
            "The sailors were not allowed to leave Cuba in 1970.",
            "The sailors were not allowed to leave Cuba until 1970.",
        ),
        (
            "In 1970 the sailors were allowed to leave Cuba.",
            "The sailors were never allowed to leave Cuba.",
            "The sailors were not allowed to leave Cuba before 1970.",
        ),
        (
            "The ferry carried 800 passengers to the island.",
            "The ferry carried fewer than 500 passengers to the island.",
            "The ferry carried fewer than 1,000 passengers to the island.",
        ),
        (
            "The ferry carried 800 passengers to the island.",
            "The ferry carried at least 2,000 passengers to the island.",
            "The ferry carried at least 200 passengers to the island.",
        ),
        (
            "The ferry carried over 800 passengers to the island.",
            "The ferry carried over 80 passengers to the island.",
            "The ferry carried over 700 passengers to the island.",
        ),
        (
            "The railway reached the harbour in 1848.",
            "The railway reached the harbour after 1850.",
            "The railway had reached the harbour by 1850.",
        ),
        (
            "Thomas Bellamy dug the canal. His assistant, Ruth Calder, designed the aqueduct.",
            "Ruth Calder did not design the aqueduct.",
            "Thomas Bellamy did not design the aqueduct.",
        ),
        (
            "Dunmore sold wool to Harwick.",
            "Dunmore bought wool from Harwick.",
            "Harwick bought wool from Dunmore.",
        ),
    ],
)
def test_a_like_statement_that_may_be_true_is_not_contradicted(analyse, source, wrong, innocent):
    passage = Passage(source, "", analyse)
    found = (check_facts(analyse(text), None, passage).facts.claims for text in (wrong, innocent))
    assert [any(claim.conflict for claim in claims) for claims in found] == [True, False]


def test_a_mark_takes_in_the_denial_before_its_subject(analyse):
    text = "Not a single steamer has reached the harbour in three decades."
    (claim,) = check_facts(analyse(text), None, Passage(text, "", analyse)).facts.claims
    assert (claim.verdict, claim.start) == ("supported", 0)


@pytest.mark.parametrize(
    "text", ["You ride your bicycle.", "We admire Americans that are eligible to vote."]
)
def test_a_few_borrowed_words_are_not_shown_as_a_fact(analyse, text):
    source = "He rode a bicycle with his wife. Half of the eligible Americans did vote in 2012."
    checked = check_facts(analyse(text), None, Passage(source, "", analyse))
    assert checked.faithful_use
    assert not checked.facts.claims


def test_each_clause_has_its_own_verdict_and_span(marks):
    text = "Life was hard. The tower is 140 feet tall, but Agnes rescued only 14 sailors from it."
    assert [(text[claim.start : claim.end], claim.verdict) for claim in marks(text)] == [
        ("The tower is 140 feet tall", "supported"),
        ("Agnes rescued only 14 sailors", "contradicted"),
    ]


def test_a_sentence_that_the_scan_broke_is_shown_whole(marks):
    (claim,) = marks("She rescued 44 sailors.")
    assert (
        claim.evidence[0].sentence
        == "She rescued 44 sailors from the wreck of a Norwegian steamer."
    )


def test_markup_changes_no_verdict(marks):
    (claim,) = marks(text := "<p>The tower is <b>40</b>&nbsp;feet tall.</p>")
    assert claim.conflict.claimed == "40 feet"
    assert text[claim.conflict.start :].startswith("40</b>")


def test_the_knowledge_answers_what_the_passage_does_not(marks):
    (claim,) = marks("Thomas Edison invented the phonograph.")
    assert claim.evidence[0].source == "Thomas Edison"


@deep_only
def test_a_year_given_as_a_bound_is_not_contradicted_by_the_pack(marks, analyse):
    starter, infer = Extractions.open(STARTER / EXTRACTIONS_FILE), shared_entailment().infer
    texts = "World War II ended in 1949.", "World War II had ended by 1946."
    found = (check_facts(analyse(text), starter, None, infer).facts.claims for text in texts)
    assert [any(claim.conflict for claim in claims) for claims in found] == [True, False]


def test_a_passages_name_is_not_contradicted_by_its_namesake(analyse, encyclopedia):
    cat = Passage("Einstein is the school cat. He chases mice in the library.", "", analyse)
    essay = analyse("Einstein was born in 2019.")
    assert check_facts(essay, encyclopedia).facts.claims[0].verdict == "contradicted"
    assert not any(claim.evidence for claim in check_facts(essay, encyclopedia, cat).facts.claims)


@pytest.mark.parametrize("text", ["", "...", "Why?", "7", "<p></p>"])
def test_a_passage_with_no_statement_supports_nothing(analyse, text):
    checked = check_facts(analyse(FAITHFUL[0]), None, Passage(text, "", analyse))
    assert (checked.facts.claims, checked.faithful_use) == ((), 0)


@deep_only
@pytest.mark.parametrize(
    "text", ["Agnes saved dozens of sailors from a wreck.", "Whale oil was the fuel for the lamp."]
)
def test_the_deep_judge_supports_other_words(marks, text):
    assert [claim.verdict for claim in marks(text)] == ["supported"]


@deep_only
@pytest.mark.parametrize(
    ("text", "claimed", "stated"),
    [
        ("The keepers burned coal in the lamp.", "coal", "whale oil"),
        ("Agnes rescued 44 horses from the wreck of a steamer.", "horses", "sailors"),
        ("Thomas Edison was a famous novelist.", "famous novelist", "American inventor"),
    ],
)
def test_the_deep_judge_finds_a_conflict_of_ordinary_words(marks, text, claimed, stated):
    assert [(c.conflict.claimed, c.conflict.stated) for c in marks(text)] == [(claimed, stated)]


@deep_only
@pytest.mark.parametrize(
    ("source", "text", "conflict"),
    [
        (
            "Most sailors trusted the old harbour pilot.",
            "None of the sailors trusted the old harbour pilot.",
            ("None of the", "Most"),
        ),
        (
            "The price of herring went down sharply in Lyon.",
            "The price of herring went up sharply in Lyon.",
            ("up", "down"),
        ),
        (
            "The new pier would allow ferries to dock in winter.",
            "The pier was never built.",
            None,
        ),
        (
            "It cost $2.5 million, which was twice the first estimate.",
            "It cost over $1 million, which was twice the first estimate.",
            None,
        ),
        (
            "Automobiles are the linchpin of suburbs, where middle-class families live.",
            "Using an automobile is unethical for middle-class families.",
            None,
        ),
    ],
)
def test_the_deep_judge_weighs_small_words_but_not_plans_or_views(
    marks, analyse, source, text, conflict
):
    passage, infer = Passage(source, "", analyse), shared_entailment().infer
    claims = check_facts(analyse(text), None, passage, infer).facts.claims
    found = [(c.conflict.claimed, c.conflict.stated) for c in claims if c.conflict]
    assert found == ([conflict] if conflict else [])


@deep_only
def test_a_memoirs_i_is_the_essays_subject(marks, analyse):
    source = "In 1961 I rowed to the island. I carried a goat in my boat."
    memoir = Passage(source, "Describe the keeper.", analyse)
    essay, infer = analyse("The keeper rowed to the island in 1971."), shared_entailment().infer
    (claim,) = check_facts(essay, None, memoir, infer).facts.claims
    assert (claim.conflict.claimed, claim.conflict.stated) == ("1971", "1961")


@deep_only
@pytest.mark.parametrize(
    "text",
    [
        "The keepers cleaned the lamp at night.",
        "Thomas Edison played the piano.",
        "Thomas Edison invented the kinetoscope.",
        "Albert Einstein was a kid.",
        "Mark Twain's positive attitude helped him.",
        "We saw Sydney, instagram and telegram.",
    ],
)
def test_what_is_only_different_is_not_contradicted(marks, text):
    assert not marks(text)


ESSAY = """The keepers had a hard and lonely life, but every ship on that coast depended on them.
{} That shows how much courage the work took, and why people still tell the story today.
{} Nobody could simply walk to a shop, so they had to plan for months ahead.
In the end a machine took over, yet it could never have pulled anyone out of the sea."""


@pytest.fixture(scope="module")
def scorer():
    return Scorer(prompts={"light": Prompt("light", TASK, source_text=PASSAGE)})


def test_two_misstatements_are_flagged_and_earn_nothing(scorer):
    true = "Agnes rescued 44 sailors from a wreck.", "Supply boats could not land in winter storms."
    false = "Agnes rescued 4,400 sailors from a wreck.", "Supply boats could land in winter storms."
    texts = [ESSAY.format(*pair) for pair in (true, (true[0], false[1]), false)]
    results = scorer.score([Essay("1", text, "light") for text in texts])
    assert results[0].raw_score > results[1].raw_score > results[2].raw_score
    flagged = [[a for a in result.advisories if a.code == "misstatements"] for result in results]
    assert list(map(len, flagged)) == [0, 0, 1]
    assert [texts[2][span.start : span.end] + "." for span in flagged[2][0].spans] == list(false)
    assert "Contradicted sentences earned nothing: 2." in results[2].notes
    assert sum(results[2].contributions.values()) == pytest.approx(results[2].raw_score, abs=0.01)

    prompts = [scorer.prompt("light")] * 3 + [None]
    found = scorer.measurer.measure(scorer.analyse([*texts, texts[0]]), prompts)
    use = [each.measurement.values[feature_columns()["faithful_use"]] for each in found]
    assert use[0] > use[1] > use[2] == 0
    assert math.isnan(use[3])
    assert [len(each.ceilings) for each in found] == [0, 2, 2, 0]


@pytest.mark.parametrize(("text", "claimed", "stated"), MISSTATED)
@pytest.mark.parametrize("other", ["", FAITHFUL[6], "Nobody liked it their, it were to cold."])
def test_a_misstatement_never_outscores_the_true_statement(scorer, text, claimed, stated, other):
    texts = (ESSAY.format(each, other) for each in (text.replace(claimed, stated), text))
    true, false = scorer.score([Essay("1", each, "light") for each in texts])
    assert true.raw_score - 0.5 < false.raw_score <= true.raw_score


@pytest.mark.parametrize("true", FAITHFUL[2:4])
def test_nor_does_it_outscore_the_truth_in_other_words_than_the_passages(scorer, true):
    texts = (ESSAY.format(each, "") for each in (true, "She kept the lamp for 13 years."))
    true, false = scorer.score([Essay("1", each, "light") for each in texts])
    assert "Contradicted sentences earned nothing: 1." in false.notes
    assert false.raw_score < true.raw_score


def test_misstating_never_sheds_a_sentences_errors(scorer):
    texts = [
        ESSAY.format(
            f"Agnes resuced {sailors} sailers from a wrek.", f"The towr is {feet} feet tall."
        )
        for sailors, feet in ((44, 140), (14, 40))
    ]
    true, false = scorer.score([Essay("1", text, "light") for text in texts])
    assert false.raw_score <= true.raw_score
    assert len(false.errors) == len(true.errors) > 0


def test_the_essay_that_misstates_its_passage_no_longer_scores_highest(shared):
    scorer = Scorer(prompts=read_prompts(shared / "essays" / "persuade_prompts.json"))
    with (shared / "faults" / "facts" / "venus.csv").open(newline="") as file:
        true, *false = scorer.score(
            [Essay(row["essay_id"], row["text"], row["prompt_id"]) for row in csv.DictReader(file)]
        )
    assert not any(claim.conflict for claim in true.facts.claims)
    for result in false:
        assert result.raw_score < true.raw_score
        assert "misstatements" in [advisory.code for advisory in result.advisories]
