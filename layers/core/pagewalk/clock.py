"""The engine's only source of time, so that tests can supply their own."""

import time


class Clock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def wait(self, seconds: float, why: str) -> None:
        """A sleep that the user may want explained. `why` is a sentence."""
        self.sleep(seconds)
