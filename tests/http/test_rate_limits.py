"""How long a reply closes the API for, in the spellings that providers use."""

import pytest

from pagewalk.http.redact import Redactor
from pagewalk.http.retry import closed_for, refusal
from pagewalk.http.wire import HttpResponse

NOW = 1_772_355_600  # 2026-03-01T09:00:00Z


def reply(headers, status=200):
    return HttpResponse(status, {name.lower(): str(value) for name, value in headers.items()}, b"")


@pytest.mark.parametrize(
    "reset",
    [
        90,
        "90.0",
        NOW + 90,
        (NOW + 90) * 1000,
        (NOW + 90) * 10**6,
        "2026-03-01T09:01:30Z",
        "Sun, 01 Mar 2026 09:01:30 GMT",
        "1m30s",
    ],
)
@pytest.mark.parametrize("prefix", ["X-RateLimit", "X-Rate-Limit", "RateLimit", "acme-ratelimit-requests"])
def test_a_reset_is_a_delay_or_an_instant(prefix, reset):
    assert closed_for(reply({f"{prefix}-Remaining": 0, f"{prefix}-Reset": reset}), NOW) == 90


def pair(remaining, reset, **others):
    return {"X-RateLimit-Remaining": remaining, "X-RateLimit-Reset": reset, **others}


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"RateLimit": "limit=100, remaining=0, reset=5"}, 5),
        ({"RateLimit": '"burst";r=0;t=5, "day";r=80;t=900'}, 5),
        ({"RateLimit": '"burst"; r=0; t=5; pk=:YWJj:, "day"; r=0; t=900'}, 900),
        ({"RateLimit": '"burst";r=1;t=5'}, None),
        (pair("0, 1000", "1, 1419704"), 1),
        (pair("1, 0", "1, 1419704") | {"X-RateLimit-Limit": "1, 0"}, None),
        (pair("0.0", 7), 7),
        (pair(0, 3_600_000), 3600),
        (pair(0, 59_000) | {"RateLimit-Policy": "10;w=1, 100;w=60"}, 59),
        (pair(0, NOW + 10**8), 0),
        (pair(-1, 7), None),
        (pair(1, 7), None),
        (pair("many", 7), None),
        (pair(0, 7, Age=30), None),
        (pair(0, NOW - 5), 0),
        *((pair(0, reset), 0) for reset in ("soon", "nan", "inf", "-3", "")),
        (pair(0, NOW + 100, Date="Sun, 01 Mar 2026 09:01:00 GMT"), 40),
        (pair(0, 4) | {"Retry-After": 3}, 4),
        (pair(2, 60) | {"X-RateLimit-Remaining-Writes": 0, "X-RateLimit-Reset-Writes": 40_000}, None),
        ({"X-HubSpot-RateLimit-Remaining": 0, "X-HubSpot-RateLimit-Interval-Milliseconds": 6000}, 6),
        ({"RateLimit-Limit": "100;w=6", "RateLimit-Remaining": "0;w=6"}, 6),
        ({"X-RateLimit-Remaining-Day": 0, "X-RateLimit-Remaining-Minute": 9, "RateLimit-Reset": 800}, 800),
        ({"X-Rate-Limit-Requests-Left": 0, "X-Rate-Limit-Time-Reset-Ms": 1500}, 1.5),
        ({"X-RateLimit-Remaining": 0, "X-RateLimit-Reset-After": 2.5}, 2.5),
        ({"X-RateLimit-Reset": 7}, None),
    ],
)
def test_a_good_reply_closes_the_api_only_if_it_says_that_none_are_left(headers, seconds):
    assert closed_for(reply(headers), NOW) == seconds


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"X-RateLimit-Reset": 7200}, 7200),
        (pair(40, 30), 30),
        (pair(40_000, 2_000_000), 60),
        ({}, 0),
        (pair(9000, 2_000_000) | {"X-RateLimit-Remaining-Second": 0}, 1),
        (pair(0, 60) | {"Retry-After": 3}, 3),
        (pair(2, 9) | {"X-RateLimit-Remaining-Day": 0, "X-RateLimit-Reset-Day": 800}, 800),
    ],
)
def test_a_429_is_waited_out_until_the_reset_that_it_can_be_about(headers, seconds):
    assert closed_for(reply(headers, 429), NOW) == seconds


@pytest.mark.parametrize(("headers", "passing"), [(pair(0, 30), True), (pair(4999, 30), False)])
def test_a_403_is_passing_only_if_none_are_left(headers, passing):
    assert refusal("The API", reply(headers, 403), Redactor({}), NOW).passing == passing
