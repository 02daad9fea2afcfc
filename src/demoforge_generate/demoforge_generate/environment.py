"""The simulation, as the Datastream reads it and as the generator drives it."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_generate.embodiments import JointPosition
from demoforge_rollout.episode import Episode
from demoforge_sim.scene import Scene
from demoforge_sim.simulation import Simulation


class SimEnvironment(Episode):
    def __init__(self, task: TaskDescription, scene: Scene, embodiment: JointPosition) -> None:
        super().__init__(Simulation(task, scene), embodiment.kinematics)

    @property
    def task(self) -> TaskDescription:
        return self.simulation.task

    def joints(self, arm: str) -> Array:
        return self.simulation.arms[arm].joints

    def last_action(self, arm: str) -> Array:
        if taken := self._actions[arm]:
            return np.array(taken[-1][-1])
        return np.array([*self.task.robot.arms[arm].home, 0.0])

    def state(self) -> Mapping[str, Array]:
        return {key: getattr(self.simulation.data, key).copy() for key in ("qpos", "qvel", "ctrl")}
