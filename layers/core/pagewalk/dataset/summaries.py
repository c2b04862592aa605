"""What a version says of all its rows, worked out from those that came and left: facets, and the vacant columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pagewalk.dataset import sql
from pagewalk.dataset.files import Files, Folder
from pagewalk.dataset.parts import Rows
from pagewalk.dataset.versions import File, Part, Version
from pagewalk.rows.columns import Column

FACET_VALUES = 20
FACET_BUDGET = 100_000  # characters; the facets are stored in the table
LEFT = "SELECT was_part, was_position FROM fates WHERE op = 'removed' OR part != was_part"


class Facets(NamedTuple):
    commonest: dict[str, list[dict[str, Any]]]
    sizes: dict[int, int]
    counts: File | None  # for the next run: a row for each value of each


class Summaries(NamedTuple):
    files: Files
    base: Version | None
    version: Version
    new: Sequence[Part]

    def facets(self, folder: Folder, earlier: File | None) -> Facets:
        if not (columns := _facet_columns(self.version)):
            return Facets({}, {}, None)
        rows = Rows(self.files.path, self.version, columns.values())
        if earlier and self.base and _facet_columns(self.base).keys() == columns.keys():
            left = rows.at(self.files, LEFT, self.base.parts)
            came = rows.stored(self.new)
            queries = [f"FROM {self.files.parquet(earlier)}", *_counts(columns, came, 1), *_counts(columns, left, -1)]
        else:
            queries = _counts(columns, rows.live(), 1)
        self.files.db.execute(f"""
            CREATE TABLE facets AS SELECT * EXCLUDE (n), sum(n)::BIGINT AS n
            FROM ({" UNION ALL BY NAME ".join(queries)}) GROUP BY ALL HAVING sum(n) > 0
        """)
        found, sizes = {}, {}
        for field, column in columns.items():
            top = self.files.db.execute(f"""
                SELECT {sql.as_json(column, f"f{field}")}, n FROM facets WHERE f{field} IS NOT NULL
                ORDER BY n DESC, f{field} LIMIT {FACET_VALUES}
            """)
            found[column.name] = [{"value": value, "count": count} for value, count in top.fetchall()]
            sizes[field] = self.files.count(f"facets WHERE f{field} IS NOT NULL")
        return Facets(found, sizes, folder.write("facets", "FROM facets"))

    def filled(self) -> dict[int, int]:
        """Takes each row that left to have had a value, and counts only the columns for which that leaves none."""
        columns = dict(zip(self.version.fields, self.version.columns, strict=True))
        columns = {field: column for field, column in columns.items() if column.inferred}
        if not columns:
            return {}
        left, known = self.files.count(f"({LEFT})"), self.base.filled if self.base else {}
        found = self._count(columns, Rows(self.files.path, self.version, columns.values()).stored(self.new))
        least = {field: found[field] + max(known.get(field, 0) - left, 0) for field in columns}
        old_fields = set(self.base.fields if self.base else ())
        unsure = {
            field: column
            for field, column in columns.items()
            if not least[field] and field in old_fields and known.get(field) != 0
        }
        if unsure:
            least |= self._count(unsure, Rows(self.files.path, self.version, unsure.values()).live())
        return least

    def _count(self, columns: dict[int, Column], rows: str) -> dict[int, int]:
        counts = ", ".join(f"count({sql.name(column.stored)})" for column in columns.values())
        return dict(zip(columns, self.files.db.execute(f"SELECT {counts} FROM {rows}").fetchall()[0], strict=True))


def is_listable(value: str, facets: int) -> str:
    """Whether a facet, of so many in all, has room for the value."""
    return f"length({value}::VARCHAR) <= {max(FACET_BUDGET // (FACET_VALUES * facets), 40)}"


def _facet_columns(version: Version) -> dict[int, Column]:
    return {field: column for field, column in zip(version.fields, version.columns, strict=True) if column.facet}


def _counts(columns: dict[int, Column], rows: str, sign: int) -> list[str]:
    queries = []
    for field, column in columns.items():
        stored = sql.name(column.stored)
        value = f"unnest(list_distinct({stored}))" if column.multi_valued else stored
        queries.append(f"""
            SELECT v AS f{field}, count(*) * {sign} AS n FROM (SELECT {value} AS v FROM {rows})
            WHERE {is_listable("v", len(columns))} GROUP BY v
        """)
    return queries
