"""What of an essay is the writer's own, whether it can be scored, and whether to call a person."""

from essaymark.advisories.norms import Norms, fit_norms
from essaymark.advisories.screening import Screening, judge, screen
from essaymark.advisories.signals import Signals
from essaymark.advisories.unscorable import REASONS

__all__ = ["REASONS", "Norms", "Screening", "Signals", "fit_norms", "judge", "screen"]
