import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagewalk.errors import Refused, TooLarge
from pagewalk.rows import ids
from pagewalk.rows.items import NoRecords, find_records
from pagewalk.rows.mapper import Mapper, Scope
from pagewalk.rows.results import Row, RowlessRecord
from tests.rows.mapping import by_id, feed, manifest, mapped

TITLE = [{"name": "title", "mandatory": True}]


@pytest.mark.parametrize(
    ("records", "data", "items", "warns"),
    [
        ("$", None, None, False),
        ("r", {}, None, False),
        ("r", {"r": None}, None, False),
        ("r", {"r": {}}, None, False),
        ("r", {"r": []}, [], False),
        ("r", [], [], False),
        ("r", {"r": [1, None]}, [1, None], False),
        ("/r", {"r": {"a": 1, "b": 2}}, [1, 2], False),
        ("r", {"r": {"a": 1}}, [{"a": 1}], True),
        ("r", {"r": 5}, [5], True),
    ],
)
def test_what_the_records_path_finds(records, data, items, warns):
    found = find_records(manifest(records=records), data)
    assert (found.items, bool(found.warning)) == (items, warns)


@pytest.mark.parametrize(
    ("data", "named"), [({"data": {"jobs": [1]}}, r"data\.jobs"), ([{"id": 1}], r"\$"), ({"error": "x"}, "error")]
)
def test_a_wrong_records_path_names_what_is_there(data, named):
    with pytest.raises(NoRecords, match=f"'results'.*{named}"):
        find_records(manifest(records="results"), data)


def test_ids():
    given_ids = [0, "a:b%", 10**22 + 1, 2.0, ["one"], None, "", {}, [1, 2]]
    batch = mapped([*({"id": each} for each in given_ids), None], id="id", fields=[{"name": "x"}])
    assert batch.keys == ["0", "a:b%", str(10**22 + 1), "2", "one"]
    assert (batch.idless, batch.skipped, batch.usable) == (5, 5, 5)


@given(st.sets(st.tuples(*[st.text(alphabet=":%3A", min_size=1, max_size=3)] * 2), max_size=20))
def test_composite_ids_never_collide(pairs):
    assert len(mapped([{"a": a, "b": b} for a, b in pairs], id=["a", "b"]).rows) == len(pairs)


def test_the_later_wins_and_a_record_without_a_mandatory_field_keeps_its_row():
    items = [{"id": 1, "title": "a"}, {"id": 1, "title": "b"}, {"id": 2, "title": ""}, {"id": 1}]
    batch = mapped(items, id="id", fields=TITLE)
    assert batch.rows == [Row("1", "1", {"title": "b"}), RowlessRecord("2", whole=False)]
    assert (batch.keys, batch.usable, batch.skipped) == (["1", "1", "2", "1"], 2, 2)


def test_without_an_id_identical_rows_are_all_kept_across_pages():
    mapper, scope = Mapper(manifest(fields=TITLE), time.time), Scope()
    keys = [key for noise in (1, 2) for key in feed(mapper, [{"title": "a", "noise": noise}], scope).keys]
    assert len(set(keys)) == 2
    assert mapped([{"title": "a"}] * 2, fields=TITLE).keys == keys


@pytest.mark.parametrize(
    ("pattern", "replacement", "keys"),
    [
        ("^.*/", "", ["7"]),
        (r"gid://(\w+)/(?<n>\d+)", r"$1-${n}\$", ["Order-7$"]),
        (r".*(\d)", r"\1", ["7"]),
        ("/", r"\\", [r"gid:\\Order\7"]),
        (".", "", []),
    ],
)
def test_id_replace(pattern, replacement, keys):
    assert mapped([{"id": "gid://Order/7"}], id="id", idReplace={"pattern": pattern, "with": replacement}).keys == keys


def test_id_replace_cannot_name_a_missing_group():
    with pytest.raises(Refused, match=r"\$2"):
        manifest(id="id", idReplace={"pattern": "(a)", "with": "$2"})


def test_id_replace_cannot_hang_a_run(monkeypatch):
    monkeypatch.setattr(ids, "REPLACE_SECONDS", 0.05)
    with pytest.raises(TooLarge, match="idReplace"):
        mapped([{"id": "a" * 60 + "!"}], id="id", idReplace={"pattern": "^(a|aa)+$", "with": ""})


def test_record_inside_each_item():
    batch = mapped([{"node": {"id": 1, "title": "a"}}, {"node": None}], record="node", id="id", fields=TITLE)
    assert (by_id(batch), batch.skipped) == ({"1": {"title": "a"}}, 1)


def test_scalars_and_lists_as_records():
    assert by_id(mapped([5], id="value")) == {"5": {"value": 5}}
    assert by_id(mapped([5], id="$", fields=[{"name": "value"}])) == {"5": {"value": "5"}}
    assert by_id(mapped([[1, "a"]], id="[0]", fields=[{"name": "t", "path": "[1]"}])) == {"1": {"t": "a"}}


def test_item_paths_and_prefix():
    keys = {"forEach": {"source": "p"}, "request": {"url": "https://api.example.com/{item._id}"}}
    fields = [{"name": "owner", "path": "@item.owner.login"}]
    batch = mapped([{"id": "x:y"}], Scope(prefix=("p:1",), item={"owner.login": "ann"}), id="id", fields=fields, **keys)
    assert by_id(batch) == {"p%3A1:x%3Ay": {"owner": "ann"}}


def test_newest_comes_from_usable_raw_records():
    items = [{"id": 1, "at": 100}, {"id": 2, "at": 200}, {"at": 300}, {"id": 3, "at": "?"}]
    batch = mapped(items, id="id", fields=[{"name": "x"}], changes={"path": "at", "format": "epoch"})
    assert batch.times == [100, 200]
    assert "changes.format" in batch.warnings[0]


def test_names_that_differ_in_case_are_stored_apart_and_stay_so():
    first = Mapper(manifest(id="id", fields=[{"name": "Name"}, {"name": "name"}, {"name": "_OP"}]), time.time)
    stored = {column.name: column.stored for column in first.columns}
    assert stored == {"Name": "Name", "name": "name_2", "_OP": "_OP_2"}
    later = Mapper(manifest(id="id", fields=[{"name": "name"}, {"name": "Name"}]), time.time, first.columns)
    assert by_id(feed(later, [{"id": 1, "name": "a", "Name": "b"}], Scope())) == {"1": {"name_2": "a", "Name": "b"}}


def test_a_field_named_like_the_row_id_is_published_beside_it():
    assert by_id(mapped([{"_id": "a", "n": 1}], id="n", fields=[{"name": "_id"}])) == {"1": {"_id_": "a"}}


def test_an_empty_list_of_fields_keeps_every_key():
    assert by_id(mapped([{"id": 1, "a": "x"}], id="id", fields=[])) == {"1": {"id": 1, "a": "x"}}


def test_a_number_too_long_for_a_float_is_dropped_with_the_remedy():
    batch = mapped([{"id": 1, "n": 4.123456789}, {"id": 2, "n": 4.7}], id="id", fields=[{"name": "n", "type": "FLOAT"}])
    assert (by_id(batch), batch.dropped) == ({"1": {"n": None}, "2": {"n": 4.7}}, {"n": 1})
    assert ["use DOUBLE" in warning for warning in batch.warnings] == [True]
