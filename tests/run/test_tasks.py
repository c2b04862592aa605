"""`restore` and `forget`, as the engine carries them out."""

import pyarrow.parquet as pq
import pytest

from pagewalk.dataset import retention
from pagewalk.destinations.progress import Delivery
from pagewalk.errors import Conflict, NotFound
from pagewalk.exports import download
from pagewalk.run import worker
from pagewalk.run.upload import upload
from pagewalk.service import history, runs
from pagewalk.service.records import changes
from pagewalk.sources import registry, state
from tests.support.api import numbered
from tests.support.engine import URL, expect, paged, pages_of, single


@pytest.fixture
def records(engine):
    records = numbered(30)
    engine.api.answer = lambda call: records
    return records


def test_after_a_restore_the_same_records_are_unchanged(engine, records):
    good = engine.run(single()).run
    engine.run(single(fields=[{"name": "title", "path": "id"}]))
    expect(engine.restore(good), updated=30, calls=0, version=3)
    expect(engine.run(single()), unchanged=30, version=3)


def test_restoring_what_is_there_publishes_no_version(engine, records):
    expect(engine.restore(engine.run(single()).run), status="complete", unchanged=30, version=1)


def test_the_walk_after_a_restore_is_full(engine):
    records = [{"id": n, "at": f"2024-05-0{n + 1}T00:00:00Z"} for n in range(3)]
    engine.api.answer = lambda call: [each for each in records if each["at"] > call.query["since"]]
    manifest = single(request={"url": URL + "?since={offset.timestamp}"}, changes={"path": "at"})
    first = engine.run(manifest).run
    records.append({"id": 3, "at": "2024-06-01T00:00:00Z"})
    engine.run(manifest)
    expect(engine.restore(first), removed=1)
    expect(engine.run(manifest), fetched=4, added=1)
    expect(engine.run(manifest), fetched=0)


@pytest.mark.parametrize("by", ["time", "token"])
def test_a_restored_row_goes_though_the_feed_has_already_told_of_its_deletion(engine, by):
    records = {n: {"id": n, "at": 1000 + n} for n in range(25)}

    def answer(call):
        since = int(call.query.get("since", 0))
        listed = [each for each in records.values() if (each["at"] > since if since else "gone" not in each)]
        return pages_of(listed, total=False)(call) | {"sync": max(each["at"] for each in records.values())}

    engine.api.answer = answer
    mark, feed = {
        "time": ("{offset.timestamp:epoch}", {"path": "at", "format": "epoch"}),
        "token": ("{offset.token}", {"tokenPath": "sync"}),
    }[by]
    request = {"url": URL + "?cursor={cursor}", "params": {"since": mark}}
    manifest = paged("cursor", request=request, changes=feed, deleted={"path": "gone"})
    first = engine.run(manifest).run
    records[7] = {"id": 7, "at": 2000, "gone": True}
    records[8]["at"] = 3000
    expect(engine.run(manifest, full=True), removed=1)
    expect(engine.restore(first), added=1)
    expect(engine.run(manifest), status="complete", held=1)
    expect(engine.run(manifest), removed=1, records=24)
    expect(engine.run(manifest), fetched=0)


def test_a_restore_gives_up_an_unfinished_walk(engine):
    engine.api.answer = pages_of(records := numbered(30))
    first = engine.run(paged(paging={"resume": True})).run
    records[0]["title"] = "new"
    expect(engine.run(paged(paging={"resume": True}, budget={"maxCallsPerRun": 2})), status="partial", updated=1)
    engine.restore(first)
    expect(engine.run(paged(paging={"resume": True})), status="complete", updated=1, fetched=30)


def test_restored_rows_of_an_item_that_is_gone_are_swept_again(engine, records):
    def of(*values):
        return single(request={"url": URL + "/{item}"}, forEach={"values": values})

    both = engine.run(of("a", "b")).run
    expect(engine.run(of("a"), force=True), removed=30)
    expect(engine.restore(both), added=30)
    expect(engine.run(of("a"), force=True), removed=30, unchanged=30)


def test_a_restored_file_still_replaces_its_own_rows(engine):
    source_id = engine.save({"name": "s", "file": True})
    first = upload(engine.backend, source_id, "a.json", b"[{n: 1}, {n: 2}]").run
    upload(engine.backend, source_id, "a.json", b"[]")
    upload(engine.backend, source_id, "b.json", b"[{n: 'one'}]")
    expect(engine.restore(first), added=2, removed=1)
    expect(upload(engine.backend, source_id, "a.json", b"[{n: 2}]"), removed=1, unchanged=1)


def test_a_task_leaves_the_schedule_and_waits_for_no_run(engine, records):
    source = {"name": "s", "schedule": {"every": "PT6H"}, "jsonApiManifest": single()}
    run, due, source_id = engine.run(source).run, engine.state().next_run, engine.state().id
    engine.clock.sleep(3600)
    history.restore(engine.backend, source_id, run)
    for ask in (runs.request, history.forget):
        with pytest.raises(Conflict):
            ask(engine.backend, source_id)
    worker.work(engine.backend, source_id)
    assert engine.state().next_run == due
    runs.request(engine.backend, source_id)
    with pytest.raises(Conflict, match="under way"):
        history.restore(engine.backend, source_id, run)


