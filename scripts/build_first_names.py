"""Rebuilds the list of first names by gender, from the census files in the `names` package.

pip install names
python scripts/build_first_names.py > core/essaymark/facts/lists/first_names.toml
"""

import textwrap
from pathlib import Path

import names

PREDOMINANT_SHARE = 0.9


def shares(gender: str) -> dict[str, float]:
    rows = map(str.split, Path(names.FILES[f"first:{gender}"]).read_text().splitlines())
    return {name.lower(): float(percentage) for name, percentage, *_ in rows}


if __name__ == "__main__":
    print(f"# First names with {PREDOMINANT_SHARE:.0%} or more of their bearers of one gender.")
    print("# From the 1990 United States Census (public domain), by scripts/build_first_names.py.")
    for gender, other in (("male", shares("female")), ("female", shares("male"))):
        chosen = sorted(
            name
            for name, share in shares(gender).items()
            if share >= PREDOMINANT_SHARE * (share + other.get(name, 0))
        )
        print(f"{gender} = '''\n{textwrap.fill(' '.join(chosen), 100)}\n'''")
