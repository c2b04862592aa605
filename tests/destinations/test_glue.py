"""Against moto."""

import json
from dataclasses import replace
from pathlib import Path

import boto3
import pytest
from moto import mock_aws

from pagewalk.destinations.glue import table_name
from pagewalk.run.worker import work
from pagewalk.service import history, saving
from pagewalk.sources import state
from pagewalk.sources.loading import read_source
from tests.support.api import numbered

PLAIN = {
    "Name": "jobs",
    "TableType": "EXTERNAL_TABLE",
    "Parameters": {"EXTERNAL": "TRUE", "classification": "parquet"},
    "StorageDescriptor": {"Location": "s3://data/datasets/jobs/current/", "SerdeInfo": {"SerializationLibrary": "x"}},
}


@pytest.fixture
def glue(world):
    with mock_aws():
        glue = boto3.client("glue")
        glue.create_database(DatabaseInput={"Name": "pagewalk"})
        world.backend = replace(world.backend, glue_database="pagewalk")
        world.source["destinations"] = [{"type": "glue"}]
        yield glue


@pytest.fixture
def tables(glue):
    return lambda: {table["Name"]: table for table in glue.get_tables(DatabaseName="pagewalk")["TableList"]}


@pytest.fixture
def session(world, glue):
    """The one that the sink uses, to watch its calls."""
    session = boto3.Session()
    world.backend = replace(world.backend, aws=lambda: session)
    return session


def columns(table):
    return [(column["Name"], column["Type"]) for column in table["StorageDescriptor"]["Columns"]]


def current(world):
    return {"table_type": "ICEBERG", "metadata_location": history.table_address(world.backend, world.id)}


def test_the_table_follows_the_metadata_file_and_the_columns(world, tables):
    world.manifest["fields"] = [{"name": "postedAt", "type": "DATE"}, {"name": "n", "type": "INT", "multiValued": True}]
    assert world.run([{"id": 1, "n": [1], "pay": 2.5}])["error"] is None
    table = tables()["jobs"]
    assert columns(table) == [("_id", "string"), ("postedat", "timestamp"), ("n", "array<int>")]
    assert (table["Parameters"], table["StorageDescriptor"]["Location"]) == (current(world), world.version().location)
    world.manifest["fields"] = [{"name": "pay", "type": "DOUBLE"}]
    world.run()
    table = tables()["jobs"]
    assert (columns(table), table["Parameters"]) == ([("_id", "string"), ("pay", "double")], current(world))


def test_names_that_athena_cannot_spell_are_respelled_as_in_the_metadata(world, tables):
    world.run([{"id": 1, "a": {"b": True}, "a_b": 1.5, "Name": "x", "name": "y", "x`; DROP": "z"}])
    table = tables()["jobs"]
    assert dict(zip(["_id", *(each.name for each in world.version().columns)], columns(table), strict=True)) == {
        "_id": ("_id", "string"),
        "id": ("id", "bigint"),
        "a.b": ("a_b_2", "boolean"),
        "a_b": ("a_b", "double"),
        "Name": ("name", "string"),
        "name": ("name_2", "string"),
        "x`; DROP": ("x___drop", "string"),
    }
    (schema,) = json.loads(Path(table["Parameters"]["metadata_location"]).read_text())["schemas"]
    assert [field["name"] for field in schema["fields"]] == [name for name, _ in columns(table)]


def test_a_plain_table_stays_until_there_is_metadata_and_then_becomes_the_iceberg_one(world, glue, tables):
    glue.create_table(DatabaseName="pagewalk", TableInput=PLAIN)
    world.harvest(numbered(1))
    version = world.version()
    world.backend.table.write(version.model_copy(update={"metadata": None}).write())
    assert "left as it is" in world.deliver()["warnings"][0]
    assert tables()["jobs"]["Parameters"] == PLAIN["Parameters"]
    world.backend.table.write(version.write())
    assert (world.run()["warnings"], world.version().number) == ([], 1)
    assert tables()["jobs"]["Parameters"] == current(world)
    assert "SerdeInfo" not in tables()["jobs"]["StorageDescriptor"]


def test_a_run_that_changes_nothing_writes_nothing(world, tables):
    world.run(numbered(1))
    before = tables()
    assert (world.run()["status"], tables()) == ("current", before)


def test_the_table_follows_a_forget(world, tables):
    world.run(numbered(1))
    before = current(world)
    history.forget(world.backend, world.id)
    work(world.backend, world.id)
    world.deliver()
    assert tables()["jobs"]["Parameters"] == current(world) != before


def test_an_update_is_only_for_the_table_that_was_read(world, tables, session):
    """Glue refuses a VersionId that is out of date, which moto does not."""
    world.run(numbered(1))
    read, sent = tables()["jobs"]["VersionId"], []
    session.events.register("provide-client-params.glue.UpdateTable", lambda params, **_: sent.append(params))
    world.run(numbered(2))
    assert [params["VersionId"] for params in sent] == [read]


def test_a_sender_that_has_lost_its_lease_does_not_put_back_an_older_file(world, tables, session):
    def overtake(**_):
        session.events.unregister("before-call.glue.GetTable", overtake)
        world.backend = replace(world.backend, aws=boto3.Session)
        state.change(world.backend, world.id, lambda now: setattr(now.deliveries["glue"], "lease", None))
        world.run(numbered(3))

    world.run(numbered(1))
    session.events.register("before-call.glue.GetTable", overtake)
    world.run(numbered(2))
    assert (world.version().rows, tables()["jobs"]["Parameters"]) == (3, current(world))


def test_the_table_moves_with_a_rename_and_goes_with_the_source(world, tables):
    world.run(numbered(1))
    renamed = {**world.source, "name": "Open Jobs", "jsonApiManifest": world.manifest}
    saving.update(world.backend, world.id, read_source(renamed))
    world.deliver()
    assert list(tables()) == [table_name("Open Jobs")]
    saving.delete(world.backend, world.id)
    assert not tables()


def test_sources_never_share_a_table():
    assert len({table_name(name) for name in ["a_b", "a-b", "A_b", "a b", "a" * 250, "a" * 251]}) == 6


def test_a_failure_is_in_glues_words(world, tables):
    world.backend = replace(world.backend, glue_database="missing")
    assert "EntityNotFoundException" in world.run(numbered(1))["error"]


def test_locally_it_says_that_it_needs_a_stack(world):
    world.source["destinations"] = [{"type": "glue"}]
    assert "deployed stack" in world.run(numbered(1))["error"]
