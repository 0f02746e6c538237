"""Fetches and builds all that deep models run. A failure's cause goes to stdout."""

import sys

from essaymark.analysis.pretrained.encoder import shared_encoder
from essaymark.analysis.pretrained.entailment import shared_entailment
from essaymark.errors import EssaymarkError


def prepare() -> None:
    shared_encoder()
    shared_entailment()


if __name__ == "__main__":
    try:
        prepare()
    except EssaymarkError as error:
        print(error)
        sys.exit(1)
