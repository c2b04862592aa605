"""Drafts of replies that name their id, or are not plain JSON in UTF-8."""

import gzip
import json

import pytest

from pagewalk.draft import draft
from pagewalk.errors import CallFailed
from tests.draft.drafting import harvest
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect

ROWS = [{"id": 7, "shop": n // 2, "sku": f"s{n % 2}", "code": f"c{n}"} for n in range(6)]


@pytest.mark.parametrize(
    ("reply", "wanted"),
    [
        ({"primaryKey": "code", "rows": ROWS}, "code"),
        ({"meta": {"id_field": "code"}, "rows": ROWS}, "code"),
        ({"schema": {"primaryKey": ["shop", "sku"]}, "data": ROWS}, ["shop", "sku"]),
        ({"uniqueIdField": {"name": "code"}, "features": [{"attributes": row} for row in ROWS]}, "attributes.code"),
        ({"primaryKey": "shop", "rows": ROWS}, None),
        ({"primaryKey": "absent", "rows": ROWS}, None),
    ],
)
def test_an_id_that_the_reply_names(engine, reply, wanted):
    engine.api.answer = lambda call: reply
    drafted, report = harvest(engine, URL)
    assert drafted.manifest.get("id") == wanted
    expect(report, status="complete", records=6)


@pytest.mark.parametrize("at", [0, 15], ids=["on the first page", "on the second"])
def test_a_declared_charset(engine, at):
    records = numbered(25)
    records[at]["title"] = "café 5 €"

    def answer(call):
        text = json.dumps(records[int(call.query["offset"]) :][:10], ensure_ascii=False)
        return Answer(text.encode("iso-8859-15"), headers={"Content-Type": "application/json; charset=ISO-8859-15"})

    engine.api.answer = answer
    expect(harvest(engine, URL + "?offset=0")[1], status="complete", records=25)
    assert engine.rows()[str(at)]["title"] == "café 5 €"


def test_a_charset_is_not_guessed(engine):
    engine.api.answer = lambda call: Answer('[{"title": "café"}]'.encode("latin-1"))
    with pytest.raises(CallFailed, match="not in UTF-8"):
        draft(engine.backend, URL)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


@pytest.mark.parametrize("count", [1, 25])
@pytest.mark.parametrize("kind", ["application/x-ndjson", "text/plain"])
def test_json_lines_with_paging(engine, kind, count):
    def answer(call):
        return Answer(lines(numbered(count)[int(call.query["offset"]) :][:10]), headers={"Content-Type": kind})

    engine.api.answer = answer
    expect(harvest(engine, URL + "?offset=0")[1], status="complete", records=count)


def test_a_gzip_file_of_json_lines(engine):
    engine.api.answer = lambda call: Answer(gzip.compress(lines(numbered(25))))
    drafted, report = harvest(engine, "https://api.test/exports/books.jsonl.gz")
    assert drafted.manifest["name"] == "books"
    expect(report, status="complete", records=25)
