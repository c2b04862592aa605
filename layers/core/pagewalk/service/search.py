"""Searching, filtering and sorting a dataset's records, and counting what its columns hold."""

from typing import Any, NamedTuple

from pagewalk.backends.ports import Backend
from pagewalk.dataset import search, waiting
from pagewalk.dataset.criteria import Criteria
from pagewalk.dataset.search import Place, Search
from pagewalk.dataset.versions import ID, Version
from pagewalk.errors import Problem, Refused
from pagewalk.formats.json import read_json
from pagewalk.manifest.model import Field, Manifest
from pagewalk.problems import nearest, quoted
from pagewalk.rows.columns import Column
from pagewalk.rows.values import Converter
from pagewalk.service import records
from pagewalk.service.records import ColumnFill, ColumnsFilled, RecordPage

MAX_WORDS = 10
MAX_VALUES = 200  # in a filter, over all its columns
MAX_RECOUNTED = 100_000  # rows
FILTER = 'Expected a JSON object with a list of values for each column, such as {"city": ["Recife"], "salary": [null]}.'


class Asked(NamedTuple):
    """The parameters, as they were sent."""

    q: str = ""
    filter: str = ""
    sort: str = ""
    descending: bool = False
    record_id: str | None = None


def record_page(
    backend: Backend, source_id: str, asked: Asked, cursor: str | None, limit: int, as_of: str | None
) -> RecordPage:
    words, chosen = _words(asked.q), _filter(asked.filter)
    is_plain = not (words or chosen or asked.sort) and asked.record_id is None
    version, position = records.version_at(backend, source_id, cursor, 1 if is_plain else 2, as_of)
    page = records.empty_page(version)
    if version is None:
        return page
    if is_plain:
        return _with_facet_sizes(backend, version, records.stored_page(backend, version, limit, *position))
    filters = {(column := _column(version, name, "filter")): _values(column, given) for name, given in chosen.items()}
    sort = _column(version, asked.sort, "sort") if asked.sort else None
    wanted = Criteria(words, filters, asked.record_id, sort, asked.descending)
    after = _place(version, *position) if position else None
    with waiting.in_time(backend, waiting.USE_SQL, version if wanted.row_id is None else None) as files:
        found = Search(files, version, wanted)
        places = found.places(after, limit + 1)
        page["records"] = records.fitting(found.records(places[:limit]))
        if (taken := len(page["records"])) < len(places):
            page["next"] = "{}-{}-{}".format(version.number, *places[taken - 1])
        if wanted.narrows:
            page["matched"] = found.count()
            page["facets"], page["facetSizes"] = found.facets()
    return page if wanted.narrows else _with_facet_sizes(backend, version, page)


def columns_filled(backend: Backend, source_id: str, as_of: str | None) -> ColumnsFilled:
    version = records.version_of(backend, source_id, as_of)
    if version is None:
        return ColumnsFilled(version=0, total=0, columns=[])
    with waiting.in_time(backend, waiting.USE_SQL, version) as files:
        counts = zip(version.columns, search.filled(files, version), strict=True)
    columns = [ColumnFill(name=column.name, filled=count) for column, count in counts]
    return ColumnsFilled(version=version.number, total=version.rows, columns=columns)


def _with_facet_sizes(backend: Backend, version: Version, page: RecordPage) -> RecordPage:
    """Earlier releases did not store them. They are counted now, unless that would slow every page."""
    if version.facets and not version.facet_sizes and version.rows <= MAX_RECOUNTED:
        with waiting.in_time(backend, waiting.USE_SQL, version) as files:
            page["facetSizes"] = Search(files, version, Criteria()).facets()[1]
    return page


def _words(q: str) -> list[str]:
    words = list(dict.fromkeys(q.split()))
    if len(words) > MAX_WORDS:
        raise Refused([Problem("q", f"Expected at most {MAX_WORDS} words, found {len(words)}.")])
    return words


def _filter(text: str) -> dict[str, list[Any]]:
    """A column with no values chosen is not filtered."""
    try:
        given = read_json(text.strip().encode() or b"{}")
    except ValueError as error:
        raise Refused([Problem("filter", f"It {error}. {FILTER}")]) from None
    if not isinstance(given, dict) or not all(isinstance(values, list) for values in given.values()):
        raise Refused([Problem("filter", FILTER)])
    if (count := sum(map(len, given.values()))) > MAX_VALUES:
        raise Refused([Problem("filter", f"Expected at most {MAX_VALUES} values in all, found {count}.")])
    return {name: values for name, values in given.items() if values}


def _column(version: Version, name: str, parameter: str) -> Column:
    columns = {column.name: column for column in (ID, *version.columns)}
    if name not in columns:
        close = nearest(name, columns)
        advice = f"Did you mean {quoted(close)}?" if close else "A page's `columns` lists those that it has."
        raise Refused([Problem(parameter, f"This version of the dataset has no column {quoted(name)}. {advice}")])
    return columns[name]


def _values(column: Column, given: list[Any]) -> list[Any]:
    """By the rules that fetched values follow, so none is rounded. A page shows JSON and amounts as text."""
    kind = "STRING" if column.type in ("JSON", "CURRENCY") else column.type
    field = Field.model_construct(name=column.name, type=kind)
    values = Converter(field, Manifest.model_construct(name="", empty_as_null=False)).convert(given)[0]
    for sent, value in zip(given, values, strict=True):
        if isinstance(sent, list | dict) or (value is None and sent is not None):
            expected = f"Expected a value of type {column.type}, or null, for {quoted(column.name)}"
            raise Refused([Problem("filter", f"{expected}, found {quoted(sent)}.")])
    return values


def _place(version: Version, number: int, position: int) -> Place:
    if not any(part.number == number and position < part.data.rows for part in version.parts):
        raise Refused([records.BAD_CURSOR])
    return number, position
