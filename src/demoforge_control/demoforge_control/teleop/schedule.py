"""Which controllers tick now, when some run slower than others, and with which goal."""

from collections.abc import Iterator, Mapping

from demoforge_control.config import ControllerConfig
from demoforge_core.samples import GoalSample


class Schedule:
    def __init__(self, configs: Mapping[str, ControllerConfig]) -> None:
        self.period_s = min(config.period_s for config in configs.values())
        self._every = {name: round(c.period_s / self.period_s) for name, c in configs.items()}
        self._waiting: dict[str, GoalSample] = {}
        self._ticks = -1

    def due(self, goals: Mapping[str, GoalSample]) -> Iterator[tuple[str, GoalSample | None]]:
        """Call it once a period."""
        self._ticks += 1
        self._waiting |= goals
        for name, every in self._every.items():
            if self._ticks % every == 0:
                yield name, self._waiting.pop(name, None)
