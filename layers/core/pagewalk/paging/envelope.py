"""The envelope of a reply: the members that stand around its list of records and may speak of that list."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from pagewalk.expressions.paths import spell, steps_of
from pagewalk.expressions.spelling import plain

MAX_DEPTH = 6
MAX_KEYS = 200  # of one object
MAX_MEMBERS = 2000
MAX_NAME = 60

# Objects by their name: those that are about something else, and those that are about the reply.
_ASIDE = re.compile(
    r".*(ratelimit|quota|usage|credits?|throttl|shards|clusters|aggregations?|facet|filters?|filtering|sorting|debug"
    r"|timing|related|included|includes|schema|linked).*|rate|cost|aggs|previous|prev|before"
)
_ABOUT_THE_REPLY = re.compile(
    r".*(meta|metadata|paging|pagination|paginator|pager|pages?|pageinfo|cursors?|links?|header|attr|attributes)"
    r"|pag(e|ing|ination).*|head|(result|results|search|query|response|request|list)?(info|information|summary|set|context)|counts?"
    r"|total.*|hits|next.*"
)
_PLACE_IN_A_LIST = re.compile(
    r"(current)?page(number|size)?|perpage|limit|offset|skip|start(at|index)?|cursor|next.*|has(more|next).*"
)
_PLACES = re.compile("link|next|prev|request")  # lists that hold no records
_OWN_ID = {"id", "uuid", "guid"}
_MONEY = {"currency", "currencycode", "subtotal"}
_LISTS = {"nodes", "edges", "data", "items", "results", "records"}


class Member(NamedTuple):
    keys: tuple[str, ...]  # a header's name, or the way to a member of the body
    name: str  # the last key, plain
    value: Any
    beside: Mapping[str, Any]  # its object's members, by plain name
    of_list: bool = True  # its object is known to describe the list, so a count there counts the records
    of_thing: bool = False  # its object is something in its own right, such as an order
    header: bool = False

    @property
    def path(self) -> str:
        return f"header:{self.keys[0]}" if self.header else spell(self.keys)


class Envelope(NamedTuple):
    members: list[Member]
    outer: int | None  # the length of the list that the records path passes through, if it does


def envelope_of(data: Any, records: str) -> Envelope:
    """Follows the records path, and gathers what stands beside each step. It never enters a record."""
    members: list[Member] = []
    node, keys = data, tuple[str, ...]()
    for step in steps_of(records):
        if type(node) is dict and step.kind in ("key", "pointer"):
            members += islice(_members(node, keys, True, but=step.key), MAX_MEMBERS)
            node = node.get(step.key)
        elif type(node) is list and step.position is not None and -len(node) <= step.position < len(node):
            if type(node[step.position]) is list and type(node[0]) is dict:  # a pair: [counts, rows]
                members += islice(_members(node[0], (*keys, "0"), True), MAX_MEMBERS)
            elif type(node[step.position]) is list and len(node) == 2:  # or [rows, total], either way round
                members += (Member((*keys, str(at)), "total", node[at], {}) for at in (0, 1) if type(node[at]) is int)
            node = node[step.position]
        else:
            return Envelope(members, len(node) if type(node) is list else None)
        keys = (*keys, step.key)
    return Envelope(members, None)


def top_members(data: dict[str, Any]) -> list[Member]:
    """Of an object that stands where the records should, and may be no record at all."""
    return [member for member in islice(_members(data, (), True), MAX_MEMBERS) if len(member.keys) == 1]


def _members(node: dict[str, Any], keys: tuple[str, ...], of_list: bool, but: str | None = None) -> Iterator[Member]:
    given = [(key, value) for key, value in islice(node.items(), MAX_KEYS) if len(key) <= MAX_NAME and key != but]
    beside = {_name(key): value for key, value in given}
    has_place = any(map(_PLACE_IN_A_LIST.fullmatch, beside))
    of_thing = not has_place and not (_OWN_ID.isdisjoint(beside) and _MONEY.isdisjoint(beside))
    for key, value in given:
        name = _name(key)
        path = (*keys, key)
        yield Member(path, name, value, beside, of_list or has_place, of_thing)
        if type(value) is list and len(value) == 1:  # JSON made from XML wraps each member in a list
            path, value = (*path, "0"), value[0]
            if type(value) in (str, int):
                yield Member(path, name, value, beside, of_list or has_place, of_thing)
        if type(value) is dict and len(keys) < MAX_DEPTH:
            about_reply = bool(_ABOUT_THE_REPLY.fullmatch(name))
            if not _ASIDE.fullmatch(name) and (about_reply or not _stands_alone(value)):
                yield from _members(value, path, about_reply and (of_list or not name.startswith("total")))


def _name(key: str) -> str:
    """Without a namespace, as in `@odata.count` and `hydra:totalItems`."""
    return plain(re.sub(r"^@?(odata|iot)\.|^\w+:+", "", key))


def _stands_alone(node: dict[str, Any]) -> bool:
    """Whether an object has an id or a list of its own, and so speaks of that."""
    for key, value in islice(node.items(), MAX_KEYS):
        name = plain(key[:MAX_NAME])
        if name in _OWN_ID and key != "@id":  # in JSON-LD, even a page has one
            return True
        if type(value) is list and not _PLACES.match(name) and (name in _LISTS or (value and type(value[0]) is dict)):
            return True
    return False
