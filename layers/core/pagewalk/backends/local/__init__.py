"""The backend for a laptop: SQLite and a folder."""

from pathlib import Path

from pagewalk.backends import disk
from pagewalk.backends.local.blobs import FolderBlobs
from pagewalk.backends.local.secrets import FileSecrets
from pagewalk.backends.local.table import SqliteTable
from pagewalk.backends.local.workers import LockWorkers, Unheard
from pagewalk.backends.ports import Backend
from pagewalk.errors import Refused
from pagewalk.http.transport import Http


def open_backend(home: Path) -> Backend:
    home = home.resolve()
    try:
        with disk.writing(home):
            _make_folders(home)
            table = SqliteTable(home / "table.sqlite")
    except OSError as error:
        cause = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise Refused(f"Cannot use {home}: {cause}. Set PAGEWALK_HOME to a folder that you may write to.") from None
    return Backend(
        table=table,
        blobs=FolderBlobs(home / "data"),
        secrets=FileSecrets(home / "secrets"),
        signals=Unheard(),
        workers=LockWorkers(home / "locks"),
        transport=Http(),
        scratch=home / "scratch",
        aws=_session,
    )


def _make_folders(home: Path) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in ("data", "locks", "scratch", "secrets"):
        (home / folder).mkdir(mode=0o700, exist_ok=True)
    # The default home is in the working directory, where it could be committed by accident.
    ignore = home / "secrets" / ".gitignore"
    if not ignore.exists() or ignore.read_bytes().strip() != b"*":  # writing it anew on a full disk would empty it
        ignore.write_text("*\n")


def _session() -> object:
    import boto3

    return boto3.Session()
