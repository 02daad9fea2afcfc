"""How far an arm's position servos give way under gravity."""

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_robot.model.assembly import FLANGE_SITE
from demoforge_sim.physics.gripper import actuator_of
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.objects import body_name


class ServoSag:
    def __init__(self, simulation: Simulation, arm: str) -> None:
        self._simulation, model = simulation, simulation.model
        self._data: Any = mujoco.MjData(model)
        described = simulation.task.robot.arms[arm]
        self._is_rigid = described.floating or described.teleport
        joints = [] if self._is_rigid else [model.joint(f"{arm}/{n}") for n in described.joints]
        self._qpos = [joint.qposadr[0] for joint in joints]
        self._dofs = [joint.dofadr[0] for joint in joints]
        self._actuators = [actuator_of(model, joint) for joint in joints]
        self._flange = model.body(f"{arm}/{FLANGE_SITE}").id

    def offset(self, joints: Array, held: Iterable[str]) -> Array:
        """Give what to add to joint targets for the arm to rest at `joints`, with those objects."""
        if self._is_rigid:
            return np.zeros(len(joints))
        model, data, now = self._simulation.model, self._data, self._simulation.data
        data.qpos = now.qpos
        data.qpos[self._qpos] = joints
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel, mujoco.mj_passive):
            stage(model, data)
        mujoco.mj_rne(model, data, 0, data.qfrc_bias)
        torques = data.qfrc_bias - data.qfrc_gravcomp
        then, present = data.body(self._flange), now.body(self._flange)
        for body in (model.body(body_name(name)).id for name in held):
            in_hand = (now.subtree_com[body] - present.xpos) @ present.xmat.reshape(3, 3)
            centre = then.xpos + then.xmat.reshape(3, 3) @ in_hand
            lift = -model.opt.gravity * model.body_subtreemass[body]
            mujoco.mj_applyFT(model, data, lift, np.zeros(3), centre, self._flange, torques)
        return np.asarray(torques[self._dofs] / model.actuator_gainprm[self._actuators, 0])
