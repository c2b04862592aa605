"""A row that the table refuses is tried again, and a table that refuses every write is never reported as current."""

import pytest

from pagewalk.delivery import atomic
from tests.destinations.postgres.steps import deliver, held, is_equal, jobs, resync

pytestmark = pytest.mark.postgres

CHANGES = {"INSERT": jobs(1, 2, 3, 4), "UPDATE": jobs(1, 2) + jobs(3, name="b"), "DELETE": jobs(1, 2)}


def add_trigger(db, when, body):
    db.query(f"""CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; END$$;
        CREATE TRIGGER act {when} ON jobs FOR EACH ROW EXECUTE FUNCTION act()""")


@pytest.mark.parametrize("kind", CHANGES)
@pytest.mark.parametrize(("when", "body"), [("AFTER", "RAISE 'closed'"), ("BEFORE", "RETURN NULL")])
def test_a_table_that_takes_no_write_of_a_kind_fails_the_delivery(world, db, kind, when, body):
    deliver(world, jobs(1, 2, 3))
    add_trigger(db, f"{when} {kind}", body)
    report = world.run(CHANGES[kind])
    assert (report["status"], report["rejected"]) == ("retrying", 0)
    db.query("DROP TRIGGER act ON jobs")
    deliver(world)
    assert is_equal(world, db)


@pytest.mark.parametrize("kind", CHANGES)
def test_the_only_change_of_a_version_can_be_rejected_and_its_witness_leaves_no_trace(world, db, kind):
    deliver(world, jobs(1, 2, 3))
    db.query("CREATE UNIQUE INDEX ON jobs (id)")
    add_trigger(db, f"AFTER {kind}", "IF coalesce(NEW.id, OLD.id) > 2 THEN RAISE 'not this'; END IF; RETURN NULL")
    before = db.query("SELECT _id, xmin::text FROM jobs ORDER BY _id")
    report = world.run(CHANGES[kind])
    assert (report["status"], report["rejected"]) == ("current", 1)
    assert db.query("SELECT _id, xmin::text FROM jobs ORDER BY _id") == before


def test_a_new_column_that_must_have_a_value_fails_the_delivery(world, db):
    deliver(world, jobs(1, 2))
    db.query("ALTER TABLE jobs ADD owner text NOT NULL DEFAULT 'x'; ALTER TABLE jobs ALTER owner DROP DEFAULT")
    assert world.run(jobs(1, 2, 3, name="b"))["status"] == "retrying"
    assert held(db) == {"1": "a", "2": "a"}


def test_a_first_load_that_a_trigger_swallows_is_not_current(world, db):
    db.query("CREATE TABLE jobs (_id text PRIMARY KEY)")
    add_trigger(db, "BEFORE INSERT", "RETURN NULL")
    assert "passed over the INSERT" in world.run(jobs(1, 2))["error"]


@pytest.mark.parametrize("kind", ["UPDATE", "DELETE"])
def test_a_write_that_row_level_security_passes_over_is_not_current(world, db, kind):
    deliver(world, jobs(1, 2, 3))
    db.query("""ALTER TABLE jobs ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY reading ON jobs FOR SELECT USING (true)""")
    report = world.run(CHANGES[kind])
    assert report["status"] == "retrying" and f"passed over the {kind}" in report["error"]


def test_a_parent_is_deleted_by_the_first_run_after_its_children_are(world, db):
    deliver(world, jobs(1, 2, 3, v=1))
    db.query("CREATE TABLE notes (job text REFERENCES jobs); INSERT INTO notes SELECT _id FROM jobs")
    assert world.run(jobs(1, v=1))["rejected"] == 2
    assert world.run(jobs(1, v="which sends every row"))["rejected"] == resync(world)["rejected"] == 2
    db.query("DELETE FROM notes")
    deliver(world, world.data)
    assert is_equal(world, db)


def test_a_rejected_row_is_sent_as_the_latest_version_has_it(world, db):
    deliver(world, jobs(1))
    db.query("ALTER TABLE jobs ADD CONSTRAINT polite CHECK (name != 'rude')")
    assert world.run(jobs(1) + jobs(2, 3, 4, name="rude"))["rejected"] == 3
    world.harvest(jobs(1, 2) + jobs(3, 4, name="rude"))
    db.query("ALTER TABLE jobs DROP CONSTRAINT polite")
    deliver(world, jobs(1, 2) + jobs(3, name="rude"))
    assert is_equal(world, db)


@pytest.mark.parametrize("step", [1, -1])
def test_rows_take_over_each_others_unique_values_in_whatever_order(world, db, step):
    deliver(world, [{"id": n, "name": str(n)} for n in range(9)])
    db.query("CREATE UNIQUE INDEX ON jobs (name)")
    deliver(world, [{"id": n, "name": str(n + step)} for n in range(9)])
    assert is_equal(world, db)


def test_the_ids_that_are_kept_to_be_tried_again_are_bounded(world, db, monkeypatch):
    monkeypatch.setattr(atomic, "MAX_REJECTED_BYTES", 10)
    deliver(world, jobs("ok"))
    db.query("ALTER TABLE jobs ADD CHECK (name != 'rude')")
    assert world.run(jobs("ok") + jobs("the first", name="rude"))["status"] == "current"
    assert world.run(world.data + jobs("another", name="rude"))["status"] == "retrying"
    assert world.delivery.unsent == ["the first"]


def test_an_id_that_the_encoding_cannot_hold_is_no_error_once_it_is_removed(world, db):
    db.use_new_database(f"{db.database}_latin", "ENCODING LATIN1 TEMPLATE template0")
    world.source["destinations"][0]["url"] = db.url
    assert world.run(jobs("a", "日"))["rejected"] == 1
    deliver(world, jobs("a"))
