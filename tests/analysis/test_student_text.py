import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.analysis.reading import read_text
from essaymark.analysis.tokenizer import Tokenizer

FIRST = (
    "I don't think that school should start early. My sister said, \"We are tired\", and she's "
    "right, because most of us in America sleep for six hours or less."
)
SECOND = "A later bell would cost the district nothing. It would give every pupil a better morning."
CLEAN = f"Dear Principal,\n\n{FIRST}\n\n{SECOND}"


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer()


def reading(analysis):
    return analysis.words, analysis.tags, analysis.heads, analysis.entities, analysis.paragraphs


def wrapped(width, between):
    return between.join(textwrap.fill(paragraph, width) for paragraph in CLEAN.split("\n\n"))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN.replace("'", "’").replace('"', "“", 1).replace('"', "”"), id="curly"),
        pytest.param(CLEAN.replace("'", "´").replace('"', "¨"), id="accents for quotes"),
        pytest.param(CLEAN.replace("'", "â€™"), id="garbled apostrophes"),
        pytest.param(CLEAN.replace("'", "\x92"), id="control codes for apostrophes"),
        pytest.param(CLEAN.replace(". ", ".").replace(", b", ",b"), id="missing spaces"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n\n", "\r"), id="CR"),
        pytest.param(CLEAN.replace("\n\n", "\n\t"), id="indented"),
        pytest.param(CLEAN.replace(" ", "\xa0").replace(".", ".  "), id="odd spaces"),
        pytest.param(wrapped(40, "\n\n"), id="hard-wrapped"),
        pytest.param(wrapped(60, "\n"), id="hard-wrapped without blank lines"),
        pytest.param(CLEAN.translate(str.maketrans("aeopAI", "аеорАІ")), id="Cyrillic letters"),
        pytest.param(CLEAN.translate(str.maketrans("sM", "ｓ𝐌")), id="wide and bold letters"),
        pytest.param("\ufeff" + "\u200b".join(CLEAN).replace("o", "o\xad"), id="invisible"),
    ],
)
def test_text_as_students_type_it_reads_like_clean_text(analyse, text):
    assert reading(analyse(text)) == reading(analyse(CLEAN))


def test_capitals_are_read_in_ordinary_case(analyse):
    assert reading(analyse(f"{FIRST} {SECOND}".upper())) == reading(analyse(f"{FIRST} {SECOND}"))


def test_acronyms_and_emphasis_keep_their_capitals(tokenizer):
    text = "NASA , ESA , the BBC , CNN , NBC , CBS , ABC are VERY LARGE"
    assert tokenizer.paragraphs(text) == [text.split()]


def test_capitals_run_on_across_a_division_sign(tokenizer):
    text = "SO WE DO SIX ÷ THREE TO GET TWO"
    assert tokenizer.paragraphs(text) == [text.capitalize().split()]
    acronyms = "AB CD EF GH ÷ " * 7000
    assert tokenizer.paragraphs(acronyms) == [acronyms.split()]


def test_a_long_run_without_spaces_is_not_cached(tokenizer):
    before = tokenizer._cached_tokens.cache_info()
    assert tokenizer.tokens(read_text("a-" * 100).text).words
    assert tokenizer._cached_tokens.cache_info() == before


def test_missing_spaces_still_make_sentences(analyse):
    assert len(analyse("School starts early.We are tired.Change it.").sentences) == 3


@pytest.mark.parametrize("word", ["U.S.", "Ph.D.", "e.g.", "3.5", "1,000", "nasa.gov", "10:30"])
def test_inner_marks_that_belong_are_kept(tokenizer, word):
    assert tokenizer.paragraphs(f"See {word} here") == [["See", word, "here"]]


@pytest.mark.parametrize("mask", ["@PERSON1", "Generic_Name", "STUDENT_NAME", "[NAME]"])
def test_a_mask_is_one_name_and_no_word(analyse, mask):
    analysis = analyse(f"I met {mask}'s mother.")
    assert analysis.words == ("I", "met", mask, "'s", "mother", ".")
    assert (analysis.masks, analysis.tags[2], analysis.word_indices) == ({2}, "NNP", (0, 1, 4))


def test_an_emoji_is_one_token_with_its_whole_span(analyse):
    analysis = analyse("We won👩‍👩‍👧 today")
    assert analysis.words == ("We", "won", "👩", "today")
    assert analysis.text[analysis.starts[2] : analysis.ends[2]] == "👩‍👩‍👧"


def test_other_alphabets_and_accents_are_left_alone(tokenizer):
    assert tokenizer.paragraphs("школа cafe\u0301 6½") == [["школа", "café", "6½"]]


def test_offsets_index_the_text_as_submitted(analyse):
    analysis = analyse("\u200bA ﬁ\xadne\r\n\r\nda\u200by")
    spans = [analysis.text[a:b] for a, b in zip(analysis.starts, analysis.ends, strict=True)]
    assert (analysis.words, spans) == (("A", "fine", "day"), ["A", "ﬁ\xadne", "da\u200by"])


def test_a_run_of_punctuation_is_one_token(tokenizer):
    assert tokenizer.paragraphs("No" + "(" * 50_000) == [["No", "(" * 50_000]]


@given(st.text("ab AB.,'\n(@1_-", max_size=150))
def test_counted_words_are_the_analysed_words_and_lose_no_character(tokenizer, text):
    paragraphs = tokenizer.paragraphs(text)
    analysed = tokenizer.tokens(read_text(text, whole=True).text)
    assert paragraphs == [[analysed.words[i] for i in each] for each in analysed.paragraphs]
    kept, written = "".join(map("".join, paragraphs)), "".join(text.split())
    assert kept.lower().replace("-", "") == written.lower().replace("-", "")


@given(
    st.sampled_from(["", "(", '"']),
    st.sampled_from(["dog", "Mr", "etc", "cannot", "well-known", "dog's", "it's", "1998", "10.5"]),
    st.sampled_from(["", ".", ",", ";", ")", '"', ").", '",', '."']),
)
def test_the_shortcut_for_ordinary_words_cuts_where_spacy_does(tokenizer, before, word, after):
    def cuts(tokens):
        return [(token.word, token.form.space_after) for token in tokens]

    chunk = before + word + after
    assert cuts(tokenizer._split_chunk(chunk)) == cuts(tokenizer._split_unusual(chunk))
