"""The sample API of `pagewalk demo`: an invented job board on loopback."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl

from pagewalk.errors import PagewalkError
from pagewalk.targets import Json

TITLES = ("Data engineer", "Product designer", "Support lead", "Security analyst", "Technical writer")
CITIES = ("Lisbon", "São Paulo", "Nairobi", "Osaka", "Montréal", "Kraków", "Remote")
PAGE_SIZE = 50


def board(day: int) -> list[Json]:
    """230 jobs on day 1. Each later day raises job 1's salary, takes the next job down and posts two more."""
    return [
        {
            "id": number,
            "title": TITLES[number % len(TITLES)],
            "location": {"city": CITIES[number % len(CITIES)]},
            "salary": 44_700 + 5_000 * day if number == 1 else 48_000 + number * 1_700 % 41_000,
            "posted": f"2026-03-{number % 28 + 1:02}T09:00:00Z",
        }
        for number in (1, *range(day + 1, 229 + 2 * day))
    ]


@contextmanager
def serving(jobs: list[Json], port: int = 0) -> Iterator[str]:
    """Serves the list as it stands at each call, and gives its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            page = dict(parse_qsl(query)).get("page", "1")
            if path != "/jobs":
                self.reply(404, {"error": "The jobs are at /jobs."})
            elif not re.fullmatch("[1-9][0-9]{0,8}", page):
                self.reply(400, {"error": "Expected page to be a number from 1 to 999999999."})
            else:
                self.reply(200, {"count": len(jobs), "results": jobs[(int(page) - 1) * PAGE_SIZE :][:PAGE_SIZE]})

        def reply(self, status: int, body: Json) -> None:
            with suppress(ConnectionError):  # the caller has left
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise PagewalkError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    with server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/jobs"
        finally:
            server.shutdown()
