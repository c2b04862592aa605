"""Types, names and values, and columns that come, go and change."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from pagewalk.destinations.postgres import connection, names
from pagewalk.destinations.postgres.sink import PostgresSink
from pagewalk.sources import state
from tests.destinations.postgres.steps import commit_fails, deliver, jobs, resync
from tests.support.api import Answer

pytestmark = pytest.mark.postgres


def types(db, table="jobs"):
    query = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attname NOT IN ('_id', 'id')"""
    return dict(db.query(query, [table]))


def column(db, name):
    return [value for (value,) in db.query(f"SELECT {name} FROM jobs ORDER BY _id")]


TRICKY = [
    'a"b',
    "c\\d",
    "{e,f}",
    "NULL",
    " ",
    "\\N",
    "\n\\.\n",
    "tab\tand\r\nline",
    "'); DROP TABLE jobs; --",
    "%s $1 😀",
]
TYPED = [  # declared, sent, the table's type, what it gives back
    ({"type": "STRING"}, "".join(TRICKY), "text", "".join(TRICKY)),
    ({"type": "INT"}, -(2**31), "integer", -(2**31)),
    ({"type": "LONG"}, 2**63 - 1, "bigint", 2**63 - 1),
    ({"type": "FLOAT"}, 4.7, "real", 4.7),
    ({"type": "DOUBLE"}, 5e-324, "double precision", 5e-324),
    ({"type": "DOUBLE"}, 0.1 + 0.2, "double precision", 0.1 + 0.2),
    ({"type": "BOOL"}, False, "boolean", False),
    ({"type": "CURRENCY"}, "19.90,BRL", "text", "19.90,BRL"),
    ({"type": "DATE"}, "0001-01-01T00:00:00Z", "timestamp with time zone", datetime(1, 1, 1, tzinfo=UTC)),
    ({"type": "DATE"}, "9999-12-31T23:59:59.999999Z", "timestamp with time zone", datetime.max.replace(tzinfo=UTC)),
    ({"type": "JSON"}, {"a": [1, None, *TRICKY]}, "jsonb", {"a": [1, None, *TRICKY]}),
    ({"type": "JSON"}, "just text", "jsonb", "just text"),
    ({"multiValued": True}, TRICKY, "text[]", TRICKY),
    ({"type": "LONG", "multiValued": True}, [1, 2**62], "bigint[]", [1, 2**62]),
    ({"type": "BOOL", "multiValued": True}, [True, False], "boolean[]", [True, False]),
    (
        {"type": "DATE", "multiValued": True},
        ["2024-01-01T03:00:00+03:00"],
        "timestamp with time zone[]",
        [datetime(2024, 1, 1, tzinfo=UTC)],
    ),
]


def test_every_type_arrives_exactly_when_loaded_updated_and_added(world, db, monkeypatch):
    monkeypatch.setattr(connection, "COPY_BYTES", 1)
    world.manifest["fields"] = [{"name": f"c{at}", **each[0]} for at, each in enumerate(TYPED)]
    full = {f"c{at}": each[1] for at, each in enumerate(TYPED)}
    expected, nothing = tuple(each[3] for each in TYPED), (None,) * len(TYPED)
    with monkeypatch.context() as patch:
        patch.delattr(PostgresSink, "send")
        deliver(world, [{"id": 1, **full}, {"id": 2}])
    assert list(types(db).values()) == [each[2] for each in TYPED]
    assert db.query("SELECT * FROM jobs ORDER BY _id") == [("1", *expected), ("2", *nothing)]
    assert deliver(world, [{"id": 1}, {"id": 2, **full}])["warnings"] == []
    assert db.query("SELECT * FROM jobs ORDER BY _id") == [("1", *nothing), ("2", *expected)]
    deliver(world, [{"id": 1}, {"id": 2, **full}, {"id": 3, **full}])
    assert db.query("SELECT * FROM jobs WHERE _id = '3'") == [("3", *expected)]


