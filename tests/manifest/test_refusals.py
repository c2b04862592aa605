"""Each refusal names the key, what was expected and what was found, and never a credential."""

import pytest

from pagewalk.errors import Refused
from pagewalk.manifest.checks import warnings
from pagewalk.manifest.loading import read_manifest
from pagewalk.sources.loading import check_secrets, read_source

URL = "https://api.example.com/x"
KEY = "hunter2-Zq"
OAUTH = {"type": "oauth2", "tokenUrl": URL, "clientId": "c"}
LOGIN = {"type": "token", "request": {"url": URL}, "header": "X-Token"}


def manifest(request=None, **rest):
    return {"name": "s", "request": {"url": URL, **(request or {})}, **rest}


def post(body, **request):
    return manifest({"method": "POST", "body": body, **request})


def problems(value):
    with pytest.raises(Refused) as refusal:
        read_source(value)
    assert KEY not in str(refusal.value)
    return refusal.value.problems


REFUSED = [
    ({"request": {"url": URL}}, "name", "required"),
    ({"name": "s"}, "request", "found neither"),
    ({"name": "s", "request": {}}, "request.url", "required"),
    ({"name": "s", "request": f"{URL}?key={KEY}"}, "request", "expected an object, found text"),
    (manifest(file=True), "request", "found both"),
    ({"name": "s", "file": True, "incremental": {"expiry": "P1D"}}, "incremental", "file source"),
    *[(manifest(name=name), "name", "expected") for name in ("", " ", ".", "..", "a\nb", "x" * 101, "\u202ea", 5)],
    (manifest(pagng={}), "pagng", "did you mean paging?"),
    (manifest(paging={"totalPth": "n"}), "paging.totalPth", "did you mean totalPath?"),
    (manifest(paging={"max_pages": 1}), "paging.max_pages", "did you mean maxPages?"),
    (manifest(fields=[{"name": "a", "multivalued": True}]), "fields[0].multivalued", "multiValued?"),
    (manifest(sweep={"zzz": KEY}), "sweep.zzz", "expected one of allowEmpty, maxFraction"),
    (manifest(schedule="manual"), "schedule", "in a whole source"),
    (manifest({"method": "delete"}), "request.method", 'found "delete"; Pagewalk only reads'),
    (manifest({"method": "POST", "readOnly": False}), "request.readOnly", "POST"),
    (manifest({"body": {"a": 1}}), "request.body", "no body on a GET"),
    (post("a=" + KEY), "request.body", '"raw"'),
    (post({"a": KEY}, bodyType="raw"), "request.body", "expected text"),
    (post([KEY], bodyType="form"), "request.body", "expected an object"),
    (post({"at": "{now:yyyy-jj}"}), "request.body", "cannot be read"),
    (manifest({"url": "api.example.com/" + KEY}), "request.url", "http://"),
    (manifest({"url": "file:///x"}), "request.url", "http://"),
    (manifest({"url": f"https://u:{KEY}@a.example/"}), "request.url", "put them in auth"),
    (manifest({"url": "https://a.example:99999/"}), "request.url", "port"),
    (manifest({"url": "https:///x"}), "request.url", "host"),
    (manifest({"url": "https://a.example\\b/"}), "request.url", "host"),
    (manifest({"url": URL + "\r\nHost: b"}), "request.url", "one line"),
    (manifest({"url": "https://{secret:h}.example/"}), "request.url", "host and port written out"),
    (manifest({"url": "https://a.example{cursor}"}), "request.url", "host and port written out"),
    (manifest({"url": "https://{item}.example/"}, forEach={"source": "p"}), "request.url", "forEach.values"),
    (manifest({"url": "https://{item.a}.example/"}, forEach={"values": [{}]}), "forEach.values", "host"),
    (manifest({"proxy": "socks5://p.example"}), "request.proxy", "http://"),
    (manifest({"url": URL + "?p={pgae}"}), "request.url", "did you mean {page}?"),
    (manifest({"url": URL + "?query={pgae}"}), "request.url", "did you mean {page}?"),
    (manifest({"params": {"a": ["${Today}"]}}), "request.params.a", "did you mean {today}?"),
    (manifest({"params": {"a": "${now?date}"}}), "request.params.a.value", "?long"),
    (manifest({"params": {"a": [{}]}}), "request.params.a.value", "found an object"),
    (manifest({"params": {"a": {"value": "x", "enable": False}}}), "request.params.a.enable", "enabled?"),
    (manifest({"headers": {"X": f"{{secret: {KEY}}}"}}), "request.headers.X", "{secret:NAME}"),
    (manifest({"headers": {"X": KEY + "\nY: b"}}), "request.headers.X", "one line"),
    (manifest({"headers": {f"X: {KEY}": ""}}), "request.headers", "header's name"),
    (manifest({"headers": KEY}), "request.headers", "no colon"),
    (manifest({"timeout": -1}), "request.timeout", "at least 0"),
    (manifest({"verifyTls": "maybe"}), "request.verifyTls", 'expected true or false, found "maybe"'),
    (manifest({"url": URL + "?n={size}"}), "request.url", "paging.size"),
    (manifest({"url": URL + "/{item.id}"}), "request.url", "forEach"),
    (manifest({"headers": {"X": "{token}"}}), "request.headers.X", "auth"),
    (manifest(auth="Bearer " + KEY), "auth", "found text"),
    (manifest(auth={"type": "digest"}), "auth.type", 'found "digest"'),
    (manifest(auth={"token": "{secret:t}"}), "auth.type", "expected one of basic"),
    (manifest(auth={"type": "bearer", "token": KEY}), "auth.token", "{secret:NAME}"),
    (manifest(auth={"type": "bearer", "token": KEY + "{secret:t}"}), "auth.token", "{secret:NAME}"),
    (manifest(auth={"type": "basic", "username": "u", "password": 1234}), "auth.password", "found a number"),
    (manifest(auth={"type": "apiKey", "name": "k", "value": KEY}), "auth.value", "{secret:NAME}"),
    (manifest(auth={"type": "apiKey", "name": "X Key", "value": "{secret:k}"}), "auth", "header's name"),
    (manifest(auth={**OAUTH, "clientSecret": KEY}), "auth.clientSecret", "{secret:NAME}"),
    (manifest(auth={**OAUTH, "refreshToken": KEY}), "auth.refreshToken", "{secret:NAME}"),
    (manifest(auth={**OAUTH, "grantType": "PASSWORD"}), "auth", "username and password"),
    (manifest(auth={**OAUTH, "grantType": "{item.[}"}), "auth.grantType", "cannot be read"),
    (manifest(auth={**OAUTH, "scope": "{page}"}), "auth.scope", "only secrets"),
    (manifest(auth={**LOGIN, "auth": {"username": "u", "password": KEY}}), "auth.auth.password", "{secret:NAME}"),
    (manifest(auth={**LOGIN, "header": None}), "auth.header", "{token}"),
    (manifest(auth={**LOGIN, "request": {"url": URL, "method": "PUT"}}), "auth.request.method", "PUT"),
    (manifest(paging={"mode": "pages"}), "paging.mode", 'found "pages"'),
    (manifest(paging={"mode": "page"}), "paging.mode", "{page}"),
    (
        manifest({"params": {"p": {"value": "{page}", "enabled": False}}}, paging={"mode": "page"}),
        "paging.mode",
        "{page}",
    ),
    (manifest(paging={"mode": "offset", "size": 5}), "paging.mode", "{offset}"),
    (manifest({"params": "o={offset}"}, paging={"mode": "offset"}), "paging.size", "offset mode"),
    (manifest(paging={"mode": "cursor", "cursorPath": "n"}), "paging.mode", "cursorParam"),
    (manifest(paging={"mode": "cursor", "cursorParam": "n"}), "paging.cursorPath", "cursor mode"),
    (manifest(paging={"size": -1}), "paging.size", "expected at least 0, found -1"),
    (manifest(paging={"size": True}), "paging.size", "found true"),
    (manifest(paging={"size": 1.5}), "paging.size", "expected a whole number, found 1.5"),
    (manifest(paging={"endStatus": [200]}), "paging.endStatus[0]", "at least 201"),
    (manifest(paging={"totalPath": "header:"}), "paging.totalPath", "header's name"),
    (manifest(budget={"callsPerDay": "1,000"}), "budget.callsPerDay", 'found "1,000"'),
    (manifest(records="a..b"), "records", 'expected a path, found "a..b"'),
    (manifest(id="a["), "id", "expected a path"),
    (manifest(id=["a", "b["]), "id[1]", "expected a path"),
    (manifest(fields={"name": "a"}), "fields", "expected a list, found an object"),
    (manifest(fields=[{"name": "a["}]), "fields[0].path", "expected a path"),
    (manifest(fields=[{"name": "a", "type": "integer"}]), "fields[0].type", "INT"),
    (manifest(fields=[{"name": "a", "format": "epoch"}]), "fields[0].format", "DATE"),
    (manifest(fields=[{"name": "a", "type": "DATE", "format": "jj"}]), "fields[0].format", "date pattern"),
    (manifest(fields=[{"name": "a"}, {"name": "a"}]), "fields[1].name", "fields[0]"),
    (manifest(fields=[{"name": "a"}], expand={"path": "l", "fields": [{"name": "a"}]}), "expand.fields[0].name", '"a"'),
    ({"name": "s", "file": True, "fields": [{"name": "_file"}]}, "fields[0].name", "file's name"),
    (manifest(fields=[{"name": "a", "path": "@item.a"}]), "fields[0].path", "forEach"),
    (manifest(idReplace={"pattern": "("}), "idReplace", "regular expression"),
    (manifest(idReplace={"pattern": "a", "with": "$1"}), "idReplace", "no such group"),
    (manifest(idReplace={"pattern": "((a{1000}){1000}){1000}"}), "idReplace.pattern", "multiply"),
    *[(manifest(incremental={"expiry": bad}), "incremental.expiry", "ISO 8601") for bad in ("7d", 7, "P", "-P1D")],
    (manifest(changes={"path": "at"}), "id", "changes needs an id"),
    (manifest(id="id", changes={"path": "at", "initial": "01/02/2024"}), "changes.initial", "ISO 8601"),
    (manifest(id="id", changes={"path": "at", "timezone": "Mars"}), "changes.timezone", "Mars"),
    (manifest(id="id", changes={"path": "at"}, incremental={"expiry": "P1D"}), "incremental", "changes"),
    (
        manifest(forEach={"source": "p", "onlyChanged": True}, incremental={"expiry": "P1D"}),
        "incremental",
        "onlyChanged",
    ),
    (manifest(forEach={}), "forEach", "found neither"),
    (manifest(forEach={"values": [1], "source": "p"}), "forEach", "found both"),
    (manifest(forEach={"values": [None]}), "forEach", "null"),
    (manifest(sweep={"maxFraction": 50}), "sweep.maxFraction", "at most 1"),
    (post({"a": float("nan")}), "", "NaN"),
    (manifest(description="x" * 256 * 1024), "", "256 KB"),
]


