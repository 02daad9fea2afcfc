"""A free body as six joints: its position, and the rotation vector from pointing down.

The vector may be nearly a whole turn long, so there is no gimbal lock and no jump at half a turn.
"""

import math

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array, Pose, make_pose, rotation_matrix, rotation_vector

DOWN = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])
"""Unturned, the tool's x is to the left, as a UR's is at home."""
# At a whole turn, every axis gives the same pose.
_MAX_TURN_RAD = 5.5
LIMITS = ((-2.5, 2.5), (-2.5, 2.5), (-0.5, 2.5), *[(-5.6, 5.6)] * 3)


def forward(joints: Array) -> Pose:
    """Convert the six joints to the tool's pose."""
    return make_pose(joints[:3], rotation_matrix(joints[3:]).dot(DOWN))


def inverse(tool: Pose, near: Array) -> Array:
    """Convert a tool's pose to the six joints that are nearest `near`."""
    turn = rotation_vector(tool[:3, :3].dot(DOWN))
    if angle := math.hypot(*turn.tolist()):
        other_way = turn * (1 - math.tau / angle)
        turn = min(turn, other_way, key=lambda way: math.dist(way, near[3:]))
        turn = turn / max(math.hypot(*turn.tolist()) / _MAX_TURN_RAD, 1)
    return np.concatenate([tool[:3, 3], turn])


def jacobian(joints: Array) -> Array:
    x, y, z = joints[3:].tolist()
    angle, cross = math.hypot(x, y, z) or 1e-9, np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    first, second = (1 - math.cos(angle)) / angle**2, (angle - math.sin(angle)) / angle**3
    rows = np.eye(6)
    rows[3:, 3:] += first * cross + second * cross.dot(cross)
    return rows


def from_qpos(qpos: Array) -> Array:
    """Convert a free joint's qpos, or rows of it. A library would wrap the turn at half a turn."""
    sine = np.linalg.norm(qpos[..., 4:], axis=-1, keepdims=True)
    angle = 2 * np.arctan2(sine, qpos[..., 3:4])
    return np.concatenate([qpos[..., :3], qpos[..., 4:] * angle / np.maximum(sine, 1e-12)], axis=-1)


def to_quaternion(joints: Array) -> Array:
    """Give the body's orientation as a wxyz quaternion, which is MuJoCo's order."""
    quaternion = np.array([1.0, 0.0, 0.0, 0.0])
    mujoco.mju_quatIntegrate(quaternion, joints[3:], 1.0)
    return quaternion
