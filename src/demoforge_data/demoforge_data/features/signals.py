"""A take's streams under the names that an export knows them by."""

import numpy as np

from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.series import Channel, Stream
from demoforge_data.take.contents import Take
from demoforge_data.take.vectors.layout import POSE, WRENCH

OBJECTS = "objects"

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


def extra_signals(take: Take) -> dict[str, list[Channel]]:
    """All that `extra` may name, each in the parts that stand side by side in it."""
    extras: dict[str, list[Channel]] = {}
    for arm in take.arms:
        prefix = f"{arm}." if len(take.arms) > 1 else ""
        for name, signal in measured_signals(take, arm).items():
            names = tuple(prefix + column for column in signal.names)
            extras.setdefault(name, []).append(Channel(signal.t, signal.values, names))
    for name, poses in sorted(take.objects.items()):
        names = tuple(f"{name}.{column}" for column in POSE)
        extras.setdefault(OBJECTS, []).append(Channel(poses.t, poses.values, names))
    return extras | {name: [channel] for name, channel in take.channels.items() if channel.names}


def period_s(stream: Stream) -> float:
    return float(np.median(np.diff(stream.t))) if len(stream) > 1 else 0.0


def _channel(stream: Stream | None, field: str, names: tuple[str, ...]) -> Channel | None:
    if not stream or (values := getattr(stream, field)) is None:
        return None
    values = values.reshape(len(stream), -1)
    if len(names) != values.shape[1]:
        names = tuple(f"joint_{number + 1}" for number in range(values.shape[1]))
    return Channel(stream.t, values, names)


def _grip(take: Take, arm: str, field: str) -> Channel | None:
    """A hand's fingers follow the one value that says how far it is closed."""
    stream = take.arms[arm].gripper
    whole = _channel(stream, field, (GRIPPER,))
    fingers = _channel(stream, f"finger_{field}s", take.meta.arms[arm].finger_names)
    if not (whole and fingers):
        return whole
    return Channel(whole.t, np.hstack([whole.values, fingers.values]), whole.names + fingers.names)


def _present(**signals: Channel | None) -> Signals:
    return {name: signal for name, signal in signals.items() if signal}
