"""Turns a script's steps into poses of the tool, in the arm's base frame."""

import math
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import (
    Array,
    Pose,
    invert,
    make_pose,
    rotation_from_rpy,
    rotation_vector,
    wrap,
    yaw_of,
)
from demoforge_core.task.objects import owner_of
from demoforge_core.task.script import ScriptStep
from demoforge_rollout.scripted.sight import Sight

_LOST_M = 0.03
# More than this is an object that swings in the fingers, which turning the tool would not mend.
_MAX_SKEW_RAD = 0.4


@dataclass(frozen=True)
class GraspedObject:
    """An object that the gripper has closed on."""

    name: str
    step: int
    object_T_tool: Pose
    """As the script meant it, whatever the hand then did."""

    def is_lost(self, sight: Sight) -> bool:
        meant = sight.pose(self.name) @ self.object_T_tool
        return math.dist(meant[:3, 3], sight.tool[:3, 3]) > _LOST_M

    def skew(self, sight: Sight) -> Array:
        """Give the turn of the tool, in its own frame, that holds the object as was meant."""
        meant = sight.pose(self.name) @ self.object_T_tool
        skew = meant[:3, :3].T @ sight.tool[:3, :3]
        return skew if np.linalg.norm(rotation_vector(skew)) < _MAX_SKEW_RAD else np.eye(3)


def meant_rotations(
    step: ScriptStep, sight: Sight, before: Array, every: bool = False
) -> list[Array]:
    """List the tool's orientations that would serve a step, from the nearest to `before`.

    Half a turn mostly gives the same grasp, so beyond the nearest none is over a quarter turn away,
    unless `every` one is asked for.
    """
    tilt = rotation_from_rpy(roll=step.tilt)
    if step.yaw is None:
        return [before @ tilt]
    # A downloaded model's parts have frames that point anywhere, so the whole object's counts.
    heading = _heading(sight.pose(owner_of(step.object)) if step.object else sight.base_T_world)
    yaw = yaw_of(before)
    equals = heading + step.yaw + np.arange(step.symmetry) * math.tau / step.symmetry
    nearest, *others = sorted(wrap(equals - yaw).tolist(), key=abs)
    turns = [nearest, *(turn for turn in others if every or abs(turn) <= math.pi / 2)]
    return [rotation_from_rpy(roll=math.pi, yaw=yaw + turn) @ tilt for turn in turns]


def tool_goal(step: ScriptStep, sight: Sight, before: Pose, rotation: Array) -> Pose:
    """Give the pose in which a step ends, with the tool in that orientation."""
    if step.is_relative:
        return make_pose(before[:3, 3] + sight.base_T_world[:3, :3] @ step.offset, rotation)
    if step.object is None:
        target = sight.base_T_world @ make_pose(step.position or ())
    else:
        target = sight.pose(step.object)
    if step.object and step.object == owner_of(step.object):
        target = make_pose(target[:3, 3], rotation_from_rpy(yaw=_heading(target)))
    position = target[:3] @ (*step.offset, 1)
    if step.holding is not None:
        position -= rotation @ (invert(sight.tool) @ sight.pose(step.holding))[:3, 3]
    return make_pose(position, rotation)


def _heading(pose: Pose) -> float:
    """Give an object's yaw. If it has fallen over onto its x axis, its y axis tells."""
    if abs(pose[2, 0]) < 0.9:
        return yaw_of(pose)
    return math.atan2(-pose[0, 1], pose[1, 1])
