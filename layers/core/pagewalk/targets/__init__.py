"""What commands and the Python API work on: the local folder or a deployed stack. Both speak the REST API's JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from pagewalk.errors import NotFound

if TYPE_CHECKING:
    from pagewalk.targets.local import Local
    from pagewalk.targets.stack import Stack

Target: TypeAlias = "Local | Stack"  # with the same methods
Json = dict[str, Any]
Watch = Callable[[Json], None]
Tell = Callable[[str], None]  # a warning or a note for the user


def open_place(place: Path | str) -> Target:
    """A folder, or a stack by its name. Each is slow to import, so only the one is."""
    if isinstance(place, str):
        from pagewalk.targets.stack import Stack

        return Stack(place)
    from pagewalk.targets.local import Local

    return Local(place)


def id_of(target: Target, name: str) -> str:
    if source := target.find(name):
        return str(source["id"])
    raise NotFound(f"There is no source named {name!r}. `pagewalk sources` lists them.")
