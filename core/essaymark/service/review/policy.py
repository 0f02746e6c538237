"""An administration's rules for combining the machine with raters."""

import hashlib
import math
from typing import Literal, get_args

from msgspec import Struct

from essaymark.errors import InputError
from essaymark.records.prompts import Scale

Kind = Literal["machine", "confirmatory", "contributory"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# In steps of the scale: the gaps reported for the GRE's check and for TOEFL's combined score.
DEFAULT_GAPS = {"confirmatory": 0.5, "contributory": 1.5}
DEFAULT_SAMPLE_PART = 0.5
MAX_SEED = 2**32 - 1


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    kind: Kind = "machine"
    gap: float | None = None
    """Another rater is called when rater and machine differ by more points than this."""
    review_share: float = 0
    """The share of scored essays that the least certain and the random sample may take up."""
    sample_share: float | None = None
    """The share of scored essays in the random sample; by default half of `review_share`."""
    seed: int = 0
    self_serve: bool = True
    """Whether a rater may take the next essay from the queue, or only read what an admin gives."""

    def __post_init__(self) -> None:
        if self.gap is not None and not 0 <= self.gap < math.inf:
            raise InputError(f"The gap is {self.gap:g}; give a number of points, 0 or more.")
        if not 0 <= self.review_share <= 1:
            raise InputError(
                f"The review share is {self.review_share:g}; give a number from 0 to 1, "
                "such as 0.1 for a tenth of the essays."
            )
        if not 0 <= self.sampled_share <= self.review_share:
            raise InputError(
                f"The random sample is {100 * self.sampled_share:g}% of the essays. It is part of "
                f"the share to review, which is {100 * self.review_share:g}%: give a sample from "
                "0 to that, or raise the share.",
            )
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"The seed must be a whole number from 0 to {MAX_SEED}.")

    def __str__(self) -> str:
        parts = [self.kind, *([] if self.gap is None else [f"a gap of {self.gap:g}"])]
        parts.append(f"{100 * self.review_share:g}% to review")
        if self.sampled_share:
            parts.append(f"{100 * self.sampled_share:g}% sampled with seed {self.seed}")
        return ", ".join(parts if self.self_serve else [*parts, "no self-serve"])

    @property
    def sampled_share(self) -> float:
        if self.sample_share is None:
            return self.review_share * DEFAULT_SAMPLE_PART
        return self.sample_share

    def is_discrepant(self, rating: float, machine: float, scale: Scale) -> bool:
        gap = DEFAULT_GAPS[self.kind] * scale.step if self.gap is None else self.gap
        return round(abs(rating - machine), 9) > gap

    def draw(self, essay_id: str) -> float:
        """A number in [0, 1) fixed by seed and ID, so that a sample ignores order and score."""
        digest = hashlib.blake2b(f"{self.seed}:{essay_id}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48
