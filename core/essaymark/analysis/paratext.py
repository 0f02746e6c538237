"""What stands round an essay and is no part of it: a header, a title and a list of references.

The rules prefer counting a title to losing a sentence.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from essaymark.analysis.characters import MappedText, Omission
from essaymark.analysis.layout import LINE, runs_on
from essaymark.analysis.lexicon import STOP_WORDS, frequency, is_name
from essaymark.analysis.tokens import MASK

MOST_HEADER_LINES = 12
LONGEST_HEADER_LINE = 160
MOST_FIELD_WORDS = 14
MOST_NAME_WORDS = 4
MOST_TITLE_WORDS = 20
MOST_PLAIN_TITLE_WORDS = 12
"""A longer line in ordinary case is likelier to be a sentence that lacks its stop."""
MOST_TITLE_LINES = 2
FEWEST_BODY_WORDS = 20
"""Above less text than this, a line with no stop is as likely to be the answer itself."""
MOST_HEADINGS_TRIED = 4
FEWEST_PROSE_WORDS = 4
MOST_WORDS_WITHIN_LIST = 20
"""Shorter prose between two references is the wrapped end of the first."""
MOST_ENTRY_WORDS = 60
LOWER_CASE_SHARE = 0.65
PROSE_SHARE = 0.2
"""Of a reference's words, fewer than this are pronouns and auxiliary verbs, even with its title."""

_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,3}(?:ary|ber)|ch|il|e|y|ust|t)?"
)
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_LABEL = re.compile(
    r"""(?ix) (?: (?:student|candidate|full|first|last|teacher|course|class|due)(?:'s)?\ )?
    (?: name | student | candidate | author | id | number | no\.? | date | class | course | module
      | section | period | block | hour | grade | year | teacher | instructor | professor | tutor
      | school | subject | assignment | e-?mail | to | from | re
      | submitted\ (?:by|to|on) ) \s* [:\#]"""
)
_FIELD = re.compile(
    rf"""(?ix) \b (?: \d{{1,4}} [/.-] \d{{1,2}} [/.-] \d{{2,4}}
    | {_MONTH}\.?,?\ (?:{_DAY}(?:,?\ \d{{4}})?|\d{{4}})
    | {_DAY}\ (?:of\ )?{_MONTH}\.?(?:,?\ \d{{4}})?
    | (?:period|per\.|block|hour|grade|year|class|section|room|fall|spring)\ ?\#?\d{{1,4}}[a-z]?
    | \d{{1,2}}(?:st|nd|rd|th)\ (?:period|block|hour|grade)
    | (?:candidate|cent(?:re|er)|student|exam|roll|seat)\ (?:number|no\.?|id)\ [a-z]?\d{{1,12}}
    | (?:english|ela|history|writing|composition|(?-i:[A-Z]{{2,4}}))[ -]?\d{{1,4}}[a-z]?
    | [\w.+-]{{1,64}}@\w+\.[\w.]+ | \d{{5,12}} ) \b"""
)
_TEACHER = re.compile(
    r"(?:Mrs?|Ms|Miss|Mx|Dr|Prof|Professor)(?:\.? |\.)(?:[A-Z][\w'.-]* ){0,2}[A-Z][\w'-]+"
)
_WITH_INITIAL = re.compile(r"[A-Z]\w+ [A-Z]\.")
_MASKED_NAME = re.compile(rf"(?:(?:{MASK})[ .]*)+")
_WORD_COUNT = re.compile(
    r"(?i)[(\[]?(?:(?:total )?(?:word count|words) ?[:=-]? ?[\d,]+(?: words)?|[\d,]+ words)[)\].]*"
)
_GREETING = re.compile(
    r"(?i)\W*(?:de+a*re?|daer|hi(?!-)|hello|hey|greetings|good (?:morning|afternoon|evening|day)"
    r"|respected|to whom|to (?:the |my |our )?(?:\w+ )?(?:princ\w+|senat\w+|editor|sir))\b"
)
_ADDRESSEE = re.compile(
    r"(?i)(?:\w+\.? ){0,2}(?:princip(?:al|le)|senator|sir|madam|teacher_name)(?: \w+)?\W*"
)
_OPENS_SENTENCE = re.compile(
    r"(?i)(?:i|i'?m|yes|no|well|so|ok|okay|in my|my (?:name|opinion)|first(?:ly)?|today|there"
    r"|it|it'?s|this|we|you|they|he|she|if|when|imagine|have you|do you|did you)\b"
)
_FINITE = re.compile(
    r"(?i)\b(?:is|are|was|were|has|have|had|should|would|could|can|will|must|do|does|did)(?:n'?t)?\b"
)
_SPEECH = re.compile(r'^"|,')
_ASKS = re.compile(r"(?i)\W*(?:why|how|what|should|is|are|can|do|does)\b")
_OPEN_END = re.compile(
    r"(?i)(?:[,;:-]|\b(?:an?|the|of|and|or|but|because|if|that|by|said|says)|[ ,][\"']+)$"
)
_RULE = re.compile(r"[-=_*~ ]{5,}")
_STOP = re.compile(r"""[.!?]["')\]]*$""")
_INNER_STOP = re.compile(r"""[a-z]{4}[.!?]["')]? +\w""")
_WORD = re.compile(r"[^\W\d_][\w']*")
_MINOR_WORDS = STOP_WORDS | {"vs", "v", "de", "van", "von", "bin", "al", "da", "la", "del"}

