import click

from essaymark_cli.knowledge import building, facts, looking, service


@click.group(
    commands=[
        building.build,
        building.add,
        facts.import_,
        service.load,
        service.list_,
        service.worker,
        looking.pmi,
        facts.lookup,
        facts.extract,
    ]
)
def knowledge() -> None:
    """Make, load and look inside pair counts and facts.

    A pack is a folder that holds word pair counts, fact extractions or both. A starter pack comes
    with essaymark; one built from more text, or from your own subject, covers more.

    \b
    Example:
      essaymark knowledge build corpus/ --out pack
      essaymark knowledge pmi dog bark --knowledge pack
    """
