"""One arm's place in a compiled scene: what it reads, and what drives it."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array, Pose, flatten, invert, make_pose
from demoforge_core.robot.description import ArmDescription
from demoforge_core.streams.samples import JointSample, VectorSample
from demoforge_core.streams.series import JointStream
from demoforge_robot.kinematics import floating
from demoforge_robot.model.assembly import BASE_SITE, FLANGE_SITE, FREE_BODY, TCP_SITE
from demoforge_sim.physics.gripper import actuator_of, make_grip
from demoforge_sim.physics.servo import FloatingServo, JointServo, Ramp, ServoKind, Teleporter


@dataclass(frozen=True, slots=True)
class Readings:
    joints: JointSample
    tcp: VectorSample
    wrench: VectorSample


class SimArm:
    """One arm of a simulation. Its poses are as of the last `mj_kinematics`."""

    def __init__(
        self, model: Any, data: Any, name: str, description: ArmDescription, servo: ServoKind
    ) -> None:
        self.description = description
        self.tare = np.zeros(6)
        self._data = data
        self.servo: Ramp
        if description.floating:
            joint = model.joint(f"{name}/{FREE_BODY}")
            self._qpos, self._dofs = joint.qposadr + np.arange(7), joint.dofadr + np.arange(6)
            self._actuators = [model.actuator(f"{name}/{axis}").id for axis in description.joints]
            self.servo = FloatingServo(model, data, joint, self._actuators[0], servo)
        else:
            joints = [model.joint(f"{name}/{joint}") for joint in description.joints]
            self._qpos = np.concatenate([joint.qposadr for joint in joints])
            self._dofs = np.concatenate([joint.dofadr for joint in joints])
            self._actuators = [actuator_of(model, joint) for joint in joints]
            if description.teleport:
                self.servo = Teleporter(model, data, joints, self._actuators)
            else:
                self.servo = JointServo(model, data.ctrl, self._actuators, servo)
        self.grip = make_grip(model, data, name, description.gripper)

        start = int(model.sensor(f"{name}/force").adr[0])
        self._sensors = slice(start, start + 6)
        self._raw_wrench = data.sensordata[self._sensors]
        self._tcp, self._flange = (data.site(f"{name}/{site}") for site in (TCP_SITE, FLANGE_SITE))
        self.tool_position: Array = self._tcp.xpos
        """In the world frame. MuJoCo keeps it up to date."""
        mujoco.mj_kinematics(model, data)
        self._base = data.site(f"{name}/{BASE_SITE}")
        self._fixed_base_T_world = None if description.carrier else invert(self.world_T_base())

    @property
    def joints(self) -> Array:
        return self._joints(self._data.qpos)

    def put(self, joints: Array) -> None:
        own = (
            (*joints[:3], *floating.to_quaternion(joints)) if self.description.floating else joints
        )
        self._data.qpos[self._qpos] = own

    def go_home(self) -> None:
        self.put(home := np.array(self.description.home))
        self.grip.open()
        self.aim(home, 0.0, ramp_ticks=0)

    def aim(
        self, joints: Array, gripper: float, ramp_ticks: int, fingers: Array | None = None
    ) -> None:
        self.servo.aim(joints, ramp_ticks)
        self.grip.aim(gripper, fingers)

    def zero_wrench(self) -> None:
        self.tare = self._raw_wrench.copy()

    def world_T_base(self) -> Pose:
        return _pose(self._base)

    def world_T_tool(self) -> Pose:
        return _pose(self._tcp)

    def base_T_tool(self) -> Pose:
        return self._base_T_world() @ self.world_T_tool()

    def base_T_flange(self) -> Pose:
        return self._base_T_world() @ _pose(self._flange)

    def read(self, stamp_ns: int) -> Readings:
        """Read the arm's sensors. Efforts and the wrench are those of the step just ended."""
        data, grip = self._data, self.grip
        rates = data.qvel[self._dofs], data.actuator_force[self._actuators]
        gripper, fingers = float(grip.closed(data.qpos)), grip.fingers(data.qpos)
        return Readings(
            JointSample(stamp_ns, self.joints, gripper, *rates, fingers),
            VectorSample(stamp_ns, flatten(self.base_T_tool())),
            VectorSample(stamp_ns, self._raw_wrench - self.tare),
        )

    def joint_stream(self, t: Array, qpos: Array, qvel: Array, forces: Array) -> JointStream:
        """Pick this arm's joints out of rows of the whole state. `forces` are the actuators'."""
        return JointStream(t, self._joints(qpos), qvel[:, self._dofs], forces[:, self._actuators])

    def wrenches(self, sensordata: Array) -> Array:
        return sensordata[:, self._sensors]

    def _joints(self, qpos: Array) -> Array:
        own = qpos[..., self._qpos]
        return floating.from_qpos(own) if self.description.floating else own

    def _base_T_world(self) -> Pose:
        if self._fixed_base_T_world is None:
            return invert(self.world_T_base())
        return self._fixed_base_T_world


def _pose(site: Any) -> Pose:
    return make_pose(site.xpos, site.xmat.reshape(3, 3))
