"""What became of the rows that were sent to an administration."""

from itertools import islice
from pathlib import Path

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, print_table, printable, say
from essaymark_cli.options import results_file

RECEIPTS_SHOWN = 20


@click.command()
@click.argument("administration")
@click.option("--rejected", is_flag=True, help="List the rejected rows, with their reasons.")
@click.option("--number", type=click.IntRange(1), help="With --rejected: only this receipt's.")
@results_file
@json_option
def receipts(
    administration: str, rejected: bool, number: int | None, out: Path | None, as_json: bool
) -> None:
    """List an administration's submissions, or the rows that were rejected.

    \b
    Examples:
      essaymark receipts spring
      essaymark receipts spring --rejected --out rejected.csv
    """
    from msgspec.structs import astuple

    from essaymark.files import write_table
    from essaymark.service.protocol import KeptRejection

    listing_rows = bool(rejected or number or out)
    with connect() as client:
        rows, kept = (
            client.rejected(administration, receipt=number),
            client.receipts(administration),
        )
        if out:
            write_table(out, KeptRejection.__struct_fields__, map(astuple, rows))
            say(f"Wrote the rejected rows to {out}")
        elif as_json:
            for record in rows if listing_rows else kept:
                print_json(record)
        elif listing_rows:
            listed = list(map(astuple, rows))
            print_table(KeptRejection.__struct_fields__, listed)
            say(f"{counted(len(listed), 'row')} rejected.")
        else:
            for receipt in islice(kept, RECEIPTS_SHOWN):
                moment = f"{receipt.received_at:%Y-%m-%d %H:%M %Z}"
                click.echo(f"Receipt {receipt.number}, {moment}: {receipt.summary()}")
                read = [receipt.file.summary(), *receipt.file.notes] if receipt.file else []
                for line in (*read, *receipt.notes):
                    click.echo(f"  {printable(line)}")
            if next(kept, None):
                say(f"These are the newest {RECEIPTS_SHOWN}; --json lists them all.")
