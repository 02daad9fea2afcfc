"""Rigid transforms. A pose is a 4x4 matrix; flat, it is x, y, z, qx, qy, qz, qw."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from transforms3d import euler, quaternions

Array: TypeAlias = NDArray[np.float64]
Pose: TypeAlias = Array

_IDENTITY = np.eye(4)


def make_pose(position: ArrayLike, rotation: ArrayLike | None = None) -> Pose:
    pose = _IDENTITY.copy()
    pose[:3, 3] = position
    if rotation is not None:
        pose[:3, :3] = rotation
    return pose


def invert(pose: Pose) -> Pose:
    rotation = pose[:3, :3].T
    return make_pose(-rotation @ pose[:3, 3], rotation)


def flatten(pose: Pose) -> Array:
    """Give the position and the xyzw quaternion, whose largest part is positive."""
    return np.array([*pose[:3, 3].tolist(), *_quaternion(pose)])


def unflatten(flat: Array) -> Pose:
    """Convert a position and an xyzw quaternion to a 4x4 pose."""
    return make_pose(flat[:3], quaternions.quat2mat(flat[[6, 3, 4, 5]]))


def rotation_from_rpy(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Array:
    """Make the rotation about the fixed x, y and z axes, in that order."""
    return np.asarray(euler.euler2mat(roll, pitch, yaw))


def blend(start: Pose, end: Pose, share: float) -> Pose:
    """Interpolate between two poses. `share` runs from 0 to 1."""
    if share >= 1:
        return end
    shift, turn = difference(start, end)
    return moved(start, shift * share, turn * share)


def difference(start: Pose, end: Pose) -> tuple[Array, Array]:
    """Give the shift and rotation vector from one to the other, along their parent's axes."""
    return end[:3, 3] - start[:3, 3], rotation_vector(end[:3, :3].dot(start[:3, :3].T))


def moved(pose: Pose, shift: Array, turn: Array) -> Pose:
    """Apply a shift and a rotation vector, as `difference` gives them."""
    return make_pose(pose[:3, 3] + shift, rotation_matrix(turn).dot(pose[:3, :3]))


def limit_step(start: Pose, end: Pose, metres: float, radians: float) -> Pose:
    """Move from `start` toward `end`, as far as each of the two limits allows."""
    shift, turn = difference(start, end)
    distance, angle = math.hypot(*shift.tolist()), math.hypot(*turn.tolist())
    if distance <= metres and angle <= radians:
        return end
    return moved(start, shift / max(distance / metres, 1), turn / max(angle / radians, 1))


def yaw_of(pose: Pose) -> float:
    """Give the heading of the pose's x axis about the world's z."""
    return math.atan2(pose[1, 0], pose[0, 0])


def wrap(angles: Array) -> Array:
    """Wrap angles to within half a turn of zero."""
    return angles - math.tau * np.rint(angles / math.tau)


# The three below run several times in a control tick, so they use scalar arithmetic:
# transforms3d takes 3 to 14 times as long, and SciPy 7 to 35 times.


def rotation_vector(rotation: Array) -> Array:
    """Convert a rotation matrix to axis times angle, with the angle in [0, pi]."""
    x, y, z, w = _quaternion(rotation)
    sine = math.hypot(x, y, z)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
    return np.array([x * scale, y * scale, z * scale])


def rotation_matrix(vector: Array) -> Array:
    """Convert axis times angle to a rotation matrix."""
    x, y, z = vector.tolist()
    angle = math.hypot(x, y, z)
    if not angle:
        return np.eye(3)
    x, y, z = x / angle, y / angle, z / angle
    s, c = math.sin(angle), math.cos(angle)
    v = 1 - c
    return np.array(
        [
            [x * x * v + c, x * y * v - z * s, x * z * v + y * s],
            [x * y * v + z * s, y * y * v + c, y * z * v - x * s],
            [x * z * v - y * s, y * z * v + x * s, z * z * v + c],
        ]
    )


def _quaternion(rotation: Array) -> tuple[float, float, float, float]:
    (a, b, c), (d, e, f), (g, h, i) = rotation[:3, :3].tolist()
    # Each row is the quaternion times four of its parts; the largest is the best conditioned.
    _, x, y, z, w = max(
        (a - e - i, 1 + a - e - i, b + d, c + g, h - f),
        (e - a - i, b + d, 1 + e - a - i, f + h, c - g),
        (i - a - e, c + g, f + h, 1 + i - a - e, d - b),
        (a + e + i, h - f, c - g, d - b, 1 + a + e + i),
    )
    norm = math.hypot(x, y, z, w)
    return x / norm, y / norm, z / norm, w / norm
