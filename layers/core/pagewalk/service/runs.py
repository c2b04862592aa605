"""Asking for a run, cancelling it, and reading its report."""

from pagewalk.backends.ports import Backend
from pagewalk.budget import counters
from pagewalk.errors import Conflict, NotFound
from pagewalk.schedule.tick import nudge
from pagewalk.sources import registry
from pagewalk.sources import state as states
from pagewalk.sources.registry import check_runnable
from pagewalk.sources.report import Report, reports_group
from pagewalk.sources.run_state import RunOptions
from pagewalk.sources.state import State


def request(backend: Backend, source_id: str, options: RunOptions = RunOptions()) -> str:
    """The id of the new run, or of the one under way."""
    check_runnable(backend, registry.get(backend.table, source_id))

    def ask(state: State) -> None:
        if options.full and state.run and not state.run.full:
            raise Conflict(f"{state.name} is already running, and not in full. Ask again when that run is over.")
        state.ask_for_run(backend.clock.now(), options)

    state = states.change(backend, source_id, ask)
    assert state.run
    nudge(backend, state)
    return state.run.report.run


def cancel(backend: Backend, source_id: str) -> bool:
    """Whether a run was under way. It starts no further call, and publishes what it has fetched."""

    def mark(state: State) -> None:
        if state.run:
            state.run.cancelled = True
            state.run.wake_at = min(state.run.wake_at, backend.clock.now())

    state = states.change(backend, source_id, mark)
    if state.run:
        counters.notify(backend, registry.get(backend.table, source_id))
    nudge(backend, state)
    return state.run is not None


def reports(backend: Backend, source_id: str, limit: int = 50) -> list[Report]:
    """Newest first, with the run under way."""
    state = states.load(backend.table, source_id)
    items = backend.table.list(reports_group(source_id), descending=True, limit=limit)
    found = {item.key: Report.model_validate_json(item.doc) for item in items}
    if state.run:
        found.setdefault(state.run.report.run, state.run.shown)
    return [_up_to_date(found[run], state) for run in sorted(found, reverse=True)[:limit]]


def report(backend: Backend, source_id: str, run: str) -> Report:
    state = states.load(backend.table, source_id)
    if state.run and state.run.report.run == run:
        return state.run.shown
    if item := backend.table.get(reports_group(source_id), run):
        return _up_to_date(Report.model_validate_json(item.doc), state)
    raise NotFound(
        f"{state.name} has no run {run!r}. `pagewalk runs` lists those that are kept: "
        "for 30 days, or for its keepHistory if that is longer."
    )


def _up_to_date(report: Report, state: State) -> Report:
    """Deliveries go on after a run, so the last report shows them as they now stand."""
    if state.last and state.last.run == report.run:
        report.destinations = state.destinations()
    return report