_LIST_HEADING = re.compile(
    r"(?i)[\W\d]{0,4}(?:(?:works?|literature) (?:[cs]ited|consulted)(?: page)?"
    r"|(?:annotated |references (?:and|&) )?bibliography(?: (?:and|&) references)?"
    r"|(?:list of )?references?(?: list| page| cited)?|(?P<unsure>(?:my )?(?:re)?sources?"
    r"(?: cited| used)?|(?:web)?sites used|further reading|citations?|(?:foot|end)?notes))"
    r"(?:[\s.*_]*$|\s*:[\s*_]*|(?<=cited)\s+(?-i:(?=[A-Z]\w+, [A-Z])))"
)
_ADDRESS = r"https?://|www\.|\bdoi\b|\w\.(?:com|org|edu|gov|net)\b"
_DETAIL = re.compile(
    rf"{_ADDRESS}|\b(?:1[5-9]|20)\d\d[a-z]?\b|\b(?:pp?|vol|n\.d|eds?)\.|\b(?:Web|Print)\."
)
_NUMBER = r"(?:\[\d{1,3}\]\s*|\d{1,3}[.)]\s+|[-*•]\s+)?"
_SURNAME = r"[^\W\d_a-z][\w'-]+(?:\s[^\W\d_a-z][\w'-]+)?"
_ADVERB = "(?:Finally|Lastly|However|Therefore|Overall|Also|Yes|No|Well|Please|Today|Sincerely)"
_ENTRY = re.compile(
    rf"""(?x) (?!{_ADVERB},) {_NUMBER} (?: (?:https?://|www\.)\S+$
    | {_SURNAME},\ [A-Z]\.(?:[ -]?[A-Z]\.)* (?:,|\ &|\ and\ |\ et\ al|\ ?\(?\d{{4}}|\ \(n\.d|\ ")
    | {_SURNAME},\ [A-Z][\w'-]+(?:\ [A-Z]\w*)? (?:\.\ ["A-Z]|,\ (?:et\ al\.|and\ {_SURNAME}\.))
    | [A-Z][\w' .&-]{{2,60}}\ \((?:\d{{4}}[a-z]?(?:,\ [\w ]+)?|n\.d\.)\)\.\ \S )
    | \[\d{{1,3}}\]\ [A-Z]"""
)
_DATED_ENTRY = re.compile(
    rf"""(?x) {_NUMBER} (?: [A-Z][\w' ,.&-]{{2,120}}\ \((?:\d{{4}}[\w, ]*|n\.d\.)\)[.,]?\ ["'A-Z]
    | {_SURNAME}\ [A-Z]{{1,2}}[,.]\ [A-Z] )"""
)
_QUOTED = re.compile(r'"[^"]{1,200}"')
_PROSE_WORD = re.compile(
    r"\b(?:I|[Ww]e|[Yy]ou|[Tt]hey|[Hh]e|[Ss]he|[Ii]t|[Tt]his|[Tt]hese|that|my|me|our|your|their|is"
    r"|are|was|were|be|been|has|have|had|do|does|did|not|should|would|could|can|will|must|because"
    r"|but|so|if|when|which|who)\b"
)

