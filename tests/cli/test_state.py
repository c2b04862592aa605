import json

from tests.support.api import numbered


def test_the_offset_is_shown_and_set(either, serve, write):
    api = serve(lambda call: [{"id": 1, "at": "2024-05-01T00:00:00Z"}])
    manifest = {"name": "s", "request": {"url": api.url + "?since={offset.timestamp}"}, "id": "id"}
    manifest["changes"] = {"path": "at"}
    either("import", write("p.json", [{"name": "s", "jsonApiManifest": manifest, "enabled": False}]))
    assert "--full" in either("state", "s", "--offset", "2024-01-01").stderr
    either("run", "s")
    assert [call.query["since"] for call in api.calls] == ["2024-01-01T00:00:00Z"]
    assert json.loads(either("state", "s", "--json").stdout) == {
        "offset": "2024-05-01T00:00:00Z",
        "syncToken": False,
        "unfinished": None,
        "lastFull": None,
        "nextFull": False,
        "run": None,
        "items": None,
    }
    assert either("state", "s").stdout.split()[:2] == ["Offset:", "2024-05-01T00:00:00Z"]
    refused = either("state", "s", "--offset", "2999-01-01")
    assert (refused.exit_code, "in the future" in refused.stderr) == (2, True)


def test_items_are_listed_with_their_unfinished_walks(either, serve, write):
    api = serve(lambda call: numbered(2))
    manifest = {
        "name": "s",
        "request": {"url": api.url + "?of={item}&page={page}"},
        "paging": {"mode": "page", "resume": True, "maxPages": 1},
        "forEach": {"values": ["a\x1b[2J", "b"]},
    }
    either("run", write("m.json", manifest))
    shown = either("state", "s").stdout
    assert "2 with an unfinished walk" in shown and "2 records, stopped by max_pages" in shown
    assert "a\\u001b[2J" in shown
