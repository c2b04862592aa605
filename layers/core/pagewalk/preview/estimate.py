"""How many calls a full walk needs, and what that means under the budget."""

from collections.abc import Iterator
from math import ceil
from typing import Any

from pagewalk.manifest.model import Manifest
from pagewalk.paging.walk import Walk
from pagewalk.preview.result import Estimate
from pagewalk.service.shown import count


def estimate_walk(manifest: Manifest, walk: Walk, items: int, usage: dict[str, Any]) -> Estimate:
    """`items` is the number of walks, each taken to be like this one. `usage` is the meter's."""
    paging = manifest.paging
    if manifest.windows:
        return _estimate_windows(manifest, walk, items, usage)
    if walk.ending and walk.ending.reason in ("end", "max_records"):
        records, calls = walk.counted.fetched, walk.this_run.pages
    elif walk.ending and walk.ending.reason not in ("max_pages", "result_cap"):
        return Estimate(records=None, calls=None, message="The walk stops early, so there is no estimate.")
    elif walk.totals.trusted is None or not walk.counted.longest:
        message = "The number of calls is not known without a total; set paging.totalPath if the API gives one."
        return Estimate(records=None, calls=None, message=message)
    else:
        records = min(filter(None, (walk.totals.trusted, paging.max_records, paging.result_cap)))
        calls = max(ceil(records / walk.counted.longest), walk.this_run.pages)
    parts = [count(calls * items, "call")]
    if manifest.for_each:
        parts[0] += f", if all {items:,} items are like the first"
    parts += _against_limits(manifest, calls, calls * items, usage)
    return Estimate(records=records * items, calls=calls * items, message="; ".join(parts) + ".")


def _estimate_windows(manifest: Manifest, walk: Walk, items: int, usage: dict[str, Any]) -> Estimate:
    """`walk` is that of the latest window."""
    calendar, query, cap, total = manifest.calendar, walk.query, manifest.paging.result_cap, walk.totals.trusted
    assert query.window
    start, end = calendar.start(query.started, query.since), query.window.end
    windows = ceil((end - start) / query.window.length)
    span = f"{count(windows, 'window')} from {calendar.shown(start)} to {calendar.shown(end)}"
    span += f" for each of {items:,} items" if manifest.for_each else ""
    if walk.ending and walk.ending.reason == "end":
        records, each = walk.counted.fetched, walk.this_run.pages
    elif total and walk.counted.longest:
        halves = 2 ** (total // cap).bit_length() if cap and calendar.sends_end else 1
        records, each = total, halves * ceil(total / halves / walk.counted.longest)
    else:
        records, each = None, walk.this_run.pages
    calls = each * windows * items
    about = "more than" if records is None else "about"
    parts = [f"{span}: {about} {count(calls, 'call')}, if all are like the latest"]
    if records is None:
        advice = "Set paging.totalPath, if the API gives a total, for a closer figure."
        return Estimate(records=None, calls=None, message=f"{parts[0]}. {advice}")
    parts += _against_limits(manifest, each * windows, calls, usage)
    return Estimate(records=records * windows * items, calls=calls, message="; ".join(parts) + ".")


def _against_limits(manifest: Manifest, pages: int, calls: int, usage: dict[str, Any]) -> Iterator[str]:
    budget, paging = manifest.budget, manifest.paging
    windows, pace = usage["windows"], usage["callsPerMinute"] or 0
    limits = {window["window"]: window["limit"] for window in reversed(windows)}
    limits["run"] = min(
        filter(None, (budget.max_calls_per_run, pages > paging.max_pages and paging.max_pages)), default=0
    )
    over = [(period, limit) for period, limit in limits.items() if limit and calls > limit]
    short = [window for window in windows if window["limit"] and calls > window["left"]]
    for period, limit in over:
        yield f"at {limit:,} a {period} that is {count(ceil(calls / limit), period)}"
    if over and not manifest.resumes:
        yield "set paging.resume"
    elif short and not over:
        yield f"the {short[0]['window']}'s budget has only {short[0]['left']:,} left"
    elif not over and 0 < pace < calls:
        yield f"at {pace:,} a minute that is {ceil(calls / pace):,} minutes"
    elif not over and any(window["limit"] for window in windows):
        yield "that is within the budget"
