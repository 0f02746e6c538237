import json
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.analysis import readable_text
from essaymark.analysis.reading import read_text

FIRST = (
    "Our town needs a second bus line, because the people who live across the river have no way "
    "to reach the clinic or the shops. The council has known about this for many years."
)
LAST = (
    "In 2019 my grandmother waited two hours in the rain, and she is not the only one. I think "
    "that we can afford it, and I hope that the council will vote for it before the winter comes."
)
ESSAY = f"{FIRST}\n\n{LAST}"
MLA = 'Ibarra, Lucia. "Who Rides and Why It Matters." Transit Notes, vol. 4, 2020, pp. 3-9.'
APA = "Novak, P., & Achebe, R. (2017). Rural buses. Harbour Press."


def paragraphs(text):
    return [
        " ".join(line.split()) for line in read_text(text).text.text.split("\n") if line.strip()
    ]


def left_out(text):
    return [(part.reason, text[part.start : part.end]) for part in read_text(text).omissions]


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("<p>One<b>,</b> t<i>w</i>o.</p>\n<p>Three\r\n  four.</p>", "One, two.\n\nThree four."),
        ("One.<br>Two.<BR/><br />Three.", "One.\nTwo.\n\nThree."),
        ("We played tag.<div>I lost.</div>", "We played tag.\nI lost."),
        ("It is <b>very</b> far.\n\nIt is.", "It is very far.\n\nIt is."),
        ("<p>One.<p>Two.<ul><li>a<li>b</ul>", "One.\n\nTwo.\n\na\nb"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a\nb"),
        ("<p>caf&eacute; &#8220;R&amp;D&#x201D; AT&T</p>", "café “R&D” AT&T"),
        ("don&#39;t &amp;quot;go&amp;quot; R&D; &c", 'don\'t "go" R&D; &c'),
        ("&lt;p&gt;One.&lt;/p&gt;&lt;p&gt;Two.&lt;/p&gt;", "One.\n\nTwo."),
        ("<p>The &lt;p&gt; tag and &lt;/p&gt;.</p>", "The <p> tag and </p>."),
        ("<p>In HTML, write &amp;lt; for it.</p>", "In HTML, write &lt; for it."),
        ("<p>If x<y and z<3, [NAME] and <NAME> win.</p>", "If x<y and z<3, [NAME] and <NAME> win."),
        ("<p>a <!-- unclosed b</p>", "a <!-- unclosed b"),
        ("<p>a<!-- b --><script>c</script><style>d{}</style><img alt='e > f'></p>", "a"),
        ("\ufeff<!DOCTYPE html><title>x</title><pre>a\n b</pre>", "a\n b"),
        ("<p><span style='mso-list:Ignore'>·<span>&nbsp;</span></span>Item</p>", "Item"),
        ("<p style='color:white'>All of it.</p>", "All of it."),
        ("<p>a <span style='color:#fff;background:navy'>b</span></p>", "a b"),
        ("<p>a <span style='font-size:0'><b style='font-size:12pt'>b</b></span></p>", "a b"),
        ("One.<br>Two.\n\nThree.", "One.\nTwo.\n\nThree."),
        ("<![CDATA[One.<br>Two.]]>", "One.\nTwo."),
        ("<p><br></p><p> </p>", ""),
        (
            '{"parts": [{"text": "a \\"b\\"\\n\\u00e9\\ud83d\\ude00"}, {"text": "c"}]}',
            'a "b"\né😀\n\nc',
        ),
        ('{"text": "half \\ud83d and \\u0000"}', "half  and "),
        ("{'parts': [{'text': u'it\\'s \\xe9'}]}", "it's é"),
        ('{"ops": [{"insert": "a "}, {"insert": "b", "attributes": {"c": "d"}}]}', "a b"),
        ('{"blocks": [{"key": "k", "text": "a"}, {"key": "l", "text": "b"}]}', "a\n\nb"),
        ('{"q1": "one two three four five six", "id": "7"}', "one two three four five six"),
        ('"One two three.\\nFour five six seven."', "One two three.\nFour five six seven."),
        ('{"parts": [{"text": ""}]}', ""),
        ('{"parts": []}', ""),
        (json.dumps({"answer": json.dumps({"parts": [{"text": "One.\nTwo."}]})}), "One.\nTwo."),
        ("One._x000D_\nTwo.", "One.\nTwo."),
        ("One.</br></br>Two.&nbsp Three.", "One.\n\nTwo.\xa0 Three."),
        ("<span style='display:block'>a</span>b <p style='display:inline'>c</p>", "a\nb c"),
        ("<p>a<span class='screenreader-only'>A link.</span><video>No video.</video></p>", "a"),
        ("<p>a,<a href='#_ftn1'>[1]</a> b</p><p data-f-id='pbf'>Powered by an editor</p>", "a, b"),
        ("<style>b {background: navy; color: white}</style><p>a <b>b</b></p>", "a b"),
        ("<p>a <b style='color:white;background:url(night.png)'>b</b></p>", "a b"),
        (
            "<?xml version='1.0'?><a>&lt;p&gt;One.&lt;/p&gt;&lt;p&gt;Two.&lt;/p&gt;</a>",
            "One.\n\nTwo.",
        ),
        (r"It\'s one.\r\n\r\nTwo\\three.", "It's one.\r\n\r\nTwo\\three."),
        (r"\u003cp\u003eOne.\u003c/p\u003e\n\u003cp\u003eTwo.\u003c/p\u003e", "One.\n\nTwo."),
        ('"<p>One two three four five six.</p>"', "One two three four five six."),
        ("{u'parts': [{u'text': u'One.'}]}", "One."),
        ('{"type": "doc", "content": [{"type": "paragraph"}]}', ""),
        ('{"question": {"text": "Should the town run another bus?"}, "answer": ""}', ""),
        (
            '[{"children": [{"text": "a "}, {"type": "link", "children": [{"text": "b"}]}, '
            '{"text": " c"}]}, {"children": [{"text": "d"}, {"type": "linebreak"}, '
            '{"text": "e"}]}]',
            "a b c\n\nd\n\ne",
        ),
    ],
)
def test_markup_is_read_as_its_writer_saw_it(markup, seen):
    assert readable_text(markup) == seen


