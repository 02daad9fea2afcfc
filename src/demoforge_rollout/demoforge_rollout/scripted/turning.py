"""Chooses among the orientations of the tool that would serve a step equally well."""

from collections.abc import Sequence

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array, Pose
from demoforge_robot.ik.path import PathIk

# Orientations that the arm misses by amounts this close are as good as each other.
_ALIKE_RAD = 0.1


def attainable(ik: PathIk, goals: Sequence[Pose], joints: Array) -> list[Array]:
    """Keep, in order, the goals' orientations to which the arm comes nearest from these joints."""
    misses = angles_between(np.array(goals), np.array([ik.nearest(g, joints) for g in goals]))
    good_enough = misses.min() + _ALIKE_RAD
    return [goal[:3, :3] for goal, miss in zip(goals, misses, strict=True) if miss < good_enough]
