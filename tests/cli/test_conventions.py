import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from essaymark_cli.commands.review import deliver_sheet
from essaymark_cli.console import print_table
from essaymark_cli.main import main


def command_paths(command=main, path=()):
    yield path
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_paths(command.get_command(context, name), (*path, name))


@pytest.mark.parametrize("path", list(command_paths()), ids=" ".join)
def test_every_help_has_an_example(path):
    shown = CliRunner().invoke(main, [*path, "--help"])
    assert shown.exit_code == 0
    assert " ".join(["essaymark", *path]) in shown.stdout.partition("Example")[2]


def test_every_command_is_in_the_reference(pytestconfig):
    reference = (pytestconfig.rootpath / "docs/reference/commands.md").read_text()
    assert not [
        path for path in command_paths() if len(path) == 1 and f"`{path[0]}" not in reference
    ]


def test_help_loads_nothing_heavy():
    code = "import sys, essaymark_cli.main as m; m.main(['-h'], standalone_mode=False)"
    out = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"], text=True)
    heavy = {"numpy", "spacy", "sqlalchemy", "httpx", "rich", "celery", "jinja2"}
    assert not heavy & set(out.splitlines()[-1].split())


def test_a_table_shows_markup_and_control_characters_as_text(capsys):
    print_table(["id", "score"], [["[b]\x1b[2J", 4.5], ["two\nlines", 10]])
    assert capsys.readouterr().out.splitlines() == [
        "id          score",
        "[b]\\x1b[2J    4.5",
        "two lines    10.0",
    ]


@pytest.mark.parametrize("out", ["-", "/dev/stdout"])
def test_a_sheet_on_standard_output_is_not_said_to_be_a_file(capsys, out):
    deliver_sheet([["A1"]], lambda rows: (["essay_id"], rows), Path(out))
    assert tuple(capsys.readouterr()) == ("essay_id\r\nA1\r\n", "")
