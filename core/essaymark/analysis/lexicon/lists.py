"""Word lists kept as text files beside the code that uses them."""

from importlib.resources import files


def read_lines(package: str, name: str) -> list[str]:
    """The file's lines, without blank ones and `#` comments."""
    lines = files(package).joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def read_words(package: str, name: str) -> frozenset[str]:
    return frozenset(word for line in read_lines(package, name) for word in line.split())
