"""What a deployed function's memory and scratch storage hold. Past it a run fails by name, instead of being killed."""

from pagewalk.backends.machine import for_memory, lambda_memory, large_memory
from pagewalk.errors import TooLarge

MAX_ROWS = 10_000_000
MAX_DATASET_ROWS = 30_000_000
MAX_PARTS = 1000  # a version's entry lists them, and DynamoDB takes 400 KB
MAX_ITEMS = 500_000
MAX_ONE_FILE = 4 * 2**30  # S3 copies up to 5 GB in one step
# Publishing does not wait, so the large function costs it little more, and takes it long before it must.
SMALL_SHARE = 0.05
# A walk holds its ids, twice if records moved. The small function has room for over two thirds of the most.
WALK_SHARE = 0.5


def check_rows(rows: int) -> None:
    _check(rows, MAX_ROWS, "One run or walk has more than the limit of {:,} rows. Split it by windows or forEach")


def check_dataset(rows: int) -> None:
    if rows > MAX_DATASET_ROWS:
        raise TooLarge(
            f"The dataset has more than the limit of {MAX_DATASET_ROWS:,} rows. Split it into several sources."
        )


def check_parts(parts: int) -> None:
    if parts > MAX_PARTS:
        raise TooLarge(f"The dataset has more than the limit of {MAX_PARTS:,} files. Split it into several sources.")


def check_one_file(size: int) -> None:
    if lambda_memory() and size > MAX_ONE_FILE:
        raise TooLarge(f"As one Parquet file the dataset would pass the limit of {MAX_ONE_FILE // 2**30} GB.")


def check_items(items: int) -> None:
    _check(items, MAX_ITEMS, "forEach has more than the limit of {:,} items. Split the parent and this source")


def is_large(rows: int, items: int) -> bool:
    return rows > MAX_ROWS * SMALL_SHARE or items > MAX_ITEMS * SMALL_SHARE


def is_long_walk(rows: int) -> bool:
    return rows > MAX_ROWS * WALK_SHARE


def _check(count: int, most: int, message: str) -> None:
    """Less memory lowers a limit. More does not raise it, since time and scratch storage stay the same."""
    limit = min(most, for_memory(most, large_memory()))
    if count > limit:
        ending = "." if limit == most else ", or raise the stack's FunctionMemory."
        raise TooLarge(message.format(limit) + ending)