def test_a_long_id_is_the_same_row_however_it_was_sent(world, db):
    for value in range(2):
        deliver(world, [{"id": key, "v": value} for key in [*range(600), "a" * 3000]])
    assert column(db, "v") == [1] * 601


def test_numbers_that_no_double_holds_keep_their_digits(world, db):
    world.manifest |= {
        "fields": [{"name": "doc", "type": "JSON"}, {"name": "nan", "type": "DOUBLE"}],
        "keepOthers": True,
    }
    digits = "0.12345678901234567890123"
    deliver(world, Answer(f'[{{"id": 1, "n": {digits}, "doc": {{"n": {digits}}}, "nan": "NaN"}}]'.encode()))
    assert db.query("SELECT n, (doc -> 'n')::numeric, nan FROM jobs") == [(digits, Decimal(digits), None)]


def test_a_nul_is_replaced_and_never_merges_two_ids(world, db):
    world.manifest["fields"] = [
        {"name": "text"},
        {"name": "doc", "type": "JSON"},
        {"name": "list", "multiValued": True},
    ]
    noise = "".join(map(chr, range(0x4E00, 0x5E00)))
    ids = ["ab", "a\0b", "a\0\0b", "a\ufffdb", noise + "1", noise + "2"]
    record = {"text": "x\0", "doc": {"k\0": "\\\0", "spelled": "\\u0000"}, "list": ["\0"]}
    assert "U+FFFD in 'text', 'doc', 'list'" in deliver(world, [{"id": key, **record} for key in ids])["warnings"][0]
    stored = ("x\ufffd", {"k\ufffd": "\\\ufffd", "spelled": "\\u0000"}, ["\ufffd"])
    assert db.query("SELECT text, doc, list FROM jobs") == [stored] * 6
    deliver(world, [{"id": key, **record} for key in ids[::2]])
    assert len(column(db, "_id")) == 3 and "ab" in column(db, "_id")


def test_awkward_names_each_get_a_column(world, db):
    world.source["destinations"][0]["table"] = 'My %s Schema.we"ird $1'
    long = "very_" * 20
    awkward = ["a-b", "a_b", "A B", "xmin", "order", '%s"; --', "", "?", f"{long}1", f"{long}2", "preço", "createdAt"]
    for value in range(2):
        deliver(world, [{"id": 1} | {name: f"{name}{value}" for name in awkward}])
    table = '"My %s Schema"."we""ird $1"'
    assert sorted(db.query(f"SELECT * FROM {table}")[0][2:]) == sorted(f"{name}1" for name in awkward)
    found = db.query(f'SELECT a_b, a_b_2, xmin_2, "order", preço, created_at FROM {table}')
    assert found == [("a_b1", "a-b1", "xmin1", "order1", "preço1", "createdAt1")]


def test_a_column_keeps_its_name_when_another_wants_it(world, db):
    deliver(world, [{"id": 1, "a": {"b": "dotted"}}])
    for _ in range(2):
        deliver(world, [{"id": 1, "a_b": f"plain{_}", "a": {"b": "dotted"}}])
        assert db.query("SELECT a_b, a_b_2 FROM jobs") == [("dotted", f"plain{_}")]
        db.query("DROP TABLE jobs")


def test_a_new_column_does_not_take_the_users(world, db):
    deliver(world, [{"id": 1}])
    db.query("ALTER TABLE jobs ADD note text; UPDATE jobs SET note = 'mine'")
    assert "written to note_2" in deliver(world, [{"id": 1, "note": "theirs"}])["warnings"][0]
    deliver(world, [{"id": 1, "note": "again"}])
    assert db.query("SELECT note, note_2 FROM jobs") == [("mine", "again")]


