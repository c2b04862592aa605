"""The few calls that a draft is made from. Each goes through a checked manifest, as a run's would."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from pagewalk.auth.rotation import TokenStore
from pagewalk.auth.sessions import SharedLogins
from pagewalk.budget.meter import Meter
from pagewalk.budget.windows import Spent, check_run
from pagewalk.client.caller import Caller
from pagewalk.draft.marks import Marker, shared_column
from pagewalk.draft.sketch import Sketch
from pagewalk.draft.slots import Request
from pagewalk.errors import CallFailed, Misread
from pagewalk.expressions.dates import iso
from pagewalk.expressions.placeholders import Values
from pagewalk.http.redirects import REDIRECTS
from pagewalk.http.requests import query
from pagewalk.http.retry import BACKOFF, LONG_WAIT, Tries, Wait
from pagewalk.http.wire import HttpRequest, HttpResponse
from pagewalk.manifest.loading import read_manifest
from pagewalk.manifest.model import Budget, Manifest
from pagewalk.paging import objections
from pagewalk.paging.cursors import Cursor
from pagewalk.paging.reply import Reply
from pagewalk.paging.signs import Signs
from pagewalk.paging.walk import Position
from pagewalk.rows.items import Records, find_records
from pagewalk.rows.values import text_of
from pagewalk.service.deadline import Deadline
from pagewalk.settings.graphql import is_graphql

MAX_CALLS = 16
NOTHING = Records([])

_METER = re.compile("rate-?limit|quota|retry-after|throttl|call-limit|limit-info")  # in a header's name


class GaveUp(CallFailed):
    """No further call will be made."""


@dataclass
class Answer:
    reply: Reply | None = None
    failure: CallFailed | None = None
    records: Records = NOTHING
    marks: frozenset[str] = frozenset()  # see Marker

    @property
    def items(self) -> list[Any]:
        return self.records.values

    @property
    def refused_with(self) -> int | None:
        return self.failure.status if self.failure else None

    @property
    def query(self) -> list[tuple[str, str]]:
        """As it was sent."""
        return query(self.reply.request.url) if self.reply else []

    def follows(self, first: "Answer") -> bool:
        """A few records may come again, if the list grew between the calls."""
        return bool(first.items) and len(self.marks - first.marks) * 2 > len(self.marks)


class Lent(NamedTuple):
    """By the source that the draft is for."""

    secrets: Mapping[str, str] = {}
    meter: Meter | None = None
    budget: Budget | None = None
    token_store: TokenStore | None = None


class Probe:
    """Its first call is the request as it was given."""

    def __init__(self, deadline: Deadline, sketch: Sketch, request: Request, lent: Lent) -> None:
        self._deadline, self._sketch, self._request, self._lent = deadline, sketch, request, lent
        self._logins = SharedLogins()
        self._pages: dict[str, Answer] = {}
        self._again: list[Answer] = []  # later replies to the first request
        self._unexplained = False  # unseen records have come since the last of those
        self._names: list[str] = []
        self._closed_until = 0.0
        self.calls = 0
        self.is_metered = False
        self._was_redirected = self.was_sent_to_web_page = False
        self.reading: dict[str, str] = {}  # the manifest's `encoding` and `format`, if the replies need them
        self.layout: dict[str, str] = {}  # the manifest's keys that say where the records are
        self.marker = Marker()

    @property
    def records(self) -> str:
        return self.layout.get("records", "$")

    @property
    def first(self) -> Answer:
        return self.fetch(self._request, {})

    @property
    def unsteady(self) -> bool:
        """The same request brings other records each time, so new ones prove nothing about a parameter."""
        return any(page.follows(self.first) for page in self._again)

    def manifest(self, request: Request, paging: dict[str, Any] | None = None) -> Manifest:
        """Raises Refused for a request that could write."""
        keys = {"request": request, "auth": self._sketch.auth, "paging": paging or {}, **self.layout, **self.reading}
        return read_manifest({"name": "draft", **keys})

    def is_graphql(self, request: Request) -> bool:
        checked = self.manifest(request).request
        return bool(checked and is_graphql(checked))

    def signs(self, page: Answer) -> Signs:
        assert page.reply
        return page.reply.signs(self.records, len(page.items))

    def fetch(self, request: Request, paging: dict[str, Any], link: Cursor | None = None, **position: Any) -> Answer:
        """Asks the same thing only once. Raises GaveUp."""
        key = text_of([request, paging.get("cursorParam"), paging.get("next"), repr(link), repr(position)])
        if key not in self._pages:
            page = self._pages[key] = self._call(self.manifest(request, paging), Values(**position), link)
            if self._unseen(page):
                self._unexplained = True
                changed = not self.marker.id and shared_column(self.first.records, page.records)
                if changed or not self._again:
                    self._look_again()
        return self._pages[key]

    def start_over(self, request: Request) -> None:
        """With another first request."""
        self._request, self._again = request, []

    def aside(self, request: Request) -> Answer:
        """For a request that may be for another list, so that its records are no sign of more. Raises GaveUp."""
        return self._call(self.manifest(request), Values(), None)

    def start(self, request: Request, paging: dict[str, Any]) -> Answer:
        """The first page, as a run would ask for it."""
        mode = self.manifest(request, paging).paging
        at = mode.first_position()
        return self.fetch(request, paging, page=at.page, offset=at.offset, size=mode.size, cursor=at.cursor)

    def after(self, request: Request, paging: dict[str, Any], first: Answer) -> Answer:
        """The second page, as a run would ask for it. No call is made if the first leads nowhere."""
        mode = self.manifest(request, paging).paging
        try:
            cursor = mode.cursor_in(first.reply) if first.reply else None
        except CallFailed as failure:
            return Answer(failure=failure)
        if cursor is None and not mode.numbered:
            return Answer()
        at = mode.first_position()
        at = Position(page=at.page + 1, offset=at.offset + len(first.items), cursor=cursor)
        link = mode.link(at)
        place = {"page": at.page, "offset": at.offset, "size": mode.size, "cursor": None if link else cursor}
        return self.fetch(request, paging, link, later=True, **place)

    def send(self, request: HttpRequest) -> HttpResponse:
        """The transport, which also sees the replies that are retried."""
        response = self._deadline.send(request)
        self.is_metered |= response.status in (429, 503) or any(map(_METER.search, response.headers))
        self.was_sent_to_web_page = self._was_redirected and "html" in response.headers.get("content-type", "")
        self._was_redirected = response.status in REDIRECTS
        return response

    def read_again(self) -> None:
        """After the layout or the marker has changed."""
        for page in (*self._pages.values(), *self._again):
            self._read(page)

    def saw_more(self) -> bool:
        """Whether any reply held, or counted, records that the first request does not give."""
        if self._unexplained:
            self._look_again()
        replies = [page for page in self._pages.values() if page.reply]
        counted = (objections.more(self.signs(page), len(self.first.items), pages=1) for page in replies)
        return self.unsteady or any(map(self._unseen, replies)) or any(counted)

    def _unseen(self, page: Answer) -> bool:
        return bool(page.marks.difference(self.first.marks, *(again.marks for again in self._again)))

    def _look_again(self) -> None:
        """What differs between two replies to one request is the work of time, and not of a parameter."""
        with suppress(GaveUp):
            self._again.append(again := self._call(self.manifest(self._request), Values(), None))
            self._unexplained = False
            self.marker.learn(self.first.records, again.records)
            self.read_again()

    def _read(self, page: Answer) -> Answer:
        with suppress(CallFailed):
            if page.reply and self.layout:
                found = find_records(self.manifest(self._request), page.reply.data, self._names)
                page.records = NOTHING if found.lone else found.records
                self._names = self._names or list(found.names)
        page.marks = self.marker.marks(page.records)
        return page

    def _call(self, manifest: Manifest, values: Values, link: Cursor | None) -> Answer:
        secrets = {**self._lent.secrets, **self._sketch.secrets}
        caller = Caller(manifest, secrets, self, self._deadline, self._lent.token_store, self._close, self._logins)
        is_guess = self.calls and not link  # which gets only one retry, since a 500 may be its answer
        try:
            reply = caller.fetch(values, link, self._admit, Tries(failed=len(BACKOFF) - 1 if is_guess else 0))
        except Wait as wait:
            raise GaveUp(f"The API asks for no call until {iso(wait.until)}.") from None
        except Spent as spent:
            raise GaveUp(str(spent)) from None
        except CallFailed as failure:
            if isinstance(failure, Misread) and failure.keys.keys() - self.reading.keys():
                self.reading |= failure.keys
                return self._call(manifest.model_copy(update=failure.keys), values, link)
            if self.calls >= MAX_CALLS or (failure.status is None and self._deadline.now() >= self._deadline.at - 1):
                raise GaveUp(str(failure)) from None
            return Answer(failure=failure)
        return self._read(Answer(reply))

    def _admit(self) -> None:
        if self.calls >= MAX_CALLS:
            raise CallFailed(f"A draft makes at most {MAX_CALLS} calls.")
        if (wait := self._closed_until - self._deadline.now()) > LONG_WAIT:
            raise Wait(self._closed_until)
        if wait > 0:
            self._deadline.sleep(wait)
        if self._lent.meter and self._lent.budget:
            check_run(self.calls, self._lent.budget)
            try:
                self._lent.meter.admit()
            except Wait as wait:
                raise Spent(f"No call is allowed until {iso(wait.until)}. {wait.why}") from None
            except CallFailed as late:  # the pace leads past the deadline
                raise Spent(str(late)) from None
        self.calls += 1

    def _close(self, until: float) -> None:
        self._closed_until = until
        if self._lent.meter:
            self._lent.meter.close(until)
