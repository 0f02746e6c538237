import click

from essaymark_cli.knowledge.building import add, build
from essaymark_cli.knowledge.facts import extract, import_, lookup
from essaymark_cli.knowledge.looking import pmi
from essaymark_cli.knowledge.service import list_, load, worker


@click.group(commands=[build, add, import_, load, list_, worker, pmi, lookup, extract])
def knowledge() -> None:
    """Make, load and look inside pair counts and facts.

    A pack is a folder that holds word pair counts, fact extractions or both. A starter pack comes
    with essaymark; one built from more text, or from your own subject, covers more.

    \b
    Example:
      essaymark knowledge build corpus/ --out pack
      essaymark knowledge pmi dog bark --knowledge pack
    """
