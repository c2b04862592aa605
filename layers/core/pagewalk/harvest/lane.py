"""One walk at work: turns each reply into rows and a step. Runs and previews share it."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from xxhash import xxh3_64_intdigest

from pagewalk.client.caller import Caller, Reply, Tries, next_link
from pagewalk.errors import CallFailed
from pagewalk.harvest import non_answers
from pagewalk.manifest.flags import read_flag
from pagewalk.manifest.model import Manifest
from pagewalk.manifest.placeholders import Values
from pagewalk.rows.items import Found, NoRecords, find_records
from pagewalk.rows.mapper import Mapper, Scope, Stage
from pagewalk.rows.tally import Tally
from pagewalk.rows.values import canonical
from pagewalk.walk import objections, steps
from pagewalk.walk.position import Ending, Position, Walk
from pagewalk.walk.seen import Seen
from pagewalk.walk.signs import Signs

MAX_CURSOR = 8000  # characters; it is checkpointed in the table
SAMPLE = 12


class Lane:
    def __init__(
        self,
        manifest: Manifest,
        caller: Caller,
        mapper: Mapper,
        walk: Walk,
        seen: Seen,
        item: str = "",
        value: Any = None,
    ) -> None:
        """`item` and `value` are the forEach item's key and content."""
        self.manifest = manifest
        self.walk = walk
        self.seen = seen
        self.excluded: set[str] = set()  # the paths of `exclude` that some record had
        self.warning: str | None = None  # about how the walk ended
        self._caller = caller
        self._mapper = mapper
        self._scope = Scope(prefix=(item,) if manifest.for_each else (), item=value, occurrence=seen.occurrence)

    def fetch(self, position: Position, admit: Callable[[], None], tries: Tries) -> Reply:
        """Changes nothing in the lane, so several may be in flight."""
        paging, walk = self.manifest.paging, self.walk
        link = str(position.cursor) if paging.mode == "link" and position.cursor is not None else None
        values = Values(
            page=position.page,
            offset=position.offset,
            size=paging.size,
            cursor=None if link else position.cursor,
            now=datetime.fromtimestamp(walk.started, UTC),
            since=None if walk.since is None else datetime.fromtimestamp(walk.since, UTC),
            item=self._scope.item,
        )
        return self._caller.fetch(values, link, admit, tries)

    def take(self, reply: Reply, stage: Stage) -> Tally:
        """Stages the reply's rows and steps past it. Raises CallFailed, with the walk as it was, if it is no page."""
        paging, walk = self.manifest.paging, self.walk
        page = steps.Page(
            total=_count(reply.read(paging.total_path)),
            has_more=read_flag(reply.read(paging.has_more_path)),
            cursor=self._cursor(reply),
        )
        found, signs = self._find(reply, page)
        items = found.items or []
        page.length, page.blank = len(items), found.items is None
        page.fingerprint = None if self._is_full_of_twins(items) else _fingerprint(found, bool(self.manifest.id))
        tally = Tally()
        if not (walk.rechecking or steps.repeats(walk, page.fingerprint)):
            tally = self._map(found, page, stage)
            page.cursor_known = page.cursor is not None and self.seen.met_cursor(page.cursor)
        page.counted_on = any(sign.value > walk.fetched + page.length for sign in signs.of("total"))
        steps.step(walk, page, paging)
        walk.heard = objections.hear(signs, walk, paging)
        if reply.status == 202 and not paging.trust_end:  # it has a list, which may not be finished
            walk.heard = walk.heard.model_copy(update={"troubled": True})
        self._confirm_end()
        tally.warn(*filter(None, [found.warning]), *self._warnings(page))
        if reply.masked and b"(secret:" in canonical(items):
            tally.warn("The API echoed a secret in its records, which hold (secret:NAME) in its place.")
        tally.warnings = list(map(self._caller.redactor.text, tally.warnings))
        return tally

    def fail(self, error: CallFailed) -> None:
        walk, paging = self.walk, self.manifest.paging
        no_such_item = bool(self.manifest.for_each) and error.status == 404 and not walk.pages
        cap = walk.heard.against_end
        if no_such_item or steps.ends_on_status(walk, error.status, paging):
            steps.end_on_status(walk, paging)
            self._confirm_end()
        elif cap and cap.reason == "result_cap" and error.status in steps.PAST_THE_END:
            walk.ending = Ending(reason="result_cap", message=self._caller.redactor.text(f"{cap.message} {error}"))
        else:
            walk.ending = Ending(reason="call_failed", message=str(error), passing=error.passing)

    def _is_full_of_twins(self, items: list[Any]) -> bool:
        """With no id, identical records may well fill one page after another in the middle of a list."""
        is_full = 1 < len(items) == self.walk.longest and not self.walk.one_page
        return is_full and not self.manifest.id and all(item == items[0] for item in items)

    def _find(self, reply: Reply, page: steps.Page) -> tuple[Found, Signs]:
        manifest, walk, redactor = self.manifest, self.walk, self._caller.redactor
        try:
            found, missing = find_records(manifest, reply.data, walk.names), None
        except NoRecords as error:
            found, missing = Found(None), str(error)
        except CallFailed as error:
            raise CallFailed(redactor.text(str(error))) from None
        signs = reply.signs(manifest.records_in(reply.data), len(found.items or ()))
        objections.declare(signs, page, walk, manifest.paging)
        if manifest.error_path or manifest.paging.trust_end:
            signs.drop("error", "failed")
        if reported := non_answers.reported_error(manifest, reply.data, found, signs, walk):
            raise CallFailed(
                f"The API reported an error at {redactor.text(reported[0])}: {redactor.excerpt(reported[1])}"
            )
        more = page.has_more if page.has_more is not None else page.total is None or page.total > walk.fetched
        if missing and more:
            raise CallFailed(redactor.text(missing))
        if non_answers.replaces_the_list(manifest, found, walk):
            raise CallFailed(f"{non_answers.NO_LIST} It says: {redactor.excerpt(canonical(reply.data))}")
        return found, signs

    def _map(self, found: Found, page: steps.Page, stage: Stage) -> Tally:
        """Counts the records into the page."""
        paging, walk, records = self.manifest.paging, self.walk, found.records
        if paging.max_records and page.length > paging.max_records - walk.fetched:
            page.length, page.truncated = paging.max_records - walk.fetched, True
            records = records.part(0, page.length)
        known = len(self.seen)
        tally = self._mapper.map(records, self._scope, stage)
        if self.manifest.id:
            self.seen.add_ids(tally.keys)
        page.new_ids = len(self.seen) - known
        page.distinct = page.new_ids if self.manifest.id else len(tally.keys)
        page.idless, page.usable, page.duplicates = tally.idless, tally.usable, tally.duplicates
        page.items, page.duplicate_items = tally.items, tally.duplicate_items
        page.cut_short, page.likeness = tally.cut_short, tally.likeness
        page.newest = tally.newest.timestamp() if tally.newest else None
        walk.names = list(found.names)
        if page.length:
            walk.listed = self.manifest.records if non_answers.is_list(found) else walk.listed or ""
        self.excluded |= found.excluded
        return tally

    def _confirm_end(self) -> None:
        """Takes `end` away from a walk whose replies contradict it."""
        manifest, walk = self.manifest, self.walk
        objection = walk.heard.incomplete or walk.heard.against_end
        if not (objection and walk.ending and walk.ending.reason == "end") or manifest.paging.trust_end:
            return
        way_out = f"If you want only what the manifest reaches, set {manifest.trust_key}."
        message = self._caller.redactor.text(f"{objection.message} {way_out}")
        if manifest.incremental:
            self.warning = message
        else:
            walk.ending = Ending(reason=objection.reason, message=message)

    def _cursor(self, reply: Reply) -> str | int | None:
        paging = self.manifest.paging
        if paging.mode not in ("cursor", "link"):
            return None
        found = next_link(reply, paging.next_path) if paging.mode == "link" else reply.read(paging.cursor_path)
        if found is None or found is False or found == "":
            return None
        if isinstance(found, bool | dict | list):
            raise CallFailed(f"paging.cursorPath leads to {type(found).__name__} where a text or a number belongs.")
        if len(str(found)) > MAX_CURSOR:
            raise CallFailed(f"The API gave a {paging.mode} of more than {MAX_CURSOR} characters.")
        return found if isinstance(found, int) else self._caller.redactor.seal(str(found))

    def _warnings(self, page: steps.Page) -> list[str]:
        paging, found = self.manifest.paging, []
        if self.walk.totals_ignored:
            found.append("The total at paging.totalPath does not count the whole list, so it was ignored.")
        if paging.total_path and page.total is None and self.walk.pages == 1 and page.length:
            found.append(f"The reply has no count at paging.totalPath ({paging.total_path}).")
        if paging.has_more_path and page.has_more is None and page.length:
            found.append(f"The reply has no true or false at paging.hasMorePath ({paging.has_more_path}).")
        return found


def _fingerprint(found: Found, identified: bool) -> int | None:
    """Two long pages are the same page if the same records, ids and all, stand at many places throughout both."""
    if not (items := found.items):
        return None
    stride = max(len(items) // SAMPLE, 1) if identified else 1
    keys = (found.records.keys or [])[::stride]
    return xxh3_64_intdigest(canonical([len(items), items[::stride], items[-1], *keys]))


def _count(value: Any) -> int | None:
    digits = str(value).strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None
