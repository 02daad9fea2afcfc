"""The mapping that is proposed for one arm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_formats.rosbag2.mapped.description import DescribedJoints
from demoforge_formats.rosbag2.mapped.guessing import FoundArm, column_order, is_command, series
from demoforge_formats.rosbag2.mapped.mapping import (
    ArmJointFeed,
    ArmMapping,
    JointFeed,
    NumberFeed,
    PoseFeed,
)
from demoforge_formats.rosbag2.mapped.names import LEADER_WORDS, RATE_WORDS, is_gripper, words
from demoforge_formats.rosbag2.mapped.proposed_gripper import find_gripper
from demoforge_formats.rosbag2.mapped.sampling import TopicSample
from demoforge_formats.rosbag2.mapped.trajectory import TRAJECTORY
from demoforge_record.bags import fields

_TOOL_WORDS = {"tcp", "tool", "ee", "eef", "effector", "endeffector", "current"}
# A trajectory controller's state has its set point under the first name since Iron.
_SET_POINTS = ("reference.positions", "desired.positions")


@dataclass(frozen=True)
class ProposedArm:
    mapping: ArmMapping
    doubts: list[str]
    """Where its joints or its command may be the wrong ones."""
    guessed_ends: list[str]
    """The gripper's streams whose open and closed ends are a guess."""


def propose_arm(
    arm: FoundArm,
    steady: Sequence[TopicSample],
    samples: Sequence[TopicSample],
    described: DescribedJoints,
) -> ProposedArm:
    """Propose an arm's mapping. `steady` are the topics that run for most of the bag."""
    own = [sample for sample in steady if arm.owns(sample.name)]
    commands = list(_commands(arm, steady, samples))
    joint_names, command = commands[0] if commands else (arm.joint_names, None)
    grippers = find_gripper(arm, steady, samples, described)
    poses = [s for s in own if s.type.endswith(("/PoseStamped", "/Pose")) and _is_finite(s)]
    poses = [s for s in poses if not words(s.name) & LEADER_WORDS]
    tools = (s for s in poses if words(s.name) & _TOOL_WORDS and not is_command(s))
    wrenches = (s for s in own if s.type.endswith("/WrenchStamped") and not is_command(s))
    mapping = ArmMapping(
        joint_names=joint_names,
        joints=ArmJointFeed(topic=arm.sample.name),
        command=command,
        leader=next(_leaders(joint_names, own), None),
        tcp=next((PoseFeed(topic=s.name) for s in tools), None),
        target=next((PoseFeed(topic=s.name) for s in poses if is_command(s)), None),
        wrench=next((NumberFeed(topic=s.name) for s in wrenches if _is_finite(s)), None),
        **{stream: gripper.feed() for stream, gripper in grippers.items()},
    )
    doubts = [arm.doubt] if arm.doubt else []
    if command is None:
        doubts += (
            f"{sample.name} may command it, but does not hold positions that its joints follow"
            for sample in samples
            if is_command(sample) and _is_as_wide(sample, arm)
        )
    elif rivals := [feed.topic for _, feed in commands[1:] if not (feed.field or command.field)]:
        doubts.append(f"{', '.join(rivals)} could be its command too")
    guessed = [stream for stream, gripper in grippers.items() if not gripper.is_certain]
    return ProposedArm(mapping, doubts, guessed)


def _is_finite(sample: TopicSample) -> bool:
    return bool(np.isfinite(list(fields.numbers(sample.messages[-1], "").values())).all())


def _is_as_wide(sample: TopicSample, arm: FoundArm) -> bool:
    """Tell whether a topic names the arm's joints, or holds an array of as many numbers."""
    if sample.joint_groups:
        return any(set(group) & set(arm.joint_names) for group in sample.joint_groups)
    data = getattr(sample.messages[0], "data", None) if sample.messages else None
    return isinstance(data, list) and len(data) >= len(arm.joint_names) and arm.owns(sample.name)


def _commands(
    arm: FoundArm, steady: Sequence[TopicSample], samples: Sequence[TopicSample]
) -> Iterator[tuple[tuple[str, ...], ArmJointFeed]]:
    """Yield each topic that may command the arm, with the joints in the order that suits it.

    A controller's own set point is better than the trajectories that it was worked out from.
    """
    names = arm.joint_names
    for sample in sorted(steady, key=lambda s: (not arm.owns(s.name), not is_command(s))):
        if sample.type == TRAJECTORY or words(sample.name) & RATE_WORDS:
            continue
        for field in ("",) if is_command(sample) else _SET_POINTS:
            command = series(sample, names, field)
            if command and (order := column_order(command, arm.position)):
                ordered = names if sample.joint_groups else tuple(names[joint] for joint in order)
                yield ordered, ArmJointFeed(topic=sample.name, field=field)
    for sample in sorted(samples, key=lambda s: not arm.owns(s.name, *names)):
        if sample.type == TRAJECTORY and is_command(sample) and (sent := series(sample, names)):
            # Two arms may have the same names for their joints.
            is_own = arm.owns(sample.name, *names)
            if is_own or column_order(sent, arm.position):
                yield names, ArmJointFeed(topic=sample.name)


def _leaders(names: tuple[str, ...], samples: Sequence[TopicSample]) -> Iterator[JointFeed]:
    for sample in samples:
        for group in sample.joint_groups if words(sample.name) & LEADER_WORDS else ():
            own = tuple(dict.fromkeys(name for name in group if not is_gripper(name)))
            if series(sample, names):
                yield JointFeed(topic=sample.name)
            elif len(own) == len(names) and series(sample, own):
                yield JointFeed(topic=sample.name, joint_names=own)
