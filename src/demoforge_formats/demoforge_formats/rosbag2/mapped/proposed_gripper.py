"""The gripper's streams that are proposed for one arm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from demoforge_core.streams.series import VectorStream
from demoforge_data.take.units.stated import GripperEnds
from demoforge_formats.rosbag2.mapped.description import DescribedJoints
from demoforge_formats.rosbag2.mapped.guessing import FoundArm, is_command, series
from demoforge_formats.rosbag2.mapped.mapping import GripperFeed
from demoforge_formats.rosbag2.mapped.names import LEADER_WORDS, SIDES, is_gripper, words
from demoforge_formats.rosbag2.mapped.sampling import TopicSample
from demoforge_formats.rosbag2.mapped.units import usual_ends

_AT_REST = 1e-3
_OPENING_WORDS = {"width", "opening", "aperture"}


@dataclass(frozen=True)
class FoundGripper:
    sample: TopicSample
    joint: str | None
    rows: VectorStream
    ends: GripperEnds
    is_certain: bool
    """Whether its ends are a known driver's, and not a guess."""

    def feed(self) -> GripperFeed:
        return GripperFeed(topic=self.sample.name, joint=self.joint, **self.ends.model_dump())


def find_gripper(
    arm: FoundArm,
    steady: Sequence[TopicSample],
    samples: Sequence[TopicSample],
    described: DescribedJoints,
) -> dict[str, FoundGripper]:
    """Find an arm's `gripper` and `gripper_command`. A command need not run throughout."""
    measured = _best(arm, [sample for sample in steady if not is_command(sample)], described)
    told = _best(arm, [sample for sample in samples if is_command(sample)], described)
    if measured and told and not told.is_certain:
        told = _like(told, measured)
    found = {"gripper": measured, "gripper_command": told}
    return {stream: gripper for stream, gripper in found.items() if gripper}


def _best(
    arm: FoundArm, samples: Sequence[TopicSample], described: DescribedJoints
) -> FoundGripper | None:
    """Choose a known driver's joint, or else the first that moves."""
    found = []
    for sample in sorted(samples, key=lambda sample: sample is not arm.sample):
        if words(sample.name) & {"control", *LEADER_WORDS}:
            continue
        joints: list[str | None] = [n for g in sample.joint_groups for n in g if is_gripper(n)]
        if not sample.joint_groups and is_gripper(sample.name):
            joints = [None]
        for joint in joints:
            rows = series(sample, [joint or ""]) if _is_the_arms(arm, sample, joint) else None
            if rows and joint not in described.mimics:
                known = usual_ends(sample.name, joint, sample.frame)
                ends = known or _guessed_ends(joint or sample.name, rows, described)
                found.append(FoundGripper(sample, joint, rows, ends, known is not None))
    ranks = [(not each.is_certain, np.ptp(each.rows.values) < _AT_REST) for each in found]
    return found[ranks.index(min(ranks))] if found else None


def _is_the_arms(arm: FoundArm, sample: TopicSample, joint: str | None) -> bool:
    # In right_robotiq_left_knuckle, the second side is the finger's and not the arm's.
    parts = (joint or "").replace("/", "_").split("_")
    first_side = [part for part in parts if part in SIDES][:1]
    return arm.owns(sample.name, *first_side, *(part for part in parts if part not in SIDES))


def _guessed_ends(name: str, rows: VectorStream, described: DescribedJoints) -> GripperEnds:
    """Take the joint's limits, or else its travel, and suppose that it begins nearer to open."""
    values = rows.values[:, 0]
    # Adding zero turns -0.0 into 0.0.
    low, high = (
        round(float(end), 4) + 0.0 for end in described.limits.get(name, (min(values), max(values)))
    )
    if high - low < _AT_REST:
        return GripperEnds(open=low, closed=low + 1)
    if words(name) & _OPENING_WORDS or values[0] - low > high - values[0]:
        return GripperEnds(open=high, closed=low)
    return GripperEnds(open=low, closed=high)


def _like(told: FoundGripper, measured: FoundGripper) -> FoundGripper:
    """Give a command its joint's ends, or else the direction that the measured gripper follows."""
    if told.joint and told.joint == measured.joint:
        travel = abs(measured.ends.closed - measured.ends.open)
        if np.ptp(told.rows.values) < 2 * travel:
            return replace(told, ends=measured.ends, is_certain=measured.is_certain)
    after = measured.rows.rows(measured.rows.t >= told.rows.t[0])
    if len(after) < 2:
        return told
    wanted = told.rows.held_at(after.t).values[:, 0] / (told.ends.closed - told.ends.open)
    followed = after.values[:, 0] / (measured.ends.closed - measured.ends.open)
    if np.ptp(wanted) and np.cov(wanted, followed)[0, 1] < 0:
        return replace(told, ends=GripperEnds(open=told.ends.closed, closed=told.ends.open))
    return told
