"""Guesses, from names and from the numbers themselves, which topics are an arm's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.samples import NS
from demoforge_core.streams.series import VectorStream
from demoforge_data.take.units.stated import MAX_RAD
from demoforge_formats.rosbag2.mapped.description import DescribedJoints
from demoforge_formats.rosbag2.mapped.joint_sets import joint_sets
from demoforge_formats.rosbag2.mapped.names import COMMAND_WORDS, LEADER_WORDS, is_gripper, words
from demoforge_formats.rosbag2.mapped.sampling import TopicSample
from demoforge_formats.rosbag2.mapped.trajectory import TRAJECTORY
from demoforge_record.bags import fields
from demoforge_record.bags.fields import FieldError

_MAX_TRACKING_ERROR = 0.3
"""The mean, in radians. Beyond it, numbers are velocities, torques or another arm's."""


@dataclass(frozen=True)
class FoundArm:
    sample: TopicSample
    joint_names: tuple[str, ...]
    position: VectorStream
    marks: frozenset[str]
    """The words that tell its topics from another arm's."""
    doubt: str
    """Why these may be the wrong joints."""

    def owns(self, *names: str) -> bool:
        return self.marks <= set().union(*map(words, names))


def is_command(sample: TopicSample) -> bool:
    if sample.type == TRAJECTORY:
        return not words(sample.name) & {"state", "display", *LEADER_WORDS}
    return bool(words(sample.name) & COMMAND_WORDS)


def series(sample: TopicSample, names: Sequence[str], field: str = "") -> VectorStream | None:
    """Read a field of a topic's sample, by receive time.

    For a message without names, `names` only says how many numbers.
    """
    t, rows = [], []
    for message, received_ns in zip(sample.messages, sample.received_ns, strict=True):
        with suppress(FieldError):
            if (row := fields.by_joint(message, field, names)) and np.isfinite(row).all():
                t.append(received_ns / NS)
                rows.append(row)
    order = np.argsort(t, kind="stable")
    return VectorStream(np.array(t)[order], np.array(rows)[order]) if rows else None


def find_arms(
    steady: Sequence[TopicSample], samples: Sequence[TopicSample], described: DescribedJoints
) -> list[FoundArm]:
    """Find the arms on the `steady` topics. Any of `samples` may say which joints are one."""
    found: list[FoundArm] = []
    for sample in filter(_is_joint_state, steady):
        for group in sample.joint_groups:
            for joints in joint_sets(tuple(dict.fromkeys(group)), samples, described):
                position = series(sample, joints.names)
                if position and len(position) > 1 and not _repeats(joints.names, position, found):
                    marks = joints.marks or frozenset(words(sample.name))
                    found.append(FoundArm(sample, joints.names, position, marks, joints.doubt))
    shared = frozenset.intersection(*(arm.marks for arm in found)) if found else frozenset()
    return [replace(arm, marks=arm.marks - shared) for arm in found]


def column_order(command: VectorStream, measured: VectorStream) -> list[int] | None:
    """Find the joint that each column of an unnamed array drives, or None if there is none."""
    at_commands = np.array([np.interp(command.t, measured.t, q) for q in measured.values.T]).T
    errors: Array = abs(command.values[:, :, None] - at_commands[:, None, :]).mean(axis=0)
    # Joints that rest at the same angle cannot be told apart, and keep their order.
    costs = errors + 1e-4 * (1 - np.eye(len(errors)))
    order = [0] * len(errors)
    for _ in order.copy():
        column, joint = np.unravel_index(costs.argmin(), costs.shape)
        order[column] = int(joint)
        costs[column, :] = costs[:, joint] = np.inf
    limit = _MAX_TRACKING_ERROR
    if abs(measured.values).max() > MAX_RAD:
        limit = np.degrees(limit)
    return order if errors[range(len(order)), order].mean() < limit else None


def _is_joint_state(sample: TopicSample) -> bool:
    """Tell whether a topic may hold an arm's measured joints."""
    is_other = words(sample.name) & {"control", *COMMAND_WORDS, *LEADER_WORDS}
    return sample.type.endswith("/JointState") and not (is_other or is_gripper(sample.name))


def _repeats(names: Sequence[str], position: VectorStream, earlier: Sequence[FoundArm]) -> bool:
    """Tell whether these joints repeat an earlier arm's, as a joint_state_publisher's do."""
    others = (series(arm.sample, names) for arm in earlier if set(names) <= set(arm.joint_names))
    mean = position.values.mean(axis=0)
    return any(abs(other.values.mean(axis=0) - mean).max() < 0.02 for other in others if other)
