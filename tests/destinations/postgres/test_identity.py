"""Pagewalk knows its table under any address, sees what has happened to it, and deletes only the rows that it sent."""

import pytest

from pagewalk.dataset import log
from pagewalk.delivery import atomic, loop
from pagewalk.destinations.postgres import memory
from pagewalk.destinations.postgres.sink import PostgresSink
from tests.destinations.postgres.steps import commit_fails, deliver, held, is_equal, jobs, resync

pytestmark = pytest.mark.postgres

BACK_UP = "CREATE TABLE backup AS TABLE jobs"
RESTORE = "DELETE FROM jobs; INSERT INTO jobs TABLE backup"


def point(world, **settings):
    world.source["destinations"][0] |= settings


@pytest.mark.parametrize("spelling", ["url", "table", "schema"])
def test_the_same_table_spelled_another_way_loses_its_removed_rows(world, db, spelling):
    deliver(world, jobs(1, 2, 3))
    spellings = {"url": db.url.replace("127.0.0.1", "localhost"), "table": "jobs", "schema": "public"}
    point(world, **{spelling: spellings[spelling]})
    assert deliver(world, jobs(1, 2))["warnings"] == [] and is_equal(world, db)


def test_what_the_table_holds_is_handed_on_through_addresses_that_fail(world, db):
    deliver(world, jobs(1, 2, 3))
    for n in range(4, 8):
        point(world, url=db.url.replace("/test_", f"/wrong_{n}"))
        assert world.run(jobs(1, n))["status"] == "retrying"
        world.backend.clock.skipped += 31 * 86400  # past keepHistory
    assert world.delivery.bases == [1]
    point(world, url=db.url)
    assert deliver(world, jobs(1))["warnings"] == [] and is_equal(world, db)


def test_each_of_two_tables_is_handed_on_to_its_own_successor(world, db):
    (first,) = world.source["destinations"]
    world.source["destinations"] = [first, first | {"table": "copy"}]
    world.run(jobs(1, 2))
    url = db.url.replace("127.0.0.1", "localhost")
    world.source["destinations"] = [each | {"url": url} for each in reversed(world.source["destinations"])]
    world.run(jobs(1))
    assert db.query("SELECT _id FROM jobs UNION ALL SELECT _id FROM copy") == [("1",), ("1",)]


@pytest.mark.parametrize("where", ["table", "database"])
def test_another_table_loses_no_row_for_what_the_former_one_was_sent(world, db, where):
    point(world, table="former" if where == "table" else "jobs")
    deliver(world, jobs(1, 2))
    db.query(f"CREATE TABLE refs (job text REFERENCES {world.source['destinations'][0]['table']})")
    db.query("INSERT INTO refs VALUES ('2')")
    assert world.run(jobs(1, 5))["rejected"] == 1
    world.harvest(jobs(1, 4))
    if where == "database":
        db.use_new_database(f"{db.database}_other")
    db.query("CREATE TABLE jobs (_id text PRIMARY KEY); INSERT INTO jobs VALUES ('2'), ('5')")
    point(world, url=db.url, table="jobs")
    with commit_fails(made=True):
        world.run(jobs(1))
    deliver(world, jobs(1, 3))
    assert held(db) == {"1": "a", "2": None, "3": "a", "5": None}


def test_a_copy_of_the_table_in_another_database_is_put_right(world, db):
    deliver(world, jobs(1, 2, 3))
    db.use_new_database(f"{db.database}_copy", f"TEMPLATE {db.database}")
    deliver(world, jobs(1, 2))
    point(world, url=db.url)
    deliver(world, jobs(1))
    assert is_equal(world, db)


def test_a_table_of_ours_that_was_forgotten_says_that_it_may_hold_more(world, db):
    for table in ("jobs", "other", "jobs"):
        point(world, table=table)
        warnings = deliver(world, jobs(1))["warnings"]
    assert "has rows from earlier" in warnings[0]


def test_a_refill_spares_the_rows_that_were_removed_before_the_first_delivery(world, db):
    destinations = world.source.pop("destinations")
    world.harvest(jobs(1, 2, 3))
    world.harvest(jobs(2, 3))
    db.query("CREATE TABLE jobs (_id text PRIMARY KEY); INSERT INTO jobs VALUES ('1')")
    world.source["destinations"] = destinations
    deliver(world, world.data)
    db.query(BACK_UP)
    deliver(world, jobs(3))
    db.query(RESTORE)
    deliver(world, world.data)
    assert held(db) == {"1": None, "3": "a"}


def test_a_refill_spares_a_row_that_moved_to_another_source(world, neighbour, db):
    point(world, table="jobs")
    neighbour.source |= {key: world.source[key] for key in ("destinations", "jsonApiSecrets")}
    deliver(world, jobs(1, 2, 3))
    deliver(world, jobs(1, 2))
    deliver(neighbour, jobs(3))
    db.query("DELETE FROM jobs WHERE _id = '1'")
    deliver(world, jobs(1, 2, 4))
    assert held(db) == dict.fromkeys("1234", "a")


def test_a_restore_is_seen_by_a_row_that_changed_before_it_was_removed(world, db):
    deliver(world, jobs(*range(20)))
    db.query(BACK_UP)
    deliver(world, jobs(*range(19)) + jobs(19, name="closing"))
    deliver(world, jobs(*range(19)))
    db.query(RESTORE)
    deliver(world, world.data)
    assert is_equal(world, db)


