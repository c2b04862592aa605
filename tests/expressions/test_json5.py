import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagewalk.errors import Refused
from pagewalk.expressions.json5 import parse
from pagewalk.formats.json import Json


def read(data):
    return parse(data.encode() if isinstance(data, str) else data, "m.json", 100_000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_file_as_people_save_it(encoding):
    text = "\ufeff// note\r\n{name: 'Açaí 😀', /* more */ ids: [12345678901234567890123, 0x10,],\r\n}\r\n"
    assert read(text.encode(encoding)) == {"name": "Açaí 😀", "ids": [12345678901234567890123, 16]}


def test_half_a_surrogate_pair_is_replaced():
    assert read(r'["\ud800a", "\udc00", "\ud83d\ude00", "\\ud800"]') == ["\ufffda", "\ufffd", "😀", r"\ud800"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ('{\n"a": "é"}'.encode("latin-1"), "not UTF-8 (see line 2)"),
        (b"", "is empty"),
        ("```json\n{}\n```", "Markdown fence"),
        ('{\r\n  "é": 1\r\n  "b": 2}', "line 3, column 3: expected a comma"),
        ('{"key": hunter2}', "line 1, column 9: expected a key or a value; text needs quotes"),
        ('{"key": "hunter2}', "line 1, column 9: the string that starts here is not closed"),
        ("{“a”: 1}", "column 2: expected a straight quote"),
        ('{"a": 1}\n{"a": 2}', "line 2, column 1: there is more"),
        ("[" * 201 + "]" * 201, "more than 200 deep"),
        ("[" * 99_000, "more than 200 deep"),
        (" " * 100_001, "larger than the limit"),
        ("1" * 5000, "number"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals_give_the_place_and_quote_nothing(data, words):
    with pytest.raises(Refused) as refusal:
        read(data)
    assert str(refusal.value).startswith("m.json ")
    assert words in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_the_deepest_nesting_is_read():
    assert json.dumps(read("[" * 200 + "]" * 200)) == "[" * 200 + "]" * 200


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)), st.booleans())
def test_json_is_read_as_the_standard_library_reads_it(value, ascii):
    assert read(json.dumps(value, ensure_ascii=ascii)) == value


@given(st.binary() | st.text("{}[]:,'\"\\/*ux0de9.-+ \nNaI").map(str.encode))
def test_any_bytes_give_a_value_or_a_refusal(data):
    with contextlib.suppress(Refused):
        json.dumps(read(data), ensure_ascii=False).encode()


def test_a_key_given_twice_is_refused_in_settings_but_not_in_data():
    text = b"""{budget: {a: 1}, /* budget: { */ list: [{a: "}:"}, {'a': 'a'}], // a:\r\n "budget" : {}}"""
    with pytest.raises(Refused, match=r"budget.? twice in one object, at line 1, column 2 and line 2, column 2"):
        parse(text, "f.json", 1000)
    assert parse(text, "f.json", 1000, Json().read_file)["budget"] == {}
    assert len(parse(text.replace(b'"budget"', b"other"), "f.json", 1000)) == 3
