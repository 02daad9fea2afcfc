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
    distances = [np.linalg.norm(points - wrist, axis=1) for points in states[1]]
    longest = np.argsort([each.max() for each in distances])[-2:]
    at_tip = {part: distances[part] > distances[part].max() - _TIP_M for part in longest}
    tips = [[state[part][at_tip[part]] for part in longest] for state in states]
    centres = np.array([[tip.mean(axis=0) for tip in state] for state in tips])
    apart = np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1)
    if (travel_m := abs(apart[0] - apart[2])) < _STILL_M:
        raise NoJawsError("its fingertips do not move when it is told to close")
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
    gap_m = max(faces[0] - faces[1], 0.0)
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


def _parts(arm: BenchArm, command: float) -> list[Array]:
    """Give points on the palm and on each finger, once the gripper has settled at a command."""
    bench, model, data = arm.bench, arm.bench.model, arm.bench.data
    bench.reset()
    flags = model.opt.disableflags
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    arm.sim.grip.aim(command, None)
    bench.run(_SETTLE_S)
    model.opt.disableflags = flags
    mujoco.mj_kinematics(model, data)
    is_palm = model.body_weldid == arm.palm
    knuckles = np.flatnonzero(is_palm[model.body_parentid] & ~is_palm)
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    parts = []
    for bodies in (is_palm, *(descendants(model, knuckle) for knuckle in knuckles)):
        if len(geoms := np.flatnonzero(bodies[model.geom_bodyid] & is_solid)):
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
