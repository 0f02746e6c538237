"""The Jinja environment and the stylesheet that every page shares."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from essaymark import __version__
from essaymark.analysis import readable_text
from essaymark.records.results import LEFT_OUT_REASONS
from essaymark.reports import charts, formatting

_HERE = Path(__file__).parent
_STYLESHEETS = ("base.css", "controls.css", "charts.css", "essay.css")


@cache
def stylesheet() -> str:
    return "\n".join((_HERE / "static" / name).read_text("utf-8") for name in _STYLESHEETS)


def environment(loader: jinja2.BaseLoader | None = None) -> jinja2.Environment:
    """A new environment that looks for templates with `loader` first, then among ours."""
    ours = jinja2.FileSystemLoader(_HERE / "templates")
    result = jinja2.Environment(
        loader=jinja2.ChoiceLoader([loader, ours]) if loader else ours,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    result.filters.update(
        number=formatting.number,
        signed=formatting.signed,
        percent=formatting.percent,
        counted=formatting.counted,
        label=formatting.label,
        direction=formatting.direction,
        readable=readable_text,
    )
    result.globals.update(
        charts=charts, stylesheet=stylesheet, version=__version__, left_out_reasons=LEFT_OUT_REASONS
    )
    return result


def render(template: str, **context: object) -> Markup:
    return Markup(_standalone().get_template(template).render(context))


@cache
def _standalone() -> jinja2.Environment:
    return environment()
