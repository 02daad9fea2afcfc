"""Drafts a layout that covers where the objects began in some takes."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from transforms3d.quaternions import quat2mat

from demoforge_core.geometry.poses import (
    Array,
    Pose,
    invert,
    make_pose,
    rotation_from_rpy,
    unflatten,
    yaw_of,
)
from demoforge_core.task.objects import owner_of
from demoforge_data.take.contents import Take
from demoforge_data.take.object_joints import object_joints
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.shapes import tops_at

_SAME_FACE_RAD = 0.35
_LEVEL = 0.7
_SAME_PLACE = 1e-4
_SAME_JOINT = 1e-3


def draft_layout(simulation: Simulation, takes: Sequence[Take]) -> dict[str, dict[str, Any]]:
    """Give each object's placement, as in a task's file.

    Args:
        simulation: Of the first take's scene, with its contacts as the objects landed.
    """
    task, layout = simulation.template, {}
    for name, described in task.objects.items():
        starts = _starts(name, takes)
        stays = task.is_fixed(name) and np.ptp(starts, axis=0).max() < _SAME_PLACE
        placement: dict[str, Any] = {}
        if not (stays and described.body is not None):
            if not task.is_fixed(name):
                placement = _support(simulation, name)
            for support in placement.values():
                starts = np.array([invert(_level(p)) for p in _starts(support, takes)]) @ starts
            body = simulation.model.body(simulation.objects.body[name])
            as_modelled = make_pose((0, 0, 0), quat2mat(body.quat))
            placement |= _region(starts @ invert(invert(_level(as_modelled)) @ as_modelled))
        if joints := _joint_ranges(name, takes):
            placement["joints"] = joints
        if placement:
            layout[name] = placement
    return layout


def _starts(name: str, takes: Sequence[Take]) -> Array:
    return np.array([unflatten(take.objects[name].values[0]) for take in takes])


def _level(pose: Pose) -> Pose:
    """Keep only a pose's position and yaw."""
    return make_pose(pose[:3, 3], rotation_from_rpy(yaw=yaw_of(pose)))


def _support(simulation: Simulation, name: str) -> dict[str, str]:
    """Find the object or part that an object is on or in, as a key of its placement."""
    model, data, index = simulation.model, simulation.data, simulation.objects
    own, pushed_up_by = index.geoms(name), []
    for (first, second), upward in zip(data.contact.geom, data.contact.frame[:, 2], strict=True):
        # A contact's normal points from its first geom to its second.
        below, above = (first, second) if upward > 0 else (second, first)
        if abs(upward) > _LEVEL and own[above] and not own[below]:
            pushed_up_by.append(index.owner_of_body[model.geom_bodyid[below]])
    if not pushed_up_by or not (support := statistics.mode(pushed_up_by)):
        return {}
    middle = np.mean(index.points.bounds(data, index.solid_geoms(name)), axis=0)
    tops = tops_at(model, data, index.solid_geoms(owner_of(support)), middle[:2])
    covered = any(z > middle[2] for z, _ in tops)
    return {"inside" if covered else "rests_on": support}


def _region(starts: Array) -> dict[str, Any]:
    """Cover some poses, each of which is a turn from how the object's model lies."""
    low, high = starts[:, :2, 3].min(axis=0), starts[:, :2, 3].max(axis=0)
    ups = starts[:, 2, :3]
    alike = ups @ ups.T > math.cos(_SAME_FACE_RAD)
    # A layout lays an object on one face only, so it is the commonest.
    usual = starts[alike[alike.sum(axis=1).argmax()]]
    roll, pitch = _resting_tilt(usual[:, 2, :3].mean(axis=0))
    tilt = rotation_from_rpy(roll, pitch)
    yaw, yaw_spread = _arc([yaw_of(pose[:3, :3] @ tilt.T) for pose in usual])
    region = {
        "centre": rounded((low + high) / 2),
        "spread": rounded((high - low) / 2),
        "yaw": rounded(yaw),
        "yaw_spread": rounded(yaw_spread),
        "roll": rounded(roll),
        "pitch": rounded(pitch),
    }
    return {key: value for key, value in region.items() if key == "centre" or np.any(value)}


def _resting_tilt(up: Array) -> tuple[float, float]:
    """Find the roll and pitch that turn an object's `up` upwards. Nearly square is square."""
    up = up / np.linalg.norm(up)
    if np.abs(up).max() > math.cos(_SAME_FACE_RAD / 2):
        up = up.round() + 0.0
    return math.atan2(up[1], up[2]), -math.asin(up[0])


def _arc(angles: Sequence[float]) -> tuple[float, float]:
    """Give the middle and half the length of the shortest arc that holds all the angles."""
    ordered = np.sort(angles)
    gaps = np.diff(ordered, append=ordered[0] + math.tau)
    half = (math.tau - gaps.max()) / 2
    return math.remainder(ordered[gaps.argmax()] - half, math.tau), float(half)


def _joint_ranges(name: str, takes: Sequence[Take]) -> dict[str, Any]:
    streams = [object_joints(take) for take in takes]
    ranges = {}
    for joint in streams[0]:
        if joint.startswith(f"{name}/"):
            starts = np.array([each[joint].values[0] for each in streams])
            ends = [starts.min(), starts.max()] if np.ptp(starts) > _SAME_JOINT else starts.mean()
            if np.abs(starts).max() > _SAME_JOINT:
                ranges[joint.removeprefix(f"{name}/")] = rounded(ends)
    return ranges


def rounded(values: Any) -> Any:
    """Round a number or a vector to what a person would type."""
    return (np.round(values, 4) + 0.0).tolist()
