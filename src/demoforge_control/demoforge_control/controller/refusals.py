"""Decides whether a controller in a given state accepts a request."""

import numpy as np

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.state import State
from demoforge_control.modes import LED, Homing, PolicyMode
from demoforge_control.modes.base import Arm
from demoforge_control.modes.pursuit import TRACKING_LOST
from demoforge_control.safety import gates
from demoforge_control.safety.home_request import unconfirmed
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import Request
from demoforge_robot.kinematics.forward import Posture


def find_refusal(
    request: Request, state: State, arm: Arm, now: Posture | None, tick_age_s: float
) -> Refusal | None:
    """Give the first reason to refuse a request, if there is one. A stop is never refused.

    Args:
        now: The commanded posture, once the follower has reported its joints.
        tick_age_s: Since the controller's last tick.
    """
    if request == Request.DISENGAGE:
        return None
    config, engages = arm.config, request in (Request.ENGAGE, Request.RECLUTCH)
    if refusal := _out_of_turn(request, state) or state.second_publisher or state.follower_fault:
        return refusal
    if state.other_arm_fault:
        return state.other_arm_fault
    if engages and (refusal := _no_operator(state, config)):
        return refusal
    if state.guard is None or now is None:
        return Refusal(RefusalCode.NO_COMMAND_BASELINE, "the follower has not reported its joints")
    if config.deadman and not state.deadman_held:
        return Refusal(RefusalCode.DEADMAN_RELEASED, "hold the deadman")
    # An arm that is moving trails its command.
    error_rad = state.guard.following_error()
    apart = None if state.active_mode else gates.chains_disagree(error_rad, config)
    if engages and state.leader:
        return (
            gates.leader_moving(state.leader)
            or apart
            or gates.filter_not_ready(state.leader, tick_age_s)
            or LED[config.mode].refusal(arm, now, state.leader.joints)
            or gates.kept_out(now, config)
        )
    if engages and state.goal:
        return (
            gates.input_not_at_rest(state.goal)
            or apart
            or gates.hand_far(now, state.goal, config)
            or gates.kept_out(now, config)
        )
    if request == Request.POLICY:
        return state.policy_fault or apart or gates.kept_out(now, config)
    if not config.home:
        return Refusal(RefusalCode.NO_HOME, "the controller has no home")
    if isinstance(state.active_mode, Homing):
        return None
    home, now_s = np.array(config.home), state.tick * config.period_s
    return apart or unconfirmed(arm.kinematics, now.joints, home, state.home_request, now_s)


def _out_of_turn(request: Request, state: State) -> Refusal | None:
    if request == Request.ENGAGE and state.engaged:
        return Refusal(RefusalCode.ALREADY_ENGAGED, "reclutch to anchor again")
    if request == Request.RECLUTCH and not state.engaged:
        return Refusal(RefusalCode.NOT_ENGAGED, "engage first")
    if request == Request.POLICY and isinstance(state.active_mode, PolicyMode):
        return Refusal(RefusalCode.ALREADY_RUNNING, "the policy is driving")
    return None


def _no_operator(state: State, config: ControllerConfig) -> Refusal | None:
    if config.mode == "off":
        return Refusal(RefusalCode.NOT_CONFIGURED, "the profile enables no controller for this arm")
    if not (state.leader or state.goal):
        lately = f"in the last {config.stale_s} s"
        if config.mode in LED:
            return Refusal(RefusalCode.LEADER_STALE, f"no usable leader sample {lately}")
        return Refusal(RefusalCode.INPUT_STALE, f"no usable input sample {lately}")
    needs_a_pose = config.mode in ("ik", "floating")
    return TRACKING_LOST if needs_a_pose and state.goal and not state.goal.tracked else None
