"""A take's motion on an even grid, smoothed so that a sensor's rate and noise hardly count."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Stream, interpolate
from demoforge_data.take.contents import Take

RATE_HZ = 50
_SMOOTHING_S = 0.08
"""The standard deviation of the Gaussian."""
EDGE_ROWS = round(4 * _SMOOTHING_S * RATE_HZ)
"""So many rows at each end are smoothed with values that were not recorded."""
_KERNEL = np.exp(-0.5 * (np.arange(-EDGE_ROWS, EDGE_ROWS + 1) / (_SMOOTHING_S * RATE_HZ)) ** 2)
_KERNEL /= _KERNEL.sum()
# Anything longer has a broken clock, and its grid would fill the memory.
_LONGEST_S = 4 * 3600


@dataclass(frozen=True)
class ArmTrack:
    """One arm's motion. What the take lacks, or has in unknown units or damaged, is None."""

    position: Array | None
    """Of the tool, in the world."""
    rotation: Array | None
    """The nine entries of the tool's rotation matrix."""
    joints: Array | None
    """Only where the tool's poses are not known."""
    has_gripper: bool
    grip_command: Array | None
    grip_position: Array | None
    """Only where it is measured."""


def arm_tracks(take: Take) -> tuple[Array, dict[str, ArmTrack]]:
    """Give the grid's times, and each arm's track. With no time that all arms cover, give none."""
    streams = [s for arm in take.arms.values() if (s := arm.tcp or arm.joints or arm.gripper)]
    if not streams or not all(map(_is_ordered, streams)):
        return np.zeros(0), {}
    # Rows from before the start are the recorder's pre-roll.
    start_s = max(0.0, *(stream.t[0] for stream in streams))
    length_s = min(stream.t[-1] for stream in streams) - start_s
    if not 2 / RATE_HZ <= length_s <= _LONGEST_S:
        return np.zeros(0), {}
    t = start_s + np.arange(int(length_s * RATE_HZ + 1e-6) + 1) / RATE_HZ
    return t, {name: _track(take, name, t) for name in take.arms}


def speeds(rows: Array) -> Array:
    """Give the length of each row's rate of change, a second."""
    return np.asarray(np.linalg.norm(np.gradient(rows, 1 / RATE_HZ, axis=0), axis=1))


def _track(take: Take, name: str, t: Array) -> ArmTrack:
    arm, meta = take.arms[name], take.meta.arms[name]
    position = rotation = joints = command = measured = None
    with suppress(DemoforgeError):
        poses = _world_T_tool(take, name, t)
        if poses is not None and np.isfinite(poses).all():
            position = _smoothed(poses[:, :3, 3])
            rotation = _smoothed(poses[:, :3, :3].reshape(-1, 9))
    if position is None and arm.joints and "joints" not in meta.unknown:
        joints = _resampled(arm.joints, arm.joints.position, t)
    if grip := arm.gripper:
        if grip.command is not None and "gripper_command" not in meta.unknown:
            command = _resampled(grip, grip.command[:, None], t)
        is_measured = meta.gripper_feedback not in ("commanded", "none")
        if grip.position is not None and "gripper" not in meta.unknown and is_measured:
            measured = _resampled(grip, grip.position[:, None], t)
    return ArmTrack(position, rotation, joints, bool(grip), command, measured)


def _world_T_tool(take: Take, name: str, t: Array) -> Array | None:
    """Give the tool's poses as recorded, or else by the joints and a built-in robot's model."""
    arm, unknown = take.arms[name], take.meta.arms[name].unknown
    if arm.tcp and "tcp" not in unknown:
        return take.world_T_tool(name, t) if np.isfinite(arm.tcp.values).all() else None
    if not arm.joints or "joints" in unknown or not _is_ordered(arm.joints):
        return None
    # Only here, since it loads MuJoCo.
    from demoforge_data.checks.robots import TakeRobot

    model, joints = TakeRobot(take).arm(name), interpolate(t, arm.joints.t, arm.joints.position)
    if not model or joints.shape[1] != len(model.kinematics.chain.joints):
        return None
    return np.asarray(take.world_T_base(name, t) @ model.kinematics.forward_all(joints))


def _is_ordered(stream: Stream) -> bool:
    return bool(np.isfinite(stream.t).all() and (np.diff(stream.t) >= 0).all())


def _resampled(stream: Stream, rows: Array, t: Array) -> Array | None:
    if not (rows.size and _is_ordered(stream) and np.isfinite(rows).all()):
        return None
    return _smoothed(interpolate(t, stream.t, rows))


def _smoothed(rows: Array) -> Array:
    held = rows[np.arange(-EDGE_ROWS, len(rows) + EDGE_ROWS).clip(0, len(rows) - 1)]
    return np.column_stack([np.convolve(column, _KERNEL, "valid") for column in held.T])
