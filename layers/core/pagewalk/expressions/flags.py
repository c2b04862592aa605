"""True and false, as APIs spell them in a body or a header."""

from typing import Any

_SPELLINGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def read_flag(value: Any) -> bool | None:
    return _SPELLINGS.get(str(value).strip().lower()) if type(value) in (bool, int, str) else None
