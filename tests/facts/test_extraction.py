import pytest

from essaymark.facts.extraction.articles import article_rows, life_span, without_asides
from essaymark.facts.extraction.whole import extract


@pytest.fixture
def extractions(analyse):
    return lambda text: {
        (e.arg1, e.predicate, e.arg2): e.confidence for e in extract(analyse(text))
    }


@pytest.fixture
def rows(analyse):
    def of(title, text):
        found = article_rows(title, text, [analyse(without_asides(text))])
        return {" | ".join(row[:3]) for row in found}

    return of


@pytest.mark.parametrize(
    ("text", "triple"),
    [
        ("Bell invented the telephone.", ("Bell", "invented", "the telephone")),
        ("The telephone was invented by Bell.", ("The telephone", "was invented by", "Bell")),
        ("The Titanic sank in 1912.", ("The Titanic", "sank in", "1912")),
        ("Ulm is a small city.", ("Ulm", "is", "a small city")),
        ("In 1895 Einstein moved to Italy.", ("Einstein", "moved to", "Italy In 1895")),
        ("Curie, a chemist, won.", ("Curie", "is", "a chemist")),
        ("We admire Kidman's talent.", ("Kidman", "has", "talent")),
        ("We met Fleming, who discovered penicillin.", ("Fleming", "discovered", "penicillin")),
        ("We read a play written by Marlowe.", ("a play", "is written by", "Marlowe")),
        ("Curie discovered radium and polonium.", ("Curie", "discovered", "polonium")),
        ("Curie left Poland and taught in Paris.", ("Curie", "taught in", "Paris")),
        ("Einstein did not build the bomb.", ("Einstein", "did not build", "the bomb")),
        ("Homer may have written the poem.", ("Homer", "may have written", "the poem")),
    ],
)
def test_each_construction_gives_its_triple(extractions, text, triple):
    assert triple in extractions(text)


def test_a_supposition_has_less_confidence_than_a_statement(extractions):
    triple = ("Bacon", "wrote", "the plays")
    stated, supposed = "Bacon wrote the plays.", "If Bacon wrote the plays, we are wrong."
    assert extractions(supposed)[triple] < extractions(stated)[triple]


def test_pronouns_and_short_names_resolve_to_the_title(rows):
    assert rows(
        "Marie Curie",
        "Marie Salomea Curie (7 November 1867 – 4 July 1934) was a chemist who studied "
        "radioactivity. She discovered radium. Curie died in France.",
    ) == {
        "Marie Curie | is also called | Marie Salomea Curie",
        "Marie Curie | was born on | 7 November 1867",
        "Marie Curie | died on | 4 July 1934",
        "Marie Curie | was | chemist",
        "Marie Curie | studied | radioactivity",
        "Marie Curie | discovered | radium",
        "Marie Curie | died in | France",
    }


def test_a_things_pronoun_and_kind_resolve_to_the_title(rows):
    text = "Emma is a novel by Jane Austen. It was published in 1815. The book is set in Surrey."
    assert rows("Emma (novel)", text) >= {
        "Emma | is novel by | Jane Austen",
        "Emma | was published in | 1815",
        "Emma | is set in | Surrey",
    }


@pytest.mark.parametrize("other", ["Hermann Weber", "His father"])
def test_a_pronoun_after_somebody_else_is_not_the_titles(rows, other):
    text = f"Karl Brandt was a painter. He left home. {other} stayed. He was born in Bremen."
    assert "Karl Brandt | was born in | Bremen" not in rows("Karl Brandt", text)


def test_rows_keep_negation_and_modality_and_leave_out_what_is_not_asserted(rows):
    assert rows(
        "",
        "Einstein has never visited Peru. Homer may have written the Iliad. "
        "Some believe that Bacon wrote Hamlet. Did Columbus reach India?",
    ) == {"Einstein | never visited | Peru", "Homer | may have written | Iliad"}


@pytest.mark.parametrize(
    ("opening", "dates"),
    [
        (
            "Ada (née Byron; 10 December 1815 – 27 November 1852) was",
            "10 December 1815|27 November 1852",
        ),
        ("Plato (c. 428 – 348 BC) was", "428 BC|348 BC"),
        ("Maya Lin (born October 5, 1959) is", "October 5, 1959|"),
        ("A pupa (Latin for doll) is", "|"),
    ],
)
def test_an_opening_aside_gives_the_dates_of_a_life(opening, dates):
    assert "|".join(date or "" for date in life_span(opening)) == dates
