"""What an earlier reading of a page found, apart from its records, and how to tell that a reply would read the same.

Of the reply it holds hashes, counts, the next position and where its signs stood: no other value.
"""

from dataclasses import replace

from pydantic import BaseModel
from xxhash import xxh3_64_intdigest

from pagewalk.http.wire import HttpRequest, HttpResponse
from pagewalk.paging.cursors import Cursor
from pagewalk.paging.modes.base import Paging
from pagewalk.paging.reply import Reply, ShownRequest
from pagewalk.paging.signs import Sign
from pagewalk.rows.values import canonical

NOT_MODIFIED = 304
MAX_ETAG = 200


class KnownPage(BaseModel):
    request: int  # these three are hashes, by the functions below
    content: int
    headers: int | None
    etag: str | None = None  # to ask with
    records: str  # the path of its list
    signs: list[Sign]
    length: int
    fingerprint: int | None
    total: int | None
    has_more: bool | None
    page_count: int | None
    cursor: Cursor | None


def request_digest(request: ShownRequest) -> int:
    """The values of headers are left out: an ETag belongs to an address, and no sign is read from them."""
    return xxh3_64_intdigest(canonical([request.method, request.url, sorted(request.headers), request.body]))


def content_digest(response: HttpResponse, url: str) -> int:
    """Of the body, and of what decides how it is read. `url` is where it came from, with its secrets sealed."""
    how = canonical([response.status, response.headers.get("content-type"), url])
    return xxh3_64_intdigest(response.body, seed=xxh3_64_intdigest(how))


def what_headers_say(reply: Reply, paging: Paging, records: str, length: int) -> int | None:
    """A hash of the headers that paging reads, and of the signs in any. None if there are neither."""
    read = [reply.headers.get(name) for name in paging.headers_read()]
    signs = without_texts(replace(reply, data=None).signs(records, length).all)
    return xxh3_64_intdigest(canonical([read, sorted(map(repr, signs))])) if read or signs else None


def without_texts(signs: list[Sign]) -> list[Sign]:
    """Of a page with records, only flags and counts are weighed. Of a cursor, it matters whether it could be sent."""

    def weighed(sign: Sign) -> object:
        if sign.kind in ("link", "cursor", "error", "failed"):
            return "" if type(sign.value) in (str, int) else None
        return sign.value

    return [sign._replace(value=weighed(sign)) for sign in signs]


def usable_etag(request: HttpRequest, response: HttpResponse, paging: Paging) -> str | None:
    """The reply's ETag, if a 304 to the same request could mean nothing but that the reply is the same."""
    etag = response.headers.get("etag", "")
    is_conditional = any(name.lower().startswith("if-") for name in request.headers)
    if request.method != "GET" or response.status != 200 or is_conditional or NOT_MODIFIED in paging.end_status:
        return None
    return etag if 0 < len(etag) <= MAX_ETAG and etag.isascii() and etag.isprintable() and etag != "*" else None
