"""A running robot as takes of one row, which is what `ObservationBuilder` reads."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from demoforge_core.geometry.poses import Array, flatten
from demoforge_core.robot.description import RobotDescription
from demoforge_core.robot.gripper import spread
from demoforge_core.streams.samples import JointSample, VectorSample
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_sim.physics.arm import Readings

_NOW = np.zeros(1)


class Snapshots:
    """Makes a take of each instant of one episode, in order."""

    def __init__(self, robot: RobotDescription) -> None:
        arms = {name: ArmMeta.of(arm) for name, arm in robot.arms.items()}
        now = datetime.now().astimezone()
        self._meta = TakeMeta(take_name="", started_at=now, stopped_at=now, duration_s=0, arms=arms)
        self._robot = robot
        self._rotations: dict[str, Array] = {}

    def next(self, readings: Mapping[str, Readings], objects: Mapping[str, Array]) -> Take:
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
        poses = {name: VectorStream(_NOW, pose[None]) for name, pose in objects.items()}
        return Take(self._meta, arms, objects=poses, robot=self._robot)


def snapshot_at_home(
    robot: RobotDescription, kinematics: Mapping[str, Kinematics], objects: Sequence[str]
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
    return Snapshots(robot).next(readings, dict.fromkeys(objects, flatten(np.eye(4))))
