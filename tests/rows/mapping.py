import time

from pagewalk.rows.items import find_records
from pagewalk.rows.mapper import Mapper, Scope
from pagewalk.rows.results import Tally
from pagewalk.sources.loading import read_source


def manifest(**keys):
    feed = {} if "file" in keys else {"request": {"url": "https://api.example.com/x"}}
    return read_source({"name": "s", **feed, **keys}).source.manifest


def feed(mapper, data, scope=None):
    """The tally of a reply, with its rows."""
    rows = []
    for part in mapper.map(find_records(mapper._manifest, data).records, scope or Scope(), tally := Tally()):
        rows += part
    tally.rows = rows
    return tally


def mapped(data, scope=None, **keys):
    return feed(Mapper(manifest(**keys), time.time), data, scope)


def by_id(batch):
    return {getattr(row, "id", None): getattr(row, "cells", None) for row in batch.rows}
