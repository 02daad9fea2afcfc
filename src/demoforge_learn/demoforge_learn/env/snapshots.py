"""A running robot as takes of one row, which is what `ObservationBuilder` reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

import numpy as np

from demoforge_core.geometry.poses import Array, flatten
from demoforge_core.robot.description import RobotDescription
from demoforge_core.robot.gripper import spread
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.samples import JointSample, VectorSample
from demoforge_core.streams.series import Channel, GripperStream, JointStream, VectorStream
from demoforge_core.task import TaskDescription
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_data.take.object_joints import joint_channels
from demoforge_data.take.variables import VARIABLES, one_hot, variable_channels
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_sim.physics.arm import Readings

_NOW = np.zeros(1)


@dataclass(frozen=True)
class SceneState:
    """What a simulation knows of one instant, and a real rig does not."""

    poses: Mapping[str, Array] = field(default_factory=dict)
    """Flat, of each object and part."""
    channels: dict[str, Channel] = field(default_factory=dict)

    @classmethod
    def of(cls, scene: SceneDocument, poses: Mapping[str, Array], qpos: Array) -> Self:
        channels = joint_channels(_NOW, qpos[None], scene.joints)
        return cls(poses, channels | variable_channels(_NOW, scene))

    @classmethod
    def blank(cls, task: TaskDescription | None) -> Self:
        """Give every signal that a task's simulation has, with no true values."""
        if task is None:
            return cls()
        channels = joint_channels(_NOW, np.zeros((1, 1)), dict.fromkeys(task.joint_names, 0))
        if task.variables:
            channels[VARIABLES] = one_hot(task.variables, {}, _NOW)
        return cls(dict.fromkeys(task.object_names, flatten(np.eye(4))), channels)


class Snapshots:
    """Makes a take of each instant of one episode, in order."""

    def __init__(self, robot: RobotDescription) -> None:
        arms = {name: ArmMeta.of(arm) for name, arm in robot.arms.items()}
        now = datetime.now().astimezone()
        self._meta = TakeMeta(take_name="", started_at=now, stopped_at=now, duration_s=0, arms=arms)
        self._robot = robot
        self._rotations: dict[str, Array] = {}

    def next(self, readings: Mapping[str, Readings], scene: SceneState) -> Take:
        arms = {}
        for name, arm in readings.items():
            joints, tool = arm.joints, arm.tcp.values.copy()
            # A take's quaternions never jump from q to -q.
            tool[3:] *= 1 if tool[3:] @ self._rotations.get(name, tool[3:]) >= 0 else -1
            self._rotations[name] = tool[3:]
            optional = joints.velocity, joints.effort, joints.fingers
            *rates, fingers = (None if each is None else each[None] for each in optional)
            grip = GripperStream(
                _NOW, position=np.array([joints.gripper]), finger_positions=fingers
            )
            arms[name] = ArmStreams(
                joints=JointStream(_NOW, joints.position[None], *rates),
                gripper=grip if self._robot.arms[name].gripper else None,
                tcp=VectorStream(_NOW, tool[None]),
                wrench=VectorStream(_NOW, arm.wrench.values[None]),
            )
        poses = {name: VectorStream(_NOW, pose[None]) for name, pose in scene.poses.items()}
        return Take(self._meta, arms, objects=poses, channels=scene.channels, robot=self._robot)


def snapshot_at_home(
    robot: RobotDescription, kinematics: Mapping[str, Kinematics], task: TaskDescription | None
) -> Take:
    """Make a snapshot with every signal that the robot can have, before it has been heard from."""
    readings = {}
    for name, arm in robot.arms.items():
        home, still = np.array(arm.home), np.zeros(len(arm.joints))
        fingers = spread(arm.fingers, 0.0) if arm.fingers else None
        readings[name] = Readings(
            JointSample(0, home, 0.0, still, still, fingers),
            VectorSample(0, flatten(kinematics[name].forward(home))),
            VectorSample(0, np.zeros(6)),
        )
    return Snapshots(robot).next(readings, SceneState.blank(task))
