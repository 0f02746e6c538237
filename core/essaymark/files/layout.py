"""A result as one flat row, and files of results."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from essaymark.files.writing import Cell, check_output, json_line, open_output, write_table
from essaymark.results import Result

INPUT_PREFIX = "input_"
DECIMALS = 6

_LEADING = (
    *("essay_id", "prompt_id", "status", "reason", "score", "raw_score"),
    *("interval_low", "interval_high", "needs_review", "advisories", "final_score", "final_basis"),
)
_TRAILING = (
    *("words", "errors", "hat", "mean_pmi", "facts_supported", "facts_contradicted"),
    *("administration", "revision", "model"),
)


class Layout:
    """The columns of a flat file, which are fixed before its first row."""

    def __init__(
        self,
        traits: Sequence[str] = (),
        contributions: Sequence[str] = (),
        inputs: Sequence[str] = (),
    ) -> None:
        self._traits, self._contributions, self._inputs = traits, contributions, inputs
        ours = [
            *_LEADING,
            *(f"trait_{trait}" for trait in traits),
            *(f"contribution_{group}" for group in contributions),
            *_TRAILING,
        ]
        self.header = (*ours, *_without_clashes(inputs, ours))

    def row(self, result: Result, columns: Mapping[str, str]) -> list[Cell]:
        low, high = result.interval or (None, None)
        profile = result.profile
        verdicts = [claim.verdict for claim in result.facts.claims] if result.facts else None
        return [
            *(result.essay_id, result.prompt_id, result.status, result.reason),
            *(result.score, result.raw_score, low, high, result.needs_review),
            " ".join(advisory.code for advisory in result.advisories),
            *(result.final_score, result.final_basis),
            *(result.traits.get(trait) for trait in self._traits),
            *(_rounded(result.contributions.get(group)) for group in self._contributions),
            result.words,
            len(result.errors) if result.status == "scored" else None,
            _rounded(profile.hat if profile else None),
            _rounded(profile.mean_pmi if profile else None),
            None if verdicts is None else verdicts.count("supported"),
            None if verdicts is None else verdicts.count("contradicted"),
            *(result.administration, result.revision),
            result.versions.model if result.versions else None,
            *(columns.get(name) for name in self._inputs),
        ]


def write_results(path: Path, records: Iterable[tuple[Result, Mapping[str, str]]]) -> None:
    """Write results, each with its input's other columns, in the format that `path` names."""
    check_output(path)
    if path.suffix.lower() == ".jsonl":
        with open_output(path) as file:
            file.writelines(json_line(result) for result, _ in records)
        return
    # Any row may bring a new trait or column, so rows wait on disk until the header is known.
    traits: dict[str, object] = {}
    groups: dict[str, object] = {}
    inputs: dict[str, object] = {}
    with tempfile.TemporaryFile() as spool:
        for result, columns in records:
            traits.update(result.traits)
            groups.update(result.contributions)
            inputs.update(columns)
            spool.write(json_line((result, dict(columns))))
        spool.seek(0)
        layout = Layout(list(traits), list(groups), list(inputs))
        decoder = msgspec.json.Decoder(tuple[Result, dict[str, str]])
        write_table(path, layout.header, (layout.row(*decoder.decode(line)) for line in spool))


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)


def _without_clashes(inputs: Sequence[str], ours: Sequence[str]) -> Iterator[str]:
    # Case is ignored, as spreadsheets and databases ignore it.
    reserved = {name.casefold() for name in ours}
    taken = reserved | {name.casefold() for name in inputs}
    for name in inputs:
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name = INPUT_PREFIX + name
            taken.add(name.casefold())
        yield name
