"""What is kept, for how long, and what a deletion leaves."""

import pytest

from pagewalk.dataset import keys, limits, read, versions
from pagewalk.destinations.progress import Delivery
from pagewalk.errors import Conflict, NotFound, Refused
from pagewalk.run.upload import upload
from pagewalk.service import runs, saving
from pagewalk.sources import state
from tests.support.api import numbered
from tests.support.engine import URL, expect, single

DAY = 86400


def files(engine, prefix):
    return [blob.key for blob in engine.backend.blobs.list(keys.root(engine.state().id) + prefix)]


def publish(engine, count):
    engine.api.answer = lambda call: numbered(count)
    engine.run(single())
    return engine.version()


def test_old_versions_go_but_never_from_under_a_reader_or_a_destination(engine):
    first, second, third, fourth = (publish(engine, count) for count in (8, 9, 7, 3))
    state.change(engine.backend, engine.state().id, lambda now: now.deliveries.update(slow=Delivery(position=2)))
    engine.clock.sleep(29 * DAY)
    publish(engine, 3)
    assert [len(list(read.rows(engine.backend, each))) for each in (first, second, third)] == [8, 9, 7]

    engine.clock.sleep(32 * DAY)
    publish(engine, 3)
    with pytest.raises(NotFound, match="no longer kept"):
        versions.get(engine.backend.table, first.source, first.number)
    assert len(list(read.rows(engine.backend, second))) == 9
    assert set(files(engine, "table/")) == second.file_keys() | fourth.file_keys()
    assert len(files(engine, "work/")) == 3  # the ledger, the partitions and the known pages
    assert [report.version for report in runs.reports(engine.backend, engine.state().id)] == [4, 4, 2]


def test_deleting_a_source_in_mid_run_leaves_nothing(engine, tmp_path):
    manifest = single(request={"url": URL + "?key={secret:key}"})
    engine.api.answer = lambda call: numbered(3)
    engine.run(manifest, {"key": "a-secret"})

    def answer(call):
        saving.delete(engine.backend, engine.state().id)
        return numbered(4)

    engine.api.answer = answer
    with pytest.raises(Conflict, match="deleted"):
        engine.run(manifest)
    assert list(engine.backend.blobs.list("")) == list(engine.backend.table.list(state.GROUP)) == []
    assert not list(tmp_path.glob("home/secrets/*.json"))


def test_a_file_replaces_its_own_rows_and_a_refused_one_changes_nothing(engine):
    source_id = engine.save({"name": "s", "file": True})

    def send(name, text):
        return upload(engine.backend, source_id, name, text.encode())

    send("a.json", "[{n: 1}, {n: 1}, {n: 2}]")
    expect(send("b.json", "[{n: 1, tag: 'x'}]"), added=1, records=4)
    expect(send("a.json", "[{n: 1}, {n: 3}]"), added=1, removed=2, unchanged=1)
    for text, cause in (("[{n: 'one'}]", "'n'"), ("", "b.json"), ("{}", "no list")):
        with pytest.raises(Refused, match=cause):
            send("b.json", text)
    expect(send("b.json", "[{n: 1, tag: 7}]"), added=1, removed=1)  # only this file ever had the key
    assert sorted((row["_file"], row["n"]) for row in engine.rows().values()) == [
        ("a.json", 1),
        ("a.json", 3),
        ("b.json", 1),
    ]
    assert [report.status for report in runs.reports(engine.backend, source_id)].count("failed") == 3


def test_two_files_with_the_same_row_each_keep_theirs(engine):
    source_id = engine.save({"name": "s", "file": True})
    for name, text in (("a.json", b"[{n: 1}]"), ("b.json", b"[{n: 1}]"), ("b.json", b"[]")):
        upload(engine.backend, source_id, name, text)
    assert [row["_file"] for row in engine.rows().values()] == ["a.json"]


@pytest.mark.parametrize("published", [0, 1])
def test_publishes_that_keep_failing_leave_only_the_last_ones_files(engine, monkeypatch, published):
    kept = publish(engine, 2).file_keys() if published else set()
    monkeypatch.setattr(limits, "MAX_PARTS", 0)
    engine.api.answer = lambda call: numbered(3)
    for _ in range(3):
        expect(engine.run(single()), reason="too_large")
    assert len({key.rpartition("/")[2][:10] for key in set(files(engine, "table/")) - kept}) == 1