def test_a_column_may_be_renamed_or_described(world, db):
    deliver(world, [{"id": 1, "a": 1, "b": 1}])
    db.query("ALTER TABLE jobs RENAME a TO first; COMMENT ON COLUMN jobs.b IS 'The second'")
    deliver(world, [{"id": 1, "a": 2, "b": 2}])
    assert db.query("SELECT * FROM jobs") == [("1", 1, 2, 2)] and list(types(db)) == ["first", "b"]


@pytest.mark.parametrize("freed", ["RENAME note TO raw", "DROP note"])
@pytest.mark.parametrize("excluded", [[], ["note"]])
def test_the_users_column_under_a_name_that_was_ours_is_left_alone(world, db, freed, excluded):
    deliver(world, jobs(1, 2, note="api"))
    db.query(f"ALTER TABLE jobs {freed}; ALTER TABLE jobs ADD note text; UPDATE jobs SET note = 'mine'")
    world.manifest["exclude"] = excluded
    deliver(world, jobs(1, 2, name="b", note="new"))
    assert column(db, "note") == ["mine"] * 2


def test_the_users_column_with_the_number_of_one_that_was_never_committed_is_left_alone(world, db):
    deliver(world, jobs(1))
    with commit_fails(made=False):
        world.run(jobs(1, note="api"))
    db.query("ALTER TABLE jobs ADD note text; UPDATE jobs SET note = 'mine'")
    deliver(world)
    assert db.query("SELECT note, note_2 FROM jobs") == [("mine", "api")]


def test_the_users_column_with_a_number_that_a_snapshot_gave_again_is_left_alone(world, db):
    def as_if_note_had_that_number(now):
        (delivery,) = now.deliveries.values()
        delivery.notes["tables"]["committed"]["columns"][names.digest("note")][0] = 5

    deliver(world, jobs(1, note="api"))
    db.query("ALTER TABLE jobs DROP note, ADD remark text DEFAULT 'mine'")
    state.change(world.backend, world.id, as_if_note_had_that_number)
    deliver(world, world.data)
    assert db.query("SELECT remark, note FROM jobs") == [("mine", "api")]


def test_a_column_stays_ours_after_a_commit_that_was_never_heard_of(world, db):
    db.query("CREATE TABLE jobs (_id text PRIMARY KEY, id bigint, name text)")
    with commit_fails(made=True):
        world.run(jobs(1))
    deliver(world, jobs(1, name="b"))
    assert types(db) == {"name": "text"}


def test_columns_with_other_comments_are_known_and_widened_under_a_new_address(world, db):
    deliver(world, jobs(1, v=1))
    db.query("ALTER TABLE jobs ADD note text; UPDATE jobs SET note = 'mine'")
    deliver(world, jobs(1, v=1, note="api"))
    db.query("; ".join(f"COMMENT ON COLUMN jobs.{name} IS 'Described'" for name in ("_id", "v", "note_2")))
    world.source["destinations"][0]["url"] = db.url.replace("127.0.0.1", "localhost")
    deliver(world, jobs(1, v=1.5, note="new"))
    assert db.query("TABLE jobs") == [("1", 1, "a", 1.5, "mine", "new")]
    assert db.query("SELECT col_description('jobs'::regclass, 4)") == [("Described",)]


def test_a_filled_column_of_an_unknown_table_is_written_only_once_it_is_handed_over(world, db):
    db.query("""CREATE TABLE jobs (_id text PRIMARY KEY, name text, note text); COMMENT ON COLUMN jobs.name IS 'It''s';
        INSERT INTO jobs VALUES ('1', 'old', 'mine')""")
    assert "Rename each column" in world.run(jobs(1, note="api"))["error"]
    assert db.query("TABLE jobs") == [("1", "old", "mine")]
    db.query("ALTER TABLE jobs RENAME note TO remark")
    db.query(world.deliver()["error"].partition("Have its owner run: ")[2])
    deliver(world)
    assert db.query("SELECT name, remark, note FROM jobs") == [("a", "mine", "api")]
    assert db.query("SELECT col_description('jobs'::regclass, 2)")[0][0].startswith("It's ")


