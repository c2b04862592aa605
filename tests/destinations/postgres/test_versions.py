"""The table follows the dataset, a whole version at a time, whatever goes wrong."""

import pytest

from pagewalk.delivery import atomic, loop
from pagewalk.destinations.postgres import connection
from pagewalk.destinations.postgres.sink import PostgresSink
from pagewalk.service import saving
from pagewalk.sources.loading import read_source
from tests.destinations.postgres.steps import commit_fails, deliver, held, is_equal, jobs, resync
from tests.support.postgres import ADMIN

pytestmark = pytest.mark.postgres


def once_after(monkeypatch, owner, name, action):
    """Does something when that method next returns."""
    original = getattr(owner, name)

    def method(*arguments):
        monkeypatch.setattr(owner, name, original)
        result = original(*arguments)
        action()
        return result

    monkeypatch.setattr(owner, name, method)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(PostgresSink, "batch_size", 2)


def test_rows_are_added_updated_and_removed(world, db):
    deliver(world, jobs(1, 2, 3, 4))
    assert held(db) == dict.fromkeys("1234", "a")
    assert deliver(world, jobs(1, 2, 5) + jobs(3, name="b"))["warnings"] == []
    assert held(db) == {"1": "a", "2": "a", "3": "b", "5": "a"}
    deliver(world, [])
    assert held(db) == {}
    assert deliver(world, jobs(6))["warnings"] == []
    assert db.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("jobs",)]


def test_a_large_load_takes_several_statements_and_is_undone_whole_for_one_bad_row(world, db, monkeypatch):
    monkeypatch.setattr(connection, "COPY_BYTES", 1)
    monkeypatch.setattr(PostgresSink, "batch_size", 500)
    deliver(world, jobs(*range(1200)))
    assert is_equal(world, db)
    db.query("TRUNCATE jobs; ALTER TABLE jobs ADD CHECK (id != 1100)")
    assert resync(world)["rejected"] == 1 and len(held(db)) == 1199


def test_a_reader_sees_no_part_of_a_version(world, db, monkeypatch):
    deliver(world, jobs(1, 2, 3, 4))
    seen = []
    once_after(monkeypatch, PostgresSink, "finish", lambda: seen.append(held(db)))
    deliver(world, jobs(2, 3, 4, 5, 6, name="b"))
    assert seen == [dict.fromkeys("1234", "a")] and is_equal(world, db)


def test_a_lost_connection_leaves_the_last_version_and_is_made_up_for(world, db, monkeypatch):
    deliver(world, jobs(1, 2, 3, 4))
    cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'pagewalk'"
    once_after(monkeypatch, PostgresSink, "send", lambda: db.query(cut))
    assert world.run(jobs(2, 3, 4, 5, 6, name="b"))["status"] == "retrying"
    assert held(db) == dict.fromkeys("1234", "a")
    deliver(world)
    assert is_equal(world, db)


@pytest.mark.parametrize("before", ["nothing", "a version", "a resync"])
def test_a_commit_that_was_never_heard_of_is_safe_to_follow(world, db, before):
    if before != "nothing":
        deliver(world, jobs(1, 2, 3))
    world.harvest(jobs(1, 2, 3, 4))
    if before == "a resync":
        loop.resync(world.backend, world.id)
    with commit_fails(made=True):
        assert world.deliver()["status"] == "retrying"
    assert "4" in held(db)
    assert deliver(world, jobs(1, 2, 3, 5))["warnings"] == []
    assert is_equal(world, db)


def test_a_commit_that_was_not_made_is_not_taken_for_damage(world, db):
    deliver(world, jobs(1, 2))
    with commit_fails(made=False):
        world.run(jobs(2, 3, name="b"))
    assert deliver(world)["warnings"] == [] and is_equal(world, db)


def test_a_sender_that_lost_its_lease_writes_nothing(world, db, monkeypatch):
    deliver(world, jobs(1))
    world.harvest(jobs(1, name="old"))
    connect = connection._connect

    def overtaken(*arguments):
        monkeypatch.setattr(connection, "_connect", connect)
        monkeypatch.setattr(type(world.backend.workers), "alive", lambda *_: False)
        deliver(world, jobs(1, name="new"))
        return connect(*arguments)

    monkeypatch.setattr(connection, "_connect", overtaken)
    world.deliver()
    assert held(db) == {"1": "new"}


def test_a_successor_waits_for_the_sender_before_it(world, db, monkeypatch):
    deliver(world, jobs(1))
    monkeypatch.setattr(connection, "LOCK_SECONDS", 0.1)
    errors = []

    def overtake():
        with monkeypatch.context() as patch:
            patch.setattr(type(world.backend.workers), "alive", lambda *_: False)
            errors.append(world.run(jobs(1, name="new"))["error"])

    once_after(monkeypatch, PostgresSink, "begin", overtake)
    world.run(jobs(1, name="old"))
    assert "keeps the table locked" in errors[0]
    deliver(world)
    assert held(db) == {"1": "new"}


