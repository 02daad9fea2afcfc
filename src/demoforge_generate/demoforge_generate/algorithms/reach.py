"""Bends a skill's approach and retreat into an arm's reach, and leaves its work as it is."""

import math
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.poses import Array, invert
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.demos.gripper_events import gripper_events
from demoforge_generate.embodiments import JointPosition

_REACHED_M = 1e-4
# A pose is taken this far inside the edge, so that the solver finds it again from elsewhere.
_INSIDE_M = 0.002
_MOST_BENT_M = 0.03


def within_reach(skill: Skill, robot: JointPosition, start: Array) -> Skill | None:
    """Bend the poses before the gripper's first action and after its last, if that is enough.

    Args:
        start: The arm's joints, from which the search starts.
    """
    if not (events := gripper_events(skill.gripper[:, 0])):
        return None
    arm, path = skill.place.arm, skill.transforms[0] @ skill.poses
    for rows in (range(events[0].start, -1, -1), range(events[-1].end, len(path))):
        joints = start
        for row in rows:
            joints, shift = robot.closest(arm, path[row], joints)
            if (metres := math.hypot(*shift)) < _REACHED_M:
                continue
            if row == rows[0] or metres > _MOST_BENT_M:
                return None
            path[row, :3, 3] += shift * (1 + _INSIDE_M / metres)
    return replace(skill, poses=np.asarray(invert(skill.transforms[0]) @ path))
