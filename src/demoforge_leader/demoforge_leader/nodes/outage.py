"""Tells a device that is still starting, or already stopping, from one that has failed."""

import time
from collections.abc import Callable

from demoforge_core.errors import DemoforgeError
from demoforge_leader.errors import UnpluggedError
from demoforge_ros.node.base import Health

# An emulated device comes and goes with another node of the same launch.
_TO_APPEAR_S, _TO_RETURN_S = 15.0, 5.0
_TO_ANSWER_S = 1.0


class Outage:
    """A device's present fault, which is a warning at first and an error once it has lasted."""

    def __init__(self, device: str, clock_s: Callable[[], float] = time.monotonic) -> None:
        self._device, self._clock_s = device, clock_s
        self._error: DemoforgeError | None = None
        self._since_s = 0.0
        self._has_worked = False

    def note(self, error: DemoforgeError) -> None:
        if not self._error:
            self._since_s = self._clock_s()
        self._error = error

    def end(self) -> None:
        self._error, self._has_worked = None, True

    def is_failure(self) -> bool:
        """Tell whether the fault has lasted too long to be a start, a stop or a glitch."""
        patience_s = _TO_ANSWER_S
        if isinstance(self._error, UnpluggedError):
            patience_s = _TO_RETURN_S if self._has_worked else _TO_APPEAR_S
        return bool(self._error) and self._clock_s() - self._since_s > patience_s

    def health(self, **values: object) -> Health | None:
        """Describe the fault, if there is one."""
        if not self._error:
            return None
        if self.is_failure():
            return Health.error(str(self._error), **values)
        return Health.warning(f"waiting for {self._device}: {self._error}", **values)
