"""A robot that is posed from its joint readings, to stand for a real one in an image."""

from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription
from demoforge_core.task.objects import Floor
from demoforge_robot.model.assembly import compile_spec
from demoforge_sim.physics.arm import SimArm
from demoforge_sim.scene.assembly import stand_robot

_GRIPS = np.linspace(0, 1, 6)
_SETTLING_TICKS = 250


class KinematicModel:
    def __init__(self, robot: RobotDescription) -> None:
        self.model: Any = compile_spec(stand_robot(robot.name, robot, Floor()))
        self._data = data = mujoco.MjData(self.model)
        self.arms = {n: SimArm(self.model, data, n, a, "reference") for n, a in robot.arms.items()}
        for arm in self.arms.values():
            arm.go_home()
        # A gripper's linkage has more joints than it reports, and only physics knows the others.
        self._grips = np.array([self._settle(grip) for grip in _GRIPS])
        data.qpos = self._grips[0]
        joints = [self.model.joint(number) for number in range(self.model.njnt)]
        self._columns = {
            name: [int(j.qposadr[0]) for j in joints if j.name.startswith(f"{name}/")]
            for name in robot.arms
        }

    @property
    def qpos(self) -> Array:
        return np.array(self._data.qpos)

    def pose(self, arm: str, joints: Array, gripper: float) -> None:
        for column in self._columns[arm]:
            self._data.qpos[column] = np.interp(gripper, _GRIPS, self._grips[:, column])
        self.arms[arm].put(joints)

    def _settle(self, grip: float) -> Array:
        for arm in self.arms.values():
            arm.grip.aim(grip, None)
        for _ in range(_SETTLING_TICKS):
            mujoco.mj_step(self.model, self._data)
            for arm in self.arms.values():
                arm.servo.tick()
        return self.qpos
