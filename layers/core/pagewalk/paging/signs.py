"""Signs: what a reply says, in members that the manifest does not name, about more records or about being no answer.

They are told by families of names, not by provider. Runs, previews and drafts all read them here.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from pagewalk.expressions.paths import keys_of
from pagewalk.expressions.spelling import plain, read_flag
from pagewalk.paging import vocabulary as names
from pagewalk.paging.envelope import MAX_NAME, Member, envelope_of

LINK_HEADER = "header:link"
MAX_SAID = 300  # characters of a message

Kind = Literal[
    "link",  # to the next page
    "cursor",  # or a token, or whatever else says where the next page starts
    "blank",  # a place for one of those, with nothing in it
    "flag",  # true if there is more, and false if this is all
    "cut",  # a flag that says that there is more, and whose opposite would say nothing
    "total",
    "count",  # the total, unless it counts only this page
    "estimate",
    "bound",  # a total that is a lower bound
    "pages",
    "limit",  # the most records that one reply may hold
    "incomplete",
    "failed",  # the reply says so of itself
    "error",  # which may be about one of its records
]
Reading = tuple[Kind, Any] | None

_ADDRESS = re.compile(r"https?://|[/?]|[\w/.-]+\?[\w$%]+=")
_DIGITS = re.compile(r"(?P<digits>[0-9]{1,18})(\.0|(?P<or_more>\+))?")
# As in a query, a JSON body, a GraphQL document or SQL: limit=5, page[size]=5, "limit": "5", first: 5, LIMIT 5.
_NAMED_NUMBER = re.compile(r"""(?<![\w$])(?P<name>[\w$-]{1,40})[\]\\"']*+[\s=:]++["']?(?P<number>[0-9]+)(?![\w.-])""")
_NEXT_IN_HEADER = re.compile(r""";\s*rel\s*=\s*["']?([\w ]* )?next\b(?!-)""", re.IGNORECASE)
_LEADS_TO_NOTHING = re.compile(r"""rel="next"[^,<]*;\s*results="false\"""")
_FAILED = re.compile(r"error|fail(ed|ure)?|(?!404)[45][0-9][0-9]")  # a 404 may only say that the list is empty
_QUOTED = re.compile(r"""(?<!\w)(["']).*?\1""")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NOTHING = ("", "0", "-1", "null", "none", "false", "ok", "success")


class Sign(NamedTuple):
    kind: Kind
    path: str
    value: Any
    name: str = ""  # plain


