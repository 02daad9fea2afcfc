"""One instant of a robot as a take of one row, which the export's own code can read."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_sim.physics.arm import Readings

_NOW = np.zeros(1)


class Instants:
    """Of one episode, in order."""

    def __init__(self, robot: RobotDescription) -> None:
        arms = {name: ArmMeta.of(arm) for name, arm in robot.arms.items()}
        now = datetime.now().astimezone()
        self._meta = TakeMeta(take_name="", started_at=now, stopped_at=now, duration_s=0, arms=arms)
        self._grippers = {name for name, arm in robot.arms.items() if arm.gripper}
        self.rotations: dict[str, Array] = {}

    def next(self, readings: Mapping[str, Readings], objects: Mapping[str, Array]) -> Take:
        arms = {}
        for name, arm in readings.items():
            joints, tool = arm.joints, arm.tcp.values.copy()
            # A take's quaternions never jump from q to -q.
            tool[3:] *= 1 if tool[3:] @ self.rotations.get(name, tool[3:]) >= 0 else -1
            self.rotations[name] = tool[3:]
            optional = joints.velocity, joints.effort, joints.fingers
            *rates, fingers = (None if each is None else each[None] for each in optional)
            grip = GripperStream(
                _NOW, position=np.array([joints.gripper]), finger_positions=fingers
            )
            arms[name] = ArmStreams(
                joints=JointStream(_NOW, joints.position[None], *rates),
                gripper=grip if name in self._grippers else None,
                tcp=VectorStream(_NOW, tool[None]),
                wrench=VectorStream(_NOW, arm.wrench.values[None]),
            )
        poses = {name: VectorStream(_NOW, pose[None]) for name, pose in objects.items()}
        return Take(self._meta, arms, objects=poses)
