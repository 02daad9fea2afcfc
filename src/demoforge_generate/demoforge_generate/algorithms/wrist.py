"""How far an arm with fewer than six joints falls short of a skill's orientation."""

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array
from demoforge_generate.demos.gripper_events import gripper_events
from demoforge_robot.ik.path import UnreachableError

_HARMLESS_RAD = 0.12
_USELESS_RAD = 0.6
# A turn counts as the motion of a point this far from the hand.
_LEVER_M = 0.02


def turn_shortfall(wanted: Array, reached: Array, command: Array) -> float:
    """Measure how far the hand's orientation is off while it works, as a length. A little is free.

    It works from the gripper's first action to its last, or with none where it is lowest. On the
    way there and back, the hand may lean as it must.

    Raises:
        UnreachableError: If it is so far off that the skill cannot succeed.
    """
    if events := gripper_events(command):
        rows = np.arange(events[0].start, events[-1].end + 1)
    else:
        rows = wanted[:, 2, 3].argmin(axis=0, keepdims=True)
    angle = float(angles_between(wanted[rows], reached[rows]).max())
    if angle > _USELESS_RAD:
        raise UnreachableError("the arm has too few joints to turn the hand as the skill needs")
    return max(angle - _HARMLESS_RAD, 0.0) * _LEVER_M
