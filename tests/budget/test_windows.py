from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagewalk.budget.windows import Counts, Spent, count_call, earliest_call, windows
from pagewalk.manifest.model import Budget


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("now", "renewals"),
    [
        ("2026-03-01T09:00", ["2026-03-02", "2026-03-02", "2026-04-01"]),  # a Sunday
        ("2026-03-02T00:00", ["2026-03-03", "2026-03-09", "2026-04-01"]),
        ("2026-12-31T23:59", ["2027-01-01", "2027-01-04", "2027-01-01"]),
        ("2028-02-28T12:00", ["2028-02-29", "2028-03-06", "2028-03-01"]),
    ],
)
def test_windows_follow_the_utc_calendar(now, renewals):
    assert [window.renews for window in windows(Counts(), Budget(), at(now))] == list(map(at, renewals))


def test_the_message_names_the_window_that_renews_last():
    budget, now = Budget(callsPerDay=1, callsPerMonth=1), at("2026-03-04T09:00")
    with pytest.raises(Spent, match="The month's 1 calls are spent; they renew at 2026-04-01T00:00:00Z"):
        earliest_call(count_call(Counts(), budget, now), budget, now)


def test_a_slow_clock_does_not_reopen_yesterday():
    budget = Budget(callsPerDay=1)
    counts = count_call(Counts(), budget, at("2026-03-05T00:00:01"))
    with pytest.raises(Spent):
        earliest_call(counts, budget, at("2026-03-04T23:59:50"))


def test_no_call_is_counted_on_the_stroke_of_midnight():
    assert earliest_call(Counts(), Budget(callsPerDay=5), at("2026-03-04T23:59:59.5")) == at("2026-03-05")


@given(st.lists(st.sampled_from([0, 1, 3600, 40_000, 86_400, 500_000]), max_size=120))
def test_no_window_is_overdrawn_and_the_pace_holds(gaps):
    budget = Budget(callsPerMinute=20, callsPerDay=3, callsPerWeek=8, callsPerMonth=20)
    counts, now, calls = Counts(), at("2026-01-29T22:00"), []
    for gap in gaps:
        now += gap
        try:
            while (start := earliest_call(counts, budget, now)) > now:
                now = start
        except Spent:
            continue
        counts = count_call(counts, budget, now)
        calls.append(datetime.fromtimestamp(now, UTC))
    assert bool(calls) == bool(gaps)
    for window, limit in (("%F", 3), ("%G-%V", 8), ("%Y-%m", 20)):
        assert max(Counter(call.strftime(window) for call in calls).values(), default=0) <= limit
    assert all((later - earlier).total_seconds() >= 3 for earlier, later in pairwise(calls))
