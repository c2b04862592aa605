"""Searching, filtering and sorting, against a model in plain Python."""

import random
import unicodedata
from collections import Counter
from dataclasses import replace
from datetime import datetime

import pytest

from pagewalk.dataset import files, search, waiting
from pagewalk.service import records
from pagewalk.service import search as searching
from tests.support.engine import Engine, expect, single
from tests.support.routes import Routes

TEXTS = [
    "São Paulo",
    "SÃO JOSÉ",
    "Ωμέγα",
    "Жук",
    "água",
    "Zoo",
    "50%",
    "a_b",
    "it's",
    'say "x"',
    "c:\\d",
    "(a.*)",
    "nul\0",
]
TIMES = ["2025-03-01T10:00:00Z", "2025-03-01T10:00:00.25Z", "1999-12-31T23:59:59Z"]
VALUES = {
    "STRING": TEXTS,
    "TEXT": [f"{one} {other}" for one in TEXTS[:4] for other in TEXTS],
    "INT": [0, -7, 12, 2**31 - 1],
    "LONG": [2**53, 2**53 + 1, -(2**63), 5],
    "FLOAT": [4.7, -0.1, 100.0],
    "DOUBLE": [0.1 + 0.2, 0.3, 1e-05, 1e22, -12.5],
    "BOOL": [True, False],
    "DATE": TIMES,
    "CURRENCY": ["9.50,BRL", "10,USD", "-3"],
    "JSON": [{"a": [1]}, "text", [True]],
}
ODD_NAMES = ["file_row_number", "v", "n", "V", 'a "b"', "it's $1", "Ünï", "hits", "part", "page"]
IDS = ["a:b", "it's", "É", "x" * 3000, str(2**64 + 1), *map(str, range(130))]


def fill(engine, chance):
    """Runs that leave several parts, each with rows that have left it. Gives their reports."""
    shapes = [(kind, many) for kind in VALUES for many in (False, True) if (kind, many) != ("JSON", True)]
    names = [*ODD_NAMES, *(f"c{n}" for n in range(len(shapes) - len(ODD_NAMES)))]
    chance.shuffle(names)
    fields = [
        {"name": name, "path": f"k{n}", "type": kind, "multiValued": many, "facet": chance.random() < 0.25 or n == 2}
        for n, (name, (kind, many)) in enumerate(zip(names, shapes, strict=True))
    ]

    def record(key):
        values = (chance.choices(VALUES[kind], k=chance.randrange(3) if many else 1) for kind, many in shapes)
        cells = {f"k{n}": each if shapes[n][1] else each[0] for n, each in enumerate(values) if chance.random() < 0.8}
        return {"id": key} | cells

    listed, reports, unused = {}, [], chance.sample(IDS, len(IDS))
    engine.api.answer = lambda call: list(listed.values())
    for added in (90, 30, 10):
        for key in [*list(listed)[:1], *list(listed)[-2:]]:
            del listed[key]
        listed |= {key: record(key) for key in [*list(listed)[:2], *(unused.pop() for _ in range(added))]}
        reports.append(engine.run(single(fields=fields), force=True))
        expect(reports[-1], status="complete", records=len(listed))
    assert sum(bool(part.deletes) for part in engine.version().parts) > 1
    return reports


def listed(value):
    return value if isinstance(value, list) else [] if value is None else [value]


def shown(value):
    return str(value).lower()


