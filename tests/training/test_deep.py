"""Deep models, from the command that trains one to the results that it gives."""

import csv
import json
import random
import subprocess
import sys

import pytest
from click.testing import CliRunner

from essaymark import Scorer
from essaymark.analysis.pretrained import encoder as encoder_module
from essaymark.errors import InputError, UnavailableError
from essaymark.model import STARTERS, Model
from essaymark.records.prompts import Scale
from essaymark.training.data import Recipe
from essaymark_cli.main import main
from tests.rated_essays import KIND, WHAT, WHO

# Only the preposition tells a good sentence from a bad one.
PHRASES = [
    ("depend", "on"),
    ("listen", "to"),
    ("wait", "for"),
    ("live", "in"),
    ("agree", "with"),
    ("dream", "of"),
]


def essay(wrong, generator):
    phrases, sentences = generator.sample(PHRASES, 4), []
    for number, (verb, right) in enumerate(phrases):
        other = generator.choice([each for _, each in PHRASES if each != right])
        who, kind, what = (generator.choice(words) for words in (WHO, KIND, WHAT))
        sentences.append(
            f"The {who} {verb} {other if number < wrong else right} the {kind} {what}."
        )
    return " ".join(generator.sample(sentences, 4))


def train(folder, *options):
    arguments = ["train", folder / "rated.csv", "--out", folder / "deep.model", "--deep", *options]
    done = CliRunner().invoke(
        main,
        [*map(str, arguments), "--jobs=1", "--without=content"],
        env={"ESSAYMARK_HOME": str(folder)},
    )
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("deep"), random.Random(0)
    with (folder / "rated.csv").open("w", newline="") as file:
        rows = [(essay(n % 5, generator), 5 - n % 5, int(n % 5 < 2)) for n in range(60)]
        csv.writer(file).writerows([("text", "score", "accuracy"), *rows])
    (folder / "printed.json").write_text(train(folder, "--trait=accuracy", "--json"))
    return folder


@pytest.fixture(scope="module")
def scorer(folder):
    return Scorer(folder / "deep.model")


def test_the_report_sets_fast_beside_deep(folder):
    printed = json.loads((folder / "printed.json").read_text())
    assert printed["model"]["deep"]
    assert list(printed["fast"]) == ["score", "accuracy"]
    assert printed["fast"]["score"]["n"] == printed["n"] == 60
    assert printed["r"] > printed["fast"]["score"]["r"]
    report = (folder / "deep-report" / "report.html").read_text()
    assert "Fast and deep" in report
    assert "--calibrate starter-learners" in report


def test_a_second_training_encodes_nothing_and_gives_the_same_model(folder, monkeypatch):
    first, real = (folder / "deep.model").read_bytes(), encoder_module.Encoder.states
    next((folder / "encodings").iterdir()).write_bytes(b"damaged")
    runs = []
    monkeypatch.setattr(encoder_module.Encoder, "states", lambda *a: runs.append(1) or real(*a))
    assert "fast QWK  deep QWK" in train(folder, "--trait=accuracy")
    assert len(runs) == 1
    assert (folder / "deep.model").read_bytes() == first


def test_the_encoder_is_one_more_contribution(scorer):
    good, bad = scorer.score([essay(wrong, random.Random(1)) for wrong in (0, 4)])
    assert good.contributions["encoder"] > bad.contributions["encoder"]
    assert good.raw_score == pytest.approx(sum(good.contributions.values()))
    assert "encoder" in scorer.model.card.groups


def test_a_result_does_not_depend_on_its_batch(scorer):
    texts = [essay(wrong, random.Random(wrong)) for wrong in range(4)]
    together = scorer.score([*texts, "", texts[0] * 2])
    for text, result in zip(texts, together, strict=False):
        (alone,) = scorer.score([text])
        assert (alone.contributions, alone.errors) == (result.contributions, result.errors)


def test_repeats_and_paragraph_breaks_do_not_reach_the_encoder(scorer):
    text = essay(1, random.Random(2))
    results = scorer.score([text, f"{text} {text}", text.replace(". ", ".\n\n")])
    plain, *others = (result.contributions["encoder"] for result in results)
    # The detector reads the parse, which a sentence's neighbours sway a little.
    assert others == pytest.approx([plain, plain], abs=0.02)


def test_without_the_weights_a_deep_model_is_refused(folder, monkeypatch, tmp_path):
    monkeypatch.setenv("ESSAYMARK_ENCODERS", str(tmp_path))
    monkeypatch.setattr(encoder_module, "shared_encoder", encoder_module.Encoder)
    with pytest.raises(UnavailableError, match="essaymark encoders"):
        Scorer(folder / "deep.model")


@pytest.mark.parametrize("choice", [{"kind": "transparent"}, {"calibrate": Model.read()}])
def test_deep_is_refused_where_the_encoder_could_not_count(choice):
    with pytest.raises(InputError, match="deep"):
        Recipe(deep=True, **choice)


def test_a_fast_model_imports_nothing_of_this():
    program = (
        "import sys, essaymark; essaymark.Scorer().score(['Schools should start later.']);"
        "print({'tokenizers', 'huggingface_hub', 'safetensors'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_learners_starter_tells_weak_english_from_sound(encoder):
    sound = (
        "Many people believe that studying abroad is the best way to learn a language. Although it "
        "is expensive, I agree, because students who live among native speakers have to use the "
        "language every day. My cousin, for example, became fluent after a year in Canada."
    )
    weak = (
        "Many people believes that study in abroad is best way for learn language. Although is "
        "expensive, I am agree, because student who lives between native speaker has to using the "
        "language every days. My cousin, by example, become fluently after of a year on Canada."
    )
    better, worse = Scorer("starter-learners").score([sound, weak])
    assert better.raw_score > worse.raw_score + 0.5
    assert (better.scale, len(better.traits)) == (Scale(1, 5, 0.5), 6)
    assert better.traits["grammar"] > worse.traits["grammar"]


@pytest.mark.parametrize(
    ("name", "suits", "top"),
    [("starter-deep", "school essays", 6), ("starter-learners", "adult", 5)],
)
def test_a_deep_starter_is_small_and_says_whom_it_suits_and_on_what_terms(
    encoder, name, suits, top
):
    (result,) = Scorer(name).score([essay(0, random.Random(0))])
    assert "encoder" in result.contributions
    assert result.scale.max_score == top
    assert any(suits in note for note in result.notes)
    assert any("non-commercial" in note for note in result.notes)
    assert STARTERS[name].stat().st_size < 1_500_000
