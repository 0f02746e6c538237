import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.measure.errors import CODES, find_errors

WRONG = [
    ("We need a new [libary] in our town.", "spelling"),
    ("[Becuase] it rained, we stayed at home.", "spelling"),
    ("They helped [eachother] with the work.", "spelling"),
    ("[Encourgement] helps a child.", "spelling"),
    ("The [Goverment] met twice.", "spelling"),
    ("We left in [Febuary] for good.", "spelling"),
    ("It was [DEFINATELY] wrong.", "spelling"),
    ("It is [nessasary] to sleep.", "spelling"),
    ("[Peaple] like to talk.", "spelling"),
    ("We think that many [Peaple] like to talk.", "spelling"),
    ("It helps the [Studints] to learn.", "spelling"),
    ("I go to [skool] by bus.", "spelling"),
    ("We have had [enuff] of it.", "spelling"),
    ("It was [unbeleivably] cold.", "spelling"),
    ("They did not [anderstand] the rule.", "spelling"),
    ('"I [realy] want to go," said Amara.', "spelling"),
    ('We walked home. "We [was] tired."', "agreement"),
    ("The books that I bought [is] new.", "agreement"),
    ("My sister [work] in a bank.", "agreement"),
    ("John [have] a car.", "agreement"),
    ("I know that he [have] a car.", "agreement"),
    ('It was a "short" wait for [a] "easy" test.', "article"),
    ("It was [a] 11-hour flight.", "article"),
    ("It is [an] 20-page book.", "article"),
    ("It is the number [i] want.", "capital"),
    ("He [have] a dog and a cat.", "agreement"),
    ("She [go] to school every day.", "agreement"),
    ("The students [is] late again.", "agreement"),
    ("They [was] happy to see us.", "agreement"),
    ("He [do]n't like the new rule.", "agreement"),
    ("History [show] that people can change.", "agreement"),
    ("The price of cars [are] too high.", "agreement"),
    ("There [is] many reasons to stay.", "agreement"),
    ("I like [this books] very much.", "agreement"),
    ("We should have [went] to the park.", "verb_form"),
    ("She can [goes] home now.", "verb_form"),
    ("He did not [went] to school.", "verb_form"),
    ("We are [suppose] to stay inside.", "verb_form"),
    ("I am [agree] with this idea.", "verb_form"),
    ("She ate [a] apple for lunch.", "article"),
    ("He goes to [an] university in the city.", "article"),
    ("I think it is [good idea] to walk.", "article"),
    ("[Their] are many reasons to walk.", "confused_word"),
    ("Students lose [there] books all the time.", "confused_word"),
    ("A bike is better [then] a car.", "confused_word"),
    ("You might [loose] your keys.", "confused_word"),
    ("I want to go to [collage] next year.", "confused_word"),
    ("We [should of] left earlier.", "confused_word"),
    ("We stayed in. [Because it was raining.]", "fragment"),
    ("I play sports. [Such as tennis and football.]", "fragment"),
    ("I went to the [store, it] was closed for the day.", "run_on"),
    ("The bus was late. [we] had to walk.", "capital"),
    ("Then [i] went home.", "capital"),
    ("We met on [monday] after school.", "capital"),
    ("We bought eggs[,]milk and bread.", "punctuation"),
    ("[However] we stayed at home.", "punctuation"),
    ("I [dont] like it.", "apostrophe"),
    ("Walking is [more better] for you.", "comparison"),
    ("We didn't see [nothing] there.", "double_negative"),
    ("[Me] and my friend went to town.", "pronoun"),
    ("They gave us good [advices].", "word_form"),
    ("It helps [alot].", "compound"),
    ("We went to [the the] park.", "doubled_word"),
]

