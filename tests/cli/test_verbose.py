import json
import re

from tests.support.api import Answer, numbered


def test_init_masks_the_keys_that_it_has_just_found(cli, serve):
    url = serve(lambda call: Answer({}, 403)).url
    said = cli("init", f"curl '{url}/a?api_key=key-Zq-123' -H 'Authorization: Bearer token-Zq'", "--verbose").stderr
    assert re.match(rf"GET {url}/a\?api_key=\(secret:api_key\) -> 403 \(\d+ ms\)\n", said)
    assert "  Authorization: Bearer (secret:token)\n" in said and "Zq" not in said


def test_a_cursor_cannot_act_on_the_terminal_and_the_log_ends_with_the_command(cli, serve, write):
    first = {"items": numbered(2), "next": "a\u009b2J\u202e"}
    url = serve(lambda call: Answer({}, 400) if call.json.get("after") else first).url
    request = {"method": "POST", "url": url, "body": {"after": "{cursor}"}}
    paging = {"mode": "cursor", "cursorPath": "next"}
    file = write("s.json", {"name": "s", "request": request, "paging": paging, "records": "items"})
    verbose = cli("preview", file, "--verbose", "--json")
    assert '  {"after":"a\\u009b2J\\u202e"}' in verbose.stderr.splitlines()
    assert json.loads(verbose.stdout)["failedCall"]["status"] == 400
    plain = cli("preview", file)
    assert plain.stderr == "" and '2J\\u202e"}\n  Status 400.\n' in plain.stdout


def test_with_a_stack_it_says_that_there_is_nothing_to_show(cli, folder):
    (folder / "taken.json").touch()  # so that the command ends before it looks for the stack
    said = cli("init", "url", "-o", "taken.json", "--verbose", "--stack", "s").stderr
    assert "the calls are made in AWS" in said and "exists" in said
