"""What a cancel stops, and what a run shows while it waits."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import pytest

from pagewalk.clock import Clock
from pagewalk.run import checkpoints, waiting
from pagewalk.service import runs
from tests.support.api import Answer, numbered
from tests.support.engine import expect, paged, pages_of, single
from tests.support.rest import until

HONEST = pages_of(numbered(100))


def cancel(engine):
    assert runs.cancel(engine.backend, engine.state().id)


def live(engine):
    return runs.reports(engine.backend, engine.state().id)[0]


@pytest.mark.parametrize("budget", [{}, {"callsPerDay": 99}, {"key": "acme"}, {"callsPerMinute": 600}])
@pytest.mark.parametrize(
    "third",
    [None, Answer({}, 503), Answer({}, 429, {"Retry-After": 8}), Answer(b"", 302, {"Location": "?page=3"})],
    ids=["page", "retry", "told wait", "redirect"],
)
def test_no_call_starts_after_a_cancel(engine, budget, third):
    def answer(call):
        if len(engine.api.calls) == 3:
            cancel(engine)
            return third or HONEST(call)
        return HONEST(call)

    engine.api.answer, start = answer, engine.clock.now()
    expect(engine.run(paged(budget=budget)), status="partial", reason="cancelled", records=20 if third else 30, calls=3)
    assert (len(engine.api.calls), engine.clock.now() - start < 2) == (3, True)


@pytest.mark.parametrize(
    ("budget", "third", "why"),
    [({}, Answer({}, 429, {"Retry-After": 8}), "The API answered 429"), ({"callsPerMinute": 7}, None, "the pace")],
)
def test_a_live_report_has_its_counts_and_says_what_it_waits_for(engine, budget, third, why):
    seen = []

    def answer(call):
        seen.append(live(engine))
        return third if third and len(engine.api.calls) == 3 else pages_of(numbered(35))(call)

    engine.api.answer = answer
    expect(report := engine.run(paged(budget=budget)), status="complete")
    expect(seen[3], status="running", calls=3, fetched=20 if third else 30)
    assert seen[3].message.startswith("Waiting until 2026-03-04T09:00:") and why in seen[3].message
    assert "Waiting" not in report.message


def test_a_paced_run_says_so_at_every_checkpoint(engine):
    seen = []
    engine.api.answer = lambda call: seen.append(live(engine).message) or pages_of(numbered(400))(call)
    engine.run(paged(budget={"callsPerMinute": 12}))
    assert all("the pace" in message for message in seen[1:])


def test_replies_are_counted_as_they_come_under_a_pace_with_concurrency(engine, released):
    seen = []
    engine.api.answer = HONEST
    manifest = paged(paging={"totalPath": "total", "concurrency": 8}, budget={"callsPerMinute": 600})
    engine.run(manifest, watch=lambda report: seen.append(report.calls - report.fetched // 10))
    assert max(seen) < 7


@pytest.fixture
def released(engine, monkeypatch):
    """Real time, in short slices. A call that hangs waits for this event."""
    engine.backend = replace(engine.backend, clock=Clock())
    monkeypatch.setattr(waiting, "SLICE", 0.02)
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", (0.05, 0.05))
    yield (event := Event())
    event.set()


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_call_that_hangs_is_shown_and_then_abandoned(engine, released, concurrency):
    engine.api.answer = lambda call: HONEST(call) if int(call.query["page"]) < 3 else released.wait(90)
    manifest = paged(paging={"totalPath": "total", "concurrency": concurrency, "resume": True})
    engine.save(manifest)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(engine.run, manifest)
        until(lambda: engine.state().run and "Waiting for a reply from https://api.test since" in live(engine).message)
        until(lambda: (live(engine).fetched, live(engine).calls) == (20, 2 + concurrency))
        cancel(engine)
        expect(running.result(60), reason="cancelled", records=20, calls=2 + concurrency)
    engine.api.answer = HONEST
    assert engine.run(manifest).fetched == 80


def test_a_refresh_token_that_is_being_replaced_is_waited_for_and_kept(engine, released):
    def answer(call):
        if call.path != "/token":
            return numbered(1)
        assert b"refresh_token=first" in call.body and not released.is_set()
        cancel(engine)
        released.wait(0.3)  # many slices
        released.set()
        return {"access_token": "access", "refresh_token": "second"}

    engine.api.answer = answer
    auth = {"type": "oauth2", "grantType": "refresh_token", "tokenUrl": "https://api.test/token"}
    manifest = single(auth=auth | {"refreshToken": "{secret:r}"})
    expect(engine.run(manifest, {"r": "first"}), reason="cancelled", calls=0)
    expect(engine.run(manifest), status="complete", calls=1)


def test_no_refresh_token_is_spent_after_a_cancel(engine):
    def answer(call):
        if call.path == "/token":
            return {"access_token": "access", "refresh_token": "second"}
        cancel(engine)
        return Answer({}, 401)

    engine.api.answer = answer
    auth = {"type": "oauth2", "grantType": "refresh_token", "tokenUrl": "https://api.test/token"}
    expect(engine.run(single(auth=auth | {"refreshToken": "{secret:r}"}), {"r": "first"}), reason="cancelled")
    assert [call.path for call in engine.api.calls] == ["/token", "/list"]
