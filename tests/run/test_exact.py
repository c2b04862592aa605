"""By default every value arrives as the API sent it, and a run that would lose many says so."""

import json
import tracemalloc
from decimal import Decimal

import pytest

from pagewalk.errors import Refused
from pagewalk.preview import preview
from pagewalk.run import worker
from pagewalk.run.upload import upload
from pagewalk.service import runs
from pagewalk.sources.loading import read_source
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, single

DATES = {"flatten": {"dates": True}}
KEEPING = {"incremental": {"expiry": "P7D"}}  # rows that a run does not fetch stay


def run(engine, reply, force=False, **keys):
    engine.api.answer = lambda call: Answer(reply)
    return engine.run(single(**keys), force=force)


def column(engine, name):
    return {key: row[name] for key, row in engine.rows().items()}


def types(engine):
    return {each.name: each.type for each in engine.version().columns}


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("2026-03-01T09:00:00-03:00", "2026-03-01T12:00:00Z"),
        ("2026-03-01 09:00:00.25+0530", "2026-03-01T03:30:00.25Z"),
        ("2026-03-01T09:00:00.1234560+01", "2026-03-01T08:00:00.123456Z"),
        ("0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"),
        ("2026-03-01T09:00:00.1234567Z", None),
        ("2026-03-01T09:00:00", None),
        ("2026-03-01", None),
        ("2026-02-30T09:00:00Z", None),
        ("0001-01-01T00:00:00+01:00", None),
    ],
)
def test_only_instants_become_dates(engine, text, instant):
    run(engine, [{"id": 1, "at": text}], **DATES)
    assert (types(engine)["at"], column(engine, "at")) == ("DATE" if instant else "STRING", {"1": instant or text})


def test_dates_widen_to_text_within_a_run_and_across_runs(engine):
    run(engine, [{"id": 1, "at": "2026-03-01T09:00:00+01:00"}], **DATES, **KEEPING)
    run(engine, [{"id": 2, "at": "2026-03-02T09:00:00+01:00"}, {"id": 3, "at": "never"}], **DATES, **KEEPING)
    assert column(engine, "at") == {"1": "2026-03-01T08:00:00Z", "2": "2026-03-02T09:00:00+01:00", "3": "never"}


@pytest.mark.parametrize(
    "number", ["99999999999999.99", "0.1234567890123456789", "1e400", "-1E-400", "12345678901234567890e-5"]
)
def test_a_number_that_a_double_would_change_keeps_its_digits(engine, number):
    body = b'[{"id": 1, "n": 1.5, "x": 0.10000000000000001}, {"id": 2, "n": %b, "in": [%b]}]' % ((number.encode(),) * 2)
    expect(run(engine, body), dropped={})
    files = engine.save({"name": "f", "file": True, "id": "id"})
    upload(engine.backend, files, "a.json", b"// 0.1234567890123456789\n" + body.replace(b'"n"', b"n"))
    for rows in (engine.rows(), engine.rows("f")):
        assert (rows["1"]["n"], rows["1"]["x"], Decimal(rows["2"]["n"])) == ("1.5", 0.1, Decimal(number))
        assert json.loads(rows["2"]["in"], parse_float=Decimal) == [Decimal(number)]


@pytest.mark.parametrize("opening", [b"/* ", b'\\"', b"\\'"])
def test_a_broken_file_with_a_long_number_is_refused_at_its_fault(engine, opening):
    files = engine.save({"name": "f", "file": True})
    with pytest.raises(Refused, match="line 2"):
        upload(engine.backend, files, "a.json", b"[0.1234567890123456789,\n" + opening * 300_000)


def test_a_large_double_keeps_its_value_when_its_column_widens(engine):
    run(engine, [{"id": 1, "n": 1e300}, {"id": 2, "n": 7}], **KEEPING)
    run(engine, [{"id": 3, "n": "x"}], **KEEPING)
    found = column(engine, "n")
    assert (Decimal(found["1"]), found["2"]) == (Decimal("1e300"), "7")


