"""How long searching and history take over REST: `python -m bench.search [NAME ...]`. Use a quiet machine."""

import resource
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.speed import FIELDS, ROUNDS, harvest, main, products
from bench.storage import MB, without_file
from tests.support.engine import Engine, single
from tests.support.routes import Routes

MORE_FIELDS = [
    {"name": "in_stock", "type": "BOOL", "facet": True},
    {"name": "staff", "path": "maker.staff", "type": "INT"},
    {"name": "height", "path": "shelf.height", "type": "DOUBLE"},
]


def timed(label, routes, route, **query):
    seconds = []
    for _ in range(ROUNDS):
        start, used = time.perf_counter(), time.process_time()
        routes.get(route, **query)
        seconds.append((time.perf_counter() - start, time.process_time() - used))
    return "{}: {:.2f} s, {:.2f} s of CPU".format(label, *map(median, zip(*seconds, strict=True)))


def million(url, count=1_000_000):
    feed = products(url, count, "&since={offset.timestamp}")
    feed |= {"changes": {"path": "updated"}, "fields": [*FIELDS, *MORE_FIELDS]}
    with TemporaryDirectory() as home:
        harvest(home, without_file(feed), added=count)
        harvest(home, without_file(feed), updated=100)  # so that some rows have left their parts
        return "\n".join(searches(Engine(Path(home))))


def searches(engine):
    routes, version = Routes(engine, "products"), engine.version("products")
    row = routes.get("records", cursor=f"{version.number}-{version.rows // 2}")["records"][0]
    first_run = routes.get("history", recordId=row["_id"])["changes"][-1]["run"]
    word, chosen = row["name"].split()[0].upper(), {"in_stock": [True], "shelf": [row["shelf"]]}
    # A cursor names a row, so one from the top of this order is deep in the other.
    dearest = routes.get("records", sort="price", order="desc", limit=1000)["next"]
    yield f"{version.rows:,} rows in {sum(part.data.size for part in version.parts) / MB:.0f} MB"
    for label, query in {
        "a plain page": {},
        "by id": {"recordId": row["_id"]},
        "a filter": {"filter": chosen},
        "a filter on a list": {"filter": {"tags": row["tags"]}},
        "a word": {"q": word},
        "three words": {"q": " ".join(row["about"].split()[:3])},
        "a word that every row has": {"q": "shop"},
        "a number": {"q": str(row["price"])},
        "digits": {"q": row["_id"]},
        "sorted by a number": {"sort": "price"},
        "the same, 1,000 rows from the end": {"sort": "price", "cursor": dearest},
        "sorted by a name": {"sort": "name"},
        "sorted by a long text": {"sort": "about"},
        "a word, a filter and a sort": {"q": word, "filter": chosen, "sort": "name"},
    }.items():
        yield timed(label, routes, "records", **query)
    yield timed("columns", routes, "columns")
    yield timed("a record's history", routes, "history", recordId=row["_id"])
    yield timed("a restore's preview", routes, "restore/preview", run=first_run)
    yield f"at most {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def long_history(url, runs=1000):
    """Row 0 changes in each run. An id that was never there is the worst case: every version's log is searched."""
    with TemporaryDirectory() as home:
        engine = Engine(Path(home))
        for run in range(runs):
            engine.api.answer = lambda call, run=run: [{"id": n, "v": 0 if n else run} for n in range(100)]
            engine.run(without_file(single()))
        routes = Routes(engine)  # whose clock stands still, so no page ends early
        cases = {"a record that never changed": "1", "an id that was never there": "x", "20 changes": "0"}
        taken = [timed(label, routes, "history", recordId=row_id, limit=20) for label, row_id in cases.items()]
    return f"{runs:,} versions: " + "; ".join(taken)


if __name__ == "__main__":
    main(sys.argv[1:], (million, long_history))
