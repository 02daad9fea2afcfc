"""Decides what an export's state and action are, from a take and the settings."""

from typing import TypeVar, get_args

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import flatten, unflatten
from demoforge_core.streams.action import (
    ActionDefinition,
    ActionSpace,
    ArmLayout,
    StateSpace,
    VectorSpace,
)
from demoforge_data.features.recorded import (
    ACTION_QUANTITIES,
    STATE_QUANTITIES,
    FormatRules,
    RecordedVectors,
    vector_parts,
)
from demoforge_data.features.settings import ExportSettings
from demoforge_data.features.signals import commanded_signals, measured_signals
from demoforge_data.take.contents import Take
from demoforge_data.take.source_record import SourceVector
from demoforge_data.take.units.conversion import present_units
from demoforge_data.take.units.stated import Quantity
from demoforge_data.take.units.unknown import require_known, unknown_values

S = TypeVar("S", bound=str)

_STATE_SPACES: tuple[StateSpace, ...] = get_args(StateSpace)
_ACTION_SPACES: tuple[ActionSpace, ...] = get_args(ActionSpace)
_SIGN = "exported to a format that has its own sign for a gripper"


def signal_of(space: VectorSpace) -> str:
    return "joints" if space == "joints" else "tool_pose"


def export_rate_hz(take: Take, settings: ExportSettings) -> int | float:
    """Give the rate that was asked for, or else that of an imported take's source."""
    stated = take.meta.sample_rate_hz if take.meta.source_record else None
    if not stated or "rate_hz" in settings.model_fields_set:
        return settings.rate_hz
    return int(stated) if stated.is_integer() else stated


def recorded_vectors(
    take: Take, settings: ExportSettings, rules: FormatRules
) -> RecordedVectors | None:
    """Find the action that a take's source recorded, unless another action or rate is asked for."""
    if settings.action or export_rate_hz(take, settings) != take.meta.sample_rate_hz:
        return None
    return RecordedVectors.of(take, rules, with_state=settings.state is None)


def define_from_streams(
    take: Take, settings: ExportSettings, usual: ActionSpace, rules: FormatRules | None
) -> ActionDefinition:
    """Define vectors that are made of the arms' streams. `rules` are an export's."""
    if not take.arms:
        require_known(take, "read as an arm's joints or poses")
        raise DemoforgeError("it has no arm, and so no action.")
    action = settings.action or (_commanded_space(take, usual) if rules else usual)
    state: StateSpace = settings.state or ("joints" if action == "joints" else "tool_pose")
    for arm in take.arms:
        _require_signals(take, arm, (signal_of(action), state))
        if rules and rules.gripper_ends:
            require_known(take, _SIGN, _holding_the_gripper(take, arm), [arm])
    if "tool_pose" in (signal_of(action), state):
        require_known(take, "exported as tool poses or their deltas", ("tcp", "target"))
    signals = (signal_of(action), state, "gripper")
    used = [each[name] for each in (ACTION_QUANTITIES, STATE_QUANTITIES) for name in signals]
    return ActionDefinition(
        arms={arm: _layout(take, arm) for arm in take.arms},
        action=action,
        state=state,
        rate_hz=export_rate_hz(take, settings) if rules else settings.rate_hz,
        unknown=_unknown(take, used),
    )


def define_from_record(recorded: RecordedVectors, settings: ExportSettings) -> ActionDefinition:
    """Define vectors that are the source's own. Without a state there, the streams make one."""
    take = recorded.take
    if recorded.rules.gripper_ends and not recorded.native:
        require_known(take, _SIGN, ["gripper_command"])
        # Where no column is named as the gripper's, it may be one of those that are unknown.
        unnamed = [arm for arm, part in recorded.action.arms.items() if part.gripper is None]
        require_known(take, _SIGN, ["command", "target"], unnamed)
    if settings.state:
        for arm in take.arms:
            _require_signals(take, arm, (settings.state,))
    source_state: tuple[str, ...] | None
    if recorded.state:
        state, source_state = _space(recorded.state, _STATE_SPACES), recorded.names(recorded.state)
    else:
        state = settings.state or _measured_space(take)
        source_state = None if state else ()
    definition = ActionDefinition(
        arms={arm: _layout(take, arm) for arm in take.arms},
        action=_space(recorded.action, _ACTION_SPACES) or "recorded",
        state=state or "recorded",
        rate_hz=export_rate_hz(take, settings),
        source_action=recorded.names(recorded.action),
        source_state=source_state,
    )
    unknown = _unknown(take, [*ACTION_QUANTITIES.values(), *STATE_QUANTITIES.values()])
    if not (unknown or _is_like_ours(recorded, definition)):
        unknown = ("the source's own action and state",)
    return definition.model_copy(update={"unknown": unknown})


