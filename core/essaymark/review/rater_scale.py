"""Whether a model's scores can stand beside one rater's."""

from collections.abc import Mapping

from essaymark.errors import ConflictError
from essaymark.model.card import ModelCard
from essaymark.prompts import Prompt
from essaymark.review.policy import Policy


def check_rater_scale(policy: Policy, model: ModelCard, prompts: Mapping[str, Prompt]) -> None:
    """Raise if the policy would compare a rating with a score on another scale.

    The model knows when its training scores were sums of ratings. Otherwise the raters' scale is
    the one that the administration's prompts state.
    """
    if policy.kind == "machine":
        return
    for prompt_id in dict.fromkeys((*model.scorers, *prompts)):
        scale, training = model.scale(prompt_id, prompts), model.summary(prompt_id)
        if scale is None or training is None:
            continue
        stated = prompts[prompt_id].scale if prompt_id in prompts else None
        if not training.single_rater_scale:
            fault = "which is a sum of ratings"
        elif stated and stated != scale:
            fault = f"but raters score it from {stated}"
        else:
            continue
        subject = f"prompt {prompt_id!r}" if prompt_id else "essays"
        raise ConflictError(
            f"This policy sets the machine's score beside one rater's, and the model scores "
            f"{subject} from {scale}, {fault}. Train a model on one rater's scores."
        )
