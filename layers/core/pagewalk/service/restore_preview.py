"""What a restore would change. Nothing is written."""

from pagewalk.backends.ports import Backend
from pagewalk.dataset import restore, versions, waiting
from pagewalk.service import history, records
from pagewalk.service.records import RestorePreview
from pagewalk.sources import state as states

SHOWN = 20  # changes of each op
TOO_LARGE = (
    "The two versions differ in too many rows to compare within one request. The restore itself has more time. "
    "To look first, use `pagewalk changes --since` or `pagewalk sql --as-of`."
)


def preview(backend: Backend, source_id: str, when: str) -> RestorePreview:
    task = history.restoring(backend, source_id, when)
    state = states.load(backend.table, source_id)
    state.begin_task(backend.clock.now(), task)  # only for its refusals: this state is never stored
    base, target = (versions.get(backend.table, source_id, number) for number in (state.head.version, task.version))
    with waiting.in_time(backend, TOO_LARGE) as files:
        counts, changes = restore.preview(files, base, target, SHOWN)
    room = records.PAGE_BYTES // len(counts)
    shown = [each for op in counts for each in records.fitting((one for one in changes if one["op"] == op), room)]
    return RestorePreview(
        version=base.number, added=counts["added"], updated=counts["updated"], removed=counts["removed"], changes=shown
    )
