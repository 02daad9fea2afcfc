"""Fits what a source did with one object to another, which a variable has put in its role."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, make_pose

_WIDTH_STEP_M = 0.01


def stand_in(boxes: Mapping[str, Array], ours: str, theirs: str) -> Pose:
    """Place the source's object in this one's frame, so that they stand on the same spot."""
    if ours == theirs or not {ours, theirs} <= boxes.keys():
        return np.eye(4)
    now, then = (np.array([*boxes[n].mean(axis=0)[:2], boxes[n][0, 2]]) for n in (ours, theirs))
    return make_pose(now - then)


def grasp_height(ours: Array, theirs: Array, height: float) -> float:
    """Move a grasp from one box to another, as far below the top but not too near the bottom."""
    (bottom, top), (their_bottom, their_top) = ours[:, 2], theirs[:, 2]
    lowest = bottom + min(height - their_bottom, (top - bottom) / 2)
    return float(max(top - (their_top - height), lowest))


def excess_widths(box: Array, pose: Pose, hands: Array) -> Array:
    """Count the whole centimetres by which each hand's grasp is wider than the narrowest."""
    widths = np.abs(hands[:, :3, 1] @ pose[:3, :3]) @ np.ptp(box, axis=0)
    return np.asarray(np.floor((widths - widths.min()) / _WIDTH_STEP_M))
