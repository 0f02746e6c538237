"""Looking inside knowledge packs, and loading them into the service."""

from pathlib import Path

import click

from essaymark.errors import KnowledgeError, counted
from essaymark.records.results import Evidence
from essaymark_cli import options
from essaymark_cli.commands import packs
from essaymark_cli.connection import server_url
from essaymark_cli.console import (
    print_json,
    print_table,
    printable,
    progress_bars,
    say,
    show,
    wants_json,
)
from essaymark_cli.options import EXISTING_PATH, example


@click.group(commands=[packs.build, packs.add, packs.import_, packs.worker])
@example(
    "essaymark knowledge build corpus/ --out pack",
    "essaymark knowledge pmi dog bark --knowledge pack",
)
def knowledge() -> None:
    """Make, load and look inside pair counts and facts.

    A pack is a folder that holds word pair counts, fact extractions or both. A starter pack comes
    with essaymark; one built from more text, or from your own subject, covers more.
    """


@knowledge.command()
@example("essaymark knowledge pmi dog tail")
@click.argument("words", metavar="WORD WORD", nargs=2)
@options.pack
@options.json
def pmi(words: tuple[str, str], pack: Path | None) -> None:
    """Show how strongly two words are associated.

    Pointwise mutual information is 0 for words that share paragraphs as often as chance would
    have it, and 1 more for each doubling. It is printed last, or `unseen` if they never do.
    """
    from essaymark.association import PAIRS_FILE
    from essaymark.association.counts import look_up
    from essaymark.knowledge import pack_folder

    first, second = (printable(word.strip().lower()) for word in words)
    found = look_up(pack_folder(pack) / PAIRS_FILE, first, second)
    if wants_json():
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


@knowledge.command()
@example('essaymark knowledge lookup "Louisa May Alcott" "Little Women"')
@click.argument("entity")
@click.argument("phrase", required=False)
@options.pack
@click.option(
    "--limit", type=click.IntRange(1), default=50, show_default=True, help="Rows to show."
)
@options.json
def lookup(entity: str, phrase: str | None, pack: Path | None, limit: int) -> None:
    """Show the extractions about ENTITY, or those that link it to PHRASE.

    Aliases and light misspellings of ENTITY are followed, as they are in an essay.
    """
    from essaymark.facts import EXTRACTIONS_FILE, open_indexed
    from essaymark.knowledge import pack_folder

    if not (path := pack_folder(pack) / EXTRACTIONS_FILE).exists():
        raise KnowledgeError(f"{pack} holds no extractions; `knowledge add` or `import` adds some.")
    rows = (repository := open_indexed(path)).look_up(entity, phrase)
    if wants_json():
        print_json([Evidence(*repository.with_sentence(row)) for row in rows[:limit]])
    elif rows:
        print_table(
            ["Subject", "Predicate", "Value", "Count", "Source"], [row[:5] for row in rows[:limit]]
        )
    if not rows:
        say(f"No extraction holds {entity!r}" + (f" and {phrase!r}." if phrase else "."))
    elif len(rows) > limit:
        say(f"These are {limit:,} of {len(rows):,}; --limit shows more.")


@knowledge.command()
@example("essaymark knowledge extract sentences.txt > triples.jsonl")
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
def extract(file: Path) -> None:
    """Print the triples in FILE, which has a text on each line; - is standard input.

    Each is a JSON line with sentence (the input line), arg1, predicate, arg2 and confidence.
    """
    from essaymark.analysis.analyser import shared_analyser
    from essaymark.facts.extraction.whole import extract as extract_from
    from essaymark.knowledge.corpus import numbered_lines

    analyser = shared_analyser()
    for _, line in numbered_lines(Path("/dev/stdin") if str(file) == "-" else file):
        for extraction in extract_from(analyser.analyse([line])[0]):
            print_json(extraction)


@knowledge.command()
@example("essaymark knowledge load pack")
@click.argument("pack", type=EXISTING_PATH)
@options.json
def load(pack: Path) -> None:
    """Store a pack in the service's database.

    The service scores with the versions that a model was trained on, so load a pack before using
    a model trained with `--knowledge PACK`. Earlier versions stay; loading one twice does nothing.
    """
    from essaymark.knowledge.pack import FILES, pack_versions
    from essaymark_store import knowledge as stored
    from essaymark_store import schema
    from essaymark_store.database import transaction

    versions = pack_versions(pack)
    with server_url("database_url") as database_url:
        schema.migrate(database_url)
        with transaction(database_url) as connection, progress_bars() as progress:
            held = {(each.kind, each.version) for each in stored.versions(connection)}
            new = [each.kind for each in versions if (each.kind, each.version) not in held]
            for kind in new:
                load_kind = stored.load_pairs if kind == "pairs" else stored.load_extractions
                load_kind(connection, pack / FILES[kind], progress)
    say(f"Loaded the {' and '.join(new)} of {pack}." if new else f"{pack} is already loaded.")
    show(versions, packs.print_versions)


@knowledge.command("list")
@example("essaymark knowledge list")
@click.argument("pack", type=EXISTING_PATH, required=False)
@options.json
def list_(pack: Path | None) -> None:
    """List the versions in the service's database, or in a pack."""
    from essaymark.knowledge.pack import pack_versions

    if pack:
        show(pack_versions(pack), packs.print_versions)
        return

    from essaymark_store import knowledge as stored
    from essaymark_store.database import transaction

    with server_url("database_url") as database_url, transaction(database_url) as connection:
        versions = stored.versions(connection)
    show(versions, packs.print_versions)
