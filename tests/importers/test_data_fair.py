import pytest

from pagewalk.errors import Refused
from pagewalk.sources.loading import read_source

API = "https://api.example.com/x"
KEY = "hunter2-Zq"
USER = {"username": "u", "password": KEY}
BASIC = {"type": "basic", "username": "u", "password": "{secret:password}"}
OAUTH = {"authMethod": "oauth2", "tokenURL": API, "clientId": "c", "clientSecret": KEY}
CLIENT = {"type": "oauth2", "tokenUrl": API, "clientId": "c", "clientSecret": "{secret:clientSecret}"}
SESSION = {"authMethod": "session", "loginURL": API}
JSON = {"Content-Type": "application/json"}


def convert(**config):
    """Also shows that the result is an ordinary source, which exports without its credentials and imports again."""
    draft = read_source({"apiURL": API, **config}, "file")
    assert KEY not in draft.source.model_dump_json()
    assert read_source(draft.source.model_dump(mode="json")).source == draft.source
    return draft


def session(headers, **rest):
    request = {"method": "GET", "url": API, "headers": JSON | headers}
    return {"type": "token", "request": request, "tokenPath": "session_token", "header": "Session-Token", **rest}


@pytest.mark.parametrize(
    ("auth", "converted"),
    [
        ({"authMethod": "noAuth", "password": KEY}, None),
        ({"authMethod": "basicAuth", **USER}, BASIC),
        ({"authMethod": "basicAuth", "username": KEY}, {"type": "basic", "username": "{secret:username}"}),
        ({"authMethod": "bearerAuth", "token": KEY}, {"type": "bearer", "token": "{secret:token}"}),
        (
            {"authMethod": "apiKey", "apiKeyHeader": "X", "apiKeyValue": KEY},
            {"type": "apiKey", "name": "X", "value": "{secret:apiKeyValue}"},
        ),
        ({**OAUTH, "scope": "", **USER}, CLIENT),
        (
            {**OAUTH, "grantType": "password_credentials", **USER},
            {**CLIENT, "grantType": "password_credentials", "username": "u", "password": "{secret:password}"},
        ),
        ({**SESSION, **USER}, session({}, auth=BASIC)),
        (
            {**SESSION, "tokenUser": KEY, "tokenApp": KEY},
            session({"Authorization": "user_token {secret:tokenUser}", "App-Token": "{secret:tokenApp}"}),
        ),
        (
            {**SESSION, **USER, "loginMethod": "POST", "usernameField": "a", "passwordField": "b", "tokenHeader": "T"},
            session(
                {},
                header="T",
                request={"method": "POST", "url": API, "headers": JSON, "body": {"a": "u", "b": "{secret:password}"}},
            ),
        ),
    ],
)
def test_credentials_move_into_secrets(auth, converted):
    draft = convert(auth=auth)
    assert draft.source.manifest_object.get("auth") == converted
    assert draft.secrets == dict.fromkeys(draft.source.needed_secrets(), KEY)
    assert ("App-Token" in draft.source.manifest.request.headers) == ("tokenApp" in auth)


def test_a_masked_credential_is_left_for_the_user_to_set():
    draft = convert(auth={"authMethod": "basicAuth", "username": "u", "password": "********"})
    assert (draft.secrets, draft.source.needed_secrets()) == ({}, {"password"})


@pytest.mark.parametrize(
    ("pagination", "query", "params", "paging"),
    [
        ({"method": "none", "limitKey": "n"}, "?q=%7Ba%7D&n=5", None, None),
        ({"method": "queryParams"}, "?q=%7Ba%7D&n=5", {"offset": "{offset}"}, {"mode": "offset", "size": 1000}),
        (
            {"method": "queryParams", "offsetKey": "p", "offsetPages": True, "limitKey": "n", "limitValue": 20},
            "?q=%7Ba%7D",
            {"p": "{page}", "n": "{size}"},
            {"mode": "page", "size": 20},
        ),
        (
            {"method": "nextPageData", "nextPagePath": "links.next", "limitKey": "n"},
            "?q=%7Ba%7D",
            {"n": "{size}"},
            {"mode": "link", "nextPath": "links.next", "size": 1000},
        ),
    ],
)
def test_pagination(pagination, query, params, paging):
    manifest = convert(apiURL=API + "?q={a}&n=5", pagination=pagination).source.manifest_object
    request = manifest["request"]
    assert (request["url"], request.get("params"), manifest.get("paging")) == (API + query, params, paging)


def test_blocks_nest():
    inner = {"mapping": [{"key": "day", "path": "d.0"}], "expand": {}}
    manifest = convert(resultsPath="", block={"expand": {"path": "days", "block": inner}}).source.manifest
    assert (manifest.records, manifest.fields, manifest.object_values, manifest.join_lists) == ("$", (), True, True)
    expand = manifest.expand
    assert (expand.path, expand.keep_empty, expand.fields[0].path, expand.expand) == ("days", False, "d.0", None)


def test_a_destination_only_when_the_server_is_given():
    config = {"datasetMode": "update", "dataset": {"id": "d", "title": "T"}, "drop": True}
    without = convert(**config)
    assert (without.source.name, without.source.destinations, len(without.notes)) == ("file", (), 1)
    given = convert(**config, dataFair={"url": "https://fair.example", "key": KEY})
    (destination,) = given.source.destinations
    assert (destination.dataset.id, destination.drop, destination.key) == ("d", True, "{secret:dataFairKey}")
    assert (given.secrets, given.notes) == ({"dataFairKey": KEY}, ())


@pytest.mark.parametrize(
    ("config", "path"),
    [
        ({"apiURL": "nowhere"}, "apiURL"),
        ({"auth": {"authMethod": "digest"}}, "auth.authMethod"),
        ({"auth": {"authMethod": "session", "tokenUser": KEY}}, "auth"),
        ({"auth": {"authMethod": "apiKey", "apiKeyValue": KEY}}, "auth"),
        ({"pagination": {"method": "nextPageData"}}, "pagination"),
        ({"paginaton": {"method": "queryParams"}}, "paginaton"),
        ({"pagination": {"method": "queryParams", "offsetkey": "o"}}, "pagination.offsetkey"),
        ({"block": {"mapping": [{"key": "a", "path": "b["}]}}, "block.mapping[0].path"),
    ],
)
def test_refusals_use_the_configs_own_keys(config, path):
    with pytest.raises(Refused) as refusal:
        convert(**config)
    assert [problem.path for problem in refusal.value.problems] == [path]
