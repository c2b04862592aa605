import bz2
import json
import lzma

import pytest

from pagewalk.errors import Misread, Refused
from pagewalk.manifest.digest import digest
from pagewalk.manifest.loading import read_manifest
from tests.support.api import Answer, numbered
from tests.support.engine import expect, paged
from tests.support.files import gzipped

KEY = "k3y-Zq7mP0x9w"
BEARER = {"auth": {"type": "bearer", "token": "{secret:k}"}, "secrets": {"k": KEY}}
LINE = b'{"id": 1}\n'


@pytest.fixture
def answering(serve, client):
    def start(body, content_type="application/json", path="", status=200, **keys):
        return client(serve(lambda call: Answer(body, status, {"Content-Type": content_type})).url + path, **keys)

    return start


def manifest(**keys):
    return read_manifest({"name": "s", "request": {"url": "https://a.example"}, **keys})


@pytest.mark.parametrize(
    ("content_type", "path", "format", "data"),
    [
        ("Application/X-NDJSON; charset=utf-8", "/a.json", None, [{"id": 1}]),
        ("application/octet-stream", "/a.JSONL?v=1", None, [{"id": 1}]),
        ("application/gzip", "/a.ndjson.gz", None, [{"id": 1}]),
        ("application/json", "/", "Jsonl", [{"id": 1}]),
        ("application/json", "/a.jsonl", None, {"id": 1}),
        ("application/x-ndjson", "/a.jsonl", "json", {"id": 1}),
        ("text/plain", "/?file=a.jsonl", None, {"id": 1}),
    ],
)
def test_the_format_is_the_manifests_or_the_content_types_or_the_endings(answering, content_type, path, format, data):
    assert answering(LINE, content_type, path, format=format).fetch().data == data


@pytest.mark.parametrize("body", [b")]}'\n[1]", b")]}',\r\n[1]", b")]}'[1]", gzipped(b"\xef\xbb\xbf)]}'\n[1]")])
def test_gzip_and_a_guard_line_need_no_key(answering, body):
    assert answering(body).fetch().data == [1]


def test_lines_that_are_labelled_json_get_advice(answering):
    assert '"format": "jsonl"' in str(answering(LINE * 2).failure())


@pytest.mark.parametrize(
    ("body", "keys", "passing"),
    [
        (LINE + LINE[:5], {}, True),
        (gzipped(LINE)[:-4], {}, True),
        ((LINE + LINE[:5]).decode().encode("utf-16")[:-1], {"encoding": "utf-16"}, True),
        (LINE + '{"a": "é'.encode()[:-1], {}, True),
        (LINE[:5] + b"\n" + LINE, {}, False),
    ],
)
def test_only_a_cut_reply_is_tried_again(answering, body, keys, passing):
    caller = answering(body, format="jsonl", **keys)
    assert (caller.failure().passing, caller.admitted) == (passing, 4 if passing else 1)


@pytest.mark.parametrize("body", [b"", b'{"state": "queued"}'])
def test_a_202s_notice_is_no_list_of_lines(answering, body):
    assert "no list of records yet" in str(answering(body, status=202, format="jsonl").failure())


def test_an_empty_body_ends_a_walk_of_lines(engine):
    pages = {"1": "\n".join(map(json.dumps, numbered(10))).encode()}
    engine.api.answer = lambda call: Answer(pages.get(call.query["page"], b""))
    expect(engine.run(paged(records="$", format="jsonl")), status="complete", records=10, calls=2)


def test_a_gzip_file_is_held_to_the_reply_limit(answering):
    failure = answering(gzipped(b" " * 2**24) * 600).failure()  # 10 GB
    assert "over the limit of 128 MB" in str(failure) and not failure.passing


@pytest.mark.parametrize("encoding", ["ISO-8859-15", "Windows-1252", "UTF-16", "gb18030"])
def test_a_refusal_names_the_declared_charset_and_the_key_reads_it(answering, encoding):
    body, label = '["5 €"]'.encode(encoding), f'application/json; Charset="{encoding}"'
    failure = answering(body, label).failure()
    assert isinstance(failure, Misread) and f'"encoding": "{encoding.lower()}"' in str(failure)
    assert answering(body, label, **failure.keys).fetch().data == ["5 €"]


def test_utf_16_with_no_bom_is_a_wrong_encoding_too(answering):
    assert answering("[1]".encode("utf-16-le"), "application/json;charset=utf-16le").failure().keys == {
        "encoding": "utf-16-le"
    }


