"""What scoring and training cost through each interface, at a usual size and at ten times that.

python -m benchmarks.interfaces passages    a fast model, with long passages and many prompts
python -m benchmarks.interfaces deep        a deep model, with and without a passage
python -m benchmarks.interfaces training    training a deep model

Figures are CPU time: of this process, any command that it runs and the whole service together.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import httpx
import msgspec

from benchmarks.features import cost, post_form, run_chosen, submit_by_page
from benchmarks.load import download, service
from benchmarks.timing import report
from essaymark import Essay, Prompt, Scorer, files
from essaymark.records.prompts import read_prompts
from essaymark.service.review.documents import NewRating
from tests.practice import write_essays
from tests.public_data import essay_rows, sample_rows, sample_texts, shared_data
from tests.real_stack import Stack, until

PROMPTS_IN_TURN = (15, 150)

_numbers = count()


class Ways:
    """Each takes essays from their file to their results."""

    def __init__(self, stack: Stack, http: httpx.Client, model: str) -> None:
        self.stack, self.http, self.model = stack, http, model

    def library(self, path: Path, prompts: Path) -> None:
        with path.open("rb") as file:
            rows = files.read_essays(files.Source(file, path.name), files.Reading())
            essays = [row.essay for row in rows if isinstance(row, files.EssayRow)]
        Scorer(self.model, prompts=prompts).score(essays)

    def score(self, path: Path, prompts: Path) -> None:
        self.stack.run("score", path, *self._options(prompts))

    def submit(self, path: Path, prompts: Path) -> None:
        self.stack.run("submit", path, *self._options(prompts), "--administration", next(_numbers))

    def request(self, path: Path, prompts: Path) -> None:
        address = f"/v1/administrations/{(name := str(next(_numbers)))}"
        file, fields = (path.name, path.read_bytes()), self._fields(prompts)
        self.http.post(f"{address}/essays", files={"file": file}, data=fields).raise_for_status()
        self.stack.client.wait(name)
        download(self.http, f"{address}/results?format=csv")

    def page(self, path: Path, prompts: Path) -> None:
        name = str(next(_numbers))
        submit_by_page(self.stack, self.http, path, name, **self._fields(prompts))
        self.stack.client.wait(name)
        download(self.http, f"/administrations/{name}/results.csv")

    def _options(self, prompts: Path) -> tuple[object, ...]:
        return "--model", self.model, "--prompts", prompts, "--out", self.stack.home / "out.csv"

    def _fields(self, prompts: Path) -> dict[str, str]:
        return {"model": self.model, "prompts": prompts.read_text("utf-8")}


def _cases(in_turn: Sequence[int]) -> Iterator[tuple[str, Prompt, list[str | None]]]:
    """ASAP's first prompt with a passage. Other passages are made of PERSUADE's essays."""
    prompts = read_prompts(shared_data() / "essays/asap_prompts.json").values()
    prompt = next(each for each in prompts if each.source_text)
    own, filler = prompt.source_text or "", "\n\n".join(sample_texts("persuade", 1000))
    pieces = (filler[start : start + len(own)] for start in count(0, len(own)))
    yield "No passage", prompt, [None]
    yield f"A passage of {len(own):,} characters", prompt, [own]
    yield "Ten times as long", prompt, [own + filler[-9 * len(own) :]]
    for number in in_turn:
        yield f"{number} prompts in turn", prompt, [next(pieces) for _ in range(number)]


def scoring(model: str, in_turn: Sequence[int], essays: int) -> None:
    with service() as (stack, http):
        ways = Ways(stack, http, model)
        each_way = (ways.library, ways.score, ways.submit, ways.request, ways.page)

        def timed(size: int, prompt: Prompt, passages: list[str | None]) -> Iterator[float]:
            texts = [r["text"] for r in essay_rows("asap") if r["prompt_id"] == prompt.prompt_id]
            batch = (Essay(str(n), texts[n], str(n % len(passages))) for n in range(size))
            path, listed = write_essays(stack.home / "in.csv", batch), stack.home / "prompts.json"
            for way in each_way:
                # A new last line, or a process would still have the passage from the last way.
                new = f"\n\nForm {next(_numbers)}."
                prompts = [
                    Prompt(str(n), prompt.text, p and p + new) for n, p in enumerate(passages)
                ]
                listed.write_bytes(msgspec.json.encode(prompts))
                yield cost(stack, partial(way, path, listed), whole=True)

        cases = list(_cases(in_turn))
        list(timed(essays, *cases[1][1:]))  # The first use loads the models.
        for size in (essays, 10 * essays):
            print(f"\nSeconds for {size:,} essays, by {', '.join(w.__name__ for w in each_way)}")
            for case, prompt, passages in cases:
                report(case, "  ".join(f"{spent:.1f}" for spent in timed(size, prompt, passages)))


def training(essays: int) -> None:
    """On ELLIPSE's essays. Neither the library nor HTTP offers training."""
    rows = sample_rows("ellipse", 11 * essays)
    with service() as (stack, http):

        def page(name: str) -> None:
            post_form(stack, http, "/train", name=f"m{name}", method="deep", administrations=name)
            until(lambda: f"m{name}" in {m.name for m in stack.client.models()}, 3600, pause=1)

        prompts = stack.home / "prompts.json"
        prompts.write_bytes(msgspec.json.encode([Prompt("p", None, None, 1, 5, 0.5)]))
        print("Seconds by command; again, with the encodings kept; by page")
        for some in (rows[:essays], rows[essays:]):
            name, path = str(len(some)), stack.home / "rated.csv"
            table = [(row["essay_id"], row["text"], "p", row["score"]) for row in some]
            files.write_table(path, ("essay_id", "text", "prompt_id", "score"), table)
            stack.run(
                "submit", path, "--prompts", prompts, "--model=starter", f"--administration={name}"
            )
            ratings = (NewRating(row["essay_id"], "r1", float(row["score"])) for row in some)
            assert not stack.client.add_ratings(name, ratings).rejected
            options = ("--deep", "--prompts", prompts, "--out", stack.home / f"{name}.model")
            command = partial(stack.run, "train", path, *options)
            works = (command, command, partial(page, name))
            costs = (f"{cost(stack, work, whole=True):.1f}" for work in works)
            report(f"{len(some):,} essays", "  ".join(costs))


if __name__ == "__main__":
    run_chosen(
        __doc__,
        passages=(partial(scoring, "starter", PROMPTS_IN_TURN), 150),
        deep=(partial(scoring, "starter-deep", ()), 30),
        training=(training, 100),
    )
