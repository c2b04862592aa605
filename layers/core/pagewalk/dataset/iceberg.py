"""Describes a version as a snapshot of an Apache Iceberg table, for other engines.

Pagewalk itself goes by the version's entry, whose keys are relative, so it still reads a folder that has been moved.
"""

import json
import re
from datetime import timedelta
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from pagewalk.backends.ports import Backend
from pagewalk.dataset import keys
from pagewalk.dataset.files import Folder, fetch
from pagewalk.dataset.versions import ID_FIELD, File, Version
from pagewalk.rows.columns import Column

Json = dict[str, Any]

MAX_SNAPSHOTS = 50  # every metadata file lists them all again
MAX_NAME = 200
FILE_PATH, POS = 2147483546, 2147483545  # the field ids of a delete file
DELETE_FIELDS = f"{{file_path: {FILE_PATH}, pos: {POS}}}"
TYPES = {"INT": "int", "LONG": "long", "FLOAT": "float", "DOUBLE": "double", "BOOL": "boolean", "DATE": "timestamptz"}


def location(backend: Backend, source_id: str) -> str:
    return backend.blobs.address(keys.table(source_id)).rstrip("/")


def is_described(backend: Backend, version: Version) -> bool:
    """Whether it has Iceberg files that name the place where they now are."""
    return version.location == location(backend, version.source)


def describe(folder: Folder, version: Version, base: Version | None, keep_history: timedelta) -> Version:
    """Stores the manifests and a metadata file, which also has the latest snapshots of the base's."""
    backend, number, time = folder.scratch.backend, version.number, int(version.published * 1000)
    earlier = json.loads(fetch(backend, base.metadata).read_bytes()) if base and base.metadata else {}
    schemas, fields = earlier.get("schemas", []), _fields(version)
    schema = next((each for each in schemas if each["fields"] == fields), None)
    if schema is None:
        schemas.append(schema := {"type": "struct", "schema-id": number, "fields": fields})
    stored = _write_manifests(folder, version, schema)
    snapshot = {
        "snapshot-id": number,
        **({"parent-snapshot-id": earlier["current-snapshot-id"]} if earlier else {}),
        "sequence-number": number,
        "timestamp-ms": time,
        "manifest-list": backend.blobs.address(stored[-1]),
        "summary": {"operation": "overwrite" if earlier else "append", "pagewalk.run": version.run},
        "schema-id": schema["schema-id"],
    }
    snapshots = [*earlier.get("snapshots", []), snapshot][-MAX_SNAPSHOTS:]
    while snapshots[1:] and snapshots[1]["timestamp-ms"] < time - keep_history.total_seconds() * 1000:
        del snapshots[0]
    metadata = {
        "format-version": 2,
        "table-uuid": str(uuid5(NAMESPACE_OID, version.source)),
        "location": location(backend, version.source),
        "last-sequence-number": number,
        "last-updated-ms": time,
        "last-column-id": version.last_field,
        "schemas": [each for each in schemas if any(each["schema-id"] == one["schema-id"] for one in snapshots)],
        "current-schema-id": schema["schema-id"],
        "partition-specs": [{"spec-id": 0, "fields": []}],
        "default-spec-id": 0,
        "last-partition-id": 999,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "default-sort-order-id": 0,
        "properties": {"gc.enabled": "false"},  # no other engine may delete its files
        "current-snapshot-id": number,
        "refs": {"main": {"snapshot-id": number, "type": "branch"}},
        "snapshots": snapshots,
        "snapshot-log": [{key: each[key] for key in ("snapshot-id", "timestamp-ms")} for each in snapshots],
    }
    # Trino takes only a number and a UUID as the file's name.
    key = folder.scratch.store(f"{folder.prefix}{uuid4()}.metadata.json", [json.dumps(metadata).encode()])
    update = {"metadata": key, "location": metadata["location"], "others": [*version.others, *stored]}
    return version.model_copy(update=update)


def column_names(columns: list[Column], base: Version | None = None) -> list[str]:
    """In lower-case letters, digits and `_`, which is all that Athena takes. A column keeps the name that it has."""
    had = dict(zip((column.name for column in base.columns), base.names, strict=True)) if base else {}
    names = {column.name: had[column.name] for column in columns if column.name in had}
    taken = {"_id", *had.values()}
    # Those that need no respelling choose first.
    for column in sorted(columns, key=lambda column: plain(column.stored) != column.stored.lower()):
        if column.name not in names:
            name = stem = plain(column.stored)
            number = 1
            while name in taken:
                number += 1
                name = f"{stem}_{number}"
            taken.add(name)
            names[column.name] = name
    return [names[column.name] for column in columns]


def plain(name: str) -> str:
    return re.sub(r"[^a-z0-9_]", "_", name.lower())[:MAX_NAME]


def _fields(version: Version) -> list[Json]:
    fields: list[Json] = [{"id": ID_FIELD, "name": "_id", "required": False, "type": "string"}]
    for column, name, field in zip(version.columns, version.names, version.fields, strict=True):
        single = TYPES.get(column.type, "string")
        several = {"type": "list", "element-id": field + 1, "element": single, "element-required": False}
        fields.append(
            {
                "id": field,
                "name": name,
                "doc": column.name,
                "required": False,
                "type": several if column.multi_valued else single,
            }
        )
    return fields


def _write_manifests(folder: Folder, version: Version, schema: Json) -> list[str]:
    """Returns their keys, the list's last."""
    from pagewalk.dataset import manifests  # only a writer needs Avro

    address, number = folder.scratch.backend.blobs.address, version.number

    def entry(file: File, content: int, **rest: Any) -> Json:
        sizes = {"record_count": file.rows, "file_size_in_bytes": file.size}
        return manifests.entry(
            {"content": content, "file_path": address(file.key), **sizes, **rest}, file.version, number
        )

    data, deletes = [entry(part.data, manifests.DATA) for part in version.parts], []
    for part in version.parts:
        bounds = [{"key": FILE_PATH, "value": address(part.data.key).encode()}]
        deletes += [entry(file, manifests.DELETES, lower_bounds=bounds, upper_bounds=bounds) for file in part.deletes]
    stored, summaries = [], []
    for name, content, entries in (("data", manifests.DATA, data), ("deletes", manifests.DELETES, deletes)):
        if entries:
            encoded = manifests.manifest(entries, content, schema)
            stored.append(key := folder.scratch.store(f"{folder.prefix}{name}.avro", [encoded]))
            summaries.append(manifests.summary(address(key), len(encoded), entries, content, number))
    return [*stored, folder.scratch.store(f"{folder.prefix}list.avro", [manifests.manifest_list(summaries, number)])]
