"""Arbitrary records can be rebuilt from a drafted source's rows, but for the equivalences in docs/records.md."""

import json
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from pagewalk.draft import draft
from pagewalk.expressions.dates import is_instant
from pagewalk.rows.values import canonical
from tests.support.api import Answer, numbered
from tests.support.engine import URL, Engine, expect

zones = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
instants = st.datetimes(timezones=zones | st.just(UTC)).map(datetime.isoformat)
scalars = [
    st.booleans(),
    st.integers(-9, 9) | st.integers(-(2**70), 2**70),
    st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9, 9),
    st.decimals(-(10**16), 10**16, places=9) | st.floats(-9, 9),
    st.text(max_size=8),
    instants,
    instants | st.datetimes().map(datetime.isoformat) | st.dates().map(str),
]
keys = st.sampled_from(["a", "A", "b", "next", "_op", 'é "']) | st.text(
    st.characters(codec="utf-8", exclude_characters="._"), min_size=1, max_size=3
)
anything = st.recursive(
    st.one_of(st.none(), *scalars),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@st.composite
def datasets(draw):
    """Columns of one kind, which keep a type, beside keys that hold anything."""
    kinds = draw(st.dictionaries(keys, st.sampled_from(scalars), max_size=4))
    record = st.builds(
        dict.__or__, st.dictionaries(keys, anything, max_size=3), st.fixed_dictionaries({}, optional=kinds)
    )
    return [members | {"id": n} for n, members in enumerate(draw(st.lists(record, min_size=1, max_size=6)), 100)]


def rebuilt(row):
    """A dotted name is the way to a member."""
    record = {}
    for name, cell in row.items():
        *above, last = name.split(".")
        node = record
        if cell is not None and name != "_id":
            for key in above:
                node = node.setdefault(key, {})
            node[last] = cell
    return record


def is_same(cell, value):
    if isinstance(value, dict) and not isinstance(cell, str):
        cell = cell or {}
        return cell.keys() <= value.keys() and all(is_same(cell.get(key), member) for key, member in value.items())
    if value is None or value == "":
        return cell is None
    if isinstance(value, str):
        return cell == value or (is_instant(value) and datetime.fromisoformat(cell) == datetime.fromisoformat(value))
    # In a column of text, any other value stands as its JSON.
    return exactly(cell if isinstance(cell, str) else canonical(cell)) == exactly(canonical(value)) or (
        isinstance(value, Decimal) and Decimal(float(cell)).quantize(value.normalize()) == value
    )


def exactly(text):
    """Numbers by their digits, and never equal to a boolean."""
    return json.loads(text, parse_float=lambda n: ("number", Decimal(n)), parse_int=lambda n: ("number", Decimal(n)))


@settings(max_examples=80)
@given(datasets(), st.integers(0, 6))
def test_records_are_rebuilt_from_their_rows(records, split):
    """The draft sees none of them, and they come in two runs, so that published rows have to widen as well."""
    listed = numbered(4)

    def answer(call):
        start = (int(call.query.get("page", 1)) - 1) * 2
        return Answer(canonical({"results": listed[max(start, 0) :][:2]}))

    with TemporaryDirectory() as folder:
        engine = Engine(Path(folder))
        engine.api.answer = answer
        manifest = draft(engine.backend, URL).manifest | {"name": "s", "incremental": {"expiry": "P1D"}}
        for listed in (records[:split], records[split:]):  # noqa: B007
            expect(engine.run(manifest), status="complete", dropped={}, skipped=0)
        rows = engine.rows()
    assert len(rows) == len(records)
    for record in records:
        assert is_same(rebuilt(rows[str(record["id"])]), record), rows[str(record["id"])]
