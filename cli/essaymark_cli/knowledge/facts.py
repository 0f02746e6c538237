"""`knowledge lookup`, `extract` and `import`."""

from pathlib import Path

import click

from essaymark_cli.console import counted, json_option, print_json, print_table, progress_bars, say
from essaymark_cli.knowledge.looking import knowledge_option

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("entity")
@click.argument("phrase", required=False)
@knowledge_option
@click.option(
    "--limit", type=click.IntRange(1), default=50, show_default=True, help="Rows to show."
)
@json_option
def lookup(entity: str, phrase: str | None, pack: Path | None, limit: int, as_json: bool) -> None:
    """Show the extractions about ENTITY, or those that link it to PHRASE.

    Aliases and light misspellings of ENTITY are followed, as they are in an essay.

    \b
    Example:
      essaymark knowledge lookup "Louisa May Alcott" "Little Women"
    """
    from essaymark.errors import KnowledgeError
    from essaymark.facts import EXTRACTIONS_FILE, open_indexed
    from essaymark.knowledge import pack_folder
    from essaymark.records.results import Evidence

    if not (path := pack_folder(pack) / EXTRACTIONS_FILE).exists():
        raise KnowledgeError(f"{pack} holds no extractions; `knowledge add` or `import` adds some.")
    rows = (repository := open_indexed(path)).look_up(entity, phrase)
    if as_json:
        print_json([Evidence(*repository.with_sentence(row)) for row in rows[:limit]])
    elif rows:
        print_table(
            ["Subject", "Predicate", "Value", "Count", "Source"], [row[:5] for row in rows[:limit]]
        )
    if not rows:
        say(f"No extraction holds {entity!r}" + (f" and {phrase!r}." if phrase else "."))
    elif len(rows) > limit:
        say(f"These are {limit:,} of {len(rows):,}; --limit shows more.")


@click.command()
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
def extract(file: Path) -> None:
    """Print the triples in FILE, which has a text on each line; - is standard input.

    Each is a JSON line with sentence (the input line), arg1, predicate, arg2 and confidence.

    \b
    Example:
      essaymark knowledge extract sentences.txt > triples.jsonl
    """
    from essaymark.analysis.analyser import shared_analyser
    from essaymark.facts.extraction.whole import extract as extract_from
    from essaymark.knowledge.corpus import numbered_lines

    analyser = shared_analyser()
    for _, line in numbered_lines(Path("/dev/stdin") if str(file) == "-" else file):
        for extraction in extract_from(analyser.analyse([line])[0]):
            print_json(extraction)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@click.option(
    "--out",
    "pack",
    metavar="PACK",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The pack to add them to; it is made if need be.",
)
@click.option(
    "--from",
    "source",
    metavar="PACK",
    help="Start from this pack's extractions, or `starter`'s.  [default: the --out pack's]",
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0,
    help="Leave out triples that their extractor was less sure of.",
)
@json_option
def import_(
    files: tuple[Path, ...], pack: Path, source: str | None, min_confidence: float, as_json: bool
) -> None:
    """Add another extractor's triples to a pack.

    Reads ReVerb's ClueWeb tuples, ReVerb's own output and the column format of Open IE 5, plain or
    compressed (.gz, .bz2, .xz, .zst). Importing a file again changes nothing.

    \b
    Example:
      essaymark knowledge import reverb_clueweb_tuples.txt.gz --out pack
    """
    from essaymark.errors import InputError
    from essaymark.facts import EXTRACTIONS_FILE, Extractions
    from essaymark.knowledge import locked_pack, pack_folder
    from essaymark.knowledge.importing import ALREADY_THERE, Importer
    from essaymark.system.atomic import replacing

    importer, path = Importer(min_confidence), pack / EXTRACTIONS_FILE
    base = pack_folder(None if source == "starter" else source) / path.name if source else path
    with locked_pack(pack), replacing(path) as temporary, progress_bars() as progress:
        version = importer.add(files, base, temporary, progress)
        for reason, lines in importer.skipped.most_common():
            say(f"Left out {counted(lines, 'line')} {reason}.")
        if not importer.imported and not importer.skipped[ALREADY_THERE]:
            raise InputError(f"There was no triple to import, so {pack} is unchanged.")
    size = len(Extractions.open(path))
    if as_json:
        outcome = {"imported": importer.imported, "skipped": dict(importer.skipped)}
        print_json({"version": version, "size": size, **outcome})
    else:
        click.echo(
            f"Imported {counted(importer.imported, 'line')}. "
            f"{pack} now holds {counted(size, 'extraction')}, version {version}."
        )
