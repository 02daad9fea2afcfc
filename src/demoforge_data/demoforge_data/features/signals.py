"""A take's streams under the names that an export knows them by."""

from dataclasses import replace

import numpy as np

from demoforge_core.geometry.pose_arrays import flatten_all
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.series import Channel, Stream
from demoforge_data.take.contents import Take
from demoforge_data.take.units.unknown import require_known, unknown_values
from demoforge_data.take.vectors.layout import POSE, WRENCH

OBJECTS = "objects"
WORLD_TOOL_POSE = "world_tool_pose"
"""The tool's pose in the frame of the objects. `tool_pose` is in its arm's base frame."""
Signals = dict[str, Channel]


def measured_signals(take: Take, arm: str) -> Signals:
    streams, joints = take.arms[arm], take.meta.arms[arm].joint_names
    return _present(
        joints=_channel(streams.joints, "position", joints),
        tool_pose=_channel(streams.tcp, "values", POSE),
        gripper=_grip(take, arm, "position"),
        velocity=_channel(streams.joints, "velocity", joints),
        effort=_channel(streams.joints, "effort", joints),
        wrench=_channel(streams.wrench, "values", WRENCH),
    )


def commanded_signals(take: Take, arm: str) -> Signals:
    streams = take.arms[arm]
    return _present(
        joints=_channel(streams.command, "position", take.meta.arms[arm].joint_names),
        tool_pose=_channel(streams.target, "values", POSE),
        gripper=_grip(take, arm, "command"),
    )


def extra_names(take: Take) -> list[str]:
    """List all that `extra` may name."""
    names = [name for arm in take.arms for name in measured_signals(take, arm)]
    if "tool_pose" in names and not unknown_values(take.meta, ["tcp"]):
        names.append(WORLD_TOOL_POSE)
    if take.objects:
        names.append(OBJECTS)
    names += [name for name, channel in take.channels.items() if channel.names]
    return list(dict.fromkeys(names))


def extra_parts(take: Take, name: str) -> list[Channel]:
    """Give the signals that stand side by side in one extra, or none if the take lacks it."""
    if name in take.channels and take.channels[name].names:
        return [take.channels[name]]
    if name == OBJECTS:
        return [
            Channel(poses.t, poses.values, tuple(f"{each}.{column}" for column in POSE))
            for each, poses in sorted(take.objects.items())
        ]
    parts = []
    for arm in take.arms:
        if name == WORLD_TOOL_POSE:
            signal = _world_tool_pose(take, arm)
        else:
            signal = measured_signals(take, arm).get(name)
        if signal:
            prefix = f"{arm}." if len(take.arms) > 1 else ""
            parts.append(replace(signal, names=tuple(prefix + each for each in signal.names)))
    return parts


def extra_columns(take: Take, name: str) -> tuple[str, ...]:
    return tuple(column for part in extra_parts(take, name) for column in part.names)


def period_s(stream: Stream) -> float:
    return float(np.median(np.diff(stream.t))) if len(stream) > 1 else 0.0


def _channel(stream: Stream | None, field: str, names: tuple[str, ...]) -> Channel | None:
    if not stream or (values := getattr(stream, field)) is None:
        return None
    values = values.reshape(len(stream), -1)
    if len(names) != values.shape[1]:
        names = tuple(f"joint_{number + 1}" for number in range(values.shape[1]))
    return Channel(stream.t, values, names)


def _world_tool_pose(take: Take, arm: str) -> Channel | None:
    tcp = take.arms[arm].tcp
    if not tcp:
        return None
    require_known(take, "given tool poses in the world", ["tcp"], [arm])
    flat = flatten_all(take.world_T_tool(arm, tcp.t))
    # Of q and -q, take the nearer to the tool's own. Then a row is the same alone as in its take.
    flat[np.einsum("ij,ij->i", flat[:, 3:], tcp.values[:, 3:]) < 0, 3:] *= -1
    return Channel(tcp.t, flat, POSE)


def _grip(take: Take, arm: str, field: str) -> Channel | None:
    """Give how far the gripper is closed, followed by a hand's fingers."""
    stream = take.arms[arm].gripper
    whole = _channel(stream, field, (GRIPPER,))
    fingers = _channel(stream, f"finger_{field}s", take.meta.arms[arm].finger_names)
    if not (whole and fingers):
        return whole
    return Channel(whole.t, np.hstack([whole.values, fingers.values]), whole.names + fingers.names)


def _present(**signals: Channel | None) -> Signals:
    return {name: signal for name, signal in signals.items() if signal}
