"""Run by the readers' own Python. For each line `[METADATA, SNAPSHOT]`, prints the rows that each reader finds."""

import json
import sys

import polars
from pyiceberg.table import StaticTable


def instant(value):
    return value.isoformat().replace("+00:00", "Z")


for line in sys.stdin:
    metadata, snapshot = json.loads(line)
    table = StaticTable.from_metadata(metadata)
    # Left to itself, Polars hands a table that it cannot read to pyiceberg.
    frame = polars.scan_iceberg(table, snapshot_id=snapshot, reader_override="native").collect()
    found = {"pyiceberg": table.scan(snapshot_id=snapshot).to_arrow().to_pylist(), "polars": frame.to_dicts()}
    print(json.dumps(found, default=instant), flush=True)
