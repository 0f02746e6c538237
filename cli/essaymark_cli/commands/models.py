"""The models that the service can score with."""

from pathlib import Path

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option, print_json, print_table, say


@click.group()
def models() -> None:
    """Register and list the service's models.

    \b
    Example:
      essaymark models add rubric.model --name rubric
    """


@models.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", metavar="NAME", help="Default: the file's name without its extension.")
@click.option("--replace", is_flag=True, help="Take over the name; earlier runs keep their model.")
@json_option
def add(file: Path, name: str | None, replace: bool, as_json: bool) -> None:
    """Register a model made by `essaymark train`.

    Load any pack that it was trained with first. From then on, each new administration must name
    its model.

    \b
    Example:
      essaymark models add rubric.model --name rubric
    """
    with connect() as client:
        model = client.add_model(name or file.stem, file, replace=replace)
    say(f"Registered {model.name} (version {model.version}). Submit with --model {model.name}.")
    if as_json:
        print_json(model)


@models.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List the registered models.

    \b
    Example:
      essaymark models list --json
    """
    with connect() as client:
        registered = client.models()
    if as_json:
        print_json(registered)
    else:
        rows = ((m.name, m.version, m.kind, m.registered_at) for m in registered)
        print_table(("name", "version", "kind", "registered"), rows)


@models.command()
@click.argument("name")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
def get(name: str, out: Path) -> None:
    """Fetch a registered model's file, for `score` or `train --calibrate`.

    \b
    Example:
      essaymark models get rubric --out rubric.model
    """
    with connect() as client:
        out.write_bytes(client.model_file(name))
    say(f"Wrote {out}")
