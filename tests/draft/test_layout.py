import pytest

from pagewalk.draft import draft
from tests.support.api import numbered
from tests.support.engine import URL, expect


def drafted(engine, reply, url=URL):
    engine.api.answer = lambda call: reply
    return draft(engine.backend, url)


def harvested(engine, reply):
    result = drafted(engine, reply)
    expect(engine.run({**result.manifest, "name": "s"}), status="complete", dropped={})
    return result, engine.rows()


def test_a_draft_is_short_and_declares_nothing(engine):
    result = drafted(engine, [{"_id": "a1", **{f"k{n}": n for n in range(400)}}])
    assert result.manifest == {
        "name": "api-test",
        "request": {"url": URL},
        "paging": {"mode": "none"},
        "records": "$",
        "id": "_id",
        "flatten": {"dates": True},
    }


def test_a_wrapper_that_gains_a_member_loses_nothing(engine):
    result = drafted(engine, {"list": (items := [{"customer": record} for record in numbered(3)])})
    items[2]["card"] = {"brand": "visa"}
    engine.run({**result.manifest, "name": "s"})
    assert engine.rows()["2"] == {"_id": "2", "customer.id": 2, "customer.title": "record 2", "card.brand": "visa"}


def test_an_edge_keeps_its_own_members(engine):
    _, rows = harvested(engine, {"edges": [{"node": {"id": 1}, "role": "owner", "cursor": "a"}]})
    assert rows["1"]["role"] == "owner"


@pytest.mark.parametrize(
    "reply",
    [
        {"2024-05-01": {"open": 1}, "2024-05-02": {"open": 2, "close": 3}},
        {"tags": ["a"], "query": {"days": {"2024-05-01": {"open": 1, "x": []}, "2024-05-02": {"open": 2}}}},
    ],
)
def test_an_objects_keys_become_the_ids(engine, reply):
    result, rows = harvested(engine, reply)
    assert result.manifest["id"] == "@key"
    assert {key: row["open"] for key, row in rows.items()} == {"2024-05-01": 1, "2024-05-02": 2}


@pytest.mark.parametrize(
    ("reply", "path"),
    [
        ([["id", "city"], ["1", "Ulm"], ["2", "Pau"]], "[0]"),
        ({"range": "A1:B3", "values": [["id", "city"], [1, "Ulm"], [2, "Pau"]]}, "values[0]"),
        ({"columns": ["id", "city"], "rows": [[1, "Ulm"], [2, "Pau"]]}, "columns"),
        (
            {"meta": {"fields": [{"name": "id"}, {"name": "city"}]}, "data": [[1, "Ulm"], [2, "Pau"]]},
            "meta.fields[].name",
        ),
    ],
)
def test_lists_get_the_names_of_their_columns(engine, reply, path):
    result, rows = harvested(engine, reply)
    assert result.manifest["columnsPath"] == path
    assert {key: row["city"] for key, row in rows.items()} == {"1": "Ulm", "2": "Pau"}
    assert not any("left out" in note for note in result.notes)


def test_a_first_row_that_may_be_a_record_is_kept(engine):
    result, rows = harvested(engine, [["Ulm", "Germany"], ["Pau", "France"]])
    assert sorted(row["value"] for row in rows.values()) == ['["Pau","France"]', '["Ulm","Germany"]']
    assert any("columnsPath" in note for note in result.notes)


def test_a_first_row_with_a_gap_is_no_header(engine):
    assert len(harvested(engine, [["2024-01-01", "n/a"], ["2024-01-02", "3.5"], ["2024-01-03", "4.1"]])[1]) == 3


def test_groups_by_key_are_all_kept(engine):
    _, rows = harvested(engine, {"data": {f"metric{n}": [{"type": "gauge", "help": str(n)}] for n in range(30)}})
    assert (len(rows), rows["metric7"]["value"]) == (30, '[{"help":"7","type":"gauge"}]')


def test_what_is_left_out_or_cut_is_said(engine):
    record = {
        "id": 1,
        "lines": {"data": numbered(2), "has_more": True},
        "comments": numbered(1),
        "comments_count": 9,
        "tags": ["a"],
        "whole": {"nodes": numbered(2), "totalCount": 2},
        "total": 900,
    }
    notes = " ".join(drafted(engine, {"data": [record], "included": numbered(3), "links": [{"rel": "self"}]}).notes)
    assert "left out: included (3)." in notes
    assert "inside the records: lines.data, comments." in notes


def test_a_column_that_is_unique_by_chance_is_only_suggested(engine):
    result = drafted(engine, [{"user_id": n} for n in range(5)], URL + "/orders")
    assert "id" not in result.manifest
    assert any("Unique in the sample: user_id" in note for note in result.notes)
    assert drafted(engine, [{"user_id": n} for n in range(5)], URL + "/users.json").manifest["id"] == "user_id"


@pytest.mark.parametrize(
    ("reply", "records", "rows"),
    [
        ({"facets": numbered(9), "data": {"jobs": numbered(2)}, "errors": []}, "data.jobs", 2),
        ({"facets": numbered(9), "results": []}, "results", 0),
        ({"a": {"n": 1, "tags": []}, "b": {"n": 2, "tags": []}}, "$.*", 2),
        ({"items": [{"item": record} for record in numbered(3)]}, "items", 3),
        ({"id": 1, "tags": ["a", "b"]}, "$", 1),
        ({"id": 1, "sites": {"a": {"n": 1}, "b": {"n": 2}}}, "$", 1),
        ({"hourly": {"time": [1, 2], "wind": [3, 4]}}, "$", 1),
        ({"id": "q1", "things": numbered(2), "has_more": True}, "things", 2),
        ({"users": {"nodes": numbered(3)}, "teams": {"nodes": numbered(2)}}, "users.nodes", 3),
        ([{"page": 1, "pages": 1, "total": 3}, numbered(3)], "[1]", 3),
        ([{"page": 1, "total": 2}, [[1, 2], [3, 4]]], "[1]", 2),
        ({"data": {"id": 7, "price": 3, "parts": numbered(2)}}, "$", 1),
        ({"name": "a", "tags": ["a", "b"]}, "$", 1),
        ({"names": ["a", "b"]}, "names", 2),
        ({"a": {"x": 1, "tags": ["t"]}, "b": {"x": 2, "tags": []}, "c": None}, "$.*", 2),
        ([1, 2, 3], "$", 3),
        ([{}, None, {"id": 1}, "x"], "$", 3),
        ("OK", "$", 1),
    ],
)
def test_where_the_records_are(engine, reply, records, rows):
    manifest = drafted(engine, reply).manifest
    assert manifest["records"] == records
    expect(engine.run(manifest), records=rows)


def test_filters_are_not_taken_for_positions_or_credentials(engine):
    result = drafted(engine, numbered(3), URL + "?from=2020&after=2026-01-01&client_id=12345678")
    assert result.manifest["request"]["params"] == {"from": "2020", "after": "2026-01-01", "client_id": "12345678"}


def test_a_value_wrongly_taken_for_a_secret_is_pointed_out(engine):
    result = drafted(engine, [{"id": 1, "token": "ethereum"}], URL + "?token=ethereum")
    assert any("will be masked" in note for note in result.notes)
