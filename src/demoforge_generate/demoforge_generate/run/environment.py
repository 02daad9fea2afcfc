"""The simulation, as the Datastream reads it and as the generator drives it."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_generate.embodiments import JointPosition
from demoforge_rollout.episode import SimEpisode
from demoforge_sim.physics.collisions import CollisionChecker
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene


class SimEnvironment(SimEpisode):
    def __init__(self, task: TaskDescription, scene: Scene, embodiment: JointPosition) -> None:
        super().__init__(Simulation(task, scene), embodiment.kinematics)
        self._collisions: dict[str, CollisionChecker] = {}

    @property
    def task(self) -> TaskDescription:
        return self.simulation.task

    def joints(self, arm: str) -> Array:
        return self.simulation.arms[arm].joints

    def last_action(self, arm: str) -> Array:
        if taken := self._actions[arm]:
            return np.array(taken[-1][-1])
        described = self.task.robot.arms[arm]
        opened = (position for position, _ in described.fingers.values())
        return np.array([*described.home, 0.0, *opened])

    def collisions(self, arm: str) -> CollisionChecker:
        if arm not in self._collisions:
            self._collisions[arm] = CollisionChecker(self.simulation, arm)
        self._collisions[arm].look()
        return self._collisions[arm]

    def state(self) -> Mapping[str, Array]:
        return {key: getattr(self.simulation.data, key).copy() for key in ("qpos", "qvel", "ctrl")}
