from typing import Any, Literal

import link_header  # type: ignore[import-untyped]

from pagewalk.errors import CallFailed
from pagewalk.expressions.paths import header_name
from pagewalk.paging.cursors import Cursor, cursor_of
from pagewalk.paging.modes.base import Chained
from pagewalk.paging.reply import Reply
from pagewalk.paging.walk import Position
from pagewalk.settings.urls import resolve

HOW_TO_CALL = ("method", "headers", "body", "merge")  # as STAC defines them


class LinkPaging(Chained):
    """Follows the address at nextPath, or in the Link header."""

    mode: Literal["link"] = "link"
    replays = True
    reads = ("nextPath",)

    def cursor_in(self, reply: Reply) -> Cursor | None:
        return next_link(reply, self.next_path)

    def headers_read(self) -> list[str]:
        return super().headers_read() + ([] if self.next_path else ["link"])

    def link(self, position: Position) -> Cursor | None:
        return position.cursor

    def token_in(self, reply: Reply, path: str, is_sent: bool) -> Cursor | None:
        return super().token_in(reply, path, is_sent) if is_sent else next_link(reply, path)

    def position_after(self, token: Cursor, is_sent: bool) -> Position:
        return super().position_after(token, is_sent and not str(token).startswith(("http://", "https://")))


def next_link(reply: Reply, next_path: str | None) -> Cursor | None:
    """The absolute address of the following page or, if its link says how to call it, that link.

    Raises CallFailed if what is there cannot be read as a link.
    """
    name = header_name(next_path) if next_path else "link"
    found: Any = _header_links(reply.headers.get("link", "")) if name == "link" else reply.read(next_path)
    if isinstance(found, list):
        found = _marked_next(found)
    how = {}
    if isinstance(found, dict) and (not found or "href" in found):
        how = {key: found[key] for key in HOW_TO_CALL if found.get(key) is not None and name != "link"}
        found = found.get("href")
    if found is None or found is False:
        return None
    if not isinstance(found, str):
        raise CallFailed(
            f"paging.nextPath ({next_path}) leads to neither an address nor a list of links with rel and href. "
            "If it is a page number or a token, use cursor mode."
        ).about("paging.nextPath")
    if not found.strip():
        return None
    address = resolve(reply.url, found)
    return cursor_of({"href": address, **how} if how else address)


def _header_links(header: str) -> list[dict[str, Any]]:
    try:
        links = link_header.parse(header.replace("\t", " ").strip(" ,")).links
    except link_header.ParseException:
        raise CallFailed("The reply's Link header is malformed, so the next page is not known.") from None
    return [{"href": link.href, **{key.lower(): value for key, value in link.attr_pairs}} for link in links]


def _marked_next(links: list[Any]) -> Any:
    if not all(isinstance(link, dict) and "href" in link for link in links):
        return links[0] if len(links) == 1 else links
    for link in links:
        rel = link.get("rel")
        if "next" in " ".join(map(str, rel if isinstance(rel, list) else [rel])).lower().strip("'").split():
            return None if link.get("results") == "false" else link  # a link to poll, as Sentry gives
    return None
