"""A draft suggests a `changes` block that works, and only where it sees a filter for the time of change."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.draft.drafting import harvest, said
from tests.support.engine import URL, expect

START = datetime(2026, 1, 1, tzinfo=UTC)


def iso(day):
    return f"{START + timedelta(days=day):%FT%TZ}"


def millis(day):
    return int((START + timedelta(days=day)).timestamp() * 1000)


def filtering(records, name, column):
    return lambda call: [each for each in records if str(each[column]) >= call.query.get(name, "")]


@pytest.mark.parametrize(
    ("query", "name", "column", "time"),
    [
        ("?updated_at_min=2020-01-01T00:00:00Z", "updated_at_min", "updated_at", iso),
        ("?since=2020-01-01T00:00:00Z", "since", "updated_at", iso),
        ("?sortBy=id", "modifiedAfter", "modifiedAt", iso),
        ("", "modified__gte", "modified", iso),
        ("", "_since", "last_modified", millis),
    ],
)
def test_the_suggestion_fetches_only_what_changed(engine, query, name, column, time):
    records = [{"id": n, column: time(n)} for n in range(30)]
    engine.api.answer = filtering(records, name, column)
    drafted, report = harvest(engine, URL + query)
    assert "changes" not in drafted.manifest
    expect(report, status="complete", records=30)

    told = re.search(r'set request\.params\.(\w+) to "(.+?)" and add "changes": (\{.+?\})', said(drafted))
    request = {"url": URL, "params": {told[1]: told[2]}}
    manifest = {**drafted.manifest, "name": "s", "request": request, "changes": json.loads(told[3])}
    engine.run(manifest)
    records[3][column] = time(40)
    expect(engine.run(manifest), status="complete", fetched=2, updated=1, records=30)


@pytest.mark.parametrize(("name", "column"), [("since", "created_at"), ("unheard_of", "updated_at")])
def test_no_suggestion_without_a_filter_on_that_time(engine, name, column):
    records = [{"id": n, "created_at": iso(n), "updated_at": iso(40 - n % 7)} for n in range(30)]
    engine.api.answer = filtering(records, name, column)
    assert "changes" not in said(harvest(engine, URL)[0])
