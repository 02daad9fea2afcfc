"""Does a task from its script, by moving a leader. It sees the objects and the tool."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.samples import SimState
from demoforge_core.task import TaskDescription
from demoforge_core.task.script import ScriptStep
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_rollout.scripted.hand import ScriptedHand
from demoforge_rollout.scripted.imperfect import ImperfectPerformance
from demoforge_rollout.scripted.mishaps import plan_mishaps
from demoforge_rollout.scripted.motion import ARRIVED_M
from demoforge_rollout.scripted.performance import Performance
from demoforge_rollout.scripted.sight import Sight
from demoforge_sim.scene.assembly import Scene, build_scene

# Keep the operator's random numbers apart from the layout's, which have the same seed.
_HAND_STREAM, _FLAW_STREAM = 1, 4
_OVER = object()
_USUAL_SPEED = ScriptStep().speed


class ScriptedOperator:
    """Moves one arm's leader through the task's script.

    Its leader starts at that arm's home, and it expects a position scale of one. The operators of
    several arms must `begin` each attempt and then `work_with` each other.
    """

    performance: Performance

    def __init__(
        self,
        task: TaskDescription,
        arm: str = "",
        scene: Scene | None = None,
        imperfect: bool = False,
    ) -> None:
        if not arm and len(task.robot.arms) > 1:
            raise ConfigError(
                f"{task.name}: live, the scripted operator drives one arm, and {task.robot.name} "
                f"has {len(task.robot.arms)}. Use `demoforge dataset collect`."
            )
        description = task.robot.arms[arm := task.robot.choose_arm(arm)]
        if not task.operator.get(arm):
            raise ConfigError(f"{task.name} has no operator script. Add steps as operator.{arm}.")
        if description.carrier:
            raise ConfigError(
                f"{task.robot.name}'s {arm} rides on {description.carrier}, and a script drives "
                "only arms that stand still. Record it by teleoperation."
            )
        self.arm, self.chain = arm, measure_chain(description)
        self._task, self._imperfect = task, imperfect
        self._sight = Sight(task, scene or build_scene(task), arm)
        self._ik = PathIk(self.chain)
        # A small arm's controller is slower, and the leader would run far ahead of it.
        self._top_speed = _USUAL_SPEED * self.chain.pace if self.chain.size < 1 else math.inf
        self._home = np.array(description.home)
        self._number = list(task.robot.arms).index(arm)
        self.begin(0, 0)

    @property
    def joints(self) -> Array:
        return self.performance.joints

    @property
    def trigger(self) -> float:
        return self.performance.motion.trigger

    def begin(self, seed: int, attempt: int, variables: Mapping[str, str] | None = None) -> None:
        """Put the leader back, for a new attempt. By default, variables have their first values."""
        scripts = self._task.filled(variables or self._task.choices()[0]).operator
        rng = np.random.default_rng([seed, attempt, _HAND_STREAM, self._number])
        hand = ScriptedHand(rng, self._top_speed)
        setting = (self.arm, scripts[self.arm], self._sight, self._ik, self._home, hand)
        if self._imperfect:
            self.performance = clumsy = ImperfectPerformance(*setting)
            flaws = np.random.default_rng([seed, attempt, _FLAW_STREAM, self._number])
            clumsy.prepare(flaws, plan_mishaps(scripts, self._sight.is_loose, seed, attempt))
        else:
            self.performance = Performance(*setting)
        self._began: float | None = None
        self._ticks = self.performance.perform()

    def work_with(self, partners: Sequence["ScriptedOperator"]) -> None:
        self.performance.partners = [each.performance for each in partners]

    def is_home(self, tcp: Array) -> bool:
        """Tell whether the tool is where a script starts."""
        return math.dist(tcp[:3], self._ik.kinematics.forward(self._home)[:3, 3]) < ARRIVED_M

    def act(self, state: SimState, tcp: Array) -> bool:
        """Move `joints` and `trigger` on to the state's time. False once the script is over.

        A reset, or a restart of the simulator, ends the script where it is. So does any arm's
        grasp that falls far short.
        """
        sight = self._sight
        if self._began is not None and sight.is_before(state):
            return False
        if any(each.is_hopeless for each in (self.performance, *self.performance.partners)):
            return False
        sight.look(state, tcp)
        if self._began is None:
            self._began = sight.time
        if next(self._ticks, _OVER) is _OVER:
            return False
        self.performance.move_leader(sight.time - self._began)
        return True
