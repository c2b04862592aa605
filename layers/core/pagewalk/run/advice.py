"""What to change after a run, and where. It is shown in the console too, so it names no option of the command."""

from collections.abc import Callable
from typing import NamedTuple

from pagewalk.manifest.model import Manifest
from pagewalk.paging.walk import Ending, Reason
from pagewalk.sources.report import Advice, Report
from pagewalk.sources.state import HeldFor

CONFIRM = "if you confirm their removal"
_BY_SETTING = {  # of a failed call
    "budget.callsPerMinute": "The API is limiting calls. Slow them with budget.callsPerMinute, or run again later.",
    "changes.tokenPath": "The API may no longer know the saved sync token. Start a full run, which gets a new one.",
    "paging": "The first page came, but a later one did not. Check how the next page is asked for.",
    "paging.endStatus": "If this status is how the API says that there is nothing more, add it to paging.endStatus. "
    "Otherwise check how the page is asked for.",
    "paging.resultCap": "If the API caps a query, put that cap in paging.resultCap, and such windows will be halved.",
    "paging.size": "Ask for smaller pages.",
    "records": "The reply has no list at the records path. Choose the list that holds the records.",
    "request": "The API did not accept the request. Check its parameters and body against what the API said.",
    "request.timeout": "The API did not answer in time. Run again, ask for smaller pages, or allow it longer.",
    "request.url": "Check that request.url is the address of the API's list, and that the API is up.",
}


class _Run(NamedTuple):
    report: Report
    ending: Ending
    manifest: Manifest
    held_for: HeldFor

    @property
    def starts_again(self) -> bool:
        """Whether the next run will fetch the same pages, and get no further."""
        return bool(self.report.fetched) and self.manifest.paging.is_paged and not self.manifest.resumes


def for_run(report: Report, ending: Ending, manifest: Manifest, held_for: HeldFor) -> Advice | None:
    """None for a complete run that left nothing out."""
    if report.file and ending.reason == "crashed":
        return Advice(setting=None, text="Upload the file again.")
    if report.file and ending.reason == "error":
        mend = f"Set {ending.setting} to match the file" if ending.setting else "Mend the file where the message says"
        return Advice(setting=ending.setting, text=f"{mend}, and upload it again.")
    return BY_REASON[ending.reason](_Run(report, ending, manifest, held_for))


def for_held(held_for: HeldFor, manifest: Manifest) -> Advice:
    """What will remove the held rows, and what will not."""
    changes, sweep = manifest.changes, manifest.sweep
    if held_for == "empty" and not sweep.allow_empty:
        text = (
            "While the API gives no records at all, no number of runs removes the held rows. "
            f"They go {CONFIRM}, if you set sweep.allowEmpty, or if a full walk finds other records and not these."
        )
        return Advice(setting="sweep.allowEmpty", text=text)
    if held_for == "unlisted":
        text = f"The held rows go if the API says a second time that they are gone, or {CONFIRM}."
        if manifest.expand and not manifest.appends:
            return Advice(setting="expand.append", text=f"{text} To keep them, as a time series, set expand.append.")
        return Advice(setting=None, text=text)
    if changes and not changes.full_every:
        text = (
            f"The held rows go if a full walk misses them too, or {CONFIRM}. "
            "A walk for changes does not count, so start a full run, or set changes.fullEvery."
        )
        return Advice(setting="changes.fullEvery", text=text)
    walk = "run" if manifest.incremental else "full walk"
    text = f"The held rows go if the next {walk} finds records but misses them again, or {CONFIRM}."
    if held_for == "mass" and sweep.max_fraction < 1:
        usual = "If so large a drop is usual, raise sweep.maxFraction."
        return Advice(setting="sweep.maxFraction", text=f"{text} {usual}")
    return Advice(setting=None, text=text)


def _left_out(run: _Run) -> Advice | None:
    """Of the largest loss."""
    report = run.report
    losses = {_skipped: report.skipped, _dropped: max(report.dropped.values(), default=0), _same_ids: report.duplicates}
    largest = max(losses, key=lambda advise: losses[advise])
    return largest(run) if losses[largest] else None


