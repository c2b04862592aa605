import contextlib
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from urllib.parse import quote

import graphql
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import NAMES, Values, fill, fill_json, parse, secret_names, unknown

VALUES = Values(
    page=3,
    offset=40,
    size=20,
    cursor="a+/=",
    now=datetime(2026, 2, 28, 22, 30, 5, 123000, timezone(timedelta(hours=-3))),
    since=datetime(2020, 1, 2, tzinfo=UTC),
    item={"id": 10**22, "a b": ["x", "y"], "open": True},
    secrets={"k": 'a"b&{page}', "pin": "007"},
    token="t",
)


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{page} ${offset} {size} {cursor} ${token}", "3 40 20 a+/= t"),
        ("{secret:k}", 'a"b&{page}'),
        ("{now}", "2026-03-01T01:30:05Z"),
        ("{today}", "2026-03-01T00:00:00Z"),
        ("{dayBeforeYesterday:dd} {yesterday:dd} {tomorrow:dd} {dayAfterTomorrow:dd}", "27 28 02 03"),
        ("{now:epoch} {now:epochMillis}", "1772328605 1772328605123"),
        ("${now?long} ${offset.timestamp?long?c}", "1772328605123 1577923200000"),
        ("${today?string['yyyy-MM-DD']} ${today?string(\"dd/MM\")}", "2026-03-01 01/03"),
        ("${now?string[\"yyyy-MM-dd'T'HH:mm\"]}", "2026-03-01T01:30"),
        ("{today-P7D:yyyy-MM-dd} {now+pt1h} ${yesterday-P1W?string['dd']}", "2026-02-22 2026-03-01T02:30:05Z 21"),
        ("{offset.timestamp-PT1.5S:epochMillis} {now-} {page-P1D}", "1577923198500 {now-} {page-P1D}"),
        ("{offset.timestamp}", "2020-01-02T00:00:00Z"),
        ('{item.id} {item.open} {item["a b"][1]} {item.a b}', f'{10**22} true y ["x","y"]'),
        ("{{page}} $${page} $page", "{3} $3 $page"),
        *[
            (text, text)
            for text in (
                "{id}",
                "{ size }",
                "{size:10}",
                "{now: true}",
                "${other}",
                "{a+b}",
                "{today-total}",
                '{secret:"x"}',
                "{",
            )
        ],
    ],
)
def test_fill(template, filled):
    assert fill(template, VALUES) == filled


def test_only_values_are_escaped():
    assert fill("/a b?k={secret:k}", VALUES, lambda text: quote(text, safe="")) == "/a b?k=a%22b%26%7Bpage%7D"


def test_the_first_call_has_no_cursor_but_zero_is_one():
    assert [fill("{cursor}", Values(cursor=cursor)) for cursor in (None, 0)] == ["", "0"]


def test_a_whole_string_keeps_its_type_in_json():
    body = {"p": ["{page}", "p{page}", "${now?long}", "{today:yyyy}", "{secret:pin}", "{item.id}"], "{size}": [None, 1]}
    wanted = {"p": [3, "p3", 1772328605123, "2026", "007", 10**22], "20": [None, 1]}
    assert fill_json(body, VALUES) == wanted


@pytest.mark.parametrize(("template", "words"), [("{item.nope}", "{item.nope}"), ("{secret:other}", "other")])
def test_a_missing_value_fails_the_call(template, words):
    with pytest.raises(CallFailed) as failure:
        fill(template, VALUES)
    assert words in str(failure.value)


def test_secret_names_are_found_at_any_depth():
    assert secret_names({"{secret:a}": [{"b": "x ${secret:b.c-d}"}, 1, "{ secret:no }"]}) == {"a", "b.c-d"}


def test_values_do_not_show_their_secrets():
    assert "007" not in repr(VALUES)


PIECES = [*NAMES, *"{{{}}}$:?.[]'\" \\", "?long", "?string['", "']", "yyyy", "epoch", "{secret:k}", "{page}", "\0", "é"]
TEMPLATES = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
ALMOST = st.builds(lambda name, rest: f"{{{name}{rest}}}", st.sampled_from(NAMES), TEMPLATES)


@settings(max_examples=500)
@given(TEMPLATES | ALMOST)
def test_any_template_is_refused_or_can_be_filled(template):
    try:
        parts = parse(template)
    except ValueError:
        return
    list(unknown(template))
    if all(isinstance(part, str) for part in parts):
        assert fill(template, VALUES) == template
    with contextlib.suppress(CallFailed):
        json.dumps(fill_json([template], VALUES))


@given(TEMPLATES | st.text())
def test_a_value_arrives_as_it_is(value):
    values = replace(VALUES, cursor=value)
    assert fill("<{cursor}>", values) == f"<{value}>"
    document = fill_json({"query": r'query { a(x: "\"", after: "{cursor}", first: {size}) { id } }'}, values)["query"]
    (field,) = graphql.parse(document).definitions[0].selection_set.selections
    assert [argument.value.value for argument in field.arguments] == ['"', value, "20"]
