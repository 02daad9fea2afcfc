"""Decides which of an arm's streams is wrong, from those that disagree."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from demoforge_data.checks import joints as plausible
from demoforge_data.checks.agreement import Mismatch, Reference, Signal
from demoforge_data.checks.causes import CONVENTIONS, Cause
from demoforge_data.checks.findings import Issue, Skipped
from demoforge_data.checks.freezes import frozen_command, frozen_streams
from demoforge_data.checks.witnesses import ArmWitnesses
from demoforge_data.take.vectors.layout import STATE

STATE_WORDS = "the simulator's state"

_STOPPED = (Cause.FROZEN, Cause.ZERO)
_FARTHEST_TOOL_M = 50


def check_arm(arm: ArmWitnesses) -> Iterator[Issue | Skipped]:
    yield from _skipped(arm)
    found = list(_by_state(arm) if arm.joints_by_state else _without_state(arm))
    yield from found
    blamed = {group for each in found if isinstance(each, Issue) for group in each.streams}
    if arm.group("command") not in blamed:
        yield from _command(arm, joints_are_wrong=arm.group("joints") in blamed)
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
    if not (arm.joints and arm.state and arm.joints_by_state):
        return
    mismatch, tool = arm.joints_by_state.mismatch, arm.tool_by_joints
    # A tool's pose cannot tell a whole turn, and a driver may freeze it with the joints.
    can_tell = mismatch and mismatch.cause not in (*_STOPPED, Cause.WRAP)
    sides_with_joints = can_tell and tool and not tool.mismatch
    if sides_with_joints and (wrong := arm.exact(arm.joints).mismatch(arm.state[0])):
        yield mismatch_issue(wrong, "sim_state", STATE.name, arm.group("joints"))
        return
    if mismatch:
        yield mismatch_issue(mismatch, "sim_state", arm.group("joints"), STATE_WORDS)
        tool = arm.tool_by(arm.state[0])
    if tool and tool.mismatch and _is_trusted(arm, tool.mismatch):
        yield mismatch_issue(tool.mismatch, "kinematics", arm.group("tcp"), "the joints' pose")


def _without_state(arm: ArmWitnesses) -> Sequence[Issue | Skipped]:
    """Give the finding of the most telling test, since one fault trips several."""
    if arm.joints and (degrees := plausible.in_degrees(arm.joints)):
        return [mismatch_issue(degrees, "joint_limits", arm.group("joints"))]
    found = list(_by_kinematics(arm) if arm.tool_by_joints else _far_tool(arm))
    if any(isinstance(each, Issue) and each.cause in CONVENTIONS for each in found):
        return found
    # A stream that is only late seems frozen while the others move.
    is_shifted = arm.tool_by_joints and arm.tool_by_joints.late_s
    frozen = () if is_shifted else frozen_streams(arm)
    for stream, mismatch in frozen:
        return [mismatch_issue(mismatch, "kinematics", arm.group(stream))]
    implausible = arm.joints and _implausible(arm, "joints", arm.joints)
    is_named = any(isinstance(each, Issue) and each.cause for each in found)
    return [implausible] if implausible and not is_named else found


def _by_kinematics(arm: ArmWitnesses) -> Iterator[Issue | Skipped]:
    if not (arm.tool_by_joints and (mismatch := arm.tool_by_joints.mismatch)):
        return
    joints, tcp = arm.group("joints"), arm.group("tcp")
    tracking = arm.tracking(of_joints=True)
    is_unexplained = not mismatch.cause and _is_trusted(arm, mismatch)
    if tracking and (tracking.cause in CONVENTIONS or (tracking.cause and is_unexplained)):
        yield mismatch_issue(tracking, "kinematics", joints, f"{arm.group('command')} and {tcp}")
    elif mismatch.cause in (*CONVENTIONS, *_STOPPED):
        yield mismatch_issue(mismatch, "kinematics", tcp, "the joints' pose")
    elif wrong := arm.joints_by_tool(mismatch):
        issue = mismatch_issue(wrong, "kinematics", joints, tcp)
        yield replace(issue, also=(arm.group("command"),) if arm.command and not tracking else ())
    elif _is_trusted(arm, mismatch):
        yield mismatch_issue(mismatch, "kinematics", tcp, "the joints' pose")
    else:
        yield Skipped("kinematics", "the robot is not known")


def _is_trusted(arm: ArmWitnesses, mismatch: Mismatch) -> bool:
    """Whether a mismatch is the take's fault. A guessed model that never fits is the wrong one."""
    is_guessed = arm.model is not None and arm.model.is_guessed
    return not is_guessed or mismatch.share < 0.3 or mismatch.cause in (*CONVENTIONS, *_STOPPED)