def test_a_database_that_was_down_catches_up(world, db):
    deliver(world, jobs(1, 2, 3))
    db.stop()
    try:
        for ids in [(1, 2, 3, 4), (2, 3, 4, 5), (2, 3, 5)]:
            report = world.run(jobs(*ids))
    finally:
        db.start()
    assert report["behind"] == 3 and "Connection refused" in report["error"]
    assert deliver(world)["warnings"] == [] and is_equal(world, db)


@pytest.mark.parametrize(
    "damage",
    ["DROP TABLE jobs", "TRUNCATE jobs", "DELETE FROM jobs", "ALTER TABLE jobs DROP name", "DROP SCHEMA raw CASCADE"],
)
def test_a_damaged_table_is_filled_again(world, db, damage):
    world.source["destinations"][0]["schema"] = "raw"
    db.query(f"ALTER DATABASE {db.database} SET search_path = raw")
    deliver(world, jobs(*range(20)))
    db.query(damage)
    assert "not as Pagewalk left it" in deliver(world, jobs(*range(21)))["warnings"][0]
    assert is_equal(world, db)


@pytest.mark.parametrize("last", [jobs(3, 4, 5), jobs(2, 3, 4, 5, 6), jobs(2, 3, 4, 5, name="b")])
def test_a_table_that_went_back_to_a_backup_is_put_right(world, db, last):
    deliver(world, jobs(1, 2, 3, 4, 5))
    db.query("INSERT INTO jobs (_id, name) VALUES ('theirs', 'x'); CREATE TABLE backup AS TABLE jobs")
    deliver(world, jobs(2, 3, 4, 5))
    deliver(world, last)
    db.query("DELETE FROM jobs; INSERT INTO jobs TABLE backup")
    deliver(world, last + jobs(7))
    assert db.query("DELETE FROM jobs WHERE _id = 'theirs' RETURNING name") == [("x",)]
    assert is_equal(world, db)


def test_what_users_add_survives_changes_and_resyncs(world, db):
    deliver(world, jobs(1, 2, 3, 4))
    db.query("""
        ALTER TABLE jobs ADD note text NOT NULL DEFAULT 'none', ADD serial int GENERATED ALWAYS AS IDENTITY;
        CREATE INDEX ON jobs (note); CREATE VIEW everything AS TABLE jobs;
        UPDATE jobs SET note = 'mine' WHERE _id = '1'; INSERT INTO jobs (_id, name) VALUES ('theirs', 'x')""")
    deliver(world, jobs(1, 2, 3, name="b"))
    db.query("INSERT INTO jobs (_id, name) VALUES ('4', 'theirs now')")
    assert deliver(world, jobs(1, 2, 3, 5, name="c"))["warnings"] == []
    before = db.query("SELECT _id, xmin::text FROM jobs ORDER BY _id")
    assert resync(world)["status"] == "current"
    assert db.query("SELECT _id, xmin::text FROM jobs ORDER BY _id") == before
    assert db.query("SELECT _id, name, note FROM everything WHERE _id NOT IN ('2', '3') ORDER BY _id") == [
        ("1", "c", "mine"),
        ("4", "theirs now", "none"),
        ("5", "c", "none"),
        ("theirs", "x", "none"),
    ]
    assert db.query("SELECT max(serial) FROM jobs") == [(7,)]


def test_a_resync_mends_a_row_that_was_edited(world, db):
    deliver(world, jobs(*range(20)))
    db.query("UPDATE jobs SET name = 'edited' WHERE _id = '19'; DELETE FROM jobs WHERE _id = '18'")
    resync(world)
    assert is_equal(world, db)


def test_two_sources_share_a_table(world, neighbour, db):
    world.source["destinations"][0]["table"] = "jobs"
    neighbour.source |= {key: world.source[key] for key in ("destinations", "jsonApiSecrets")}
    deliver(world, jobs(1, 2, 3))
    assert "'jobs' delivers to the same place" in deliver(neighbour, [{"id": 9, "name": "n", "size": 2}])["warnings"][0]
    deliver(world, [job | {"size": 1} for job in jobs(1, 2)])
    resync(world), resync(neighbour)
    assert db.query("SELECT * FROM jobs ORDER BY _id") == [("1", 1, "a", 1), ("2", 2, "a", 1), ("9", 9, "n", 2)]


def test_sources_whose_names_are_spelled_alike_do_not_share_by_accident(world, neighbour, db):
    neighbour.source |= world.source | {"name": "Jobs"}
    deliver(world, jobs(1))
    assert "was made for the source 'jobs'" in neighbour.run(jobs(1, name="b"))["error"]
    assert held(db) == {"1": "a"}


def test_a_renamed_source_fills_the_table_of_its_new_name(world, db):

    deliver(world, jobs(1, 2))
    renamed = world.source | {"name": "Open Jobs", "jsonApiManifest": world.manifest}
    saving.update(world.backend, world.id, read_source(renamed))
    deliver(world)
    assert db.query("SELECT count(*) FROM open_jobs JOIN jobs USING (_id, name)") == [(2,)]


