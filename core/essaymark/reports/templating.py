"""What every report shares: the Jinja environment, the stylesheet and the layout of its folder."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from essaymark import __version__, files
from essaymark.analysis import readable_text
from essaymark.errors import InputError, counted
from essaymark.records.results import LEFT_OUT_REASONS
from essaymark.reports import charts, formatting

REPORT_FILE = "report.html"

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
        counted=counted,
        label=formatting.label,
        direction=formatting.direction,
        readable=readable_text,
    )
    result.globals.update(
        charts=charts, stylesheet=stylesheet, version=__version__, left_out_reasons=LEFT_OUT_REASONS
    )
    return result


def render(template: str, **context: object) -> Markup:
    return Markup(standalone_environment().get_template(template).render(context))


def check_folder(folder: Path, name: str, tables: Iterable[str]) -> None:
    """Only an earlier report's tables may be replaced. Its figures, written first, mark them."""
    marker, paths = folder / f"{name}.json", (folder / f"{table}.csv" for table in tables)
    files.check_writable(marker)
    if not marker.exists() and (foreign := next(filter(Path.exists, paths), None)):
        raise InputError(f"The report would replace or remove {foreign}; name another folder.")


def write_folder(
    folder: Path, page: str, name: str, figures: object, tables: Mapping[str, list[dict[str, Any]]]
) -> Path:
    """A page, its figures as `name`.json and its tables as CSV. Returns the page's path."""
    check_folder(folder, name, tables)
    with files.open_output(folder / f"{name}.json") as file:
        file.write(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")
    for table, records in tables.items():
        files.write_records(folder / f"{table}.csv", records)
    with files.open_output(folder / REPORT_FILE) as file:
        file.write(page.encode())
    return folder / REPORT_FILE


@cache
def standalone_environment() -> jinja2.Environment:
    return environment()
