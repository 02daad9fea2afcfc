"""Converts messages to samples: rclpy's, and those read from a bag. It needs no ROS."""

import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.samples import (
    NS,
    ControlSample,
    GoalSample,
    JointSample,
    Mode,
    Request,
    SimState,
    Unrest,
    VectorSample,
)
from demoforge_core.streams.tracked_input import AXES, BUTTONS, Controls, TrackedPose

CONTROL_FIELDS = (
    "tick",
    "mode",
    "pos_scale",
    "sigma_min",
    "gamma",
    "ls_scale",
    # A float64 cannot hold a stamp in nanoseconds, but it holds each half exactly.
    "leader_sec",
    "leader_nanosec",
    "follower_sec",
    "follower_nanosec",
    "leader_age_s",
    "follower_age_s",
    "request",
    "deadman_held",
    "next_pos_scale",
    "action_sec",
    "action_nanosec",
    "follower_ready",
    "policy_ready",
    "second_publisher",
    "follower_contested",
    "other_arm_fault",
    "too_near",
)
"""The names in a `control_state` message. The filtered leader joints follow them."""

GOAL_FIELDS = (
    *("x", "y", "z", "qx", "qy", "qz", "qw"),
    *("forward", "left", "up", "turn"),
    *("tracked", "relative", "losses"),
    *("pull", "tunings", "unrest"),
)
"""The names in a `goal` message. The gripper and the fingers follow, if they are driven."""

# The first release's bags lack these.
_CONTROL_DEFAULTS = dict.fromkeys(
    ("second_publisher", "follower_contested", "other_arm_fault", "too_near"), 0.0
)
_GOAL_DEFAULTS = {"pull": 0.0, "tunings": 0.0, "unrest": 0.0}

SIM_ARRAYS = (
    "qpos",
    "qvel",
    "ctrl",
    "integration",
    "servo",
    "servo_inputs",
    "object_poses",
    "wrench_tare",
)
SIM_BLOCKS = ("tick_time_resets_success", *SIM_ARRAYS)
"""A `sim/state` message has one point for each of these, and lists them as its joint names."""

# After CDR's four bytes, a header begins with its seconds and nanoseconds.
_STAMP = struct.Struct("<4xiI")


class BadMessageError(DemoforgeError):
    """A message that must not be acted on."""


def stamp_ns(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec * NS + stamp.nanosec)


def raw_stamp_ns(data: bytes) -> int:
    """Read the header's stamp from a serialised message. Zero if the message is too short."""
    seconds, nanoseconds = _STAMP.unpack_from(data) if len(data) >= _STAMP.size else (0, 0)
    return int(seconds * NS + nanoseconds)


def joints(message: Any, names: Sequence[str], fingers: Iterable[str] = ()) -> JointSample:
    """Match `names`, the gripper and any `fingers` by name, in any order.

    Without names, order counts. A message may leave out all the fingers.
    """
    count, wanted = len(names), [*names, GRIPPER]
    given = list(message.name) or wanted
    if any(name in given for name in fingers):
        wanted += fingers
    if len(message.position) != len(given):
        raise BadMessageError(f"it has {len(message.position)} positions for {len(given)} joints")
    order = None
    if given != wanted:
        if missing := [name for name in wanted if name not in given]:
            raise BadMessageError(f"it lacks the joints {', '.join(missing)}")
        order = [given.index(name) for name in wanted]

    def column(field: str) -> Any:
        values = getattr(message, field)
        if len(values) != len(given):
            return None
        if not all(map(math.isfinite, values)):
            bad = next(i for i, value in enumerate(values) if not math.isfinite(value))
            raise BadMessageError(f"the {field} of {given[bad]} is {values[bad]}, not finite")
        return np.array(values) if order is None else np.array(values)[order]

    position, velocity, effort = column("position"), column("velocity"), column("effort")
    return JointSample(
        stamp_ns(message),
        position[:count],
        float(position[count]),
        None if velocity is None else velocity[:count],
        None if effort is None else effort[:count],
        position[count + 1 :] if len(wanted) > count + 1 else None,
    )


