import pytest

from pagewalk.rows.results import RowlessRecord
from tests.rows.mapping import by_id, mapped

PARENT = {"id": "id", "fields": [{"name": "id"}]}
SKU = [{"name": "sku", "mandatory": True}]


def test_rows_carry_the_parent_and_a_parent_without_items_keeps_one():
    orders = [{"id": "a", "lines": [{"sku": "x"}, {"sku": "y"}]}, {"id": "a:0", "lines": []}]
    batch = mapped(orders, expand={"path": "lines", "fields": SKU}, **PARENT)
    assert by_id(batch) == {"a:0": {"id": "a", "sku": "x"}, "a:1": {"id": "a", "sku": "y"}, "a%3A0": {"id": "a:0"}}
    assert (batch.keys, batch.usable) == (["a", "a%3A0"], 2)


def test_a_parent_that_yields_no_row_still_replaces_its_rows():
    assert mapped([{"id": 1}], expand={"path": "lines", "keepEmpty": False}, **PARENT).rows == [
        RowlessRecord("1", whole=True)
    ]


def test_item_ids():
    lines = [{"n": 1, "sku": "old"}, {"sku": "no id"}, {"n": 1, "sku": "new"}, {"n": 2}]
    batch = mapped([{"id": 1, "lines": lines}], expand={"path": "lines", "id": "n", "fields": SKU}, **PARENT)
    assert by_id(batch) == {"1:1": {"id": "1", "sku": "new"}, "1:%#1": {"id": "1", "sku": "no id"}, "1:2": None}
    assert batch.skipped == 1


def test_recursive_and_inferred():
    order = {"id": 1, "lines": {"nodes": [{"sku": "x", "taxes": [5, 7]}, {"sku": "y"}]}}
    batch = mapped([order], id="id", expand={"path": "lines.nodes", "expand": {"path": "taxes"}})
    assert by_id(batch) == {
        "1:0:0": {"id": 1, "lines.nodes.sku": "x", "lines.nodes.taxes.value": 5},
        "1:0:1": {"id": 1, "lines.nodes.sku": "x", "lines.nodes.taxes.value": 7},
        "1:1": {"id": 1, "lines.nodes.sku": "y"},
    }


def test_an_inferred_column_gives_way_to_a_declared_one():
    batch = mapped([{"id": 1, "sku": "parent", "l": [{"sku": "item"}]}], id="id", expand={"path": "l", "fields": SKU})
    assert by_id(batch) == {"1:0": {"id": 1, "sku_": "parent", "sku": "item"}}


@pytest.mark.parametrize("flags", [(True, False), ("True", "false"), ("1", "0"), (1, None)])
def test_a_list_cut_short_replaces_nothing(flags):
    orders = [{"id": n, "l": [{"sku": "x"}], "more": more} for n, more in enumerate(flags)]
    batch = mapped(orders, expand={"path": "l", "hasMorePath": "more", "fields": SKU}, **PARENT)
    assert [(row.id, row.whole) for row in batch.rows] == [("0:0", False), ("1:0", True)]
    assert batch.cut_short


def test_objects_expand_to_their_values_on_request():
    shop = {"id": 1, "days": {"1": {"sku": "mon"}, "2": {"sku": "tue"}}}
    for path, keys in (("days.*", {}), ("/days", {}), ("days", {"objectValues": True})):
        batch = mapped([shop], expand={"path": path, "fields": SKU}, **PARENT, **keys)
        assert [values["sku"] for values in by_id(batch).values()] == ["mon", "tue"]