def test_keep_others_flattens_what_no_field_reads_whole(engine):
    record = {
        "id": 1,
        "n": "7",
        "count": 2,
        "co": {"name": "A", "size": 3},
        "only": {"a": 1},
        "tags": [{"t": "x", "w": 1}],
    }
    fields = [
        {"name": "count", "path": "n", "type": "INT"},
        {"name": "company", "path": "co.name"},
        {"name": "a", "path": "/only/a", "type": "INT"},
        {"name": "tag", "path": "tags[].t"},
    ]
    run(engine, [record], fields=fields, keepOthers=True)
    declared = {"_id": "1", "count": 7, "company": "A", "a": 1, "tag": "x"}
    assert engine.rows()["1"] == {**declared, "id": 1, "count_": 2, "co.size": 3, "tags": '[{"t":"x","w":1}]'}


def test_a_json_field_holds_any_value_as_json_text(engine):
    values = [[[1, 2], [3, None]], {"b": 1, "a": []}, "7", 7, [], False, ""]
    run(
        engine,
        [{"id": n, "v": value} for n, value in enumerate(values)],
        fields=[{"name": "v", "type": "json"}],
        **KEEPING,
    )
    assert [json.loads(text) for _, text in sorted(column(engine, "v").items())] == values
    run(engine, [{"id": 9}], fields=[{"name": "v", "type": "INT"}], **KEEPING)
    assert [column(engine, "v")[key] for key in "023"] == [None, 7, 7]


def test_a_date_field_reads_a_zone_and_dot_nets_form(engine):
    texts = ["2026-01-15 12:00:00", "2026-07-15T12:00:00", "2026-01-15T12:00:00Z", "/Date(1714521600000+0200)/"]
    field = {"name": "at", "type": "DATE", "timezone": "America/New_York"}
    run(engine, [{"id": n, "at": text} for n, text in enumerate(texts)], fields=[field])
    assert [text for _, text in sorted(column(engine, "at").items())] == [
        "2026-01-15T17:00:00Z",
        "2026-07-15T16:00:00Z",
        "2026-01-15T12:00:00Z",
        "2024-05-01T00:00:00Z",
    ]


@pytest.mark.parametrize(
    "where", [{"records": "days.*"}, {"records": "/days"}, {"records": "days", "objectValues": True}]
)
def test_the_key_of_a_record_and_of_an_item(engine, where):
    reply = {"days": {"mon": {"rates": {"EUR": 1.5, "none": None, "USD": 2.5}}, "none": None, "tue": {"rates": {}}}}
    expand = {"path": "rates.*", "id": "@key", "fields": [{"name": "currency", "path": "@key"}, {"name": "value"}]}
    run(engine, reply, **where, id="@key", fields=[{"name": "day", "path": "@key"}], expand=expand)
    assert {key: (row["day"], row["currency"], row["value"]) for key, row in engine.rows().items()} == {
        "mon:EUR": ("mon", "EUR", "1.5"),
        "mon:USD": ("mon", "USD", "2.5"),
        "tue": ("tue", None, None),
    }


def test_in_a_list_the_key_is_a_member_like_any_other(engine):
    run(engine, [{"@key": "a"}], id="@key")
    assert list(engine.rows()) == ["a"]


@pytest.mark.parametrize("repeats_header", [True, False])
def test_a_row_of_names_is_no_record_on_any_page(engine, repeats_header):
    header, rows = ["id", "a", "a", None], [[n, "x", "y", "z", "extra"] for n in range(15)]

    def answer(call):
        start = int(call.query["offset"])
        return {"results": [header] * (repeats_header or not start) + rows[start : start + 10]}

    engine.api.answer = answer
    expect(engine.run(paged("offset", columnsPath="results[0]")), status="complete", fetched=15, records=15)
    assert engine.rows()["10"] == {"_id": "10", "id": 10, "a": "x", "a_": "y", "_": "z", "column5": "extra"}


def test_a_later_page_may_name_another_column(engine):
    pages = {"1": [["id", "a"], [1, "a1"]], "2": [["id", "b", "a"], [2, "b2", "a2"]]}
    engine.api.answer = lambda call: {"results": pages.get(call.query["page"], [])}
    engine.run(paged(columnsPath="results[0]"))
    assert column(engine, "a") == {"1": "a1", "2": "a2"}


def test_names_that_are_not_there_fail_the_call(engine):
    report = run(engine, {"cols": ["id"], "rows": [[1]]}, records="rows", columnsPath="columns")
    expect(report, status="failed")
    assert "cols (1)" in report.message


