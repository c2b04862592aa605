import json
from hashlib import sha256

import pytest

from pagewalk.client import bodies
from pagewalk.dataset import page_files
from pagewalk.run import known_pages
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of

KEY = "k3y-0f-s0me-length"


@pytest.fixture
def parsed(monkeypatch):
    """The first id of each reply that was parsed."""
    first_ids, read = [], bodies.read

    def reading(*arguments):
        data, text = read(*arguments)
        first_ids.extend(record["id"] for record in data["results"][:1])
        return data, text

    monkeypatch.setattr(bodies, "read", reading)
    return first_ids


def with_etags(answer, tag=lambda content: f'"{content}"', headers=None, on_304=None):
    def tagged(call):
        body = answer(call)
        etag = tag(sha256(json.dumps(body).encode()).hexdigest())
        if call.headers.get("If-None-Match") == etag:
            return Answer(status=304, headers=on_304 or {})
        return Answer(body, headers={"ETag": etag, **(headers or {})})

    return tagged


def again(engine, source, parsed, **options):
    parsed.clear()
    engine.api.calls.clear()
    return engine.run(source, **options)


def conditional(engine):
    return ["If-None-Match" in call.headers for call in engine.api.calls]


def stored(engine):
    return b"".join(engine.backend.blobs.fetch(key).read_bytes() for key in engine.state().head.pages)


@pytest.mark.parametrize("mode", ["page", "offset", "cursor", "link"])
def test_only_a_page_that_changed_is_parsed(engine, parsed, mode):
    engine.api.answer = pages_of(records := numbered(35))
    engine.run(source := paged(mode))
    records[12]["title"] = "edited"
    expect(again(engine, source, parsed), status="complete", fetched=35, updated=1, unchanged=34)
    assert parsed == [10]
    expect(again(engine, source, parsed), status="complete", fetched=35, unchanged=35, version=2)
    assert parsed == []
    assert engine.rows()["12"]["title"] == "edited"


@pytest.mark.parametrize("options", [{"full": True}, {"force": True}])
def test_a_full_or_forced_run_reads_everything_afresh(engine, parsed, options):
    engine.api.answer = with_etags(pages_of(numbered(25)))
    engine.run(paged())
    again(engine, paged(), parsed, **options)
    assert parsed == [0, 10, 20]
    assert not any(conditional(engine))


def test_a_new_manifest_or_stored_form_reads_everything_afresh(engine, parsed, monkeypatch):
    engine.api.answer = pages_of(numbered(25))
    engine.run(paged())
    expect(again(engine, source := paged(fields=[{"name": "name", "path": "title"}]), parsed), updated=25)
    again(engine, source, parsed)
    assert parsed == []
    monkeypatch.setattr(known_pages, "VERSION", known_pages.VERSION + 1)
    again(engine, source, parsed)
    assert parsed == [0, 10, 20]


@pytest.mark.parametrize("tag", ['"{}"', 'W/"{}"'])
def test_a_304_is_a_counted_call_and_the_last_page_is_asked_for_plainly(engine, parsed, tag):
    engine.api.answer = with_etags(pages_of(numbered(35)), tag.format)
    engine.run(source := paged("cursor", budget={"callsPerDay": 10}))
    expect(again(engine, source, parsed), status="complete", calls=4, unchanged=35)
    assert (conditional(engine), parsed) == ([True, True, True, False], [])
    expect(again(engine, source, parsed), reason="budget", calls=2, unchanged=20, removed=0)


def test_pages_are_replayed_side_by_side(engine, parsed):
    engine.api.answer = with_etags(pages_of(numbered(95)))
    engine.run(source := paged(paging={"totalPath": "total", "concurrency": 4}))
    expect(again(engine, source, parsed), status="complete", calls=10, unchanged=95)
    assert (sum(conditional(engine)), parsed) == (9, [])


@pytest.mark.parametrize(
    ("source", "api"),
    [
        (paged(paging={"totalPath": "header:X-Size"}), {"headers": {"X-Size": 25}}),
        (paged(), {"headers": {"X-Total-Count": 25}}),
        (paged(), {"tag": lambda content: '"constant"'}),
        (paged(paging={"endStatus": 304}), {}),
        (paged(request={"url": URL + "?page={page}", "method": "POST", "readOnly": True}), {}),
        (paged(request={"url": URL + "?page={page}", "headers": {"If-Modified-Since": "then"}}), {}),
    ],
)
def test_no_etag_is_sent_where_a_304_could_mislead(engine, parsed, source, api):
    engine.api.answer = with_etags(pages_of(numbered(25)), **api)
    engine.run(source)
    expect(again(engine, source, parsed), status="complete", unchanged=25)
    assert (any(conditional(engine)), parsed) == (False, [])


