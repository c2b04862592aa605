"""Makes the published version an Iceberg table where it stands, if it is from before format 3 or was moved.

It keeps its number, its rows and their order, so cursors and destinations keep their places.
"""

from pagewalk.dataset import files, iceberg, parts, sql, store
from pagewalk.dataset.ledger import Ledger, Lines
from pagewalk.dataset.parts import Rows
from pagewalk.dataset.store import Writer
from pagewalk.dataset.summaries import Summaries
from pagewalk.dataset.versions import Version


def rewrite(writer: Writer, version: Version, ledger: Ledger) -> tuple[Version, Ledger]:
    """Nothing counts until both are published. The files that they replace stay for whoever is reading them."""
    memory = sql.memory_for(min(version.rows, sql.IN_MEMORY_IDS), version.width, len(version.columns))
    replaced = version.file_keys()
    with files.writing(writer.scratch, memory) as opened:
        folder = writer.version_folder(opened, version.number)
        if ledger.whole:
            version, ledger = _from_one_file(writer, opened, version, ledger.whole)
        else:  # a delete file names its part by an absolute path
            moved = [
                store.with_deletes(folder, opened, part, [], len(part.deletes)) if part.deletes else part
                for part in version.parts
            ]
            version = version.model_copy(update={"parts": moved})
        version = version.model_copy(update={"others": sorted(replaced)})
        return iceberg.describe(folder, version, None, writer.keep_history), ledger


def _from_one_file(writer: Writer, opened: files.Files, old: Version, old_ledger: str) -> tuple[Version, Ledger]:
    lines = Lines(opened, Ledger(), one_item=False)
    ledger_file = sql.parquet(files.fetch(opened.backend, old_ledger))
    opened.db.execute(f"INSERT INTO fates BY NAME SELECT *, 'added' AS op FROM {ledger_file}")
    fields, last_field = store.field_ids(old.columns, None)
    names = iceberg.column_names(old.columns)
    version = old.model_copy(update={"fields": fields, "last_field": last_field, "names": names})
    opened.db.execute("SET threads = 1")  # with more, the parts would not keep the order of the rows
    rows = f"({parts.values_of(Rows(opened.path, old).live())})"
    new = store.add_parts(writer.version_folder(opened, old.number), lines, version, rows)
    opened.db.execute(f"SET threads = {sql.THREADS}")
    version = version.model_copy(update={"parts": new, "last_part": len(new)})
    work = writer.work_folder(opened, "upgraded-")
    version, facet_counts = store.summarize(work, Summaries(opened, None, version, new), None)
    return version, lines.write(work, old.rows, writer.run).model_copy(update={"facet_counts": facet_counts})
