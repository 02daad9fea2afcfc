"""Solves AX = XB in closed form, among views of which some do not belong.

The board and the camera each ride on something: the world, or a flange. While the board stays put
on its carrier, `holder_T_carrier @ carrier_T_camera @ camera_T_board` is the same in every view.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array, Pose, make_pose, rotation_vector

_TRIES = 150
_SAMPLE = 3
_LEVER_M = 0.2
"""Metres that count as much as one radian."""
_LEAST_MOTION_M = 0.01
_SLACK_M, _SLACK_SHARE = 0.008, 0.15
"""How far a step may miss, and its share of the motion: enough for an arm with poor zeros."""
_UNUSUAL, _NEGLIGIBLE_M = 3.5, 0.003


@dataclass(frozen=True)
class HandEye:
    carrier_T_camera: Pose
    runs: list[list[int]]
    """The views' numbers, split wherever the board has moved on what holds it."""
    moves: int
    """How many moves of the arm the board stayed put for."""
    miss_m: float
    """How far it typically seems to move in those."""


def solve_hand_eye(
    holder_T_carrier: Array, camera_T_board: Array, follows: NDArray[np.bool_]
) -> HandEye | None:
    """Find the camera's pose that explains the most steps from one view to the next.

    Args:
        holder_T_carrier: In each view, the camera's carrier in the frame that holds the board.
        follows: For each step, whether its two views are of one take.
    """
    arm_steps = np.linalg.inv(holder_T_carrier[:-1]) @ holder_T_carrier[1:]
    camera_steps = camera_T_board[:-1] @ np.linalg.inv(camera_T_board[1:])
    motion = _distances(arm_steps, np.eye(4))
    usable = follows & (motion > _LEAST_MOTION_M)
    if usable.sum() < _SAMPLE:
        return None
    slack = _SLACK_M + _SLACK_SHARE * np.minimum(motion, _LEVER_M)

    def solved(steps: NDArray[np.intp]) -> tuple[Pose, Array]:
        pose, scale = _closed_form(arm_steps[steps], camera_steps[steps])
        scaled = camera_T_board.copy()
        scaled[:, :3, 3] *= scale
        boards = holder_T_carrier @ pose @ scaled
        return pose, np.where(follows, _distances(boards[:-1], boards[1:]), np.inf)

    rng = np.random.default_rng(0)
    samples = (rng.choice(np.flatnonzero(usable), _SAMPLE, replace=False) for _ in range(_TRIES))
    tried = (solved(sample)[1] for sample in samples)
    misses = min(tried, key=lambda each: np.minimum(each / slack, 1)[usable].sum())
    for _ in range(2):
        fitting = np.flatnonzero(usable & (misses < slack))
        if len(fitting) < _SAMPLE:
            return None
        pose, misses = solved(fitting)
    usual = float(np.median(misses[fitting]))
    stayed = misses < np.minimum(slack, max(_UNUSUAL * usual, _NEGLIGIBLE_M))
    runs: list[list[int]] = []
    for run in np.split(np.arange(len(stayed) + 1), np.flatnonzero(~stayed) + 1):
        # With the arm at rest throughout, the board may as well have been in a hand.
        runs += [run.tolist()] if usable[run[:-1]].any() else run[:, None].tolist()
    return HandEye(pose, runs, int((stayed & usable).sum()), usual)


def turn_spreads_deg(poses: Array) -> Array:
    """Measure how widely poses are turned about their three principal axes, widest first."""
    steps = [rotation_vector(a[:3, :3] @ b[:3, :3].T) for a in poses for b in poses]
    return np.asarray(np.degrees(np.linalg.svd(steps, compute_uv=False) / len(poses) / 2**0.5))


def _closed_form(arm_steps: Array, camera_steps: Array) -> tuple[Pose, float]:
    """Give the camera's pose, and the board's size over its stated size."""
    left, _, right = np.linalg.svd(_axes(arm_steps).T @ _axes(camera_steps))
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    seen_shifts = camera_steps[:, :3, 3] @ rotation.T
    system = np.concatenate([np.eye(3) - arm_steps[:, :3, :3], seen_shifts[..., None]], axis=2)
    solution, *_ = np.linalg.lstsq(system.reshape(-1, 4), arm_steps[:, :3, 3].ravel(), rcond=None)
    return make_pose(solution[:3], rotation), float(np.clip(solution[3], 0.1, 10))


def _axes(steps: Array) -> Array:
    """Give each step's axis times the sine of its angle, which has no jump at half a turn."""
    return (steps[:, [2, 0, 1], [1, 2, 0]] - steps[:, [1, 2, 0], [2, 0, 1]]) / 2


def _distances(first: Array, second: Array) -> Array:
    shifts = np.linalg.norm(first[..., :3, 3] - second[..., :3, 3], axis=-1)
    return np.asarray(np.hypot(shifts, _LEVER_M * angles_between(first, second)))
