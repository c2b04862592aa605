"""The secrets that hold rotated tokens.

Secrets Manager takes only about 100 versions of a secret in a day. So two secrets take turns, and the one that has
had its turn is deleted. Each version carries a serial number, and the highest is the truth.
"""

from pydantic import BaseModel

from pagewalk.backends.ports import Secrets

SERIAL = "serial"
VERSIONS_A_TURN = 50
TURNS = ("-tokens.a", "-tokens.b")
FIRST_SUFFIX = "-tokens"  # format 1's, which is only read


class Place(BaseModel):
    """Where the newest tokens were written, since a secret's newest version may be read stale."""

    secret: str | None = None
    version: str | None = None


class TokenSecrets:
    """`owner` is a grant's key or, for the secrets that an earlier release made, a source's id."""

    def __init__(self, secrets: Secrets, owner: str, place: Place) -> None:
        self._secrets, self._owner = secrets, owner
        # A worker may have died before it could note the place of its version.
        found = [(name, secrets.get(name)) for name in _names(owner)]
        if place.version:
            named = place.secret or owner + FIRST_SUFFIX
            found.append((named, secrets.get(named, place.version)))
        self._in_use = {name for name, values in found if values}
        self.newest = dict(max((values for _, values in found), key=lambda values: int(values.get(SERIAL, 0))))
        self._serial = int(self.newest.pop(SERIAL, 0))

    def put(self, values: dict[str, str]) -> Place:
        self._serial += 1
        name = self._owner + TURNS[self._serial // VERSIONS_A_TURN % len(TURNS)]
        return Place(secret=name, version=self._secrets.put(name, {**values, SERIAL: str(self._serial)}))

    def keep_only(self, place: Place) -> None:
        for name in self._in_use:
            if name != place.secret:
                self._secrets.delete(name)


def delete(secrets: Secrets, owner: str) -> None:
    for name in _names(owner):
        secrets.delete(name)


def _names(owner: str) -> list[str]:
    return [owner + suffix for suffix in (*TURNS, FIRST_SUFFIX)]
