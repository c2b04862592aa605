"""Follows docs/recipes.md: each fragment is read from the page and run, and each remedy is tried on its fault.

The remedies for `crashed` and `error` are not: they need a deployed stack.
"""

import json
import re
import subprocess
from pathlib import Path

import graphql
import pytest

from tests.support.api import Answer, numbered

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "recipes.md").read_text("utf-8")
HOST = "https://api.example.com"
JOBS = numbered(230, first=1)
CURSORS = {None: 0, "x7Q": 100, "k2P": 200}


def sections(text, level):
    return dict(re.findall(rf"^{level} ([^\n]+)\n(.*?)(?=^{level} |\Z)", text, re.M | re.S))


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


def fragment(recipe):
    (block,) = blocks(recipe, "json")
    return json.loads("{" + block + "}")


BASE = json.loads(blocks(PAGE, "json")[0])
FAMILIES = sections(PAGE, "##")
PAGING = sections(FAMILIES["My API pages like this"], "###")
NEEDS = sections(FAMILIES["I want to"], "###")
ADVICE = dict(re.findall(r"^\| `(\w+)` \|(.+)$", FAMILIES["My run is partial or failed"], re.M))


@pytest.fixture
def write():
    """write(api, members) saves the page's manifest with these members, aimed at the API."""

    def save(api, members):
        manifest = BASE | members
        assert manifest["request"]["url"].startswith(HOST + "/")  # nothing else may be called
        path = Path(manifest["name"] + ".json")
        path.write_text(json.dumps(manifest).replace(HOST, api.url))
        return str(path)

    return save


@pytest.fixture
def run(cli, write):
    """run(api, members, *options) gives the report."""

    def report(api, members, *options):
        result = cli("run", write(api, members), "--json", *options)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    return report


def pick(report, *names):
    return tuple(report[name] for name in names)


# My API pages like this


def at(cursor):
    """A page, and the cursor of the next."""
    start = CURSORS[cursor]
    return JOBS[start : start + 100], {place: name for name, place in CURSORS.items()}.get(start + 100)


def by_page(call, first=1):
    start = (int(call.query.get("page", first)) - first) * 100
    return {"count": len(JOBS), "results": JOBS[start : start + 100]}


def by_offset(call):
    return {"total": len(JOBS), "items": JOBS[int(call.query["offset"]) :][: int(call.query["limit"])]}


def by_body_cursor(call):
    jobs, cursor = at(call.query.get("cursor"))
    return {"items": jobs, "meta": {"next": cursor}}


def by_header_cursor(call):
    jobs, cursor = at(call.query.get("cursor"))
    return Answer(jobs, headers={"X-Next-Cursor": cursor} if cursor else {})


def by_last_id(call):
    rest = [job for job in JOBS if job["id"] > int(call.query.get("starting_after", 0))]
    return {"data": rest[:100], "has_more": len(rest) > 100}


def by_next_link(call):
    jobs, cursor = at(call.query.get("from"))
    return {"results": jobs, "next": cursor and f"/jobs?from={cursor}"}


def by_link_header(call):
    jobs, cursor = at(call.query.get("from"))
    return Answer(jobs, headers={"Link": f'</jobs?from={cursor}>; rel="next"'} if cursor else {})


def by_graphql(call):
    def jobs(info, first, after=None):
        nodes, cursor = at(after)
        return {"nodes": nodes, "pageInfo": {"endCursor": cursor or "last", "hasNextPage": bool(cursor)}}

    schema = graphql.build_schema("""
        type Query { jobs(first: Int!, after: String): Jobs }
        type Jobs { nodes: [Job], pageInfo: PageInfo }
        type Job { id: Int, title: String }
        type PageInfo { endCursor: String, hasNextPage: Boolean }
    """)
    sent = call.json
    return graphql.graphql_sync(schema, sent["query"], {"jobs": jobs}, variable_values=sent.get("variables")).formatted


STYLES = {
    "Page numbers": by_page,
    "An offset": by_offset,
    "A cursor in the body": by_body_cursor,
    "A cursor in a header": by_header_cursor,
    "The last record's id": by_last_id,
    "A next link": by_next_link,
    "A Link header": by_link_header,
    "GraphQL": by_graphql,
    "No paging": lambda call: {"jobs": JOBS},
}