class Model:
    def __init__(self, pages):
        self.rows = [row for page in pages for row in page["records"]]
        self.columns = {"_id": {"type": "STRING", "facet": False}} | {c["name"]: c for c in pages[0]["columns"]}

    def matching(self, query, unfiltered=None):
        def fits(row):
            texts = [shown(each) for value in row.values() for each in listed(value)]
            filters = (each for each in query.get("filter", {}).items() if each[0] != unfiltered)
            return (
                all(any(word in text for text in texts) for word in query.get("q", "").lower().split())
                and all(set(listed(row[name]) or [None]) & set(values) for name, values in filters)
                and query.get("recordId", row["_id"]) == row["_id"]
            )

        return list(filter(fits, self.rows))

    def records(self, query):
        rows, name = self.matching(query), query.get("sort")
        if not name:
            return rows
        filled = [row for row in rows if listed(row[name])]
        filled.sort(key=lambda row: [self.key(name, v) for v in listed(row[name])], reverse=query["order"] == "desc")
        return filled + [row for row in rows if not listed(row[name])]

    def key(self, name, value):
        match self.columns[name]["type"]:
            case "CURRENCY":
                return float(value.split(",")[0])
            case "DATE":
                return datetime.fromisoformat(value)
            case "STRING" | "TEXT" | "JSON":
                letters = unicodedata.normalize("NFD", value[:20].lower())
                return "".join(each for each in letters if not unicodedata.combining(each)) + value[20:]
        return value

    def check_facets(self, query, page):
        assert list(page["facets"]) == [name for name, column in self.columns.items() if column["facet"]]
        for name, given in page["facets"].items():
            counts = Counter(v for row in self.matching(query, name) for v in set(listed(row[name])) or [None])
            values = sorted(counts.keys() - {None})
            values.sort(key=counts.get, reverse=True)
            wanted = {*values[:20], *query.get("filter", {}).get(name, [])}
            assert Counter((each["value"], each["count"]) for each in given) == {(v, counts[v]): 1 for v in wanted}
            assert [each["count"] for each in given] == sorted((counts[value] for value in wanted), reverse=True)
            assert page["facetSizes"][name] == len(values)

    def some_values(self, chance, name):
        return [chance.choice(listed(row[name]) or [None]) for row in chance.sample(self.rows, 3)]

    def some_word(self, chance):
        text = chance.choice([shown(each) for value in chance.choice(self.rows).values() for each in listed(value)])
        start = chance.randrange(len(text))
        return chance.choice([str.upper, str.lower])(text[start : start + chance.randint(2, 8)])

    def some_query(self, chance):
        names = chance.sample(list(self.columns), chance.randint(1, 2))
        options = [
            {"q": " ".join(self.some_word(chance) for _ in range(chance.randint(1, 2)))},
            {"filter": {name: self.some_values(chance, name) for name in names}},
            {"sort": chance.choice(list(self.columns)), "order": chance.choice(["asc", "desc"])},
        ]
        query = {
            name: value for option in chance.sample(options, chance.randint(1, 3)) for name, value in option.items()
        }
        return query | ({"recordId": chance.choice(IDS)} if chance.random() < 0.15 else {})

    def check(self, routes, query, limit=1000):
        pages, wanted = routes.pages("records", **query, limit=limit), self.records(query)
        assert [row for page in pages for row in page["records"]] == wanted, query
        assert {(page["matched"], page["total"]) for page in pages} == {(len(wanted), len(self.rows))}
        assert len(pages) == max(-(-len(wanted) // limit), 1)
        self.check_facets(query, pages[-1])


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    engine = Engine(tmp_path_factory.mktemp("home"))
    fill(engine, random.Random(0))
    routes = Routes(engine)
    return routes, Model(routes.pages("records"))


@pytest.mark.parametrize(("seed", "where"), [(1, "engine"), (2, "on_aws")])
def test_any_search_of_any_version_answers_as_the_model_does(request, monkeypatch, seed, where):
    engine, chance = request.getfixturevalue(where), random.Random(seed)
    reports, routes = fill(engine, chance), Routes(engine)
    if where == "on_aws":  # a function that has not seen the files reads them by ranges, or fetches them
        monkeypatch.setattr(files, "FETCHED_WHOLE", 0)
        for file in (engine.backend.scratch / "cache").iterdir():
            file.unlink()
        assert routes.get("records", recordId="none")["matched"] == 0
    for as_of, queries in ((None, 9), (reports[1].run, 3)):
        model = Model(routes.pages("records", asOf=as_of))
        for query in [{}, *(model.some_query(chance) for _ in range(queries))]:
            model.check(routes, query | {"asOf": as_of}, limit=70)
        counts = [{"name": n, "filled": sum(bool(listed(row[n])) for row in model.rows)} for n in model.columns]
        answer = {"version": 2 if as_of else 3, "total": len(model.rows), "columns": counts[1:]}
        assert routes.get("columns", asOf=as_of) == answer


def test_every_column_sorts_and_filters(filled):
    (routes, model), chance = filled, random.Random(3)
    for name in model.columns:
        query = {"sort": name, "order": chance.choice(["asc", "desc"])}
        assert routes.all("records", "records", **query, limit=60) == model.records(query), query
        model.check(routes, {"filter": {name: model.some_values(chance, name)}})


def test_words_are_plain_text_in_any_case_and_any_type(filled):
    routes, model = filled
    found = ["%", "a_b", "'", '"x"', "\\", ".*)", "\0", "ΩΜΈ жУК", "4.7", "1E-05", "00.25z", "9007199254740993", "ALS"]
    for q in [*found, "%%", "a_.", "4.69", "paulo,", "'); --"]:
        assert bool(model.records({"q": q})) == (q in found), q
        assert routes.get("records", q=q, limit=200)["records"] == model.records({"q": q}), q


def test_a_record_is_found_by_its_whole_id(filled):
    routes, model = filled
    gone = next(iter(set(IDS) - {row["_id"] for row in model.rows}))
    for row_id in (*IDS[:5], "1", "é", gone):
        model.check(routes, {"recordId": row_id})


@pytest.mark.parametrize(
    ("query", "path", "said"),
    [
        ({"sort": "file_row_numbre"}, "sort", 'no column "file_row_numbre". Did you mean "file_row_number"?'),
        ({"filter": {"zzz": [1]}}, "filter", 'no column "zzz"'),
        ({"filter": "{"}, "filter", "is not valid JSON"),
        ({"filter": "null"}, "filter", "a list of values for each column"),
        ({"filter": {"_id": "1"}}, "filter", "a list of values for each column"),
        ({"filter": {"_id": [["1"]]}}, "filter", "Expected a value of type STRING"),
        ({"filter": {"_id": list(range(201))}}, "filter", "at most 200 values"),
        ({"q": " ".join("abcdefghijk")}, "q", "at most 10 words"),
        ({"q": "a" * 1001}, "q", "at most 1000 characters"),
        ({"sort": "_id", "order": "up"}, "order", "'asc' or 'desc'"),
        ({"sort": "_id", "cursor": "3-10"}, "cursor", "same other parameters"),
        ({"sort": "_id", "cursor": "3-99-0"}, "cursor", "same other parameters"),
        ({"cursor": "3-1-0"}, "cursor", "same other parameters"),
    ],
)
def test_a_refusal_names_the_parameter(filled, query, path, said):
    status, body = filled[0].send("GET", "records", **query)
    assert (status, body["problems"][0]["path"]) == (400, path)
    assert said in body["message"]


def test_a_value_that_the_column_cannot_hold_is_refused_and_never_rounded(filled):
    routes, model = filled
    names = {column["type"]: name for name, column in model.columns.items()}
    for kind, value in (("LONG", 5.5), ("LONG", 2**64), ("INT", True), ("DATE", "soon"), ("DOUBLE", 2**53 + 1)):
        status, body = routes.send("GET", "records", filter={names[kind]: [value]})
        assert status == 400 and f"of type {kind}" in body["message"]


@pytest.fixture
def towns(engine):
    """The rows that the API has, and the routes. There are 25 towns."""
    rows = [{"id": n, "town": f"t{n % 25:02}"} for n in range(60)]
    engine.api.answer = lambda call: rows
    engine.run(single(fields=[{"name": "town", "facet": True}]))
    return rows, Routes(engine)


def test_a_chosen_value_is_listed_though_rare_or_absent(towns):
    page = towns[1].get("records", filter={"town": ["t24", "nowhere", None], "_id": []})
    assert (page["matched"], page["facetSizes"]) == (2, {"town": 25})
    tail = [(each["value"], each["count"]) for each in page["facets"]["town"][19:]]
    assert tail == [("t19", 2), ("t24", 2), ("nowhere", 0), (None, 0)]


def test_a_cursor_stays_on_its_version_and_a_page_ends_at_its_size(engine, towns, monkeypatch):
    (rows, routes), query = towns, {"q": "t1", "sort": "town", "order": "desc"}
    wanted = routes.get("records", **query)["records"]
    monkeypatch.setattr(records, "PAGE_BYTES", 500)
    first = routes.get("records", **query)
    del rows[10:20]
    expect(engine.run(single(fields=[{"name": "town", "facet": True}]), force=True), removed=10)
    second = routes.get("records", **query, cursor=first["next"])
    assert first["records"] + second["records"] == wanted and second["records"]


def test_facet_sizes_that_an_earlier_release_did_not_store_are_counted(engine, towns, monkeypatch):
    engine.backend.table.write(engine.version().model_copy(update={"facet_sizes": {}}).write())
    assert towns[1].get("records")["facetSizes"] == {"town": 25}
    monkeypatch.setattr(searching, "MAX_RECOUNTED", 59)
    assert towns[1].get("records")["facetSizes"] == {}


def test_a_source_with_no_rows_or_no_columns(engine):
    engine.save(single())
    routes = Routes(engine)
    assert routes.get("records", q="a", sort="any")["matched"] == 0
    assert routes.get("columns") == {"version": 0, "total": 0, "columns": []}
    engine.api.answer = lambda call: []
    expect(engine.run(single()), version=1)
    assert routes.get("records", q="a", sort="_id", filter={"_id": ["1"]})["records"] == []
    assert routes.get("columns") == {"version": 1, "total": 0, "columns": []}


def test_the_most_columns_words_and_rows(engine):
    engine.api.answer = lambda call: [{"id": n} | {f"c{k}": f"{n}w{k}" for k in range(999)} for n in range(3)]
    engine.run(single())
    engine.api.answer = lambda call: [{"id": n} for n in range(10_001)]
    engine.run(single(name="long"))
    wide = Routes(engine)
    assert [row["id"] for row in wide.get("records", q=" ".join(f"2W99{k}" for k in range(9)) + " w")["records"]] == [2]
    assert [column["filled"] for column in wide.get("columns")["columns"]] == [3] * 1000
    found = Routes(engine, "long").all("records", "records", sort="id", order="desc", limit=10_000)
    assert [row["id"] for row in found] == list(range(10_000, -1, -1))


def test_too_much_to_fetch_is_refused_at_once_but_a_record_is_still_found(engine, towns, monkeypatch):
    routes = towns[1]
    monkeypatch.setattr(waiting, "MAX_FETCHED", 10)
    assert routes.get("records", q="t01")["matched"] == 3
    monkeypatch.setattr(engine.backend.blobs, "is_at_hand", lambda key: False)
    for route, query in (("records", {"q": "t01"}), ("records", {"sort": "town"}), ("columns", {})):
        status, body = routes.send("GET", route, **query)
        assert status == 413 and "`pagewalk sql`" in body["message"] and "Athena" in body["message"]
    assert [len(routes.get("records", **query)["records"]) for query in ({}, {"recordId": "7"})] == [60, 1]


def test_a_search_that_outlasts_the_request_is_stopped(engine, towns, monkeypatch):
    monkeypatch.setattr(search.Search, "_matching", lambda *_: "(FROM hits, range(1e15::BIGINT) WHERE hash(range) = 8)")
    engine.backend = replace(engine.backend, preview_seconds=0)
    assert Routes(engine).send("GET", "records", q="t") == (413, {"message": waiting.USE_SQL, "problems": []})
