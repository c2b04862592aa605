"""The units that a date format can tell apart. A time here is a count of milliseconds since 1970."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pagewalk.expressions.dates import EPOCH
from pagewalk.expressions.placeholders import write_instant

MILLISECOND = timedelta(milliseconds=1)
DAY = 86_400_000
_NEW_YEAR = datetime(2001, 1, 1, tzinfo=UTC)


class Unit(NamedTuple):
    length: int  # at most
    name: str

    def floor(self, time: int) -> int:
        if self.length <= DAY:
            return time - time % self.length
        day = moment_of(time - time % DAY)
        return time_of(day.replace(day=1) if self.name == "month" else day.replace(month=1, day=1))

    def after(self, time: int) -> int:
        """The start of the next one."""
        return self.floor(self.floor(time) + self.length)

    def ceil(self, time: int) -> int:
        return self.after(time - 1)


SECOND = Unit(1000, "second")
UNITS = (
    Unit(1, "millisecond"),
    SECOND,
    Unit(60_000, "minute"),
    Unit(3_600_000, "hour"),
    Unit(DAY, "day"),
    Unit(31 * DAY, "month"),
    Unit(366 * DAY, "year"),
)


def written_units(formats: Collection[str]) -> list[Unit]:
    """Those that these formats write between them, from the smallest up."""

    def written(moment: datetime) -> list[str | int]:
        return [write_instant(moment, format) for format in formats]

    shown = [unit for unit in UNITS if written(_NEW_YEAR + unit.length * MILLISECOND) != written(_NEW_YEAR)]
    return shown or [UNITS[-1]]


def time_of(moment: datetime) -> int:
    return (moment - EPOCH) // MILLISECOND


def moment_of(time: int) -> datetime:
    return EPOCH + time * MILLISECOND