def _far_tool(arm: ArmWitnesses) -> Iterator[Issue]:
    if arm.tcp and (reach := np.abs(arm.tcp.values[:, :3]).max(axis=1).min()) > _FARTHEST_TOOL_M:
        words = f"the tool is never within {reach:.0f} of its base: it looks like millimetres"
        far = Mismatch(Cause.MILLIMETRES, words, float(arm.tcp.t[0]), float(reach), 1.0)
        yield mismatch_issue(far, "kinematics", arm.group("tcp"))


def _implausible(arm: ArmWitnesses, stream: str, signal: Signal) -> Issue | None:
    model, group = arm.model, arm.group(stream)
    is_known = model and not model.is_guessed and signal.names == model.kinematics.chain.joints
    if degrees := plausible.in_degrees(signal):
        return mismatch_issue(degrees, "joint_limits", group)
    may_step = stream == "command" and not arm.is_recorded_real
    driven = signal.rows(arm.is_driven(signal.t)) if stream == "command" else signal
    if arm.checked.is_imported and not model:
        driven = plausible.without_binary_gripper(driven)
    if jump := plausible.jump(
        driven, arm.limits.max_joint_speed, may_step, not arm.checked.is_imported
    ):
        return mismatch_issue(jump, "jumps", group)
    # A command may ask for more than the arm can do.
    if not (model and is_known and stream == "joints"):
        return None
    beyond = plausible.beyond_limits(signal, model.kinematics.chain, model.limit_margin)
    return mismatch_issue(beyond, "joint_limits", group) if beyond else None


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
    if mismatch and mismatch.cause in (*CONVENTIONS, Cause.ZERO):
        yield mismatch_issue(mismatch, "tracking", group, arm.group("joints"))
    elif not joints_are_wrong and (frozen := frozen_command(arm)):
        yield mismatch_issue(frozen, "tracking", group)
    elif implausible:
        yield implausible
    elif mismatch:
        yield from _unfollowed(arm, mismatch)


def _unfollowed(arm: ArmWitnesses, mismatch: Mismatch) -> Iterator[Issue]:
    """Judge a distance from the command, some of which lag and contact can explain."""
    limit, joints = arm.limits.max_tracking_error, arm.group("joints")
    of_joints = arm.tracking(of_joints=True)
    # A real arm's command also stands still while it presses. `frozen_command` tells which it is.
    if mismatch.cause is Cause.FROZEN and not arm.is_recorded_real:
        limit /= 2
    # An arm may sag, but nothing holds it far back by the same amount wherever it goes.
    travel, asked = (np.ptp(s.values, axis=0).max() if s else 0 for s in (arm.joints, arm.command))
    if mismatch.cause is Cause.OFFSET and mismatch.share > 0.5 and travel > mismatch.size:
        limit /= 2
    if not travel and asked > limit / 2 and not arm.joints_by_state:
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
    if mismatch and mismatch.cause in CONVENTIONS and mismatch.share > 0.5:
        yield mismatch_issue(mismatch, "kinematics", arm.group("target"), arm.group("tcp"))
