"""The local folder that PAGEWALK_HOME names."""

import os
import re
from pathlib import Path

from pagewalk.errors import Refused

ADDRESS = re.compile(r"\s*([a-z][a-z0-9+.-]+:/|arn:)", re.IGNORECASE)  # one letter before the colon is a drive
UNEXPANDED = re.compile(r"""\A[~"']|\$[{A-Za-z_]|%\w+%""")  # as a .env file or a service's settings leave it


def home(given: str | None = None) -> Path:
    """Refuses a value that would make a folder where nobody meant one to be."""
    what = "PAGEWALK_HOME" if given is None else "The home"
    given = os.environ.get("PAGEWALK_HOME", "") if given is None else given
    if not given.strip():
        return Path(".pagewalk")
    # A .env file may leave a CR or a blank, and a second folder would count calls anew.
    if not os.path.isdir(os.path.expanduser(given)):  # noqa: PTH111, PTH112 - Path's own raise for odd names
        given = given.strip()
    if address := ADDRESS.match(given):  # the rest may hold a password
        raise Refused(
            f"{what} is a URL ({address[1].rstrip('/')}), but must be the path of a folder on this machine. "
            "To keep the data in AWS, deploy a stack and use --stack NAME."
        )
    path = os.path.expanduser(given)  # noqa: PTH111 - Path's own raises for an unknown user
    if UNEXPANDED.search(path) and not Path(path).is_dir():
        raise Refused(
            f"{what} is {given}, which has a variable, a quote or a ~ that no shell has replaced. "
            "Set it to the folder's full path."
        )
    return Path(path)
