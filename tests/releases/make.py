"""Makes a release's folder: its models, a pack, a database, and what it answered with them.

Run it once, from the project's root, with the Python of the release:

    path/to/release/.venv/bin/python -m tests.releases.make

The essays are composed from model-written paragraphs, and their ratings are generated.
"""

import csv
import gzip
import json
import random
import re
import shutil
import statistics
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path

import httpx
import psycopg

from essaymark import Client, Essay, Scorer, __version__
from tests.real_stack import Stack, User

HERE = Path(__file__).parent
PARAGRAPHS = tomllib.loads((HERE / "paragraphs.toml").read_text(encoding="utf-8"))
PROMPT_IDS = ("library", "canal")
TRAINING_ESSAYS, PROBE_ESSAYS = 240, 72
MODELS = {
    "default": "--trait ideas --trait conventions --human2 second",
    "transparent": "--transparent",
    "generic": "--generic",
    "calibrated": "--calibrate starter",
    "base-score": "--base-score base_score",
    "packed": "--knowledge pack",
}


def compose(essay_id, prompt_id):
    """A rated essay. Its rating follows both how well and how much is written."""
    chance, parts = random.Random(essay_id), PARAGRAPHS[prompt_id]
    skill = chance.uniform(-0.3, 2.3)
    points = chance.sample(range(len(parts["points"])), chance.randint(1, 4))
    outline = [chance.choice(parts["openings"]), *(parts["points"][n] for n in sorted(points))]
    if chance.random() < 0.9:
        outline.append(chance.choice(parts["endings"]))
    levels = [min(max(round(chance.gauss(skill, 0.35)), 0), 2) for _ in outline]
    paragraphs = []
    for versions, level in zip(outline, levels, strict=True):
        sentences = re.split(r"(?<=[.?]) ", versions[level])
        paragraphs.append(" ".join(sentences[:-1] if chance.random() < 0.25 else sentences))
    quality = statistics.fmean(levels)
    merit = 0.8 + 1.4 * quality + 0.5 * len(points)

    def rating(value, highest=6):
        return min(max(round(chance.gauss(value, 0.45)), 1), highest)

    return {
        "essay_id": essay_id,
        "prompt_id": prompt_id,
        "text": ("\n\n" if chance.random() < 0.85 else " ").join(paragraphs),
        "score": rating(merit),
        "second": rating(merit),
        "ideas": rating(0.4 + 0.6 * len(points) + 0.6 * quality, 4),
        "conventions": rating(1.2 + 1.3 * quality, 4),
        "base_score": round(chance.gauss(merit, 0.5), 2),
        "school": chance.choice(["North", "Río Verde"]),
    }


def composed(prefix, count):
    return [compose(f"{prefix}{n}", PROMPT_IDS[n % 2]) for n in range(count)]


def as_essays(rows):
    return [Essay(r["essay_id"], r["text"], r["prompt_id"], r["base_score"]) for r in rows]


