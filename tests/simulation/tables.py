"""Reads a version from the simulated bucket with pyarrow, and so with none of the engine's own reading."""

import pyarrow as pa
import pyarrow.parquet as pq


def parquet(objects, key):
    return pq.ParquetFile(pa.BufferReader(objects[key][0])).read(use_threads=False).to_pylist()


def rows_by_place(objects, version):
    found = {}
    for part in version.parts:
        gone = {line["pos"] for file in part.deletes for line in parquet(objects, file.key)}
        rows = enumerate(parquet(objects, part.data.key))
        found |= {(part.number, position): row for position, row in rows if position not in gone}
    return found


def changes(objects, version, rows, before):
    """Each change's op, id, new row and old row. `rows` and `before` are by place."""
    if version.number == 1:
        return [("added", row["_id"], row, None) for row in rows.values()]
    return [
        (op, row_id, rows.get((part, position)), before.get((was_part, was_position)))
        for line in (parquet(objects, version.log.key) if version.log else ())
        for row_id, op, part, position, was_part, was_position in [line.values()]
    ]
