"""What commands and the Python API work on: the local folder or a deployed stack. Both speak the REST API's JSON."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from pagewalk.targets.local import Local
    from pagewalk.targets.stack import Stack

Target: TypeAlias = "Local | Stack"  # with the same methods
Json = dict[str, Any]
Watch = Callable[[Json], None]