@pytest.mark.parametrize(("value", "path", "words"), REFUSED, ids=[f"{path}:{words}" for _, path, words in REFUSED])
def test_one_fault_gives_one_problem(value, path, words):
    (problem,) = problems(value)
    assert problem.path == path
    assert words in problem.message


def test_all_problems_come_at_once():
    value = manifest(
        {"url": URL + "?p={pgae}"},
        paging={"mode": "page"},
        budget={"callsPerDy": 1, "callsPerWeek": -1},
        auth={"type": "bearer", "token": KEY},
        fields=[{"name": "a"}, {"name": "a"}],
    )
    wanted = {"request.url", "paging.mode", "budget.callsPerDy", "budget.callsPerWeek", "auth.token", "fields[1].name"}
    assert {problem.path for problem in problems(value)} == wanted


def test_a_flood_of_problems_is_cut_short():
    assert len(problems(manifest({"headers": {"X": "{nope}" * 30_000}}))) == 100


def test_a_secret_that_is_not_set_is_named_with_its_place():
    value = manifest({"headers": {"X": "{secret:appKey}"}}, auth={"type": "bearer", "token": "${secret:t}"})
    source = read_source(value).source
    check_secrets(source, {"appKey", "t", "spare"})
    with pytest.raises(Refused) as refusal:
        check_secrets(source, {"appkey"})
    assert str(refusal.value).splitlines() == [
        "request.headers.X: the secret appKey is not set; did you mean appkey?",
        "auth.token: the secret t is not set; add it to the source's secrets "
        "(on the command line, --secrets or PAGEWALK_SECRET_T)",
    ]


