"""From a URL or a curl command to a manifest for the user to read and keep. Guessing happens only here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from pagewalk.backends.ports import Backend
from pagewalk.budget.meter import Meter
from pagewalk.draft import base_source, borrowing, curl, layout, merging, paging, slots, start
from pagewalk.draft.probe import Lent, Probe
from pagewalk.draft.sketch import Sketch
from pagewalk.draft.slots import Request, Slot
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.errors import CallFailed
from pagewalk.expressions.paths import compile_path, keys_of
from pagewalk.expressions.placeholders import placeholders_in, secret_names
from pagewalk.manifest import checks
from pagewalk.manifest.loading import read_manifest
from pagewalk.rows.values import text_of
from pagewalk.service import tokens
from pagewalk.service.deadline import Deadline
from pagewalk.service.shown import Shown
from pagewalk.sources.grants import given_grant

MAX_SAMPLE = 1000
LOG_IN = (
    "The URL redirects to a web page, most likely to log in. Paste a curl command that has your credentials, "
    'such as "Copy as cURL" gives in a browser that is logged in.'
)

_NO_NOUN = re.compile(r"v?[\d.]*|api|rest|graphql|search|query|list|page|data|edges|nodes|\{.*")


class Drafted(Shown):
    manifest: dict[str, Any]
    secrets: dict[str, str]  # as they were pasted
    notes: list[str]
    needs_confirmation: bool = False  # a POST that was not sent
    replaced: list[str] = Field(default_factory=list)  # the paths of the source's keys that are changed or gone


def draft(backend: Backend, text: str, read_only: bool = False, source: dict[str, Any] | None = None) -> Drafted:
    """`read_only` is the user's word that a POST changes nothing. Raises Refused, or CallFailed for the first call.

    `source` is the one that the draft is for, as its user has written it so far.
    """
    pasted, deadline = curl.read(text), Deadline(backend)
    if source is None:
        drafted = _draft(deadline, Sketch(pasted), read_only, Lent())
        drafted.notes += [] if drafted.needs_confirmation else checks.warnings(read_manifest(drafted.manifest))
        return drafted
    base = base_source.read(backend, source)
    sketch, secrets = borrowing.sketch_for(backend, pasted, base)
    manifest = read_manifest({"name": "draft", "request": sketch.request | {"readOnly": True}, "auth": sketch.auth})
    budget, counters = borrowing.budget_for(backend, base, sketch.request["url"])
    meter = Meter(replace(backend, clock=deadline), budget, counters)
    with tokens.token_store(backend, given_grant(manifest.auth, secrets), base.stored, deadline.at) as token_store:
        try:
            drafted = _draft(deadline, sketch, read_only, Lent(secrets, meter, budget, token_store))
        except CallFailed as failure:
            unused = [note for note in sketch.notes if note.startswith(borrowing.NOT_USED)]
            raise CallFailed(" ".join([str(failure), *unused]), failure.status) from None
    drafted.manifest = merging.merge(base, drafted.manifest, is_explored=not drafted.needs_confirmation)
    if "concurrency" in base.part("paging"):
        drafted.notes = [note for note in drafted.notes if note != paging.AT_ONCE]
    drafted.notes += [] if drafted.needs_confirmation else merging.notes_on(drafted.manifest)
    drafted.replaced = list(merging.replaced(base.manifest, drafted.manifest, added_too=bool(base.stored)))
    return drafted


def _draft(deadline: Deadline, sketch: Sketch, read_only: bool, lent: Lent) -> Drafted:
    notes = sketch.notes
    request, taken_out = start.by_name(_respaced(sketch.request), notes)
    if request.get("method") == "POST":
        request = {"method": "POST", "readOnly": read_only} | request
    probe = Probe(deadline, sketch, request, lent)
    probe.manifest(request | {"readOnly": True})  # a bad request is refused before the user is asked to confirm it
    manifest: dict[str, Any] = {"name": _name(request["url"]), "request": request}
    if sketch.auth:
        manifest["auth"] = sketch.auth
    if unconfirmed := not request.get("readOnly", True):
        notes.append("Nothing was sent. Confirm that this POST only reads, and the rest will be filled in.")
    else:
        manifest |= _explore(probe, request, taken_out, notes)
        manifest |= probe.reading
        manifest["flatten"] = {"dates": True}
    used = secret_names(manifest)  # a token may have turned out to be a place in the list
    if secrets := {name: value for name, value in sketch.secrets.items() if name in used}:
        notes.insert(0, f"Moved into secrets: {', '.join(secrets)}.")
    return Drafted(manifest=manifest, secrets=secrets, notes=notes, needs_confirmation=unconfirmed)


def _respaced(request: Request) -> Request:
    """In a GraphQL query, `edges{cursor}` would be read as a placeholder."""
    query = compile_path("body.query")(request)
    if isinstance(query, str) and any(placeholders_in(query)):
        from pagewalk.draft.queries import respaced

        return slots.put(request, ("body", "query"), respaced(query))
    return request


def _explore(probe: Probe, request: Request, taken_out: list[Slot], notes: list[str]) -> dict[str, Any]:
    """The keys of the manifest that only the API can tell."""
    first = probe.first
    if first.failure and probe.was_sent_to_web_page:
        raise CallFailed(f"{LOG_IN} {first.failure}", first.failure.status)
    if first.failure:
        raise first.failure
    data = first.reply and first.reply.data
    probe.layout = layout.layout_of(data)
    probe.read_again()
    if not first.items:
        what = "an empty list" if probe.layout else "no list of records"
        notes.append(f"The reply has {what}, so the id and the paging could not be told. Try another URL.")
        return {"records": probe.records}

    if "(secret:" in text_of(first.items):
        notes.append(
            "A secret's value is in the records, and will be masked there. If it is no credential, write it out."
        )
    name = _name(request["url"], keys_of(probe.records) if probe.is_graphql(request) else [])
    nouns = [name, *keys_of(probe.records)[-1:]]
    probe.marker.id = ["@key"] if first.records.keys else layout.id_of(first.items[:MAX_SAMPLE], data, *nouns)
    probe.read_again()
    proposal = paging.propose(Clues(probe, request, taken_out))
    id_paths = probe.marker.id
    if id_paths != ["@key"] and any(layout.is_shared(id_paths, page.items) for page in proposal.pages):
        id_paths = []
    sample = max((page.items for page in proposal.pages[2:]), key=len, default=[]) or [
        record for page in proposal.pages for record in page.items[:MAX_SAMPLE]
    ]
    notes += [*_paging_notes(proposal), *_row_notes(data, probe.layout, sample, id_paths)]
    keys = {
        "name": name,
        "description": "resultCap" in proposal.paging and paging.STOPGAP,  # notes are not kept
        "request": proposal.request,
        "paging": proposal.paging,
        **probe.layout,
        "id": id_paths[0] if len(id_paths) == 1 else id_paths,
    }
    return {key: value for key, value in keys.items() if value}


def _paging_notes(proposal: Proposal) -> Iterator[str]:
    mode = proposal.paging["mode"]
    if len(proposal.pages) > 1:
        yield f"Paging by {mode} was tried: the second page brought new records."
    elif mode != "none":
        yield f"Everything fits in one page for now, so paging by {mode} could not be tried in full."
    yield from proposal.notes
    if mode != "none" and "totalPath" not in proposal.paging:
        yield "No total was found. If the API gives one, set paging.totalPath, so that a run can see what it missed."


def _row_notes(data: Any, where: dict[str, str], sample: list[Any], id_paths: list[str]) -> Iterator[str]:
    if not id_paths:
        unique = ", ".join(layout.unique_paths(sample))
        hint = f" Unique in the sample: {unique}." if unique else ""
        yield f"No id was found, so an edited record will count as one removed and one added. Set id if you can.{hint}"
    if where.get("columnsPath", "").endswith("[0]"):
        yield "The first row was taken for the columns' names. If it is a record, take out columnsPath."
    if type(sample[0]) is list:
        yield "Each record is a list, kept whole in the column value. Set columnsPath if the reply names the columns."
    if beside := layout.lists_left_out(data, where):
        yield f"These lists beside the records are left out: {', '.join(beside)}. Each needs a source of its own."
    if cut := layout.cut_lists(sample):
        yield (
            f"The API cuts these lists short inside the records: {', '.join(cut)}. "
            "Ask it for more items, or fetch them with a forEach source."
        )


def _name(url: str, keys: Sequence[str] = ()) -> str:
    """The last word that says what is listed."""
    parts = urlsplit(url)
    words = [
        parts.hostname or "",
        *(re.sub(r"\.\w+(\.gz)?$", "", unquote(part)) for part in parts.path.split("/")),
        *keys,
    ]
    nouns = [re.sub(r"[^\w-]+", "-", word).strip("-")[:60] for word in words if not _NO_NOUN.fullmatch(word)]
    return next(filter(None, reversed(nouns)), "source")
