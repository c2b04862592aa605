"""Which source gets which of the secrets that come with a command: from a file, or from PAGEWALK_SECRET_NAME."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pagewalk.errors import Refused
from pagewalk.service.shown import some
from pagewalk.settings.secrets import read_secrets
from pagewalk.sources import variables
from pagewalk.sources.routes import secret_origins
from pagewalk.sources.source import Source, UnsavedSource
from pagewalk.targets import Target, Tell


class Offer:
    """Values under NAME or SOURCE/NAME, for these sources. `spell` gives the key that such a name is found under."""

    def __init__(self, sources: Sequence[Source], values: Mapping[str, str], spell: Callable[[str], str]) -> None:
        self._values, self._spell = values, spell
        self._takers: dict[str, dict[frozenset[str], str]] = defaultdict(dict)  # by key: origins, and whose they are
        for source in sources:
            for name, origins in secret_origins(source).items():
                for key in self._keys(source, name):
                    self._takers[key].setdefault(origins, f"{source.name}/{name}")

    def key(self, source: Source, name: str) -> str | None:
        return next(iter(self._keys(source, name)), None)

    def to(self, source: Source, names: Collection[str]) -> dict[str, str]:
        """Refuses a value that would serve two origins: one API's key must not reach another by its name alone."""
        keys = {name: key for name in sorted(names) if (key := self.key(source, name))}
        for key in keys.values():
            if len(takers := self._takers[key]) > 1:
                places = some(sorted(set[str]().union(*takers)))
                examples = some([self._spell(each) for each in takers.values()])
                raise Refused(
                    f"The secret {key} would go to {places}. Give it for each source, as in {examples}, "
                    "or give each origin's secret a name of its own."
                )
        return {name: self._values[key] for name, key in keys.items()}

    def unused(self) -> list[str]:
        return sorted(self._values.keys() - self._takers.keys())

    def _keys(self, source: Source, name: str) -> list[str]:
        return [key for key in map(self._spell, (f"{source.name}/{name}", name)) if key in self._values]


def from_file(sources: Sequence[Source], given: Mapping[str, str]) -> Offer:
    return Offer(sources, given, str)


def from_environment(sources: Sequence[Source]) -> Offer:
    found = ((key, value.strip("\r\n")) for key, value in os.environ.items() if key.startswith(variables.SECRET_PREFIX))
    values = {key: value for key, value in found if value}  # a CI system gives a secret that it lacks as empty

    def spell(name: str) -> str:
        exact = variables.for_secret(name)
        return exact if exact in values else exact.upper()

    return Offer(sources, values, spell)


@dataclass(frozen=True)
class Giving:
    """A command's secrets, on their way to a target."""

    target: Target
    given: Mapping[str, str] = field(repr=False)
    tell: Tell

    def to(self, entries: Sequence[UnsavedSource], among: Sequence[UnsavedSource] = ()) -> list[UnsavedSource]:
        """The entries, with the secrets to store. `among` is the whole file, if they are only part of it."""
        sources = [entry.source for entry in among or entries]
        file, environment = from_file(sources, self.given), from_environment(sources)
        if unused := ", ".join(file.unused()):
            self.tell(f"Warning: no source here has a {{secret:NAME}} for {unused}, so that is left out.")
        passed_over: dict[str, list[str]] = defaultdict(list)
        result = []
        for entry in entries:
            source, needed = entry.source, entry.source.needed_secrets()
            secrets = entry.secrets | file.to(source, needed)
            wanted = needed - secrets.keys()
            if (unstored := self.target.unstored_secrets) is None:
                # A stored value would hide the one in secretsArn for good.
                secrets |= {} if source.secrets_arn else environment.to(source, wanted)
            else:
                wanted -= set((self.target.find(source.name) or {}).get("secretNames", ()))
                unstored[source.name] = read_secrets(environment.to(source, wanted))
                for key in filter(None, (environment.key(source, name) for name in needed - wanted)):
                    passed_over[key].append(source.name)
            result.append(replace(entry, secrets=secrets))
        for key, names in sorted(passed_over.items()):
            self.tell(
                f"Note: {key} is not used for {some(names)}: a stored value wins. To replace that, use --secrets."
            )
        return result
