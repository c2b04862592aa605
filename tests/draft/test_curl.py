import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagewalk.draft import curl, draft
from pagewalk.draft.sketch import Sketch
from pagewalk.errors import Refused
from tests.support.api import numbered
from tests.support.engine import URL, expect

KEY = "Zq7/hunter+2=x"
ENCODED = "Zq7%2Fhunter%2B2%3Dx"


@pytest.mark.parametrize(
    "text",
    [
        f"""curl '{URL}?a=1&b=x%20y' \\\n  -H 'accept: */*' \\\n  -H 'sec-ch-ua: "X";v="1"' \\\n"""
        """  -H 'If-None-Match: "1"' -H 'content-type: application/json'"""
        """ --data-raw $'{"q":"it\\'s \\u00e9"}' \\\n  --compressed ;""",
        f"""curl ^"{URL}?a=1^&b=x^%^20y^" ^\r\n  -H ^"accept: */*^" ^\r\n"""
        """  --data-raw ^"^{^\\^"q^\\^":^\\^"it's é^\\^"^}^\"""",
        f"""curl.exe "{URL}?a=1&b=x+y" `\n -XPOST -H "accept: */*" `\n -d "{{\\"q\\": \\"it's é\\"}}\"""",
        f"""\ufeff# List\n$ curl -sSL --request post --url={URL}?a=1&b=x+y --header 'accept: */*' \\ """
        """--json '{"q": "it'\\''s é"}' | jq '.[0]'""",
        f"""curl \u201c{URL}?a=1\u201d --url-query \u2018b=x y\u2019 -H\xa0\u2018accept: */*\u2019 """
        """-d \u2018{\u201cq\u201d: \u201cit\\u0027s é\u201d}\u2019""",
    ],
    ids=["chrome", "chrome for cmd", "powershell", "docs", "typeset"],
)
def test_the_same_request_as_people_paste_it(text):
    assert Sketch(curl.read(text)).request == {
        "method": "POST",
        "url": URL,
        "params": {"a": "1", "b": "x y"},
        "headers": {"accept": "*/*"},
        "body": {"q": "it's é"},
    }


@pytest.mark.parametrize(
    "text",
    [
        f" {URL}?$top=5#part\n",
        f"GET {URL}?$top=5",
        f'"{URL}?$top=5"',
        "api.test/list?$top=5",
        f"curl \\\r '{URL}?$top=5'",
        f"curl -G {URL} -d '$top=5'",
    ],
)
def test_urls(text):
    assert Sketch(curl.read(text)).request == {"url": URL, "params": {"$top": "5"}}


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        (f"{URL}?app_id=7&app_key={ENCODED}", lambda call: call.query == {"app_id": "7", "app_key": KEY}),
        (f"curl {URL} -H 'Authorization: Bearer {KEY}'", lambda call: call.headers["Authorization"] == f"Bearer {KEY}"),
        (f"curl {URL} -H 'Authorization: Token {KEY}'", lambda call: call.headers["Authorization"] == f"Token {KEY}"),
        (f"curl {URL} -H 'X-API-Key: {KEY}'", lambda call: call.headers["X-API-Key"] == KEY),
        (f"curl {URL} -b 'sid={KEY}'", lambda call: call.headers["Cookie"] == f"sid={KEY}"),
        (f"curl {URL} -u {KEY}:", lambda call: call.headers["Authorization"] == "Basic WnE3L2h1bnRlcisyPXg6"),
        ("https://a:hunter@api.test/list", lambda call: call.headers["Authorization"] == "Basic YTpodW50ZXI="),
        (
            f"curl {URL} -H 'authorization: Basic YTpodW50ZXI='",
            lambda call: call.headers["Authorization"] == "Basic YTpodW50ZXI=",
        ),
        (f'curl {URL} -d \'{{"auth": {{"token": "{KEY}"}}}}\'', lambda call: call.json == {"auth": {"token": KEY}}),
        (f"curl {URL} --data-urlencode 'password={KEY}'", lambda call: call.body == f"password={ENCODED}".encode()),
        (f"curl {URL} -F 'secret={KEY}'", lambda call: KEY.encode() in call.body),
        (f"{URL}/sk_live_hunter2hunter2/all", lambda call: call.path == "/list/sk_live_hunter2hunter2/all"),
        (f"{URL}?fields=a{{b}}&sort_key=x", lambda call: call.query == {"fields": "a{b}", "sort_key": "x"}),
    ],
)
def test_credentials_move_into_secrets_and_are_still_sent(engine, text, sent):
    engine.api.answer = lambda call: numbered(3)
    drafted = draft(engine.backend, text, read_only=True)
    shown = json.dumps([drafted.manifest, drafted.notes])
    assert "hunter" not in shown
    assert "YTpod" not in shown
    expect(engine.run(drafted.manifest, drafted.secrets), status="complete")
    assert sent(engine.api.calls[0])
    assert sent(engine.api.calls[-1])


RANDOM = "md-Xq81ksl0PPa7Hd93kq"