TODAY = {"params": {"day": "{today}"}}


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (manifest(TODAY), "swept"),
        (manifest(TODAY, incremental={"expiry": "P1D"}), None),
        (manifest(TODAY, id="id", changes={"path": "at"}), None),
        (manifest(id="id", changes={"path": "at"}), "fetches everything"),
        (manifest({"params": "s={offset.timestamp}"}), "1970"),
        (manifest({"params": "p={page}"}), "only the first page"),
        (manifest(paging={"nextPath": "next"}), "no effect"),
        (manifest(forEach={"values": [1]}), "{item}"),
        (manifest({"headers": {"Authorization": KEY}}), "Authorization in request.headers"),
        (manifest({"url": f"{URL}?api_key={KEY}"}), "api_key in request.url"),
        (manifest({"headers": {"X-Project-Token": KEY}}), "X-Project-Token in request.headers"),
        (manifest({"params": {"apikey": {"value": KEY, "enabled": False}}}), "apikey in request.params"),
        (manifest({"method": "POST", "body": {"login": {"password": KEY}}}), "password in request.body"),
        (manifest({"url": f"{URL}/sk_live_0123456789abcdef"}), "A value in request.url"),
        (manifest(auth={"type": "oauth2", "tokenUrl": f"{URL}?client_secret={KEY}"}), "in auth.tokenUrl"),
        (manifest(auth={"type": "basic", "username": KEY}), "in auth.username"),
        (manifest(auth={"type": "basic", "username": "me", "password": "{secret:p}"}), None),
        (manifest({"method": "POST", "bodyType": "raw", "body": f"a=1&api_key={KEY}"}), "api_key in request.body"),
        (manifest({"method": "POST", "body": {"query": f'{{ a(apiKey: "{KEY}") {{ id }} }}'}}), "apiKey in request"),
        (manifest({"method": "POST", "body": {"query": '{ a(apiKey: "{secret:k}", token: $t) { id } }'}}), None),
        (manifest({"params": "k={item.api_key}"}, forEach={"values": [{"api_key": KEY}]}), "in forEach.values"),
        (manifest({"params": "k={item.pw}"}, forEach={"values": [{"pw": "a"}, {"pw": "{now:Q}"}]}), "pw in forEach"),
        (manifest({"method": "POST", "params": "sort_key=name", "body": {"key": "status"}}), None),
        (manifest({"proxy": f"http://u:{KEY}@p.example"}), "request.proxy"),
        (manifest({"proxy": "http://u:{secret:p}@p.example", "params": "key={secret:k}&monkey=1"}), None),
        (manifest({"verifyTls": False}), "verifyTls"),
    ],
)
def test_warnings(value, words):
    found = warnings(read_manifest(value))
    assert [words in warning and KEY not in warning for warning in found] == ([True] if words else [])
