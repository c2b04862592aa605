import time
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagewalk.dataset.staging import Staged, encode
from pagewalk.errors import Refused, TooLarge
from pagewalk.manifest.model import Flatten
from pagewalk.rows.columns import Column
from pagewalk.rows.files import kinds
from pagewalk.rows.flatten import flatten, flatten_each
from pagewalk.rows.mapper import Mapper, Scope
from tests.rows.mapping import feed, manifest, mapped

NESTED = {"a": {"b": {"c": 1, "d": {"e": 2}}}, "tags": ["x"], "none": None, "blank": "", "bare": {}}


@pytest.mark.parametrize(
    ("how", "values"),
    [
        ({}, {"a.b.c": 1, "a.b.d": '{"e":2}', "tags": '["x"]', "bare": "{}"}),
        ({"depth": 1, "arrays": False}, {"a": '{"b":{"c":1,"d":{"e":2}}}', "bare": "{}"}),
        ({"depth": 0, "arrays": False}, {"a.b.c": 1, "a.b.d.e": 2, "bare": "{}"}),
    ],
)
def test_flatten(how, values):
    assert mapped([NESTED], flatten=how).rows[0].cells == values


def test_columns_come_in_the_order_seen():
    mapper = Mapper(manifest(), time.time)
    feed(mapper, [{"z": 1, "_id": 2, "none": None}, {"a": 1}], Scope())
    assert [column.name for column in mapper.columns] == ["z", "_id_", "none", "a"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([None], "STRING"),
        ([None, "", True], "BOOL"),
        ([1, 2**63 - 1], "LONG"),
        ([1, 1.5, 2**53], "DOUBLE"),
        ([1, 2**53 + 1, 1.5], "STRING"),
        ([1, 2**63], "STRING"),
        ([1, True], "STRING"),
        ([1, 1.5, "x"], "STRING"),
    ],
)
def test_the_type_is_the_same_in_any_order_and_across_runs(values, kind):
    for order in permutations(values):
        columns = []
        for value in order:
            mapper = Mapper(
                manifest(), time.time, [Column.model_validate_json(column.model_dump_json()) for column in columns]
            )
            feed(mapper, [{"v": value}], Scope())
            columns = mapper.columns
        at_once = Mapper(manifest(), time.time)
        feed(at_once, [{"v": value} for value in order], Scope())
        assert columns[0].type == at_once.columns[0].type == kind


def test_widening_to_string_warns_once():
    assert mapped([{"v": 1}, {"v": 1.5}]).warnings == []
    [warning] = mapped([{"v": 1}, {"v": "x"}, {"v": True}]).warnings
    assert "'v'" in warning
    assert "STRING" in warning


def test_huge_and_impossible_numbers():
    batch = mapped([{"v": 10**30, "w": float("nan")}])
    assert (batch.rows[0].cells, batch.dropped) == ({"v": str(10**30)}, {"w": 1})


def test_awkward_keys_lose_nothing():
    record = {"a.b": 1, "a": {"b": 2}, "": 3, "_id": 4, "_id_": 5, "_file": 6}
    values = mapped([record], Scope(file="f.json"), file=True).rows[0].cells
    assert values == {"a.b": 2, "a.b_": 1, "_": 3, "_id_": 4, "_id__": 5, "_file_": 6, "_file": "f.json"}


def mirrored(value):
    return {key: mirrored(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


def objects(values):
    return st.dictionaries(st.sampled_from(["a", "b", "a.b", "", "_", "_id"]), values, max_size=4)


@given(objects(st.recursive(st.integers(0, 9), objects)))
def test_the_order_of_keys_changes_nothing(record):
    one, other = (list(encode(mapped([each]).rows, "", 1, Staged())) for each in (record, mirrored(record)))
    assert one == other


VALUES = st.recursive(st.sampled_from([1, None, "x", [], [{"a": 1}]]), objects, max_leaves=4)


@given(objects(VALUES), objects(VALUES), st.integers(0, 3), st.booleans(), st.sampled_from([(), ["a"]]))
def test_a_page_flattens_as_its_records_do(record, others, depth, arrays, unsplit):
    how = (Flatten(depth=depth, arrays=arrays), "", ["_id"], unsplit)
    same_keys = {key: others.get(key, value) for key, value in record.items()}
    for page in ([record, record], [record, same_keys], [record, others, 7]):
        assert repr(flatten_each(page, *how)) == repr([flatten(each, *how) for each in page])


def test_too_many_columns():
    with pytest.raises(TooLarge, match="1,000 columns"):
        mapped([{f"k{n}": n} for n in range(1001)])


def test_a_file_gives_each_key_one_json_type():
    source = manifest(file=True)
    known = kinds(source, [{"age": 25, "o": {"x": True}}, {"age": 1.5}, {"age": None}, {"age": ""}], {})
    assert known == {"age": "number", "o": "object", "o.x": "boolean"}
    with pytest.raises(Refused, match=r"'age'.*string in record 2.*number in record 1"):
        kinds(source, [{"age": 25}, {"age": "37"}], {})
    with pytest.raises(Refused, match=r"'o\.x'.*record 1.*already uploaded"):
        kinds(source, [{"o": {"x": []}}], known)
