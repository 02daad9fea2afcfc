"""Rigid transforms of many poses at once. The first axis counts them.

SciPy has the same conversions, but importing them would add 0.3 s to every command and worker.
"""

import numpy as np

from demoforge_core.geometry.poses import Array


def make_poses(positions: Array, rotations: Array) -> Array:
    poses = np.zeros((len(positions), 4, 4))
    poses[:, :3, :3], poses[:, :3, 3], poses[:, 3, 3] = rotations, positions, 1
    return poses


def unflatten_all(flat: Array) -> Array:
    """Convert rows of a position and an xyzw quaternion to 4x4 poses."""
    unit = flat[:, 3:] / np.linalg.norm(flat[:, 3:], axis=1, keepdims=True)
    cross = _cross_matrices(unit[:, :3])
    return make_poses(flat[:, :3], np.eye(3) + 2 * (unit[:, 3, None, None] * cross + cross @ cross))


def flatten_all(poses: Array) -> Array:
    """Give positions and xyzw quaternions, which never jump between q and -q.

    The first quaternion's largest part is positive.
    """
    (a, b, c), (d, e, f), (g, h, i) = poses[:, :3, :3].transpose(1, 2, 0)
    products = np.array(
        [
            [1 + a - e - i, b + d, c + g, h - f],
            [b + d, 1 + e - a - i, f + h, c - g],
            [c + g, f + h, 1 + i - a - e, d - b],
            [h - f, c - g, d - b, 1 + a + e + i],
        ]
    )
    best = products[np.diagonal(products).argmax(axis=1), :, np.arange(len(poses))]
    quaternions = best / np.linalg.norm(best, axis=1, keepdims=True)
    return continuous(np.hstack([poses[:, :3, 3], quaternions]))


def continuous(flat: Array) -> Array:
    """Remove the jumps between q and -q, which are one rotation but look like motion."""
    flips = np.einsum("ij,ij->i", flat[1:, 3:], flat[:-1, 3:]) < 0
    flat = flat.copy()
    flat[1:, 3:] *= np.cumprod(np.where(flips, -1.0, 1.0))[:, None]
    return flat


def rotation_matrices(vectors: Array) -> Array:
    """Convert rows of axis times angle to rotation matrices."""
    angles, cross = np.linalg.norm(vectors, axis=1)[:, None, None], _cross_matrices(vectors)
    first, second = np.sinc(angles / np.pi), np.sinc(angles / (2 * np.pi)) ** 2 / 2
    return np.asarray(np.eye(3) + first * cross + second * (cross @ cross))


def angles_between(first: Array, second: Array) -> Array:
    """Give the angles of the rotations between poses, in radians. Their leading axes broadcast."""
    trace = (first[..., :3, :3] * second[..., :3, :3]).sum(axis=(-1, -2))
    return np.asarray(np.arccos(np.clip((trace - 1) / 2, -1, 1)))


def rotation_between(first: Array, second: Array) -> Array:
    """Give the least rotation that turns one unit vector into another."""
    axis = np.cross(first, second)
    angle = np.arctan2(np.linalg.norm(axis), first @ second)
    if np.linalg.norm(axis) < 1e-9:
        axis = np.cross(first, np.eye(3)[np.abs(first).argmin()])
    return np.asarray(rotation_matrices(angle * axis[None] / np.linalg.norm(axis))[0])


def blend_all(starts: Array, ends: Array, shares: Array) -> Array:
    """Interpolate between each two poses, by a share from 0 to 1."""
    first, second = flatten_all(starts), flatten_all(ends)
    second[np.einsum("ij,ij->i", first[:, 3:], second[:, 3:]) < 0, 3:] *= -1
    return unflatten_all(first + shares[:, None] * (second - first))


def turns_about_z(count: int) -> Array:
    """Make poses that are evenly spaced about z, beginning with no turn."""
    vectors = np.linspace((0, 0, 0), (0, 0, 2 * np.pi), count, endpoint=False)
    return make_poses(np.zeros((count, 3)), rotation_matrices(vectors))


def _cross_matrices(vectors: Array) -> Array:
    cross = np.zeros((len(vectors), 3, 3))
    cross[:, 2, 1], cross[:, 0, 2], cross[:, 1, 0] = vectors.T
    return cross - cross.transpose(0, 2, 1)