def test_what_is_excluded_is_not_hashed_shown_or_stored(engine, tmp_path):
    def person(mail):
        return {"name": "a", "mail": mail, "x.y": mail, "pets": [{"name": "b", "chip": mail}], "home": {"street": mail}}

    keys = {"id": None, "exclude": ["mail", "x.y", "pets[].chip", "/home/street", "typo"]}
    run(engine, [person("private-1")], **keys)
    expect(run(engine, [person("private-2")], **keys), unchanged=1)
    [row] = engine.rows().values()
    assert row == {"_id": row["_id"], "name": "a", "pets": '[{"name":"b"}]', "home": "{}"}
    shown = preview(engine.backend, read_source(single(**keys)), None)
    assert "private" not in shown.model_dump_json()
    assert any(finding.message.endswith("check them: typo.") for finding in shown.findings)
    assert not any(b"private" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_an_excluded_cell_is_not_shown(engine):
    engine.api.answer = lambda call: [["id", "mail"], [1, "private"]]
    shown = preview(engine.backend, read_source(single(columnsPath="[0]", exclude="mail")), None)
    assert (shown.rows, "private" in shown.reply) == ([{"_id": "1", "id": 1}], False)


def test_excluding_a_key_takes_it_from_rows_that_are_not_fetched_again(engine):
    keys = {"expand": {"path": "pets"}, **KEEPING}
    run(engine, [{"id": 1, "_id": "x", "home": {"street": "a"}, "homepage": "b", "pets": [{"chip": "c"}]}], **keys)
    run(engine, [{"id": 2}], exclude=["home", "_id", "pets[].chip"], **keys)
    assert engine.rows()["1:0"] == {"_id": "1:0", "id": 1, "homepage": "b"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"exclude": ["$"]}, "whole record"),
        ({"exclude": ["a"], "id": "a.b"}, "that id does"),
        ({"fields": [{"name": "a", "timezone": "UTC"}]}, "timezone only on a DATE"),
        ({"fields": [{"name": "a", "type": "DATE", "timezone": "Mars/Base"}]}, "Mars/Base"),
        ({"fields": [{"name": "a", "type": "JSON", "multiValued": True}]}, "no multiValued"),
    ],
)
def test_refusals(keys, said):
    with pytest.raises(Refused, match=said):
        read_source(single(**keys))


def test_a_dropped_value_is_shown_once_for_each_field_and_masked(engine):
    engine.api.answer = lambda call: [{"id": n, "n": "x" * 400 + " k3y"} for n in ("a1", "b2")]
    manifest = single(request={"url": URL + "?key={secret:k}"}, fields=[{"name": "n", "type": "INT"}])
    [warning] = engine.run(manifest, {"k": "k3y"}).warnings
    assert "'a1' has \"xxx" in warning
    assert warning.endswith('(secret:k)"')


PRICE = {"fields": [{"name": "price", "type": "LONG"}]}


def priced(count=200, **members):
    return [{"id": n, "n": n, **members} for n in range(count)]


@pytest.mark.parametrize(
    ("records", "keys", "lost"),
    [
        (priced(unit_price=5), {}, True),
        (priced(price="5 EUR"), {}, True),
        (priced(price="5 EUR"), {"keepOthers": True}, True),
        (priced(price=5), {"fields": [{"name": "price", "type": "BOOL"}]}, True),
        (priced(5, price=5), {"fields": [{"name": "price", "type": "BOOL"}], **KEEPING}, True),
        (priced(100, unit_price=5), KEEPING, False),
        (priced(price=None), {}, False),
        (priced(price=""), {}, False),
        ([*priced(), {"id": "last", "price": 5}], {}, False),
    ],
)
def test_a_field_that_no_record_has_any_more(engine, records, keys, lost):
    run(engine, priced(price=5), **PRICE)
    report = run(engine, records, **(PRICE | keys))
    expect(report, reason="field_lost" if lost else "end", version=1 if lost else 2)
    if lost:
        assert f"keys: {', '.join(records[0])}." in report.message
        expect(run(engine, records, force=True, **(PRICE | keys)), status="complete", version=2)


def test_under_keep_others_a_renamed_key_only_warns(engine):
    run(engine, priced(price=5), **PRICE, keepOthers=True)
    report = run(engine, priced(unit_price=5), **PRICE, keepOthers=True)
    expect(report, status="complete", updated=200)
    assert "200 rows lost their 'price'" in report.warnings[0]


