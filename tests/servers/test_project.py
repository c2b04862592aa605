"""The example project, by the example script for cron: from Django REST framework into PostgreSQL."""

import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pagewalk.python_api import Pagewalk
from tests.support import postgres
from tests.support.django_shop import PASSWORD, django_shop
from tests.support.servers import edit_database

pytestmark = pytest.mark.postgres

EXAMPLES = Path(__file__).parents[2] / "examples"
UPSTREAM = {name: name for name in ("customers", "products", "reviews", "orders")} | {"order_lines": "lines"}
FIRST_EDITS = """
update customers set phone = '+49 1' where id % 50 = 0; delete from customers where id in (7, 21);
insert into products values (46, '=1+1', 0.1, 1); update products set price = null where id = 3;
delete from orders where id = 4; delete from lines where "order" = 4 or id = 1;
"""
SECOND_EDITS = """
insert into customers values (7, 'back again', 'x', null); delete from products where id = 46;
insert into orders values (13, 1, '2026-04-01 10:00:00.250000'); insert into lines values (131, 13, 1, 1);
delete from reviews where id > 120; update reviews set text = 'edited' where id = 2;
"""


@pytest.fixture
def database():
    with postgres.running() as server:
        yield server


@pytest.fixture
def nightly(tmp_path, database):
    """nightly() gives the exit code, and the reports by source."""
    for file in ("shop-project.json", "automation/nightly.sh"):
        shutil.copy(EXAMPLES / file, tmp_path)

    def run():
        done = subprocess.run([tmp_path / "nightly.sh"], env={}, capture_output=True, text=True)
        assert bool(done.stdout) == bool(done.returncode)
        return done.returncode, {each["source"]: each for each in json.loads((tmp_path / "reports.json").read_text())}

    with django_shop(tmp_path) as url:
        variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "SHOP_URL": url,
            "WAREHOUSE_URL": database.url,
            "PAGEWALK_HOME": "home",
            "PAGEWALK_SECRET_SHOP": PASSWORD,
            "PAGEWALK_SECRET_WAREHOUSE": postgres.PASSWORD,
        }
        lines = (f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        (tmp_path / "production.env").write_text("".join(lines))
        yield run


def tables(database):
    return {name: database.query(f'SELECT * FROM {name} ORDER BY _id COLLATE "C"') for name in UPSTREAM}


def datasets(folder):
    found = {name: Pagewalk(folder / "home").dataset(name).order("_id") for name in UPSTREAM}
    return {name: [tuple(row.values()) for row in each.to_arrow_table().to_pylist()] for name, each in found.items()}


def ids_upstream(folder):
    with closing(sqlite3.connect(folder / "shop.db")) as shop:
        query = "select cast(id as text) from {} order by 1"
        return {name: [row[0] for row in shop.execute(query.format(table))] for name, table in UPSTREAM.items()}


def test_the_tables_follow_the_api_through_edits_and_an_outage(nightly, database, tmp_path):
    def assert_all_equal():
        found = tables(database)
        assert found == datasets(tmp_path)
        ids = {name: sorted(row[0].rpartition(":")[2] for row in rows) for name, rows in found.items()}
        assert ids == ids_upstream(tmp_path)

    assert len((EXAMPLES / "shop-project.json").read_text().splitlines()) < 40
    code, reports = nightly()
    assert (code, len(reports), (tmp_path / "logins").read_text()) == (0, 5, "login\n")
    assert_all_equal()
    assert database.query("SELECT DISTINCT pg_typeof(placed)::text FROM orders") == [("timestamp with time zone",)]
    before = tables(database)

    edit_database(tmp_path / "shop.db", FIRST_EDITS)
    database.stop()
    code, reports = nightly()
    assert (code, {report["status"] for report in reports.values()}) == (1, {"complete"})
    assert reports["customers"]["destinations"][0]["status"] == "retrying"
    database.start()
    assert tables(database) == before != datasets(tmp_path)

    edit_database(tmp_path / "shop.db", SECOND_EDITS)
    assert nightly()[0] == 0
    assert_all_equal()
    assert database.query("SELECT phone FROM customers WHERE id = 50") == [("+49 1",)]
    kept = b"".join(file.read_bytes() for file in (tmp_path / "home").rglob("*") if file.is_file())
    assert PASSWORD.encode() not in kept and b"pass/word" not in kept
