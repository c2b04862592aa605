"""Against moto."""

from dataclasses import replace

import boto3
import pyarrow.parquet
import pytest
from moto import mock_aws

from pagewalk.dataset import keys
from pagewalk.destinations.glue import table_name
from pagewalk.service import saving
from pagewalk.sources.loading import read_source
from tests.support.api import numbered


@pytest.fixture
def tables(world):
    with mock_aws():
        glue = boto3.client("glue")
        glue.create_database(DatabaseInput={"Name": "pagewalk"})
        world.backend = replace(world.backend, glue_database="pagewalk")
        world.source["destinations"] = [{"type": "glue"}]
        yield lambda: {t["Name"]: t["StorageDescriptor"] for t in glue.get_tables(DatabaseName="pagewalk")["TableList"]}


def columns(table):
    return [(column["Name"], column["Type"]) for column in table["Columns"]]


def test_the_table_follows_the_columns_over_the_stable_key(world, tables):
    world.manifest["fields"] = [{"name": "postedAt", "type": "DATE"}, {"name": "n", "type": "INT", "multiValued": True}]
    assert world.run([{"id": 1, "n": [1], "pay": 2.5}])["error"] is None
    table = tables()["jobs"]
    assert columns(table) == [("_id", "string"), ("postedat", "timestamp"), ("n", "array<int>")]
    assert table["Location"] + "data.parquet" == world.backend.blobs.address(keys.current("jobs"))
    assert not table["SerdeInfo"]["Parameters"]
    world.manifest["fields"] = [{"name": "pay", "type": "DOUBLE"}]
    world.run()
    assert columns(tables()["jobs"]) == [("_id", "string"), ("pay", "double")]


def test_names_that_athena_cannot_spell_are_read_by_position(world, tables):
    world.run([{"id": 1, "a": {"b": True}, "a_b": 1.5, "Name": "x", "name": "y", "x`; DROP": "z"}])
    table = tables()["jobs"]
    parquet = pyarrow.parquet.read_schema(world.backend.blobs.fetch(keys.current("jobs")))
    assert dict(zip(parquet.names, columns(table), strict=True)) == {
        "_id": ("_id", "string"),
        "id": ("id", "bigint"),
        "a.b": ("a_b_2", "boolean"),
        "a_b": ("a_b", "double"),
        "Name": ("name", "string"),
        "name_2": ("name_2", "string"),
        "x`; DROP": ("x___drop", "string"),
    }
    assert table["SerdeInfo"]["Parameters"] == {"parquet.column.index.access": "true"}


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