@pytest.mark.parametrize(
    "text",
    [
        "If a < b and c > d, then a<b and c>d. I <3 this, <honestly>.",
        "The <p> tag starts a paragraph, and </p> ends it. Use <br> for a break.",
        "In HTML you write <p>Hello</p> to greet, and <b>this</b> for bold.",
        "<p> is the tag that I like best, since </p> closes it.",
        'We learnt the "<div>" element.\n\n<div>Example</div>',
        "I forgot the <br> and my page broke.",
        "<style>" + "i b {top: 0}" * 2000 + "</style>" + "<i>" * 5000 + "Too much work to lay out.",
        "In HTML, write &amp; for an ampersand.",
        "I left out </p> and my page broke.",
        r'I typed print("Hello.\n") and saved it in C:\new\tests.',
        '"Go," she said. "Now."',
        '"All of this is one quotation."',
        "[1] is my source. {Braces} too.",
        '{"text": "cut short',
        "[" * 5000 + '"a"' + "]" * 5000,
    ],
    ids=lambda text: text[:30],
)
def test_text_that_only_looks_like_markup_stays_as_written(text):
    assert readable_text(text) == text


@pytest.mark.parametrize(
    "hiding",
    [
        "<span hidden>{}</span>",
        "<del>{}</del>",
        "<span style='DISPLAY: None'>{}</span>",
        "<span style='visibility:hidden'>{}</span>",
        "<span style='opacity:0'>{}</span>",
        "<span style='font-size:1px'>{}</span>",
        "<span style='color:rgb(255, 255, 255)'>{}</span>",
        "<font color=white>{}</font>",
        "<span style='color:hsl(0, 0%, 100%)'>{}</span>",
        "<span style='background:white'><b style='color:#FFF'>{}</b></span>",
        "<span style='color:black;background-color:#000'>{}</span>",
        "<span style='position:absolute;clip:rect(0, 0, 0, 0)'>{}</span>",
        "<span style='position:absolute;left:-9999px'>{}</span>",
        "<span style='mso-hide:all'>{}</span>",
        "<style>p > .x {{display:none}}</style><span class=x><b>{}</b></span>",
    ],
)
def test_hidden_text_is_left_out_and_accounted_for(hiding):
    text = f"<p>One {hiding.format('unseen words')} two.</p>"
    assert paragraphs(text) == ["One two."]
    assert left_out(text) == [("hidden", "unseen words")]
    assert readable_text(text, hidden=True).endswith("[Hidden in the markup: unseen words]")


