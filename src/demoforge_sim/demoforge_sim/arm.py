"""One arm's place in a compiled scene: what it reads, and what drives it."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.poses import Array, Pose, flatten, invert, make_pose
from demoforge_core.robot import ArmDescription
from demoforge_core.samples import JointSample, VectorSample
from demoforge_core.streams import JointStream
from demoforge_robot.model import BASE_SITE, FLANGE_SITE, TCP_SITE
from demoforge_sim.servo import Servo, ServoKind


@dataclass(frozen=True, slots=True)
class Readings:
    joints: JointSample
    tcp: VectorSample
    wrench: VectorSample


class SimArm:
    def __init__(
        self, model: Any, data: Any, name: str, description: ArmDescription, servo: ServoKind
    ) -> None:
        self.description = description
        self.tare = np.zeros(6)
        self._data = data
        joints = [model.joint(f"{name}/{joint}") for joint in description.joints]
        self._qpos = np.concatenate([joint.qposadr for joint in joints])
        self._dofs = np.concatenate([joint.dofadr for joint in joints])
        self._actuators = [_actuator_of(model, joint) for joint in joints]
        self.servo = Servo(model, data.ctrl, self._actuators, servo)

        gripper = f"{name}/{description.gripper.name}/"
        actuator = model.actuator(gripper + description.gripper.actuator)
        finger = model.joint(gripper + description.gripper.joint)
        self._grip_actuator, self._grip_range = actuator.id, actuator.ctrlrange.tolist()
        self._finger, self._finger_range = int(finger.qposadr[0]), finger.range.tolist()
        for part, (opened, closed) in ((actuator, self._grip_range), (finger, self._finger_range)):
            if opened == closed:
                raise ConfigError(
                    f"{part.name} has no range. Give it one in its MJCF, from open to closed."
                )

        start = int(model.sensor(f"{name}/force").adr[0])
        self._sensors = slice(start, start + 6)
        self._raw_wrench = data.sensordata[self._sensors]
        self._tcp, self._flange = (data.site(f"{name}/{site}") for site in (TCP_SITE, FLANGE_SITE))
        self.tool_position: Array = self._tcp.xpos
        """In the world frame. MuJoCo keeps it up to date."""
        mujoco.mj_kinematics(model, data)
        self.base = _pose(data.site(f"{name}/{BASE_SITE}"))
        """In the world frame."""
        self._from_world = invert(self.base)

    @property
    def joints(self) -> Array:
        return np.asarray(self._data.qpos[self._qpos])

    @property
    def gripper_command(self) -> float:
        return _share(self._data.ctrl[self._grip_actuator], self._grip_range)

    def go_home(self) -> None:
        self._data.qpos[self._qpos] = self.description.home
        self.aim(np.array(self.description.home), 0.0, ramp_ticks=0)

    def aim(self, joints: Array, gripper: float, ramp_ticks: int) -> None:
        self.servo.aim(joints, ramp_ticks)
        opened, closed = self._grip_range
        self._data.ctrl[self._grip_actuator] = opened + min(max(gripper, 0), 1) * (closed - opened)

    def zero_wrench(self) -> None:
        self.tare = self._raw_wrench.copy()

    def tcp(self) -> Pose:
        """In the base frame, like `flange`."""
        return self._from_world @ _pose(self._tcp)

    def flange(self) -> Pose:
        return self._from_world @ _pose(self._flange)

    def read(self, stamp_ns: int) -> Readings:
        """Efforts and the wrench are those of the step that ended at this instant."""
        data = self._data
        gripper = min(max(_share(data.qpos[self._finger], self._finger_range), 0.0), 1.0)
        effort = data.actuator_force[self._actuators]
        return Readings(
            JointSample(stamp_ns, self.joints, gripper, data.qvel[self._dofs], effort),
            VectorSample(stamp_ns, flatten(self.tcp())),
            VectorSample(stamp_ns, self._raw_wrench - self.tare),
        )

    def joint_stream(self, t: Array, qpos: Array, qvel: Array, forces: Array) -> JointStream:
        """From rows of the whole simulation's. `forces` are the actuators'."""
        return JointStream(t, qpos[:, self._qpos], qvel[:, self._dofs], forces[:, self._actuators])

    def openings(self, qpos: Array) -> Array:
        opened, closed = self._finger_range
        return np.asarray(np.clip((qpos[:, self._finger] - opened) / (closed - opened), 0, 1))

    def wrenches(self, sensordata: Array) -> Array:
        return sensordata[:, self._sensors]


def _pose(site: Any) -> Pose:
    return make_pose(site.xpos, site.xmat.reshape(3, 3))


def _share(value: float, ends: list[float]) -> float:
    return float((value - ends[0]) / (ends[1] - ends[0]))


def _actuator_of(model: Any, joint: Any) -> int:
    on_joints = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    found = np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == joint.id))
    if len(found) != 1:
        raise ConfigError(f"{joint.name} has {len(found)} actuators, and needs exactly one.")
    return int(found[0])
