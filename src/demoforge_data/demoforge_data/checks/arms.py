"""Decides which of an arm's streams is wrong, from those that disagree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from demoforge_data.checks import joints as plausible
from demoforge_data.checks.agreement import Mismatch, Reference, Signal
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.findings import Issue, Skipped
from demoforge_data.checks.witnesses import ArmWitnesses
from demoforge_data.take.vectors.layout import STATE

STATE_WORDS = "the simulator's state"

# Neither lag nor contact gives these, so they count however small they are.
_CONVENTIONS = (
    *(Cause.DEGREES, Cause.MILLIMETRES, Cause.SIGN, Cause.ORDER, Cause.WRAP),
    *(Cause.WXYZ, Cause.FRAME, Cause.BACKWARDS),
)
_STOPPED = (Cause.FROZEN, Cause.ZERO)
_FARTHEST_TOOL_M = 50


def check_arm(arm: ArmWitnesses) -> Iterator[Issue | Skipped]:
    yield from _skipped(arm)
    if arm.joints_by_state:
        found = list(_by_state(arm))
    else:
        found = list(_by_kinematics(arm))
    blamed = {issue.stream for issue in found}
    if arm.joints and not arm.joints_by_state and arm.group("joints") not in blamed:
        # A wrong tool pose does not excuse the joints, but a jump in them explains it.
        if issue := _implausible(arm, "joints", arm.joints):
            found = [each for each in found if each.cause] + [issue]
    blamed = {issue.stream for issue in found}
    yield from found
    yield from _command(arm, arm.group("joints") in blamed)
    if not blamed:
        yield from _velocities(arm)
    if arm.group("tcp") not in blamed:
        yield from _target(arm)
    if (leader := arm.signal("leader")) and (degrees := plausible.in_degrees(leader)):
        yield mismatch_issue(degrees, "joint_limits", arm.group("leader"))


def mismatch_issue(mismatch: Mismatch, check: str, stream: str, witness: str = "") -> Issue:
    """Make the issue of a stream that differs from `witness`, or that is wrong in itself."""
    differs = witness and f"it differs from {witness} by up to {mismatch.size:.3g}"
    message = ": ".join(filter(None, (differs, mismatch.words)))
    return Issue(message, stream, mismatch.time_s, check=check, cause=mismatch.cause)


def _skipped(arm: ArmWitnesses) -> Iterator[Skipped]:
    joints = arm.unusable("joints")
    no_model = "" if arm.model else "the robot is not known"
    if not arm.joints_by_state:
        no_state = "the simulator's state does not give the arm's joints"
        no_state = no_state if arm.checked.take.sim else "there is no simulator's state"
        yield Skipped("sim_state", joints or no_state)
        if joints or not arm.model or arm.model.is_guessed:
            yield Skipped("joint_limits", joints or "the robot is not known")
    if joints:
        yield Skipped("jumps", joints)
    if not arm.tool_by_joints:
        in_world = "the tool's poses are in the world, and the base's is not known"
        why = in_world if arm.meta.tool_frame == "world" else "the joints are not the robot's"
        yield Skipped("kinematics", joints or arm.unusable("tcp") or no_model or why)
    if not arm.command_by_servo and (why := joints or arm.unusable("command")):
        yield Skipped("tracking", why)


def _by_state(arm: ArmWitnesses) -> Iterator[Issue]:
    assert arm.joints and arm.state and arm.joints_by_state
    mismatch, tool = arm.joints_by_state.mismatch, arm.tool_by_joints
    if mismatch and tool and not tool.mismatch and mismatch.cause not in (*_STOPPED, Cause.WRAP):
        # The tool's poses side with the joints.
        if wrong := arm.exact(arm.joints).mismatch(arm.state[0]):
            yield mismatch_issue(wrong, "sim_state", STATE.name, arm.group("joints"))
            return
    if mismatch:
        yield mismatch_issue(mismatch, "sim_state", arm.group("joints"), STATE_WORDS)
        tool = arm.tool_by(arm.state[0])
    if tool and tool.mismatch and _is_trusted(arm, tool.mismatch):
        yield mismatch_issue(tool.mismatch, "kinematics", arm.group("tcp"), "the joints' pose")


def _by_kinematics(arm: ArmWitnesses) -> Iterator[Issue | Skipped]:
    if not arm.tool_by_joints:
        yield from _without_a_model(arm)
    if not (arm.tool_by_joints and (mismatch := arm.tool_by_joints.mismatch)):
        return
    joints, tcp = arm.group("joints"), arm.group("tcp")
    tracking = arm.tracking(of_joints=True)
    if tracking and (tracking.cause in _CONVENTIONS or (tracking.cause and not mismatch.cause)):
        yield mismatch_issue(tracking, "kinematics", joints, f"{arm.group('command')} and {tcp}")
    elif mismatch.cause in (*_CONVENTIONS, *_STOPPED):
        yield mismatch_issue(mismatch, "kinematics", tcp, "the joints' pose")
    elif wrong := arm.joints_by_tool(mismatch):
        issue = mismatch_issue(wrong, "kinematics", joints, tcp)
        yield replace(issue, also=(arm.group("command"),) if arm.command and not tracking else ())
    elif frozen := _frozen_joints(arm):
        yield mismatch_issue(frozen, "kinematics", joints)
    elif _is_trusted(arm, mismatch):
        yield mismatch_issue(mismatch, "kinematics", tcp, "the joints' pose")
    else:
        yield Skipped("kinematics", "the robot is not known")


def _is_trusted(arm: ArmWitnesses, mismatch: Mismatch) -> bool:
    """Whether a mismatch is the take's fault. A guessed model that never fits is the wrong one."""
    is_guessed = arm.model is not None and arm.model.is_guessed
    return not is_guessed or mismatch.share < 0.3 or mismatch.cause in (*_CONVENTIONS, *_STOPPED)