def test_a_row_that_a_constraint_rejects_is_named_and_passed_over(world, db):
    deliver(world, jobs(1, 2, 3))
    db.query("ALTER TABLE jobs ADD CONSTRAINT polite CHECK (name != 'rude')")
    report = world.run(jobs(1, 2, 4) + jobs(3, 5, name="rude"))
    assert (report["status"], report["rejected"]) == ("current", 2) and '"polite"' in report["error"]
    assert held(db) == dict.fromkeys("1234", "a")
    assert world.run(jobs(1, 2, 4) + jobs(3, 5, name="kind"))["rejected"] == 0
    assert is_equal(world, db)


def test_a_row_takes_over_a_unique_value_from_the_one_that_it_replaces(world, db):
    deliver(world, jobs(1) + jobs(2, name="b") + jobs(3, name="c"))
    db.query("CREATE UNIQUE INDEX ON jobs (name)")
    deliver(world, jobs(4) + jobs(2, name="b") + jobs(3, name="c") + jobs(5, name="d") + jobs(6, name="e"))
    assert is_equal(world, db)


def test_a_table_that_takes_no_row_fails_the_delivery(world, db):
    db.query("CREATE TABLE jobs (_id text PRIMARY KEY, owner text NOT NULL)")
    report = world.run(jobs(1, 2, 3))
    assert (report["status"], report["rejected"]) == ("retrying", 0) and '"owner"' in report["error"]


def test_a_version_with_too_many_bad_rows_fails_until_a_later_one_mends_it(world, db, monkeypatch):
    monkeypatch.setattr(atomic, "MAX_REJECTED", 2)
    deliver(world, jobs(1))
    db.query("ALTER TABLE jobs ADD CHECK (name != 'rude')")
    assert "refuses more than 2 rows" in world.run(jobs(1, 2) + jobs(3, 4, 5, name="rude"))["error"]
    assert held(db) == {"1": "a"}
    deliver(world, jobs(1, 2, 3, 4, 5))
    assert is_equal(world, db)


def test_a_deferred_constraint_judges_the_whole_version(world, db):
    deliver(world, [{"id": n, "name": str(n)} for n in range(5)])
    db.query("ALTER TABLE jobs ADD UNIQUE (name) DEFERRABLE INITIALLY DEFERRED")
    deliver(world, [{"id": n, "name": str(n + 1)} for n in range(5)])
    assert "duplicate key" in world.run(jobs(*range(5)))["error"]


def test_a_user_with_only_the_rights_to_rows_can_deliver(world, db):
    db.add_user(user := f"writer_{db.database}")
    db.query(f"""
        REVOKE ALL ON DATABASE {db.database} FROM PUBLIC; GRANT CONNECT ON DATABASE {db.database} TO {user};
        CREATE TABLE jobs (_id text PRIMARY KEY, id integer, name varchar(9));
        GRANT SELECT, INSERT, UPDATE, DELETE ON jobs TO {user};
        ALTER TABLE jobs ENABLE ROW LEVEL SECURITY; CREATE POLICY open ON jobs USING (true)""")
    world.source["destinations"][0]["url"] = db.url.replace("loader", user)
    deliver(world, jobs(1, 2, 3))
    assert world.run(jobs(2, 3, name="b") + jobs(4, name="much too long"))["rejected"] == 1
    assert held(db) == {"2": "b", "3": "b"}
    error = world.run([job | {"size": 1} for job in jobs(2, 3, 4)])["error"]
    db.query(error.partition("Have its owner run: ")[2])
    deliver(world)
    assert db.query("SELECT sum(size) FROM jobs") == [(3,)]


def test_a_column_that_the_owner_adds_on_request_is_used_in_pagewalks_table_too(world, db):
    deliver(world, jobs(1))
    db.add_user(user := f"writer_{db.database}")
    db.query(f"GRANT SELECT, INSERT, UPDATE, DELETE ON jobs TO {user}")
    world.source["destinations"][0]["url"] = db.url.replace("loader", user)
    db.query(world.run([{"id": 1, "size": 2}])["error"].partition("Have its owner run: ")[2])
    deliver(world)
    assert db.query("SELECT size FROM jobs") == [(2,)]


def test_a_schema_is_made_only_if_it_is_missing(world, db):
    db.add_user(user := f"maker_{db.database}")
    world.source["destinations"][0] |= {"url": db.url.replace("loader", user), "table": "raw.jobs"}
    assert "permission denied for database" in world.run(jobs(1))["error"]
    db.query(f"CREATE SCHEMA raw AUTHORIZATION {user}", user=ADMIN)
    deliver(world)


def test_a_server_that_stops_answering_is_given_up_at_the_deadline(world, db):
    deliver(world, jobs(1))
    world.harvest(jobs(1, 2))
    with db.connect() as other:
        other.execute("BEGIN; LOCK jobs")
        key = next(iter(world.state.deliveries))
        delivery = loop.deliver(world.backend, world.id, key, deadline=world.backend.clock.now() + 4)
    assert "did not answer within" in delivery.error