def test_a_mark_outranks_a_number(world, db):
    deliver(world, jobs(1))
    db.query("""ALTER TABLE jobs ADD title text; COMMENT ON COLUMN jobs.name IS NULL;
        COMMENT ON COLUMN jobs.title IS 'Written by Pagewalk from "name".'""")
    deliver(world, jobs(1, name="b"))
    assert db.query("SELECT name, title FROM jobs") == [("a", "b")]


def test_the_statement_for_the_owner_is_never_cut(world, db):
    db.add_user(user := f"writer_{db.database}")
    db.query(f"CREATE TABLE jobs (_id text PRIMARY KEY); GRANT ALL ON jobs TO {user}")
    world.source["destinations"][0]["url"] = db.url.replace("loader", user)
    world.harvest(jobs(1, **{f"field_name_{n}": n for n in range(200)}))
    for _ in range(2):
        statement = world.deliver()["error"].partition("Have its owner run: ")[2]
        assert statement.endswith(";")
        db.query(statement)
    deliver(world)


def test_a_column_that_left_is_emptied_again_after_a_restore(world, db):
    deliver(world, jobs(1, 2, secret="x"))
    db.query("CREATE TABLE backup AS TABLE jobs")
    world.manifest["exclude"] = ["secret"]
    deliver(world, jobs(1, 2))
    deliver(world, jobs(1, 2, 3))
    db.query("TRUNCATE jobs; INSERT INTO jobs TABLE backup")
    resync(world)
    assert column(db, "secret") == [None] * 3


def test_a_column_that_left_is_emptied_in_a_row_that_was_rejected(world, db):
    deliver(world, jobs(1, 2, secret="x"))
    db.query("ALTER TABLE jobs ADD CHECK (name != 'rude')")
    world.manifest["exclude"] = ["secret"]
    assert world.run(jobs(1) + jobs(2, name="rude"))["rejected"] == 1
    deliver(world, jobs(1, 2))
    assert column(db, "secret") == [None] * 2


def test_a_varchar_trims_nothing(world, db):
    db.query("CREATE TABLE jobs (_id varchar(8) PRIMARY KEY, name varchar(3))")
    assert world.run(jobs(1, "2" + " " * 8) + jobs(3, name="abc  "))["rejected"] == 2
    assert column(db, "_id") == ["1"]


def test_the_databases_settings_reach_its_defaults_and_change_no_value(world, db):
    db.query(f"""ALTER DATABASE {db.database} SET timezone = 'Asia/Kolkata';
        ALTER DATABASE {db.database} SET extra_float_digits = -3;
        CREATE TABLE jobs (_id text PRIMARY KEY, zone text DEFAULT current_setting('timezone'))""")
    world.manifest["fields"] = [{"name": "at", "type": "DATE"}, {"name": "v", "type": "DOUBLE"}]
    at = "2024-01-01T00:00:00Z"
    deliver(world, jobs(1, at=at, v=0.3))
    db.query(f"ALTER DATABASE {db.database} SET timezone = 'America/Lima'")
    assert deliver(world, jobs(1, 2, at=at, v=0.1 + 0.2))["warnings"] == []
    found = db.query(f"SELECT zone, at = '{at}', v > 0.3 FROM jobs ORDER BY _id")
    assert found == [("Asia/Kolkata", True, True), ("America/Lima", True, True)]


def test_a_date_of_anothers_row_widens_to_iso_text(world, db):
    db.query(f"ALTER DATABASE {db.database} SET DateStyle = German")
    world.manifest["fields"] = [{"name": "v", "type": "DATE"}]
    deliver(world, jobs(1, v="2024-01-15T12:00:00Z"))
    db.query("INSERT INTO jobs (_id, v) SELECT 'theirs', v FROM jobs")
    world.manifest["fields"] = [{"name": "v"}]
    deliver(world, world.data)
    assert column(db, "v")[1].startswith("2024-01-1")


