"""A good reply, as the rest of the engine sees it. Every secret in it is sealed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import unquote_plus

from pydantic import BaseModel

from pagewalk.expressions.paths import compile_path, header_name

if TYPE_CHECKING:
    from pagewalk.paging.signs import Signs


class ShownRequest(BaseModel, defer_build=True):
    """A request with its secrets masked."""

    method: str
    url: str
    headers: dict[str, str]
    body: str | None


@dataclass(frozen=True)
class Reply:
    url: str  # after redirects
    status: int
    headers: Mapping[str, str]  # names in lower case
    data: Any  # None for an empty body
    request: ShownRequest
    token: Literal["new", "cached"] | None = None
    masked: bool = False  # the API echoed a secret in `data`
    calls_left: int | None = None  # by the provider's meter
    request_digest: int = 0  # hashes by which a later run knows the same call, and the same answer
    content_digest: int = 0
    etag: str | None = None  # if the page can be asked for with it
    is_known: bool = False  # it is as an earlier run read it, so it was not parsed and has no `data`

    def read(self, path: str | None) -> Any:
        """The value at a path of `paging`, which may name a header."""
        if not path:
            return None
        header = header_name(path)
        return self.headers.get(header) if header else compile_path(path)(self.data)

    def signs(self, records: str, length: int) -> "Signs":
        from pagewalk.paging.signs import Signs  # its patterns are slow to compile, and reading a manifest needs none

        """`records` is the path of its list, which has this length."""
        sent = f"{unquote_plus(self.request.url)} {self.request.body or ''}"
        return Signs(self.data, self.headers, records, length, sent)
