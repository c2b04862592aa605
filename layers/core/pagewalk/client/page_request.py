"""The request for one page, without its auth."""

from dataclasses import replace

from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values
from pagewalk.http.addresses import origin
from pagewalk.http.redact import Redactor
from pagewalk.http.requests import build
from pagewalk.http.wire import HttpRequest
from pagewalk.manifest.model import Manifest
from pagewalk.paging.cursors import Cursor


def page_request(manifest: Manifest, values: Values, link: Cursor | None, redactor: Redactor) -> HttpRequest:
    assert manifest.request
    if isinstance(values.cursor, str):
        values = replace(values, cursor=redactor.unseal(values.cursor))
    request = build(manifest.request, values, manifest.paging.cursor_param)
    if link is None:
        return request
    link = redactor.unseal(str(link))
    if origin(link) != origin(request.url):
        raise CallFailed(
            f"The next link leads to another origin, {origin(link)}, and was not followed: "
            f"credentials and headers go only to {origin(request.url)}."
        )
    return replace(request, url=link)
