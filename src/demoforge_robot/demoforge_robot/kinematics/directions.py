"""Which way a joint turns, in words that a person can follow."""

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_robot.kinematics.forward import Kinematics

_ALIGNED = 0.9
_NOTICEABLE_M = 0.04


def positive_directions(kinematics: Kinematics, joints: Array) -> list[str]:
    """Describe, for each joint, what is seen when its angle grows from this pose."""
    tool, jacobian = kinematics.jacobian(joints)
    return [_describe(tool[:3, 3], tool[:3, 2], row[:3], row[3:]) for row in jacobian.T]


def _describe(position: Array, fingers: Array, velocity: Array, axis: Array) -> str:
    if abs(axis[2]) > _ALIGNED:
        return f"{'counter-clockwise' if axis[2] > 0 else 'clockwise'}, seen from above"
    if np.linalg.norm(velocity) < _NOTICEABLE_M:
        sense = "clockwise" if axis @ fingers > 0 else "counter-clockwise"
        return f"{sense}, looking from the wrist to the fingers"
    outward = np.array([*position[:2], 0]) / (np.linalg.norm(position[:2]) or 1)
    ways = {
        "rises": velocity[2],
        "sinks": -velocity[2],
        "moves away from the base": velocity @ outward,
        "moves towards the base": -velocity @ outward,
        "moves left, seen from the base": np.cross(outward, velocity)[2],
        "moves right, seen from the base": -np.cross(outward, velocity)[2],
    }
    return f"so that the gripper {max(ways, key=lambda way: float(ways[way]))}"
