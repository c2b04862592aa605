"""One `--as-of` for several datasets, though a run belongs to one source."""

from functools import cached_property

from pagewalk.errors import Conflict, NotFound
from pagewalk.service import history
from pagewalk.targets import Json, Target


class Moment:
    """The run's own source is read as the run left it, and every other as it stood when the run finished."""

    def __init__(self, target: Target, when: str) -> None:
        self._target, self._when = target, when
        self._is_time = history.time_in(when) is not None

    def for_source(self, source_id: str) -> str:
        """A run of that source, or a time."""
        return self._when if self._is_time or self._report(source_id) else self._finished

    @cached_property
    def _finished(self) -> str:
        """Sources that start in the same second can have a run's id in common."""
        readable = (source["id"] for source in self._target.sources() if not source["status"]["error"])
        ends = [report["finished"] for report in map(self._report, readable) if report]
        if not ends:
            raise NotFound(f"No source has a run {self._when!r}. `pagewalk runs NAME` lists those that are kept.")
        if not all(ends):
            raise Conflict(history.UNFINISHED.format(self._when))
        return str(max(ends))

    def _report(self, source_id: str) -> Json | None:
        try:
            return self._target.report(source_id, self._when)
        except NotFound:
            return None
