"""The simulation, as the Datastream reads it and as the generator drives it."""

from collections.abc import Iterable, Mapping

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_generate.demos.shapes import BodyShapes
from demoforge_generate.embodiments import JointPosition
from demoforge_robot.kinematics.jaws import toward_fixed_jaw
from demoforge_rollout.episode import SimEpisode
from demoforge_sim.physics.collisions import CollisionChecker
from demoforge_sim.physics.impacts import ImpactLog, strike_force
from demoforge_sim.physics.sag import ServoSag
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene

_CLOSING_TICKS = 150


class _WatchedSimulation(Simulation):
    """Notes the contact forces after each run of steps, which is a row of the take."""

    def __init__(self, task: TaskDescription, scene: Scene, max_force: float) -> None:
        super().__init__(task, scene)
        self.impacts = ImpactLog(task, self.model, self.data, max_force)
        self._grips, self._closing_until = 0.0, 0

    def step(self, ticks: int = 1) -> None:
        grips = sum(arm.grip.command() for arm in self.arms.values())
        if not self.tick or grips > self._grips:
            self._closing_until = self.tick + _CLOSING_TICKS if self.tick else 0
        self._grips = grips
        if self.tick < self._closing_until:
            # Closing fingers can wedge an object for only a step or two.
            for _ in range(ticks):
                super().step()
                self.impacts.look()
        else:
            super().step(ticks)
        self.impacts.note()


class SimEnvironment(SimEpisode):
    def __init__(self, task: TaskDescription, scene: Scene, embodiment: JointPosition) -> None:
        self.max_force = strike_force(task, scene.model)
        simulation = _WatchedSimulation(task, scene, self.max_force)
        super().__init__(simulation, embodiment.kinematics)
        self.impacts, self.shapes = simulation.impacts, BodyShapes(task, scene.model)
        self._sags = {arm: ServoSag(simulation, arm) for arm in simulation.arms}
        self._fixed_jaws = {
            name: toward_fixed_jaw(scene.model, name, arm) for name, arm in task.robot.arms.items()
        }
        self._collisions: dict[str, CollisionChecker] = {}

    @property
    def task(self) -> TaskDescription:
        """The task, which after a reset has that attempt's values in place of its variables."""
        return self.simulation.task

    def joints(self, arm: str) -> Array:
        return self.simulation.arms[arm].joints

    def last_action(self, arm: str) -> Array:
        if taken := self._actions[arm]:
            return np.array(taken[-1][-1])
        described = self.task.robot.arms[arm]
        opened = (position for position, _ in described.fingers.values())
        return np.array([*described.home, 0.0, *opened])

    def boxes(self) -> Mapping[str, Array]:
        return self.shapes.boxes

    def collisions(self, arm: str) -> CollisionChecker:
        if arm not in self._collisions:
            self._collisions[arm] = CollisionChecker(self.simulation, arm)
        self._collisions[arm].look()
        return self._collisions[arm]

    def fixed_jaw(self, arm: str) -> Array | None:
        return self._fixed_jaws[arm]

    def sag(self, arm: str, joints: Array, held: Iterable[str]) -> Array:
        return self._sags[arm].offset(joints, held)

    def state(self) -> Mapping[str, Array]:
        return {key: getattr(self.simulation.data, key).copy() for key in ("qpos", "qvel", "ctrl")}
