"""A run's changes, a record's history, and the look before a restore."""

import json
import random

import pytest

from pagewalk.dataset import log, versions
from pagewalk.run import worker
from pagewalk.service import record_history, records, restore_preview
from tests.dataset.test_histories import Model, filled
from tests.support.engine import expect, single
from tests.support.routes import Routes

OPS = ("added", "updated", "removed")


def run_with(engine, values, keep="P30D", **manifest):
    """`values` has each row's `v`, by id."""
    engine.api.answer = lambda call: [{"id": key, "v": value} for key, value in values.items()]
    return engine.run({"name": "s", "keepHistory": keep, "jsonApiManifest": single(**manifest)}, force=True)


def told(changes):
    return [(change["op"], change["record"]["v"], change.get("before")) for change in changes]


@pytest.mark.parametrize(("seed", "where"), [(11, "engine"), (14, "on_aws")])
def test_each_run_op_and_record_has_its_share_of_the_whole_log(request, monkeypatch, seed, where):
    monkeypatch.setattr(record_history, "QUIET", 1)
    model = Model(engine := request.getfixturevalue(where), seed)
    reports = []
    for _ in range(5):
        reports.append(engine.run(model.manifest, force=True))
        model.edit()
        model.edit()
    reports.append(engine.restore(reports[1].run))
    routes = Routes(engine)
    whole = routes.all("changes", "changes", since="2020-01-01")
    assert {change["op"] for change in whole} == set(OPS)
    for change in whole:
        assert change.keys() == {"op", "_id", "run", "time", "record", *["before"] * (change["op"] == "updated")}
    for report in reports:
        own = [change for change in whole if change["run"] == report.run]
        assert routes.all("changes", "changes", run=report.run, limit=100) == own
        for op in OPS:
            limit = getattr(report, op) // 2 + 1
            pages = routes.pages("changes", run=report.run, op=op, limit=limit)
            found = [change for page in pages for change in page["changes"]]
            assert found == [change for change in own if change["op"] == op]
            assert (len(found), len(pages)) == (getattr(report, op), max(-(-len(found) // limit), 1))
    removed = [change for change in whole if change["op"] == "removed"]
    assert routes.all("changes", "changes", since="2020-01-01", op="removed") == removed
    for row_id in ["never", *(change["_id"] for change in [removed[0], whole[0], *whole[-3:]])]:
        own = [change for change in reversed(whole) if change["_id"] == row_id]
        assert routes.get("history", recordId=row_id) == {"changes": own, "next": None}
        assert routes.all("history", "changes", recordId=row_id, limit=1) == own


def test_a_run_that_changed_nothing_or_cannot_be_read(engine):
    first, idle = (run_with(engine, {1: "a"}) for _ in range(2))
    routes = Routes(engine)
    assert routes.get("changes", run=idle.run) == {"changes": [], "next": None}
    assert routes.send("GET", "changes", run=first.run, since=first.run)[1]["problems"][0]["path"] == "run"
    assert routes.send("GET", "changes", op="moved")[1]["problems"][0]["path"] == "op"
    assert routes.send("GET", "changes", run="nope")[0] == 404
    assert routes.send("GET", "changes", run=routes.send("POST", "indexAll")[1]["run"])[0] == 409


def test_history_that_has_expired_or_was_forgotten_is_cut(engine):
    reports = []
    for values in ({1: "a"}, {1: "b"}, {1: "c", 2: "x"}, {1: "d", 2: "x"}):
        reports.append(run_with(engine, values, keep="PT36H"))
        engine.clock.sleep(86400)
    routes = Routes(engine)
    page = routes.get("history", recordId="1")
    assert told(page["changes"]) == [("updated", "d", {"v": "c"}), ("updated", "c", {"v": "b"})]
    assert (page["next"], page["cut"]) == (None, True)
    assert [routes.send("GET", "changes", run=report.run)[0] for report in reports] == [404, 404, 200, 200]
    assert "keepHistory" in routes.send("GET", "changes", run=reports[1].run)[1]["message"]

    cursor = routes.get("history", recordId="1", limit=1)["next"]
    forgetting = engine.forget()
    for sent in (None, cursor):
        assert routes.get("history", recordId="1", cursor=sent) == {"changes": [], "next": None, "cut": True}
    assert routes.get("changes", run=forgetting.run)["changes"] == []


def test_a_page_of_history_ends_in_time_and_at_its_size(engine, monkeypatch):
    engine.save(single())
    routes = Routes(engine)
    assert routes.get("history", recordId="1") == {"changes": [], "next": None}
    assert [routes.send("GET", "history", **query)[0] for query in ({}, {"recordId": "1", "cursor": "x"})] == [400] * 2
    for values in ({1: "a", 2: 0}, {2: 0}, {2: 1}, {1: "b", 2: 1}):
        run_with(engine, {key: str(value) for key, value in values.items()})

    def pages():
        return [told(page["changes"]) for page in routes.pages("history", recordId="1")]

    newest, middle, oldest = ("added", "b", None), ("removed", "a", None), ("added", "a", None)
    monkeypatch.setattr(records, "PAGE_BYTES", 10)
    assert pages() == [[newest], [middle], [oldest]]
    monkeypatch.setattr(record_history, "PAGE_SECONDS", -1)
    assert pages() == [[newest], [], [middle], [oldest]]


def test_history_passes_over_the_versions_that_left_a_row_where_it_was(engine, monkeypatch):
    still = dict.fromkeys(range(1, 20), "still")
    for number in range(7):
        run_with(engine, still | {0: f"v{number}", 1: "late" if number else "early"})
    searched, told_of = [], log.told_of
    monkeypatch.setattr(log, "told_of", lambda *given: searched.append(given[1].number) or told_of(*given))
    monkeypatch.setattr(record_history, "QUIET", 2)
    routes = Routes(engine)
    assert told(routes.get("history", recordId="5")["changes"]) == [("added", "still", None)]
    assert searched == [7, 6, 1]
    moved = told(routes.get("history", recordId="1")["changes"])  # compaction has written it again since
    assert moved == [("updated", "late", {"v": "early"}), ("added", "early", None)]


@pytest.mark.parametrize(("seed", "where"), [(0, "engine"), (1, "engine"), (2, "engine"), (3, "on_aws")])
def test_a_preview_says_what_the_restore_then_does(request, monkeypatch, seed, where):
    monkeypatch.setattr(restore_preview, "SHOWN", 5)
    model, chance = Model(engine := request.getfixturevalue(where), seed), random.Random(seed)
    fields, runs, seen = model.manifest["fields"], [], set()
    for _ in range(4):
        for _ in range(2):
            model.edit()
            retyped = chance.choice([[], [], [{"name": "v", "type": "DOUBLE"}], [{"name": "v"}]])
            columns = {"fields": [*fields, *retyped], "keepOthers": chance.random() < 0.8}
            runs.append(engine.run(model.manifest | columns, force=True).run)
        routes, run, state = Routes(engine), chance.choice(runs), engine.state()
        present, preview = engine.rows(), routes.get("restore/preview", run=run)
        assert (engine.state(), preview["version"]) == (state, state.head.version)

        assert routes.send("POST", "restore", run=run, ifVersion=preview["version"])[0] == 200
        report = worker.work(engine.backend, state.id)
        expect(report, status="complete", **{op: preview[op] for op in OPS})
        made = {each["_id"]: each for each in routes.all("changes", "changes", run=report.run, limit=1000)}
        assert [each["op"] for each in preview["changes"]] == [op for op in OPS for _ in range(min(preview[op], 5))]
        for change in preview["changes"]:
            real = {name: value for name, value in made.pop(change["_id"]).items() if name not in ("run", "time")}
            if change["op"] == "removed":  # the log has it in the columns that were restored
                assert filled(real["record"]).items() <= filled(change["record"]).items()
                real["record"] = present[change["_id"]]
            assert json.dumps(change, sort_keys=True) == json.dumps(real, sort_keys=True)
            seen.add(change["op"])
        runs.append(report.run)
    assert len(seen) > 1


def test_a_preview_refuses_what_a_restore_does(engine):
    first, second, third = (run_with(engine, {1: value}) for value in "abc")
    routes = Routes(engine)
    old = versions.get(engine.backend.table, engine.state().id, 1).model_copy(update={"metadata": None})
    engine.backend.table.write(old.write())
    nothing = {"version": 3, "added": 0, "updated": 0, "removed": 0, "changes": []}
    assert routes.get("restore/preview", run=third.run) == nothing
    under_way = routes.send("POST", "indexAll")[1]["run"]
    for run, status in (
        (None, 400),
        ("x", 400),
        (first.run, 400),
        ("2020-01-01", 404),
        (under_way, 409),
        (second.run, 409),
    ):
        refusal = routes.send("GET", "restore/preview", run=run)
        assert refusal[0] == status and refusal == routes.send("POST", "restore", run=run)


def test_a_restore_is_refused_once_the_dataset_has_moved_on(engine):
    first, _ = (run_with(engine, {1: value}) for value in "ab")
    routes = Routes(engine)
    looked_at = routes.get("restore/preview", run=first.run)["version"]
    run_with(engine, {1: "c"})
    status, body = routes.send("POST", "restore", run=first.run, ifVersion=looked_at)
    assert (status, engine.state().run) == (409, None)
    assert "at version 3, not 2" in body["message"]
