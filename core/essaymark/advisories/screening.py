"""An essay's screening, which needs no model, and the judgement of it against a model's norms."""

from dataclasses import dataclass

from essaymark.advisories.checks import CHECKS
from essaymark.advisories.material import material_of
from essaymark.advisories.norms import Norms, exceeded
from essaymark.advisories.own_text import own_text
from essaymark.advisories.signals import Signals, measure
from essaymark.advisories.unscorable import unscorable_reason
from essaymark.advisories.vocabulary import Vocabulary
from essaymark.advisories.welfare import welfare
from essaymark.analysis import Analysis
from essaymark.features.errors import find_errors
from essaymark.prompts import Prompt
from essaymark.results import Advisory, Span, WritingError


@dataclass(frozen=True)
class Screening:
    own: Analysis
    """The essay without its repeated and pasted sentences: the part that is scored."""
    errors: tuple[WritingError, ...]
    copied_words: int
    welfare: Advisory | None
    reason: str | None
    """Why no model could score the essay. If so, there are no signals."""
    signals: Signals | None
    spans: dict[str, tuple[Span, ...]]


def screen(analysis: Analysis, prompt: Prompt | None) -> Screening:
    material = material_of(prompt)
    own = own_text(analysis, material)
    reason = unscorable_reason(analysis, own)
    errors: tuple[WritingError, ...] = ()
    signals, spans = None, {}
    if reason is None:
        errors = find_errors(own.analysis)
        vocabulary = Vocabulary.of(own.analysis, material)
        findings = measure(own, vocabulary, errors, material)
        spans = {name: finding.spans for name, finding in findings.items()}
        signals = Signals(
            prompt_id=prompt.prompt_id if prompt else None,
            words=len(own.analysis.word_indices),
            values={name: finding.value for name, finding in findings.items()},
            terms=vocabulary.terms,
        )
    concern = welfare(analysis, material)
    return Screening(own.analysis, errors, own.copied_words, concern, reason, signals, spans)


def judge(screening: Screening, norms: Norms) -> tuple[str | None, tuple[Advisory, ...]]:
    """The reason that the essay is unscorable, if it is, and its advisories, one for each code."""
    advisories = {"welfare": screening.welfare} if screening.welfare else {}
    if screening.signals is None or screening.signals.words < norms.fewest_words:
        return screening.reason or "too_short", tuple(advisories.values())
    for name in exceeded(norms, screening.signals):
        code, message = CHECKS[name][:2]
        advisories.setdefault(code, Advisory(code, message, screening.spans.get(name, ())))
    return None, tuple(advisories.values())
