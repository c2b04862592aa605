"""Before a dataset is written to, makes it an Iceberg table if it is not one where it stands. It takes no call."""

from pagewalk.backends.ports import Write
from pagewalk.dataset import iceberg, upgrade
from pagewalk.dataset.store import Writer
from pagewalk.dataset.versions import Version
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.source import Source
from pagewalk.sources.state import State


def writer(lock: SourceLock, source: Source) -> Writer:
    state = lock.state
    return Writer(lock.scratch, state.id, lock.fence, state.open_run(), source.history)


def as_table(lock: SourceLock, source: Source, head: Version) -> Version:
    """One write publishes the new files, so a worker that dies leaves the dataset as it was."""
    if iceberg.is_described(lock.backend, head):
        return head
    version, ledger = upgrade.rewrite(writer(lock, source), head, lock.state.head.ledger)

    def publish(state: State) -> list[Write]:
        state.head.ledger = ledger
        state.ask_for_inspections(source)
        return [version.write()]

    lock.change(publish)
    return version
