"""ISO 8601 durations. A month is 30 days, and a year 365."""

import re
from datetime import timedelta
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from pagewalk.problems import quoted

MAX_DURATION = timedelta(days=36_500)
_TIMEDELTA = SchemaValidator(core_schema.timedelta_schema())


def duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    try:
        if not isinstance(value, str) or not re.fullmatch(r"P.*\d[YMWDHS]", text := value.strip().upper()):
            raise ValueError
        length: timedelta = _TIMEDELTA.validate_python(text)
    except ValueError:
        raise ValueError(f"expected an ISO 8601 duration such as P7D or PT30M, found {quoted(value)}") from None
    if length > MAX_DURATION:
        raise ValueError(f"expected at most 100 years, found {quoted(value)}")
    return length