def test_a_resync_mends_a_restore_that_no_sample_showed(world, db):
    deliver(world, jobs(*range(10, 50)))
    db.query(BACK_UP)
    deliver(world, jobs(*range(10, 30)))
    sampled = [key for key, _ in world.delivery.notes["tables"]["committed"]["replaced"]]
    db.query("DELETE FROM backup WHERE _id = ANY(%s)", [sampled])
    db.query(RESTORE)
    deliver(world, jobs(*range(9, 30)))
    assert not is_equal(world, db)
    resync(world)
    assert is_equal(world, db)


def test_the_log_is_read_outside_the_transaction_and_only_so_far(world, db, monkeypatch):
    deliver(world, jobs(1, 2, 3, 4))
    db.query(BACK_UP)
    for last in (4, 3, 2):
        deliver(world, jobs(*range(1, last)))
    db.query(RESTORE)
    fetch, open_transactions = log.check, []

    def watched(*arguments):
        open_transactions.extend(db.query("SELECT pid FROM pg_locks WHERE relation = 'jobs'::regclass"))
        return fetch(*arguments)

    monkeypatch.setattr(log, "check", watched)
    monkeypatch.setattr(atomic, "MAX_LOOK_BACK", 2)
    assert atomic.MAY_HOLD_MORE in resync(world)["warnings"]
    assert set(held(db)) == {"1", "4"} and not open_transactions


def test_a_log_with_a_missing_file_is_used_as_far_as_it_goes(world, db):
    deliver(world, jobs(1, 2, 3))
    db.query(BACK_UP)
    deliver(world, jobs(1, 2))
    deliver(world, jobs(1))
    world.backend.blobs.delete([world.version(2).log.key])
    db.query(RESTORE)
    assert atomic.MAY_HOLD_MORE in deliver(world, world.data)["warnings"]
    assert set(held(db)) == {"1", "3"}


@pytest.mark.parametrize("damage", ["DROP TABLE jobs", "TRUNCATE jobs"])
def test_a_run_that_changes_nothing_mends_the_table_and_warns_once(world, db, monkeypatch, damage):
    monkeypatch.setattr(memory, "SAMPLE_BYTES", 0)  # as if the ids were too long to be kept
    data = jobs(1, 2, 3, 4)
    deliver(world, data)
    db.query(damage)
    assert "not as Pagewalk left it" in deliver(world, data)["warnings"][0]
    assert len(held(db)) == 4 and deliver(world, data)["warnings"] == []


def test_a_table_that_was_made_again_with_the_same_rows_is_another(world, db):
    deliver(world, jobs(1))
    db.query("""ALTER TABLE jobs RENAME TO old; CREATE TABLE jobs (LIKE old INCLUDING ALL);
        INSERT INTO jobs TABLE old""")
    assert "not as Pagewalk left it" in deliver(world, jobs(1))["warnings"][0]


def test_a_run_that_changes_nothing_owes_a_check_until_one_is_made(world, db):
    deliver(world, jobs(1))
    assert not world.state.deliveries_due()
    world.harvest()
    (key,) = world.state.deliveries_due()
    db.stop()
    try:
        report = world.deliver()
    finally:
        db.start()
    assert (report["status"], report["behind"]) == ("retrying", 0) and "Connection refused" in report["error"]
    world.backend.clock.skipped += loop.FIRST_RETRY
    assert loop.deliver(world.backend, world.id, key).error is None
    assert not world.state.deliveries_due()


def test_the_table_is_locked_against_changes_between_the_check_and_the_writes(world, db, monkeypatch):
    deliver(world, jobs(1))
    begin, locks = PostgresSink.begin, []

    def watched(*arguments):
        locks.extend(db.query("SELECT mode FROM pg_locks WHERE relation = 'jobs'::regclass"))
        begin(*arguments)

    monkeypatch.setattr(PostgresSink, "begin", watched)
    deliver(world, jobs(1, 2))
    assert ("RowExclusiveLock",) in locks


def test_what_a_deferred_trigger_writes_is_not_taken_for_damage(world, db):
    deliver(world, jobs(1))
    db.query("""CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
        AS $$BEGIN UPDATE jobs SET name = upper(name) WHERE _id = NEW._id; RETURN NULL; END$$;
        CREATE CONSTRAINT TRIGGER shout AFTER INSERT ON jobs INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION shout()""")
    deliver(world, jobs(1, 2))
    assert deliver(world, jobs(1, 2, 3))["warnings"] == []


def test_the_rows_of_a_table_that_inherits_are_not_ours(world, db):
    deliver(world, jobs(1, 2))
    db.query("CREATE TABLE old () INHERITS (jobs); INSERT INTO old TABLE jobs; INSERT INTO old VALUES ('3', 3, 'a')")
    deliver(world, jobs(1, 3, name="b"))
    assert is_equal(world, db) and db.query("SELECT name FROM old") == [("a",)] * 3


def test_a_partitioned_table_is_written_through_its_parent(world, db):
    db.query("""CREATE TABLE jobs (_id text PRIMARY KEY) PARTITION BY LIST (_id);
        CREATE TABLE part PARTITION OF jobs DEFAULT""")
    deliver(world, jobs(1, 2))
    deliver(world, jobs(1, 3, name="b"))
    assert db.query("SELECT _id, name FROM part ORDER BY _id") == [("1", "b"), ("3", "b")]
