"""Finds, counts and orders a version's rows. It works on their places, and reads in full only the rows of one page."""

from collections.abc import Iterator
from typing import Any

from pagewalk.dataset import criteria, read, sql, summaries
from pagewalk.dataset.criteria import Criteria
from pagewalk.dataset.files import Files
from pagewalk.dataset.parts import PART, PLACE, POSITION, Rows
from pagewalk.dataset.read import Record
from pagewalk.dataset.versions import ID, Version
from pagewalk.rows.columns import Column

Place = tuple[int, int]
KEY, RANK = sql.name("\tkey"), sql.name("\trank")


class Search:
    def __init__(self, files: Files, version: Version, wanted: Criteria) -> None:
        self._files, self._db, self._version, self._wanted = files, files.db, version, wanted
        self._facets = [column for column in version.columns if column.facet]
        self._filters = {column: criteria.has_any(self._db, column, values) for column, values in wanted.chosen.items()}
        # A facet's counts leave out its own filter, so `hits` is narrowed by all but those.
        conditions = [self._filters.pop(column) for column in wanted.chosen if not column.facet]
        conditions += [criteria.has_word(self._db, [ID, *version.columns], word) for word in wanted.words]
        rows = Rows(files.path, version)
        source = rows.live() if wanted.row_id is None else rows.with_id(files, wanted.row_id)
        kept = ", ".join([PLACE, *(sql.name(column.stored) for column in self._facets)])
        self._db.execute(f"""
            CREATE {"TABLE" if conditions else "VIEW"} hits AS
            SELECT {kept} FROM {source} WHERE {" AND ".join(conditions) or "true"}
        """)

    def count(self) -> int:
        return self._files.count(self._matching())

    def places(self, after: Place | None, limit: int) -> list[Place]:
        """Those that follow a row's. With an offset in its stead, a deep page would have to sort every row."""
        column, beyond = self._wanted.sort, "true"
        rows, order = self._matching(), PLACE
        if after:
            beyond = f"({PART} > {after[0]:d} OR {PART} = {after[0]:d} AND {POSITION} > {after[1]:d})"
        if column:
            sortable = Rows(self._files.path, self._version, [] if column == ID else [column])
            rows = sortable.at(self._files, f"SELECT {PLACE} FROM {rows}") if self._wanted.narrows else sortable.live()
            rows = f"(SELECT {PLACE}, {criteria.sort_key(column)} AS {KEY} FROM {rows})"
            direction, further = ("DESC", "<") if self._wanted.descending else ("ASC", ">")
            order = f"{KEY} {direction} NULLS LAST, {PLACE}"
            if after:
                row = sortable.at(self._files, f"SELECT {after[0]:d}, {after[1]:d}")
                self._db.execute(f"SET VARIABLE last = (SELECT {criteria.sort_key(column)} FROM {row})")
                last = "getvariable('last')"
                beyond = f"if({KEY} IS NOT DISTINCT FROM {last}, {beyond}, {KEY} IS NULL OR {KEY} {further} {last})"
        found = self._db.execute(f"SELECT {PLACE} FROM {rows} WHERE {beyond} ORDER BY {order} LIMIT {limit:d}")
        return found.fetchall()

    def records(self, places: list[Place]) -> Iterator[Record]:
        """In the order of the places."""
        if not places:
            return
        listed = ", ".join(f"({part:d}, {position:d}, {rank})" for rank, (part, position) in enumerate(places))
        self._db.execute(f"CREATE TABLE page AS FROM (VALUES {listed}) AS page({PLACE}, {RANK})")
        rows = Rows(self._files.path, self._version).at(self._files, f"SELECT {PLACE} FROM page")
        yield from read.select(self._db, self._version.columns, f"{rows} JOIN page USING ({PLACE}) ORDER BY {RANK}")

    def facets(self) -> tuple[dict[str, list[dict[str, Any]]], dict[str, int]]:
        """By name: each facet's commonest and chosen values, and the number of its different values."""
        found, sizes = {}, {}
        for column in self._facets:
            value = criteria.value_of(column)
            values = f"unnest(coalesce(list_distinct({value}), [NULL]))" if column.multi_valued else value
            self._db.execute(f"""
                CREATE OR REPLACE TABLE counts AS
                SELECT v, count(*) AS n FROM (SELECT {values} AS v FROM {self._matching(column)}) GROUP BY v
            """)
            listable = f"counts WHERE {summaries.is_listable('v', len(self._facets))}"
            chosen = criteria.bind_values(self._db, column, self._wanted.chosen.get(column, []))
            top = self._db.execute(f"""
                SELECT {sql.as_json(column, "v")}, n FROM (
                    (FROM {listable} ORDER BY n DESC, v LIMIT {summaries.FACET_VALUES})
                    UNION SELECT chosen.v, coalesce(n, 0) FROM (SELECT unnest({chosen}) AS v) AS chosen
                    LEFT JOIN counts ON chosen.v IS NOT DISTINCT FROM counts.v
                ) ORDER BY n DESC, v NULLS LAST
            """)
            found[column.name] = [{"value": value, "count": count} for value, count in top.fetchall()]
            sizes[column.name] = self._files.count(listable)
        return found, sizes

    def _matching(self, unfiltered: Column | None = None) -> str:
        filters = [condition for column, condition in self._filters.items() if column != unfiltered]
        return f"(FROM hits WHERE {' AND '.join(filters) or 'true'})"


def filled(files: Files, version: Version) -> list[int]:
    """For each column, the rows that have a value in it."""
    if not version.columns:
        return []
    counts = ", ".join(f"count({criteria.value_of(column)})" for column in version.columns)
    return list(files.db.execute(f"SELECT {counts} FROM {Rows(files.path, version).live()}").fetchall()[0])
