"""Source objects, provisioning files, secrets and where they are sent."""

import json

import pytest

from pagewalk.errors import Refused
from pagewalk.manifest.digest import digest
from pagewalk.settings.secrets import read_secrets
from pagewalk.sources.loading import check_secrets, read_source, read_sources
from pagewalk.sources.routes import secret_routes
from pagewalk.sources.source import Source

API = "https://api.example.com"
KEY = "hunter2-Zq"
MANIFEST = {"name": "m", "request": {"url": API + "/x", "headers": {"X-Key": "{secret:k}"}}}
TURING = {"type": "turing", "url": "https://turing.example", "key": "{secret:t}"}
SEARCH = {"type": "opensearch", "url": "https://search.example", "index": "jobs"}
FAIR = {"type": "dataFair", "url": "https://fair.example", "key": "{secret:f}", "dataset": {"id": "d"}}


def source(**members):
    return {"name": "s", "locale": "pt_BR", "turSNSites": ["a"], "jsonApiManifest": MANIFEST, **members}


def test_a_source_as_dumont_sends_it():
    text = "// jobs\n" + json.dumps(MANIFEST)
    sent = source(jsonApiManifest=text, jsonApiSecrets=json.dumps({"k": KEY}), catalogUrl="", authHeaderValue="")
    draft = read_source({**sent, "id": "1", "migrationState": "DONE", "leva": 2, "secretNames": ["k"], "status": {}})
    assert (draft.source.json_api_manifest, draft.source.manifest_object, draft.secrets) == (text, MANIFEST, {"k": KEY})
    assert KEY not in repr(draft) + draft.source.model_dump_json()


def test_a_source_comes_back_from_storage_as_it_was_written():
    basic = {"type": "basic", "username": "u", "password": "{secret:p}"}
    destinations = [TURING, {**SEARCH, "auth": basic}, FAIR, {"type": "glue"}]
    manifest = {**MANIFEST, "forEach": {"source": "parent"}, "version": 10**15}
    sent = source(jsonApiManifest=manifest, schedule={"after": "other"}, destinations=destinations)
    read = read_source(sent).source
    stored = Source.model_validate_json(read.model_dump_json())
    assert stored == read
    assert {key: stored.model_dump(mode="json")[key] for key in sent} == sent
    assert stored.parents == {"parent", "other"}
    assert "manifest" not in vars(stored), "the manifest is read only when it is asked for"
    assert stored.needed_secrets() == {"k", "t", "p", "f"}


def test_the_deepest_manifest_survives_storage():
    def nested(depth):
        body = json.loads("[" * depth + "]" * depth)
        return {"name": "s", "request": {"url": API, "method": "POST", "body": body}}

    assert digest(Source.model_validate_json(read_source(nested(62)).source.model_dump_json()).manifest)
    with pytest.raises(Refused, match="64 deep"):
        read_source(nested(63))


def test_catalog_url():
    draft = read_source({"name": "s", "catalogUrl": API, "authHeaderName": "X-Key", "authHeaderValue": KEY})
    manifest = draft.source.manifest
    assert (manifest.request.headers, draft.secrets) == (
        {"X-Key": "{secret:authHeaderValue}"},
        {"authHeaderValue": KEY},
    )
    assert [manifest.records_in(reply) for reply in ([], {"courses": []})] == ["$", "courses"]
    assert (len(manifest.fields), [field.name for field in manifest.fields if field.mandatory]) == (
        27,
        ["title", "url"],
    )
    with pytest.raises(Refused, match=r"^authHeaderValue: "):
        check_secrets(draft.source, ())


def test_a_manifest_replaces_the_catalog_url():
    assert read_source(source(catalogUrl="https://old.example")).source.manifest.request.url == API + "/x"


