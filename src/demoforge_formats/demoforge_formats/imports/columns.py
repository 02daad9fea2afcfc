"""Arms' streams from a state vector and an action vector, by their columns' names or places."""

import re
from collections.abc import Mapping, Sequence

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.source_record import PartKind, VectorPart
from demoforge_data.take.units.vector_streams import joint_names, with_action, with_state
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.imports.steps import Steps

_TOOL = re.compile(r"^(ee|eef|tcp|tool)[_.]")
_CARTESIAN = re.compile(r"((delta|pos|rot|quat)_?|d?[rwq]?)[xyzw]|d?(roll|pitch|yaw)")
_SIDE = re.compile(r"^(left|right)[_.]|[_.](left|right)(?=[_.]|$)", re.IGNORECASE)
_MIN_ARM_COLUMNS = 3
"""Fewer on each side are fingers or wheels."""

NamedVector = tuple[str, Array, Sequence[str]]
"""Its key in the source, its rows, and the names of its columns if it has any."""
DividedVector = tuple[str, Array, Sequence[str], Mapping[str, VectorPart]]
"""The same, and each arm's columns."""


def add_vectors(steps: Steps, state: NamedVector | None, action: NamedVector | None) -> None:
    """Make arms by the names of the columns, and keep both vectors. No unit is stated."""
    names = [name for vector in (state, action) if vector for name in vector[2]]
    measured, asked = (_by_arm(vector[2] if vector else (), names) for vector in (state, action))
    state_parts, action_parts = {}, {}
    for arm, places in measured.items():
        joints = _joint_columns(places)
        if part := _part(places, joints):
            state_parts[arm], steps.joint_names[arm] = part, joints
            if commanded := _part(asked.get(arm, {}), joints):
                action_parts[arm] = commanded
    add_parts(steps, state and (*state, state_parts), action and (*action, action_parts))
    # A state may have both joints and a pose, and its part names only the joints.
    for arm, part in state_parts.items():
        if state and part.kind == "joints" and (pose := _part(measured[arm], ())):
            steps.arms[arm] = with_state(steps.arms[arm], steps.t, state[1], pose)


def add_parts(steps: Steps, state: DividedVector | None, action: DividedVector | None) -> None:
    """Make arms from the columns that each has in a state and an action, and keep both."""
    for vector, with_part, keep in (
        (state, with_state, steps.keep_state),
        (action, with_action, steps.keep_action),
    ):
        if vector is None:
            continue
        _, values, names, parts = vector
        keep(*vector)
        for arm, part in parts.items():
            steps.arms[arm] = with_part(steps.arms.get(arm, ArmStreams()), steps.t, values, part)
            if part.kind == "joints" and not steps.joint_names.get(arm):
                steps.joint_names[arm] = joint_names(names, part)


def _by_arm(names: Sequence[str], all_names: Sequence[str]) -> dict[str, dict[str, int]]:
    """Place each arm's columns. There is one arm, unless several say `left` and several `right`."""
    sides = [_sided(name)[0] for name in set(all_names)]
    two = min(sides.count("left"), sides.count("right")) >= _MIN_ARM_COLUMNS
    places: dict[str, dict[str, int]] = {}
    for place, name in enumerate(names):
        arm, column = _sided(name) if two else ("arm", name)
        column = re.sub(r"^quat_?", "q", _TOOL.sub("", column.removesuffix(".pos")))
        places.setdefault(arm, {}).setdefault(column, place)
    return places


def _sided(name: str) -> tuple[str, str]:
    """Split a column's name into its arm and the rest."""
    match = _SIDE.search(name)
    return ((match[1] or match[2]).lower(), _SIDE.sub("", name, 1)) if match else ("arm", name)


def _joint_columns(places: Mapping[str, int]) -> list[str]:
    """List an arm's columns that are no gripper, no velocity and no part of a pose."""
    columns = [name for name in places if GRIPPER not in name.lower() and "." not in name]
    if any(map(_CARTESIAN.fullmatch, columns)):
        return [name for name in columns if "joint" in name]
    return columns


def _part(places: Mapping[str, int], joints: Sequence[str]) -> VectorPart | None:
    grippers = [place for name, place in places.items() if GRIPPER in name.lower()]
    gripper = grippers[0] if len(grippers) == 1 else None
    kinds: dict[PartKind, Sequence[str]] = {"joints": joints, "tool_pose": POSE}
    for kind, columns in kinds.items():
        if columns and all(column in places for column in columns):
            return VectorPart(kind=kind, columns=tuple(places[c] for c in columns), gripper=gripper)
    return None if gripper is None else VectorPart(kind="other", gripper=gripper)
