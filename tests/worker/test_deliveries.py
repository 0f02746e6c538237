import json
import random
import threading
import time
from contextlib import ExitStack
from datetime import timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import select, update

from essaymark_cli import connection
from essaymark_store import receivers, webhooks
from essaymark_store.tables import deliveries
from essaymark_store.tenants import DEFAULT
from essaymark_worker import deliveries as delivering
from essaymark_worker import supervision
from essaymark_worker.deliveries import due_webhooks, take_turn
from tests.faults import delivery_processes
from tests.practice import practice_essays
from tests.real_stack import until
from tests.receiver import Inbox
from tests.review.programme import Programme, outcome


@pytest.fixture
def spring(api, call):
    return Programme(api, call)


@pytest.fixture
def listen(api):
    """Starts a receiver, and registers it."""
    with ExitStack() as open_inboxes:

        def start(answer=lambda event: 204, **wanted):
            inbox = open_inboxes.enter_context(Inbox(answer))
            added = api.post("/v1/webhooks", json={"url": inbox.url, **wanted}).json()
            inbox.secret, inbox.id = added["secret"], added["id"]
            return inbox

        yield start


@pytest.fixture
def deliver(engine, call):
    """Sends what is due, after the clock has moved on by `seconds`."""

    def after(seconds=0):
        past, hooks = timedelta(seconds=seconds), webhooks.webhooks
        times = {name: deliveries.c[name] - past for name in ("due_at", "failing_since")}
        call(lambda c: c.execute(update(deliveries).values(times)))
        call(lambda c: c.execute(update(hooks).values(free_at=hooks.c.free_at - past)))
        return sum(take_turn(engine, each, "lease") for each in due_webhooks(engine))

    return after


def essays(count):
    return {f"e{n}": outcome() for n in range(count)}


def state(api, *fields):
    webhook = api.get("/v1/webhooks").json()["webhooks"][0]
    return tuple(webhook[name] for name in fields)


def test_a_receiver_gets_the_feeds_events_from_when_it_was_added(api, spring, listen, deliver):
    spring.score({"earlier": outcome()})
    inbox, counsellor = listen(), listen(events=["essay.welfare"])
    theirs = listen(tenant="hill")
    spring.score({"a": outcome(), "b": outcome(4, "welfare")})
    assert state(api, "waiting") == (4,)
    assert (deliver(), deliver(3600)) == (5, 0)
    feed = api.get("/v1/events").json()["events"][2:]
    assert sorted(inbox.accepted, key=lambda event: event["cursor"]) == feed
    assert counsellor.accepted == [feed[0]]
    assert theirs.posts == 0
    assert state(api, "state", "delivered", "waiting", "last_error") == ("ok", 4, 0, None)


def test_a_concern_goes_ahead_of_a_backlog(call, spring, listen, engine):
    inbox = listen()
    spring.score({**essays(5), "z": outcome(4, "welfare")})
    due_webhooks(engine)
    first, *_ = call(webhooks.claim, inbox.id, "lease").events.values()
    assert first.type == "essay.welfare"


def test_a_receiver_that_fails_half_the_time_ends_with_every_event(api, spring, listen, deliver):
    chance = random.Random(1)
    inbox = listen(lambda event: chance.choice([500, None, 204, 204]))
    spring.score(essays(250))
    for _ in range(25):
        deliver(3600)
    assert len(inbox.ids) == len(inbox.accepted) == 251
    assert state(api, "state", "waiting", "failed_attempts") == ("ok", 0, inbox.posts - 251)


def test_an_event_is_retried_less_and_less_often_for_a_day(api, call, spring, listen, deliver):
    inbox = listen(lambda event: 500, events=["essay.finished"])
    spring.score(essays(1))
    deliver()
    waits = []
    while wait := call(
        lambda c: c.scalar(
            select(deliveries.c.due_at - webhooks.webhooks.c.last_failed_at).join_from(
                deliveries, webhooks.webhooks
            )
        )
    ):
        waits.append(wait.total_seconds())
        deliver(waits[-1])
    assert waits[0] < 2
    assert waits[:24] == sorted(waits[:24])
    assert 23.9 < sum(waits) / 3600 < 25.3
    assert inbox.posts == len(waits) + 1
    fields = ("state", "waiting", "given_up", "last_error")
    assert state(api, *fields) == ("failing", 0, 1, "HTTP 500")
    metric = f'essaymark_webhook_given_up{{tenant="default",webhook="{inbox.id}"}} 1.0'
    assert metric in api.get("/metrics").text

    inbox.answer = lambda event: 200
    assert deliver(86_400) == 0
    api.post(f"/v1/webhooks/{inbox.id}/retry").raise_for_status()
    assert deliver() == 1
    assert state(api, *fields) == ("ok", 0, 0, "HTTP 500")


