"""One demonstration, in memory."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import ConfigError, DemoforgeError, lookup
from demoforge_core.geometry.poses import Array, unflatten
from demoforge_core.robot.description import RobotDescription, load_robot
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.series import (
    Channel,
    ControlStream,
    FrameStream,
    GripperStream,
    JointStream,
    ServoStream,
    StateStream,
    VectorStream,
)
from demoforge_data.take.meta import ArmMeta, TakeMeta

VECTORS = "vectors.h5"
DEPTH = "depth.h5"
LIDAR = "lidar.h5"
VIDEO = "{}.mp4"


@dataclass(frozen=True)
class ArmStreams:
    """What was recorded of one arm. A stream that was not recorded is None."""

    joints: JointStream | None = None
    command: JointStream | None = None
    gripper: GripperStream | None = None
    tcp: VectorStream | None = None
    """In the arm's base frame, like `target`, unless its `tool_frame` in the meta is the world."""
    target: VectorStream | None = None
    wrench: VectorStream | None = None
    """In the frame that the arm's `wrench_frame` names, in the take's meta."""
    leader: JointStream | None = None
    leader_filtered: JointStream | None = None
    control: ControlStream | None = None
    servo_inputs: ServoStream | None = None


@dataclass(frozen=True)
class SimRecord:
    scene: SceneDocument
    state: StateStream
    initial_integration: Array | None = None
    """With `initial_servo` and the first row of `state`, all that stepping again needs."""
    initial_servo: Array | None = None


@dataclass(frozen=True)
class Take:
    meta: TakeMeta
    arms: dict[str, ArmStreams]
    sim: SimRecord | None = None
    cameras: dict[str, FrameStream] = field(default_factory=dict)
    objects: dict[str, VectorStream] = field(default_factory=dict)
    """Flat poses in the world frame, all at the same times."""
    channels: dict[str, Channel] = field(default_factory=dict)
    """Their names, and their columns', must be safe in paths: see `as_name`."""
    robot: RobotDescription | None = None
    """It outranks what `sim` and `meta` say of the robot, and is not stored."""

    def world_T_base(self, arm: str, times: ArrayLike) -> Array:
        """Give the 4x4 pose of an arm's base in the world at each time, wherever it is carried.

        Where nothing places the base, it is the world's origin.

        Raises:
            DemoforgeError: If the tool's poses are in a world in which the base is not placed.
        """
        lookup("arm", arm, self.arms)
        stated, pose = self.meta.arms.get(arm, ArmMeta(joint_names=())), np.eye(4)
        if stated.tool_frame == "world":
            raise DemoforgeError(
                f"{self.meta.take_name} does not say where {arm}'s base is. Give its base_pose "
                "with `dataset import DATASET --mapping FILE`."
            )
        if stated.base_pose is not None:
            pose = unflatten(np.array(stated.base_pose))
        elif (robot := self.described_robot()) and arm in robot.arms:
            pose = robot.world_T_base(arm, lambda carrier: self._base_T_tool(carrier, times))
        return np.broadcast_to(pose, (np.size(times), 4, 4)).copy()

    def world_T_tool(self, arm: str, times: ArrayLike) -> Array:
        """Give the 4x4 pose of an arm's tool in the world at each time, between rows too."""
        if arm in self.meta.arms and self.meta.arms[arm].tool_frame == "world":
            return self._base_T_tool(arm, times)
        return self.world_T_base(arm, times) @ self._base_T_tool(arm, times)

    def described_robot(self) -> RobotDescription | None:
        """Find the take's robot: the one that its scene holds, or the built-in one it names."""
        robot = self.robot or robot_in(self.sim.scene if self.sim else None)
        if robot is None and self.meta.robot in built_in_configs("robot"):
            return load_robot(self.meta.robot)
        return robot

    def with_meta(self, **said: object) -> "Take":
        return replace(self, meta=self.meta.model_copy(update=said))

    def with_arm(self, arm: str, streams: ArmStreams, **said: object) -> "Take":
        """Replace an arm's streams, and fields of its meta."""
        arms = self.meta.arms | {arm: self.meta.arms[arm].model_copy(update=said)}
        return replace(self.with_meta(arms=arms), arms=self.arms | {arm: streams})

    def with_problem(self, problem: str) -> "Take":
        return self.with_meta(problems=(*self.meta.problems, problem))

    def without_video(self) -> "Take":
        return replace(self.with_meta(cameras={}, camera_fps=None, record_depth=False), cameras={})

    def _base_T_tool(self, arm: str, times: ArrayLike) -> Array:
        tcp = self.arms.get(arm, ArmStreams()).tcp
        if not tcp:
            raise DemoforgeError(
                f"{self.meta.take_name} has no tool poses for {arm}, so its place is not known."
            )
        return tcp.poses_at(times)


def robot_in(scene: SceneDocument | None) -> RobotDescription | None:
    """Read the robot that a scene holds. One from another recorder holds none."""
    if scene:
        with suppress(ConfigError):
            return parse(RobotDescription, scene.task.get("robot"), "the scene's robot")
    return None