@pytest.mark.parametrize(
    ("members", "path", "words"),
    [
        ({"name": None}, "name", "required"),
        ({"jsonApiManifest": None}, "jsonApiManifest", "found neither"),
        ({"jsonApiManifest": []}, "jsonApiManifest", "found a list"),
        ({"jsonApiManifest": "[]"}, "jsonApiManifest", "found a list"),
        ({"jsonApiManifest": "{\nname: }"}, "jsonApiManifest", "line 2, column 7"),
        ({"jsonApiManifest": {**MANIFEST, "ids": "a"}}, "jsonApiManifest.ids", "did you mean id?"),
        ({"jsonApiManifest": None, "catalogUrl": API + "/{nope}"}, "catalogUrl", "unknown placeholder"),
        ({"jsonApiManifest": None, "catalogUrl": API, "authHeaderValue": KEY}, "authHeaderName", "found none"),
        ({"jsonApiSecrets": KEY}, "jsonApiSecrets", "not valid JSON"),
        ({"jsonApiSecrets": {"k": [KEY]}}, "jsonApiSecrets.k", "found a list"),
        ({"schedul": "manual"}, "schedul", "did you mean schedule?"),
        ({"budget": {}}, "budget", "inside jsonApiManifest"),
        ({"destinations": [{"type": "s3"}]}, "destinations[0].type", 'found "s3"'),
        ({"destinations": [{**TURING, "key": KEY}]}, "destinations[0].key", "{secret:NAME}"),
        ({"destinations": [TURING], "turSNSites": []}, "turSNSites", "Turing"),
        ({"destinations": [TURING, {**TURING, "url": TURING["url"] + "/"}]}, "destinations[1]", "once"),
        ({"destinations": [{**FAIR, "dataset": {}}]}, "destinations[0].dataset", "found neither"),
        ({"destinations": [{**SEARCH, "index": "Jobs/*"}]}, "destinations[0].index", "lower-case"),
        ({"destinations": [{**SEARCH, "url": f"https://u:{KEY}@a.example"}]}, "destinations[0].url", "auth"),
        ({"destinations": [{**SEARCH, "url": "https://{secret:h}/"}]}, "destinations[0].url", "no placeholder"),
        (
            {"destinations": [{**SEARCH, "auth": {"username": "u", "password": KEY}}]},
            "destinations[0].auth.password",
            "secret",
        ),
        ({"destinations": [{**SEARCH, "index": f"i{n}"} for n in range(11)]}, "destinations", "at most 10"),
    ],
)
def test_refusals(members, path, words):
    with pytest.raises(Refused) as refusal:
        read_source(source(**members))
    (problem,) = refusal.value.problems
    assert (problem.path, words in problem.message, KEY in problem.message) == (path, True, False)


def test_every_bad_entry_of_a_provisioning_file_is_named():
    with pytest.raises(Refused) as refusal:
        read_sources([source(), source(name="broken", jsonApiManifest={"name": "b"}), source(), 7])
    assert [problem.path for problem in refusal.value.problems] == ["[1].jsonApiManifest.request", "[2].name", "[3]"]
    assert '"broken"' in refusal.value.problems[0].message


def test_secrets():
    assert read_secrets({"a": " x ", "n": 10**22, "kept": "", "also": None}) == {"a": " x ", "n": str(10**22)}
    for bad in ([KEY], {"a": 1.10}, {"a": True}, {"a": KEY * 10_000}, {"a": "\ud800"}):
        with pytest.raises(Refused) as refusal:
            read_secrets(bad)
        assert KEY not in str(refusal.value)


def sent(request=None, **rest):
    return source(jsonApiManifest={**MANIFEST, "request": {**MANIFEST["request"], **(request or {})}, **rest})


def oauth(token_url, **request):
    return sent(request, auth={"type": "oauth2", "tokenUrl": token_url, "clientId": "c", "clientSecret": "{secret:c}"})


def regions(*values):
    return sent({"url": "https://{item}.example/x"}, forEach={"values": values})


@pytest.mark.parametrize(
    ("before", "after", "exposed"),
    [
        (sent(), sent({"url": "HTTPS://API.example.com:443/other/{secret:k}"}), set()),
        (sent({"verifyTls": False, "proxy": "http://p.example"}), sent(), set()),
        (sent(), sent({"url": "http://api.example.com/x"}), {"k"}),
        (sent(), sent({"url": API + ":8443/x"}), {"k"}),
        (sent(), sent({"verifyTls": False}), {"k"}),
        (sent({"proxy": "http://p.example"}), sent({"proxy": "http://q.example"}), {"k"}),
        (oauth("https://login.example"), oauth("https://other.example"), {"c"}),
        (oauth("https://login.example"), oauth(API), {"c"}),
        (oauth("https://login.example"), oauth("https://login.example", url="https://other.example"), {"c", "k"}),
        (regions("eu", "us"), regions("us"), set()),
        (regions("eu"), regions("eu", "us"), {"k"}),
        (sent(), source(destinations=[{**TURING, "key": "{secret:k}"}]), {"k"}),
    ],
)
def test_a_save_that_sends_a_secret_somewhere_new_shows(before, after, exposed):
    old, new = (secret_routes(read_source(value).source) for value in (before, after))
    assert {name for name in old if new[name] - old[name]} == exposed


def test_a_secret_that_is_in_use_is_not_suggested_for_another():
    manifest = {
        **MANIFEST,
        "auth": {"type": "basic", "username": "{secret:password}", "password": "{secret:password2}"},
    }
    with pytest.raises(Refused, match="password2 is not set; add it"):
        check_secrets(read_source({"name": "s", "jsonApiManifest": manifest}).source, ["password"])
