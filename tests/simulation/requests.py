"""Counts the requests that the engine makes of AWS: `python -m tests.simulation.requests` prints them."""

from collections import Counter
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from pagewalk.backends.aws import open_backend
from pagewalk.run.worker import work
from pagewalk.schedule.tick import tick
from pagewalk.service import runs, saving
from pagewalk.sources.loading import read_source
from tests.simulation.cloud import SETTINGS, Cloud, Session
from tests.support.api import numbered
from tests.support.engine import ManualClock, Scripted, paged, pages_of, single


def counting(folder):
    clock, requests = ManualClock(), Counter()

    def around(name, send):
        requests[name] += 1
        return send()

    cloud = Cloud(clock, lambda group, doc: None, lambda data: None)
    return open_backend(SETTINGS, Session(cloud, around), folder, clock), requests


def for_a_walk(folder, pages, seconds_a_call=0.1):
    backend, requests = counting(folder)
    honest = pages_of(numbered(pages * 10))

    def answer(call):
        backend.clock.sleep(seconds_a_call)
        return honest(call)

    backend = replace(backend, transport=Scripted(answer))
    manifest = paged(paging={"totalPath": "total"}, budget={"callsPerDay": 10**6})
    source_id = saving.create(backend, read_source(manifest)).stored.id
    runs.request(backend, source_id)
    requests.clear()
    report = work(backend, source_id, backend.clock.now() + 900)
    assert (report.status, report.calls) == ("complete", pages)
    return requests


def for_a_tick(folder, sources, due):
    backend, requests = counting(folder)
    for n in range(sources):
        schedule = {"every": "PT1H"} if n < due else {"cron": "0 0 * * *"}
        saving.create(backend, read_source({"name": f"s{n}", "jsonApiManifest": single(), "schedule": schedule}))
    requests.clear()
    assert tick(backend).nudges == due
    return requests


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, redirect_stdout(StringIO()):  # the engine's metrics
        counts = {
            "a walk of 1,000 budgeted calls of 100 ms": for_a_walk(Path(scratch), 1000),
            "a tick with 50 sources, all due": for_a_tick(Path(scratch), 50, 50),
            "a tick with 5,000 sources, 50 due": for_a_tick(Path(scratch), 5000, 50),
        }
    for what, requests in counts.items():
        print(f"{what}: {requests.total()} AWS requests {dict(requests)}")
