"""Plans an export in the numbers and under the names that LeRobot's own tools use for an SO arm."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.action import ColumnUnits
from demoforge_data.features.plan import ExportPlan
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.units.conversion import scale_and_offset
from demoforge_data.take.units.stated import GripperEnds, JointUnits
from demoforge_formats.lerobot.so_arm import (
    DEGREES,
    MAX_JAW_RAD,
    PERCENT_OPEN,
    SIDES,
    SO_JOINTS,
    column_names,
    is_from_lerobot,
    is_range_form,
    range_units,
)
from demoforge_formats.lerobot.so_calibrations import JointForm

_IMPORT = "`dataset import DATASET --robot so101`"


def has_lerobots_vectors(meta: TakeMeta) -> bool:
    """Tell whether a take's recorded state and action have just the columns that are wanted."""
    record = meta.source_record
    if not (record and record.mapped and record.state and record.action):
        return False
    wanted = _all_columns(list(meta.arms))
    arrays = (record.arrays.get(vector.channel) for vector in (record.state, record.action))
    return all(array and array.names == wanted for array in arrays)


def refuse_other_arms(meta: TakeMeta) -> None:
    """Refuse a take that is not of one SO arm or two, with its numbers in our units."""
    names = set(meta.arms)
    are_so_arms = all(sorted(arm.joint_names) == sorted(SO_JOINTS) for arm in meta.arms.values())
    if not (are_so_arms and (len(names) == 1 or names == set(SIDES))):
        arms = "; ".join(f"{n}: {', '.join(arm.joint_names)}" for n, arm in meta.arms.items())
        raise DemoforgeError(
            f"--robot-units is for one SO-101, or two named left and right, and it has "
            f"{arms or 'no arm'}. Leave --robot-units out, or name its joints with {_IMPORT}."
        )
    for name, arm in meta.arms.items():
        if unknown := [f"{name}.{each}" for each in arm.unknown if each != "base_pose"]:
            raise DemoforgeError(
                f"--robot-units needs to know what these are in: {', '.join(unknown)}. "
                f"Convert them with {_IMPORT}, or a --mapping."
            )


def in_robot_units(plan: ExportPlan, metas: Sequence[TakeMeta], said: JointForm) -> ExportPlan:
    """Give a plan of joints LeRobot's columns and units.

    Unless a form is said, the joints go back to the form that LeRobot recorded, if all
    its takes came in the same. Otherwise they are in degrees.
    """
    definition = plan.definition
    if (definition.action, definition.state) != ("joints", "joints"):
        raise DemoforgeError("--robot-units writes joints. Leave `action` and `state` out.")
    names = list(SIDES) if len(definition.arms) > 1 else list(definition.arms)
    forms = {
        arm: range_units([file.servos[joint] for joint in SO_JOINTS])
        for arm, file in said.load(names).items()
    }
    if not said:
        forms = {name: _imported_units(metas, name) for name in names}
    arms = {}
    for name in names:
        if len(definition.arms[name].gripper) != 1:
            raise DemoforgeError(f"--robot-units needs {name}'s gripper, which was not recorded.")
        units = _column_units(forms.get(name, DEGREES), _gripper_ends(metas, name))
        arms[name] = definition.arms[name].model_copy(update={"joints": SO_JOINTS, "units": units})
    columns = _all_columns(names)
    changes = {"arms": arms, "source_action": columns, "source_state": columns}
    note = "the joints are in degrees, so run LeRobot's robot with use_degrees=true"
    if any(map(is_range_form, forms.values())):
        note = (
            "the joints are from -100 to 100, so run LeRobot's robot with use_degrees=false and "
            "the same calibration. For degrees, add --degrees"
        )
    return replace(
        plan, definition=definition.model_copy(update=changes), notes=(*plan.notes, note)
    )


def _all_columns(arms: Sequence[str]) -> tuple[str, ...]:
    sides = SIDES if len(arms) > 1 else ("",)
    return tuple(name for side in sides for name in column_names(side))


def _gripper_ends(metas: Sequence[TakeMeta], arm: str) -> GripperEnds:
    """Give LeRobot's ends, or the part of its 0..100 that a mapping called the whole travel."""
    imported = (meta.arms[arm] for meta in metas if is_from_lerobot(meta) and arm in meta.arms)
    stated = {each.source_units.gripper for each in imported if each.source_units}
    found = {
        ends
        for ends in stated
        if ends and ends.closed < ends.open and MAX_JAW_RAD < ends.open <= PERCENT_OPEN.open
    }
    if len(found) > 1:
        listed = " and ".join(sorted(f"{ends.closed:g}..{ends.open:g}" for ends in found))
        raise DemoforgeError(
            f"--robot-units needs one scale for {arm}'s gripper, and the takes were imported with "
            f"{listed}. Import them again with `gripper: {{open: 100, closed: 0}}` in a --mapping."
        )
    return found.pop() if found else PERCENT_OPEN


def _imported_units(metas: Sequence[TakeMeta], arm: str) -> JointUnits:
    """Give the units in which LeRobot recorded an arm, if all takes agree. Else, degrees."""
    stated = [meta.arms[arm] for meta in metas if _is_from_a_follower(meta) and arm in meta.arms]
    found = {each.source_units and each.source_units.joints for each in stated}
    units = found.pop() if len(found) == 1 else None
    if (
        units
        and stated[0].joint_names == SO_JOINTS
        and (units.unit == "deg" or is_range_form(units))
    ):
        return units
    return DEGREES


def _is_from_a_follower(meta: TakeMeta) -> bool:
    """Tell whether a take's columns have the names that LeRobot gives since June 2025."""
    record = meta.source_record
    array = record.arrays.get(record.action.channel) if record and record.action else None
    names = array.names if array and is_from_lerobot(meta) else ()
    return any(name.endswith(column_names()[0]) for name in names)


def _column_units(joints: JointUnits, ends: GripperEnds) -> ColumnUnits:
    scale, offset = scale_and_offset(joints, len(SO_JOINTS), "--robot-units")
    per_radian = np.ones(len(SO_JOINTS)) / scale
    return ColumnUnits(
        per_radian=per_radian.tolist(),
        at_zero=(0.0 - offset * per_radian).tolist(),
        open=ends.open,
        closed=ends.closed,
    )
