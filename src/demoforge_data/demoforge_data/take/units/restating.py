"""Applies a mapping to an imported take. A later mapping may correct an earlier one."""

from dataclasses import replace

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_data.take.contents import Take
from demoforge_data.take.units.arm_columns import Role, source_vector, with_columns, with_joints
from demoforge_data.take.units.conversion import converted, present_units, quantities, unconverted
from demoforge_data.take.units.mapping import ArmUnitMapping, MappingError, UnitMapping
from demoforge_data.take.units.stated import STREAMS, ArmUnits
from demoforge_data.take.units.vector_streams import with_action, with_state

_LABELS = ("task", "instruction", "robot", "operator")
_NO_MOTION = {"kind": "other"}
_ROLES: tuple[Role, ...] = ("state", "action")


def restated(take: Take, mapping: UnitMapping) -> Take:
    """Convert a take as a mapping says. What that leaves out stays as it is.

    Raises:
        MappingError: If it names an arm, a stream or a column that the take lacks.
    """
    take = take.with_meta(**{key: text for key in _LABELS if (text := getattr(mapping, key))})
    if not mapping.arms:
        return take
    take = with_mapped_streams(take, mapping)
    for arm, stated in take.meta.arms.items():
        given = mapping.arms.get(arm, ArmUnitMapping())
        _refuse_absent(take, arm, given)
        try:
            take = converted(take, arm, given.over(stated.source_units or ArmUnits()))
        except DemoforgeError as error:
            raise MappingError(str(error)) from None
        take = _with_delta_targets(take, arm)
    record = take.meta.source_record
    if record and any(getattr(given, key) for given in mapping.arms.values() for key in STREAMS):
        take = take.with_meta(source_record=record.model_copy(update={"mapped": True}))
    return take


def with_mapped_streams(take: Take, mapping: UnitMapping) -> Take:
    """Give a take the arms and streams that a mapping says it has, as the source's numbers."""
    for arm in take.arms:
        take = unconverted(take, arm)
    for arm, given in mapping.arms.items():
        take = _with_streams(take, arm, given)
    return _without_empty_arms(take)


def _with_streams(take: Take, arm: str, given: ArmUnitMapping) -> Take:
    """Give an arm the columns, the gripper and the joint names that the mapping says it has."""
    for role in _ROLES:
        if columns := getattr(given, role):
            take = with_columns(take, arm, role, columns)
    if arm not in take.arms:
        fix = "To make one, give its state and action."
        raise MappingError(f"arms: {UnknownNameError('arm', arm, take.arms)} {fix}")
    if given.gripper or given.gripper_command:
        take = _with_unclipped_gripper(take, arm)
    names = take.meta.arms[arm].joint_names
    if given.gripper and (joint := given.gripper.joint):
        if joint in names:
            order = [number for number, name in enumerate(names) if name != joint]
            take = with_joints(take, arm, order, names.index(joint))
        elif "gripper" not in quantities(take.arms[arm]):
            raise MappingError(f"arms.{arm}.gripper: {UnknownNameError('joint', joint, names)}")
    if given.joint_names:
        if len(given.joint_names) != (count := len(take.meta.arms[arm].joint_names)):
            raise MappingError(
                f"arms.{arm}.joint_names has {len(given.joint_names)} names for {count} joints."
            )
        take = take.with_arm(arm, take.arms[arm], joint_names=given.joint_names)
    return take


def _with_unclipped_gripper(take: Take, arm: str) -> Take:
    """Read a gripper from the source's vectors again, since earlier ends may have clipped it."""
    streams = take.arms[arm]
    for role, with_part in zip(_ROLES, (with_state, with_action), strict=True):
        vector = source_vector(take, role)
        if vector and (part := vector.arms.get(arm)):
            channel, gripper = take.channels[vector.channel], part.model_copy(update=_NO_MOTION)
            streams = with_part(streams, channel.t, channel.values, gripper)
    return take.with_arm(arm, streams)


def _without_empty_arms(take: Take) -> Take:
    action = source_vector(take, "action")
    acting = action.arms if action else {}
    arms = {n: arm for n, arm in take.arms.items() if n in acting or any(vars(arm).values())}
    return replace(take, arms=arms).with_meta(arms={name: take.meta.arms[name] for name in arms})


def _refuse_absent(take: Take, arm: str, given: ArmUnitMapping) -> None:
    """Refuse units that would do nothing, since the arm has no such stream."""
    present = quantities(take.arms[arm])
    for key in STREAMS:
        if getattr(given, key) and key not in present:
            raise MappingError(
                f"arms.{arm}.{key}: the arm has no such stream. It has {', '.join(present)}. "
                "If the source's state or action holds it, give the columns under that key."
            )


def _with_delta_targets(take: Take, arm: str) -> Take:
    """Work out the targets that an action of deltas asks for."""
    vector, streams = source_vector(take, "action"), take.arms[arm]
    part = vector.arms.get(arm) if vector else None
    if not (vector and part and part.kind == "tool_delta") or streams.target:
        return take
    poses = present_units(take, arm).tcp
    if not (streams.tcp and poses):
        raise MappingError(
            f"arms.{arm}.action: a tool_delta starts from the tool's pose, which is not known. "
            "Give the tcp's unit and frame, or use the kind other."
        )
    channel, motion = take.channels[vector.channel], part.model_copy(update={"gripper": None})
    units = (take.meta.arms[arm].source_units or ArmUnits()).model_copy(update={"target": poses})
    streams = with_action(streams, channel.t, channel.values, motion)
    return take.with_arm(arm, streams, source_units=units)
