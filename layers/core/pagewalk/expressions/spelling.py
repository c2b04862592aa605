"""Names and flags, apart from how an API spells them."""

import re
from functools import lru_cache
from typing import Any

_SPELLINGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`next_page`, `nextPage` and `X-Next-Page` are all `nextpage`."""
    return re.sub(r"^x-|[^a-z0-9]", "", name.lower())


def read_flag(value: Any) -> bool | None:
    return _SPELLINGS.get(str(value).strip().lower()) if type(value) in (bool, int, str) else None