def _without_a_model(arm: ArmWitnesses) -> Iterator[Issue]:
    if arm.tcp and (reach := np.abs(arm.tcp.values[:, :3]).max(axis=1).min()) > _FARTHEST_TOOL_M:
        words = f"the tool is never within {reach:.0f} of its base: it looks like millimetres"
        far = Mismatch(Cause.MILLIMETRES, words, float(arm.tcp.t[0]), float(reach), 1.0)
        yield mismatch_issue(far, "kinematics", arm.group("tcp"))
    elif frozen := _frozen_joints(arm):
        yield mismatch_issue(frozen, "kinematics", arm.group("joints"))


def _frozen_joints(arm: ArmWitnesses) -> Mismatch | None:
    """Find where no joint changes at all while the tool moves, which needs no model."""
    if not (arm.joints and arm.tcp) or arm.meta.tool_frame == "world":
        return None
    t, slack_s = arm.joints.t, arm.limits.max_lateness_s
    starts = np.flatnonzero(np.r_[True, np.diff(arm.joints.values, axis=0).any(axis=1)])
    start_s, end_s = t[starts], t[np.r_[starts[1:], len(t)] - 1]
    tool = Signal(arm.tcp.t, arm.tcp.values[:, :3])
    moved = np.linalg.norm(tool.at(end_s - slack_s) - tool.at(start_s + slack_s), axis=1)
    moved = np.where(end_s - start_s > 2 * slack_s, moved, 0)
    if moved[run := moved.argmax()] <= 3 * arm.limits.tool_tolerance_m:
        return None
    words = f"it is frozen for {end_s[run] - start_s[run]:.2f} s while the tool moves"
    return Mismatch(Cause.FROZEN, words, float(start_s[run]), float(moved[run]), 0.0)


