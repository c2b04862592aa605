"""Starting DuckDB takes longer than most queries, so here a connection is a new schema of one instance."""

from contextlib import contextmanager
from functools import cache
from uuid import uuid4

import duckdb

from pagewalk.dataset import sql


@cache
def _instance():
    return duckdb.connect(config={"threads": 1, "enable_external_file_cache": False, **sql.CONFIG})


@contextmanager
def connect(folder, memory=None):
    schema = f"s{uuid4().hex}"
    with _instance().cursor() as db:
        db.execute(f"CREATE SCHEMA {schema}; USE {schema}")
        try:
            yield db
        finally:
            db.execute(f"USE main; DROP SCHEMA {schema} CASCADE")
