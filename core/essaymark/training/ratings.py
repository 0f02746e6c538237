"""Reading rated essays. Every row is either used or left out with its reason."""

from msgspec import Struct

from essaymark.errors import InputError
from essaymark.essays import Essay
from essaymark.files import EssayFile, EssayRow, Rejection, parse_number, reject_reused_ids
from essaymark.scoring.prompt_scorer import SCORE


class Columns(Struct, frozen=True):
    """Which of a file's columns hold what. `score` is found by its usual names if not given."""

    score: str | None = None
    traits: tuple[str, ...] = ()
    human2: str | None = None
    by: tuple[str, ...] = ()


class RatedEssay(Struct, frozen=True):
    essay: Essay
    ratings: dict[str, float]
    """The overall `score`, and each trait that was rated."""
    row: int = 0
    second_rating: float | None = None
    subgroups: dict[str, str] = {}
    """For the report alone: never an input to a score."""


class LeftOut(Struct, frozen=True):
    row: int
    essay_id: str
    prompt_id: str | None
    reason: str
    rated: RatedEssay | None = None
    """Where the ratings are sound, and only the text is at fault."""

    @classmethod
    def of(cls, row: RatedEssay | EssayRow, reason: str) -> "LeftOut":
        rated = row if isinstance(row, RatedEssay) else None
        return cls(row.row, row.essay.essay_id, row.essay.prompt_id, reason, rated)


class RatedFile(Struct, frozen=True):
    essays: list[RatedEssay]
    left_out: list[LeftOut]


def read_rated(file: EssayFile, columns: Columns) -> RatedFile:
    score = file.score_column(columns.score)
    traits = [file.column(name) for name in columns.traits]
    second = file.column(columns.human2) if columns.human2 else None
    by = [file.column(name) for name in columns.by]
    if {score, SCORE} & set(traits) or score == second:
        raise InputError(
            f"Column {score!r} is the overall score; it cannot also be something else."
        )

    essays, left_out, seen = [], [], set()
    for row in reject_reused_ids(file):
        if isinstance(row, Rejection):
            left_out.append(LeftOut(row.row, row.essay_id, row.prompt_id, row.reason))
        elif (rating := parse_number(row.columns[score])) is None:
            problem = "not a number" if row.columns[score].strip() else "empty"
            left_out.append(LeftOut.of(row, f"the score is {problem}"))
        elif row.essay.essay_id in seen:
            left_out.append(LeftOut.of(row, "an earlier row has the same ID and text"))
        else:
            seen.add(row.essay.essay_id)
            rated = {name: parse_number(row.columns[name]) for name in traits}
            ratings = {SCORE: rating} | {k: v for k, v in rated.items() if v is not None}
            second_rating = parse_number(row.columns[second]) if second else None
            subgroups = {name: row.columns[name] for name in by}
            essays.append(RatedEssay(row.essay, ratings, row.row, second_rating, subgroups))

    for trait in traits:
        if essays and not any(trait in rated.ratings for rated in essays):
            raise InputError(f"Column {trait!r} holds no numbers, so it cannot be a trait.")
    return RatedFile(essays, left_out)
