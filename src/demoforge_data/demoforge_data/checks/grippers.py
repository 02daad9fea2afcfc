"""Checks of a gripper's command and position, which run from 0 (open) to 1 (closed)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from demoforge_data.checks.agreement import Comparison, Mismatch, Reference, Repairs, Signal
from demoforge_data.checks.arms import STATE_WORDS, mismatch_issue
from demoforge_data.checks.causes import Cause, Repair
from demoforge_data.checks.findings import Issue, Skipped
from demoforge_data.checks.witnesses import ArmWitnesses
from demoforge_data.take.vectors.layout import STATE

INVERTED = "it looks inverted, with 1 for open"
_EXACT = 0.05
# A gripper may be told to squeeze past its closed end.
_LOWEST, _HIGHEST = -0.6, 2.0
_RESPONSE_S = 1.0
_COLUMNS = {"position": "grip_pos", "command": "grip_cmd", "trigger": "gello_grip"}
_QUANTITIES = {"position": "gripper", "command": "gripper_command"}


class GripperWitnesses:
    """A gripper's columns that can be interpreted, and their comparisons with the simulator."""

    def __init__(self, arm: ArmWitnesses) -> None:
        self.group, gripper = arm.group("gripper"), arm.streams.gripper
        self.signals: dict[str, Signal] = {}
        self.unknown: list[str] = []
        for field, column in _COLUMNS.items() if self.group in arm.checked.sound else ():
            if gripper is None or (values := getattr(gripper, field)) is None:
                continue
            if _QUANTITIES.get(field) in arm.meta.unknown:
                self.unknown.append(column)
            else:
                self.signals[field] = Signal(gripper.t, values[:, None], (column,))
        self.by_simulator: dict[str, Comparison] = {
            field: Reference(expected, _EXACT, arm.limits.max_lateness_s).compare(
                self.signals[field], _repairs(self.signals[field])
            )
            for field, expected in _simulated(arm)
            if field in self.signals
        }


def check_gripper(gripper: GripperWitnesses, arm: ArmWitnesses) -> Iterator[Issue | Skipped]:
    if gripper.unknown:
        yield Skipped("gripper", f"the ends of {gripper.group} are unknown")
    found: dict[str, Issue] = {}
    for field, signal in gripper.signals.items():
        stream, comparison = f"{gripper.group}/{_COLUMNS[field]}", gripper.by_simulator.get(field)
        if comparison and comparison.mismatch:
            found[field] = mismatch_issue(comparison.mismatch, "gripper", stream, STATE_WORDS)
        elif not comparison and (mismatch := _out_of_range(signal)):
            found[field] = mismatch_issue(mismatch, "gripper", stream)
    yield from found.values()
    if found or len(gripper.by_simulator) == 2 or not gripper.signals:
        return
    if {"position", "command"} - set(gripper.signals) or arm.meta.gripper_feedback == "commanded":
        yield Skipped("gripper", "it does not have both a command and a measured position")
    for field, mismatch in _contradictions(gripper.signals, arm):
        if field not in gripper.by_simulator:
            yield mismatch_issue(mismatch, "gripper", f"{gripper.group}/{_COLUMNS[field]}")


def _simulated(arm: ArmWitnesses) -> Iterator[tuple[str, Signal]]:
    sim, robot, servo = arm.checked.take.sim, arm.robot, arm.streams.servo_inputs
    described = robot.description.arms.get(arm.name) if robot.description else None
    is_ours = not arm.checked.is_imported and STATE.name in arm.checked.sound
    if sim and robot.skeleton and described and is_ours:
        closed = robot.skeleton.gripper(arm.name, described, sim.state.qpos)
        if closed is not None:
            yield "position", Signal(sim.state.t, closed[:, None])
    if servo and not arm.unusable("servo_inputs"):
        yield "command", Signal(servo.t, servo.gripper[:, None])


