"""Cursors of any shape, later calls that differ from the first, links with a body, and other ends."""

import json

import pytest

from pagewalk.errors import Refused
from pagewalk.manifest.loading import read_manifest
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

RECORDS = numbered(25)


def by_cursor(request, records="results", keys=None, **paging):
    paging = {"mode": "cursor", "cursorPath": "next", **paging}
    return single(request={"url": URL, **request}, records=records, paging=paging, **(keys or {}))


def giving(cursor):
    """Two pages, with this JSON text as the cursor between them."""
    replies = iter([b'{"results": [{"id": 1}], "next": %b}' % cursor.encode(), b'{"results": [{"id": 2}]}'])
    return lambda call: Answer(next(replies))


@pytest.mark.parametrize(
    "cursor",
    ['"a"', "0", "1.5", '[1,"x",null]', '{"a":{"b":true}}', "[1.00000000000000000001,12345678901234567890123]"],
)
def test_a_cursor_in_a_body_goes_back_as_it_came_and_is_absent_at_first(engine, cursor):
    engine.api.answer = giving(cursor)
    expect(
        engine.run(by_cursor({"method": "POST", "body": {"n": 1, "after": "{cursor}"}})), status="complete", records=2
    )
    assert [call.body.decode() for call in engine.api.calls] == ['{"n":1}', f'{{"n":1,"after":{cursor}}}']


def test_what_holds_nothing_but_an_absent_cursor_is_left_out_too(engine):
    engine.api.answer = giving('{"a": 1, "b": null}')
    body = {"and": [{"id": {"gt": "{cursor.a}"}}, {"kind": "x"}], "after": ["{cursor.a}", "{cursor.b}"], "none": {}}
    request = {"method": "POST", "url": URL + "?a={cursor.a}&k=1", "headers": {"X-A": "{cursor.a}"}, "body": body}
    engine.run(by_cursor(request))
    first, second = engine.api.calls
    assert (first.json, first.query, "X-A" in first.headers) == (
        {"and": [{"kind": "x"}], "none": {}},
        {"k": "1"},
        False,
    )
    assert second.json == {"and": [{"id": {"gt": 1}}, {"kind": "x"}], "after": [1, None], "none": {}}
    assert (second.query, second.headers["X-A"]) == ({"a": "1", "k": "1"}, "1")


@pytest.mark.parametrize(("first", "sent"), [(None, {}), ("", {"c": ""}), (0, {"c": 0}), ("*", {"c": "*"})])
def test_the_first_cursor(engine, first, sent):
    engine.api.answer = giving("1")
    engine.run(by_cursor({"method": "POST", "body": {"c": "{cursor}"}}, first=first))
    assert engine.api.calls[0].json == sent


@pytest.mark.parametrize("nothing", ["[]", "{}", "null", "false", '""', "-1", '"null"'])
def test_an_empty_cursor_ends_the_walk(engine, nothing):
    engine.api.answer = giving(nothing)
    expect(engine.run(by_cursor({"params": {"c": "{cursor}"}})), status="complete", calls=1)


@pytest.mark.parametrize(
    ("cursor", "paging", "said"),
    [("true", {}, "hasMorePath"), ('{"b": 1}', {}, "nothing for {cursor.a}"), ("7", {"cursorParam": "*"}, "an object")],
)
def test_a_cursor_that_does_not_fit_is_named(engine, cursor, paging, said):
    engine.api.answer = giving(cursor)
    report = engine.run(by_cursor({"params": {"c": "{cursor.a}"}}, **paging))
    assert report.reason == "call_failed" and said in report.message


