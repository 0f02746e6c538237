"""`knowledge build` and `knowledge add`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from essaymark_cli.connection import server_url
from essaymark_cli.console import counted, json_option, print_json, progress_bars, say, warn
from essaymark_cli.knowledge.looking import print_versions
from essaymark_cli.options import Command, decorated

if TYPE_CHECKING:
    from essaymark.knowledge.building import Recipe
    from essaymark.knowledge.pack import Kind
    from essaymark.knowledge.tasks import Runner

_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([MG]?)(?:I?B)?", re.IGNORECASE)


def _bytes(context: click.Context, option: click.Parameter, text: str | None) -> int:
    from essaymark.knowledge.budget import MIN_MEMORY, default_memory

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
        click.argument(
            "corpus", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
        ),
        click.option(
            "--out",
            metavar="PACK",
            required=True,
            type=click.Path(file_okay=False, path_type=Path),
            help="The pack's folder.",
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
        json_option,
    )


@click.command()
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
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Count pairs of these words alone, one a line.",
)
def build(
    max_words: int | None, vocabulary: Path | None, only: "Kind | None", **options: Any
) -> None:
    """Count word pairs and extract facts from a corpus.

    CORPUS is files or folders of UTF-8 text with a paragraph a line, JSON lines with "text" and
    "title", or wikiextractor's output; plain, .gz, .bz2, .xz or .zst. What PACK held of the same
    kind is replaced when the build is complete. If it is stopped, run it again to resume.

    \b
    Example:
      essaymark knowledge build corpus/ --out pack --only pairs
    """
    from essaymark.knowledge.building import Recipe
    from essaymark.knowledge.corpus import read_documents

    words = None
    if vocabulary:
        texts = (document.text for document in read_documents([vocabulary]))
        words = frozenset(word for text in texts for word in text.lower().split())
    _run(Recipe(only=only, max_words=max_words, vocabulary=words), **options)


@click.command()
@_build_options
@click.option(
    "--from",
    "source",
    metavar="PACK",
    help="Extend this pack, or `starter`, and leave it as it is.  [default: the --out pack]",
)
def add(source: str | None, only: "Kind | None", out: Path, **options: Any) -> None:
    """Extend a pack with more text, as a new version.

    The result is what `build` would make from all the text at once. Only the kinds that the pack
    holds are extended, unless --only names another. Administrations keep the version that they
    began with; to keep it for a model that you run with `score`, use --from.

    \b
    Example:
      essaymark knowledge add more-text/ --out pack
    """
    from essaymark.knowledge import pack_folder
    from essaymark.knowledge.building import Recipe
    from essaymark.knowledge.pack import pack_versions

    base = pack_folder(None if source == "starter" else source or out).resolve()
    held = pack_versions(base)
    if only is None and len(held) == 1:
        only = held[0].kind
    if only != "facts" and any(version.pruned for version in held):
        warn("These pair counts were pruned, so only the words that they hold are counted.")
    _run(Recipe(only=only, extend=str(base)), out=out, **options)


def _run(
    recipe: "Recipe",
    corpus: tuple[Path, ...],
    out: Path,
    jobs: int | None,
    memory: int,
    distributed: bool,
    as_json: bool,
) -> None:
    from essaymark.knowledge.budget import share_memory
    from essaymark.knowledge.building import build_pack
    from essaymark.knowledge.pack import pack_versions
    from essaymark.knowledge.shards import MAX_PARAGRAPH_CHARACTERS
    from essaymark.system.processes import available_cores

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
    if as_json:
        print_json({"corpus": read, "resumed": built.resumed, "versions": pack_versions(out)})
    else:
        print_versions(pack_versions(out), as_json=False)


@contextmanager
def _runner(jobs: int, distributed: bool) -> Iterator["Runner"]:
    if distributed:
        from essaymark_worker.building import celery_runner

        with server_url("redis_url") as url, celery_runner(url, jobs, warn) as runner:
            yield runner
    else:
        from essaymark.knowledge.runner import local_runner

        with local_runner(jobs) as runner:
            yield runner