def test_our_own_outage_does_not_use_up_an_events_day(api, spring, listen, deliver, engine):
    listen(lambda event: 500)
    spring.score(essays(1))
    due_webhooks(engine)
    deliver(7 * 86_400)
    assert state(api, "waiting", "given_up") == (2, 0)


def test_a_dead_receiver_is_not_tried_for_each_event_that_it_is_owed(api, spring, listen, deliver):
    inbox = listen(lambda event: None)
    spring.score(essays(300))
    deliver()
    assert inbox.posts <= delivering.CONNECTIONS * webhooks.FAILURES_BEFORE_PAUSE
    inbox.answer = lambda event: 204
    assert deliver(webhooks.LONGEST_PAUSE_SECONDS) == 301


@pytest.mark.parametrize("status", [429, 410])
def test_a_receiver_may_ask_for_a_pause_or_an_end(api, spring, listen, deliver, status):
    inbox = listen(lambda event: b"HTTP/1.0 %d No\r\nRetry-After: 600\r\n\r\n" % status)
    spring.score(essays(20))
    deliver()
    inbox.answer = lambda event: 204
    assert deliver(300) == 0
    if status == 410:
        assert (deliver(86_400), *state(api, "state", "waiting")) == (0, "gone", 21)
        api.post(f"/v1/webhooks/{inbox.id}/retry").raise_for_status()
    assert deliver(300) == 21


def test_a_sender_that_dies_or_is_late_loses_nothing(api, call, spring, listen, deliver, engine):
    inbox = listen()
    spring.score(essays(2))
    due_webhooks(engine)
    batch = call(webhooks.claim, inbox.id, "of the dead")
    assert deliver() == 0
    assert deliver(webhooks.LEASE.total_seconds()) == 3
    call(webhooks.settle, batch, dict.fromkeys(batch.events, receivers.Reply(410, "HTTP 410")))
    assert state(api, "state", "delivered") == ("ok", 3)


def test_a_reply_that_never_ends_is_cut_off(api, spring, listen, deliver, monkeypatch):
    monkeypatch.setattr(delivering, "SENDING_SECONDS", 0.5)
    monkeypatch.setattr(receivers, "REPLY_SECONDS", 0.5)
    inbox, cut = listen(events=["essay.finished"]), threading.Event()

    def drip(peer, address):
        with peer, pytest.raises(OSError):
            while True:
                peer.send(b"H")
                time.sleep(0.02)
        cut.set()

    inbox.finish_request = drip
    spring.score(essays(1))
    deliver()
    assert state(api, "waiting", "last_error") == (1, "no answer in time")
    assert cut.wait(30)


def test_a_deleted_essay_is_not_posted(api, spring, listen, deliver, engine):
    inbox = listen(events=["essay.finished"])
    spring.score(essays(2))
    due_webhooks(engine)
    api.delete("/v1/essays/e0").raise_for_status()
    deliver()
    assert [event["data"]["essay_id"] for event in inbox.accepted] == ["e1"]


