import json
import re

import pytest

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


@pytest.mark.parametrize("body_type", ["json", "form"])
def test_a_password_that_is_written_out_in_a_body_is_hidden(cli, serve, write, body_type):
    body = {"password": 'a"b&Zq', "user": "ann"}
    request = {"method": "POST", "url": serve(lambda call: Answer({}, 403)).url, "bodyType": body_type, "body": body}
    result = cli("preview", write("s.json", {"name": "s", "request": request}), "--verbose")
    assert "Zq" not in result.output and "ann" in result.stderr


def test_with_a_stack_it_says_that_there_is_nothing_to_show(cli, folder):
    (folder / "taken.json").touch()  # so that the command ends before it looks for the stack
    said = cli("init", "url", "-o", "taken.json", "--verbose", "--stack", "s").stderr
    assert "the calls are made in AWS" in said and "exists" in said


def test_init_takes_any_header_with_a_scheme_for_a_credential(cli, serve):
    api = serve(lambda call: numbered(1))
    result = cli("init", f"curl {api.url} -H 'X-Thing: Bearer token-Zq'", "-o", "s.json", "--verbose")
    assert json.loads(result.stdout)["request"]["headers"] == {"X-Thing": "Bearer {secret:Thing}"}
    assert api.calls[0].headers["X-Thing"] == "Bearer token-Zq"


@pytest.mark.parametrize("flag", ["--verbose", "--json"])
def test_a_preview_hides_a_credential_in_a_next_link(cli, serve, write, flag):
    first = Answer(numbered(1), 200, {"Link": "</more?access_token=token-Zq>; rel=next"})
    url = serve(lambda call: [] if call.path == "/more" else first).url
    result = cli("preview", write("s.json", {"name": "s", "request": {"url": url}, "paging": {"mode": "link"}}), flag)
    assert "/more?access_token=(hidden)" in result.stdout and "Zq" not in result.stdout + result.stderr
