"""How often analysis gives stock spaCy's answers, and whether batches change them."""

import click

from benchmarks.timing import report
from essaymark.analysis.analyser import Analyser
from tests.analysis.stock import agreement_with_stock, changed_by_batching, mixed_sample


@click.command(help=__doc__)
@click.option("--compared", default=2000, help="Essays to set beside stock spaCy.")
@click.option("--batched", default=5000, help="Essays to analyse alone and in batches.")
def main(compared: int, batched: int) -> None:
    analyser = Analyser()
    for kind, share in agreement_with_stock(analyser, mixed_sample(compared)).items():
        report(f"{kind} equal to stock, {compared:,} essays", f"{share:.5%}")
    changed = changed_by_batching(analyser, mixed_sample(batched), sizes=(7, 32, 200))
    report(f"analyses changed by batching, {batched:,} essays", str(changed))


if __name__ == "__main__":
    main()