def test_an_etag_is_not_sent_to_another_address(engine, parsed):
    engine.api.answer = with_etags(pages_of(numbered(25)))
    engine.run(source := paged(request={"url": URL + "?page={page}&at={now:epoch}"}))
    engine.clock.sleep(5)
    expect(again(engine, source, parsed), unchanged=25)
    assert not any(conditional(engine))


def test_an_etag_does_not_follow_a_redirect(engine, parsed):
    engine.api.answer = answer = with_etags(pages_of(numbered(15)))
    engine.run(paged())
    moved = lambda call: Answer(status=302, headers={"Location": f"/new?page={call.query['page']}"})  # noqa: E731
    engine.api.answer = lambda call: answer(call) if call.path == "/new" else moved(call)
    expect(again(engine, paged(), parsed), status="complete", unchanged=15)
    assert conditional(engine) == [True, False, True, False, False, False]


def test_a_header_that_changes_is_heeded_though_the_bytes_are_the_same(engine, parsed):
    headers = {"X-Total-Count": 25}
    engine.api.answer = with_etags(pages_of(numbered(25), total=False), headers=headers)
    expect(engine.run(source := paged("cursor")), status="complete")
    headers["X-Total-Count"] = 40
    expect(again(engine, source, parsed), reason="more_available")


def test_a_304_whose_headers_have_news_is_asked_for_again(engine, parsed):
    headers = {}
    engine.api.answer = with_etags(pages_of(numbered(15), total=False), headers=headers, on_304=headers)
    engine.run(source := paged("cursor"))
    headers["X-Total-Count"] = 40
    expect(again(engine, source, parsed), reason="more_available", calls=3, unchanged=15)


def test_a_server_that_refuses_the_condition_is_asked_without_it(engine, parsed):
    answer = with_etags(pages_of(numbered(15)))
    engine.api.answer = lambda call: Answer({}, 412) if "If-None-Match" in call.headers else answer(call)
    engine.run(source := paged("cursor"))
    expect(again(engine, source, parsed), status="complete", calls=3, unchanged=15)


def test_an_etag_that_overlooks_the_total_spoils_one_walk_only(engine):
    pages = pages_of(records := numbered(25))

    def answer(call):
        etag = f'"{[record["id"] for record in pages(call)["results"]]}"'
        is_same = call.headers.get("If-None-Match") == etag
        return Answer(status=304) if is_same else Answer(pages(call), headers={"ETag": etag})

    engine.api.answer = answer
    engine.run(source := paged(paging={"totalPath": "total"}))
    records.pop()
    expect(engine.run(source), reason="count_mismatch", removed=0)
    expect(engine.run(source), status="complete", removed=1)


def test_a_page_is_forgotten_when_another_overrules_one_of_its_rows(engine, parsed):
    engine.api.answer = pages_of(records := numbered(25), total=False)
    engine.run(paged())
    records.append({"id": 3, "title": "later"})
    expect(engine.run(paged()), updated=1)
    records.pop()
    expect(again(engine, paged(), parsed), updated=1)
    assert (parsed, engine.rows()["3"]["title"]) == ([0, 20], "record 3")


def test_a_page_is_forgotten_when_its_item_goes(engine):
    engine.api.answer = pages_of(numbered(15))

    def source(*values):
        return paged(request={"url": URL + "?page={page}&of={item}"}, forEach={"values": values})

    engine.run(source("a", "b"))
    expect(engine.run(source("a")), removed=15)
    expect(engine.run(source("a", "b")), added=15, unchanged=15)


def test_a_run_that_publishes_nothing_teaches_nothing(engine):
    engine.api.answer = pages_of(records := numbered(150))
    engine.run(source := paged(fields=[{"name": "title"}]))
    for record in records:
        record["name"] = record.pop("title")
    expect(engine.run(source), reason="field_lost")
    expect(engine.run(source), reason="field_lost")


def test_a_run_that_fetches_little_leaves_the_other_items_files_alone(engine, parsed):
    engine.api.answer = pages_of(numbered(15))
    values = ["a"]
    source = paged(request={"url": URL + "?page={page}&of={item}"}, forEach={"values": values, "onlyChanged": True})
    engine.run(source)
    first = engine.state().head.pages
    for number in range(page_files.MAX_FILES - 1):
        values.append(str(number))
        engine.run(source)
    assert engine.state().head.pages[-1:] == first
    values.append("last")
    engine.run(source)
    kept = engine.state().head.pages
    assert len(kept) == page_files.MAX_FILES
    assert [blob.key for blob in engine.backend.blobs.list("sources/") if "/known-" in blob.key] == kept[::-1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(file.read_bytes()[:-9]),
        lambda file: file.write_bytes(file.read_bytes().replace(b'"length":10', b'"length":11')),
    ],
)
def test_a_file_that_is_gone_or_damaged_costs_only_time(engine, parsed, damage):
    engine.api.answer = with_etags(pages_of(numbered(30)))
    engine.run(paged())
    damage(engine.backend.blobs.fetch(*engine.state().head.pages))
    expect(again(engine, paged(), parsed), status="complete", unchanged=30)
    assert parsed == [0, 10, 20]
    again(engine, paged(), parsed)
    assert parsed == []


