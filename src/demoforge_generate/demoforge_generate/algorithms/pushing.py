"""Aims a demonstrated push of a loose object at the goal that the task's rule gives it."""

import math
from collections.abc import Mapping

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, Pose, make_pose, rotation_from_rpy
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import At, Inside
from demoforge_generate.algorithms.segments import Segment, SourceSkill

_LEAST_PUSH_M = 0.005


def goal_of(task: TaskDescription, name: str) -> At | Inside | None:
    """Find the condition of success that says where an object is to be."""
    return next((c for c in task.success if isinstance(c, At | Inside) and c.object == name), None)


def aimed_push(
    segment: Segment, shown: SourceSkill, goal: At | Inside, objects: Mapping[str, Pose]
) -> tuple[Array, Pose]:
    """Give the push at the length that it now needs, and the transform that aims it."""
    path = segment.demo.object_poses[segment.reference][shown.rows, :3, 3]
    place = objects[goal.object][:3, 3]
    end = np.array(goal.position) if isinstance(goal, At) else objects[goal.container][:3, 3]
    then, now = (path[-1] - path[0])[:2], (end - place)[:2]
    if math.hypot(*then) < _LEAST_PUSH_M:
        raise DemoforgeError(
            f"push_to_goal: {segment.demo.name} does not push {segment.reference}."
        )
    shares = np.maximum.accumulate(((path - path[0])[:, :2] @ then / (then @ then)).clip(0, 1))
    poses = shown.poses.copy()
    poses[:, :2, 3] += np.outer(shares, then * (math.hypot(*now) / math.hypot(*then) - 1))
    turn = rotation_from_rpy(yaw=math.atan2(now[1], now[0]) - math.atan2(then[1], then[0]))
    return poses, make_pose(place - turn @ path[0], turn)