@pytest.mark.parametrize(
    "wrapper",
    [
        '{"question": "Q", "answer": "A"}',
        '{"text": "Q", "response": "A"}',
        '{"prompt": "Q", "writing": "A"}',
        '{"question": {"text": "Q"}, "answer": {"text": "A"}}',
        '{"questions": [{"text": "Q", "answer": "A"}]}',
    ],
)
def test_other_prose_in_a_wrapper_is_accounted_for(wrapper):
    text = wrapper.replace("A", FIRST).replace("Q", "Should the town run another bus?")
    assert paragraphs(text) == [FIRST]
    assert left_out(text) == [("wrapper", "Should the town run another bus?")]


@pytest.mark.parametrize(
    ("broken", "whole"),
    [
        ("ob-\nvious", "obvious"),
        ("be-\r\r\ncause", "because"),
        ("diffi\xad\ncult", "difficult"),
        ("neces-\nsery", "necessery"),
        ("well-\nknown", "well-known"),
        ("Anglo-\nSaxon", "Anglo-Saxon"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("so—\nor", "so—or"),
    ],
)
def test_a_word_broken_at_the_end_of_a_line_is_whole(broken, whole):
    text = (
        "The people who live across the river have a\nproblem that the council calls a very {} one."
    )
    assert paragraphs(text.format(broken)) == [text.replace("\n", " ").format(whole)]


def test_double_spacing_is_seen_among_many_short_paragraphs():
    written = ["Dear council,", "Please listen.", FIRST, "It is far.", "It is cold.", "We walk."]
    written += ["We wait.", "We are late.", "We are tired.", LAST, "Thank you.", "Kim"]
    lines = [line for each in written for line in textwrap.wrap(each, 72)]
    assert paragraphs("\n\n".join(lines)) == written


@pytest.mark.parametrize("margin", ["", "   "])
@pytest.mark.parametrize("width", range(40, 80, 3))
def test_an_indent_alone_divides_wrapped_paragraphs(margin, width):
    lines = [line for each in (FIRST, LAST) for line in textwrap.wrap(f"    {each}", width)]
    assert paragraphs("\n".join(margin + line for line in lines)) == [FIRST, LAST]


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\r\n", "\n\n\n"])
def test_short_lines_that_are_not_wrapped_stay_paragraphs(gap):
    lines = ["Dear members of the town council,", FIRST, "Reason one-", LAST, "Yours truly", "Kim"]
    assert paragraphs(gap.join(lines)) == lines


@pytest.mark.parametrize(
    ("above", "reason"),
    [
        ("Pat Doe\nMr. Ruiz\nHistory 9\n3 May 2026", "header"),
        ("Pat Doe\tPeriod 3", "header"),
        ("Pat Doe\nEnglish\nDr. Ana Ruiz", "header"),
        ("name: pat doe    date: 5/3/26", "header"),
        ("pat doe\n5/3/26", "header"),
        ("Pat D.\nMr. Ruiz", "header"),
        ("Pat Doe\nCandidate number 4417", "header"),
        ("Topic: Should we run another bus?", "title"),
        ("Xiomara Okonkwo", "header"),
        ("By Pat Doe", "header"),
        ("STUDENT_NAME", "header"),
        ("A Second Bus Line", "title"),
        ("Should Our Town Run Another Bus?", "title"),
        ("A SECOND BUS LINE", "title"),
        ('"Across the River: A Case for Buses"', "title"),
        ("Why our town needs a second bus line", "title"),
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_header_or_title_is_left_out(above, reason, gap):
    text = above + gap + ESSAY
    assert (paragraphs(text), left_out(text)) == ([FIRST, LAST], [(reason, above)])


def test_a_heading_is_a_title_however_it_is_worded():
    text = f"<h1>Essay 2: <i>we need a bus.</i></h1><p>Kim Lee, 3 May</p><p>{FIRST}</p>"
    assert paragraphs(text) == [FIRST]
    assert [reason for reason, _ in left_out(text)] == ["title", "header"]


@pytest.mark.parametrize(
    "first",
    [
        "Dear Mayor Osei",
        "Mr. Osei,",
        "Have you ever missed a bus?",
        "Buses matter.",
        "Plan B.",
        "Yes!",
        "I think we need a second bus line",
        "On 3 May 2026 the last bus broke down.",
        "Grade: that is all that they care about.",
        "A wise woman once said,",
        "Apples\nPears\nPlums\nFigs",
    ],
)
def test_a_real_first_paragraph_is_kept(first):
    assert left_out(f"{first}\n\n{ESSAY}") == []


@pytest.mark.parametrize(
    "text",
    [
        "More Buses",
        "March 3, 1845",
        "More Buses\nWe need them.",
        textwrap.fill(
            f"Our last bus left the depot for ever on\nMarch 3, 2020. {ESSAY}".upper(), 40
        ),
        f"Our last bus left the depot for ever in\nMarch 2020.\n\n{textwrap.fill(FIRST, 40)}",
        f"buses are good for everyone\n\n{FIRST[:-1]}\n\n{LAST[:-1]}",
        "Our town needs a second bus line because\nI and my friends cannot get to school in time\n"
        "when it rains, and nobody on the council\nseems to care about any of us at all.",
    ],
)
def test_a_short_or_unpunctuated_answer_loses_nothing(text):
    assert left_out(text) == []


@pytest.mark.parametrize(
    "references",
    [
        f"Works Cited\n\n{MLA}\n\n{APA}",
        f"REFERENCES:\n1. {APA}\n2. Wikipedia",
        "Bibliography\nMy history textbook",
        f"Literature Cited\n{APA}",
        "Notes\n1. Lucia Ibarra, Who Rides (Leeds: Quay, 2020), 14.\n2. Ibid., 15.",
        "Sources: https://example.org/buses",
        "Sources\n- www.example.org\n- The Town Crier",
        f"{MLA}\n{APA}",
        f"Works Cited {MLA} {APA}",
        "Sources\nWikipedia\nA talk with my aunt",
        "References\nNovak P, Osei K. Buses are what we make of them. Transit. 2019;12:44-61.",
        "Bibliography\nNovak P (2019) The bus and how it helps those who need it. Leeds: Quay.",
        'Ibarra, Lucia, and Tom Ek. "Who Rides." Transit Notes, 2020.',
        "References\nNovak, P. (2017). The buses that we have and the buses\n    that we need in a "
        "town like ours. Harbour Press, New\n    York.",
    ],
)
def test_a_list_of_references_is_left_out(references):
    text = f"{ESSAY}\n\n{references}"
    assert (paragraphs(text), left_out(text)) == ([FIRST, LAST], [("references", references)])


@pytest.mark.parametrize(
    "last",
    [
        f"Sources\n\n{LAST}",
        f"References\n\n{LAST}",
        "Sources: they all agree that we need it.",
        "Finally, Mayor Osei. He promised it to us in 2019, and we have not forgotten that.",
        "Novak (2017) found that it is cheap, so we should do it.",
        "References\n\nIn 2019 the town bought three new buses, giving residents a way to work.",
        "Sincerely,\nPat Doe",
        "Resources\nThe town needs money, drivers and time.",
        "Finally, Mayor. Please think again in 2027.",
    ],
)
def test_a_real_last_paragraph_is_kept(last):
    assert left_out(f"{FIRST}\n\n{last}") == []


def test_prose_after_the_references_counts_and_a_word_count_does_not():
    text = f"{FIRST}\n\nWorks Cited\n\n{MLA}\n\n{LAST}\n\nWord count: 74"
    assert paragraphs(text) == [FIRST, LAST]
    assert [reason for reason, _ in left_out(text)] == ["references", "header"]


@pytest.mark.parametrize("mark", ["¹", "⁴²", "[3]", "[1, 2][5]", "<sup>12</sup>"])
def test_the_mark_of_a_note_hides_no_word(mark):
    text = f"<p>It is far.{mark} We walk,{mark} over 2 km², says one [4].</p>"
    assert paragraphs(text) == ["It is far. We walk, over 2 km², says one [4]."]


def test_a_prompt_keeps_its_title():
    assert read_text(f"<h1>Buses</h1><p>{FIRST}</p>", whole=True).text.text == f"Buses\n\n{FIRST}"


PIECES = st.sampled_from(
    [
        *("<p>", "</p>", "<br>", "<b hidden>", "</b>", "<table>", "<td>", "<style>", "</style>"),
        *("<h1>", "<svg>", "<!--", "-->", "<", "&amp;", "&#0;", "&#xd800;", "&lt;", "\ufeff"),
        *('{"text": "', '"}', "\\n", "\r", "\n", " ", "Works Cited", "Name: A", "ob-", "vious"),
        *(APA, FIRST, "A Title", "😀", "12 words"),
    ]
)


@given(st.lists(PIECES, max_size=14).map("".join))
def test_any_text_is_read_with_offsets_in_order(text):
    (body, starts, ends), omissions = read_text(text)
    assert len(body) == len(starts) == len(ends)
    assert (list(starts), list(ends)) == (sorted(starts), sorted(ends))
    assert all(0 <= start < end <= len(text) for start, end in zip(starts, ends, strict=True))
    assert all(0 <= part.start < part.end <= len(text) for part in omissions)
    assert not re.search("[\0\ud800-\udfff]", readable_text(text))