def _implausible(arm: ArmWitnesses, stream: str, signal: Signal) -> Issue | None:
    model, group = arm.model, arm.group(stream)
    is_known = model and not model.is_guessed and signal.names == model.kinematics.chain.joints
    if degrees := plausible.in_degrees(signal):
        return mismatch_issue(degrees, "joint_limits", group)
    may_step = stream == "command" and (arm.checked.is_imported or arm.checked.take.meta.simulated)
    driven = signal.rows(arm.is_driven(signal.t)) if stream == "command" else signal
    if jump := plausible.jump(driven, arm.limits.max_joint_speed, may_step):
        return mismatch_issue(jump, "jumps", group)
    # A command may ask for more than the arm can do.
    if model and is_known and stream == "joints":
        if beyond := plausible.beyond_limits(signal, model.kinematics.chain):
            return mismatch_issue(beyond, "joint_limits", group)
    return None


def _command(arm: ArmWitnesses, joints_are_wrong: bool) -> Iterator[Issue]:
    group = arm.group("command")
    if not arm.command:
        return
    if arm.command_by_servo and arm.command.values.any():
        if mismatch := arm.command_by_servo.mismatch:
            yield mismatch_issue(mismatch, "tracking", group, "what the servo was sent")
        return
    mismatch = None if joints_are_wrong else arm.tracking(of_joints=False)
    implausible = _implausible(arm, "command", arm.command)
    if mismatch and mismatch.cause in (*_CONVENTIONS, Cause.ZERO):
        yield mismatch_issue(mismatch, "tracking", group, arm.group("joints"))
    elif implausible:
        yield implausible
    elif mismatch:
        yield from _unfollowed(arm, mismatch)


def _unfollowed(arm: ArmWitnesses, mismatch: Mismatch) -> Iterator[Issue]:
    """Judge a distance from the command, some of which lag and contact can explain."""
    limit, joints = arm.limits.max_tracking_error, arm.group("joints")
    of_joints = arm.tracking(of_joints=True)
    is_throughout = mismatch.share > 0.95
    # An arm that is held back stays behind. It never leaves a command that stands still.
    if mismatch.cause is Cause.FROZEN or (mismatch.cause is Cause.OFFSET and is_throughout):
        limit /= 2
    if arm.joints and not np.ptp(arm.joints.values, axis=0).any() and not arm.joints_by_state:
        limit /= 2
    is_vouched = arm.joints_by_state is not None and mismatch.cause is not Cause.FROZEN
    # Another tool's command may be a far goal, and the simulator may well block an arm.
    is_excused = (arm.checked.is_imported or is_vouched) and mismatch.share < 0.5
    if mismatch.size <= limit or is_excused:
        return
    if of_joints and of_joints.cause in _STOPPED and not arm.joints_by_state:
        yield mismatch_issue(of_joints, "tracking", joints, arm.group("command"))
    else:
        yield mismatch_issue(mismatch, "tracking", arm.group("command"), joints)


def _velocities(arm: ArmWitnesses) -> Iterator[Issue]:
    velocity = arm.streams.joints.velocity if arm.streams.joints else None
    if not arm.joints or velocity is None or velocity.shape != arm.joints.values.shape:
        return
    group, by_state = arm.group("joints"), arm.joints_by_state
    if arm.state and by_state and not arm.checked.is_imported and not arm.checked.recorded.foreign:
        expected = Reference(arm.state[1].later(by_state.late_s), 0.05, arm.limits.max_lateness_s)
        if mismatch := expected.mismatch(replace(arm.joints, values=velocity)):
            issue = mismatch_issue(mismatch, "velocities", group, STATE_WORDS)
            yield replace(issue, message=f"in its velocities, {issue.message}")
    elif mismatch := plausible.wrong_velocities(arm.joints, velocity):
        yield mismatch_issue(mismatch, "velocities", group)


def _target(arm: ArmWitnesses) -> Iterator[Issue]:
    mismatch = arm.target_by_tool and arm.target_by_tool.mismatch
    if mismatch and mismatch.cause in _CONVENTIONS and mismatch.share > 0.5:
        yield mismatch_issue(mismatch, "kinematics", arm.group("target"), arm.group("tcp"))
