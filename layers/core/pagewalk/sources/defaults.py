"""How a project's defaults go under a manifest."""

from contextlib import suppress
from typing import Any

from pagewalk.settings.request import headers_in, pairs_in
from pagewalk.settings.urls import drop_query

Json = dict[str, Any]

KINDS = {"auth": "type", "paging": "mode"}  # another kind has other keys, so it takes none from the defaults


def with_defaults(manifest: Json, defaults: Json) -> Json:
    defaults = {key: value for key, value in defaults.items() if _applies(key, value, manifest)}
    if isinstance(own := manifest.get("request"), dict) and isinstance(shared := defaults.get("request"), dict):
        own = _in_members(own)
        manifest, defaults = manifest | {"request": own}, defaults | {"request": _yielding(_in_members(shared), own)}
    whole: Json = merged(manifest, defaults)
    return whole


def merged(own: Any, default: Any, any_case: bool = False) -> Any:
    """A list is replaced whole, and a null takes a default away."""
    if not (isinstance(own, dict) and isinstance(default, dict)):
        return own
    spelled = {key.lower(): key for key in own} if any_case else {}
    default = {spelled.get(key.lower(), key): value for key, value in default.items()}
    both = default | {
        key: merged(value, default.get(key), key in ("headers", "extraHeaders")) for key, value in own.items()
    }
    return {key: value for key, value in both.items() if not (key in default and key in own and value is None)}


def _applies(key: str, default: Any, manifest: Json) -> bool:
    if manifest.get("file") and key in ("request", "auth", "paging", "budget"):
        return False
    both = (manifest.get(key), default) if key in KINDS else ()
    return len({str(each[KINDS[key]]).lower() for each in both if isinstance(each, dict) and each.get(KINDS[key])}) < 2


def _in_members(request: Json) -> Json:
    """Parameters and headers that are written as one text are merged by name too."""
    for key, read in (("params", pairs_in), ("headers", headers_in)):
        if isinstance(request.get(key), str):
            with suppress(ValueError):  # the manifest's own check says what is wrong
                request = request | {key: read(request[key])}
    return request


def _yielding(default: Json, own: Json) -> Json:
    """A parameter that one has in its URL and the other in `params` would be sent twice."""
    result = dict(default)
    if isinstance(default.get("params"), dict) and isinstance(own.get("url"), str):
        named = pairs_in(own["url"].partition("?")[2])
        result["params"] = {name: value for name, value in default["params"].items() if name not in named}
    if isinstance(default.get("url"), str) and isinstance(own.get("params"), dict):
        result["url"] = drop_query(default["url"], own["params"])
    return result
