"""Where a source's files are. A file's name carries its writer's fencing number, so no file is ever overwritten."""

from urllib.parse import quote

from xxhash import xxh3_64_hexdigest

MAX_FOLDER_NAME = 200


def root(source_id: str) -> str:
    return f"sources/{source_id}/"


def all_work(source_id: str) -> str:
    return f"{root(source_id)}work/"


def work(source_id: str, run: int) -> str:
    """A run's staged rows and checkpoints, and the ledger that it publishes."""
    return f"{all_work(source_id)}{run:010}/"


def table(source_id: str) -> str:
    return f"{root(source_id)}table/"


def version(source_id: str, number: int) -> str:
    """The files that a version brought, and any that a dead worker wrote for it."""
    return f"{table(source_id)}{number:010}/"


def by_fence(folder: str, fence: int) -> str:
    """How the keys of one worker's files begin. Those of earlier workers sort before it."""
    return f"{folder}{fence:010}-"


def before_tables(source_id: str) -> list[str]:
    """Where formats 1 and 2 kept versions."""
    return [f"{root(source_id)}versions/", f"{root(source_id)}changes/"]


def export(source_id: str, number: int, format: str) -> str:
    return f"{exports(source_id)}{number:010}.{format}"


def linked(export_key: str) -> str:
    """An empty file, which says that someone was given a link to a Parquet export."""
    return f"{export_key}.linked"


def exports(source_id: str) -> str:
    return f"{root(source_id)}exports/"


def current(name: str) -> str:
    """The one key that is overwritten: always the latest version."""
    folder = quote(name, safe="")
    if len(folder) > MAX_FOLDER_NAME:  # file systems allow 255 bytes
        folder = f"{folder[:MAX_FOLDER_NAME]}-{xxh3_64_hexdigest(name.encode())}"
    return f"datasets/{folder}/current/data.parquet"
