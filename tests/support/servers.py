"""Real third-party APIs on loopback. Each context manager gives the server's base URL."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
NODE_BIN = TOOLS / "node/node_modules/.bin"
START_SECONDS = 90


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, port, **options):
    """Starts a program that listens on `port`, waits until it does, and stops it afterwards."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def books(count):
    return [
        {"id": n, "title": f"Book nº {n}", "genre": ("poetry", "crime", "travel")[n % 3], "price": n % 90 + 0.5}
        for n in range(1, count + 1)
    ]


def books_database(folder, count):
    """Writes shop.db, with books(count) in its table `books`, and returns its path."""
    path = Path(folder) / "shop.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table books (id integer primary key, title text, genre text, price real)")
        database.executemany("insert into books values (:id, :title, :genre, :price)", books(count))
    return path


def edit_database(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def datasette(database):
    """Serves books_database() at /shop/books.json?_shape=objects, and sees later edits to the file."""
    port = free_port()
    slow_machine = ["--setting", "sql_time_limit_ms", "30000", "--setting", "suggest_facets", "off"]
    return running([sys.executable, "-m", "datasette", database, "-h", "127.0.0.1", "-p", port, *slow_machine], port)


@contextmanager
def json_server(data):
    """Serves each list in `data` at /KEY?_page=1&_limit=10. A test that uses it needs the marker `node`."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "db.json").write_text(json.dumps(data))
        command = [NODE_BIN / "json-server", "db.json", "--host", "127.0.0.1", "--port", port, "--quiet"]
        with running(command, port, cwd=folder) as url:
            yield url


def oauth2_server():
    """Issues signed tokens at /token, with its keys at /jwks. A test that uses it needs the marker `node`."""
    port = free_port()
    return running([NODE_BIN / "oauth2-mock-server", "-a", "127.0.0.1", "-p", port], port)


def meilisearch(folder):
    """A test that uses it needs the marker `drafts`."""
    port = free_port()
    command = [TOOLS / "meilisearch/bin/meilisearch", "--no-analytics", "--http-addr", f"127.0.0.1:{port}"]
    return running(command, port, cwd=folder)


def pygeoapi(folder, features):
    """Serves GeoJSON features at /collections/features/items. A test that uses it needs the marker `drafts`."""
    port = free_port()
    url, words = f"http://127.0.0.1:{port}", {"title": "Test", "description": "Test", "keywords": ["test"]}
    data, config, described = (folder / name for name in ("features.geojson", "config.yml", "openapi.yml"))
    server = {"url": url, "mimetype": "application/json", "encoding": "utf-8", "languages": ["en-US"]}
    collection = {
        "type": "collection",
        **words,
        "extents": {"spatial": {"bbox": [-180, -90, 180, 90]}},
        "providers": [{"type": "feature", "name": "GeoJSON", "data": str(data), "id_field": "id"}],
    }
    settings = {
        "server": {**server, "limits": {"default_items": 10, "max_items": 50}},
        "logging": {"level": "ERROR"},
        "metadata": {"identification": words},
        "resources": {"features": collection},
    }
    data.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    config.write_text(json.dumps(settings))
    described.write_text("{}")  # generating the real one would fetch schemas
    env = {**os.environ, "PYGEOAPI_CONFIG": str(config), "PYGEOAPI_OPENAPI": str(described)}
    command = [TOOLS / "pygeoapi/bin/flask", "--app", "pygeoapi.flask_app:APP", "run", "-h", "127.0.0.1", "-p", port]
    return running(command, port, cwd=folder, env=env)
