"""Hands on the action, the state and the other arrays that an imported take's source recorded."""

from dataclasses import dataclass
from typing import Self

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.action import ActionDefinition, VectorSpace
from demoforge_data.features.signals import commanded_signals, measured_signals
from demoforge_data.take.contents import Take
from demoforge_data.take.source_record import SourceArray, SourceRecord, SourceVector, VectorPart
from demoforge_data.take.units.conversion import between, closure, present_units
from demoforge_data.take.units.stated import RADIANS, ArmUnits, GripperEnds, Quantity

STATE_QUANTITIES: dict[str, Quantity] = {
    "joints": "joints",
    "tool_pose": "tcp",
    "gripper": "gripper",
}
ACTION_QUANTITIES: dict[str, Quantity] = {
    "joints": "command",
    "tool_pose": "target",
    "gripper": "gripper_command",
}
"""By signal."""


@dataclass(frozen=True)
class FormatRules:
    """What a format asks of the actions that it is given."""

    native: str = ""
    gripper_ends: GripperEnds | None = None


@dataclass(frozen=True)
class RecordedVectors:
    """How one take's recorded action and state are exported.

    They leave as they came, but for two changes. Columns that a mapping converted are in our
    units, and a gripper follows the format's rule. The source's own format gets neither.
    """

    take: Take
    record: SourceRecord
    action: SourceVector
    state: SourceVector | None
    rules: FormatRules

    @classmethod
    def of(cls, take: Take, rules: FormatRules, with_state: bool) -> Self | None:
        """Find a take's vectors, or return None if it has no recorded action."""
        record = take.meta.source_record
        if not (record and record.action and record.action.channel in take.channels):
            return None
        state = record.state if with_state else None
        state = state if state and state.channel in take.channels else None
        return cls(take, record, record.action, state, rules)

    @property
    def native(self) -> bool:
        return bool(self.rules.native) and self.rules.native == self.record.format

    @property
    def t(self) -> Array:
        return self.take.channels[self.action.channel].t

    def names(self, vector: SourceVector) -> tuple[str, ...]:
        """Give the source's names. Columns that it left unnamed are named for their joints."""
        array = self.record.arrays.get(vector.channel)
        if array and array.names:
            return array.names
        names = list(self.take.channels[vector.channel].names)
        for arm, part in vector.arms.items():
            prefix = f"{arm}_" if len(vector.arms) > 1 else ""
            joints = self.take.meta.arms[arm].joint_names if part.kind == "joints" else ()
            for column, joint in zip(part.columns, joints, strict=False):
                names[column] = prefix + joint
            if part.gripper is not None:
                names[part.gripper] = prefix + GRIPPER
        return tuple(names)

    def action_rows(self, t: Array) -> Array:
        values = self._rows(self.action, t, is_action=True)
        for arm, part in self.action.arms.items():
            have, wanted = self._vector_units(arm).gripper_command, self._wanted_ends()
            if part.gripper is not None and have and wanted and have != wanted:
                values[:, part.gripper] = between(closure(values[:, part.gripper], have), wanted)
        return values

    def state_rows(self, state: SourceVector, t: Array) -> Array:
        return self._rows(state, t, is_action=False)

    def other_arrays(self) -> dict[str, SourceArray]:
        """Describe the source's other arrays, by channel."""
        vectors = {vector.channel for vector in (self.action, self.record.state) if vector}
        return {
            channel: array
            for channel, array in self.record.arrays.items()
            if channel in self.take.channels and channel not in vectors
        }

    def other_rows(self, t: Array) -> dict[str, Array]:
        """Sample the source's other arrays, by their keys there and in their shapes."""
        found = {}
        for name, array in self.other_arrays().items():
            channel = self.take.channels[name]
            rows = channel.values[channel.latest(t + array.lead_s)]
            found[array.key] = rows.reshape(len(t), *array.shape)
        return found

    def exported_units(self, arm: str) -> ArmUnits:
        """Say what each of an arm's quantities is in, as it is exported."""
        held: list[Quantity] = []
        for vector, quantities in (self.action, ACTION_QUANTITIES), (self.state, STATE_QUANTITIES):
            if vector and (part := vector.arms.get(arm)):
                held += [quantities[signal] for signal in _columns(part)]
        in_vectors = self._vector_units(arm)
        changes: dict[str, object] = {quantity: getattr(in_vectors, quantity) for quantity in held}
        if changes.get("gripper_command") and self._wanted_ends():
            changes["gripper_command"] = self._wanted_ends()
        return present_units(self.take, arm).model_copy(update=changes)

    def _converts(self) -> bool:
        return self.record.mapped and not self.native

    def _wanted_ends(self) -> GripperEnds | None:
        return None if self.native else self.rules.gripper_ends

    def _vector_units(self, arm: str) -> ArmUnits:
        if self._converts():
            return present_units(self.take, arm)
        return self.take.meta.arms[arm].source_units or ArmUnits()

    def _is_from_stream(self, arm: str, quantity: Quantity) -> bool:
        """Tell whether to read a stream. One that holds the same numbers may have been shifted."""
        is_unknown = quantity in self.take.meta.arms[arm].unknown
        is_radians = getattr(self._vector_units(arm), quantity) == RADIANS
        return self._converts() or is_unknown or is_radians

    def _rows(self, vector: SourceVector, t: Array, is_action: bool) -> Array:
        channel = self.take.channels[vector.channel]
        values = channel.values[channel.latest(t)]
        quantities = ACTION_QUANTITIES if is_action else STATE_QUANTITIES
        for arm, part in vector.arms.items():
            signals = (commanded_signals if is_action else measured_signals)(self.take, arm)
            for name, columns in _columns(part).items():
                if name in signals and self._is_from_stream(arm, quantities[name]):
                    rows = signals[name].values[signals[name].latest(t)]
                    values[:, columns] = rows[:, : len(columns)]
        return values


def vector_parts(definition: ActionDefinition, space: VectorSpace) -> dict[str, VectorPart]:
    """Say which columns are whose, in a vector that is laid out as ours are."""
    parts, first = {}, 0
    for name, arm in definition.arms.items():
        end = first + len(arm.columns(space))
        grip = end - len(arm.gripper)
        parts[name] = VectorPart(
            kind="other" if space == "recorded" else space,
            columns=tuple(range(first, grip)),
            gripper=grip if arm.gripper else None,
            fingers=tuple(range(grip + 1, end)),
        )
        first = end
    return parts


def _columns(part: VectorPart) -> dict[str, list[int]]:
    """Give a part's columns, by the signal that holds the same values."""
    found = {part.kind: list(part.columns)} if part.kind in STATE_QUANTITIES else {}
    grippers = {} if part.gripper is None else {"gripper": [part.gripper]}
    return {signal: columns for signal, columns in (found | grippers).items() if columns}
