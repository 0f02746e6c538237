"""Preparing a database for an API and workers that are started by other means."""

import click

from essaymark_cli.console import progress_bars, say


@click.command()
@click.option("--admin-key", metavar="NAME", help="Also make an admin key, and print it.")
def migrate(admin_key: str | None) -> None:
    """Prepare the database at ESSAYMARK_DATABASE_URL.

    Creates or upgrades its tables, and loads the starter model and knowledge. Running it again
    does no harm. `up` and `submit` do this by themselves.

    \b
    Example:
      essaymark migrate --admin-key first
    """
    from essaymark.system.settings import read_settings
    from essaymark_store import keys, tenants
    from essaymark_store.bootstrap import prepare
    from essaymark_store.database import transaction

    database_url = read_settings().require("database_url")
    with progress_bars() as progress:
        prepare(database_url, progress)
    say("The database is ready.")
    if admin_key:
        with transaction(database_url) as connection:
            secret = keys.create(connection, tenants.DEFAULT, admin_key, "admin")
        click.echo(secret)
