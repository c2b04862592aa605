import json
import shlex

from pagewalk.draft import draft
from pagewalk.draft.probe import MAX_CALLS
from tests.support.engine import URL


def harvest(engine, text):
    """The draft, and the report of its unedited run."""
    drafted = draft(engine.backend, text, read_only=True)
    assert len(engine.api.calls) <= MAX_CALLS
    return drafted, engine.run({**drafted.manifest, "name": "s"}, drafted.secrets)


def posting(body):
    return f"curl {URL} --json {shlex.quote(json.dumps(body))}"


def said(drafted):
    return " ".join(drafted.notes)