def _repairs(signal: Signal) -> Repairs:
    def propose(rows: NDArray[np.intp]) -> Iterator[Repair]:
        values = signal.values[rows]
        yield Repair(Cause.INVERTED, INVERTED, 1 - values)
        for low, high in ((0, 255), (0, 100), (-1, 1), (1, -1), (255, 0)):
            words = f"it looks like {low} to {high}, not 0 to 1"
            yield Repair(Cause.GRIPPER_RANGE, words, (values - low) / (high - low))

    return propose


def _out_of_range(signal: Signal) -> Mismatch | None:
    values = signal.values[:, 0]
    if not len(rows := np.flatnonzero((values < _LOWEST) | (values > _HIGHEST))):
        return None
    low, high = values.min(), values.max()
    words = f"it runs from {low:.3g} to {high:.3g}, not from 0 to 1"
    if low >= -1.05 and high <= 1.05:
        words += ": it looks like -1 to 1"
    elif low > -5 and high <= 256:
        words += f": it looks like {'' if high > 101 else 'per cent or '}0 to 255"
    return Mismatch(Cause.GRIPPER_RANGE, words, float(signal.t[rows[0]]), float(high), 1.0)


def _contradictions(
    signals: dict[str, Signal], arm: ArmWitnesses
) -> Iterator[tuple[str, Mismatch]]:
    """Compare the command with the position, which an object may stop anywhere."""
    position, command, trigger = map(signals.get, ("position", "command", "trigger"))
    if not command:
        return

    def fault(cause: Cause, words: str) -> Mismatch:
        return Mismatch(cause, words, float(command.t[0]), 1.0, 1.0)

    against_trigger = trigger is not None and _are_opposed(trigger, command)
    if position and _are_opposed(command, position):
        # Without a trigger, the one that is wrong is taken to be the one that begins closed.
        is_command = against_trigger if trigger else command.values[0, 0] > 0.5
        words = f"the gripper moves against its command: {INVERTED}"
        yield "command" if is_command else "position", fault(Cause.INVERTED, words)
    elif against_trigger:
        yield "command", fault(Cause.INVERTED, f"it moves against the trigger: {INVERTED}")
    elif position and arm.meta.gripper_feedback != "none":
        settled = command.t < command.t[-1] - _RESPONSE_S
        if not np.ptp(position.values) and _holds_both_ends(command.rows(settled)):
            cause = Cause.FROZEN if position.values.any() else Cause.ZERO
            yield "position", fault(cause, "it is frozen while its command opens and closes")
        elif not np.ptp(command.values) and _leaves(position, command, arm):
            cause = Cause.FROZEN if command.values.any() else Cause.ZERO
            words = f"it is frozen at {command.values[0, 0]:g} while the gripper opens and closes"
            yield "command", fault(cause, words)


def _are_opposed(leading: Signal, trailing: Signal) -> bool:
    """Whether one falls as the other rises, whatever the delay between them."""
    if np.ptp(leading.values) < 0.2 or np.ptp(trailing.values) < 0.03:
        return False
    delays = np.linspace(0, _RESPONSE_S, 6)
    earlier = [leading.at(trailing.t - delay)[:, 0] for delay in delays]
    likeness = np.nan_to_num(np.corrcoef(trailing.values[:, 0], earlier)[0, 1:])
    return bool(likeness.min() < -0.7 and likeness.max() < -likeness.min() - 0.3)


def _holds_both_ends(command: Signal) -> bool:
    seconds, values = np.diff(command.t), command.values[:-1, 0]
    return bool(min(seconds[values < 0.3].sum(), seconds[values > 0.7].sum()) > _RESPONSE_S / 2)


def _leaves(position: Signal, command: Signal, arm: ArmWitnesses) -> bool:
    """Whether the gripper moves away from a constant command, as opposed to arriving at it."""
    distance = np.abs(position.values - command.values)[arm.is_driven(position.t), 0]
    return bool(np.max(distance - np.minimum.accumulate(distance), initial=0) > 0.2)
