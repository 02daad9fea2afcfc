"""Arms' streams from a state vector and an action vector, going by the names of their columns."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.action import ActionDefinition, ArmLayout, ArmValues
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.imports.steps import Steps

_DELTA = ArmLayout(joints=(), gripper=())
_TOOL = re.compile(r"^(ee|eef|tcp|tool)[_.]")
_CARTESIAN = re.compile(r"((delta|pos|rot|quat)_?|d?[rwq]?)[xyzw]|d?(roll|pitch|yaw)")
_SIDE = re.compile(r"(left|right)[_.](.+)")

Split = Callable[[str], tuple[str, str]]
"""A column's name into whose it is and what it is."""


def dotted(name: str) -> tuple[str, str]:
    owner, _, column = name.partition(".")
    return owner, column


def owners(names: Sequence[str], ours: ActionDefinition | None) -> Split:
    """Make the function that splits a column's name into its arm and the rest.

    Another tool's columns are of one arm, unless some begin `left_` and some `right_`.
    """
    if ours:
        return dotted if len(ours.arms) > 1 else lambda name: (next(iter(ours.arms)), name)
    two = len({match[1] for match in map(_SIDE.match, names) if match}) == 2

    def split(name: str) -> tuple[str, str]:
        arm, column = match.groups() if two and (match := _SIDE.match(name)) else ("arm", name)
        return arm, re.sub(r"^quat_?", "q", _TOOL.sub("", column.removesuffix(".pos")))

    return split


class NamedColumns:
    """A state or an action, whose columns are claimed for streams. The rest make a channel."""

    def __init__(self, values: Array, names: Sequence[str], split: Split) -> None:
        self._values, self._names = values, names
        self._claimed: set[int] = set()
        self.places: dict[str, dict[str, int]] = {}
        """Of each arm's or object's columns."""
        for place, (owner, column) in enumerate(map(split, names)):
            self.places.setdefault(owner, {}).setdefault(column, place)

    def claim(self, arm: str, columns: Collection[str]) -> Array | None:
        places = self.places.get(arm, {})
        if not columns or any(column not in places for column in columns):
            return None
        self._claimed.update(chosen := [places[column] for column in columns])
        return self._values[:, chosen]

    def claim_gripper(self, arm: str) -> Array | None:
        columns = [name for name in self.places.get(arm, {}) if GRIPPER in name.lower()]
        values = self.claim(arm, columns) if len(columns) == 1 else None
        return None if values is None else values[:, 0]

    def joints(self, arm: str) -> list[str]:
        """List an arm's columns that are no gripper, no velocity and no part of a pose."""
        columns = [n for n in self.places.get(arm, {}) if GRIPPER not in n.lower() and "." not in n]
        if any(map(_CARTESIAN.fullmatch, columns)):
            return [name for name in columns if "joint" in name]
        return columns

    def add_the_rest(self, name: str, steps: Steps) -> None:
        if rest := [place for place in range(len(self._names)) if place not in self._claimed]:
            steps.add_channel(name, steps.t, self._values[:, rest], [self._names[p] for p in rest])


def add_arms(
    steps: Steps, state: NamedColumns, action: NamedColumns, ours: ActionDefinition | None = None
) -> None:
    """Make arms' streams from the columns of a state and an action.

    Only our own exports say what their deltas mean. Another's stay a channel.
    """
    t = steps.t
    for arm in state.places:
        joints = ours.arms[arm].joints if ours and arm in ours.arms else state.joints(arm)
        position, command = state.claim(arm, joints), action.claim(arm, joints)
        tcp, target = state.claim(arm, POSE), action.claim(arm, POSE)
        if ours and tcp is not None:
            deltas = action.claim(arm, _DELTA.columns("tool_delta"))
            target = target if deltas is None else _moved(tcp, deltas)
        grips = action.claim_gripper(arm), state.claim_gripper(arm)
        streams = ArmStreams(
            joints=None if position is None else JointStream(t, position),
            command=None if command is None else JointStream(t, command),
            tcp=None if tcp is None else VectorStream(t, tcp),
            target=None if target is None else VectorStream(t, target),
            gripper=None if all(grip is None for grip in grips) else GripperStream(t, *grips),
        )
        if any(vars(streams).values()):
            name = unused_name(arm, steps.arms)
            steps.arms[name], steps.joint_names[name] = streams, joints


def _moved(tcp: Array, deltas: Array) -> Array | None:
    definition = ActionDefinition(arms={"arm": _DELTA}, action="tool_delta")
    with np.errstate(all="ignore"):
        return definition.decode(deltas, {"arm": ArmValues(tool_pose=tcp)})["arm"].tool_pose
