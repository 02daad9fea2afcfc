"""Where a source take's hand was, and where it was asked to be, whichever robot made the take."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.geometry.poses import Array, Pose
from demoforge_core.streams.series import JointStream, interpolate
from demoforge_data.take.contents import Take, robot_in
from demoforge_data.take.units.unknown import require_known
from demoforge_generate.demos.described_take import world_T_frame
from demoforge_generate.embodiments import Embodiment, JointPosition

PURPOSE = "a source for generation"
# A recorder's streams are a few milliseconds apart.
_SAME_ARM_M = 0.005


class GraspPath(NamedTuple):
    """Poses of the grasp frame, in the world."""

    measured: Array
    targets: Array


class GraspPathReader:
    def __init__(
        self, ours: JointPosition, given: Embodiment | None, follows_targets: bool
    ) -> None:
        """`given` describes the robot of the source takes, unless they do so themselves."""
        self._ours, self._given, self._follows_targets = ours, given, follows_targets

    def read(self, take: Take, name: str, t: Array) -> GraspPath:
        arm = take.arms[name]
        require_known(take, PURPOSE, ["tcp" if arm.tcp else "joints"], [name])
        world_T_base, tool_T_grasp = self._frames(take, name, t)
        tools = arm.tcp.poses_at(t) if arm.tcp else self._forward(take, name, arm.joints, t)
        if tools is None:
            raise DemoforgeError(f"it has no tool poses for {name}, nor joints of a known robot.")
        measured = world_T_base @ tools @ tool_T_grasp
        # In any control mode, the joint commands are what the arm was really asked for.
        is_known = name not in take.meta.arms or "command" not in take.meta.arms[name].unknown
        targets = self._forward(take, name, arm.command, t) if is_known else None
        if targets is not None:
            gaps = np.linalg.norm((targets - tools)[:, :3, 3], axis=1)
            # Otherwise the robot has been given another tool since.
            if np.quantile(gaps, 0.1) < _SAME_ARM_M:
                return GraspPath(measured, world_T_base @ targets @ tool_T_grasp)
        if not self._follows_targets:
            return GraspPath(measured, measured)
        if not arm.target:
            raise DemoforgeError("it has no target poses. Name the `embodiment` of its actions.")
        require_known(take, PURPOSE, ["target"], [name])
        return GraspPath(measured, world_T_base @ arm.target.poses_at(t) @ tool_T_grasp)

    def _forward(self, take: Take, name: str, joints: JointStream | None, t: Array) -> Array | None:
        """Work out tool poses from joints, or give None if the robot's model is not at hand."""
        robot = self._given or (self._ours if take.meta.robot == self._ours.robot.name else None)
        if not (isinstance(robot, JointPosition) and name in robot.eef_names and joints):
            return None
        if joints.position.shape[1] != len(robot.robot.arms[name].joints):
            return None
        return robot.kinematics[name].forward_all(interpolate(t, joints.t, joints.position))

    def _frames(self, take: Take, name: str, t: Array) -> tuple[Array, Pose]:
        """Give the pose of the tool poses' frame at each time, and `tool_T_grasp`."""
        if self._given:
            lookup("end effector", name, dict.fromkeys(self._given.eef_names))
            if not isinstance(self._given, JointPosition):
                return world_T_frame(take, name, t), self._given.grasp_pose(name)
            take = replace(take, robot=self._given.robot)
        elif take.meta.robot == self._ours.robot.name:
            recorded = robot_in(take.sim.scene if take.sim else None)
            take = replace(take, robot=recorded or self._ours.robot)
        robot = take.described_robot()
        tool_T_grasp = robot.arms[name].grasp_pose() if robot and name in robot.arms else np.eye(4)
        return world_T_frame(take, name, t), tool_T_grasp