def _skipped(run: _Run) -> Advice:
    report, manifest = run.report, run.manifest
    mandatory = {key: field.name for key, field in manifest.fields_by_key.items() if field.mandatory}
    if manifest.id and (report.idless * 2 >= report.skipped or not mandatory):
        return Advice(setting="id", text="Records with no id are skipped. Set id to a path that every record has.")
    if not mandatory:
        setting = "record" if manifest.record else "records"
        return Advice(
            setting=setting, text=f"Nulls in the list are skipped. Check that {setting} leads to the records."
        )
    names = " or ".join(map(repr, list(mandatory.values())[:5]))
    text = f"Records with no value for {names} are skipped. Check the field's path, or stop making it mandatory."
    return Advice(setting=f"{next(iter(mandatory))}.mandatory" if len(mandatory) == 1 else "fields", text=text)


def _dropped(run: _Run) -> Advice:
    name = max(run.report.dropped, key=lambda name: run.report.dropped[name])
    if not (setting := run.manifest.misfit_key(name)):
        return Advice(setting=None, text="NaN and Infinity cannot be stored. No setting keeps them.")
    key, _, member = setting.rpartition(".")
    if member == "multiValued":
        return Advice(setting=setting, text=f"{name!r} has lists of values. Make it multiValued.")
    field = run.manifest.fields_by_key[key]
    way_out = (
        "Give it their format, or make it a STRING" if field.type == "DATE" else "Choose a type that holds them all"
    )
    lists = "" if field.multi_valued else "; if they are lists, make it multiValued"
    return Advice(setting=setting, text=f"Values of {name!r} do not fit {field.type}. {way_out}{lists}.")


def _same_ids(run: _Run) -> Advice:
    manifest = run.manifest
    setting = run.ending.setting or "id"
    also = ", or expand.id for expanded items," if manifest.expand and not run.ending.setting else ""
    text = f"Only one row is kept for each id. Unless that is meant, set {setting}{also} to what tells them apart."
    return Advice(setting=setting, text=text)


def _bad_ids(run: _Run) -> Advice:
    return _skipped(run) if run.report.idless > run.report.duplicates else _same_ids(run)


def _no_usable_records(run: _Run) -> Advice:
    if run.ending.setting:
        text = (
            "Check that deleted.path and deleted.equals match only deleted records. If all are, set sweep.allowEmpty."
        )
        return Advice(setting=run.ending.setting, text=text)
    return _skipped(run)


def _budget(run: _Run) -> Advice:
    setting, key = run.ending.setting, run.manifest.budget.key
    shared = f" in each source of the key {key!r}" if key and setting != "budget.maxCallsPerRun" else ""
    if run.starts_again:
        more = f", or raise {setting}{shared}" if setting else ""
        text = f"The next run starts from the first page again. Set paging.resume to let it go on from here{more}."
        return Advice(setting="paging.resume", text=text)
    if setting is None:
        return Advice(setting=None, text="The API's own limit is spent. Run again once it renews.")
    wait = "Run again" if setting == "budget.maxCallsPerRun" else "Wait until the calls renew"
    return Advice(setting=setting, text=f"{wait}, or raise {setting}{shared}.")


def _max_pages(run: _Run) -> Advice:
    if run.manifest.resumes:
        text = "The next run goes on from here. Raise paging.maxPages to get further in each."
    else:
        text = "Raise paging.maxPages, or set paging.resume to let the next run go on from here."
    return Advice(setting="paging.maxPages", text=text)


def _cancelled(run: _Run) -> Advice:
    if run.starts_again:
        text = "Run again, which starts from the first page. With paging.resume, a stopped walk goes on where it was."
        return Advice(setting="paging.resume", text=text)
    return Advice(setting=None, text="Run again to finish.")


