"""A released backup restores, migrates and goes on working. Only public interfaces are used."""

import httpx
import pytest

from essaymark import Client, Essay, __version__
from tests.real_stack import Stack, User
from tests.releases.drift import Drift
from tests.releases.released import (
    RELEASES,
    parse_reply,
    probe_essays,
    recorded,
    scores_of,
    without_new_fields,
)


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def before(release):
    return recorded(release, "service")


@pytest.fixture(scope="module")
def upgraded(release, postgres, tmp_path_factory):
    home, url = tmp_path_factory.mktemp("upgraded"), postgres.new_empty_database()
    User(home, database_url=url).run("restore", release / "database.dump")
    with Stack(home, workers=1, database_url=url) as stack:
        yield stack
    postgres.drop(url)


@pytest.fixture(scope="module")
def office(upgraded, before):
    """A client with a released admin key."""
    with Client(upgraded.url, before["keys"]["office"]) as client:
        yield client


def get(stack, key, path):
    return httpx.get(stack.url + path, headers={"Authorization": f"Bearer {key}"}, timeout=120)


def test_stored_results_ratings_and_histories_come_back_as_they_were(upgraded, before):
    for path, body in before["replies"].items():
        released = parse_reply(path, body)
        reply = get(upgraded, before["keys"]["office"], path)
        assert reply.status_code == 200, f"{path}: {reply.text}"
        assert released, path
        assert without_new_fields(parse_reply(path, reply.text), released) == released, path


def test_finished_administrations_keep_their_counts_and_engine(release, office, before):
    for name in before["counts"].keys() - before["waiting"].keys():
        counts = before["counts"][name]
        assert without_new_fields(office.status(name).counts, counts) == counts, name
    assert office.status("spring").versions.engine == release.name


@pytest.mark.parametrize(
    ("key", "path", "status"),
    [
        ("office", "/v1/keys", 200),
        ("platform", "/v1/administrations/spring", 200),
        ("platform", "/v1/keys", 403),
        ("rater-a", "/v1/assignments", 200),
        ("rater-a", "/v1/administrations/spring", 403),
        ("former", "/v1/administrations/spring", 401),
    ],
)
def test_keys_keep_their_roles(upgraded, before, key, path, status):
    assert get(upgraded, before["keys"][key], path).status_code == status


def test_registered_models_keep_their_bytes(release, office):
    for path in release.glob("*.model"):
        if path.stem != "starter":  # That name moves on to each release's own.
            assert office.model_file(path.stem) == path.read_bytes(), path.stem


def test_waiting_essays_are_scored_by_the_models_that_they_were_pinned_to(release, office, before):
    scores = recorded(release, "scores")
    for administration, model in before["waiting"].items():
        released = scores["models"][model]
        office.wait(administration, timeout=300)
        results = office.lookup(administration, list(released["scores"]))
        assert {result.status for result in results} == {"scored"}, results[-1]
        assert {result.versions.model for result in results} == {released["version"]}
        assert results[-1].versions.engine == __version__
        drift = Drift.between(released["scores"], scores_of(results), scores["rating_sd"])
        assert drift.is_tolerated, (model, drift)
    both = office.status("by-packed").versions.engine
    assert set(both.split(", ")) == {release.name, __version__}


def test_a_later_wave_joins_a_released_run(release, office, before):
    known = probe_essays(release)
    waiting = next(iter(before["waiting"]))
    receipt = office.submit(waiting, [known[0], Essay("late", known[1].text, known[1].prompt_id)])
    assert (receipt.accepted, receipt.duplicate) == (1, 1)
    office.wait(waiting, timeout=300)
    late, twin = office.lookup(waiting, ["late", known[1].essay_id])
    assert late.status == "scored"
    assert (late.raw_score, late.versions) == (twin.raw_score, twin.versions)


def test_a_deleted_essay_still_cannot_come_back(release, office):
    essay = probe_essays(release)[0]
    receipt = office.submit("spring", [Essay("s39", essay.text, essay.prompt_id)])
    assert receipt.accepted == 0
    assert "deleted" in receipt.rejected[0].reason