def test_a_real_of_anothers_row_widens_to_the_number_that_it_showed(world, db):
    world.manifest["fields"] = [{"name": "v", "type": "FLOAT"}]
    deliver(world, jobs(1, v=4.7))
    db.query("INSERT INTO jobs (_id, v) VALUES ('theirs', 4.7)")
    world.manifest["fields"] = [{"name": "v", "type": "DOUBLE"}]
    deliver(world, world.data)
    assert column(db, "v") == [4.7, 4.7]


def test_a_row_of_over_8_kb_gets_advice(world, db):
    assert "keep fewer fields" in world.run(jobs(1, **{f"c{n}": "x" * 20 for n in range(450)}) + jobs(2))["error"]


def test_a_table_that_the_user_made_is_used_as_it_is(world, db):
    db.query("""CREATE TABLE jobs (_id varchar(20) UNIQUE, id numeric, "createdAt" timestamptz, note text);
        INSERT INTO jobs (_id, id, note) VALUES ('theirs', 0, 'mine')""")
    world.manifest |= {"fields": [{"name": "createdAt", "type": "DATE"}], "keepOthers": True}
    record = {"id": 1, "createdAt": "2024-01-01T00:00:00Z"}
    db.query(world.run([record])["error"].partition("Have its owner run: ")[2])
    deliver(world)
    deliver(world, [record | {"note": "new"}])
    assert db.query("SELECT * FROM jobs ORDER BY _id") == [
        ("1", 1, datetime(2024, 1, 1, tzinfo=UTC), None, "new"),
        ("theirs", 0, None, "mine", None),
    ]


@pytest.mark.parametrize(
    ("made", "said"),
    [
        ("TABLE jobs (id bigint PRIMARY KEY)", "no text column _id as its primary key"),
        ("TABLE jobs (_id text, id bigint, PRIMARY KEY (_id, id))", "no text column _id as its primary key"),
        ("TABLE jobs (_id bigint PRIMARY KEY)", "no text column _id as its primary key"),
        ("VIEW jobs AS SELECT 'a' AS _id", "no table"),
        ("TABLE jobs (_id text PRIMARY KEY, price integer)", "is integer, and the dataset's 'price' needs double"),
        ("TABLE jobs (_id text PRIMARY KEY, price numeric(5, 1))", "is numeric(5,1)"),
        ("TABLE jobs (_id text PRIMARY KEY, price float8 GENERATED ALWAYS AS (1) STORED)", "is generated"),
    ],
)
def test_what_does_not_fit_is_named_and_left_alone(world, db, made, said):
    db.query(f"CREATE {made}")
    before = types(db)
    assert said in world.run([{"id": 1, "price": 1.25, "name": "a"}])["error"]
    assert types(db) == before


@pytest.mark.parametrize(
    ("first", "second", "wider", "values"),
    [
        (1, 1.5, "double precision", [1, 1.5, 1]),
        (1, "x", "text", ["1", "x", "1"]),
        (True, "x", "text", ["true", "x", "true"]),
    ],
)
def test_a_column_widens_with_the_dataset_and_keeps_the_values_of_others(world, db, first, second, wider, values):
    deliver(world, [{"id": 1, "v": first}])
    db.query("INSERT INTO jobs (_id, v) SELECT 'theirs', v FROM jobs")
    deliver(world, [{"id": 1, "v": first}, {"id": 2, "v": second}])
    assert (types(db), column(db, "v")) == ({"v": wider}, values)


def test_widening_rounds_no_value_of_another(world, db):
    deliver(world, [{"id": 1, "v": 1}])
    db.query(f"INSERT INTO jobs (_id, v) VALUES ('theirs', {2**53 + 1})")
    deliver(world, [{"id": 1, "v": 1.5}])
    assert column(db, "v") == [Decimal("1.5"), 2**53 + 1]


