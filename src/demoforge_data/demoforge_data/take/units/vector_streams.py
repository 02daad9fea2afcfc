"""An arm's streams, from its columns in a state or an action."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import apply_delta
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.source_record import VectorPart


def with_state(arm: ArmStreams, t: Array, state: Array, part: VectorPart) -> ArmStreams:
    """Set the streams that a state measures."""
    motion = state[:, list(part.columns)]
    if part.kind == "joints" and part.columns:
        arm = replace(arm, joints=JointStream(t, motion))
    elif part.kind == "tool_pose":
        arm = replace(arm, tcp=VectorStream(t, motion))
    return _with_gripper(arm, t, state, part, "position")


def with_action(arm: ArmStreams, t: Array, action: Array, part: VectorPart) -> ArmStreams:
    """Set the streams that an action commands. A delta needs the arm's `tcp`, in our units."""
    motion = action[:, list(part.columns)]
    if part.kind == "joints" and part.columns:
        arm = replace(arm, command=JointStream(t, motion))
    elif part.kind == "tool_pose":
        arm = replace(arm, target=VectorStream(t, motion))
    elif part.kind == "tool_delta" and arm.tcp:
        with np.errstate(all="ignore"):
            target = apply_delta(arm.tcp.values[arm.tcp.latest(t)], motion)
        arm = replace(arm, target=VectorStream(t, target))
    return _with_gripper(arm, t, action, part, "command")


def joint_names(names: Sequence[str], part: VectorPart) -> tuple[str, ...]:
    """Name a part's joints after its vector's columns, or number them if those have no names."""
    found = tuple(names[column].removesuffix(".pos") for column in part.columns) if names else ()
    if len(set(found)) == len(part.columns):
        return found
    return tuple(f"joint{number + 1}" for number in range(len(part.columns)))


def _with_gripper(
    arm: ArmStreams, t: Array, vector: Array, part: VectorPart, field: str
) -> ArmStreams:
    if part.gripper is None:
        return arm
    columns = {field: vector[:, part.gripper]}
    if part.fingers:
        columns[f"finger_{field}s"] = vector[:, list(part.fingers)]
    gripper = arm.gripper.held_at(t) if arm.gripper else GripperStream(t)
    return replace(arm, gripper=replace(gripper, **columns))
