"""The names that an API gives its members, parameters and headers, apart from how it spells them."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`next_page`, `nextPage` and `X-Next-Page` are all `nextpage`."""
    return re.sub(r"^x-|[^a-z0-9]", "", name.lower())
