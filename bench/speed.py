"""Times whole `pagewalk run` processes against bench.shop: `python -m bench.speed [NAME ...]`. Use a quiet machine."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import quote

from tests.support import postgres

ROUNDS = 3
PAGEWALK = Path(sys.executable).with_name("pagewalk")
DLT = [".tools/dlt/bin/python", Path(__file__).with_name("with_dlt.py")]
DLT_FORMATS = ("csv", "parquet")  # its two ways to COPY; by default it sends INSERTs, which is slower
FIELDS = [
    {"name": "id", "type": "LONG"},
    {"name": "name", "type": "TEXT", "mandatory": True},
    {"name": "about", "type": "TEXT"},
    {"name": "maker", "path": "maker.name", "facet": True},
    {"name": "shelf", "path": "shelf.path[3]", "facet": True},
    {"name": "price", "type": "DOUBLE"},
    {"name": "updated", "type": "DATE"},
    {"name": "tags", "path": "tags.label", "multiValued": True},
    {"name": "link", "mandatory": True},
]


class Taken(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(command, home):
    start = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | {"PAGEWALK_HOME": home}, stdout=subprocess.PIPE)
    printed = process.stdout.read()
    peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    return Taken(time.perf_counter() - start, peak), json.loads(printed)


def harvest(home, manifest, **expected):
    file = Path(home, "manifest.json")
    file.write_text(json.dumps(manifest))
    taken, report = timed([PAGEWALK, "run", file, "--json"], home)
    assert report["status"] == "complete" and expected.items() <= report.items(), report
    return taken


def products(url, count, query="", concurrency=1):
    return {
        "name": "products",
        "request": {"url": f"{url}/products?count={count}&page={{page}}{query}"},
        "paging": {"mode": "page", "size": 500, "totalPath": "count", "concurrency": concurrency},
        "budget": {"callsPerDay": 1_000_000},
        "records": "products",
        "id": "id",
        "fields": FIELDS,
    }


def medians(one_round, rounds=ROUNDS):
    """Runs `one_round(home)`, which gives several measurements, in turn, each time in a new home."""
    taken = []
    for _ in range(rounds):
        with TemporaryDirectory() as home:
            taken.append(one_round(home))
    return [Taken(median(t.seconds for t in same), max(t.megabytes for t in same)) for same in zip(*taken, strict=True)]


def against_dlt(url):
    def one_round(home):
        manifest = products(url, 200_000)
        ours = [
            harvest(home, manifest, added=200_000),
            harvest(home, manifest | {"name": "all", "fields": None}, added=200_000),
            harvest(home, manifest, unchanged=200_000),
        ]
        theirs, rows = timed([*DLT, url, "200000", f"{home}/dlt"], home)
        assert rows == 200_000
        return *ours, theirs

    *ours, theirs = medians(one_round)
    lines = [
        f"{name}: {taken}; {theirs.seconds / taken.seconds:.1f} times dlt's speed"
        for name, taken in zip(["200,000 records", "with no fields", "with nothing changed"], ours, strict=True)
    ]
    return "\n".join([*lines, f"dlt: {theirs}"])


def into_postgres(url):
    def loaded(server, table):
        assert server.query(f"SELECT count(DISTINCT id) FROM {table}") == [(200_000,)]
        server.query(f"DROP SCHEMA {table.partition('.')[0]} CASCADE")
        server.query("CHECKPOINT", user=postgres.ADMIN)  # so that no run pays for the one before

    def one_round(home):
        source = {
            "name": "products",
            "jsonApiManifest": products(url, 200_000),
            "destinations": [{"type": "postgres", "url": server.url, "password": "{secret:db}", "schema": "raw"}],
            "jsonApiSecrets": {"db": postgres.PASSWORD},
        }
        taken = [harvest(home, source, added=200_000)]
        loaded(server, "raw.products")
        login = server.url.replace("@", f":{quote(postgres.PASSWORD, safe='')}@")
        for name in DLT_FORMATS:
            taken.append(timed([*DLT, url, "200000", f"{home}/{name}", login, name], home)[0])
            loaded(server, "shop_dataset.products")
        return taken

    with postgres.running(durable=True) as server:
        ours, *theirs = medians(one_round)
    others = "; ".join(f"dlt by {name} {taken}" for name, taken in zip(DLT_FORMATS, theirs, strict=True))
    return f"200,000 into PostgreSQL: {ours}; {others}; {min(theirs).seconds / ours.seconds:.1f} times its best speed"


def scale(url):
    def one_round(home):
        small = harvest(home, products(url, 200_000) | {"name": "small"}, added=200_000)
        large = products(url, 2_000_000)
        return small, harvest(home, large, added=2_000_000), harvest(home, large, unchanged=2_000_000)

    small, large, again = medians(one_round)
    return f"2,000,000 records: {large}; {large.seconds / small.seconds:.1f} times 200,000's time; unchanged {again}"


def concurrency(url):
    def one_round(home):
        manifests = [products(url, 200_000, "&delay=100", width) | {"name": f"by {width}"} for width in (1, 8)]
        return [harvest(home, manifest, added=200_000) for manifest in manifests]

    one, eight = medians(one_round, rounds=1)
    return f"400 calls of 100 ms: {one}; 8 at once: {eight}; {one.seconds / eight.seconds:.1f} times as fast"


def children(url):
    request = {"url": url + "/reviews?of={item._id}"}
    child = {"name": "reviews", "request": request, "id": "id", "forEach": {"source": "products", "onlyChanged": True}}
    parent = products(url, 100_000, "&since={offset.timestamp}") | {"changes": {"path": "updated"}}

    def one_round(home):
        harvest(home, parent, added=100_000)
        first = harvest(home, child, calls=100_000, added=200_000)
        harvest(home, parent, updated=100)
        return first, harvest(home, child, calls=100)

    first, second = medians(one_round, rounds=1)
    return f"a child of 100,000 parents: {first}; after 100 parents change, 100 calls: {second}"


def main(names, measures):
    with subprocess.Popen([sys.executable, "-m", "bench.shop"], stdout=subprocess.PIPE, text=True) as shop:
        try:
            url = shop.stdout.readline().strip()
            for measure in measures:
                if measure.__name__ in names or not names:
                    print(measure(url), flush=True)
        finally:
            shop.terminate()


if __name__ == "__main__":
    main(sys.argv[1:], (against_dlt, into_postgres, scale, concurrency, children))
