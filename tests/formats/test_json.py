from decimal import Decimal
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagewalk.formats.base import CutOff
from pagewalk.formats.json import read_json


@pytest.mark.parametrize(
    ("body", "value"),
    [
        (b"", None),
        (b" \r\n", None),
        (b"\xef\xbb\xbf[1]", [1]),
        (b"[123456789012345678901234567890]", [123456789012345678901234567890]),
        (rb'["\ud83d", "\uDE00x", "\ud83d\ude00", "\\ud83d"]', ["\ufffd", "\ufffdx", "😀", "\\ud83d"]),
        (b"[0.30000000000000004, 1.50000000000000000000]", [0.30000000000000004, 1.5]),
        (rb'[12345678901234567.89, 0.5, "\ud83d"]', [Decimal("12345678901234567.89"), 0.5, "\ufffd"]),
        (b'["1.2.3.4.5.6.7.8.9.10", "..................."]', ["1.2.3.4.5.6.7.8.9.10", "..................."]),
    ],
)
def test_what_a_body_reads_as(body, value):
    assert repr(read_json(body)) == repr(value)


@given(st.integers(-(10**25), 10**25), st.text("0123456789", min_size=1, max_size=25))
def test_no_digit_is_lost(whole, fraction):
    number = f"{whole}.{fraction}"
    assert Decimal(str(read_json(f'{{"n": {number}}}'.encode())["n"])) == Decimal(number)


def test_nesting_stops_at_200():
    assert read_json(b"[" * 200 + b"]" * 200)
    for depth in (201, 100_000):
        with pytest.raises(ValueError, match="200"):
            read_json(b"[" * depth + b"1" + b"]" * depth)


@pytest.mark.parametrize(
    ("body", "cause"), [(b"<html>", "not valid JSON"), ('["é"]'.encode("latin-1"), "UTF-8"), (b"{}\n{}", "trailing")]
)
def test_what_is_not_json_is_named(body, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        read_json(body)
    assert not isinstance(caught.value, CutOff)


def test_every_cut_is_recognised():
    body = '{"a": [1.5, -2e3, true, null, "é\\u00e9\\n"]}'.encode()
    for end in range(1, len(body)):
        with pytest.raises(CutOff):
            read_json(body[:end])


NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,3})?", fullmatch=True)
EDGES = st.builds(
    lambda sign, bits, step: str(sign * 2**bits + step), *map(st.sampled_from, ([1, -1], [63, 64], [-1, 0, 1]))
)


@given(
    st.lists(NUMBERS | EDGES | st.sampled_from(["-0", "-0.0", "NaN", '"a"', '{"a": 1, "b": 2, "a": 3}']), max_size=3)
)
def test_a_small_reply_reads_as_a_large_one_does(values):
    body = f"[{', '.join(values)}]".encode()
    with patch("pagewalk.formats.json.QUICK_BYTES", 0):
        as_large = read_json(body)
    assert repr(read_json(body)) == repr(as_large)
