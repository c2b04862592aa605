"""What a dataset costs to keep: `python -m bench.storage [NAME ...]`. `largest` takes 12 GB of disk, so name it."""

import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from bench.speed import harvest, main, products
from pagewalk.backends.local import open_backend
from pagewalk.dataset import files
from pagewalk.dataset.parts import Rows
from pagewalk.run.worker import run_now
from pagewalk.sources import registry
from tests.support.engine import URL, Engine, single

MB = 2**20


class AsOnAws:
    """Counts the bytes that a function with an empty cache would get from S3, and put there."""

    def __init__(self, blobs):
        self.blobs, self.cached, self.counted = blobs, set(), Counter()

    def __getattr__(self, name):
        return getattr(self.blobs, name)

    def is_at_hand(self, key):
        return key in self.cached

    def put(self, key, file):
        self.cached.add(key)
        self.counted.update(written=file.stat().st_size, requests=1)
        self.blobs.put(key, file)

    def fetch(self, key):
        file = self.blobs.fetch(key)
        if key not in self.cached:
            self.cached.add(key)
            self.counted.update(read=file.stat().st_size, requests=1)
        return file

    def read(self, key, start, length):
        self.counted.update(read=length, requests=1)
        return self.blobs.read(key, start, length)


def without_file(manifest):
    return {"name": manifest["name"], "parquetFile": False, "jsonApiManifest": manifest}


def changes(url):
    lines, seconds = [], []
    for count in (500_000, 5_000_000):
        feed = products(url, count, "&since={offset.timestamp}") | {"changes": {"path": "updated"}}
        with TemporaryDirectory() as home:
            first = harvest(home, without_file(feed), added=count)
            backend = open_backend(Path(home))
            blobs = AsOnAws(backend.blobs)
            assert run_now(replace(backend, blobs=blobs), registry.id_of(backend.table, "products")).updated == 100
            taken = sorted(harvest(home, without_file(feed), updated=100) for _ in range(5))[2]
        moved = f"{blobs.counted['written'] / MB:.2f} MB written, {blobs.counted['read'] / MB:.1f} MB read"
        lines.append(f"{count:,} records: {first}; 100 changes: {taken}, {moved}, {blobs.counted['requests']} requests")
        seconds.append(taken.seconds)
    return "\n".join([*lines, f"{seconds[1] / seconds[0]:.2f} times as long"])


def small_runs(url, runs=1000, rows=50_000, changed=10):
    random = Random(1)

    def record(n, at):
        return {"id": n, "at": 1_600_000_000 + at, "text": random.randbytes(100).hex(), "price": random.random()}

    def scan(engine):
        with files.reading(engine.backend) as opened:
            start = time.perf_counter()
            opened.db.execute(
                f"SELECT sum(hash(COLUMNS(*))) FROM {Rows(opened.path, engine.version()).live()}"
            ).fetchall()
            return time.perf_counter() - start

    def on_disk(folder):
        return sum({file.stat().st_ino: file.stat().st_blocks * 512 for file in folder.rglob("*")}.values())

    feed = single(request={"url": URL + "?since={offset.timestamp:epoch}"}, changes={"path": "at", "format": "epoch"})
    with TemporaryDirectory() as folder:
        fresh, aged = Engine(Path(folder, "fresh")), Engine(Path(folder, "aged"))
        for engine in (fresh, aged):
            engine.api.answer = lambda call: [record(n, 0) for n in range(rows)]
            engine.run(feed)
        slowest = 0
        for run in range(1, runs + 1):
            aged.api.answer = lambda call, at=run: [record(n, at) for n in random.sample(range(rows), changed)]
            assert aged.run(feed).updated == changed
            if run % 37 == 0:  # not in step with the merging of files
                slowest = max(slowest, median(scan(aged) / scan(fresh) for _ in range(7)))
        data, disk = fresh.version().parts[0].data.size, on_disk(Path(folder, "aged"))
    return (
        f"{runs:,} runs of {changed} changes to {data / MB:.1f} MB: {disk / MB:.1f} MB on disk; "
        f"{(disk - data) / runs / 1024:.0f} KB a run; a scan took at most {slowest:.2f} times a fresh table's"
    )


def largest(url, count=3_000_000):
    """Each run walks one more item of `count` records. The last walks one of them again, and misses a page."""

    with TemporaryDirectory() as home:
        engine, taken = Engine(Path(home)), []
        shops = [{"shop": n, "count": count} for n in range(10)]
        for listed in [*(shops[: n + 1] for n in range(10)), [shops[0] | {"count": count - 500}, *shops[1:]]]:
            engine.api.answer = lambda call, listed=listed: listed
            engine.run(single(name="shops", id="shop"))
            manifest = products(url, "{item.count}", "&shop={item.shop}")
            manifest["forEach"] = {"source": "shops", "onlyChanged": True}
            taken.append(harvest(home, without_file(manifest), records=sum(shop["count"] for shop in listed)))
            print(taken[-1], file=sys.stderr, flush=True)
    peak = max(each.megabytes for each in taken)
    return (
        f"{10 * count:,} records in ten runs: {taken[0]} for the first, {taken[9]} for the last; at most {peak:.0f} MB"
    )


if __name__ == "__main__":
    main(sys.argv[1:] or ["changes", "small_runs"], (changes, small_runs, largest))
