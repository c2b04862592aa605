from urllib.request import urlopen

import pytest

from tests.support.api import Answer
from tests.support.servers import books, books_database, datasette, edit_database

COUNTS = ("status", "calls", "added", "updated", "unchanged", "removed", "records")


def counts(report):
    return tuple(report[key] for key in COUNTS)


def test_a_second_run_reports_exactly_what_changed(pagewalk, tmp_path):
    database = books_database(tmp_path, 10_000)
    with datasette(database) as url:
        manifest = {
            "request": {"url": url + "/shop/books.json?_shape=objects&_size={size}&_next={cursor}"},
            "paging": {"mode": "cursor", "size": 1000, "cursorPath": "next", "totalPath": "filtered_table_rows_count"},
            "records": "rows",
            "id": "id",
        }
        assert counts(pagewalk.run(manifest)) == ("complete", 10, 10_000, 0, 0, 0, 10_000)
        assert pagewalk.books() == books(10_000)
        edit_database(
            database,
            """
            update books set price = 99.25 where id in (1, 1000);
            update books set title = null where id = 1001;
            update books set genre = genre where id = 2;
            insert into books values (10001, 'Late', 'crime', 3.5), (0, 'Early', 'poetry', 4.5);
            delete from books where id in (7, 2000, 2001, 10000);
            """,
        )
        assert counts(pagewalk.run(manifest)) == ("complete", 12, 2, 3, 9993, 4, 9998)

    changes = {int(change["_id"]): change for change in pagewalk.lines("changes")}
    assert {number: change["op"] for number, change in changes.items()} == {
        **dict.fromkeys((0, 10_001), "added"),
        **dict.fromkeys((1, 1000, 1001), "updated"),
        **dict.fromkeys((7, 2000, 2001, 10_000), "removed"),
    }
    assert (changes[1000]["record"]["price"], changes[1001]["record"].get("title")) == (99.25, None)
    assert [book["id"] for book in pagewalk.books()] == sorted(set(range(10_002)) - {7, 2000, 2001, 10_000})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    with datasette(books_database(tmp_path_factory.mktemp("shop"), 950)) as url:
        yield url + "/shop/books.json"


@pytest.mark.parametrize(
    ("shape", "records", "next_path"), [("objects", "rows", "next_url"), ("array", "$", None)], ids=["body", "header"]
)
def test_next_links_that_echo_the_key(pagewalk, table, shape, records, next_path):
    manifest = {
        "request": {"url": table, "params": {"_shape": shape, "_size": 200, "_sort": "title"}},
        "auth": {"type": "apiKey", "in": "query", "name": "_key", "value": "{secret:key}"},
        "paging": {"mode": "link", "nextPath": next_path},
        "records": records,
        "id": "id",
    }
    report = pagewalk.run(manifest, {"key": "open/sesame 42"})
    assert (counts(report), report["warnings"]) == (("complete", 5, 950, 0, 0, 0, 950), [])
    assert pagewalk.books() == books(950)
    assert "sesame" not in pagewalk.printed


def test_a_walk_resumes_from_a_saved_link_that_holds_no_key(pagewalk, table):
    manifest = {
        "request": {"url": table + "?_shape=array&_size=200&_key={secret:key}"},
        "paging": {"mode": "link", "maxPages": 3, "resume": True},
        "id": "id",
    }
    assert counts(pagewalk.run(manifest, {"key": "open/sesame 42"})) == ("partial", 3, 600, 0, 0, 0, 600)
    files = [file for file in (pagewalk.folder / "home").rglob("*") if file.is_file()]
    assert [file.parent.name for file in files if b"sesame" in file.read_bytes()] == ["secrets"]
    assert counts(pagewalk.run(manifest, {"key": "open/sesame 42"})) == ("complete", 2, 350, 0, 0, 0, 950)


BY_OFFSET = {
    "request": {"params": {"sql": "select * from books order by id limit 50 offset {offset}", "_shape": "array"}},
    "paging": {"mode": "offset", "size": 50},
}
DEAREST_FIRST = {
    "request": {"params": {"_sort_desc": "price", "_size": 50, "_shape": "objects", "_next": "{cursor}"}},
    "paging": {"mode": "cursor", "cursorPath": "next"},
    "records": "rows",
}


@pytest.mark.parametrize(
    ("path", "manifest", "write", "deleted"),
    [
        ("/shop.json", BY_OFFSET, "delete from books where id = 7", {7}),
        ("/shop.json", BY_OFFSET, "delete from books where id = 7; insert into books (id) values (999)", {7}),
        ("/shop/books.json", DEAREST_FIRST, "update books set price = 500 where id = 90", set()),
    ],
    ids=["a deletion", "a deletion and an insertion", "an edit that sorts first"],
)
def test_a_write_between_two_pages_removes_no_live_row(pagewalk, serve, tmp_path, path, manifest, write, deleted):
    database, writes = books_database(tmp_path, 280), []

    def pass_on(call):
        if len(relay.calls) == 3 and writes:
            edit_database(database, writes.pop())
        with urlopen(url + call.target) as reply:
            return Answer(reply.read())

    with datasette(database) as url:
        relay = serve(pass_on)
        manifest = {**manifest, "request": {"url": relay.url + path, **manifest["request"]}, "id": "id"}
        assert pagewalk.run(manifest)["records"] == 280
        relay.calls.clear()
        writes.append(write)
        assert (pagewalk.run(manifest)["removed"], writes) == (0, [])
        report = pagewalk.run(manifest)
    assert (report["status"], report["held"]) == ("complete", 0)
    assert {book["id"] for book in pagewalk.books()} - {999} == set(range(1, 281)) - deleted
