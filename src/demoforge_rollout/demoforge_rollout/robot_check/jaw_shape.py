"""Measures where a gripper's fingertips are and how they move, in the flange's frame."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_robot.model.finger_shapes import geom_points
from demoforge_rollout.robot_check.bench import BenchArm, descendants

_TIP_M = 0.012
"""So much of a finger's end counts as its tip."""
_SETTLE_S = 0.6
_STILL_M = 0.002
_STILL = "its fingertips do not move when it is told to close"
_OFF_AXIS_M = 0.02
_ALIGNED_RAD, _SQUARE_RAD = math.radians(25), math.radians(8)


class NoJawsError(Exception):
    """A gripper has no two fingers that close. The message says what it has."""


@dataclass(frozen=True)
class JawShape:
    outward: Array
    """The direction in which the fingers point."""
    across: Array
    """The direction along which they open. With a fixed jaw, it points at that jaw."""
    tips: Array
    """The point between the ends of the closed fingers."""
    gap_m: float
    """What is left between them when they are closed."""
    travel_m: float
    has_fixed_jaw: bool
    is_backwards: bool
    """Whether the command to close opens them."""

    def from_fixed_jaw(self, point: Array) -> float:
        """Measure how far into the gap a point lies. With two moving jaws, nothing is near one."""
        return float((self.tips - point) @ self.across) if self.has_fixed_jaw else math.inf


def measure_jaws(arm: BenchArm) -> JawShape:
    """Open and close the gripper in the air, and follow its two longest fingers.

    Raises:
        NoJawsError: If it has no such fingers, or they do not move.
    """
    states = [_parts(arm, command) for command in (0.0, 0.5, 1.0)]
    if len(states[1]) < 2:
        raise NoJawsError("its fingers have no collision shapes")
    assert arm.description.gripper
    wrist, axis = (np.zeros(3), None) if arm.description.gripper.model else _last_joint(arm)
    tips = _two_tips(states, wrist, axis)
    centres = np.array([[tip.mean(axis=0) for tip in state] for state in tips])
    apart = np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1)
    if abs(apart[0] - apart[2]) < _STILL_M:
        raise NoJawsError(_STILL)
    closed = 0 if apart[0] < apart[2] else 2

    middle = centres[closed].mean(axis=0)
    outward = _snapped(middle - wrist, _ALIGNED_RAD, axis)
    opening = centres[1] - centres[closed]
    moved = np.linalg.norm(opening, axis=1)
    stiller, mover = np.argsort(moved)
    across = opening[stiller] - opening[mover]
    across = _snapped(across - outward * (across @ outward), _SQUARE_RAD)
    ends = tips[closed]
    faces = (ends[stiller] @ across).min(), (ends[mover] @ across).max()
    has_fixed_jaw = bool(moved[stiller] < _STILL_M)
    middle += across * ((faces[0] if has_fixed_jaw else np.mean(faces)) - middle @ across)
    middle += outward * ((np.vstack(ends) @ outward).max() - middle @ outward)
    # With nothing to stop them, the fingers of many models close through each other.
    gap_m, overlap_m = max(faces[0] - faces[1], 0.0), max(faces[1] - faces[0], 0.0)
    shifts = centres[0] - centres[2]
    travel_m = float(np.linalg.norm(shifts[0] - shifts[1])) - overlap_m
    return JawShape(outward, across, middle, gap_m, travel_m, has_fixed_jaw, closed == 0)


def out_of_the_arm(arm: BenchArm) -> Array:
    """Find the direction in which a bare arm ends, in the flange's frame."""
    model, data = arm.bench.model, arm.bench.data
    arm.bench.reset()
    wrist, axis = _last_joint(arm)
    if np.linalg.norm(np.cross(wrist, axis)) > _OFF_AXIS_M:
        return _snapped(-wrist, _ALIGNED_RAD)
    if abs(wrist @ axis) > _STILL_M:
        return np.asarray(-axis * np.sign(wrist @ axis))
    behind = _in_flange(arm, data.xipos[model.body_weldid[model.body_parentid[arm.palm]]])
    return axis if behind @ axis < 0 else -axis


def _two_tips(states: list[list[Array]], wrist: Array, axis: Array | None) -> list[list[Array]]:
    """Pick, in each state, the points at the ends of the two parts that reach furthest ahead.

    Ahead, and not just furthest: a camera's mount may stand as far from the wrist as a fixed jaw.
    """
    parts = [np.array(each) - wrist for each in zip(*states, strict=True)]
    moving = [part[1] for part in parts if np.abs(part[0] - part[2]).max() > _STILL_M / 2]
    if not moving:
        raise NoJawsError(_STILL)
    ends = [points[np.linalg.norm(points, axis=1).argmax()] for points in moving]
    ahead = np.mean(ends, axis=0)
    ahead /= np.linalg.norm(ahead)
    if axis is not None and abs(ahead @ axis) > 0.5:
        ahead = axis * np.sign(ahead @ axis)
    heights = [(part @ ahead).max(axis=0) for part in parts]
    longest = np.argsort([each.max() for each in heights])[-2:]
    at_tip = {part: heights[part] > heights[part].max() - _TIP_M for part in longest}
    return [[state[part][at_tip[part]] for part in longest] for state in states]


def _parts(arm: BenchArm, command: float) -> list[Array]:
    """Give points on the palm and on each finger, once the gripper has settled at a command."""
    bench, model, data = arm.bench, arm.bench.model, arm.bench.data
    bench.reset()
    flags = model.opt.disableflags
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    arm.sim.grip.aim(command, None)
    bench.run(_SETTLE_S)
    model.opt.disableflags = flags
    if data.warning.number.any():
        raise NoJawsError("the physics becomes unstable. Try actuators: replaced")
    mujoco.mj_kinematics(model, data)
    is_palm = model.body_weldid == arm.palm
    knuckles = np.flatnonzero(is_palm[model.body_parentid] & ~is_palm).tolist()
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    parts = []
    for bodies in (is_palm, *(descendants(model, knuckle) for knuckle in knuckles)):
        if geoms := np.flatnonzero(bodies[model.geom_bodyid] & is_solid).tolist():
            parts.append(_in_flange(arm, np.vstack([geom_points(model, data, g) for g in geoms])))
    return parts


def _in_flange(arm: BenchArm, points: Array) -> Array:
    flange = arm.bench.data.body(arm.flange)
    return np.asarray((points - flange.xpos) @ flange.xmat.reshape(3, 3))


def _last_joint(arm: BenchArm) -> tuple[Array, Array]:
    """Give a point on the last joint's axis, and its direction."""
    joint = arm.bench.data.joint(f"{arm.name}/{arm.description.joints[-1]}")
    anchor = _in_flange(arm, joint.xanchor)
    return anchor, _in_flange(arm, joint.xanchor + joint.xaxis) - anchor


def _snapped(vector: Array, within_rad: float, preferred: Array | None = None) -> Array:
    """Give a vector's direction, or an axis that is near it: `preferred`, or the frame's."""
    direction = vector / np.linalg.norm(vector)
    for axis in (*([] if preferred is None else [preferred]), *np.eye(3)):
        if abs(cosine := float(direction @ axis)) > math.cos(within_rad):
            return np.asarray(axis * np.sign(cosine))
    return np.asarray(direction)
