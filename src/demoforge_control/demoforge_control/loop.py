"""The control loop of a robot, without ROS. Both controller nodes and `collect` run it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping

from demoforge_control.controller.arm_control import ArmControl, ArmTick, Clock
from demoforge_control.controller.config import ControllerConfig
from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.retargeter import InputRetargeter
from demoforge_control.retargeting.schedule import Schedule
from demoforge_control.safety.clearance import ArmClearance
from demoforge_control.safety.mutual_guard import MutualGuard
from demoforge_core.streams.samples import GoalSample
from demoforge_robot.kinematics.chain import Chain


class ControlLoop:
    """A controller for each arm, their schedule and, under a profile, the input's retargeter.

    Give samples and requests to `arms` and `retargeter`, and call `tick` every `period_s`.
    """

    def __init__(
        self,
        chains: Mapping[str, Chain],
        configs: Mapping[str, ControllerConfig],
        clock: Clock = time.monotonic,
        retargeter: InputRetargeter | None = None,
    ) -> None:
        self.arms = {name: ArmControl(chains[name], each, clock) for name, each in configs.items()}
        self.retargeter = retargeter
        self._mutual_guard: MutualGuard | None = None
        self._clock, self._schedule = clock, Schedule(configs)
        self.period_s = self._schedule.period_s

    @property
    def is_guarded(self) -> bool:
        return self._mutual_guard is not None

    def guard_arms(self, clearance: ArmClearance) -> None:
        """From now on hold every arm when one has a fault, and keep them from touching."""
        self._mutual_guard = MutualGuard(self.arms, clearance)

    def rebind(self, binding: ProfileBinding) -> None:
        """Take a tuned profile from the next tick on, without moving any arm."""
        if self.retargeter:
            self.retargeter.rebind(binding)
        for name, config in binding.configs.items():
            self.arms[name].controller.tune(config)

    def tick(
        self, stamp_ns: int, collect: Callable[[str], None] | None = None
    ) -> Iterator[tuple[str, ArmTick]]:
        """Step each arm that is due, and yield its result before the next arm is stepped.

        Args:
            collect: Called with an arm's name just before its step, to fetch its newest samples.
        """
        now_s, retargeter = self._clock(), self.retargeter
        goals = self._goals(retargeter, stamp_ns, now_s) if retargeter else {}
        for name, goal in self._schedule.due(goals, now_s):
            if collect:
                collect(name)
            goal_age_s = retargeter.age_s(name, now_s) if retargeter else math.inf
            if self._mutual_guard:
                self._mutual_guard.prepare(name)
            tick = self.arms[name].tick(stamp_ns, goal, goal_age_s)
            if self._mutual_guard:
                self._mutual_guard.review(name)
            yield name, tick

    def _goals(
        self, retargeter: InputRetargeter, stamp_ns: int, now_s: float
    ) -> dict[str, GoalSample]:
        tools, engaged, seeds = {}, False, 0
        for name, arm in self.arms.items():
            controller = arm.controller
            if (tool := controller.tool) is not None:
                tools[name] = tool
            engaged, seeds = engaged or controller.engaged, seeds + controller.seeds
        return retargeter.goals(stamp_ns, now_s, tools, engaged, seeds)