def test_only_the_installations_admins_may_register_what_is_not_public_https(api, spring, hosts):
    key = api.post("/v1/keys", json={"name": "it", "role": "admin", "tenant": "hill"}).json()
    hill = {"Authorization": f"Bearer {key['secret']}"}
    hosts |= {"sis.example": ["11.0.0.1"], "mixed.example": ["11.0.0.1", "10.0.0.1"]}

    def add(url, headers=None, **wanted):
        return api.post("/v1/webhooks", json={"url": url, **wanted}, headers=headers)

    others = [
        "http://sis.example",
        "https://mixed.example",
        "https://127.0.0.1",
        "https://no.example",
    ]
    assert len({add(url, hill).json()["detail"] for url in others}) == 1
    assert {add(url, hill).status_code for url in others} == {403}
    assert [add(url, tenant="hill").json()["public"] for url in others] == [False] * 4
    assert add("https://sis.example", hill).json()["public"]
    assert add("https://sis.example", hill).status_code == 409
    assert add("https://sis.example", hill, tenant="default").status_code == 403
    assert add("https://sis.example", spring.key("portal", "client")).status_code == 403

    ours = add("https://sis.example").json()["id"]
    assert api.delete(f"/v1/webhooks/{ours}", headers=hill).status_code == 404
    assert api.post(f"/v1/webhooks/{ours}/retry", headers=hill).status_code == 404
    assert f'webhook="{ours}"' not in api.get("/metrics", headers=hill).text
    listed = api.get("/v1/webhooks", headers=hill)
    assert len(listed.json()["webhooks"]) == 5
    assert "whsec_" not in listed.text


def test_a_name_that_turns_private_is_not_posted_to(api, spring, deliver, hosts):
    with Inbox() as inbox:
        hosts["sis.example"] = ["11.0.0.1"]
        api.post("/v1/webhooks", json={"url": f"https://sis.example:{inbox.server_port}"})
        hosts["sis.example"] = ["127.0.0.1"]
        spring.score(essays(1))
        deliver()
    assert inbox.connections == 0
    assert state(api, "last_error") == ("the name no longer leads to public addresses alone",)


def test_the_process_starts_only_for_a_webhook_and_is_replaced_if_it_hangs(
    engine, listen, monkeypatch
):
    started = []
    idle = supervision.subprocess.Popen
    monkeypatch.setattr(
        supervision.subprocess,
        "Popen",
        lambda command, **options: started.append(idle(["sleep", "60"])) or started[-1],
    )
    process = supervision.SideProcess(
        engine, "essaymark_worker.deliveries", webhooks.any_registered
    )
    process.tend()
    assert not started
    listen()
    for silent_seconds in (120, 120, 0):
        monkeypatch.setattr(supervision, "SILENT_SECONDS", silent_seconds)
        process.tend()
    assert [each.poll() for each in started] == [-9, None]
    process.stop()


def test_a_command_that_stops_the_stack_waits_for_posts_and_says_what_is_left(
    api, call, spring, listen, deliver, capsys, monkeypatch
):
    listen(), listen(lambda event: 500)
    spring.score(essays(1))
    client = SimpleNamespace(webhooks=lambda: call(webhooks.list_all, DEFAULT))
    monkeypatch.setattr(connection, "time", SimpleNamespace(monotonic=lambda: 0, sleep=deliver))
    connection._let_webhooks_finish(client)
    assert "still owed 2 events" in capsys.readouterr().err
    assert state(api, "delivered") == (2,)


def test_the_stack_delivers_past_a_hung_receiver_and_the_death_of_its_sender(stack):
    def add(inbox, *options):
        inbox.secret = stack.run("webhooks", "add", inbox.url, *options).stdout.strip()

    def finished():
        return {event["data"]["essay_id"] for event in inbox.accepted}

    first, second = practice_essays(2)
    released = threading.Event()
    with Inbox(lambda event: released.wait() and 500) as hung, Inbox() as inbox, ExitStack() as end:
        end.callback(lambda: [stack.client.remove_webhook(w.id) for w in stack.client.webhooks()])
        end.callback(released.set)
        hung.secret = stack.client.add_webhook(hung.url).secret
        add(inbox, "--event=essay.finished")
        stack.client.score(first, administration="posted")
        until(lambda: hung.posts and stack.client.webhooks()[1].delivered)
        assert stack.client.webhooks()[0].failed_attempts == 0
        until(lambda: delivery_processes(stack))[0].kill()
        stack.client.score(second, administration="posted")
        until(lambda: finished() == {first.essay_id, second.essay_id})
        assert inbox.url in stack.run("webhooks", "list").stdout
        assert "still owed" in stack.run("webhooks", "remove", hung.url).stderr
    printed = stack.run("events", "--json", "--cursor", inbox.accepted[0]["cursor"]).stdout
    assert inbox.accepted[-1] in map(json.loads, printed.splitlines())
