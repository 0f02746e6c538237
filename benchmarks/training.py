"""Time and memory of `essaymark train` on one prompt: python -m benchmarks.training [ESSAYS]

PERSUADE's essays are repeated where more are asked for than it has.
"""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from tests.public_data import essay_rows, sample_rows


def main(count: int = 1500) -> None:
    rows = sample_rows("persuade", min(count, len(essay_rows("persuade"))))
    with tempfile.TemporaryDirectory() as folder:
        essays = Path(folder) / "rated.csv"
        with essays.open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["text", "score"])
            table.writerows((row["text"], row["score"]) for row in islice(cycle(rows), count))
        command = [Path(sys.executable).with_name("essaymark"), "train", essays]
        started = time.perf_counter()
        subprocess.run(
            [*command, "--out", Path(folder) / "model", "--min=1", "--max=6"], check=True
        )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{count:,} essays: {time.perf_counter() - started:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
        f"{usage.ru_maxrss / 2**20:.2f} GB in the largest process"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