def test_a_declared_type_widens_and_never_narrows(world, db):
    def declare(value, **field):
        world.manifest["fields"] = [{"name": "v", **field}]
        warnings = deliver(world, [{"id": 1, "v": value}, {"id": 2}])["warnings"]
        return types(db)["v"], column(db, "v"), len(warnings)

    assert declare(1, type="INT") == ("integer", [1, None], 0)
    assert declare(2**40, type="LONG") == ("bigint", [2**40, None], 0)
    assert declare([1, 2], type="LONG", multiValued=True) == ("bigint[]", [[1, 2], None], 0)
    assert declare(3, type="INT") == ("bigint[]", [[3], None], 1)
    db.query("ALTER TABLE jobs DROP v")
    assert declare(4, type="INT")[:2] == ("integer", [4, None])


def test_a_type_that_the_user_chose_is_not_changed_back(world, db):
    deliver(world, [{"id": 1, "day": "2024-01-01"}])
    db.query("ALTER TABLE jobs ALTER day TYPE timestamptz USING day::timestamptz")
    assert "the dataset's 'day' needs text" in world.run([{"id": 1, "day": "2024-01-02"}])["error"]
    world.manifest["fields"] = [{"name": "day", "type": "DATE"}]
    deliver(world, world.data)
    assert column(db, "day") == [datetime(2024, 1, 2, tzinfo=UTC)]


def test_a_view_in_the_way_of_widening_is_named(world, db):
    deliver(world, [{"id": 1, "v": 1}])
    db.query("CREATE VIEW report AS SELECT v FROM jobs")
    assert "view report depends" in world.run([{"id": 1, "v": "x"}])["error"]
    assert db.query("TABLE report") == [(1,)]
    db.query("DROP VIEW report")
    assert world.deliver()["status"] == "current" and column(db, "v") == ["x"]


def test_a_column_that_leaves_is_emptied_in_our_rows_only(world, db):
    deliver(world, [{"id": 1, "v": 1}])
    db.query("INSERT INTO jobs (_id, v) VALUES ('theirs', 2)")
    world.manifest["exclude"] = ["v"]
    deliver(world, [{"id": 1, "v": 1}])
    assert column(db, "v") == [None, 2]
    db.query("ALTER TABLE jobs DROP v")
    assert deliver(world, [{"id": 1}, {"id": 2}])["warnings"] == []


def test_a_column_gets_its_type_from_its_first_value(world, db):
    deliver(world, [{"id": 1, "v": None}])
    deliver(world, [{"id": 1, "v": 1}])
    assert types(db) == {"v": "bigint"}


def test_the_widest_dataset_fits_and_a_full_table_says_so(world, db):
    record = {f"a rather long name for the column {n}": n % 2 == 0 for n in range(999)}
    deliver(world, [{"id": 1, **record}])
    deliver(world, [{"id": 1, **{name: not value for name, value in record.items()}}])
    assert len(world.delivery.model_dump_json()) < 32_000
    db.query(f"CREATE TABLE wide (_id text PRIMARY KEY, {', '.join(f'c{n} int' for n in range(700))})")
    world.source["destinations"][0]["table"] = "wide"
    assert "Name a new table" in world.run()["error"]


def test_another_encoding_rejects_only_the_rows_that_it_cannot_hold(world, db):
    db.use_new_database(f"{db.database}_latin", "ENCODING LATIN1 TEMPLATE template0")
    world.source["destinations"][0]["url"] = db.url
    deliver(world, [{"id": "é", "preço": "ç"}])
    report = world.run([{"id": "é", "preço": "ã"}, {"id": "日", "preço": "a"}, {"id": 3, "preço": "本"}])
    assert report["rejected"] == 2 and "LATIN1" in report["error"]
    assert db.query("SELECT _id, preço FROM jobs") == [("é", "ã")]
    assert "encoding is UTF8" in world.run([{"id": "é", "preço": "ã", "名前": 1}])["error"]
