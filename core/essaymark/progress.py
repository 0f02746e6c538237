"""How long work tells its caller where it has got to."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the units done, and their total where it is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    pass
