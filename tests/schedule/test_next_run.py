from pagewalk.run import worker
from pagewalk.schedule.tick import owed, tick
from tests.support.api import Answer, numbered
from tests.support.engine import single


def scheduled(schedule, name="s", **rest):
    return {"name": name, "jsonApiManifest": single(name=name), "schedule": schedule, **rest}


def pass_time(engine, seconds):
    """Ticks each minute, and delivers every nudge twice. Returns the minutes in which runs ended."""
    ended = []
    for minute in range(seconds // 60):
        for nudge in owed(engine.backend, engine.clock.now()) * 2:
            if worker.work(engine.backend, nudge.source):
                ended.append(minute)
        engine.clock.sleep(60 - engine.clock.now() % 60)
    return ended


def test_a_doubled_tick_starts_one_run(engine):
    engine.api.answer = lambda call: numbered(1)
    engine.save(scheduled({"cron": "*/10 * * * *"}))
    assert pass_time(engine, 1800) == [10, 20]


def test_a_paused_or_manual_source_is_never_due(engine):
    engine.save(scheduled({"every": "PT1M"}, enabled=False))
    engine.save(scheduled("manual", name="other"))
    assert owed(engine.backend, engine.clock.now() + 10**9) == []


def test_a_passing_failure_is_tried_again_with_backoff_and_a_lasting_one_is_not(engine):
    engine.api.answer = lambda call: Answer({}, 503)
    engine.save(scheduled({"every": "PT1H"}))
    assert pass_time(engine, 720) == [0, 1, 3, 6, 11]
    engine.api.answer = lambda call: Answer({}, 403)
    assert len(pass_time(engine, 3000)) == 1


def test_a_follower_runs_after_its_parent_unless_that_failed(engine):
    parent = engine.save(scheduled("manual", name="parent"))
    engine.save(scheduled({"after": "parent"}))
    engine.api.answer = lambda call: Answer({}, 403)
    worker.run_now(engine.backend, parent)
    assert pass_time(engine, 120) == []
    engine.api.answer = lambda call: numbered(1)
    worker.run_now(engine.backend, parent)
    assert (pass_time(engine, 120), engine.ids()) == ([0], [0])


def test_a_source_that_nobody_takes_up_is_overdue(engine):
    engine.save(scheduled({"every": "PT1M"}))
    assert tick(engine.backend) == (1, 0, 0, [])
    engine.clock.sleep(1000)
    assert tick(engine.backend) == (1, 1, 0, [])