@pytest.mark.parametrize(
    "text",
    [
        *(f"{URL}?{name}=gl7x9QkLm2Zq" for name in ("page_access_token", "project_api_key", "group_token", "key")),
        *(f"{URL}?{name}=gl7x9QkLm2Zq" for name in ("startApiKey", "wskey", "api_token_v2", "order_secret", "APIKEY")),
        *(f"curl {URL} -H '{name}: gl7x9QkLm2Zq'" for name in ("X-Project-Token", "X-Project-Key", "X-Backend-Token")),
        f"{URL}?project_key={RANDOM}",
        f"{URL}?code={RANDOM * 2}",
        f"{URL}?pw=hunter22x",
        f"curl {URL} -d key=qwertyuiopasdfghjklzxcvb",
        f"curl {URL} -d '{json.dumps({'auth': {'key': RANDOM}})}'",
        f"curl {URL} -d '{json.dumps({'params': {'account_key': 'A1B2C3D4E5F6'}})}'",
        f"curl {URL} -d user_key=83920174650192837465",
        f"curl {URL} -d '{json.dumps({'password': 48291736})}'",
        f"curl {URL} -d '{json.dumps({'key': RANDOM})}'",
        f"curl {URL} -d '{json.dumps({'login': {'apiKey': 'a7Zq9x'}})}'",
    ],
)
def test_a_credential_is_told_by_the_end_of_its_name(text):
    assert len(Sketch(curl.read(text)).secrets) == 1


@pytest.mark.parametrize(
    "text",
    [
        *(f"{URL}?{name}={RANDOM}" for name in ("next_page_token", "pageToken", "$skiptoken", "endkey", "sort_key")),
        f"{URL}?project_key=ATLAS&issueKey=ATLAS-1234&token=ETH&session=2024&key=%22abcdef%22",
        f"{URL}?series_key=EXR.M.USD.EUR.SP00.A&meta_key=price&session_key=9158&code=FR&sell_token=0x{'a1' * 20}",
        f"{URL}?datasetKey=7d3f9a52-1c4e-4b8a-9f60-2e5d8c7b1a34",
        f"curl {URL} -H 'Idempotency-Key: {RANDOM}'",
        f"curl {URL} -d key=status -d metricKey=lines_of_code_total",
        f"curl {URL} -d '{json.dumps({'key': 'created_at', 'filters': [{'key': 'field_12', 'value': 'open'}]})}'",
    ],
)
def test_a_place_in_a_list_or_the_name_of_a_thing_is_no_credential(text):
    assert Sketch(curl.read(text)).secrets == {}


def test_a_copy_of_a_credential_moves_with_it():
    sketch = Sketch(curl.read(f"curl '{URL}?t={RANDOM}' -H 'Authorization: Bearer {RANDOM}' -H 'X-Copy: {RANDOM}'"))
    assert RANDOM not in json.dumps([sketch.request, sketch.auth])


def test_a_post_waits_for_confirmation(engine):
    drafted = draft(engine.backend, f"curl {URL} -d q=1")
    assert drafted.needs_confirmation
    with pytest.raises(Refused, match="readOnly"):
        engine.run(drafted.manifest)
    assert engine.api.calls == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"curl -X DELETE {URL}", "only reads"),
        (f"PUT {URL}", "only reads"),
        (f"curl -T file {URL}", "only reads"),
        (f"curl {URL} -H 'X-HTTP-Method-Override: DELETE'", "only reads"),
        (f"curl {URL} -d _method=patch", "only reads"),
        (f"""curl {URL} --json '{{"query": "mutation {{ wipe }}"}}'""", "mutation"),
        (f"{URL}?query=mutation%7Bwipe%7D", "mutation"),
        (f"curl {URL} -d @body.json", "reads a file"),
        (f"curl {URL} -F f=@body.json", "reads a file"),
        (f"curl {URL} --cert=hunter", "cert"),
        (f'curl {URL} -H "Authorization: Bearer $TOKEN"', r"\$TOKEN"),
        (f"curl {URL} -H 'X-Key: hunter", "quote"),
        (f"curl {URL} -H X-Key: hunter", "one URL"),
        (f"curl {URL} -d '{{hunter'", "body"),
        (f"{URL}/{{owner}}/issues", "owner"),
        ("ftp://api.test/hunter", "http"),
        ("my hunter", "Expected a URL"),
        ("", "Expected a URL"),
        (URL + "?a={b}\udcff", "UTF-8"),
        pytest.param("x" * 200_000, "longer", id="long"),
    ],
)
def test_refused_before_any_call(engine, text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        draft(engine.backend, text, read_only=True)
    assert "hunter" not in str(refusal.value)
    assert engine.api.calls == []


PIECES = [
    *" '\"\\\n^${}=&@:%[#",
    "$'",
    " -H ",
    " -d ",
    " -u ",
    " -G",
    " -x ",
    "a",
    "key",
    "{page}",
    "{now:q}",
    "\\ud800",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_command_is_read_or_refused(text):
    try:
        sketch = Sketch(curl.read(f"curl {URL}?{text}"))
    except Refused as refusal:
        assert str(refusal)
    else:
        assert sketch.request["url"].startswith(URL)
