"""What an arm and its gripper did during a take."""

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_data.take.contents import ArmStreams

_OPEN, _CLOSED = 0.3, 0.7


def closing_rows(gripper_command: Array) -> NDArray[np.intp]:
    """Find the rows where it closes after being open. Wavering half-way does not count."""
    decided = np.flatnonzero((gripper_command <= _OPEN) | (gripper_command >= _CLOSED))
    closed = gripper_command[decided] >= _CLOSED
    return np.asarray(decided[1:][closed[1:] & ~closed[:-1]])


def closures(gripper_command: Array) -> int:
    return len(closing_rows(gripper_command))


def position_track(arm: ArmStreams) -> tuple[Array, Array] | None:
    """Give an arm's times and joint positions, or its tool's positions if it has no joints."""
    if arm.joints:
        return arm.joints.t, arm.joints.position
    return (arm.tcp.t, arm.tcp.values[:, :3]) if arm.tcp else None
