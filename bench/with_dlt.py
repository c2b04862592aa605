"""The benchmark's harvest done by dlt: `python with_dlt.py URL COUNT FOLDER` prints the rows that it wrote.

They go to Parquet files or, given a connection string and a loader file format after those, to PostgreSQL.
"""

import os
import sys

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"

import dlt
from dlt.sources.rest_api import rest_api_resources


def nine_fields(product):
    kept = {key: product[key] for key in ("id", "name", "about", "price", "updated", "link")}
    tags = [tag["label"] for tag in product["tags"]]
    return kept | {"maker": product["maker"]["name"], "shelf": product["shelf"]["path"][3], "tags": tags}


url, count, folder, *postgres = sys.argv[1:]
endpoint = {
    "path": "products",
    "params": {"count": count},
    "data_selector": "products",
    "paginator": {"type": "page_number", "base_page": 1, "total_path": None},
}
resource = {
    "name": "products",
    "endpoint": endpoint,
    "max_table_nesting": 0,
    "processing_steps": [{"map": nine_fields}],
}
if postgres:
    destination, file_format = dlt.destinations.postgres(postgres[0]), postgres[1]
else:
    destination, file_format = dlt.destinations.filesystem(f"{folder}/parquet"), "parquet"
pipeline = dlt.pipeline("shop", pipelines_dir=folder, destination=destination)
resources = rest_api_resources({"client": {"base_url": url}, "resources": [resource]})
pipeline.run(resources, loader_file_format=file_format, write_disposition="replace", primary_key="id")
print(pipeline.last_trace.last_normalize_info.row_counts["products"])
