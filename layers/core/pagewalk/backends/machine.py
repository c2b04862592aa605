"""Whether this process is a Lambda function, and how much memory it was given."""

import gc
import os

STANDARD_MEMORY = 3008  # MB: the default of FunctionMemory, for which the limits are stated
FIXED_MEMORY = 256  # MB that Python and its libraries take, whatever the data


def lambda_memory() -> int | None:
    """In MB. None anywhere but on Lambda, which sets the variable itself."""
    size = os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")
    return int(size) if size else None


def large_memory() -> int | None:
    """In MB: that of the function to which this one can leave its work, or else its own."""
    size = os.environ.get("PAGEWALK_LARGE_MEMORY")
    return int(size) if size else lambda_memory()


def is_small_function() -> bool:
    return (lambda_memory() or 0) < (large_memory() or 0)


def for_memory(standard: int, memory: int | None = None) -> int:
    """An amount that suits the standard memory, in proportion to what this function, or `memory`, has for data."""
    for_data = (memory or lambda_memory() or STANDARD_MEMORY) - FIXED_MEMORY
    return standard * for_data // (STANDARD_MEMORY - FIXED_MEMORY)


def collect_garbage_rarely() -> None:
    """For a process of our own. A page has thousands of objects and no cycle; looking for one slows a run by 10%."""
    gc.set_threshold(50_000)
