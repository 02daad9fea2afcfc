"""Where a source take's hand was, and where it was asked to be, whichever robot made the take."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.geometry.poses import Array, Pose
from demoforge_core.streams.series import JointStream, interpolate
from demoforge_data.take.contents import Take, robot_in
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.embodiments import JointPosition, RobotState, load_embodiment

_ACTIONS = "actions"
# A recorder's streams are a few milliseconds apart.
_SAME_ARM_M = 0.005


class GraspPath(NamedTuple):
    """Poses of the grasp frame, in the world."""

    measured: Array
    targets: Array


class GraspPathReader:
    def __init__(self, ours: JointPosition, source_map: SourceMap) -> None:
        self._ours, self._follows_targets = ours, source_map.follow == "targets"
        self._given = load_embodiment(source_map.embodiment) if source_map.embodiment else None

    def read(self, take: Take, name: str, t: Array) -> GraspPath:
        arm = take.arms[name]
        world_T_base, tool_T_grasp = self._frames(take, name, t)
        tools = arm.tcp.poses_at(t) if arm.tcp else self._forward(take, name, arm.joints, t)
        if tools is None:
            raise DemoforgeError(f"it has no tool poses for {name}, nor joints of a known robot.")
        measured = world_T_base @ tools @ tool_T_grasp
        # In any control mode, the joint commands are what the arm was really asked for.
        targets = self._forward(take, name, arm.command, t)
        if targets is not None:
            gaps = np.linalg.norm((targets - tools)[:, :3, 3], axis=1)
            # Otherwise the robot has been given another tool since.
            if np.quantile(gaps, 0.1) < _SAME_ARM_M:
                return GraspPath(measured, world_T_base @ targets @ tool_T_grasp)
        if self._follows_targets:
            return GraspPath(measured, world_T_base @ self._targets(take, name, t, tool_T_grasp))
        return GraspPath(measured, measured)

    def _forward(self, take: Take, name: str, joints: JointStream | None, t: Array) -> Array | None:
        """Work out tool poses from joints, or give None if the robot's model is not at hand."""
        robot = self._given or (self._ours if take.meta.robot == self._ours.robot.name else None)
        if not (isinstance(robot, JointPosition) and name in robot.eef_names and joints):
            return None
        if joints.position.shape[1] != len(robot.robot.arms[name].joints):
            return None
        return robot.kinematics[name].forward_all(interpolate(t, joints.t, joints.position))

    def _frames(self, take: Take, name: str, t: Array) -> tuple[Array, Pose]:
        """Give `world_T_base` at each time, and `tool_T_grasp`."""
        if self._given:
            lookup("end effector", name, dict.fromkeys(self._given.eef_names))
            if not isinstance(self._given, JointPosition):
                return np.eye(4), self._given.grasp_pose(name)
            take = replace(take, robot=self._given.robot)
        elif take.meta.robot == self._ours.robot.name:
            recorded = robot_in(take.sim.scene if take.sim else None)
            take = replace(take, robot=recorded or self._ours.robot)
        robot = take.described_robot()
        tool_T_grasp = robot.arms[name].grasp_pose() if robot and name in robot.arms else np.eye(4)
        return take.world_T_base(name, t), tool_T_grasp

    def _targets(self, take: Take, name: str, t: Array, tool_T_grasp: Pose) -> Array:
        if target := take.arms[name].target:
            return target.poses_at(t) @ tool_T_grasp
        actions = take.channels.get(_ACTIONS)
        if not (self._given and actions) or isinstance(self._given, JointPosition):
            raise DemoforgeError("it has no target poses. Name the `embodiment` of its actions.")
        actions = actions.rows(actions.latest(t))
        tools = {n: a.tcp.poses_at(actions.t) @ tool_T_grasp for n, a in take.arms.items() if a.tcp}
        return self._given.to_waypoints(actions.values, RobotState(tools)).poses[name]