RIGHT = [
    "The colour of the neighbour's programme is the color of the neighbor's program.",
    "Mr. Okonkwo met Dr. Szymborska in Ouagadougou at 5 p.m. and they talked.",
    "@PERSON1 and @CAPS2 have a @NUM1 in @LOCATION1, and Generic_Name is an @CAPS3.",
    "An honest man waited an hour for a European union with an MBA and a one-way ticket.",
    "If it were true, the team are right, and a lot of people have said so.",
    "She insisted that he be there, and using phones is not allowed.",
    "What he does is wait. He had had enough, and I knew that that was true.",
    "It is late, she said. Their dog is over there, and they're losing its lead.",
    "Because it was raining, we stayed in. Sit down. Why not?",
    "The U.S. economy grew by 3.5 percent, e.g. in farming; see www.example.org for more.",
    "Neither the teacher nor the students were ready, and a few people take advantage of it.",
    "We met Tendai, Marek and Sanaa, and then Perrin showed us the FACS manual.",
    "THE BUS WAS LATE, SO WE HAD TO WALK ALL THE WAY HOME.",
    "The law demands that the owner pay the fine. It is vital that a child get enough sleep.",
    "The nurse proposed she wait outside. Suppose the plan were approved. God bless you.",
    "Huck says, \"I ain't got no money, and I warn't gwyne to steal none.\"",
    'The sign read "No dogs alowed" in red. He called it "beutiful [sic]" twice.',
    'My aunt always says, "Más vale tarde que nunca," and she is right.',
    "Let a equal five and let i be the index. For each i in the list, x is positive.",
    "The sum runs from i = 1 to ten. We call sqrt(x) twice. Row i contains ones.",
    "Open budgit.xlsx, fotos.jpeg and main.py now. The chart is in sals.png today.",
    "Hoping to hear from you soon. With best wishes for the new year. Thanking you in advance.",
    "We had a braai, took the matatu and ate jollof, suya and pakoras. The tradie had brekkie.",
    "Chidi went home. Tendai likes music. Shara, Lerato and Farhana met Mr. Pressey at Brattle.",
    "It was an 18th birthday, a 1,000-mile trip, an 1800s novel and an 8 out of ten.",
]


@pytest.mark.parametrize(("marked", "code"), WRONG)
def test_an_error_is_marked_where_it_stands(analyse, marked, code):
    text = marked.replace("[", "").replace("]", "")
    found = [(error.code, error.start, error.end) for error in find_errors(analyse(text))]
    assert found == [(code, marked.index("["), marked.index("]") - 1)]


@pytest.mark.parametrize("text", RIGHT)
def test_right_english_raises_no_alarm(analyse, text):
    assert find_errors(analyse(text)) == ()


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("I think that some people don't want to smile becuase they don't like to.", {"spelling"}),
        ("Encourging words help.", {"spelling"}),
        ("We all went to see the mona lisa last year.", {"capital"}),
    ],
)
def test_one_slip_is_not_taken_for_another(analyse, text, codes):
    assert {error.code for error in find_errors(analyse(text))} == codes


def test_a_participle_that_may_be_wrong_is_not_advised(analyse):
    errors = find_errors(analyse("She has bore the cost for years."))
    assert not any("born" in error.message for error in errors)


def test_a_missing_space_is_not_a_misspelling(analyse):
    errors = find_errors(analyse("School starts early.We are tired.Change it."))
    assert [error.code for error in errors] == ["punctuation", "punctuation"]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("We will recieve it soon.", "receive"),
        ("Both political paries want it.", "parties"),
        ("The two sides agee on this.", "agree"),
        ("It does not make sence to me.", "sense"),
        ("We can achive our goals.", "achieve"),
        ("She studies sikology at night.", "psychology"),
        ("She dosent care.", "doesn't"),
        ("Beleive me.", "Believe"),
    ],
)
def test_a_misspelling_names_the_word_that_fits_its_sentence(analyse, text, meant):
    (error,) = find_errors(analyse(text))
    assert error.message == f'Misspelt: perhaps "{meant}".'


def test_quotation_marks_cannot_hide_an_essays_errors(analyse):
    sentence = "We was late for the bus on that cold and rainy day in the middle of the winter."
    errors = find_errors(analyse(f'He said, "{sentence}" ' * 20))
    assert 13 <= len(errors) < 20


@given(st.lists(st.sampled_from(" ".join(text for text, _ in WRONG).split() + list("\n.,\"'"))))
def test_errors_are_ordered_spans_of_the_text(analyser, pieces):
    text = " ".join(pieces)
    errors = find_errors(analyser.analyse([text])[0])
    assert [error.start for error in errors] == sorted(error.start for error in errors)
    assert all(0 <= e.start < e.end <= len(text) and CODES[e.code] == e.group for e in errors)