def test_a_renamed_key_in_a_few_rows_only_warns(engine):
    run(engine, priced(30, price=5), **PRICE)
    assert "30 rows lost their 'price'" in run(engine, priced(30, unit_price=5), **PRICE).warnings[0]


def test_a_renamed_key_with_no_id(engine):
    keys = {"id": None, "fields": [{"name": "n"}, *PRICE["fields"]]}
    run(engine, priced(price=5), **keys)
    expect(run(engine, priced(unit_price=5), **keys), reason="field_lost", records=200)


def test_deleting_the_only_rows_that_had_a_field_loses_no_field(engine):
    run(engine, priced(150, price=5) + numbered(400, 150), **PRICE)
    expect(run(engine, numbered(400, 150), **PRICE), status="complete", removed=150)


def test_a_field_seen_before_a_checkpoint_is_remembered(engine):
    run(engine, priced(price=5), **PRICE)
    replies = [
        {"results": []},
        {"results": priced()[1:]},
        Answer({}, 429, {"Retry-After": 600}),
        {"results": priced(1, price=5)},
    ]
    engine.api.answer = lambda call: replies.pop()
    runs.request(engine.backend, source_id := engine.save(paged(**PRICE)))
    expect(worker.work(engine.backend, source_id), status="parked")
    engine.clock.sleep(600)
    expect(worker.work(engine.backend, source_id), status="complete")


@pytest.mark.parametrize(
    ("members", "reason"), [({"line_items": numbered(10)}, "field_lost"), ({"lines": []}, "sweep_held")]
)
def test_a_list_that_no_record_has_any_more(engine, members, reason):
    keys = {"expand": {"path": "lines", "id": "id"}}
    run(engine, priced(50, lines=numbered(10)), **keys)
    expect(run(engine, priced(50, **members), **keys), reason=reason, removed=0)
    expect(run(engine, priced(50, **members), **keys), records=500 if reason == "field_lost" else 50)


def views(first, count):
    return {f"d{n}": n for n in range(first, first + count)}


def test_columns_that_no_row_holds_give_way_only_when_room_is_needed(engine):
    widths = []
    for first in (0, 365, 730):
        expect(run(engine, [{"id": 1, "views": views(first, 365)}]), status="complete", warnings=[])
        widths.append(len(types(engine)))
    assert widths == [366, 731, 731]
    assert engine.rows()["1"]["views.d1094"] == 1094
    expect(run(engine, [{"id": 1, "views": views(730, 365)}]), unchanged=1, version=3)


def test_an_object_with_too_many_keys_stays_json_text_and_leaves_room(engine):
    records = [{"id": n, "owner": {"name": "a"}, "views": views(n * 20, 20)} for n in range(70)]
    records[-1] |= {"late": 1, "owner": {"name": "a", "nick": "b"}}
    engine.api.answer = lambda call: {"results": records[int(call.query["offset"]) :][:10]}
    assert "'views' has too many" in engine.run(paged("offset")).warnings[0]
    for key, row in engine.rows().items():
        split = {name[6:]: value for name, value in row.items() if name.startswith("views.") and value is not None}
        assert (split or json.loads(row["views"])) == records[int(key)]["views"]
    assert [engine.rows()["69"][name] for name in ("late", "owner.nick")] == [1, "b"]
    engine.run(paged("offset"))
    assert all(row["views"] for row in engine.rows().values())


def test_an_object_that_filled_the_table_makes_room_for_keys_beside_it(engine):
    run(engine, [{"id": 1, "views": views(0, 990)}])
    expect(run(engine, [{"id": 1, "views": views(0, 990), **views(0, 20)}]), status="complete")
    assert (json.loads(column(engine, "views")["1"]), column(engine, "d19")) == (views(0, 990), {"1": 19})


@pytest.mark.parametrize("parent", [{"text": "x" * 50_000}, views(0, 900)], ids=["long", "wide"])
def test_expanding_holds_a_slice_of_bytes_and_not_all_its_rows(engine, parent):
    run(engine, [{"id": 0}])  # for its imports
    tracemalloc.start()
    try:
        report = run(
            engine, [{"id": 1, **parent, "l": [0] * (2500 if "text" in parent else 600)}], expand={"path": "l"}
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    expect(report, status="complete")
    assert peak < 40e6