_CITATION = re.compile(
    r"""(?x) \( (?= [^()]{0,120} \) ) (?:
        \s* (?i: (?:see|cf\.|e\.g\.,?|qtd\.\ in|as\ cited\ in|from|in) \s )?
        (?: (?i: ibid | op\.\ cit | (?:source|article|passage|para?|paragraph|page|line|pp?|pg)s?
                 [\s.\#:]* (?:\d|@NUM) | ¶ )
          | (?:\d{1,4}[a-z]?|@NUM\d+) (?: [,:\s–-]+ (?:pp?\.\s?)? \d{1,4} )* \s* (?=\))
          | (?:(?:de|van|von|al)[ -])? [^\W\d_a-z] [\w'.-]* ,?
            (?: \s (?: [^\W\d_a-z][\w'.-]* | & | and | of | the | for | et\ al\.? ) ,? ){0,8}
            \s* (?: \d | n\.d\. | pp?\. | para | @NUM | (?<=al\.)(?=\)) )
          | " [A-Z] [^()"]{1,60} " (?=[\s\d,]*\)) )
        [^()]* \) )
    | \[ \d{1,3} (?: [,–-]\ ?\d{1,3} )* \] | \bet\ al\b\.?"""
)
_NOTE_MARK = re.compile(r"[⁰¹²³⁴-⁹]+|\[\d{1,3}(?:(?:[,–-] ?|\]\[)\d{1,3})*\]")
_BEFORE_NOTE_MARK = re.compile(r"""[^\W\d][.,;:!?"”]{1,2}$""")


class _Paratext(NamedTuple):
    reason: str
    first: int
    last: int
    """The numbers of its first and last lines."""


def without_paratext(source: MappedText, heading_end: int) -> tuple[MappedText, list[Omission]]:
    """The essay itself, and what was left out. `heading_end` is from the markup, or 0."""
    lines = list(LINE.finditer(source.text))
    has_heading = bool(lines) and source.ends[lines[0].end() - 1] <= heading_end
    back = list(_back_matter(lines))
    parts = _merged([*_front_matter(lines[: back[0].first] if back else lines, has_heading), *back])
    starts = [*(line.start() for line in lines), len(source.text)]
    return source.edited((starts[part.first], starts[part.last + 1], "") for part in parts), [
        source.omission(part.reason, starts[part.first], lines[part.last].end()) for part in parts
    ]


def without_note_marks(source: MappedText) -> MappedText:
    """`end.¹` or `end.[1]` would hide a word, and the end of its sentence."""
    text = source.text
    if text.isascii() and "[" not in text:
        return source
    return source.edited(
        (*mark.span(), "")
        for mark in _NOTE_MARK.finditer(text)
        if _BEFORE_NOTE_MARK.search(text, max(mark.start() - 4, 0), mark.start())
    )


def citations(body: MappedText) -> list[tuple[int, int]]:
    """Where the essay cites a source, as submitted. A citation counts, but is never an error."""
    text, starts, ends = body
    if "(" not in text and "[" not in text and "et al" not in text:
        return []
    return [(starts[found.start()], ends[found.end() - 1]) for found in _CITATION.finditer(text)]


def _merged(parts: Sequence[_Paratext]) -> list[_Paratext]:
    merged: list[_Paratext] = []
    for part in parts:
        if merged and merged[-1].reason == part.reason and merged[-1].last + 1 == part.first:
            part = part._replace(first=merged.pop().first)
        merged.append(part)
    return merged


def _front_matter(lines: Sequence[re.Match[str]], has_heading: bool) -> Iterator[_Paratext]:
    first = 0
    if has_heading and len(lines[0][0]) <= LONGEST_HEADER_LINE and not _is_greeting(lines[0][0]):
        yield _Paratext("title", 0, 0)
        first = 1
    if len(lines) < first + 2 or len(lines[first][0]) > LONGEST_HEADER_LINE:
        return
    if _is_greeting(lines[first][0]):
        return
    lines = lines[first:]
    joined = [*runs_on(lines), False]
    # A missing stop marks a title only where the writer ends paragraphs with one.
    punctuates = sum(
        1 if _STOP.search(text[-4:]) else -1
        for _, text in _paragraphs(lines, 0)
        if len(text) > LONGEST_HEADER_LINE
    )
    kinds: list[str] = []
    for line, goes_on in zip(lines[:MOST_HEADER_LINES], joined, strict=False):
        following = lines[len(kinds) + 1][0] if len(kinds) + 1 < len(lines) else ""
        kind = _kind(line[0], following, goes_on, "field" in kinds, punctuates > 0)
        if kind is None:
            break
        kinds.append(kind)

    # Whatever stands above a field is part of the header. Below the last, only a title may be.
    header = max((n + 1 for n, kind in enumerate(kinds) if kind == "field"), default=0)
    rest = list(takewhile("unsure".__ne__, kinds[header:]))
    body = "".join(line.string[line.start() :] for line in lines[header + len(rest) :][:1])
    is_list = len(rest) - rest.count("name") > MOST_TITLE_LINES or len(kinds) == MOST_HEADER_LINES
    if is_list or len(body.split(maxsplit=FEWEST_BODY_WORDS)) < FEWEST_BODY_WORDS:
        rest = []
    elif "plain title" in rest[1:] and set(rest[: rest.index("plain title", 1)]) != {"name"}:
        rest = rest[: rest.index("plain title", 1)]
    for number, kind in enumerate(kinds[:header] + rest, first):
        # Many names are ordinary words too.
        is_short = (
            number - first < header and len(lines[number - first][0].split()) < MOST_NAME_WORDS
        )
        yield _Paratext(
            "header" if is_short or kind in ("field", "name") else "title", number, number
        )


