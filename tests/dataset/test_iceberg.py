"""What other engines count on in a table's metadata. tests/dataset/test_other_readers.py has them read it."""

import json
import re

from tests.support.engine import single


def publish(engine, record, **manifest):
    engine.api.answer = lambda call: [{"id": 1} | record]
    engine.run(single(**manifest))
    metadata = json.loads(engine.backend.blobs.fetch(engine.version().metadata).read_bytes())
    [schema] = (each for each in metadata["schemas"] if each["schema-id"] == metadata["current-schema-id"])
    return {field["doc"]: field["name"] for field in schema["fields"][2:]}


def test_a_name_stays_with_its_column(engine):
    record = {"住所": 1, "名前": 2, "owner": {"name": 3}}
    assert publish(engine, record) == {"owner.name": "owner_name", "住所": "__", "名前": "___2"}
    names = publish(engine, record | {"owner_name": 4, "名前": "widened"}, exclude=["住所"])
    assert names == {"owner.name": "owner_name", "名前": "___2", "owner_name": "owner_name_2"}


def test_of_new_columns_the_one_that_needs_no_respelling_keeps_its_name(engine):
    assert publish(engine, {"a": {"b": 1}, "a_b": 2}) == {"a.b": "a_b_2", "a_b": "a_b"}


def test_the_metadata_file_has_a_name_that_trino_takes(engine):
    publish(engine, {})
    assert re.search(r"/\d+-[-a-f0-9]+\.metadata\.json$", engine.version().metadata)
