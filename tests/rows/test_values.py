from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rows.mapping import mapped

TYPES = ["STRING", "TEXT", "INT", "LONG", "FLOAT", "DOUBLE", "BOOL", "DATE", "CURRENCY"]


def convert(values, field, **keys):
    items = [{"id": n, "v": value} for n, value in enumerate(values)]
    batch = mapped(items, id="id", fields=[{"name": "v", **field}], **keys)
    return [row.cells["v"] for row in batch.rows], batch.dropped["v"]


@pytest.mark.parametrize(
    ("kind", "value", "published"),
    [
        ("STRING", 10**30, str(10**30)),
        ("STRING", True, "true"),
        ("STRING", 1.5, "1.5"),
        ("STRING", Decimal("12345678901234567.89"), "12345678901234567.89"),
        ("TEXT", {"b": 10**30, "a": ["é"]}, f'{{"a":["é"],"b":{10**30}}}'),
        ("STRING", ["one"], "one"),
        ("STRING", [], None),
        ("INT", "", None),
        ("INT", 2**31 - 1, 2**31 - 1),
        ("INT", 3.0, 3),
        ("INT", ["7"], 7),
        ("LONG", " 42 ", 42),
        ("LONG", "1e3", 1000),
        ("LONG", "9223372036854775807", 2**63 - 1),
        ("DOUBLE", "19.90", 19.9),
        ("DOUBLE", "-23.550519999999999", -23.55052),
        ("DOUBLE", 2**53, float(2**53)),
        ("DOUBLE", 2**60, float(2**60)),
        ("DOUBLE", Decimal("0.10000000000000001"), 0.1),
        ("FLOAT", 4.7, 4.7),
        ("FLOAT", 0, 0.0),
        ("BOOL", False, False),
        ("BOOL", "TRUE", True),
        ("DATE", "2026-03-01T09:00:00-03:00", "2026-03-01T12:00:00Z"),
        ("CURRENCY", "19.90,brl", "19.90,BRL"),
        ("CURRENCY", "19.90", "19.90"),
        ("CURRENCY", 1e-7, "0.0000001"),
        ("CURRENCY", Decimal("12345678901234567.89"), "12345678901234567.89"),
    ],
)
def test_fits(kind, value, published):
    [got], dropped = convert([value], {"type": kind})
    assert (got, type(got), dropped) == (published, type(published), 0)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("STRING", [["a", "b"], float("nan")]),
        ("INT", ["n/a", 1.5, True, 2**31, "1_000", "\u0664", {}, [1, 2], "1e999", float("inf")]),
        ("LONG", [2**63, 1e18, "1.5", Decimal("1.00000000000000000001")]),
        ("DOUBLE", [2**53 + 1, str(2**53 + 1), "NaN", "1e999", "1e-999", 10**400, float("inf"), False, "1,5"]),
        ("FLOAT", [2**24 + 1, 0.123456789, 1e39, 1e-60]),
        ("BOOL", [1, 0, "yes"]),
        ("DATE", ["2026-02-30T00:00:00Z", 1772399109, "soon"]),
        ("CURRENCY", ["19,90", "R$ 5", True, float("nan"), Decimal("1e99999999")]),
    ],
)
def test_does_not_fit(kind, values):
    for value in values:
        assert convert([value], {"type": kind}) == ([None], 1), value


def test_multi_valued():
    values = [[1, "2", "x", None, ""], 3, [], None, [[4], [5]]]
    assert convert(values, {"type": "INT", "multiValued": True}) == ([[1, 2], [3], None, None, [4, 5]], 1)


def test_empty_text_can_be_kept():
    assert convert(["", "a"], {}, emptyAsNull=False) == (["", "a"], 0)
    assert convert([""], {"type": "INT"}, emptyAsNull=False) == ([None], 1)


def test_date_format():
    assert convert(["01/03/2026"], {"type": "DATE", "format": "dd/MM/yyyy"}) == (["2026-03-01T00:00:00Z"], 0)


def test_lists_and_objects_as_data_fair_reads_them():
    values = [["x", None, 2], {"1": "mon", "2": "tue"}, [], "alone"]
    got = convert(values, {}, joinLists=True, objectValues=True, separator="|")
    assert got == (["x|2", "mon|tue", None, "alone"], 0)


SCALARS = st.sampled_from([None, "", "a", "7", 7, 2**40, 2**70, 1.5, float("inf"), True, "2026-03-01T09:00:00Z"])


@settings(max_examples=300)
@given(st.sampled_from(TYPES), st.booleans(), st.lists(SCALARS | st.lists(SCALARS, max_size=2), max_size=3))
def test_quick_paths_agree_with_the_general_one(kind, many, values):
    field = {"type": kind, "multiValued": many}
    odd_one = {"forces": "the general path"}
    general, dropped = convert([*values, odd_one], field)
    assert repr(convert(values, field)) == repr((general[:-1], dropped - convert([odd_one], field)[1]))
