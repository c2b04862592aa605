"""What a preview tells the user. No member holds a secret."""

from typing import Any, Literal

from pydantic import Field

from pagewalk.manifest.model import FieldType
from pagewalk.paging.reply import ShownRequest
from pagewalk.service.shown import Shown


class Page(ShownRequest, Shown):
    """One call that was answered."""

    status: int
    token: Literal["new", "cached"] | None
    items: int | None = None  # None if the records path found nothing


class FailedCall(ShownRequest, Shown):
    """A call or a login that gave no reply to read."""

    status: int | None  # None if nothing came back


class ShownColumn(Shown):
    name: str
    type: FieldType
    multi_valued: bool


class Finding(Shown):
    level: Literal["error", "warning", "note"]
    path: str  # the manifest key that it concerns, or ""
    message: str


class Estimate(Shown):
    records: int | None  # None if the API gives no total
    calls: int | None
    message: str


class Preview(Shown):
    calls: int = 0  # counted against the budget, retries included
    pages: list[Page] = Field(default_factory=list)
    failed_call: FailedCall | None = None
    reply: str | None = None  # the first reply, as JSON text
    reply_types: str | None = None  # `reply`, with a field type that fits in place of each value
    reply_cut: bool = False  # long lists and strings in `reply` were shortened
    columns: list[ShownColumn] = Field(default_factory=list)
    rows: list[dict[str, Any]] = Field(default_factory=list)  # the first few, each with `_id`
    fetched: int = 0
    skipped: int = 0
    dropped: dict[str, int] = Field(default_factory=dict)
    findings: list[Finding] = Field(default_factory=list)
    estimate: Estimate | None = None

    @property
    def failed(self) -> bool:
        return any(finding.level == "error" for finding in self.findings)