@pytest.mark.parametrize("title", PAGING | STYLES)
def test_a_paging_recipe_fetches_all_of_an_api_that_looks_as_it_says(title, serve, run):
    recipe, api = PAGING[title], serve(STYLES[title])
    report = run(api, fragment(recipe))
    assert pick(report, "status", "records", "warnings") == ("complete", 230, [])
    assert len(api.calls) == (1 if title == "No paging" else 3)

    first = STYLES[title](api.calls[0])
    first = first if isinstance(first, Answer) else Answer(first)
    looks = [re.sub(r"\[.*\]", "[…]", json.dumps(first.body))]
    looks += [f"{name}: {value}" for name, value in first.headers.items()]
    looks += [call.target for call in api.calls[1:2] if "next call" in recipe]
    assert [look for look in looks if f"`{look}`" not in recipe] == []


def test_pages_that_count_from_0(serve, run):
    members = fragment(PAGING["Page numbers"])
    members["paging"]["start"] = 0
    assert pick(run(serve(lambda call: by_page(call, first=0)), members), "status", "records") == ("complete", 230)


# My run is partial or failed


def test_every_reason_of_the_verdict_table_has_advice():
    verdicts = sections((DOCS / "runs.md").read_text("utf-8"), "##")["The verdict"]
    cells = re.findall(r"^\| `(?:partial|failed)` \|(.+?)\|", verdicts, re.M)
    assert set(ADVICE) == set(re.findall(r"`(\w+)`", "".join(cells))) != set()


def paged(url="/jobs?page={page}", **paging):
    return {"request": {"url": HOST + url}, "paging": {"mode": "page", **paging}, "records": "results"}


def cursor_in(name):
    return {"paging": {"mode": "cursor", "cursorPath": "meta.next", "cursorParam": name}, "records": "items"}


def capped_search(call):
    found = [job for job in JOBS if call.query.get("country") in (None, ("fr", "pt")[job["id"] % 2])]
    return {"results": found[:200][(int(call.query["page"]) - 1) * 100 :][:100]}


def gone_past_the_end(call):
    return {"results": jobs} if (jobs := by_page(call)["results"]) else Answer({}, 410)


def miscounted(call):
    return by_page(call) | {"count": 300}


def only(reply):
    return lambda call: reply


FIRST_PAGE = {"records": "results", "paging": {"trustEnd": True}}
TWO_CALLS = {"budget": {"maxCallsPerRun": 2}}
SPLIT = paged("/jobs?page={page}&country={item}", resultCap=200) | {"forEach": {"values": ["fr", "pt"]}}
WIDE = [{"id": 1} | {f"key{number}": 1 for number in range(1001)}]

# The reason, what its row names, the API, the manifest at fault, the one that is mended, and the runs that this needs.
REMEDIES = [
    ("budget", "paging.resume", by_page, paged() | TWO_CALLS, paged(resume=True) | TWO_CALLS, 2),
    ("budget", "budget", by_page, paged() | TWO_CALLS, paged() | {"budget": {"maxCallsPerRun": 4}}, 1),
    ("max_pages", "paging.maxPages", by_page, paged(maxPages=2), paged(maxPages=4), 1),
    ("max_pages", "paging.resume", by_page, paged(maxPages=2), paged(maxPages=2, resume=True), 2),
    ("max_records", "paging.maxRecords", by_page, paged(maxRecords=150), paged(maxRecords=300), 1),
    ("more_available", "paging", by_next_link, {"records": "results"}, fragment(PAGING["A next link"]), 1),
    ("more_available", "paging.trustEnd", by_page, {"records": "results"}, FIRST_PAGE, 1),
    ("stalled", "request", by_page, paged("/jobs?p={page}", size=100), paged(size=100), 1),
    ("stalled", "paging.cursorParam", by_body_cursor, cursor_in("after"), cursor_in("cursor"), 1),
    ("result_cap", "forEach", capped_search, paged(resultCap=200), SPLIT, 2),
    ("count_mismatch", "paging.trustEnd", miscounted, paged(totalPath="count"), paged(trustEnd=True), 1),
    ("bad_ids", "id", only([job | {"id": 1} for job in JOBS]), {}, {"id": ["id", "title"]}, 1),
    ("call_failed", "records", only({"jobs": JOBS}), {"records": "results"}, {"records": "jobs"}, 1),
    ("call_failed", "paging.endStatus", gone_past_the_end, paged(), paged(endStatus=[410]), 1),
    ("no_usable_records", "record", only([{"job": job} for job in JOBS]), {}, {"record": "job"}, 1),
    ("too_large", "fields", only(WIDE), {}, {"fields": [{"name": "key1"}]}, 1),
]


@pytest.mark.parametrize("remedy", REMEDIES, ids=lambda remedy: f"{remedy[0]}-{remedy[1]}")
def test_a_change_to_the_manifest_cures_its_reason(remedy, serve, run):
    reason, key, answer, faulty, mended, runs = remedy
    api = serve(answer)
    assert f"`{key}`" in ADVICE[reason]
    assert run(api, faulty)["reason"] == reason
    reports = [run(api, mended) for _ in range(runs)]
    assert reports[-1]["status"] == "complete", reports[-1]["message"]


