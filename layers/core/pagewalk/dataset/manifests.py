"""Iceberg's manifests and manifest list, in Avro, by version 2 of its table specification.

Only the members that it requires are written, and the bounds by which readers match a delete file to its part.
"""

import io
import json
from collections.abc import Iterable
from typing import Any

from fastavro import writer

Json = dict[str, Any]

EXISTING, ADDED = 0, 1
DATA, DELETES = 0, 1


def _record(name: str, *fields: tuple[int, str, Any]) -> Json:
    members = []
    for field_id, member, kind in fields:
        default = {"default": None} if isinstance(kind, list) else {}
        members.append({"name": member, "type": kind, "field-id": field_id, **default})
    return {"type": "record", "name": name, "fields": members}


def _bounds(key_id: int) -> list[Any]:
    pair = _record(f"k{key_id}_v{key_id + 1}", (key_id, "key", "int"), (key_id + 1, "value", "bytes"))
    return ["null", {"type": "array", "logicalType": "map", "items": pair}]


_FILE = _record(
    "r2",
    (134, "content", "int"),
    (100, "file_path", "string"),
    (101, "file_format", "string"),
    (102, "partition", _record("r102")),
    (103, "record_count", "long"),
    (104, "file_size_in_bytes", "long"),
    (125, "lower_bounds", _bounds(126)),
    (128, "upper_bounds", _bounds(129)),
)
_ENTRY = _record(
    "manifest_entry",
    (0, "status", "int"),
    (1, "snapshot_id", ["null", "long"]),
    (3, "sequence_number", ["null", "long"]),
    (4, "file_sequence_number", ["null", "long"]),
    (2, "data_file", _FILE),
)
_MANIFEST = _record(
    "manifest_file",
    (500, "manifest_path", "string"),
    (501, "manifest_length", "long"),
    (502, "partition_spec_id", "int"),
    (517, "content", "int"),
    (515, "sequence_number", "long"),
    (516, "min_sequence_number", "long"),
    (503, "added_snapshot_id", "long"),
    (504, "added_files_count", "int"),
    (505, "existing_files_count", "int"),
    (506, "deleted_files_count", "int"),
    (512, "added_rows_count", "long"),
    (513, "existing_rows_count", "long"),
    (514, "deleted_rows_count", "long"),
)


def entry(file: Json, added_in: int, snapshot: int) -> Json:
    """A snapshot's id is also its sequence number."""
    numbers = dict.fromkeys(["snapshot_id", "sequence_number", "file_sequence_number"], added_in)
    data_file = {"file_format": "PARQUET", "partition": {}, **file}
    return {"status": ADDED if added_in == snapshot else EXISTING, **numbers, "data_file": data_file}


def manifest(entries: list[Json], content: int, schema: Json) -> bytes:
    header = {
        "schema": json.dumps(schema),
        "schema-id": str(schema["schema-id"]),
        "partition-spec": "[]",
        "partition-spec-id": "0",
        "content": "data" if content == DATA else "deletes",
    }
    return _avro(_ENTRY, entries, header)


def summary(path: str, length: int, entries: list[Json], content: int, snapshot: int) -> Json:
    """A manifest's line in the list."""
    counts = {"deleted_files_count": 0, "deleted_rows_count": 0}
    for name, status in (("added", ADDED), ("existing", EXISTING)):
        rows = [each["data_file"]["record_count"] for each in entries if each["status"] == status]
        counts |= {f"{name}_files_count": len(rows), f"{name}_rows_count": sum(rows)}
    return {
        "manifest_path": path,
        "manifest_length": length,
        "partition_spec_id": 0,
        "content": content,
        "sequence_number": snapshot,
        "min_sequence_number": min(each["sequence_number"] for each in entries),
        "added_snapshot_id": snapshot,
        **counts,
    }


def manifest_list(summaries: list[Json], snapshot: int) -> bytes:
    return _avro(_MANIFEST, summaries, {"snapshot-id": str(snapshot), "sequence-number": str(snapshot)})


def _avro(schema: Json, records: Iterable[Json], header: dict[str, str]) -> bytes:
    writer(out := io.BytesIO(), schema, records, codec="deflate", metadata={"format-version": "2", **header})
    return out.getvalue()
