"""What the user asks of a model."""

from msgspec import Struct

from essaymark.errors import InputError
from essaymark.prompts import Prompt, Scale
from essaymark.scoring import Model
from essaymark.scoring.groups import BASE_SCORE, FACTS, GROUPS, WORD_ASSOCIATION
from essaymark.scoring.model import ANY_PROMPT, Kind

OPTIONAL_GROUPS = tuple(group for group in GROUPS if group != BASE_SCORE)


class Recipe(Struct, frozen=True, kw_only=True):
    kind: Kind = "default"
    generic: bool = False
    """One scorer for every prompt, seen or not, in place of one for each."""
    without: frozenset[str] = frozenset()
    prompts: dict[str, Prompt] = {}
    keep_prompts: bool = True
    scale: Scale | None = None
    """For prompts that state none. Failing this, a scale is taken from the ratings."""
    notes: tuple[str, ...] = ()
    pack: str | None = None
    calibrate: Model | None = None
    """A generic model to move onto the ratings' scale, in place of learning a new one."""

    def __post_init__(self) -> None:
        if unknown := self.without - set(OPTIONAL_GROUPS):
            raise InputError(f"No group is called {min(unknown)!r}: {', '.join(OPTIONAL_GROUPS)}.")
        if not self.keep_prompts and not self.generic:
            raise InputError("Only a --generic model can do without the prompts it was trained on.")
        if self.calibrate and not self.calibrate.generic:
            raise InputError("Only a model that was trained with --generic can be calibrated.")
        if self.calibrate and (self.kind == "transparent" or self.without):
            raise InputError("Calibration keeps a model's weights, so it cannot change its groups.")

    @property
    def is_monotone(self) -> bool:
        """Free curves fit one prompt best, but bend the wrong way for writers unlike its own."""
        return self.generic or self.kind == "transparent"

    @property
    def knowledge_groups(self) -> list[str]:
        return [group for group in (WORD_ASSOCIATION, FACTS) if group not in self.without]

    def scorer_key(self, prompt_id: str | None) -> str:
        return ANY_PROMPT if self.generic else prompt_id or ANY_PROMPT
