import io
import json
from urllib.parse import parse_qsl

import multipart
import pytest

AWKWARD = 'a b&c=d/é"<\\{page}+%41'
QUERY = "query($after: String) { orders(after: $after) { id } }"
BY_CURSOR = {"mode": "cursor", "cursorPath": "next", "cursorParam": "after"}


@pytest.fixture
def sent(serve, client):
    """sent(request) is the call that arrives."""
    api = serve(lambda call: [])

    def send(request, path="/x", paging=None, **values):
        client(api.url + path, request, {"k": AWKWARD}, paging=paging).fetch(**values)
        return api.calls[-1]

    return send


def test_values_are_escaped_in_the_path_and_the_query(sent):
    params = {"p": "{secret:k}", "off": {"value": "1", "enabled": False}, "n{page}": 5}
    call = sent({"params": params}, "/{cursor}/x?q={secret:k}#top", cursor="a/b?c", page=2)
    assert call.path == "/a%2Fb%3Fc/x"
    assert call.query == {"q": AWKWARD, "p": AWKWARD, "n2": "5"}


def test_a_value_cannot_close_a_string_of_json_or_graphql_text(sent):
    text, document = '{"name": "{secret:k}", "page": {page}}', 'query { shop(name: "{secret:k}") { id } }'
    request = {"method": "POST", "params": {"where": text, "query": document}, "headers": {"X-Arg": text}}
    call = sent({**request, "body": {"variables": text}}, page=2)
    wanted = {"name": AWKWARD, "page": 2}
    assert json.loads(call.query["where"]) == json.loads(json.loads(call.body)["variables"]) == wanted
    assert json.loads(call.headers["X-Arg"].encode("latin-1")) == wanted
    assert json.dumps(AWKWARD, ensure_ascii=False) in call.query["query"]


@pytest.mark.parametrize("value", [".", ".."])
def test_a_value_cannot_climb_the_path(serve, client, value):
    api = serve(lambda call: [])
    assert "path" in str(client(api.url + "/a/{cursor}/b").failure(cursor=value))
    assert api.calls == []


@pytest.mark.parametrize(
    ("spelling", "target"),
    [
        ("repeat", "/x?k=a&k=b%20c"),
        ("comma", "/x?k=a,b%20c"),
        ("brackets", "/x?k%5B%5D=a&k%5B%5D=b%20c"),
        ("json", "/x?k=%5B%22a%22,%22b%20c%22%5D"),
    ],
)
def test_list_spellings(sent, spelling, target):
    assert sent({"params": {"k": ["a", "b c"]}, "listFormat": spelling}).target == target


def test_a_value_cannot_start_another_header(sent):
    call = sent({"headers": {"X-Cursor": "{cursor}"}}, cursor="a\r\nX-Admin: 1\n")
    assert (call.headers["X-Cursor"], call.headers["X-Admin"]) == ("a%0D%0AX-Admin: 1", None)


def test_another_sources_record_cannot_bring_a_mutation(serve, client):
    api = serve(lambda call: [])
    calling = client(api.url, {"method": "POST", "body": {"query": "{item.text}"}}, forEach={"source": "parent"})
    calling.fetch(item={"text": "{ mutation }"})
    assert "only reads" in str(calling.failure(item={"text": "mutation { wipe }"}))
    assert [call.json for call in api.calls] == [{"query": "{ mutation }"}]


def test_json_body(sent):
    call = sent({"method": "POST", "body": {"page": "{page}", "k": ["{secret:k}"]}}, page=3)
    assert (call.json, call.headers["Content-Type"]) == ({"page": 3, "k": [AWKWARD]}, "application/json")
    own = sent({"method": "POST", "body": {}, "headers": {"content-type": "application/vnd.api+json"}})
    assert (own.body, own.headers.get_all("Content-Type")) == (b"{}", ["application/vnd.api+json"])


def test_form_body(sent):
    call = sent({"method": "POST", "bodyType": "form", "body": {"k": "{secret:k}", "on": True, "ids": [1, "{page}"]}})
    assert parse_qsl(call.body.decode()) == [("k", AWKWARD), ("on", "true"), ("ids", "1"), ("ids", "1")]
    assert call.headers["Content-Type"] == "application/x-www-form-urlencoded"


def test_multipart_body(sent):
    call = sent({"method": "POST", "bodyType": "multipart", "body": {"k": "{secret:k}", "page": "{page}"}})
    kind, options = multipart.parse_options_header(call.headers["Content-Type"])
    parts = multipart.MultipartParser(io.BytesIO(call.body), options["boundary"])
    assert (kind, {part.name: part.value for part in parts}) == ("multipart/form-data", {"k": AWKWARD, "page": "1"})


@pytest.mark.parametrize(
    ("content_type", "body", "wanted"),
    [
        (None, "after {cursor}", 'after <"&'),
        ("application/xml", "<a>{cursor}</a>", "<a>&lt;&quot;&amp;</a>"),
        ("application/json", '{"a": "{cursor}", "p": {page}}', '{"a": "<\\"&", "p": 1}'),
        ("application/x-www-form-urlencoded", "a={cursor}", "a=%3C%22%26"),
    ],
)
def test_a_raw_body_is_escaped_for_its_content_type(sent, content_type, body, wanted):
    call = sent({"method": "POST", "bodyType": "raw", "contentType": content_type, "body": body}, cursor='<"&')
    assert (call.body.decode(), call.headers["Content-Type"]) == (wanted, content_type or "text/plain")


def test_cursor_param_goes_in_the_query_from_the_second_call(sent):
    assert sent({}, paging=BY_CURSOR).target == "/x"
    assert sent({}, "/x?after=start&a=1", BY_CURSOR, cursor=0).target == "/x?a=1&after=0"
    search = sent({"method": "POST", "body": {"query": "red shoes"}}, paging=BY_CURSOR, cursor="c")
    assert (search.target, search.json) == ("/x?after=c", {"query": "red shoes"})


@pytest.mark.parametrize(
    ("request_", "variables"),
    [
        ({"body": {"query": QUERY, "variables": {"n": 1}}}, lambda call: call.json["variables"]),
        ({"body": {"query": QUERY, "variables": '{"n": 1}'}}, lambda call: call.json["variables"]),
        ({"body": [{"query": QUERY, "variables": {"n": 1}}]}, lambda call: call.json[0]["variables"]),
        (
            {"bodyType": "raw", "body": json.dumps({"query": QUERY, "variables": {"n": 1}})},
            lambda call: call.json["variables"],
        ),
        (
            {"bodyType": "form", "body": {"query": QUERY, "variables": '{"n": 1}'}},
            lambda call: json.loads(dict(parse_qsl(call.body.decode()))["variables"]),
        ),
        (
            {"method": "GET", "params": {"query": QUERY, "variables": '{"n": 1}'}},
            lambda call: json.loads(call.query["variables"]),
        ),
    ],
)
def test_cursor_param_is_a_graphql_variable(sent, request_, variables):
    call = sent({"method": "POST", **request_}, paging=BY_CURSOR, cursor=AWKWARD)
    assert variables(call) == {"n": 1, "after": AWKWARD}
