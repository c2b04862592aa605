"""Which files a run writes again, so that they stay few. Each rule keeps its cost in step with the changes."""

from collections.abc import Mapping, Sequence

from pagewalk.dataset.sql import MB
from pagewalk.dataset.versions import Part

PART_BYTES = 128 * MB
BUDGET = 256 * MB  # of rows that one run moves, once it has moved any
DEAD_SHARE = 1 / 3


def newest_to_merge(sizes: Sequence[int], new: int, ratio: int = 1) -> int:
    """How many of the last files join the new one: each that is at most `ratio` times all that came after it.

    Sizes then fall geometrically, so the number of files, and of times that a row is rewritten, is a logarithm.
    """
    for count, size in enumerate(reversed(sizes)):
        if size > ratio * new:
            return count
        new += size
    return len(sizes)


def parts_to_rewrite(parts: Sequence[Part], leaving: Mapping[int, int], new_rows: int) -> list[Part]:
    """Those that are small or largely dead. `leaving` counts, by part, the rows that this run takes from it."""
    live = {part.number: part.live - leaving.get(part.number, 0) for part in parts}
    size = {part.number: part.data.size * live[part.number] // part.data.rows for part in parts}
    wasted = [part for part in parts if live[part.number] <= part.data.rows * (1 - DEAD_SHARE)]
    small = [part for part in parts if part not in wasted and size[part.number] < PART_BYTES / 2]
    merged = newest_to_merge([live[part.number] for part in small], new_rows)
    chosen, moved = [], 0
    for part in [*sorted(wasted, key=lambda part: size[part.number]), *small[::-1][:merged]]:
        if not moved or moved + size[part.number] <= BUDGET:
            chosen.append(part)
            moved += size[part.number]
    return chosen
