from datetime import datetime

import pytest

from pagewalk.errors import Refused
from pagewalk.expressions.dates import iso
from pagewalk.settings.schedule import describe, next_time, read_schedule
from pagewalk.sources.loading import read_source


def read(schedule):
    return read_source({"name": "s", "catalogUrl": "https://a.example", "schedule": schedule}).source.schedule


def new_york(cron):
    return {"cron": cron, "timezone": "America/New_York"}


@pytest.mark.parametrize(
    ("schedule", "after", "times"),
    [
        ({"cron": "*/2 * * * *"}, "03-01T09:00:00", ["03-01T09:02:00", "03-01T09:04:00"]),
        ({"cron": "*/2 * * * *"}, "03-01T09:01:59.9", ["03-01T09:02:00"]),
        ({"cron": "0 9 * * mon", "timezone": "Asia/Kolkata"}, "03-01T00:00:00", ["03-02T03:30:00", "03-09T03:30:00"]),
        (new_york("30 2 * * *"), "03-07T12:00:00", ["03-08T07:00:00", "03-09T06:30:00"]),  # 2:30 is skipped
        (new_york("30 1 * * *"), "10-31T12:00:00", ["11-01T05:30:00", "11-02T06:30:00"]),  # 1:30 is repeated
        (new_york("30 1 * * *"), "11-01T06:10:00", ["11-02T06:30:00"]),
        (new_york("30 * * * *"), "11-01T05:00:00", ["11-01T05:30:00", "11-01T06:30:00", "11-01T07:30:00"]),
        ({"every": 1000}, "03-01T09:00:00", ["03-01T09:00:01", "03-01T09:00:02"]),
        ({"every": "120000"}, "03-01T09:00:00", ["03-01T09:02:00"]),
        ({"every": "P1DT1H"}, "03-01T09:00:00", ["03-02T10:00:00"]),
    ],
)
def test_next_times(schedule, after, times):
    at, got = datetime.fromisoformat(f"2026-{after}Z").timestamp(), []
    for _ in times:
        at = next_time(read(schedule), at)
        got.append(iso(at))
    assert got == [f"2026-{time}Z" for time in times]


@pytest.mark.parametrize("schedule", ["Manual", {"after": "other"}])
def test_the_clock_does_not_start_these(schedule):
    assert next_time(read(schedule), 0) is None


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ({"cron": "61 * * * *"}, "schedule.cron: .*bad minute"),
        ({"cron": "0 0 12 * * ?"}, "five fields"),
        ({"cron": "0 0 30 2 *"}, "schedule.cron"),
        ({"cron": "* * * * *", "timezone": "../etc"}, "schedule.timezone"),
        ({"cron": "* * * * *", "timeZone": "UTC"}, "did you mean timezone"),
        ({"evry": 1000}, "did you mean every"),
        ({"every": 999}, "at least a second"),
        ({"every": 0}, "at least a second"),
        ({"every": True}, "ISO 8601"),
        ({"every": 10**30}, "100 years"),
        ({"every": "5m"}, "ISO 8601"),
        ({"every": 1000, "after": "a"}, "found every and after"),
        ("daily", 'found "daily"'),
    ],
)
def test_refusals(schedule, words):
    with pytest.raises(Refused, match=words):
        read(schedule)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("daily", "Every day"),
        ("PT90M", "Every 90 minutes"),
        ("1500", "Every 1.5 seconds"),
        ("manual", "Only when started by hand"),
        ("0 3 * * *", "At 03:00 every day (UTC)"),
        ('{"after": "jobs"}', "After each run of jobs"),
    ],
)
def test_settings_in_words(setting, words):
    assert describe(read_schedule(setting)) == words


def test_a_bad_setting_is_refused():
    with pytest.raises(Refused, match="sometimes"):
        read_schedule("sometimes")