class Signs:
    """`length` is the number of records in the reply. `sent` is the request as text: what it holds is only an echo."""

    def __init__(self, data: Any, headers: Mapping[str, str], records: str, length: int, sent: str = "") -> None:
        envelope = envelope_of(data, records)
        self.members = envelope.members
        self._length, self._sent = length, sent
        noun = re.sub("(ies|s)$", "", plain(["", *keys_of(records)][-1][:MAX_NAME]))
        things = f"({names.THINGS}|{noun}(s|ies|y)?)" if noun else names.THINGS
        self._total, self._count = (re.compile(each.format(things=things)) for each in (names.TOTAL, names.COUNT))
        self.all = [
            Sign(found[0], member.path, found[1], member.name)
            for member in (*_header_members(headers), *self.members)
            if (found := _flag(member) or self._number(member) or self._pointer(member) or self._failure(member))
        ]
        if envelope.outer is not None and not 0 < envelope.outer == length:
            self.drop("total", "count", "estimate", "bound", "limit")  # they count the outer list
        if any("filter" in sign.name for sign in self.of("total")):  # any other total is from before the filter
            self.all = [sign for sign in self.all if sign.kind != "total" or "filter" in sign.name]
        self.given = list(self.all)  # before the manifest and the walk have had their say

    def of(self, *kinds: Kind) -> list[Sign]:
        return [sign for sign in self.all if sign.kind in kinds]

    def drop(self, *kinds: Kind) -> None:
        self.all = [sign for sign in self.all if sign.kind not in kinds]

    def reached_limit(self) -> Sign | None:
        """A limit, in the request or echoed in the reply, that is exactly what came."""
        for found in _NAMED_NUMBER.finditer(self._sent):
            if found["number"] == str(self._length) and names.ASKED_LIMIT.fullmatch(plain(found["name"])):
                return Sign("limit", f"the request's {found['name']}", self._length)
        return next((sign for sign in self.of("limit") if sign.value == self._length), None)

    def _number(self, member: Member) -> Reading:
        found = member.of_list and type(member.value) in (int, float, str) and _DIGITS.fullmatch(str(member.value))
        if not found:
            return None
        name, number = member.name, int(found["digits"])
        if name == "value" and len(member.keys) > 1:  # {"total": {"value": 10000, "relation": "gte"}}
            name = plain(member.keys[-2])
        if names.PAGES.fullmatch(name):
            counts_this_page = name == "pagecount" and number == self._length
            return None if counts_this_page or (member.of_thing and "total" not in name) else ("pages", number)
        if names.LIMIT.fullmatch(name):
            return None if names.LIMIT_OR_LENGTH.fullmatch(name) and number % 5 else ("limit", number)
        if names.REMAINING.fullmatch(name):
            of_calls = member.header or any("reset" in other for other in member.beside)
            return ("cut", True) if number and not (of_calls or member.of_thing) else None
        if not (kind := self._kind_of_count(names.ESTIMATE.sub("", name), member)):
            return None
        if found["or_more"] or _is_lower_bound(member.beside):
            return "bound", number
        return "estimate" if names.ESTIMATE.search(name) or _is_inexact(member.beside) else kind, number

    def _kind_of_count(self, name: str, member: Member) -> Kind | None:
        if self._total.fullmatch(name):
            return None if member.of_thing and name in ("total", "totalsize") else "total"
        if self._count.fullmatch(name):
            return None if member.of_thing and names.PLAIN_COUNT.fullmatch(name) else "count"
        # Beside a page size or a next link, the total of anything is that of the list.
        paged = (names.NEXT.fullmatch(other) or names.LIMIT.fullmatch(other) for other in member.beside)
        return "total" if names.TOTAL_OF_ANYTHING.fullmatch(name) and any(paged) else None

    def _pointer(self, member: Member) -> Reading:
        name, value = member.name, member.value
        if name == "link" and member.header and _LEADS_TO_NOTHING.search(value):
            return "flag", False
        if (name == "link" and member.header) or (name.endswith(("link", "links")) and type(value) is list):
            return ("link", value) if _has_next_link(value) else None
        is_address = type(value) is str and _ADDRESS.match(value)
        is_next = names.NEXT.fullmatch(name) or (
            is_address and len(member.keys) > 1 and names.NEXT.fullmatch(plain(member.keys[-2]))
        )
        opaque_offset = name in ("offset", "position") and type(value) is str and not value.lstrip("-").isdecimal()
        if not (is_next or names.CURSOR.fullmatch(name) or opaque_offset):
            return None
        if _is_blank(value):
            return "blank", None
        is_bound = member.keys[-2:] == ("cursors", "after") and member.beside.get("before")  # every page has both
        if not is_next and (value == "*" or is_bound or self._is_echo(value)):
            return None
        return "link" if is_address else "cursor", value

    def _failure(self, member: Member) -> Reading:
        return None if member.name == "status" and self._is_echo(member.value) else _failure(member)

    def _is_echo(self, value: Any) -> bool:
        return type(value) is str and any(mark + value in self._sent for mark in "=\"'")


def errors_in(members: list[Member]) -> list[Sign]:
    found = ((member, _failure(member)) for member in members)
    return [Sign(each[0], member.path, each[1]) for member, each in found if each and each[0] in ("error", "failed")]


def logged_out(members: list[Member]) -> list[Sign]:
    """Where a reply says that it does not know the caller. Beside records, that may be no fault."""
    return [Sign("error", each.path, each.value) for each in members if not each.of_thing and _says_logged_out(each)]


