"""The `knowledge` commands that make and extend packs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from essaymark.errors import InputError, counted
from essaymark.system.atomic import replacing
from essaymark.system.processes import available_cores
from essaymark_cli import options
from essaymark_cli.connection import server_url
from essaymark_cli.console import print_json, print_table, progress_bars, say, wants_json, warn
from essaymark_cli.options import EXISTING_FILE, EXISTING_PATH, FOLDER, Command, decorated, example

if TYPE_CHECKING:
    from essaymark.knowledge.building import PackRecipe
    from essaymark.knowledge.pack import Kind, KnowledgeVersion
    from essaymark.knowledge.tasks import Runner

_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([MG]?)(?:I?B)?", re.IGNORECASE)


def _bytes(context: click.Context, option: click.Parameter, text: str | None) -> int:
    from essaymark.knowledge.tasks import MIN_MEMORY, default_memory

    if text is None:
        return default_memory()
    if not (size := _SIZE.fullmatch(text)) or not size[2]:
        raise click.BadParameter(f"{text!r} is not a size such as 800MB or 4GB.")
    memory = int(float(size[1]) * (10**6 if size[2].upper() == "M" else 10**9))
    if memory < MIN_MEMORY:
        raise click.BadParameter(f"a build needs at least {MIN_MEMORY // 10**6}MB.")
    return memory


def _build_options(command: Command) -> Command:
    return decorated(
        command,
        click.argument("corpus", nargs=-1, required=True, type=EXISTING_PATH),
        click.option(
            "--out", metavar="PACK", required=True, type=FOLDER, help="The pack's folder."
        ),
        click.option(
            "--only",
            type=click.Choice(["pairs", "facts"]),
            help="Make just one kind. Pairs take a small part of the time.",
        ),
        click.option(
            "--jobs",
            metavar="N",
            type=click.IntRange(0, 256),
            help="Processes here; 0 only with --distributed.  [default: one for each core]",
        ),
        click.option(
            "--memory",
            metavar="SIZE",
            callback=_bytes,
            help="The most to use in all, such as 4GB.  [default: half of the machine's]",
        ),
        click.option(
            "--distributed",
            is_flag=True,
            help="Run as Celery tasks, which `knowledge worker` on other machines can share. "
            "They must see PACK at the same path.",
        ),
        options.json,
    )


@click.command()
@example("essaymark knowledge build corpus/ --out pack --only pairs")
@_build_options
@click.option(
    "--max-words",
    metavar="N",
    type=click.IntRange(min=2),
    help="Count pairs of the N commonest words alone.  [default: every word]",
)
@click.option(
    "--vocabulary",
    metavar="FILE",
    type=EXISTING_FILE,
    help="Count pairs of these words alone, one a line.",
)
def build(
    max_words: int | None, vocabulary: Path | None, only: "Kind | None", **given: Any
) -> None:
    """Count word pairs and extract facts from a corpus.

    CORPUS is files or folders of UTF-8 text with a paragraph a line, JSON lines with "text" and
    "title", or wikiextractor's output; plain, .gz, .bz2, .xz or .zst. What PACK held of the same
    kind is replaced when the build is complete. If it is stopped, run it again to resume.
    """
    from essaymark.knowledge.building import PackRecipe
    from essaymark.knowledge.corpus import read_documents

    if only == "facts" and (max_words or vocabulary):
        warn("--max-words and --vocabulary limit only pair counts, so they are ignored.")
    words = None
    if vocabulary:
        texts = (document.text for document in read_documents([vocabulary]))
        words = frozenset(word for text in texts for word in text.lower().split())
    _run(PackRecipe(only=only, max_words=max_words, vocabulary=words), **given)


@click.command()
@example("essaymark knowledge add more-text/ --out pack")
@_build_options
@click.option(
    "--from",
    "source",
    metavar="PACK",
    help="Extend this pack, or `starter`, and leave it as it is.  [default: the --out pack]",
)
def add(source: str | None, only: "Kind | None", out: Path, **given: Any) -> None:
    """Extend a pack with more text, as a new version.

    The result is what `build` would make from all the text at once. Only the kinds that the pack
    holds are extended, unless --only names another. Administrations keep the version that they
    began with; to keep it for a model that you run with `score`, use --from.
    """
    from essaymark.knowledge import pack_folder
    from essaymark.knowledge.building import PackRecipe
    from essaymark.knowledge.pack import pack_versions

    base = pack_folder(None if source == "starter" else source or out).resolve()
    held = pack_versions(base)
    if only is None and len(held) == 1:
        only = held[0].kind
    if only != "facts" and any(version.pruned for version in held):
        warn("These pair counts were pruned, so only the words that they hold are counted.")
    _run(PackRecipe(only=only, extend=str(base)), out=out, **given)


def _run(
    recipe: "PackRecipe",
    corpus: tuple[Path, ...],
    out: Path,
    jobs: int | None,
    memory: int,
    distributed: bool,
) -> None:
    from essaymark.knowledge.building import build_pack
    from essaymark.knowledge.pack import pack_versions
    from essaymark.knowledge.shards import MAX_PARAGRAPH_CHARACTERS
    from essaymark.knowledge.tasks import share_memory

    if jobs == 0 and not distributed:
        raise click.UsageError("--jobs 0 leaves the work to other machines: add --distributed.")
    budget = share_memory(memory, available_cores() if jobs is None else jobs)
    with _runner(budget.jobs, distributed) as runner, progress_bars() as progress:
        built = build_pack(corpus, out, recipe, runner, budget.task_memory, progress)
    read = built.corpus
    say(
        f"Read {counted(read.characters, 'character')} from {counted(read.files, 'file')}"
        + (", resuming an earlier run." if built.resumed else ".")
    )
    if read.paragraphs_left_out:
        warn(
            f"Left out {counted(read.paragraphs_left_out, 'paragraph')} of over "
            f"{MAX_PARAGRAPH_CHARACTERS:,} characters. A paragraph is one line."
        )
    if wants_json():
        print_json({"corpus": read, "resumed": built.resumed, "versions": pack_versions(out)})
    else:
        print_versions(pack_versions(out))


@contextmanager
def _runner(jobs: int, distributed: bool) -> Iterator["Runner"]:
    if distributed:
        from essaymark_worker.building import celery_runner

        with server_url("redis_url") as url, celery_runner(url, jobs, warn) as runner:
            yield runner
    else:
        from essaymark.knowledge.building import local_runner

        with local_runner(jobs) as runner:
            yield runner


@click.command()
@example("essaymark knowledge worker --jobs 8")
@options.jobs
def worker(jobs: int) -> None:
    """Lend this machine to distributed builds, until stopped.

    It needs the build's Redis (ESSAYMARK_REDIS_URL), and the pack's folder at the same path.
    """
    from essaymark.system import logs
    from essaymark_worker.building import QUEUE, work

    with server_url("redis_url") as redis_url:
        say(f"Taking tasks from the {QUEUE} queue. Ctrl-C stops.")
        logs.configure()
        work(redis_url, jobs)


@click.command("import")
@example("essaymark knowledge import reverb_clueweb_tuples.txt.gz --out pack")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--out",
    "pack",
    metavar="PACK",
    required=True,
    type=FOLDER,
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
@options.json
def import_(files: tuple[Path, ...], pack: Path, source: str | None, min_confidence: float) -> None:
    """Add another extractor's triples to a pack.

    Reads ReVerb's ClueWeb tuples, ReVerb's own output and the column format of Open IE 5, plain or
    compressed (.gz, .bz2, .xz, .zst). Importing a file again changes nothing.
    """
    from essaymark.facts import EXTRACTIONS_FILE, Extractions
    from essaymark.knowledge import locked_pack, pack_folder
    from essaymark.knowledge.importing import ALREADY_THERE, Importer

    importer, path = Importer(min_confidence), pack / EXTRACTIONS_FILE
    base = pack_folder(None if source == "starter" else source) / path.name if source else path
    with locked_pack(pack), replacing(path) as temporary, progress_bars() as progress:
        version = importer.add(files, base, temporary, progress)
        for reason, lines in importer.skipped.most_common():
            say(f"Left out {counted(lines, 'line')} {reason}.")
        if not importer.imported and not importer.skipped[ALREADY_THERE]:
            raise InputError(f"There was no triple to import, so {pack} is unchanged.")
    size = len(Extractions.open(path))
    if wants_json():
        outcome = {"imported": importer.imported, "skipped": dict(importer.skipped)}
        print_json({"version": version, "size": size, **outcome})
    else:
        click.echo(
            f"Imported {counted(importer.imported, 'line')}. "
            f"{pack} now holds {counted(size, 'extraction')}, version {version}."
        )


def print_versions(versions: Sequence["KnowledgeVersion"]) -> None:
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
