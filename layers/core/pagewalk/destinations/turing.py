"""Viglet Turing: Semantic Navigation sites, through the import queue."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal
from urllib.parse import quote

import orjson

from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import Change, Context, Destination, Sink, SourceSettings, is_removal
from pagewalk.errors import CallFailed, Problem
from pagewalk.rows.columns import Column
from pagewalk.rows.values import text_of
from pagewalk.settings.secrets import Secret
from pagewalk.settings.urls import PlainUrl

BATCH = 50
ROLES = {"TITLE": "title", "SUMMARY": "abstract", "BODY": "text"}
OWN_ATTRIBUTES = ("id", "source_apps", "score", "boost", "_version_")  # it removes the last three
OUTER_BLANKS = re.compile(r"\A[\x00- ]|[\x00- ]\Z")


class Turing(Destination):
    type: Literal["turing"] = "turing"
    url: PlainUrl
    """Turing's own address."""
    key: Secret
    """An API key, as a {secret:NAME}."""

    def open(self, context: Context) -> Sink:
        return TuringSink(context, self)

    def place(self) -> list[str]:
        return []

    def problems(self, source: SourceSettings) -> Iterator[Problem]:
        for key, given in (("turSNSites", source.sites), ("locale", source.locale)):
            if not given:
                yield Problem(key, "a Turing destination needs this key, which was not found")

    def resend_if_changed(self, source: SourceSettings) -> object:
        return set(source.sites), source.locale, source.name

    def targets(self, source: SourceSettings) -> set[object]:
        return {(self.identity, site.lower(), source.locale) for site in source.sites}


class TuringSink(Sink):
    def __init__(self, context: Context, settings: Turing) -> None:
        self._context = context
        self._url = settings.url.rstrip("/") + "/api/sn/import"
        self._headers = {"Key": context.fill(settings.key), "Content-Type": "application/json"}
        self._sites = list(context.source.sites)
        self._locale = context.source.locale or ""
        self._former: dict[str, list[str]] = {}  # by locale: the sites that are to be emptied of its rows
        self._columns: list[Column] = []
        self._specs: list[dict[str, Any]] = []
        self._roles: dict[str, list[str]] = {}

    def begin(self, version: Version) -> None:
        self._columns = [c for c in version.columns if c.name not in OWN_ATTRIBUTES and not c.only_nulls]
        self._specs = [_spec(column) for column in self._columns]
        names = {column.name for column in version.columns}
        self._roles = {
            attribute: [column.name for column in version.columns if column.role == role]
            for role, attribute in ROLES.items()
            if attribute not in names
        }
        # Turing ignores the case of a site's name.
        current = {site.lower() for site in self._sites}
        for locale, sites in (self._context.recall("sites") or {}).items():
            if left := [site for site in sites if locale != self._locale or site.lower() not in current]:
                self._former[locale] = left
        self._context.remember(
            "sites", {**self._former, self._locale: self._former.get(self._locale, []) + self._sites}
        )
        self.batch_size = max(BATCH // (1 + len(self._former)), 1)

    def send(self, changes: list[Change]) -> dict[str, str]:
        items = []
        for locale, sites in self._former.items():
            items += [_item("DELETE", sites, locale, self._identity(change)) for change in changes]
            items.append(_item("COMMIT", sites, locale, {}))
        for change in changes:
            if is_removal(change):
                items.append(_item("DELETE", self._sites, self._locale, self._identity(change)))
            else:
                items.append(_item("CREATE", self._sites, self._locale, self._attributes(change), self._specs))
        items.append(_item("COMMIT", self._sites, self._locale, {}))
        reply = self._context.call("Turing", "POST", self._url, self._headers, orjson.dumps({"turingDocuments": items}))
        if reply is False or (isinstance(reply, dict) and (reply.get("error") or reply.get("errors"))):
            raise CallFailed(f"Turing did not take the batch: {self._context.redactor.excerpt(orjson.dumps(reply))}")
        return {}

    def synced(self) -> None:
        self._former = {}
        self._context.remember("sites", {self._locale: self._sites})

    def _identity(self, change: Change) -> dict[str, Any]:
        # Turing trims the id of a document that it adds, but not of one that it deletes.
        document_id = OUTER_BLANKS.sub(lambda blank: quote(blank[0]), change["_id"])
        return {"id": document_id, "source_apps": self._context.source.name}

    def _attributes(self, change: Change) -> dict[str, Any]:
        record = change["record"]
        attributes = {column.name: _attribute(record.get(column.name)) for column in self._columns}
        for attribute, names in self._roles.items():
            attributes[attribute] = "\n".join(text for name in names for text in _texts(record.get(name))) or None
        identity = self._identity(change)
        self._warn_of_losses(record, identity)
        return {name: value for name, value in attributes.items() if value not in (None, [])} | identity

    def _warn_of_losses(self, record: dict[str, Any], identity: dict[str, Any]) -> None:
        for name in OWN_ATTRIBUTES:
            if record.get(name) is not None and str(record[name]) != identity.get(name):
                self._context.warn(f"The field {name!r} is not sent: Turing has its own use for that name. Rename it.")
        for column in self._columns:
            if column.type == "CURRENCY" and any("," not in amount for amount in _texts(record.get(column.name))):
                self._context.warn(
                    f"Turing skips the amounts in {column.name!r} that have no currency code, as 19.90,BRL has. "
                    "Make the field a DOUBLE, here and in the site."
                )


def _attribute(value: Any) -> Any:
    """Turing casts a list's elements to strings after it has answered, and a failed cast loses the whole batch."""
    return _texts(value) if isinstance(value, list) else value


def _texts(value: Any) -> list[str]:
    return [_text(each) for each in (value if isinstance(value, list) else [value]) if each is not None]


def _text(value: Any) -> str:
    """With no exponent: Turing drops the letters of a decimal, and would read 1e22 as 122."""
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else text_of(value)


def _item(
    action: str, sites: list[str], locale: str, attributes: dict[str, Any], specs: list[dict[str, Any]] | None = None
) -> dict[str, Any]:
    return {
        "turSNJobAction": action,
        "siteNames": sites,
        "locale": locale,
        "attributes": attributes,
        "specs": specs or [],
    }


def _spec(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "type": "STRING" if column.type == "JSON" else column.type,
        "mandatory": column.mandatory,
        "multiValued": column.multi_valued,
        "facet": column.facet,
        "facetName": {"default": column.name},
    }
