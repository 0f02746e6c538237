"""The one design system of served pages and standalone files, and the reports made with it."""

from essaymark.reports.templating import environment, render, stylesheet

__all__ = ["environment", "render", "stylesheet"]
