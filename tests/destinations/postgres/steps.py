"""What the tests of this folder do to a world and its table."""

from contextlib import contextmanager
from unittest.mock import patch

from pagewalk.delivery import loop
from pagewalk.destinations.postgres.connection import Database


def jobs(*ids, name="a", **others):
    return [{"id": n, "name": name, **others} for n in ids]


def held(db):
    return dict(db.query("SELECT _id, name FROM ONLY jobs"))


def is_equal(world, db):
    return held(db) == {key: record["name"] for key, record in world.records().items()}


def deliver(world, data=None):
    report = world.deliver() if data is None else world.run(data)
    assert (report["status"], report["error"]) == ("current", None)
    return report


def resync(world):
    loop.resync(world.backend, world.id)
    return world.deliver()


@contextmanager
def commit_fails(made):
    """The sender hears no answer to its COMMIT."""
    run = Database.run

    def unanswered(database, statement, *values):
        if statement != "COMMIT":
            return run(database, statement, *values)
        if made:
            run(database, statement)
        raise RuntimeError("no answer")

    with patch.object(Database, "run", unanswered):
        yield
