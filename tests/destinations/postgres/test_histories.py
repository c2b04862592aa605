"""Seeded histories of changes, failed commits, new addresses, restores and constraints."""

from random import Random

import pytest

from pagewalk.destinations.postgres.sink import PostgresSink
from tests.destinations.postgres.steps import commit_fails, deliver, resync

pytestmark = pytest.mark.postgres

VALUES = {"a": [1, 2, None], "b": [1, 2.5, "x"], "note": ["api", 'q"\\', None]}
MARKS = """SELECT substring(col_description(attrelid, attnum) FROM 'from "(.*)"'), attname FROM pg_attribute
    WHERE attrelid = 'jobs'::regclass AND attnum > 1 AND col_description(attrelid, attnum) IS NOT NULL"""


class History:
    def __init__(self, world, db, seed):
        self.world, self.db, self.random = world, db, Random(seed)
        self.rows, self.fields = {n: {"a": n} for n in range(12)}, {"a"}
        deliver(world, self.data())
        db.query("INSERT INTO jobs (_id) VALUES ('theirs'); ALTER TABLE jobs ADD note text DEFAULT 'mine'")
        db.query("CREATE TABLE backup AS TABLE jobs; CREATE TABLE refs (job text REFERENCES jobs)")

    def data(self):
        return [{"id": n} | {name: row.get(name) for name in sorted(self.fields)} for n, row in self.rows.items()]

    def change(self):
        if self.random.random() < 0.4:
            self.fields ^= {self.random.choice(list(VALUES))}
        for n in self.random.sample(range(20), self.random.choice([0, 1, 8])):
            if not (self.random.random() < 0.5 and self.rows.pop(n, None)):
                self.rows[n] = {name: self.random.choice(values) for name, values in VALUES.items()}
        self.world.manifest["exclude"] = sorted(VALUES.keys() - self.fields)
        self.world.harvest(self.data())

    def lose_a_commit(self):
        self.change()
        with commit_fails(made=self.random.random() < 0.5):
            self.world.deliver()

    def move(self):
        host = self.random.choice(["127.0.0.1", "localhost"])
        self.world.source["destinations"][0] |= {"url": self.db.url.replace("127.0.0.1", host), "schema": "public"}

    def hold_rows(self):
        self.db.query("INSERT INTO refs SELECT _id FROM jobs")
        self.change()
        self.world.deliver()
        self.db.query("DELETE FROM refs")

    def restore(self):
        self.db.query("DELETE FROM jobs; INSERT INTO jobs TABLE backup")
        resync(self.world)

    def check(self):
        deliver(self.world, self.world.data)
        rows = {row["_id"]: row for (row,) in self.db.query("SELECT to_jsonb(jobs) FROM jobs")}
        assert {row["note"] for row in rows.values()} == {"mine"}
        assert set(rows.pop("theirs").values()) <= {"theirs", "mine", None}
        homes, records = dict(self.db.query(MARKS)), self.world.records()
        assert rows.keys() == records.keys()
        for key, record in records.items():
            for name in homes.keys() | record.keys():
                found, wanted = rows[key].get(homes.get(name)), record.get(name)
                assert found in (wanted, str(wanted)), (key, name)


@pytest.mark.parametrize("seed", range(8))
def test_the_table_equals_the_dataset_and_keeps_what_is_the_users(world, db, monkeypatch, seed):
    monkeypatch.setattr(PostgresSink, "batch_size", 3 + seed)
    history = History(world, db, seed)
    events = [history.change, history.lose_a_commit, history.move, history.hold_rows, history.restore]
    for _ in range(5):
        for event in history.random.choices(events, k=2):
            event()
        history.change()
        history.check()
