from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagewalk.expressions.dates import formatter, iso, iso_text, parser

MOMENT = datetime(2026, 3, 1, 21, 5, 9, 120000, UTC)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("yyyy-MM-DD'T'HH:mm:ss[.SSS]X", "2026-03-01T21:05:09.120Z"),
        ("YYYY/M/d", "2026/3/1"),
        ("yy DDD", "26 060"),
        ("EEE, dd MMM yyyy HH:mm:ss Z", "Sun, 01 Mar 2026 21:05:09 +0000"),
        ("EEEE MMMM h 'o''clock' a xxx", "Sunday March 9 o'clock PM +00:00"),
        ("''yy z", "'26 UTC"),
        ("epoch", "1772399109"),
        ("EPOCHMILLIS", "1772399109120"),
    ],
)
def test_writes(format, text):
    assert formatter(format)(MOMENT) == text


@pytest.mark.parametrize(
    ("format", "value", "instant"),
    [
        (None, "2026-03-01", "2026-03-01T00:00:00Z"),
        (None, "2026-03-01T09:00:00-03:00", "2026-03-01T12:00:00Z"),
        (None, "2026-03-01 09:00:00.5+0100", "2026-03-01T08:00:00.500000Z"),
        (None, "2026-03-01t09:00:00.123456789z", "2026-03-01T09:00:00.123456Z"),
        (None, "Sun, 01 Mar 2026 09:00:00 EST", "2026-03-01T14:00:00Z"),
        (None, "1 Mar 2026 09:00 -0000", "2026-03-01T09:00:00Z"),
        ("epoch", 1772399109.5, "2026-03-01T21:05:09.500000Z"),
        ("epochMillis", "1772399109120", "2026-03-01T21:05:09.120000Z"),
        ("yyyyMMdd", 20260301, "2026-03-01T00:00:00Z"),
        ("dd/MM/yyyy[ HH:mm]", "01/03/2026", "2026-03-01T00:00:00Z"),
        ("dd/MM/yyyy", "2026-03-01", "2026-03-01T00:00:00Z"),
        ("[yyyy.MM.dd][dd/MM/yy]", "01/03/26", "2026-03-01T00:00:00Z"),
        ("MMM d, yyyy h:mm a", "march 1, 2026 12:30 am", "2026-03-01T00:30:00Z"),
        ("yyyy-MM-dd HH:mm VV", "2026-07-01 09:00 Europe/Paris", "2026-07-01T07:00:00Z"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Wed Jul 01 09:00:00 PDT 2026", "2026-07-01T16:00:00Z"),
        ("yyyy-MM-DD'T'HH:mm:ss[.SSS]X", "2026-03-01T09:00:00+02", "2026-03-01T07:00:00Z"),
    ],
)
def test_reads(format, value, instant):
    assert iso_text(parser(format)(value)) == instant


@pytest.mark.parametrize(
    ("format", "value"),
    [
        (None, "2026-02-30"),
        (None, "1701011212345"),
        (None, 20260301),
        (None, "2026-03-01+03:00"),
        (None, "Sun, 01 Mar 2026 09:00:00 CEST"),
        (None, "0001-01-01T00:00:00+05:00"),
        (None, "yesterday"),
        ("epoch", True),
        ("epoch", 1772399109120),
        ("epoch", float("nan")),
        ("dd/MM/yyyy", "31/02/2026"),
        ("HH:mm", "09:00"),
        ("yyyy DDD", "2026 366"),
        ("yyyy VV", "2026 Nowhere/Land"),
    ],
)
def test_refuses_to_guess(format, value):
    assert parser(format)(value) is None


def test_zone_applies_only_to_values_without_one():
    parse = parser("dd/MM/yyyy HH:mm[X]", "America/Sao_Paulo")
    assert iso_text(parse("01/03/2026 09:00")) == "2026-03-01T12:00:00Z"
    assert iso_text(parse("01/03/2026 09:00Z")) == "2026-03-01T09:00:00Z"
    assert iso_text(parse("2026-03-01T09:00")) == "2026-03-01T12:00:00Z"
    with pytest.raises(ValueError, match="time zone"):
        parser(None, "Mars/Olympus")


@pytest.mark.parametrize("format", ["", "yyyy-MM-ddTHH", "yyyy[", "yyyy]", "yyyy'T", "%Y-%m-%d", "iso", "y-" * 200])
def test_bad_patterns(format):
    with pytest.raises(ValueError, match="pattern"):
        formatter(format)


def test_iso_of_seconds():
    assert iso(1772399109.9) == "2026-03-01T21:05:09Z"


@settings(max_examples=500)
@given(st.text(alphabet="yMdDHhmsSaEXZzT'[]-: .(\\", max_size=12), st.text(alphabet="0129+-: APMZ", max_size=12))
def test_any_text_is_a_pattern_or_a_value_error(format, text):
    try:
        write = formatter(format)
    except ValueError as error:
        assert "pattern" in str(error)
    else:
        for read in map(parser(format), (text, write(MOMENT))):
            assert read is None or read.tzinfo is UTC


@given(
    st.datetimes(timezones=st.just(UTC)),
    st.permutations(["yyyy", "MMMM", "d", "hh", "a", "[m]", "ss", "SSSSSS", "XXX", "EEE"]),
)
def test_what_is_written_reads_back(moment, parts):
    format = " ".join(parts)
    assert parser(format)(formatter(format)(moment)) == moment
