"""Finds a take whose conventions are not its peers', where nothing within it could tell."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.checks.causes import Cause, convention_repairs, quaternion_repairs
from demoforge_data.checks.findings import Issue
from demoforge_data.checks.grippers import INVERTED
from demoforge_data.checks.meaning import TakeWitnesses
from demoforge_data.take.motion import closures

# A take is apart if it is this far from the usual one, in the peers' own spreads.
_APART = 6


class _Kind(Enum):
    JOINTS = auto()
    POSITION = auto()
    ORIENTATION = auto()
    TOOL_OFFSET = auto()
    GRIPPER = auto()
    START = auto()


_LEAST_SPREAD = {
    _Kind.JOINTS: 0.1,
    _Kind.POSITION: 0.04,
    _Kind.ORIENTATION: 0.05,
    _Kind.TOOL_OFFSET: 0.003,
}


@dataclass(frozen=True, slots=True)
class Habit:
    """A few figures of a stream, which are much the same in all takes of one task."""

    rows: Array
    names: tuple[str, ...] = ()


Habits = dict[tuple[str, _Kind], Habit]
"""By group."""


def habits(witnesses: TakeWitnesses) -> Habits:
    """Sum up the streams that neither the simulator nor the robot's model vouches for."""
    found: Habits = {}
    for arm, gripper in zip(witnesses.arms, witnesses.grippers, strict=True):
        tcp, by_model = arm.group("tcp"), arm.tool_by_joints
        if by_model and not by_model.mismatch:
            expected = None if arm.joints_by_state or not arm.joints else arm.tool_poses(arm.joints)
            if expected and arm.tcp and not by_model.late_s:
                offset = expected.tool_offset(arm.tcp, turned=False)[None, :3, 3]
                found[tcp, _Kind.TOOL_OFFSET] = Habit(offset, ("x", "y", "z"))
        elif arm.tcp:
            poses = _start_and_middle(arm.tcp.values)
            found[tcp, _Kind.POSITION] = Habit(poses[:, :3], ("x", "y", "z"))
            found[tcp, _Kind.ORIENTATION] = Habit(arm.tcp.values[[0]])
        if arm.joints and not (arm.joints_by_state or (by_model and not by_model.mismatch)):
            rows = _start_and_middle(arm.joints.values)
            found[arm.group("joints"), _Kind.JOINTS] = Habit(rows, tuple(arm.joints.names))
            if arm.tcp and arm.meta.tool_frame == "base":
                start = np.r_[arm.joints.values[0], arm.tcp.values[0, :3]]
                found[tcp, _Kind.START] = Habit(start[None])
        signal = gripper.signals.get("command") or gripper.signals.get("position")
        if signal and not gripper.by_simulator and "trigger" not in gripper.signals:
            closing = signal.values[:, 0]
            changes = closures(closing) + closures(1 - closing)
            found[gripper.group, _Kind.GRIPPER] = Habit(np.array([[*closing[[0, -1]], changes]]))
    return found


def unlike_peers(takes: Mapping[str, Habits]) -> Iterator[tuple[str, Issue]]:
    """Compare at least three like takes. It yields each issue with its take's name."""
    named: set[tuple[str, str]] = set()
    for key in dict.fromkeys(key for each in takes.values() for key in each):
        (group, kind), found = key, {name: each[key] for name, each in takes.items() if key in each}
        if len(found) < 3 or len({each.rows.shape for each in found.values()}) > 1:
            continue
        rows = np.array([each.rows for each in found.values()])
        if kind is _Kind.ORIENTATION:
            rows = _squared(rows)
        usual = np.median(rows, axis=0)
        if kind is _Kind.START:
            # The medians of joints and of poses need not belong together.
            usual = rows[np.abs(rows - usual).sum(axis=(1, 2)).argmin()]
        spread = np.maximum(np.median(np.abs(rows - usual), axis=0), _LEAST_SPREAD.get(kind, 0))
        for name, habit in found.items():
            if (name, group) not in named and (odd := _odd(kind, habit, usual, spread)):
                named.add((name, group))
                message = f"it is unlike the other takes': {odd[1]}"
                yield name, Issue(message, group, 0.0, check="unlike_peers", cause=odd[0])


def _odd(kind: _Kind, habit: Habit, usual: Array, spread: Array) -> tuple[Cause, str] | None:
    """Name the convention that sets a take apart. One that is only different is not wrong."""
    rows = habit.rows
    if kind is _Kind.GRIPPER:
        (first, last, changes), (usual_first, usual_last, usual_changes) = rows[0], usual[0]
        is_opposite = first > 0.9 and usual_first < 0.1 and abs(1 - last - usual_last) < 0.2
        is_as_busy = changes == usual_changes and changes > 0
        return (Cause.INVERTED, INVERTED) if is_opposite and is_as_busy else None
    if kind is _Kind.START:
        joints, tool = np.abs(rows - usual)[0, :-3].max(), np.linalg.norm((rows - usual)[0, -3:])
        words = f"the same joints put the tool {tool:.3f} m away, as if in another frame"
        return (Cause.OFFSET, words) if tool > 0.03 + 3 * joints else None
    compared = _squared if kind is _Kind.ORIENTATION else np.asarray
    distances = np.abs(compared(rows) - usual) / spread
    if distances.max(axis=1).min() < _APART:
        return None
    if kind is _Kind.TOOL_OFFSET:
        return Cause.OFFSET, f"the tool looks offset by {np.linalg.norm(rows - usual):.3f} m"
    if kind is _Kind.ORIENTATION:
        repairs = [repair for repair in quaternion_repairs(rows) if repair.cause is Cause.WXYZ]
    else:
        wrong = np.flatnonzero(distances.max(axis=0) > _APART / 2).tolist()
        repairs = list(convention_repairs(rows, usual, wrong, habit.names))
    for repair in repairs:
        if (np.abs(compared(repair.values) - usual) / spread).max() <= _APART / 2:
            return repair.cause, repair.words
    return None


def _start_and_middle(values: Array) -> Array:
    return np.array([values[0], np.median(values, axis=0)])


def _squared(poses: Array) -> Array:
    """Multiply the parts of flat poses' quaternions, which gives the same for q and -q."""
    products = poses[..., 3:, None] * poses[..., None, 3:]
    return np.asarray(products.reshape(*poses.shape[:-1], 16))
