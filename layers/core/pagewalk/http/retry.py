"""Which failures are tried again, and after how long."""

import math
from collections.abc import Callable
from contextlib import suppress
from random import uniform
from typing import Any, TypeVar

from pydantic import BaseModel

from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.http.rate_limits import FIRST_INSTANT, LONGEST_DELAY, instant, rate_limits, seconds_until
from pagewalk.http.redact import Redactor
from pagewalk.http.wire import HttpResponse

T = TypeVar("T")

BACKOFF = (0.5, 1.0, 2.0)
JITTER = 0.25  # so that calls which failed together do not come back together
TOLD_WAITS = 10  # in a row
LONG_WAIT = 10.0
LONGEST_WAIT = 24 * 3600  # a run ends rather than wait longer
BURST_WAIT = 60
THROTTLES = (403, 408, 429)


class Tries(BaseModel):
    """What one call has used up so far. It is part of a checkpoint."""

    failed: int = 0
    waited: int = 0
    renewed: bool = False  # its token, after a 401, and the new one is still untried

    @property
    def used(self) -> bool:
        return bool(self.failed or self.waited)


class Wait(Exception):
    """The server asked for a wait too long to sleep through: make the same call again at `until`."""

    def __init__(self, until: float, why: str = "") -> None:
        super().__init__(until)
        self.until, self.why = until, why


class Busy(CallFailed):
    """A passing failure, with the seconds to wait if the server named them."""

    def __init__(self, message: str, status: int | None, wait: float | None) -> None:
        super().__init__(message, status, passing=True)
        self.wait = wait
        is_throttle = status is None or (status < 500 and status not in (202, 408))
        self.setting = "budget.callsPerMinute" if is_throttle else None


def retrying(attempt: Callable[[], T], clock: Clock, tries: Tries) -> T:
    """Repeats `attempt` while it fails for a passing cause and `tries` allows. Raises CallFailed or Wait."""
    while True:
        try:
            return attempt()
        except CallFailed as failure:
            if not failure.passing:
                raise
            pause, why = _pause(failure, tries), str(failure)
        if pause > LONG_WAIT:
            raise Wait(clock.now() + pause, why)
        clock.wait(pause, why)


def _pause(failure: CallFailed, tries: Tries) -> float:
    told = failure.wait if isinstance(failure, Busy) else None
    # A 404 that says that no calls are left may only have taken the last one. It is believed if it comes again.
    ambiguous = failure.status is not None and 400 <= failure.status < 500 and failure.status not in THROTTLES
    if ambiguous and tries.waited:
        raise failure
    if told is None:
        if tries.failed < len(BACKOFF):
            tries.failed, tries.waited = tries.failed + 1, 0
            return BACKOFF[tries.failed - 1] * uniform(1 - JITTER, 1 + JITTER)
        ending = f"tried {tries.failed + 1} times"
    elif told > LONGEST_WAIT:
        ending = "it asks for a wait of more than a day"
    elif tries.waited >= TOLD_WAITS:
        ending = f"after waiting as told {TOLD_WAITS} times"
    else:
        tries.waited += 1
        return told or BACKOFF[0]  # ten calls in a burst would only spend the budget
    status = None if ambiguous else failure.status  # so that it cannot pass for the end of the list
    raise CallFailed(f"{str(failure).rstrip('.')} ({ending}).", status, passing=True).about(failure.setting) from None


def refusal(who: str, response: HttpResponse, redactor: Redactor, now: float) -> CallFailed:
    """The failure that a reply with a bad status stands for. `who` starts the sentence: "The API"."""
    status, said = response.status, redactor.excerpt(response.body)
    message = f"{who} answered {status}" + (f": {said}" if said else ".")
    closed, wait = closed_for(response, now), retry_after(response, now)
    # GitHub, for one, throttles with a 403 that says how long to wait.
    if closed is not None or status == 408 or status >= 500 or (status == 403 and wait is not None):
        return Busy(message, status, closed or wait)
    return CallFailed(message, status)


def closed_for(response: HttpResponse, now: float) -> float | None:
    """If the reply says that no calls are left: for how many seconds, or 0 if it does not tell."""
    limits, told = rate_limits(response, now), retry_after(response, now)
    if spent := [limit.reset or 0 for limit in limits if limit.spent]:
        reset = max(spent)
    elif response.status == 429:
        # Where calls are left, a limit on bursts has refused this one, and that ends long before the reset.
        resets = [(limit.reset, limit.left) for limit in limits if limit.reset]
        reset = min((reset if left is None else min(reset, BURST_WAIT) for reset, left in resets), default=0)
    else:
        return None
    by_precedence = (told, reset) if response.status >= 400 else (reset, told)
    return next((wait for wait in by_precedence if wait and wait <= LONGEST_DELAY), 0)  # a longer one is misread


def retry_after(response: HttpResponse, now: float) -> float | None:
    """None if the header is missing, or names no time to come."""
    text = response.headers.get("retry-after", "")
    with suppress(ValueError):
        number = float(text)
        return _seconds(number if number < FIRST_INSTANT else seconds_until(number, now))
    return None if (moment := instant(text)) is None else _seconds(moment - now)


def is_throttled(data: Any) -> bool:
    errors = data.get("errors") if isinstance(data, dict) else None
    for error in errors if isinstance(errors, list) else ():
        match error:
            case {"extensions": {"code": "THROTTLED"}}:
                return True
    return False


def throttle_wait(data: Any) -> float | None:
    """The time until a GraphQL server's bucket holds enough for the query."""
    with suppress(LookupError, TypeError, ValueError, ArithmeticError):
        cost = data["extensions"]["cost"]
        bucket = cost["throttleStatus"]
        missing = float(cost["requestedQueryCost"]) - float(bucket["currentlyAvailable"])
        return _seconds(missing / float(bucket["restoreRate"]))
    return None


def _seconds(wait: float) -> float | None:
    return wait if math.isfinite(wait) and wait >= 0 else None
