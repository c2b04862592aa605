import gc

from pagewalk.paging.reply import Reply
from pagewalk.run import stages
from tests.support.api import Answer, numbered
from tests.support.engine import expect, paged, pages_of


def test_a_reply_is_freed_before_the_next_is_fetched(engine):
    def replies_in_memory():
        gc.collect()
        return sum(type(each) is Reply for each in gc.get_objects())

    honest, counts = pages_of(numbered(25)), []
    engine.api.answer = lambda call: counts.append(replies_in_memory()) or honest(call)
    expect(engine.run(paged()), status="complete")
    assert counts == [counts[0]] * 4


def test_a_run_that_is_told_to_wait_goes_through_every_stage(engine, monkeypatch):
    stage_of, passed = stages.stage_of, []

    def noting(run):
        if [stage := stage_of(run)] != passed[-1:]:
            passed.append(stage)
        return stage

    monkeypatch.setattr(stages, "stage_of", noting)
    honest = pages_of(numbered(15))
    engine.api.answer = lambda call: (
        Answer({}, 429, {"Retry-After": 30}) if len(engine.api.calls) == 2 else honest(call)
    )
    expect(engine.run(paged()), status="complete", records=15, calls=4)
    assert passed == ["planning", "walking", "waiting", "walking", "publishing"]