def goal(message: Any) -> GoalSample:
    value = _named_values(message, GOAL_FIELDS, _GOAL_DEFAULTS)
    fingers = [v for name, v in value.items() if name.startswith("fingers/")]
    return GoalSample(
        stamp_ns=stamp_ns(message),
        pose=np.array([value[name] for name in GOAL_FIELDS[:7]]),
        velocity=np.array([value[name] for name in GOAL_FIELDS[7:11]]),
        tracked=bool(value["tracked"]),
        relative=bool(value["relative"]),
        losses=int(value["losses"]),
        gripper=value.get(GRIPPER),
        fingers=np.array(fingers) if fingers else None,
        pull=value["pull"],
        tunings=int(value["tunings"]),
        unrest=Unrest(int(value["unrest"])),
    )


def tracked_pose(message: Any) -> TrackedPose:
    return TrackedPose(stamp_ns(message), pose(message).values, input_frame(message)).checked()


def input_frame(message: Any) -> str:
    """Name a tracked pose's frame, without the rig's namespace."""
    return str(message.header.frame_id).rpartition("/")[2]


def controls(message: Any) -> Controls:
    """Decode a hand's controls. What the message leaves out is at rest."""
    axes = dict(zip(AXES, message.axes, strict=False))
    if not all(map(math.isfinite, axes.values())):
        raise BadMessageError("an axis is not finite")
    values: dict[str, Any] = {name: min(max(float(v), -1.0), 1.0) for name, v in axes.items()}
    values |= zip(BUTTONS, map(bool, message.buttons), strict=False)
    return Controls(stamp_ns(message), **values)


def pose(message: Any) -> VectorSample:
    p, q = message.pose.position, message.pose.orientation
    return VectorSample(stamp_ns(message), np.array([p.x, p.y, p.z, q.x, q.y, q.z, q.w]))


def wrench(message: Any) -> VectorSample:
    f, t = message.wrench.force, message.wrench.torque
    return VectorSample(stamp_ns(message), np.array([f.x, f.y, f.z, t.x, t.y, t.z]))


def control(message: Any) -> ControlSample:
    value = _named_values(message, CONTROL_FIELDS, _CONTROL_DEFAULTS)
    return ControlSample(
        stamp_ns=stamp_ns(message),
        tick=int(value["tick"]),
        mode=Mode(int(value["mode"])),
        pos_scale=value["pos_scale"],
        sigma_min=value["sigma_min"],
        gamma=value["gamma"],
        ls_scale=value["ls_scale"],
        filtered=np.array([v for name, v in value.items() if name.startswith("filtered/")]),
        leader_stamp_ns=int(value["leader_sec"]) * NS + int(value["leader_nanosec"]),
        follower_stamp_ns=int(value["follower_sec"]) * NS + int(value["follower_nanosec"]),
        leader_age_s=value["leader_age_s"],
        follower_age_s=value["follower_age_s"],
        request=Request(int(value["request"])),
        deadman_held=bool(value["deadman_held"]),
        next_pos_scale=value["next_pos_scale"],
        action_stamp_ns=int(value["action_sec"]) * NS + int(value["action_nanosec"]),
        follower_ready=bool(value["follower_ready"]),
        policy_ready=bool(value["policy_ready"]),
        second_publisher=bool(value["second_publisher"]),
        follower_contested=bool(value["follower_contested"]),
        other_arm_fault=bool(value["other_arm_fault"]),
        too_near=bool(value["too_near"]),
    )


def _named_values(
    message: Any, fields: Sequence[str], defaults: dict[str, float]
) -> dict[str, float]:
    value = defaults | dict(zip(message.name, message.position, strict=False))
    if missing := [name for name in fields if name not in value]:
        raise BadMessageError(f"it lacks {', '.join(missing)}")
    return value


def sim_state(message: Any) -> SimState:
    blocks = dict(zip(message.joint_names, message.points, strict=False))
    if missing := [name for name in SIM_BLOCKS if name not in blocks]:
        raise BadMessageError(f"it lacks {', '.join(missing)}")
    tick, time, resets, success = blocks[SIM_BLOCKS[0]].positions
    arrays = {name: np.array(blocks[name].positions, dtype=float) for name in SIM_ARRAYS}
    return SimState(stamp_ns(message), int(tick), time, int(resets), bool(success), **arrays)