def stand_ins(take: Take, definition: ActionDefinition) -> tuple[str, ...]:
    """Say what takes the place of each signal that was not recorded."""
    notes = []
    for arm, layout in definition.arms.items():
        measured, commanded = measured_signals(take, arm), commanded_signals(take, arm)
        for name in (signal_of(definition.action), *(["gripper"] if layout.gripper else [])):
            if name not in commanded:
                notes.append(f"{arm} has no {name} command, so the next measured value stands in")
            elif name not in measured:
                notes.append(f"{arm} has no measured {name}, so the previous command stands in")
    return tuple(notes)


def _holding_the_gripper(take: Take, arm: str) -> list[Quantity]:
    """Name the stream that an action's gripper comes from, or those that may hide it."""
    if "gripper" in commanded_signals(take, arm):
        return ["gripper_command"]
    return ["gripper"] if "gripper" in measured_signals(take, arm) else ["joints", "command"]


def _is_like_ours(recorded: RecordedVectors, definition: ActionDefinition) -> bool:
    """Tell whether the source's vectors differ from ours in nothing but their columns' names."""
    take, ours = recorded.take, definition.with_our_names()
    if "recorded" in (ours.action, ours.state):
        return False
    for vector, space, names in (
        (recorded.action, ours.action, ours.action_names()),
        (recorded.state, ours.state, ours.state_names()),
    ):
        if vector and vector.arms != vector_parts(ours, space):
            return False
        if vector and len(recorded.names(vector)) != len(names):
            return False
    return all(recorded.exported_units(arm) == present_units(take, arm) for arm in take.arms)


def _unknown(take: Take, used: list[Quantity]) -> tuple[str, ...]:
    in_world = [name for name, arm in take.meta.arms.items() if arm.tool_frame == "world"]
    unplaced = [f"{name}.base_pose" for name in in_world if "tcp" in used]
    return (*unknown_values(take.meta, used), *unplaced)


def _space(vector: SourceVector, spaces: tuple[S, ...]) -> S | None:
    kinds = {part.kind for part in vector.arms.values()}
    return next((space for space in spaces if kinds == {space}), None)


def _commanded_space(take: Take, usual: ActionSpace) -> ActionSpace:
    """Prefer a space in which commands were recorded, since the others have only stand-ins."""
    if take.meta.source != "imported":
        return usual
    spaces: tuple[ActionSpace, ...] = (usual, "joints", "tool_pose")
    for space in spaces:
        signal = signal_of(space)
        if all(
            signal in commanded_signals(take, arm) and signal in measured_signals(take, arm)
            for arm in take.arms
        ):
            return space
    record, rate_hz = take.meta.source_record, take.meta.sample_rate_hz
    if record and record.action and rate_hz:
        raise DemoforgeError(
            f"its action is its source's own, which holds only at {rate_hz:g} Hz. "
            "Leave rate_hz out, or ask for an action made of the measured motion with --action."
        )
    return usual


def _measured_space(take: Take) -> StateSpace | None:
    for space in _STATE_SPACES if take.arms else ():
        if all(space in measured_signals(take, arm) for arm in take.arms):
            return space
    return None


def _require_signals(take: Take, arm: str, names: tuple[str, ...]) -> None:
    measured = measured_signals(take, arm)
    for needed in names:
        if needed not in measured:
            other = "tool_pose" if needed == "joints" else "joints"
            fix = f" Use --action {other}." if other in measured else ""
            raise DemoforgeError(f"it does not record {arm}'s {needed}.{fix}")


def _layout(take: Take, arm: str) -> ArmLayout:
    measured, commanded = measured_signals(take, arm), commanded_signals(take, arm)
    joints, gripper = measured.get("joints"), measured.get("gripper") or commanded.get("gripper")
    joints, stated = joints or commanded.get("joints"), take.meta.arms[arm]
    layout = ArmLayout(
        joints=joints.names if joints else (),
        gripper=gripper.names if gripper else (),
        tool_frame=stated.tool_frame,
    )
    if (tool := measured.get("tool_pose")) and "tcp" not in stated.unknown:
        rotation = tuple(flatten(unflatten(tool.values[0]))[3:].tolist())
        return layout.model_copy(update={"usual_rotation": rotation})
    return layout
