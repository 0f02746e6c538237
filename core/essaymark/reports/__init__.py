"""The one design system of served pages and standalone files, and the reports made with it."""

from essaymark.reports.essay_view import essay_body, essay_page, page_name, writer_page
from essaymark.reports.evaluation_report import (
    check_evaluation_folder,
    evaluation_body,
    evaluation_page,
    write_evaluation,
)
from essaymark.reports.templating import environment, render, standalone_environment, stylesheet

__all__ = [
    "check_evaluation_folder",
    "environment",
    "essay_body",
    "essay_page",
    "evaluation_body",
    "evaluation_page",
    "page_name",
    "render",
    "standalone_environment",
    "stylesheet",
    "write_evaluation",
    "writer_page",
]
