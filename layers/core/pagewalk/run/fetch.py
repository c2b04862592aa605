"""Makes a run's calls, as many at once as are allowed, until every walk has ended or the run must stop or wait."""

from collections.abc import Iterator

from pagewalk.budget.windows import Spent
from pagewalk.client.caller import Caller
from pagewalk.http.retry import Tries, Wait
from pagewalk.paging.walk import Ending
from pagewalk.run import stages
from pagewalk.run.active import ActiveRun
from pagewalk.run.checkpoints import Checkpoints
from pagewalk.run.in_flight import Call, InFlight
from pagewalk.run.known_pages import KnownPages
from pagewalk.run.open_walks import OpenWalk, OpenWalks
from pagewalk.run.open_windows import OpenWindows
from pagewalk.run.run_budget import RunBudget
from pagewalk.run.waiting import Cancelled, Waiter, waiting_until
from pagewalk.sources import registry
from pagewalk.sources.grants import given_grant
from pagewalk.sources.token_store import SecretTokenStore

CANCELLED = Ending(reason="cancelled", message="The run was cancelled.")


class Fetcher:
    def __init__(self, run: ActiveRun) -> None:
        self._run, self._paging = run, run.manifest.paging
        self._waiter = waiter = Waiter(run, self._while_waiting)
        self._budget = RunBudget(run, waiter)
        secrets = registry.secrets_of(run.backend, run.source)
        grant = given_grant(run.manifest.auth, secrets)
        tokens = SecretTokenStore(run.lock, grant) if grant else None
        # The run began before a save, or under a command that had the secrets. What it has fetched is still published.
        if lacking := ", ".join(sorted(set(run.source.missing_secrets) - secrets.keys())):
            setting = run.manifest.credential_key
            run.checkpoint.stop = Ending(
                reason="error", message=f"It waits for the secrets: {lacking}.", setting=setting
            )
        caller = Caller(run.manifest, secrets, waiter, waiter, tokens, self._budget.meter.close, run.worker.logins)
        self._mask = caller.redactor.text
        self._in_flight = InFlight(self._paging.concurrency, self._budget.admit, waiter)
        self._pause: Wait | None = None
        self.walks = (OpenWindows if run.manifest.windows else OpenWalks)(run, caller, self._budget.left)
        self.known_pages = KnownPages(run)
        self.checkpoints = Checkpoints(run, self.walks)

    def next_answered(self) -> Call | None:
        """The earliest call, once it has its reply or has failed."""
        checkpoint = self._run.checkpoint
        while True:
            if self._run.cancelled:
                checkpoint.stop = CANCELLED
            if checkpoint.stop is None and self._pause is None:
                self._launch()
            if not self._in_flight.calls:
                return None
            try:
                if call := self._in_flight.take():
                    return call
            except Wait as wait:
                self._pause = self._pause if self._pause and self._pause.until > wait.until else wait
            except Cancelled:
                checkpoint.stop = CANCELLED
            except Spent as spent:
                checkpoint.stop = Ending(reason="budget", message=str(spent), setting=spent.setting)
            self.checkpoints.save_if_due()

    def park_or_end(self) -> None:
        """Once no call is in flight. Ends at a checkpoint."""
        run, pause, self._pause = self._run, self._pause, None
        if pause and run.checkpoint.stop is None:
            stages.park(run, pause.until, self._mask(waiting_until(pause.until, pause.why)))
        else:
            if self.walks.all_ended:  # the calls in flight reached the end after all, or only second looks are left
                run.checkpoint.stop = None
            self.walks.stop_all(run.checkpoint.stop)
            stages.end_walking(run)
        run.checkpoint.page_notes = run.page_notes.flush()  # not worth a request at every checkpoint
        self.checkpoints.save(self._budget.release())
        run.worker.watch(run.report)

    def _while_waiting(self, what: str) -> None:
        self.checkpoints.save_if_due(self._mask(what))

    def _launch(self) -> None:
        in_flight = self._in_flight
        if not in_flight.has_room:
            return
        for current in self._walks_to_serve():
            for ahead, position in enumerate(current.upcoming()):
                if in_flight.has(current, position):
                    continue
                tries = Tries() if ahead else current.saved.tries
                in_flight.launch(current, position, tries, self.known_pages.find(current, position))
                # Under a slow pace, launching all that fit first would leave replies uncounted for long.
                if not in_flight.has_room or (self._budget.meter.is_paced and in_flight.calls[0].reply.done()):
                    return

    def _walks_to_serve(self) -> Iterator[OpenWalk]:
        """The open walks, then new ones for as long as the caller keeps asking."""
        yield from list(self.walks.open)
        while self._can_afford_another() and (opened := self.walks.open_next()):
            yield opened

    def _can_afford_another(self) -> bool:
        """The last of a budget, spread over many walks, would finish none of them."""
        walks, left = self.walks, self.walks.calls_left()
        if not walks.open or left is None or not self._paging.is_paged:
            return True
        longest = max(walks.longest, *(each.saved.walk.this_run.pages for each in walks.open))
        return bool(walks.longest) and left >= (len(walks.open) + 1) * longest
