"""Chooses among the orientations of the tool that would serve a step equally well."""

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array
from demoforge_core.task.script import ScriptStep
from demoforge_robot.ik.path import PathIk
from demoforge_rollout.scripted.sight import Sight
from demoforge_rollout.scripted.targets import meant_rotations, tool_goal

# Orientations that the arm misses by amounts this close are as good as each other.
_ALIKE_RAD = 0.1


def usable_rotations(
    step: ScriptStep, sight: Sight, before: Array, ik: PathIk, joints: Array
) -> list[Array]:
    """List those of a step's orientations that the arm takes best from `joints`, nearest first."""
    turns_freely = ik.kinematics.chain.turns_freely
    every = not turns_freely or sight.fixed_jaw is not None
    rotations = meant_rotations(step, sight, before, every)
    if turns_freely or len(rotations) == 1:
        return rotations
    goals = np.array([tool_goal(step, sight, sight.tool, rotation) for rotation in rotations])
    misses = angles_between(goals, np.array([ik.nearest(goal, joints) for goal in goals]))
    return [rotations[index] for index in np.flatnonzero(misses < misses.min() + _ALIKE_RAD)]
