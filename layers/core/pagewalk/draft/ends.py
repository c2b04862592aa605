"""The total and the flag that a draft declares. They will steer its walks, so its own pages must bear them out."""

from pagewalk.draft.probe import Answer, Probe
from pagewalk.paging.signs import Sign, Signs
from pagewalk.paging.vocabulary import HAS_MORE, IS_LAST


def declared(probe: Probe, pages: list[Answer]) -> dict[str, str]:
    """An estimate or a lower bound is passed over."""
    reply, signs, went_on = pages[0].reply, probe.signs(pages[0]), len(pages) > 1
    assert reply
    seen = len({mark for page in pages for mark in page.marks})
    totals = [sign for sign in signs.of("total", "count") if str(reply.read(sign.path)) == str(sign.value)]
    totals.sort(key=lambda sign: (sign.kind != "total", len(sign.path)))
    found = {}
    if believed := [sign for sign in totals if sign.value >= seen]:
        found["totalPath"] = believed[0].path
    flags = [sign for sign in signs.of("flag") if reply.read(sign.path) is not None]
    if more := [sign for sign in flags if HAS_MORE.fullmatch(sign.name) and (sign.value or not went_on)]:
        found["hasMorePath"] = more[0].path
    # A `done` that was never seen false may speak of a job.
    elif last := [sign for sign in flags if IS_LAST.fullmatch(sign.name) and sign.value and went_on]:
        found["isLastPath"] = last[0].path
    return found


def has_more(signs: Signs) -> Sign | None:
    return next((sign for sign in signs.of("flag") if HAS_MORE.fullmatch(sign.name)), None)