def _kind(
    line: str, following: str, goes_on: bool, in_header: bool, punctuates: bool
) -> str | None:
    """What a line above the essay is; None for the essay's own first line.

    A `plain title` is in ordinary case. An `unsure` line is left out only if a field follows it.
    """
    words = _WORD.findall(line)
    if len(line) > LONGEST_HEADER_LINE or _is_greeting(line):
        return None
    if _is_field(line, words, goes_on):
        return "field"
    if _RULE.fullmatch(line):
        return "name"  # Like a name, it may stand anywhere in a header.
    is_open = _OPEN_END.search(line) or line.count('"') % 2
    if not words or is_open or _INNER_STOP.search(line) or len(line) < 2:
        return None
    if _is_name(line, words):
        return "name"
    if _WITH_INITIAL.fullmatch(line):
        return "unsure"
    if following.startswith((",", ";", ":")) or (following[:1].islower() and goes_on):
        return "unsure" if len(words) < MOST_NAME_WORDS else None
    stop = _STOP.search(line)
    # Text in capitals throughout shows nothing by its case.
    has_case = not (line.isupper() and following.isupper())
    if has_case and len(words) <= MOST_TITLE_WORDS and _is_title_case(words):
        is_sentence = stop and (len(words) < 3 or (stop[0][0] != "?" and _FINITE.search(line)))
        return None if is_sentence and not in_header else "title"
    if line.lower().startswith(("title:", "topic:")):
        return "title"
    if len(words) > MOST_PLAIN_TITLE_WORDS:
        return None
    if stop:
        return "plain title" if in_header and stop[0] == "?" and _ASKS.match(line) else None
    is_clause = _OPENS_SENTENCE.match(line) or (_FINITE.search(line) and _SPEECH.search(line))
    is_cut = following[:1].islower() or STOP_WORDS.issuperset(map(str.lower, words))
    if is_clause or (goes_on and len(words) >= MOST_NAME_WORDS):
        return None
    return "unsure" if is_cut or goes_on or not punctuates else "plain title"


def _is_greeting(line: str) -> bool:
    return bool(_GREETING.match(line) or _ADDRESSEE.fullmatch(line))


def _is_field(line: str, words: list[str], goes_on: bool) -> bool:
    """A labelled value, a teacher, or a date, class or number with only names beside it."""
    if _WORD_COUNT.fullmatch(line) or _TEACHER.fullmatch(line):
        return True
    if len(words) > MOST_FIELD_WORDS:
        return False
    if _LABEL.match(line):
        return not (_STOP.search(line) and _PROSE_WORD.search(line))
    others, fields = _FIELD.subn(" ", line)
    names = _WORD.findall(others)
    is_sentence = _FINITE.search(others) or (goes_on and len(names) >= MOST_NAME_WORDS)
    return bool(fields) and not is_sentence and all(name[0].isupper() for name in names)


def _is_name(line: str, words: list[str]) -> bool:
    if _MASKED_NAME.fullmatch(line):
        return True
    by = words[0].lower() == "by"
    names = words[by:]
    if not 2 - by <= len(names) <= MOST_NAME_WORDS or _STOP.search(line):
        return False
    is_named = [is_name(word.lower()) or not frequency(word.lower()) for word in names]
    capitals = names[0][0].isupper() and names[-1][0].isupper()
    return capitals and _is_title_case(names) and (by or 2 * sum(is_named) > len(names))


