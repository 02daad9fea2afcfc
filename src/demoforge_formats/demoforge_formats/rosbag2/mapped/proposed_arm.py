"""The mapping that is proposed for one arm."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.series import VectorStream
from demoforge_formats.rosbag2.mapped.guessing import (
    COMMAND_WORDS,
    LEADER_WORDS,
    FoundArm,
    column_order,
    is_gripper,
    series,
    words,
)
from demoforge_formats.rosbag2.mapped.mapping import ArmMapping, GripperFeed, JointFeed, NumberFeed
from demoforge_formats.rosbag2.mapped.sampling import TopicSample
from demoforge_record.bags import fields

_TOOL_WORDS = {"tcp", "tool", "ee", "eef", "effector", "endeffector", "current"}
# A trajectory controller's state has its set point under the first name since Iron.
_SET_POINTS = ("reference.positions", "desired.positions")


def propose_arm(
    arm: FoundArm, steady: Sequence[TopicSample], samples: Sequence[TopicSample]
) -> ArmMapping:
    """Propose an arm's mapping. `steady` are the topics that run for most of the bag."""
    own = [sample for sample in steady if arm.owns(sample.name)]
    joint_names, command = next(_commands(arm, steady), (arm.joint_names, None))
    gripper, measured = next(_grippers(arm, steady, commanded=False), (None, None))
    gripper_command, told = next(_grippers(arm, samples, commanded=True), (None, None))
    if gripper and measured:
        gripper = _with_travel(gripper, measured)
        if gripper_command and told:
            gripper_command = _like(gripper_command, told, gripper, measured)
    elif gripper_command and told:
        gripper_command = _with_travel(gripper_command, told)
    poses = [s for s in own if s.type.endswith(("/PoseStamped", "/Pose"))]
    poses = [s for s in poses if not words(s.name) & LEADER_WORDS]
    return ArmMapping(
        joint_names=joint_names,
        joints=JointFeed(topic=arm.sample.name),
        command=command,
        leader=next(_leaders(joint_names, own), None),
        gripper=gripper,
        gripper_command=gripper_command,
        tcp=_first(s for s in poses if words(s.name) & _TOOL_WORDS and not _is_command(s)),
        target=_first(s for s in poses if _is_command(s)),
        wrench=_first(s for s in own if s.type.endswith("/WrenchStamped") and not _is_command(s)),
    )


def _is_command(sample: TopicSample) -> bool:
    return bool(words(sample.name) & COMMAND_WORDS)


def _first(samples: Iterator[TopicSample]) -> NumberFeed | None:
    for sample in samples:
        if np.isfinite(list(fields.numbers(sample.messages[-1], "").values())).all():
            return NumberFeed(topic=sample.name)
    return None


def _commands(
    arm: FoundArm, samples: Sequence[TopicSample]
) -> Iterator[tuple[tuple[str, ...], JointFeed]]:
    """Yield each topic that may command the arm, with the joints in the order that suits it."""
    names = arm.joint_names
    for sample in sorted(samples, key=lambda s: (not arm.owns(s.name), not _is_command(s))):
        for field in ("",) if _is_command(sample) else _SET_POINTS:
            command = series(sample, names, field)
            if command and (order := column_order(command, arm.position)):
                ordered = names if sample.joint_groups else tuple(names[joint] for joint in order)
                yield ordered, JointFeed(topic=sample.name, field=field)


def _leaders(names: tuple[str, ...], samples: Sequence[TopicSample]) -> Iterator[JointFeed]:
    for sample in samples:
        for group in sample.joint_groups if words(sample.name) & LEADER_WORDS else ():
            own = tuple(dict.fromkeys(name for name in group if not is_gripper(name)))
            if series(sample, names):
                yield JointFeed(topic=sample.name)
            elif len(own) == len(names) and series(sample, own):
                yield JointFeed(topic=sample.name, joint_names=own)


def _grippers(
    arm: FoundArm, samples: Sequence[TopicSample], commanded: bool
) -> Iterator[tuple[GripperFeed, VectorStream]]:
    for sample in sorted(samples, key=lambda sample: sample is not arm.sample):
        if _is_command(sample) != commanded or words(sample.name) & {"control", *LEADER_WORDS}:
            continue
        joints: list[Any] = [n for group in sample.joint_groups for n in group if is_gripper(n)]
        if not sample.joint_groups and is_gripper(sample.name):
            joints = [None]
        # In robotiq_left_knuckle, left is the finger's side and not the arm's.
        for joint in joints:
            side = next((w for w in (joint or "").split("_") if w in ("left", "right")), "")
            if arm.owns(sample.name, side) and (values := series(sample, [joint or ""])):
                yield GripperFeed(topic=sample.name, joint=joint), values


def _with_travel(feed: GripperFeed, rows: VectorStream) -> GripperFeed:
    """Give a gripper its open and closed values, supposing that it begins nearer to open."""
    values = rows.values[:, 0]
    # Adding zero turns -0.0 into 0.0.
    low, high = (round(float(end), 4) + 0.0 for end in (values.min(), values.max()))
    if feed.joint == GRIPPER and low > -0.05 and 0.1 < high < 1.05:
        return feed
    if high - low < 1e-3:
        return feed.model_copy(update={"open": low, "closed": low + 1})
    ends = (low, high) if values[0] - low <= high - values[0] else (high, low)
    return feed.model_copy(update={"open": ends[0], "closed": ends[1]})


def _like(
    feed: GripperFeed, told: VectorStream, gripper: GripperFeed, measured: VectorStream
) -> GripperFeed:
    """Propose a gripper's command, with the polarity that the measured gripper follows."""
    if feed.joint and feed.joint == gripper.joint and np.ptp(told.values) < 1e-3:
        return feed.model_copy(update={"open": gripper.open, "closed": gripper.closed})
    feed = _with_travel(feed, told)
    after = measured.rows(measured.t >= told.t[0])
    if len(after) < 2:
        return feed
    wanted = told.held_at(after.t).values[:, 0] / (feed.closed - feed.open)
    followed = after.values[:, 0] / (gripper.closed - gripper.open)
    if np.ptp(wanted) and np.cov(wanted, followed)[0, 1] < 0:
        return feed.model_copy(update={"open": feed.closed, "closed": feed.open})
    return feed
