"""Fetching the pretrained weights that deep models run."""

from pathlib import Path

import click

from essaymark_cli.console import say


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def encoders(folder: Path | None) -> None:
    """Download the pretrained weights that deep models need.

    With no FOLDER, make them ready on this machine now, and not on first use. With one, save them
    there for machines with no network: copy it over, and set ESSAYMARK_ENCODERS to it.

    \b
    Examples:
      essaymark encoders
      essaymark encoders /media/usb/encoders
    """
    from essaymark.analysis.pretrained import weights

    if folder is None:
        from essaymark.analysis.pretrained.__main__ import prepare

        prepare()
        say(f"Deep models are ready to run, from {weights.downloads_folder()}")
        return
    for model in weights.MODELS:
        weights.download(model, folder)
    say(f"The weights are in {folder}. Where they are needed, set ESSAYMARK_ENCODERS to a copy.")