def _is_title_case(words: list[str]) -> bool:
    major = [word for word in words if word.lower() not in _MINOR_WORDS]
    return (
        words[0][0].isupper()
        and all(word[0].isupper() for word in major)
        and any(word[0].isupper() and word != "I" for word in words[1:])
    )


def _back_matter(lines: Sequence[re.Match[str]]) -> Iterator[_Paratext]:
    """The references, and a count of words before or after them."""
    texts = [line[0] for line in lines]
    numbers = range(1, len(lines))
    counts = [n for n in numbers if len(texts[n]) < 40 and _WORD_COUNT.fullmatch(texts[n])]
    end = len(lines) - (len(lines) - 1 in counts)
    headings = [n for n in range(1, end) if _LIST_HEADING.match(texts[n])]
    lists = (_list_under(lines[:end], heading) for heading in headings[-MOST_HEADINGS_TRIED:])
    listed = next(filter(None, lists), None)
    listed = listed or _list_without_heading(lines[:end])
    if listed and listed[0] - 1 in counts:
        yield _Paratext("header", listed[0] - 1, listed[0] - 1)
    yield from (_Paratext("references", number, number) for number in listed)
    if end < len(lines):
        yield _Paratext("header", end, end)


def _list_under(lines: Sequence[re.Match[str]], heading: int) -> list[int]:
    """The lines of the references under this heading. Prose among or after them is not."""
    label = _LIST_HEADING.match(lines[heading][0])
    assert label
    inline = lines[heading][0][label.end() :]
    if inline and (_is_prose(inline) or not _DETAIL.search(inline)) and _PROSE_WORD.search(inline):
        return []
    paragraphs = _paragraphs(lines, heading + 1)
    prose = [_is_prose(text) for _, text in paragraphs]
    entries = [n for n, (_, text) in enumerate(paragraphs) if not prose[n] and _DETAIL.search(text)]
    # "Resources" may head a section of the essay.
    has_sentence = any(prose) or (not entries and any(_is_sentence(t) for _, t in paragraphs))
    if not _DETAIL.search(inline) and (
        (prose[:1] != [False] and not entries)
        or (label["unsure"] and 0 not in entries and has_sentence)
    ):
        return []
    listed = [heading]
    for number, (numbers, text) in enumerate(paragraphs):
        is_within = bool(entries) and number <= entries[-1]
        if prose[number] and not is_within:
            break
        if not prose[number] or (number and len(text.split()) < MOST_WORDS_WITHIN_LIST):
            listed += numbers
    return listed


def _list_without_heading(lines: Sequence[re.Match[str]]) -> list[int]:
    first = next((n for n in range(1, len(lines)) if _ENTRY.match(lines[n][0])), None)
    listed: list[int] = []
    for numbers, text in reversed(_paragraphs(lines, first) if first else []):
        if _is_prose(text) or not _DETAIL.search(text):
            break
        listed[:0] = numbers
    while listed and not _ENTRY.match(lines[listed[0]][0]):
        listed.pop(0)
    return listed


def _paragraphs(lines: Sequence[re.Match[str]], first: int) -> list[tuple[range, str]]:
    paragraphs = []
    start = first
    for stop, goes_on in enumerate([*runs_on(lines[first:]), False], first + 1):
        if not goes_on and stop <= len(lines):
            paragraphs.append((range(start, stop), " ".join(line[0] for line in lines[start:stop])))
            start = stop
    return paragraphs


def _is_sentence(text: str) -> bool:
    return bool(_STOP.search(text[-4:])) and sum(map(str.islower, text.split())) > 1


def _is_prose(text: str) -> bool:
    words = _QUOTED.sub("", text).split()
    telling = len(_PROSE_WORD.findall(" ".join(words)))
    if not _DETAIL.search(text):
        is_long = len(words) > MOST_WORDS_WITHIN_LIST
        is_sentence = len(words) > MOST_PLAIN_TITLE_WORDS or _STOP.search(text[-4:]) is not None
        return len(words) >= FEWEST_PROSE_WORDS and (is_long or (telling > 0 and is_sentence))
    if _DATED_ENTRY.match(text) and len(words) <= MOST_ENTRY_WORDS:
        return False
    if _ENTRY.match(text):
        return telling > max(PROSE_SHARE * len(words), 3)
    in_lower_case = sum(word.islower() and word.isalpha() for word in words)
    return telling > max(PROSE_SHARE * len(words) / 2, 1) or (
        in_lower_case > max(LOWER_CASE_SHARE * len(words), 2 * FEWEST_PROSE_WORDS)
    )