def test_of_a_record_as_the_cursor_only_what_is_sent_is_stored(engine, tmp_path):
    records = [{"id": n, "in": {"day": n // 4, "ssn": "PRIVATE"}, "text": "x" * 9000} for n in range(25)]
    engine.api.answer = lambda call: [each for each in records if each["id"] > int(call.query.get("id", -1))][:10]
    request, keys = {"params": {"id": "{cursor.id}", "day": "{cursor.in.day}"}}, {"exclude": "in.ssn"}
    manifest = by_cursor(request, "$", keys | {"budget": {"maxCallsPerRun": 2}}, cursorPath="[-1]", resume=True)
    expect(engine.run(manifest), reason="budget", records=20)
    assert not any(b"PRIVATE" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    expect(engine.run(manifest), status="complete", records=25)
    assert engine.api.calls[2].query == {"id": "19", "day": "4"}


def test_a_secret_inside_a_cursor_is_not_stored_and_is_still_sent(engine, tmp_path):
    key = 'k"e\\y-12345678'
    engine.api.answer = giving(json.dumps({"from": 1, "sig": [key]}))
    keys = {"budget": {"maxCallsPerRun": 1}}
    manifest = by_cursor({"headers": {"X-Key": "{secret:k}"}}, keys=keys, cursorParam="*", resume=True)
    engine.run(manifest, {"k": key})
    assert not any(b"y-12345678" in file.read_bytes() for file in tmp_path.rglob("items-*"))
    expect(engine.run(manifest), status="complete")
    assert engine.api.calls[1].query == {"from": "1", "sig": key}


def test_a_cursor_object_that_comes_round_again_stalls(engine):
    cursors = iter([{"a": 1}, {"a": 2}, {"a": 1}])
    engine.api.answer = lambda call: {"results": numbered(1, len(engine.api.calls)), "next": next(cursors)}
    expect(engine.run(by_cursor({}, cursorParam="*")), reason="stalled", calls=3)


def test_later_calls_replace_only_the_keys_that_they_name(engine):
    engine.api.answer = giving('"c"')
    first = {"method": "POST", "body": {"q": 1}, "headers": {"X-A": "{secret:k}"}}
    engine.run(by_cursor(first, next={"method": "get", "url": URL + "/{cursor}"}), {"k": "key"})
    sent = [(call.method, call.path, call.body, call.headers["X-A"]) for call in engine.api.calls]
    assert sent == [("POST", "/list", b'{"q":1}', "key"), ("GET", "/list/c", None, "key")]


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ({"url": "https://other.test/{cursor}"}, "paging.next.url: expected the origin"),
        ({"method": "DELETE"}, "paging.next.method"),
        (
            {"method": "POST", "body": {"query": "mutation { wipe(a: 1) }"}},
            "paging.next.body: expected a GraphQL query",
        ),
        ({"proxy": "http://other.test"}, "expected only the keys"),
        ({"params": {"c": "{cursr}"}}, "paging.next.params.c: unknown placeholder"),
        ({"headers": {"a": "b"}}, "every call would fetch the same page"),
    ],
)
def test_later_calls_are_checked_like_the_first(later, said):
    with pytest.raises(Refused, match=said):
        read_manifest(by_cursor({}, next=later))


def linking(engine, link, request=None, **paging):
    engine.api.answer = giving(json.dumps([{"rel": "next", "href": "/more", **link}]))
    request = {"method": "POST", "body": {"bbox": [1.5], "token": "old"}} if request is None else request
    return engine.run(by_cursor(request, mode="link", cursorPath=None, nextPath="next", **paging))


@pytest.mark.parametrize(
    ("link", "method", "body"),
    [
        ({}, "POST", b'{"bbox":[1.5],"token":"old"}'),
        ({"method": "GET"}, "GET", None),
        ({"method": "POST", "body": {"token": "{page}"}}, "POST", b'{"token":"{page}"}'),
        ({"method": "post", "body": {"token": "new"}, "merge": True}, "POST", b'{"bbox":[1.5],"token":"new"}'),
    ],
)
def test_a_link_says_how_it_is_called(engine, link, method, body):
    expect(linking(engine, link | {"headers": {"X-After": ["a", 1], "Host": "other.test"}}), status="complete")
    call = engine.api.calls[1]
    assert (call.method, call.path, call.body) == (method, "/more", body)
    assert call.headers["X-After"] == "a, 1" and "Host" not in call.headers


@pytest.mark.parametrize(
    ("link", "request_"),
    [
        ({"method": "DELETE"}, None),
        ({"method": "POST", "body": {}}, {}),
        ({"body": {"query": "mutation { wipe(a: 1) }"}}, None),
        ({"body": {"_method": "delete"}, "merge": True}, None),
        ({"headers": {"X-HTTP-Method-Override": "PUT"}}, None),
    ],
)
def test_a_link_that_could_write_is_not_followed(engine, link, request_):
    report = linking(engine, link, request_)
    expect(report, status="partial", calls=1)
    assert "only reads" in report.message


def test_a_get_leads_on_to_a_post_that_the_manifest_allows(engine):
    expect(linking(engine, {"method": "POST", "body": {"t": 1}}, {}, next={"method": "POST"}), status="complete")
    assert (engine.api.calls[1].json, engine.api.calls[1].headers["Content-Type"]) == ({"t": 1}, "application/json")


def counting_pages(count, start=1, records=RECORDS):
    def answer(call):
        at = (int(call.query["page"]) - start) * 10
        return {"results": records[at : at + 10], "n": count}

    return answer


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_page_count_ends_the_walk_with_no_call_to_spare(engine, start, concurrency):
    engine.api.answer = counting_pages(5, start, numbered(50))
    paging = {"pageCountPath": "n", "start": start, "concurrency": concurrency}
    expect(engine.run(paged(paging=paging)), status="complete", records=50, calls=5)


@pytest.mark.parametrize(("count", "reason"), [(0, "end"), (None, "end"), (9, "more_available")])
def test_a_page_count_that_the_pages_contradict(engine, count, reason):
    engine.api.answer = counting_pages(count)
    expect(engine.run(paged(paging={"pageCountPath": "n"})), reason=reason, records=25, calls=4)


def test_a_flag_on_the_last_page(engine):
    engine.api.answer = lambda call: pages_of(RECORDS, total=False)(call) | {"fin": call.query["page"] == "3"}
    expect(engine.run(paged(paging={"isLastPath": "fin"})), status="complete", records=25, calls=3)


@pytest.mark.parametrize("short_at", [None, 30])
def test_offsets_are_fetched_ahead_and_a_short_page_skips_nothing(engine, short_at):
    def answer(call):
        at = int(call.query["offset"])
        return {"results": numbered(95)[at : at + (4 if at == short_at else 10)], "total": 95}

    engine.api.answer = answer
    report = engine.run(paged("offset", {"totalPath": "total", "concurrency": 4}))
    expect(report, status="complete", fetched=95, records=95)
    assert report.calls == (14 if short_at else 10)


@pytest.mark.parametrize("mode", ["page", "cursor"])
@pytest.mark.parametrize("with_this_one", [0, 1])
def test_a_count_of_the_pages_that_are_left_does_not_end_the_walk(engine, mode, with_this_one):
    left = iter(range(8 + with_this_one, -2, -1))
    engine.api.answer = lambda call: pages_of(numbered(90), total=False)(call) | {"n": max(next(left), 0)}
    expect(engine.run(paged(mode, {"pageCountPath": "n"})), status="complete", records=90)


def test_a_cursor_keeps_its_place_in_a_list_of_arguments(engine):
    engine.api.answer = giving("7")
    engine.run(by_cursor({"method": "POST", "body": {"params": ["account", "{cursor}", 100]}}))
    assert [call.json["params"] for call in engine.api.calls] == [["account", "", 100], ["account", 7, 100]]


@pytest.mark.parametrize(
    ("paging", "flag"), [({"isLastPath": "$.has_more"}, "has_more"), ({"hasMorePath": "last"}, "last")]
)
def test_a_flag_that_is_read_the_wrong_way_round_ends_no_walk_as_complete(engine, paging, flag):
    engine.api.answer = lambda call: {"results": numbered(10), flag: flag == "has_more"}
    report = engine.run(paged(paging=paging))
    assert report.reason == "more_available" and "the right one of" in report.message


def test_a_records_own_value_is_a_cursor_whatever_it_reads(engine):
    names = ["a", "null", "z"]
    engine.api.answer = lambda call: [{"id": name} for name in names if name > call.query["c"]][:1]
    expect(engine.run(by_cursor({"params": {"c": "{cursor}"}}, "$", cursorPath="[-1].id")), records=3)


def test_a_link_that_says_it_has_no_results_is_not_followed(engine):
    engine.api.answer = lambda call: Answer(numbered(2), 200, {"Link": '<?c=1>; rel="next"; results="false"'})
    expect(engine.run(single(paging={"mode": "link"})), status="complete", calls=1)


def test_a_start_and_an_end(engine):
    engine.api.answer = lambda call: {"results": RECORDS[call.json["start"] : call.json["end"]]}
    request = {"method": "POST", "url": URL + "?last={offset+size-1}", "body": "{start: {offset}, end: {offset+size}}"}
    expect(engine.run(paged("offset", request=request)), status="complete", records=25)
    assert engine.api.calls[1].query == {"last": "19"}


@pytest.mark.parametrize(("ties", "reason", "records"), [(1, "end", 25), (3, "end", 25), (12, "stalled", 10)])
def test_a_keyset_that_includes_its_cursor_ends_unless_ties_fill_a_page(engine, ties, reason, records):
    listed = [{"id": n, "at": n // ties} for n in range(25)]
    engine.api.answer = lambda call: [each for each in listed if each["at"] >= int(call.query.get("from", 0))][:10]
    expect(engine.run(by_cursor({}, "$", cursorPath="[-1].at", cursorParam="from")), reason=reason, records=records)
