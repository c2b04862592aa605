"""An object whose members are the parameters of the next call, such as MediaWiki's `continue`."""

from collections.abc import Iterator

from pagewalk.draft import slots
from pagewalk.draft.ways.base import Clues, Proposal


def tried(clues: Clues) -> Iterator[Proposal]:
    for sign in clues.signs.of("cursor"):
        if type(sign.value) is not dict or any(type(value) in (dict, list) for value in sign.value.values()):
            continue
        paging = {"mode": "cursor", "cursorPath": sign.path}
        if slots.has_json_body(clues.request) and all(name.isidentifier() for name in sign.value):
            members = {slots.new_slot(clues.request, name): f"{{cursor.{name}}}" for name in sign.value}
            request = slots.put_each(clues.request, members)
            # The first call now lacks those members, even any that were pasted.
            if any(clues.chained(request, paging, clues.first)):
                yield from clues.chained(request, paging, clues.probe.start(request, paging))
        yield from clues.followed(clues.request, paging | {"cursorParam": "*"})
        return
