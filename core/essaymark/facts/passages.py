"""Section 9.3: a repository focused on one topic, made from a prompt's reading passage."""

from essaymark.analysis import Analysis
from essaymark.facts.extraction.articles import article_rows
from essaymark.facts.repository.extractions import Extractions

PASSAGE = "reading passage"


def passage_repository(analysis: Analysis) -> Extractions:
    return Extractions.of(row._replace(source=PASSAGE) for row in article_rows("", "", [analysis]))
