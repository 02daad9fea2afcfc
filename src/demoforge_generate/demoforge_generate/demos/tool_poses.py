"""Where a source take's hand was, and where it was asked to be, whichever robot made the take."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import ConfigError, DemoforgeError, lookup
from demoforge_core.geometry.pose_arrays import continuous, unflatten_all
from demoforge_core.geometry.poses import Array, Pose
from demoforge_core.robot.description import RobotDescription, load_robot
from demoforge_core.streams.series import JointStream, VectorStream
from demoforge_data.take.contents import Take
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.embodiments import JointPosition, RobotState, load_embodiment

_ACTIONS = "actions"
# A recorder's streams are a few milliseconds apart.
_SAME_ARM_M = 0.005


class Hand(NamedTuple):
    """Poses of the grasp frame, in the world."""

    measured: Array
    targets: Array


class Hands:
    def __init__(self, ours: JointPosition, source_map: SourceMap) -> None:
        self._ours, self._follows_targets = ours, source_map.follow == "targets"
        self._given = load_embodiment(source_map.embodiment) if source_map.embodiment else None

    def read(self, take: Take, name: str, t: Array) -> Hand:
        arm, (base, grasp) = take.arms[name], self._frames(take, name)
        tools = poses_at(arm.tcp, t) if arm.tcp else self._forward(take, name, arm.joints, t)
        if tools is None:
            raise DemoforgeError(f"it has no tool poses for {name}, nor joints of a known robot.")
        # In any control mode, the joint commands are what the arm was really asked for.
        targets = self._forward(take, name, arm.command, t)
        if targets is not None:
            gaps = np.linalg.norm((targets - tools)[:, :3, 3], axis=1)
            # Otherwise the robot has been given another tool since.
            if np.quantile(gaps, 0.1) < _SAME_ARM_M:
                return Hand(base @ tools @ grasp, base @ targets @ grasp)
        measured = base @ tools @ grasp
        if self._follows_targets:
            return Hand(measured, base @ self._targets(take, name, t, grasp))
        return Hand(measured, measured)

    def _forward(self, take: Take, name: str, joints: JointStream | None, t: Array) -> Array | None:
        """None if the take is of a robot whose model is not at hand."""
        robot = self._given or (self._ours if take.meta.robot == self._ours.robot.name else None)
        if not (isinstance(robot, JointPosition) and name in robot.eef_names and joints):
            return None
        if joints.position.shape[1] != len(robot.robot.arms[name].joints):
            return None
        return robot.kinematics[name].forward_all(_at(t, joints.t, joints.position))

    def _frames(self, take: Take, name: str) -> tuple[Pose, Pose]:
        """Of the base in the world, and of the grasp in the tool."""
        if given := self._given:
            lookup("end effector", name, dict.fromkeys(given.eef_names))
            placed = given.robot.arms[name] if isinstance(given, JointPosition) else None
            return placed.base_pose() if placed else np.eye(4), given.grasp_pose(name)
        if (robot := self._robot_of(take)) and name in robot.arms:
            return robot.arms[name].base_pose(), robot.arms[name].grasp_pose()
        return np.eye(4), np.eye(4)

    def _robot_of(self, take: Take) -> RobotDescription | None:
        with suppress(ConfigError):
            if take.sim:
                return parse(RobotDescription, take.sim.scene.task.get("robot"), "")
        if take.meta.robot == self._ours.robot.name:
            return self._ours.robot
        return load_robot(take.meta.robot) if take.meta.robot in built_in_configs("robot") else None

    def _targets(self, take: Take, name: str, t: Array, grasp: Pose) -> Array:
        if target := take.arms[name].target:
            return poses_at(target, t) @ grasp
        actions = take.channels.get(_ACTIONS)
        if not (self._given and actions) or isinstance(self._given, JointPosition):
            raise DemoforgeError("it has no target poses. Name the `embodiment` of its actions.")
        actions = actions.rows(actions.latest(t))
        tools = {n: poses_at(a.tcp, actions.t) @ grasp for n, a in take.arms.items() if a.tcp}
        return self._given.to_waypoints(actions.values, RobotState(tools)).poses[name]


def poses_at(stream: VectorStream, t: Array) -> Array:
    return unflatten_all(_at(t, stream.t, continuous(stream.values)))


def _at(t: Array, times: Array, values: Array) -> Array:
    return np.column_stack([np.interp(t, times, column) for column in values.T])
