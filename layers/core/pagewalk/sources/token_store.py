"""Where a source's rotated tokens are kept: secrets of their own, written only under the source's lease.

Secrets Manager takes only about 100 versions of a secret in a day. So two secrets take turns, and the one that has
had its turn is deleted. Each version carries a serial number, and the highest is the truth.
"""

from pagewalk.sources.lock import SourceLock
from pagewalk.sources.state import State

SERIAL = "serial"
VERSIONS_A_TURN = 50
TURNS = ("-tokens.a", "-tokens.b")
# Format 1's. It looks like the end of an ARN, which confuses Secrets Manager, and goes at the next rotation.
FIRST_SUFFIX = "-tokens"


def secret_names(source_id: str) -> list[str]:
    return [source_id + suffix for suffix in (*TURNS, FIRST_SUFFIX)]


class SecretTokenStore:
    def __init__(self, lock: SourceLock) -> None:
        self._lock = lock
        self._secrets = lock.backend.secrets
        self._id = lock.state.id
        self._serial = 0
        self._in_use: set[str] = set()  # the secrets that exist

    def load(self) -> dict[str, str]:
        # Refuses to spend a one-time token that a successor may need.
        state = self._lock.refresh()
        # The newest may be read stale, and a worker may have died before it could name its version.
        found = [(name, self._secrets.get(name)) for name in secret_names(self._id)]
        if state.token_version:
            named = state.token_secret or self._id + FIRST_SUFFIX
            found.append((named, self._secrets.get(named, state.token_version)))
        self._in_use = {name for name, values in found if values}
        newest = dict(max((values for _, values in found), key=lambda values: int(values.get(SERIAL, 0))))
        self._serial = int(newest.pop(SERIAL, 0))
        return newest

    def store(self, values: dict[str, str]) -> None:
        self._serial += 1
        name = self._id + TURNS[self._serial // VERSIONS_A_TURN % len(TURNS)]
        version = self._secrets.put(name, {**values, SERIAL: str(self._serial)})

        def note(state: State) -> None:
            state.token_secret, state.token_version = name, version

        self._lock.change(note)  # first, so that a worker which has lost its lease deletes nothing
        for replaced in self._in_use - {name}:
            self._secrets.delete(replaced)
        self._in_use = {name}