def test_what_is_kept_has_no_value_and_no_secret(engine, parsed):
    pages = pages_of(numbered(25))
    envelope = {"next_token": "private", "warnings": ["private"], "owner": "private"}
    engine.api.answer = with_etags(lambda call: pages(call) | envelope, tag=lambda content: f'"{content}{KEY}"')
    source = paged(auth={"type": "apiKey", "name": "key", "value": "{secret:api}", "in": "query"})
    engine.run(source, {"api": KEY})
    assert b'"24"' in stored(engine)
    assert not any(text.encode() in stored(engine) for text in (KEY, "private", "record 1"))
    again(engine, source, parsed, secrets={"api": KEY})
    assert parsed == []


def test_a_value_that_has_become_a_secret_is_masked(engine):
    engine.api.answer = pages_of([*numbered(12), {"id": 12, "title": KEY}])
    source = paged(auth={"type": "bearer", "token": "{secret:api}"})
    for secret in ("an-earlier-s3cret", KEY):
        engine.backend.unstored_secrets["s"] = {"api": secret}
        engine.run(source)
    assert engine.rows()["12"]["title"] == "(secret:api)"


def test_a_dropped_value_is_reported_by_every_run(engine, parsed):
    engine.api.answer = pages_of([{"id": n, "n": "many" if n == 12 else n} for n in range(25)])
    first = engine.run(source := paged(fields=[{"name": "n", "type": "LONG"}]))
    expect(again(engine, source, parsed), dropped={"n": 1}, warnings=first.warnings)
    assert parsed == [10]


def test_a_column_may_widen_under_replayed_rows(engine, parsed):
    engine.api.answer = pages_of(records := [{"id": n, "n": n} for n in range(25)])
    engine.run(paged())
    records[24]["n"] = "many"
    expect(again(engine, paged(), parsed), status="complete", updated=25)
    assert (parsed, engine.rows()["3"]["n"]) == ([20], "3")
    expect(engine.run(paged()), unchanged=25)


def test_a_replayed_date_that_widened_to_text_gets_its_own_spelling_in_the_next_run(engine):
    engine.api.answer = pages_of(records := [{"id": n, "at": "2026-01-01T02:00:00+02:00"} for n in range(25)])
    engine.run(source := paged(flatten={"dates": True}))
    records[24]["at"] = "soon"
    engine.run(source)
    assert engine.rows()["3"]["at"] == "2026-01-01T00:00:00Z"
    expect(engine.run(source), updated=20)
    assert engine.rows()["3"]["at"] == "2026-01-01T02:00:00+02:00"


def test_no_page_is_replayed_once_columns_have_had_to_make_room(engine, parsed):
    engine.api.answer = pages_of(records := [{"id": n, "tags": {"a": n}} for n in range(25)])
    engine.run(paged())
    records[0]["tags"] = {f"t{n}": n for n in range(1100)}
    again(engine, paged(), parsed)
    assert (parsed, engine.rows()["24"]["tags"]) == ([0, 10, 20], '{"a":24}')


class Killed(BaseException):
    pass


def test_a_run_that_is_taken_over_keeps_what_it_replayed(engine, parsed):
    engine.api.answer = pages = with_etags(pages_of(records := numbered(45)))
    engine.run(paged())
    records[25]["title"] = "edited"

    def dying(call):
        engine.clock.sleep(30)
        if call.query["page"] == "4":
            raise Killed
        return pages(call)

    engine.api.answer = dying
    with pytest.raises(Killed):
        engine.run(paged())
    engine.api.answer = pages
    expect(again(engine, paged(), parsed), status="complete", fetched=45, updated=1, unchanged=44)
    assert (engine.api.calls[0].query["page"], parsed) == ("4", [])
    records[25]["title"] = "record 25"
    expect(engine.run(paged()), updated=1, unchanged=44)


def test_each_window_has_its_own_pages(engine, parsed):
    days = {"2026-01-01": pages_of(numbered(15)), "2026-01-02": pages_of(numbered(15, first=100))}
    engine.api.answer = with_etags(lambda call: days[call.query["from"][:10]](call))
    request = {"url": URL + "?page={page}&from={window.start}&to={window.end}"}
    windows = {"from": "2026-01-01", "to": "2026-01-03", "step": "P1D"}
    engine.run(source := paged(request=request, paging={"totalPath": "total"}, windows=windows))
    expect(again(engine, source, parsed), status="complete", unchanged=30)
    assert (conditional(engine), parsed) == ([True, False, True, False], [])