def write_rows(path, rows, *columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns or rows[0], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_json(path, document):
    text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
    path.write_bytes(
        gzip.compress(text.encode(), mtime=0) if path.suffix == ".gz" else text.encode()
    )


def make_prompts(out):
    scale = {"min_score": 1, "max_score": 6}
    traits = dict.fromkeys(("ideas", "conventions"), scale | {"max_score": 4})
    prompts = [
        {"prompt_id": prompt_id, **scale, "traits": traits}
        | {name: text for name, text in PARAGRAPHS[prompt_id].items() if name.endswith("text")}
        for prompt_id in PROMPT_IDS
    ]
    write_json(out / "prompts.json", prompts)


def make_pack(user, work, out):
    articles = [{"title": title, "text": text} for title, text in PARAGRAPHS["articles"].items()]
    for parts in map(PARAGRAPHS.get, PROMPT_IDS):
        for versions in parts["openings"] + parts["points"] + parts["endings"]:
            articles.append({"text": "\n".join(versions[1:])})
    (work / "corpus.jsonl").write_text("".join(json.dumps(each) + "\n" for each in articles))
    user.run("knowledge", "build", "corpus.jsonl", "--out=pack", "--jobs=1", cwd=work)
    shutil.copytree(work / "pack", out / "pack", ignore=shutil.ignore_patterns(".*"))


def make_models(user, work, out, probes):
    rated = composed("t", TRAINING_ESSAYS)
    shutil.copy(files("essaymark") / "starter/model.essaymark", out / "starter.model")
    for name, options in MODELS.items():
        columns = [c for c in rated[0] if c != "base_score" or name == "base-score"]
        file = write_rows(work / "rated.csv", rated, *columns)
        places = (f"--prompts={out}/prompts.json", f"--out={out}/{name}.model", "--report=report")
        user.run("train", file, *options.split(), *places, "--jobs=1", cwd=work)
    scores = {}
    for name in ("starter", *MODELS):
        scorer = Scorer(model=out / f"{name}.model", prompts=out / "prompts.json")
        results = scorer.score(as_essays(probes))
        assert all(result.status == "scored" for result in results)
        scores[name] = {
            "version": results[0].versions.model,
            "scores": {r.essay_id: (r.score, r.raw_score) for r in results},
            "traits": {r.essay_id: r.traits for r in results if r.traits},
        }
    rating_sd = statistics.pstdev(row["score"] for row in rated)
    write_json(out / "scores.json.gz", {"rating_sd": rating_sd, "models": scores})


def use_service(stack, work, out, probes):
    """A term's work: keys, models, revisions, ratings, overrides, a policy and a rescore."""
    client, prompts = stack.client, out / "prompts.json"
    roles = {"office": "admin", "platform": "client", "rater-a": "rater", "former": "client"}
    keys = {name: client.add_key(name, role).secret for name, role in roles.items()}
    client.revoke_key("former")
    stack.run("knowledge", "load", out / "pack")
    for name in MODELS:
        client.add_model(name, out / f"{name}.model")

    spring = composed("s", 40)
    odd = {
        "blank": "",
        "a/b é": "I do not want to write this essay.",
        "repeated": "\n\n".join([PARAGRAPHS["library"]["points"][0][1]] * 4),
    }
    extra = [spring[0] | {"essay_id": essay_id, "text": text} for essay_id, text in odd.items()]
    file = write_rows(work / "in.csv", spring + extra, "essay_id", "prompt_id", "text", "school")
    stack.run(
        "submit", file, "--administration=spring", "--model=transparent", f"--prompts={prompts}"
    )

    def rate(rows, rater, column, *traits):
        ratings = [
            {"essay_id": row["essay_id"], "rater": rater, "score": row[column]}
            | {"traits": {trait: row[trait] for trait in traits}}
            for row in rows
        ]
        reply = client.request(
            "POST", "/v1/administrations/spring/ratings", json={"ratings": ratings}
        )
        assert reply.json()["accepted"] == len(rows), reply.text

    rate(spring[:30], "rater-a", "score", "ideas")
    rate(spring[:10], "rater-b", "second")
    revised = compose("revised", "library")["text"]
    client.submit("spring", [Essay("s0", revised, "library")], replace=True)
    client.wait("spring")
    client.rescore("spring", model="default")
    client.wait("spring")
    stack.run("ratings", "policy", "spring", "contributory", "--review-share=0.2", "--seed=7")
    client.override("s1", 6, "Appeal upheld", "spring")
    client.override("blank", 0, "Nothing was written", "spring")
    client.override("s2", 1, "Entered by mistake", "spring")
    client.override("s2", None, "Withdrawn", "spring")
    client.delete_essay("s39", "spring")

    for name in ("starter", "packed", "base-score"):
        client.submit(f"by-{name}", as_essays(probes[:6]), model=name, prompts=prompts)
        client.wait(f"by-{name}")
    return keys


def leave_waiting(client: Client, out, probes):
    """With no worker running. Returns the model of each administration that has essays waiting."""
    waiting = {"waiting-starter": "starter", "waiting-default": "default", "by-packed": "packed"}
    for administration, model in waiting.items():
        client.submit(administration, as_essays(probes), model=model, prompts=out / "prompts.json")
    client.submit("cancelled", as_essays(probes[:3]), model="generic")
    client.cancel("cancelled")
    return waiting


def record_replies(client: Client):
    """What must never change, by the path that gives it."""
    spring = "/v1/administrations/spring"
    paths = [
        *(f"{spring}/results?format={form}" for form in ("jsonl", "csv")),
        f"{spring}/results?format=jsonl&run=1",
        f"{spring}/ratings?format=jsonl",
        f"{spring}/review-queue?format=jsonl",
        f"{spring}/policy",
        *(
            f"/v1/essays/{essay_id}/history?administration=spring"
            for essay_id in ("s0", "s1", "s2", "blank", "a%2Fb%20%C3%A9")
        ),
        *(
            f"/v1/administrations/by-{name}/results?format=jsonl"
            for name in ("starter", "base-score")
        ),
        *(f"/v1/essays/p{number}?administration=by-packed" for number in range(6)),
    ]
    with http(client.url, client.add_key("recorder", "admin").secret) as service:
        return {path: service.get(path).raise_for_status().text for path in paths}


def drop_starter_knowledge(database_url):
    """It is 50 MB, and the next start loads it again. It was the first to be loaded."""
    with psycopg.connect(database_url) as connection:
        connection.execute("DELETE FROM pair_rows WHERE counts_id = 1")
        connection.execute("DELETE FROM pair_counts WHERE id = 1")
        connection.execute("DELETE FROM extractions WHERE set_id = 1")
        connection.execute("DELETE FROM extraction_sets WHERE id = 1")


def http(url, key):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120)


def make(work, out):
    user, probes = User(work / "home"), composed("p", PROBE_ESSAYS)
    write_json(out / "probes.json.gz", probes)
    make_prompts(out)
    make_pack(user, work, out)
    make_models(user, work, out, probes)
    with Stack(user.home, workers=1) as stack:
        keys = use_service(stack, work, out, probes)
    with Stack(user.home, workers=0) as stack:
        waiting = leave_waiting(stack.client, out, probes)
        replies = record_replies(stack.client)
        counts = {each.name: each.counts for each in stack.client.administrations()}
        drop_starter_knowledge(stack.database_url)
        stack.run("backup", out / "database.dump")
    service = {"keys": keys, "waiting": waiting, "counts": counts, "replies": replies}
    write_json(out / "service.json.gz", service)


if __name__ == "__main__":
    folder = HERE.absolute() / __version__
    folder.mkdir()  # A release's folder is never made twice.
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch), folder)
