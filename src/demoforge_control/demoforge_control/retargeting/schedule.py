"""Which controllers tick now, when some run slower than others, and with which goal."""

import math
from collections.abc import Iterator, Mapping

from demoforge_control.controller.config import ControllerConfig
from demoforge_core.streams.samples import GoalSample


class Schedule:
    """Ticks each controller at its own rate, from one timer at the fastest rate.

    A slower controller goes by the clock, so it keeps its rate when the fastest misses ticks.
    No tick is ever made up for: that would move an arm faster than its limits.
    """

    def __init__(self, configs: Mapping[str, ControllerConfig]) -> None:
        self.period_s = min(config.period_s for config in configs.values())
        self._periods_s = {name: config.period_s for name, config in configs.items()}
        self._due_s = dict.fromkeys(configs, -math.inf)
        self._waiting: dict[str, GoalSample] = {}

    def due(
        self, goals: Mapping[str, GoalSample], now_s: float
    ) -> Iterator[tuple[str, GoalSample | None]]:
        """Yield each controller that is due, with its newest unused goal. Call it once a period."""
        self._waiting |= goals
        for name, period_s in self._periods_s.items():
            late_s = now_s - self._due_s[name]
            if period_s == self.period_s or late_s >= -self.period_s / 2:
                on_time = late_s < period_s - self.period_s
                self._due_s[name] = (self._due_s[name] if on_time else now_s) + period_s
                yield name, self._waiting.pop(name, None)