def _call_failed(run: _Run) -> Advice:
    setting, manifest = run.ending.setting, run.manifest
    if setting is None:
        return Advice(setting=None, text="The fault seems to be the API's, and may pass. Run again later.")
    if setting == manifest.credential_key:
        if setting == "auth" and not manifest.auth:
            return Advice(setting=setting, text="The API asks for credentials. Add them in auth.")
        later = "If the login's server was only down, run again. Otherwise check" if run.ending.passing else "Check"
        return Advice(setting=setting, text=f"{later} {setting}, and give its secrets again if they have changed.")
    return Advice(setting=setting, text=_BY_SETTING.get(setting, f"Correct {setting} as the message says."))


def _stalled(run: _Run) -> Advice:
    setting = "paging.cursorParam" if run.manifest.paging.cursor_param else "paging"
    position = "position and the window" if run.manifest.windows else "position"
    return Advice(
        setting=setting, text=f"The API repeats itself. Check that it knows the {position} by the names sent."
    )


def _result_cap(run: _Run) -> Advice:
    manifest = run.manifest
    if run.ending.setting:
        return Advice(
            setting=run.ending.setting, text="Ask the API for more items of that list, or fetch it with forEach."
        )
    if not manifest.windows:
        text = "The API gives only part of its list for this query. Narrow the query, or split it by time with windows."
        return Advice(setting="windows", text=text)
    if not manifest.paging.result_cap:
        return Advice(setting="paging.resultCap", text=_BY_SETTING["paging.resultCap"])
    text = "A window has more than the API gives. Send its times in a finer format, or narrow the query."
    return Advice(setting="request", text=text)


def _more_available(run: _Run) -> Advice:
    if (setting := run.ending.setting) is None:
        return Advice(setting=None, text="The list went on after what seemed its end. Run again.")
    mend = "Check paging" if run.manifest.paging.is_paged else "Choose a paging.mode"
    text = f"The API has more records. {mend}, or set {run.manifest.trust_key} if you want only these."
    return Advice(setting=setting, text=text)


def _count_mismatch(run: _Run) -> Advice:
    text = {
        None: "The list shrank during the walk. Run again.",
        "id": "Some ids came twice. Check id, and ask the API for an order that does not change.",
        "paging.totalPath": "Run again, since the list may have changed. If this recurs, check paging, "
        "and that paging.totalPath counts these records.",
    }
    return Advice(setting=run.ending.setting, text=text[run.ending.setting])


def _field_lost(run: _Run) -> Advice:
    text = (
        f"Correct {run.ending.setting} to match the records. If the API no longer has it, take it out of the manifest."
    )
    return Advice(setting=run.ending.setting, text=text)


def _too_large(run: _Run) -> Advice:
    if setting := run.ending.setting:
        return Advice(setting=setting, text="List the columns that you want in fields.")
    return Advice(setting=None, text="Free disk space if that ran out. Otherwise keep less, or split the source.")


def _crashed(run: _Run) -> Advice:
    text = "Memory may have run out. Ask for smaller pages, or give the worker more memory."
    return Advice(setting="paging.size" if run.manifest.paging.size else None, text=text)


def _always(setting: str | None, text: str) -> Callable[[_Run], Advice]:
    return lambda run: Advice(setting=setting or run.ending.setting, text=text)


BY_REASON: dict[Reason, Callable[[_Run], Advice | None]] = {
    "end": _left_out,
    "max_pages": _max_pages,
    "max_records": _always("paging.maxRecords", "Raise paging.maxRecords, or take it out to fetch the whole list."),
    "budget": _budget,
    "cancelled": _cancelled,
    "call_failed": _call_failed,
    "stalled": _stalled,
    "result_cap": _result_cap,
    "count_mismatch": _count_mismatch,
    "more_available": _more_available,
    "bad_ids": _bad_ids,
    "sweep_held": lambda run: for_held(run.held_for, run.manifest),
    "no_usable_records": _no_usable_records,
    "field_lost": _field_lost,
    "no_parent": _always("forEach.source", "Run the source that forEach.source names first, or name another."),
    "parent_failed": _always(None, "Mend the source that this one follows, and run both again."),
    "error": _always(None, "Put right what the message names, and run again."),
    "crashed": _crashed,
    "too_large": _too_large,
}