def test_a_cancelled_restore_changes_nothing(engine, records):
    first = engine.run(single()).run
    records.pop()
    engine.run(single())
    history.restore(engine.backend, engine.state().id, first)
    runs.cancel(engine.backend, engine.state().id)
    expect(worker.work(engine.backend, engine.state().id), status="failed", reason="cancelled", records=29)


def test_keep_history_says_how_long_a_version_lasts(engine, records):
    source = {"name": "s", "keepHistory": "P90D", "jsonApiManifest": single()}
    first = engine.run(source).run
    records.pop()
    engine.run(source)
    engine.clock.sleep(89 * 86400)
    engine.run(source)
    assert history.as_of(engine.backend, engine.state().id, first).rows == 30
    engine.run(source | {"keepHistory": "P60D"})
    with pytest.raises(NotFound):
        history.as_of(engine.backend, engine.state().id, first)


def test_forget_leaves_no_deleted_or_excluded_value_in_any_file(engine, records, tmp_path):
    fields = [{"name": "city", "facet": True}, {"name": "age", "type": "INT"}]
    for each in records:
        each |= {"email": f"PRIVATE{each['id']}@example.com", "city": "Lima"}
    records.append({"id": "PRIVATE-id", "city": "PRIVATE town", "age": "PRIVATE age"})
    first = engine.run(single(fields=fields, keepOthers=True)).run
    for format in ("csv", "parquet"):
        download.prepare(engine.backend, registry.get(engine.backend.table, engine.state().id), format)
    engine.run(manifest := single(fields=fields, keepOthers=True, exclude=["email"]))
    records.pop()
    expect(engine.run(manifest), removed=1)

    def holding():
        found = []
        for file in filter(lambda path: path.is_file(), (tmp_path / "home").rglob("*")):
            text = str(pq.read_table(file).to_pylist()).encode() if file.suffix == ".parquet" else file.read_bytes()
            found += [file.name] * (b"PRIVATE" in text)
        return found

    assert len(holding()) > 3
    rows = engine.rows()
    expect(engine.forget(), status="complete", records=30, calls=0)
    assert (holding(), engine.rows()) == ([], rows)
    with pytest.raises(NotFound, match="no longer kept"):
        history.as_of(engine.backend, engine.state().id, first)
    expect(engine.run(manifest), unchanged=30)


def test_forget_waits_for_a_destination_that_is_behind(engine, records):
    engine.run(single())
    records.pop()
    engine.run(single())
    state.change(engine.backend, engine.state().id, lambda now: now.deliveries.update(slow=Delivery(position=1)))
    with pytest.raises(Conflict, match="slow is behind"):
        engine.forget()


def test_a_destination_is_sent_a_restore_and_nothing_of_a_forget(world, turing):
    world.run(numbered(6))
    first = world.state.last.run
    world.run(numbered(4, 1))
    history.restore(world.backend, world.id, first)
    worker.work(world.backend, world.id)
    world.deliver()
    assert len(turing.documents) == 6
    turing.api.calls.clear()
    history.forget(world.backend, world.id)
    worker.work(world.backend, world.id)
    assert (world.deliver()["status"], turing.api.calls) == ("current", [])
    assert world.run(numbered(5))["warnings"] == [] and len(turing.documents) == 5


def test_a_version_that_stood_for_months_can_still_be_named_by_its_run(engine, records):
    first = engine.run(single()).run
    engine.clock.sleep(90 * 86400)
    engine.run(single())
    records.pop()
    engine.run(single())
    expect(engine.restore(first), added=1)


def test_forget_takes_a_key_that_no_row_has_any_more(engine, records):
    records.append({"id": 99, "shares": {"someone@example.com": "rw"}})
    engine.run(single())
    records.pop()
    engine.run(single())
    engine.forget()
    assert [column.name for column in engine.version().columns] == ["id", "title"]


def test_a_forget_that_is_killed_does_not_say_that_it_has_erased(engine, records, monkeypatch):
    engine.run(single())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(retention, "erase_before", lambda *arguments: 1 / 0)
        engine.forget()
    assert "not erased yet" in runs.reports(engine.backend, engine.state().id)[0].message
    worker.work(engine.backend, engine.state().id)
    assert runs.reports(engine.backend, engine.state().id)[0].message.endswith("is erased.")


def test_a_task_under_a_manifest_that_never_ran_leaves_each_row_with_its_item(engine, records):
    engine.run(manifest := single(request={"url": URL + "/{item}"}, forEach={"values": ["a"]}))
    engine.save(single())
    engine.forget()
    records.pop()
    expect(engine.run(manifest), removed=1)


def test_a_restore_undoes_the_holds_of_a_bad_walk(engine, records):
    records[:] = numbered(300)
    good = engine.run(single()).run
    del records[10:]
    expect(engine.run(single()), held=290)
    expect(engine.restore(good), held=0)
    expect(engine.run(single()), held=290, removed=0)


def test_a_restore_says_that_excluded_values_may_be_back(engine, records):
    first = engine.run(single()).run
    engine.run(single(exclude=["title"]))
    assert "`exclude`" in engine.restore(first).warnings[0]


def test_changes_since_a_run_whose_log_is_gone(engine, records):
    first = engine.run(single()).run
    records.pop()
    second = engine.run(single()).run
    engine.forget()
    assert list(changes(engine.backend, engine.state().id, second)) == []
    with pytest.raises(NotFound, match=f"change log since {first} is no longer kept"):
        list(changes(engine.backend, engine.state().id, first))
