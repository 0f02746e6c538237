"""Options shared by the commands that measure essays in this process."""

from pathlib import Path

import click

from essaymark.system.processes import available_cores

prompts_option = click.option(
    "--prompts",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A JSON list of prompts, with their texts, passages and scales.",
)
knowledge_option = click.option(
    "--knowledge",
    metavar="PACK",
    type=click.Path(path_type=Path),
    help="Pair counts and extractions.  [default: the model's own, or the starter's]",
)
jobs_option = click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 256),
    default=available_cores,
    help="Processes to run.  [default: one for each core]",
)
