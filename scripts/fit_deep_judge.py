"""Fits the deep judge's formula: `python -m scripts.fit_deep_judge`.

It learns to tell the working misstatements from their true versions and from real essays, nearly
all of whose doubtful claims are only paraphrases. Nothing that is held out enters it.
"""

import random
from collections.abc import Iterator

from benchmarks.claims import SET_ASIDE, analyse, passages, statements
from essaymark.analysis.pretrained.entailment import shared_entailment
from essaymark.facts import find_claims
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts.deep import Cues, DeepJudge
from essaymark.facts.verdicts.doubts import doubts_about
from essaymark.facts.verdicts.passage_claims import PassageClaim
from scripts.fit_confidence import logistic, write_weights
from tests.public_data import essay_rows

SAMPLE = 4000
ACCUSED = 0.002
"""The bias is set so that the formula accuses this share of the real essays."""
HEADER = """\
# The weight of each cue to a misstatement, in log odds. Fitted by scripts/fit_deep_judge.py.
"""


def suspects(text: str, prompt: str) -> Iterator[tuple[str, Cues]]:
    """The words that may conflict, in the claims that the fast judge does not contradict."""
    tree, judge = Tree(analyse(text)), DeepJudge(shared_entailment().infer, 0)
    for claim in find_claims(tree, passages()[prompt], None, is_deep=True):
        if isinstance(claim, PassageClaim) and not claim.conflict:
            for _, difference, cues in judge.suspects(doubts_about(claim.compared)):
                yield tree.text(difference.tokens), cues


def fit() -> dict[str, float]:
    rows = [row for row in (*essay_rows("persuade"), *essay_rows("asap")) if row["fold"] in "012"]
    rows = [row for row in rows if row["prompt_id"] in passages().keys() - SET_ASIDE]
    rows = random.Random(0).sample(rows, SAMPLE)
    real = [[cues for _, cues in suspects(row["text"], row["prompt_id"])] for row in rows]
    examples = [(cues, False) for essay in real for cues in essay]
    for prompt, texts in statements(held_out=False):
        for text in texts:
            examples += [(cues, said not in texts[0]) for said, cues in suspects(text, prompt)]
    weights = logistic(*zip(*examples, strict=True))
    odds = [[sum(weights[name] * cues[name] for name in cues) for cues in essay] for essay in real]
    highest = sorted((max(each) for each in odds if each), reverse=True)
    print(f"{len(rows)} essays; {len(examples)} examples, {sum(y for _, y in examples)} misstated")
    return weights | {
        "bias": round(weights["bias"] - highest[round(ACCUSED * len(rows))] - 0.01, 2)
    }


if __name__ == "__main__":
    write_weights("deep_judge.toml", HEADER, fit())
