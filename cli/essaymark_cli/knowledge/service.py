"""The `knowledge` commands that need the service's Postgres or Redis."""

from pathlib import Path

import click

from essaymark_cli.connection import server_url
from essaymark_cli.console import json_option, progress_bars, say
from essaymark_cli.knowledge.looking import print_versions
from essaymark_cli.scoring_options import jobs_option

_PACK = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("pack", type=_PACK)
@json_option
def load(pack: Path, as_json: bool) -> None:
    """Store a pack in the service's database.

    The service scores with the versions that a model was trained on, so load a pack before using
    a model trained with `--knowledge PACK`. Earlier versions stay; loading one twice does nothing.

    \b
    Example:
      essaymark knowledge load pack
    """
    from essaymark.knowledge.pack import FILES, pack_versions
    from essaymark_store import knowledge, schema
    from essaymark_store.database import transaction

    versions = pack_versions(pack)
    with server_url("database_url") as database_url:
        schema.migrate(database_url)
        with transaction(database_url) as connection, progress_bars() as progress:
            held = {(each.kind, each.version) for each in knowledge.versions(connection)}
            new = [each.kind for each in versions if (each.kind, each.version) not in held]
            for kind in new:
                load_kind = knowledge.load_pairs if kind == "pairs" else knowledge.load_extractions
                load_kind(connection, pack / FILES[kind], progress)
    say(f"Loaded the {' and '.join(new)} of {pack}." if new else f"{pack} is already loaded.")
    print_versions(versions, as_json)


@click.command("list")
@click.argument("pack", type=_PACK, required=False)
@json_option
def list_(pack: Path | None, as_json: bool) -> None:
    """List the versions in the service's database, or in a pack.

    \b
    Example:
      essaymark knowledge list
    """
    from essaymark.knowledge.pack import pack_versions

    if pack:
        print_versions(pack_versions(pack), as_json)
        return

    from essaymark_store import knowledge
    from essaymark_store.database import transaction

    with server_url("database_url") as database_url, transaction(database_url) as connection:
        versions = knowledge.versions(connection)
    print_versions(versions, as_json)


@click.command()
@jobs_option
def worker(jobs: int) -> None:
    """Lend this machine to distributed builds, until stopped.

    It needs the build's Redis (ESSAYMARK_REDIS_URL), and the pack's folder at the same path.

    \b
    Example:
      essaymark knowledge worker --jobs 8
    """
    from essaymark.system import logs
    from essaymark_worker.building import QUEUE, work

    with server_url("redis_url") as redis_url:
        say(f"Taking tasks from the {QUEUE} queue. Ctrl-C stops.")
        logs.configure()
        work(redis_url, jobs)
