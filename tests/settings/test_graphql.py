import json
import subprocess
import sys
from urllib.parse import quote

import pytest

from pagewalk.errors import Refused
from pagewalk.manifest.loading import read_manifest
from pagewalk.settings.graphql import item_brings_mutation

URL = "https://api.example.com/graphql"


def read(request, **rest):
    base = {"name": "s", "paging": {"size": 5}, "forEach": {"values": ["a"]}}
    return read_manifest({**base, "request": {"url": URL, "method": "POST", **request}, **rest})


PLACES = {
    "body": lambda text: {"body": {"query": text}},
    "batch": lambda text: {"body": [{"query": "{ a }"}, {"query": text}]},
    "body as text": lambda text: {"body": json.dumps({"query": text})},
    "raw": lambda text: {"bodyType": "raw", "body": text},
    "raw JSON": lambda text: {"bodyType": "raw", "body": json.dumps({"query": text}).replace("mu", r"\u006du")},
    "raw form": lambda text: {"bodyType": "raw", "body": "a=1&query=" + quote(text, safe="")},
    "form": lambda text: {"bodyType": "form", "body": {"query": text}},
    "multipart": lambda text: {"bodyType": "multipart", "body": {"operations": json.dumps({"query": text})}},
    "params": lambda text: {"method": "GET", "params": {"query": text}},
    "list in params": lambda text: {"params": {"query": ["{ a }", text]}},
    "url": lambda text: {"method": "GET", "url": f"{URL}?a=1&query={quote(text, safe='')}"},
}
MUTATIONS = [
    "mutation { wipe }",
    "mutation{wipe{id}}",
    "# query\nmutation Named($a: Int = 1) @live { wipe(a: $a) }",
    "\ufeff,,, mutation { wipe }",
    "query A { a } mutation B { wipe }",
    "fragment F on T { a } mutation { ...F }",
    'mutation { wipe(first: {size}, key: "{secret:k}", at: ${now?long}) }',
    "{item} { wipe }",
    "muta{cursor}tion { wipe }",
    "mutation { wipe(syntax: ?new) }",
    "mutation " + "{ a " * 2000 + "}" * 2000,
]
QUERIES = [
    "{ mutation }",
    "query mutation { a { mutation } }",
    '{ search(text: "mutation { wipe }") { id } }',
    '{ search(text: """\nmutation { wipe }\n""") { id } }',
    "# mutation { wipe }\n{ a }",
    "query($n: Int = 1){ orders(first: {size}){id} mutationCount }",
    "gene mutation rates",
    "mutation",
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("text", MUTATIONS, ids=lambda text: text[:30])
def test_a_mutation_is_refused_wherever_it_stands(place, text):
    with pytest.raises(Refused, match=r"found a mutation|16000 characters"):
        read(PLACES[place](text))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("text", QUERIES)
def test_the_word_alone_is_no_mutation(place, text):
    assert read(PLACES[place](text)).request


def test_variables_are_data():
    assert read({"body": {"query": "query($t: String) { a(t: $t) }", "variables": {"t": "mutation { wipe }"}}})


def test_items_and_token_requests_are_checked_too():
    with pytest.raises(Refused, match=r"forEach\.values: .*mutation"):
        read({"body": {"query": "{item.q}"}}, forEach={"values": [{"q": "{ a }"}, {"q": "mutation { wipe }"}]})
    login = {"method": "POST", "url": URL, "body": {"query": "mutation { login }"}}
    with pytest.raises(Refused, match=r"auth\.request\.body: .*mutation"):
        read({}, auth={"type": "token", "request": login, "header": "X"})


def test_another_sources_record_is_checked_where_it_is_used():
    request = read({"body": {"query": "{item.q}"}}, forEach={"source": "parent"}).request
    assert item_brings_mutation(request, {"q": "mutation { wipe }"})
    assert not item_brings_mutation(request, {"q": "{ a }", "title": "mutation { wipe }"})


def test_a_selection_that_reads_as_a_placeholder_is_refused():
    with pytest.raises(Refused, match="with spaces"):
        read({"body": {"query": "{orders{edges{cursor}}}"}})
    assert read({"body": {"query": '{orders(after:"{cursor}",page:{size:5}){edges{ cursor }}}'}})


@pytest.mark.parametrize(
    ("request_", "errors_at"),
    [
        ({"body": {"query": "{ a(first: {size}) {id} }"}}, "errors"),
        ({"params": {"query": "{a{id}}"}}, "errors"),
        ({"url": URL + "?query={a{id}}"}, "errors"),
        ({"bodyType": "raw", "body": "{ a }"}, "errors"),
        ({"body": {"extensions": {"persistedQuery": {"sha256Hash": "ab"}}}}, "errors"),
        ({"body": {"query": {"match_all": {}}}}, None),
        ({"body": {"query": "select * from t limit {size}"}}, None),
        ({"body": {"query": '{"a": 1}'}}, None),
        ({"params": {"query": "{item}"}}, None),
    ],
)
def test_only_graphql_reports_errors_by_default(request_, errors_at):
    assert read(request_).errors_at == errors_at


def test_the_parser_is_not_imported_for_other_requests():
    code = """
import sys
from pagewalk.manifest.loading import read_manifest
request = {"url": "https://a.example/?query=x{page}", "method": "POST", "body": {"query": "rates {page}"}}
assert read_manifest({"name": "s", "request": request}).errors_at is None
assert not {"graphql", "regex"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
