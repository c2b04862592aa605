"""`pagewalk serve`."""

import os
import signal
import sys
from contextlib import ExitStack, suppress
from secrets import token_urlsafe
from urllib.parse import quote

import click

from pagewalk.cli.output import say, show
from pagewalk.cli.target import chosen_stack
from pagewalk.errors import Refused
from pagewalk.targets.home import home


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8480, show_default=True, help="0 takes a free one.")
def serve(port: int) -> None:
    """Serve the REST API, the console and the scheduler on 127.0.0.1.

    Requests need the header `Key`, with the value of PAGEWALK_KEY or else of a random key that is printed.
    With --stack, calls are signed and passed on to that stack.
    """
    from pagewalk.backends.local import open_backend
    from pagewalk.console.scheduler import Scheduler
    from pagewalk.console.server import Server
    from pagewalk.console.upstream import LocalApi, StackApi

    given = os.environ.get("PAGEWALK_KEY", "").strip()
    if not (given.isascii() and given.isprintable()):
        raise Refused("PAGEWALK_KEY goes in a header, so it must be printable ASCII.")
    key = given or token_urlsafe(24)
    stack = chosen_stack()
    upstream = StackApi(stack) if stack else LocalApi(open_backend(home()))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        server = running.enter_context(Server(port, key, upstream))
        if isinstance(upstream, LocalApi):
            running.enter_context(Scheduler(upstream.backend, say))
        # A key that the user chose is a secret of theirs, and is not repeated to a log.
        show(f"{server.url}/" if given and not sys.stdout.isatty() else f"{server.url}/#key={quote(key, safe='')}")
        sys.stdout.flush()
        say(f"Serving {f'the stack {stack}' if stack else home()}. Open that address for the console; Ctrl-C stops.")
        say(f"REST calls need the header Key: {'$PAGEWALK_KEY' if given else key}")
        server.serve_forever()
    os._exit(0)  # without waiting for calls in flight: their runs go on from a checkpoint