def _says_logged_out(member: Member) -> bool:
    if names.IS_LOGGED_IN.fullmatch(member.name):
        return read_flag(member.value) is False
    if type(member.value) is not str or not names.WORDS.fullmatch(member.name):
        return False
    own_words = _QUOTED.sub("", member.value[:MAX_SAID])  # what it quotes may be the terms of a search
    return bool(names.LOGGED_OUT.search(" ".join(_WORD.findall(own_words)).lower()))


def _flag(member: Member) -> Reading:
    name, value = member.name, member.value
    if name == "moreresults" and type(value) is str and "MORE_RESULTS" in value:
        value = not value.startswith("NO_")
    said = read_flag(value)
    if said is None or (str(value) in ("0", "1") and names.NUMBER_OR_FLAG.fullmatch(name)):
        return None
    if names.HAS_MORE.fullmatch(name) or names.NEXT.fullmatch(name):
        return "flag", said
    if said and names.IS_CUT.fullmatch(name):
        return "cut", True
    if member.of_thing:  # a task that is not done, an order that is partial
        return None
    if said and names.IS_INCOMPLETE.fullmatch(name):
        return "incomplete", True
    if member.of_list and names.IS_LAST.fullmatch(name):
        return "flag", not said
    return ("cut", True) if member.of_list and not said and names.IS_WHOLE.fullmatch(name) else None


def _failure(member: Member) -> Reading:
    name, value = member.name, member.value
    if member.header or not member.of_list:
        return None
    if name == "shards" and type(value) is dict and not _is_blank(value.get("failed")):
        return "incomplete", True
    has_message = name != "code" or any(other.endswith(("message", "msg")) for other in member.beside)
    if names.STATUS.fullmatch(name) and has_message and not member.of_thing and _FAILED.fullmatch(str(value).lower()):
        return "failed", value
    if name in ("ok", "success") and read_flag(value) is False:
        return "failed", value
    if name == "result" and type(value) is str and value.isalpha() and _FAILED.fullmatch(value.lower()):
        return None if member.of_thing else ("error", value)  # not "failed": it may be the verdict on its records
    return ("error", value) if names.ERROR.fullmatch(name) and not _is_blank(value) else None


def _is_blank(value: Any) -> bool:
    if type(value) in (dict, list):
        return all(map(_is_blank, value.values() if type(value) is dict else value))
    return str(value).strip().lower() in _NOTHING


def _is_lower_bound(beside: Mapping[str, Any]) -> bool:
    relations = (str(value).lower() for name, value in beside.items() if name.endswith("relation"))
    flags = (value for name, value in beside.items() if name.endswith("lowerbound"))
    return not {"gte", "greater_than_or_equal_to"}.isdisjoint(relations) or any(flags)


def _is_inexact(beside: Mapping[str, Any]) -> bool:
    return any(
        (value is True and names.IS_INEXACT.fullmatch(name)) or (value is False and names.IS_EXACT.fullmatch(name))
        for name, value in beside.items()
    )


def _has_next_link(links: list[Any] | str) -> bool:
    """In a Link header, or in a list of links."""
    if isinstance(links, str):
        return bool(_NEXT_IN_HEADER.search(links))
    return any(
        type(link) is dict
        and "next" in re.findall(r"[\w-]+", str(link.get("rel") or link.get("relation")).lower())
        and not _is_blank(link.get("href") or link.get("url") or link.get("uri"))
        for link in links
    )


def _header_members(headers: Mapping[str, str]) -> Iterator[Member]:
    for header, text in headers.items():
        if re.search("rate|quota|usage|credit|cost|cache", header) or len(header) > MAX_NAME:
            continue
        # A vendor's prefix goes: X-WP-Total, X-Pagination-Page-Count.
        values = {plain(re.sub(r"^.*-(?=total|has-|cursor|hits|search-after)|^(x-)?pagination-", "", header)): text}
        if total := re.fullmatch(r"(?!bytes)(\w+ )?(\d+-\d+|\*)/(\d+)", text):  # a range, as in Content-Range
            values = {"total": total[3]}
        elif "pagination" in header and text.startswith("{"):
            with suppress(ValueError, RecursionError):
                values = {plain(key[:MAX_NAME]): value for key, value in json.loads(text).items()}
        yield from (Member((header,), name, value, values, header=True) for name, value in values.items())
