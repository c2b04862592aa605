from pagewalk.manifest.loading import read_source
from pagewalk.rows.items import find_records
from pagewalk.rows.mapper import Mapper, Scope


def manifest(**keys):
    feed = {} if "file" in keys else {"request": {"url": "https://api.example.com/x"}}
    return read_source({"name": "s", **feed, **keys}).source.manifest


def feed(mapper, data, scope=None):
    """The tally of a reply, with its rows."""
    rows = []
    tally = mapper.map(find_records(mapper._manifest, data).records, scope or Scope(), rows.extend)
    tally.rows = rows
    return tally


def mapped(data, scope=None, **keys):
    return feed(Mapper(manifest(**keys)), data, scope)


def by_id(batch):
    return {row_id: values for _, row_id, values, _ in batch.rows}
