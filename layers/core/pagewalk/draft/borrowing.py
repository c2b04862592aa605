"""What a draft's calls take from the source that it is made for: its credentials, and its budget."""

from contextlib import suppress
from typing import Any

from pagewalk.backends.ports import Backend
from pagewalk.draft.base_source import BaseSource, Json
from pagewalk.draft.curl import Pasted
from pagewalk.draft.sketch import Sketch
from pagewalk.errors import CallFailed, Refused
from pagewalk.expressions.placeholders import placeholders_in, secret_names
from pagewalk.manifest.loading import read_manifest
from pagewalk.manifest.model import Budget
from pagewalk.service import budgets, secrets
from pagewalk.settings.request import headers_in, pairs_in
from pagewalk.settings.urls import origin_of_template
from pagewalk.sources.routes import secret_routes
from pagewalk.sources.source import Source, UnsavedSource

CONNECTION = ("proxy", "verifyTls", "clientCert", "caCert")
PASTED_INSTEAD = (
    "The source's auth is kept, but the draft was made with the pasted credential. Take out one of the two."
)
NOT_USED = "The source's credentials were not used: "
ELSEWHERE = (
    "they go only to the origin that they were given for, and this address is at another. "
    "To use them there, first put it in request.url and give them again."
)


def sketch_for(backend: Backend, pasted: Pasted, base: BaseSource) -> tuple[Sketch, dict[str, str]]:
    """The pasted request with the source's credentials, if it may have them, and the values of their secrets."""
    sketch, own, auth = Sketch(pasted), _credentials_in(base.part("request")), base.auth
    if not (base.stored or base.part("request").get("url")):  # what was typed for a new source is for its first URL
        base = base._replace(
            manifest=base.manifest | {"request": base.part("request") | {"url": sketch.request["url"]}}
        )
    if sketch.auth or sketch.secrets:
        own, auth = {key: value for key, value in own.items() if key in CONNECTION and key not in sketch.request}, None
        # A pasted secret must not take the name, and so the place, of one that the source goes on using.
        replaced = ("request", "auth") if sketch.auth else ("request",)
        kept = [own, base.destinations, *(value for key, value in base.manifest.items() if key not in replaced)]
        sketch = Sketch(pasted, taken=_secrets_in(kept))
        sketch.notes += [PASTED_INSTEAD] if base.auth and not sketch.auth else []
    if not (own or auth):
        return sketch, {}
    request = own | sketch.request
    for key in own.keys() & sketch.request.keys() & {"headers", "params"}:
        taken = {name.lower() for name in own[key]}
        others = {name: value for name, value in sketch.request[key].items() if name.lower() not in taken}
        request[key] = others | own[key]
    try:
        values = _values(backend, base, own, {"request": request | {"readOnly": True}, "auth": auth}, sketch.secrets)
    except Refused as refusal:
        if "proxy" in own and _is_same_origin(base, sketch.request["url"]):  # no call may go around it
            raise Refused(f"No call was made, since the source has a proxy and {refusal.problems[0].message}") from None
        sketch.notes.append(NOT_USED + refusal.problems[0].message)
        return sketch, {}
    sketch.request, sketch.auth = {key: request[key] for key in (*sketch.request, *own)}, auth or sketch.auth
    return sketch, values


def budget_for(backend: Backend, base: BaseSource, url: str) -> tuple[Budget, str]:
    """As for a preview."""
    source = _source(base, {"request": {"url": url}, "budget": base.budget})
    return budgets.for_preview(backend.table, source, base.stored)


def _credentials_in(request: Json) -> Json:
    """How the request connects, and its headers and parameters that hold a secret or a token."""
    found = {key: request[key] for key in CONNECTION if request.get(key) not in (None, "")}
    with suppress(ValueError):  # they are half-written
        params = request.get("params")
        params = pairs_in(params) if isinstance(params, str) else params if isinstance(params, dict) else {}
        in_url = pairs_in(str(request.get("url")).partition("?")[2])
        for key, members in (("params", in_url | params), ("headers", headers_in(request.get("headers")))):
            if isinstance(members, dict) and (secret := {name: each for name, each in members.items() if _signs(each)}):
                found[key] = secret
    return found


def _signs(value: Any) -> bool:
    return any(found.name in ("secret", "token") for found in placeholders_in(value))


def _secrets_in(value: Any) -> set[str]:
    with suppress(ValueError):  # a placeholder is half-written
        return secret_names(value)
    return set()


def _values(backend: Backend, base: BaseSource, own: Json, drafted: Json, pasted: dict[str, str]) -> dict[str, str]:
    """Raises Refused unless every secret would go only where it already does.

    For a stored one, that is what a save allows. For one that came with the source, it is where the source sends it.
    """
    read_manifest({"name": "draft", **drafted})
    source = _source(base, drafted)
    allowed = _routes_as_written(base, own)
    needed = {name: routes for name, routes in secret_routes(source).items() if name not in pasted}
    # A proxy, or trust in a certificate, was meant for one API too.
    if not (needed or _is_same_origin(base, drafted["request"]["url"])):
        raise Refused(ELSEWHERE)
    if all(routes <= allowed.get(name, set()) for name, routes in needed.items()):
        source = source.model_copy(update={"secrets_arn": base.secrets_arn})
    elif not base.stored or needed.keys() & base.typed.keys():
        raise Refused(ELSEWHERE if allowed else "request.url does not yet say where they may go.")
    merged = secrets.merge(
        backend, UnsavedSource(source, base.typed | pasted, may_lack_secrets=True), base.stored, base.forget
    )
    if merged.missing:
        raise Refused(f"the secret {merged.missing[0]} has no value yet.")
    return {name: (merged.external | merged.own)[name] for name in needed}


def _is_same_origin(base: BaseSource, url: str) -> bool:
    with suppress(ValueError, CallFailed):
        return origin_of_template(str(base.part("request").get("url"))) == origin_of_template(url)
    return False


def _routes_as_written(base: BaseSource, own: Json) -> dict[str, set[str]]:
    request = own | {"url": base.part("request").get("url")}
    keys = {"request": request, "auth": base.auth, "forEach": base.part("forEach") or None}
    with suppress(ValueError, CallFailed):
        return secret_routes(_source(base, keys))
    return {}


def _source(base: BaseSource, keys: Json) -> Source:
    """Under the name that the console previews it by, so that both draw on the same counters."""
    name = base.stored.source.name if base.stored else budgets.NAMELESS
    return Source.model_construct(name=name, json_api_manifest={"name": "draft", **keys})
