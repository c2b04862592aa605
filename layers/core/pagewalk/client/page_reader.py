"""Reads one walk's replies as pages, and steps the walk past each."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from pagewalk.client import non_answers
from pagewalk.client.call_log import log_unusable
from pagewalk.client.caller import Caller
from pagewalk.client.known_page import KnownPage, what_headers_say, without_texts
from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values
from pagewalk.expressions.spelling import read_flag
from pagewalk.expressions.time_units import moment_of
from pagewalk.http.retry import Tries
from pagewalk.manifest.model import Manifest
from pagewalk.paging import objections, steps
from pagewalk.paging.cursors import Cursor, cursor_of, only_what_is_read, value_of
from pagewalk.paging.date_range import SET_A_CAP, Window
from pagewalk.paging.newest_first import CAUGHT_UP, UNORDERED, is_past_offset
from pagewalk.paging.reply import Reply
from pagewalk.paging.seen import Seen, SeenPage
from pagewalk.paging.signs import Signs
from pagewalk.paging.walk import Ending, PageFacts, Position, Walk
from pagewalk.rows import ids
from pagewalk.rows.items import Found, NoRecords, Records, find_records
from pagewalk.rows.mapper import Scope
from pagewalk.rows.results import Tally
from pagewalk.rows.values import canonical

MAX_CURSOR = 8000  # characters; it is checkpointed in the table
SAMPLE = 12


class Page(NamedTuple):
    records: Records  # to map: none if the page is a repeat
    scope: Scope
    tally: Tally  # for the mapping to fill
    reply: Reply
    found: Found
    signs: Signs
    facts: PageFacts
    is_new: bool
    known_ids: int  # before this page


class PageReader:
    def __init__(
        self, manifest: Manifest, caller: Caller, walk: Walk, seen: Seen, item: str = "", value: Any = None
    ) -> None:
        """`item` and `value` are the forEach item's key and content."""
        self.manifest, self.walk, self.seen, self._caller = manifest, walk, seen, caller
        self.scope = Scope((item,) if manifest.for_each else (), value, occurrence=seen.occurrence, known=seen.known)
        self.excluded: set[str] = set()  # the paths of `exclude` that some record had
        self.warning: str | None = None  # about how the walk ended

    def fetch(
        self, position: Position, admit: Callable[[], None], tries: Tries, known: KnownPage | None = None
    ) -> Reply:
        """Changes nothing in the reader, so several may be in flight."""
        paging, walk = self.manifest.paging, self.walk
        link, changes, window = paging.link(position), self.manifest.changes, walk.query.window or Window(0, 0)
        values = Values(
            page=position.page,
            offset=position.offset,
            size=paging.size,
            cursor=None if link else position.cursor,
            later=position != paging.first_position(),
            now=datetime.fromtimestamp(walk.query.started, UTC),
            since=None if walk.query.since is None else datetime.fromtimestamp(walk.query.since, UTC),
            zone=changes.timezone if changes else "UTC",
            omits_since=bool(changes and changes.initial == "omit" and walk.query.full),
            sync_token=walk.query.token,
            window=(moment_of(window.start), moment_of(window.end)),
            item=self.scope.item,
        )
        return self._caller.fetch(values, link, admit, tries, known)

    def read(self, reply: Reply, again: bool = False) -> Page:
        """Leaves the walk as it is. `again` is for a second look. Raises CallFailed if the reply is no page."""
        try:
            return self._read(reply, again)
        except CallFailed:
            log_unusable(lambda: reply.request)
            raise

    def _read(self, reply: Reply, again: bool) -> Page:
        paging, walk = self.manifest.paging, self.walk
        facts = PageFacts(
            reply=reply,
            total=_as_total(reply.read(paging.total_path)),
            has_more=self._has_more(reply),
            page_count=_as_total(reply.read(paging.page_count_path)),
            cursor=self._to_store(paging.cursor_in(reply), paging.mode, self.manifest.cursor_paths),
            token=self._token(reply),
        )
        found, signs = self._find(reply, facts)
        items = found.items or []
        facts.length, facts.blank = len(items), found.items is None
        if again:  # its records are not counted among the walk's
            scope = Scope(self.scope.prefix, self.scope.item, known=self.seen.known, again=True)
            return Page(found.records, scope, Tally(), reply, found, signs, facts, is_new=False, known_ids=0)
        facts.fingerprint = None if self._is_full_of_twins(items) else _fingerprint(found, bool(self.manifest.id))
        is_new = not (walk.last.rechecking or steps.repeats(walk, facts.fingerprint))
        if is_new and paging.max_records and facts.length > paging.max_records - walk.counted.fetched:
            facts.length, facts.truncated = paging.max_records - walk.counted.fetched, True
        records = found.records.part(0, facts.length if is_new else 0)
        scope = replace(self.scope, newest=walk.counted.newest)
        return Page(records, scope, Tally(), reply, found, signs, facts, is_new, known_ids=len(self.seen.known))

    def recall(self, reply: Reply, known: KnownPage) -> Page:
        """As `read`, for a reply that is known. The page has no records, and whoever replays it fills its tally."""
        facts = PageFacts(reply, known.length, fingerprint=known.fingerprint, cursor=known.cursor)
        facts.total, facts.has_more, facts.page_count = known.total, known.has_more, known.page_count
        signs = reply.signs(known.records, known.length)
        signs.all = list(known.signs)
        self._declare(signs, facts)
        is_new = not steps.repeats(self.walk, facts.fingerprint)
        return Page(Records([]), self.scope, Tally(), reply, Found([]), signs, facts, is_new, len(self.seen.known))

    def to_know(self, page: Page, known: KnownPage | None) -> KnownPage | None:
        """Once the walk has stepped past it. None unless it is a plain list of records, with nothing to say of it."""
        reply, facts, tally = page.reply, page.facts, page.tally
        if not (tally.keys and non_answers.is_list(page.found)) or tally.warnings or tally.dropped or reply.masked:
            return None
        if known:
            return known
        records = self.manifest.records_in(reply.data)
        return KnownPage(
            request=reply.request_digest,
            content=reply.content_digest,
            headers=what_headers_say(reply, self.manifest.paging, records, facts.length),
            records=records,
            signs=without_texts(page.signs.given),
            length=facts.length,
            fingerprint=facts.fingerprint,
            total=facts.total,
            has_more=facts.has_more,
            page_count=facts.page_count,
            cursor=facts.cursor,
        )

    def step_past(self, page: Page) -> None:
        """Once its records are mapped."""
        paging, walk, facts, tally = self.manifest.paging, self.walk, page.facts, page.tally
        if not walk.last.rechecking:
            self.seen.add_page(self.as_seen(page, walk.position)._replace(repeat=not page.is_new))
        if page.is_new:
            self._count(page)
        facts.counted_on = any(sign.value > walk.counted.fetched + facts.length for sign in page.signs.of("total"))
        steps.step(walk, facts, paging)
        walk.evidence = objections.weigh(page.signs, walk, paging)
        if page.reply.status == 202 and not paging.trust_end:  # it has a list, which may not be finished
            walk.evidence = walk.evidence.model_copy(update={"troubled": True})
        self._follow_changes(page)
        self._confirm_end()
        for setting, warning in self._warnings(page):
            tally.warn(warning, about=setting)
        tally.mask(self._caller.redactor.text)

    def as_seen(self, page: Page, position: Position) -> SeenPage:
        """Once its records are mapped."""
        facts = page.facts
        leads_on = facts.cursor is not None or bool(self.manifest.paging.pages_after(position, facts.page_count))
        has_next = leads_on if facts.has_more is None else facts.has_more
        return SeenPage(position, ids.digests(page.tally.keys, bool(self.manifest.id)), has_next)

    def fail(self, error: CallFailed) -> None:
        walk, paging = self.walk, self.manifest.paging
        no_such_item = bool(self.manifest.for_each) and error.status == 404 and not walk.counted.pages
        cap = walk.evidence.against_end
        if no_such_item or steps.ends_on_status(walk, error.status, paging):
            self.seen.add_page(SeenPage(walk.position, []))
            steps.end_on_status(walk, paging)
            self._confirm_end()
        elif cap and cap.reason == "result_cap" and error.status in steps.PAST_THE_END:
            walk.ending = Ending(reason="result_cap", message=self._caller.redactor.text(f"{cap.message} {error}"))
        else:
            setting, hint = self._cause(error)
            walk.ending = Ending(reason="call_failed", message=f"{error}{hint}", passing=error.passing, setting=setting)

    def _cause(self, error: CallFailed) -> tuple[str | None, str]:
        """The setting most likely at fault, and what to add to the message."""
        query, pages, status = self.walk.query, self.walk.counted.pages, error.status
        if error.setting:
            return error.setting, ""
        if error.passing:  # an API that has answered is at the right address
            return None if pages or status else "request.url", ""
        if status in (401, 403):
            return self.manifest.credential_key, ""
        if status not in steps.PAST_THE_END:
            return "paging" if pages else "request.method" if status == 405 else "request.url", ""
        if query.token is not None and not pages:
            return "changes.tokenPath", " If the sync token has expired, start a full run (--full)."
        if query.window and pages and not self.manifest.paging.result_cap:
            return "paging.resultCap", SET_A_CAP
        if query.window and not pages and status == 404:
            hint = " If that is its answer to a window with no records, set paging.endStatus to 404."
            return "paging.endStatus", hint
        return "paging.endStatus" if pages else "request.url" if status == 404 else "request", ""

    def _is_full_of_twins(self, items: list[Any]) -> bool:
        """With no id, identical records may well fill one page after another in the middle of a list."""
        is_full = 1 < len(items) == self.walk.counted.longest and not self.walk.one_page
        return is_full and not self.manifest.id and all(item == items[0] for item in items)

    def _find(self, reply: Reply, page: PageFacts) -> tuple[Found, Signs]:
        manifest, walk, redactor = self.manifest, self.walk, self._caller.redactor
        try:
            found, missing = find_records(manifest, reply.data, walk.names), None
        except NoRecords as error:
            found, missing = Found(None), str(error)
        except CallFailed as error:
            raise CallFailed(redactor.text(str(error))).about(error.setting) from None
        signs = reply.signs(manifest.records_in(reply.data), len(found.items or ()))
        self._declare(signs, page)
        if self._heeds_errors and (reported := non_answers.reported_error(manifest, reply.data, found, signs, walk)):
            raise CallFailed(
                f"The API reported an error at {redactor.text(reported[0])}: {redactor.excerpt(reported[1])}"
            ).about("request")
        more = page.has_more if page.has_more is not None else page.total is None or page.total > walk.counted.fetched
        is_quiet = page.token is not None and not walk.query.full  # some feeds leave out an empty list
        if missing and more and not is_quiet:
            raise NoRecords(redactor.text(missing))
        if non_answers.replaces_the_list(manifest, found, walk):
            raise NoRecords(f"{non_answers.NO_LIST} It says: {redactor.excerpt(canonical(reply.data))}")
        return found, signs

    @property
    def _heeds_errors(self) -> bool:
        return not (self.manifest.error_path or self.manifest.paging.trust_end)

    def _declare(self, signs: Signs, page: PageFacts) -> None:
        objections.declare(signs, page, self.walk, self.manifest.paging)
        if not self._heeds_errors:
            signs.drop("error", "failed")

    def _count(self, page: Page) -> None:
        walk, facts, tally = self.walk, page.facts, page.tally
        facts.new_ids = len(self.seen.known) - page.known_ids
        facts.distinct = facts.new_ids if self.manifest.id else len(tally.keys)
        facts.idless, facts.usable, facts.duplicates = tally.idless, tally.usable, tally.duplicates
        facts.items, facts.duplicate_items = tally.items, tally.duplicate_items
        facts.cut_short, facts.likeness, facts.deleted = tally.cut_short, tally.likeness, tally.deleted
        facts.newest = max(tally.times, default=None)
        facts.cursor_known = facts.cursor is not None and self.seen.met_cursor(facts.cursor)
        walk.names = list(page.found.names)
        if facts.length:
            walk.listed = self.manifest.records if non_answers.is_list(page.found) else walk.listed or ""
        self.excluded |= page.found.excluded

    def _confirm_end(self) -> None:
        """Takes `end` away from a walk whose replies contradict it."""
        manifest, walk = self.manifest, self.walk
        objection = walk.evidence.incomplete or walk.evidence.against_end
        if not (objection and walk.ending and walk.ending.reason == "end") or manifest.paging.trust_end:
            return
        way_out = f"If you want only what the manifest reaches, set {manifest.trust_key}."
        message = self._caller.redactor.text(f"{objection.message} {way_out}")
        if manifest.incremental:
            self.warning = message
        else:
            walk.ending = objection.saying(message)

    def _follow_changes(self, page: Page) -> None:
        walk, changes = self.walk, self.manifest.changes
        if page.facts.token is not None:
            walk.next_token = page.facts.token
        if (
            changes
            and changes.newest_first
            and is_past_offset(walk, page.tally.times, changes.lookback.total_seconds())
        ):
            steps.end_early(walk, self.manifest.paging, CAUGHT_UP)

    def _token(self, reply: Reply) -> Cursor | None:
        manifest = self.manifest
        if not (path := manifest.changes and manifest.changes.token_path):
            return None
        token = manifest.paging.token_in(reply, path, manifest.sends_token)
        return self._to_store(token, "sync token", () if manifest.uses("offset.token") else manifest.cursor_paths)

    def _has_more(self, reply: Reply) -> bool | None:
        paging = self.manifest.paging
        is_last = read_flag(reply.read(paging.is_last_path))
        return read_flag(reply.read(paging.has_more_path)) if is_last is None else not is_last

    def _to_store(self, cursor: Cursor | None, what: str, paths: Collection[str] = ()) -> Cursor | None:
        """With its secrets sealed. `paths` are all that is read from it."""
        if cursor is None:
            return None
        cursor = cursor_of(only_what_is_read(value_of(cursor, self._caller.redactor.seal), paths))
        if len(str(cursor)) > MAX_CURSOR:
            raise CallFailed(f"The API gave a {what} of more than {MAX_CURSOR} characters.")
        return cursor

    def _warnings(self, page: Page) -> Iterator[tuple[str, str]]:
        """Each with the key that it concerns."""
        paging, walk, facts = self.manifest.paging, self.walk, page.facts
        if page.found.warning:
            yield "records", page.found.warning
        if walk.totals.ignored:
            yield "paging.totalPath", "The total at paging.totalPath does not count the whole list, so it was ignored."
        is_first = walk.counted.pages == 1
        for key, path, is_missing, what in (
            ("paging.totalPath", paging.total_path, facts.total is None and is_first, "count"),
            ("paging.pageCountPath", paging.page_count_path, facts.page_count is None and is_first, "count"),
            ("paging.hasMorePath", paging.has_more_path, facts.has_more is None, "true or false"),
        ):
            if path and is_missing and facts.length:
                yield key, f"The reply has no {what} at {key} ({path})."
        if walk.last.unordered:
            yield "changes.newestFirst", UNORDERED
        path = self.manifest.changes.token_path if self.manifest.changes else None
        if path and walk.ending and walk.ending.reason == "end" and walk.next_token is None and walk.query.full:
            said = f"No reply had a token at changes.tokenPath ({path}), so the next walk is a full one too."
            yield "changes.tokenPath", said
        if page.reply.masked and b"(secret:" in canonical(page.found.items or []):
            yield "exclude", "The API echoed a secret in its records, which hold (secret:NAME) in its place."


def _fingerprint(found: Found, identified: bool) -> int | None:
    """Two long pages are the same page if the same records, ids and all, stand at many places throughout both."""
    if not (items := found.items):
        return None
    stride = max(len(items) // SAMPLE, 1) if identified else 1
    keys = (found.records.keys or [])[::stride]
    return xxh3_64_intdigest(canonical([len(items), items[::stride], items[-1], *keys]))


def _as_total(value: Any) -> int | None:
    digits = str(value).strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None
