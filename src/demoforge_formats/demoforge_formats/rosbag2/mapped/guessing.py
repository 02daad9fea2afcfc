"""Guesses, from names and from the numbers themselves, which topics are an arm's."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.samples import NS
from demoforge_core.streams.series import VectorStream
from demoforge_formats.rosbag2.mapped.sampling import TopicSample
from demoforge_record.bags import fields
from demoforge_record.bags.fields import FieldError

COMMAND_WORDS = {"command", "commands", "cmd", "target", "goal", "desired", "action", "equilibrium"}
LEADER_WORDS = {"leader", "gello", "master"}
SIDES = ("left", "right")

_GRIPPER = re.compile(r"gripper|finger|knuckle|jaw", re.IGNORECASE)
_DIGITS = {"thumb", "index", "middle", "ring", "little", "pinky"}
_MAX_TRACKING_ERROR = 0.3
"""The mean, in radians. Beyond it, numbers are velocities, torques or another arm's."""


@dataclass(frozen=True)
class FoundArm:
    sample: TopicSample
    joint_names: tuple[str, ...]
    position: VectorStream
    marks: frozenset[str]
    """The words that tell its topics from another arm's."""

    def owns(self, *names: str) -> bool:
        return self.marks <= set().union(*map(words, names))


def words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))


def is_gripper(name: str) -> bool:
    return bool(_GRIPPER.search(name))


def series(sample: TopicSample, names: Sequence[str], field: str = "") -> VectorStream | None:
    """Read a field of a topic's sample, by receive time.

    By receive time. For a message without names, `names` only says how many numbers.
    """
    t, rows = [], []
    for message, received_ns in zip(sample.messages, sample.received_ns, strict=True):
        with suppress(FieldError):
            if (row := fields.by_joint(message, field, names)) and np.isfinite(row).all():
                t.append(received_ns / NS)
                rows.append(row)
    return VectorStream(np.array(t), np.array(rows)) if rows else None


def find_arms(samples: Sequence[TopicSample]) -> list[FoundArm]:
    found: list[tuple[TopicSample, tuple[str, ...], VectorStream, set[str]]] = []
    for sample, names, side in _joint_sets(samples):
        position = series(sample, names)
        if (
            position
            and len(position) > 1
            and not any(
                set(names) <= set(known) and _repeats(names, position, earlier)
                for earlier, known, *_ in found
            )
        ):
            found.append((sample, names, position, side or words(sample.name)))
    shared = set.intersection(*(marks for *_, marks in found)) if found else set()
    return [FoundArm(s, names, p, frozenset(marks - shared)) for s, names, p, marks in found]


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
    return order if errors[range(len(order)), order].mean() < _MAX_TRACKING_ERROR else None


def _joint_sets(
    samples: Sequence[TopicSample],
) -> Iterator[tuple[TopicSample, tuple[str, ...], set[str]]]:
    """Yield each set of joints that may be an arm. One topic may carry two."""
    for sample in samples:
        is_state = not words(sample.name) & {"control", *COMMAND_WORDS, *LEADER_WORDS}
        if not (sample.type.endswith("/JointState") and is_state) or is_gripper(sample.name):
            continue
        for group in sample.joint_groups:
            of_arm = (name for name in group if not (is_gripper(name) or words(name) & _DIGITS))
            names = tuple(dict.fromkeys(of_arm))
            sides = {side: tuple(n for n in names if side in words(n)) for side in SIDES}
            if names and not any(sides.values()):
                yield sample, names, set()
            yield from ((sample, joints, {side}) for side, joints in sides.items() if joints)


def _repeats(names: Sequence[str], position: VectorStream, earlier: TopicSample) -> bool:
    """Tell whether these joints repeat an earlier topic's, as a joint_state_publisher's do."""
    other = series(earlier, names)
    return bool(
        other and abs(other.values.mean(axis=0) - position.values.mean(axis=0)).max() < 0.02
    )