@pytest.mark.parametrize(
    ("left", "members", "options"),
    [(50, {}, []), (50, {}, ["--force"]), (0, {"sweep": {"allowEmpty": True}}, [])],
)
def test_held_rows_go_with_another_run(left, members, options, serve, run):
    jobs = list(JOBS)
    api = serve(only(jobs))
    run(api, {})
    del jobs[left:]
    assert pick(run(api, {}), "reason", "records") == ("sweep_held", 230)
    assert pick(run(api, members, *options), "status", "records") == ("complete", left)


def test_a_list_that_changed_during_the_walk_needs_only_another_run(serve, run):
    api = serve(lambda call: by_page(call) | ({"count": 231} if len(api.calls) == 1 else {}))
    assert [run(api, paged(totalPath="count"))["reason"] for _ in range(2)] == ["count_mismatch", "end"]


def test_a_cancelled_walk_continues(serve, run):
    def answer(call):
        if len(api.calls) == 2:
            subprocess.run(["pagewalk", "cancel", "jobs"], check=True)
        return by_page(call)

    api = serve(answer)
    first, second = (run(api, paged(resume=True)) for _ in range(2))
    assert (first["reason"], second["reason"], first["fetched"] + second["fetched"]) == ("cancelled", "end", 230)


@pytest.mark.parametrize(("path", "options"), [("name", []), ("title", ["--force"])])
def test_a_lost_field_is_found_again_or_given_up(path, options, serve, run):
    jobs = list(JOBS)
    api, title = serve(only(jobs)), {"fields": [{"name": "title"}]}
    run(api, title)
    jobs[:] = [{"id": job["id"], "name": job["title"]} for job in JOBS]
    assert run(api, title)["reason"] == "field_lost"
    assert run(api, {"fields": [{"name": "title", "path": path}]}, *options)["status"] == "complete"


# I want to


def test_every_need_is_tried_below():
    assert list(NEEDS) == [
        "Fetch only what changed",
        "Make a request for each record of another source",
        "Share a quota",
        "Keep a secret out of git",
    ]


def test_fetch_only_what_changed(serve, run):
    jobs = [{"id": day, "updated_at": f"2020-01-0{day}T12:00:00Z"} for day in range(1, 6)]
    api = serve(lambda call: [job for job in jobs if job["updated_at"] >= call.query["updated_since"]])
    members = fragment(NEEDS["Fetch only what changed"])
    assert run(api, members)["added"] == 5
    jobs[0]["updated_at"] = "2020-01-06T12:00:00Z"
    del jobs[1]
    assert pick(run(api, members), "status", "fetched", "updated", "removed") == ("complete", 2, 1, 0)
    assert api.calls[-1].query == {"updated_since": "2020-01-05T11:55:00Z"}


def test_a_request_for_each_record_once_the_parent_has_run(serve, run):
    jobs = numbered(3, first=1)
    api = serve(lambda call: jobs if call.path == "/jobs" else numbered(2))
    members = fragment(NEEDS["Make a request for each record of another source"])
    assert run(api, members)["reason"] == "no_parent"
    run(api, {})
    assert pick(run(api, members), "status", "calls", "records") == ("complete", 3, 6)
    jobs[1]["title"] = "changed"
    run(api, {})
    assert pick(run(api, members), "calls", "records") == (1, 6)
    assert api.calls[-1].path == "/jobs/2/applicants"


def test_share_a_quota(serve, run, cli):
    api = serve(only(JOBS))
    for name in ("jobs", "other"):
        run(api, fragment(NEEDS["Share a quota"]) | {"name": name})
    assert re.search(r"\b248\b", cli("budget", "jobs").stdout)


def test_a_secret_is_sent_and_stored_but_git_sees_none(serve, run, write):
    recipe, secret = NEEDS["Keep a secret out of git"], "k3y-0f-the-reader"
    api = serve(lambda call: JOBS if call.headers["Authorization"] == f"Bearer {secret}" else Answer({}, 401))
    assert run(api, {})["reason"] == "call_failed"
    write(api, fragment(recipe))
    Path("jobs.secrets.json").write_text(re.search(r"Write `(.+?)`", recipe)[1].replace("…", secret))
    subprocess.run(["sh", "-ec", *blocks(recipe, "sh")], check=True)
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"], text=True)
    assert seen.split() == [".gitignore", "jobs.json"] and secret not in Path("jobs.json").read_text()
    assert run(api, fragment(recipe))["status"] == "complete"
