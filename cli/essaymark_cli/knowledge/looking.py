"""`knowledge pmi`, and how versions are shown."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark_cli.console import counted, json_option, print_json, print_table, printable, say

if TYPE_CHECKING:
    from essaymark.knowledge.pack import KnowledgeVersion

knowledge_option = click.option(
    "--knowledge",
    "pack",
    metavar="PACK",
    type=click.Path(exists=True, path_type=Path),
    help="A knowledge pack's folder.  [default: the starter]",
)


@click.command()
@click.argument("words", metavar="WORD WORD", nargs=2)
@knowledge_option
@json_option
def pmi(words: tuple[str, str], pack: Path | None, as_json: bool) -> None:
    """Show how strongly two words are associated.

    Pointwise mutual information is 0 for words that share paragraphs as often as chance would
    have it, and 1 more for each doubling. It is printed last, or `unseen` if they never do.

    \b
    Example:
      essaymark knowledge pmi dog tail
    """
    from essaymark.association import PAIRS_FILE
    from essaymark.association.counts import look_up
    from essaymark.knowledge import pack_folder

    first, second = (printable(word.strip().lower()) for word in words)
    found = look_up(pack_folder(pack) / PAIRS_FILE, first, second)
    if as_json:
        print_json(found)
        return
    if found.first_count and found.second_count:
        click.echo(
            f"Of {counted(found.paragraphs, 'paragraph')}, {found.first_count:,} hold {first}, "
            f"{found.second_count:,} hold {second} and {found.together:,} hold both."
        )
    for word, count in {first: found.first_count, second: found.second_count}.items():
        if not count:
            say(f"'{word}' is not among this pack's words.")
    click.echo("PMI unseen" if found.pmi is None else f"PMI {found.pmi:.6f}")


def print_versions(versions: Sequence["KnowledgeVersion"], as_json: bool) -> None:
    if as_json:
        print_json(versions)
        return
    headings = ["Kind", "Version", "Holds"]
    rows = [[version.kind, version.version, _contents(version)] for version in versions]
    if any(version.loaded_at for version in versions):
        headings.append("Loaded (UTC)")
        for row, version in zip(rows, versions, strict=True):
            row.append(f"{version.loaded_at:%Y-%m-%d %H:%M}")
    print_table(headings, rows)


def _contents(version: "KnowledgeVersion") -> str:
    if version.kind == "facts":
        return counted(version.size, "extraction")
    return (
        f"{counted(version.size, 'pair')} of {counted(version.words or 0, 'word')}"
        f"{' (pruned)' if version.pruned else ''} "
        f"from {counted(version.paragraphs or 0, 'paragraph')}"
    )