@pytest.mark.parametrize("label", ["", "; charset=utf8", "; charset=klingon", "; charset=base64"])
def test_a_charset_that_is_of_no_use_is_not_offered(answering, label):
    failure = answering('["é"]'.encode("latin-1"), "application/json" + label).failure()
    assert not failure.keys and 'Set "encoding"' in str(failure)


def test_utf_8_is_read_whatever_the_header_says(answering):
    assert answering('["é"]'.encode(), "application/json; charset=latin-1").fetch().data == ["é"]


def test_a_web_page_is_not_blamed_on_its_encoding(answering):
    assert "not valid JSON" in str(answering("<p>café noir".encode("latin-1"), "text/html; charset=latin-1").failure())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp500"])
@pytest.mark.parametrize("pack", [bytes, gzipped])
def test_secrets_are_masked_in_what_was_unpacked(answering, encoding, pack):
    def echoing(text, status=200):
        return answering(pack(text.encode(encoding)), status=status, encoding=encoding, **BEARER)

    assert echoing(f'["bad {KEY}"]').fetch().data == ["bad (secret:k)"]
    for status in (200, 202, 400):
        assert "bad (secret:k)" in str(echoing(f"bad {KEY}", status).failure())


@pytest.mark.parametrize("status", [200, 400])
def test_the_manifests_encoding_does_not_disguise_a_secret(answering, status):
    caller = answering(f"no {KEY}".encode(), status=status, encoding="utf-16-le", **BEARER)
    assert "no (secret:k)" in str(caller.failure())


@pytest.mark.parametrize(
    ("key", "value"),
    [("format", "csv"), ("format", 1), *(("encoding", each) for each in ("", "ansi x", "hex", "idna", "a\0", 8))],
)
def test_an_unknown_format_or_encoding_is_refused(key, value):
    with pytest.raises(Refused, match=f"^{key}: expected"):
        manifest(**{key: value})


def test_any_spelling_of_the_default_keeps_the_digest():
    assert digest(manifest(encoding="UTF8")) == digest(manifest()) != digest(manifest(encoding="latin1"))


def lines(*items):
    return "\n".join(map(json.dumps, items)).encode()


@pytest.mark.parametrize(
    ("first", "last", "keys"),
    [
        ({"id": 1}, {"error": "timed out"}, {}),
        ({"id": 1}, {"status": "error", "message": "timed out"}, {"errorPath": "fault"}),
        ({"id": 1, "error": None}, {"error": {"message": "timed out"}}, {"id": "id"}),
    ],
)
def test_a_list_that_ends_with_an_error_fails_the_call(answering, first, last, keys):
    message = str(answering(lines(first, last), format="jsonl", **keys).failure())
    assert "ends with an error" in message and "timed out" in message


@pytest.mark.parametrize(
    ("items", "keys"),
    [
        ([{"host": "a", "error": "x"}, {"error": "y"}], {}),
        ([{"status": "ok"}, {"status": "failed", "error": "y"}], {}),
        ([{"id": 1}, {"id": 2, "error": "y"}], {}),
        ([{"id": 1}, {"error": None}], {}),
        ([{"code": 1, "name": "a"}, {"code": 2, "error": "y"}], {"id": "code"}),
        ([{"id": 1}, {"error": "y"}], {"paging": {"trustEnd": True}}),
    ],
)
def test_records_that_tell_of_errors_are_records(answering, items, keys):
    assert answering(lines(*items), format="jsonl", **keys).fetch().data == items


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252"])
@pytest.mark.parametrize("charset", ["utf-16", "utf-32"])
def test_a_byte_order_mark_names_the_encoding(answering, charset, encoding):
    failure = answering(
        f'["{KEY}"]'.encode(charset), "text/plain; charset=latin-1", encoding=encoding, **BEARER
    ).failure()
    assert failure.keys == {"encoding": charset}
    assert str(failure).endswith(f'set "encoding": "{charset}". It starts: ["(secret:k)"]')


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (b"PK\x03\x04\x14\x00\xff", "zip"),
        (bz2.compress(LINE), "bzip2"),
        (lzma.compress(LINE), "xz"),
        (gzipped(b"a.jsonl".ljust(257, b"\0") + b"ustar\x0000"), "tar"),
    ],
)
def test_an_archive_is_named_for_what_it_is(answering, body, name):
    assert str(answering(body).failure()).startswith(f"The reply is in the {name} format")
